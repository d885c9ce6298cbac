// What a plan does besides applying and pruning: its hooks, its waves, and the namespaces that it makes.
import { groupKind, NAMESPACE, type SyncPlan, type Track } from '../../../controllers/engine/index.ts';
import { inParallel } from '../../../internal/parallel.ts';
import { firstFew } from '../../../internal/text.ts';
import type { Change } from '../findings.ts';

export function changesByHooks({ order: { steps } }: SyncPlan): Change[] {
  return steps.flatMap(
    ({ status: { phase, state, message }, desired: { identity, manifest } }): Change | [] => {
      if (state === 'Succeeded' || phase === 'SyncFail') return [];
      const how = {
        Pending: '',
        Running: ', which is running',
        Failed: `, which waits for a retry: ${message ?? ''}`,
      }[state];
      return {
        action: 'run',
        identity: { ...identity, name: manifest.generateName ?? identity.name },
        file: manifest.file,
        note: `a ${phase} hook${how}`,
      };
    },
  );
}

export function noteOnWaves({ order: { stages }, children: { writes } }: SyncPlan): string[] {
  const waves = stages.flatMap((stage) =>
    'wave' in stage && writes.some(({ desired }) => desired.wave === stage.wave) ? String(stage.wave) : [],
  );
  return waves.length > 1
    ? [`the changes come in the waves ${firstFew(waves, 10)}, each once the one before is healthy`]
    : [];
}

/** Those that spec.createNamespace would make. */
export async function missingNamespaces(
  hasNamespace: (name: string) => Promise<boolean>,
  { spec }: Track,
  { children: { writes }, order }: SyncPlan,
): Promise<string[]> {
  const wanted = [...writes, ...order.steps].map(({ desired }) => desired.identity);
  const declared = wanted.filter((identity) => groupKind(identity) === NAMESPACE).map(({ name }) => name);
  const names = spec.createNamespace ? [...new Set(wanted.flatMap(({ namespace }) => namespace ?? []))] : [];
  const missing = await inParallel(names, async (name) =>
    declared.includes(name) || (await hasNamespace(name)) ? [] : name,
  );
  return missing.flat();
}
