// One step for each hook and phase of a run: what its child must say, and how far it has got.
import { HOOK_PHASES, type HookPhase, type HookStatus, type Run } from '../../../../api/v1alpha1/hooks.ts';
import { groupBy } from '../../../../internal/group-by.ts';
import { canonicalJson, type JsonObject, objectAt, parseJson } from '../../../../internal/json.ts';
import { keyOf } from '../../../../internal/kube/meta.ts';
import { digest, printable, truncate } from '../../../../internal/text.ts';
import { decodeData, encodeData } from '../../model/child-data.ts';
import type { DesiredHook } from '../../model/declared/desired.ts';
import { runsToEnd, type Trigger } from '../../model/hooks.ts';
import { childName, describe, idOf } from '../../model/identity.ts';
import { answerOf, type Child, isRefused } from '../../model/model.ts';
import type { BarrierInput } from '../barriers.ts';
import { compareChild, type Write } from '../children.ts';
import { resultOf } from './result.ts';

export interface HookStep {
  status: HookStatus;
  /** The hook as this run makes it. */
  desired: DesiredHook;
  /** Its child, while that is still the one of this step. */
  child: Child | undefined;
  /** The same, while that is being deleted. */
  leaving?: Child | undefined;
  /** What would start it. */
  write?: Write | undefined;
  /** Why it cannot start or has not, for people. */
  problem?: string | undefined;
  /** Another track has its child, and may be about to hand that over. */
  isOwnedElsewhere?: boolean;
}

/** Kubernetes allows a Job's name 63 characters. */
const GENERATED_STEM = 58;

function instanceOf(hook: DesiredHook, phase: HookPhase, run: string): DesiredHook {
  if (hook.object) return hook;
  const { generateName } = hook.manifest;
  const hasRunOut = runsToEnd(hook.identity);
  const replace = hasRunOut || hook.hook.deleteOn.includes('BeforeHookCreation') || undefined;
  // Helm never deletes a hook for being gone from the chart, and a pod may mount what a pre-install hook made.
  const spec = {
    ...hook.spec,
    hook: { run, phase, replace, generateName, keep: (hook.hook.isHelm && !hasRunOut) || undefined },
  };
  if (!generateName) return { ...hook, spec };

  const name = generateName.slice(0, GENERATED_STEM) + run.slice(0, 5);
  const identity = { ...hook.identity, name };
  const named = (object: JsonObject) =>
    canonicalJson({
      ...object,
      metadata: { ...objectAt(object, 'metadata'), name, generateName: undefined },
    });
  return {
    ...hook,
    identity,
    id: idOf(identity),
    childKey: keyOf({ namespace: identity.namespace, name: childName(identity) }),
    secret: hook.secret && named(objectAt(parseJson(hook.secret))),
    spec: { ...spec, name, data: encodeData(named(decodeData(spec.data))) },
  };
}

interface StepInput extends Pick<BarrierInput, 'track' | 'inventory' | 'refusals'> {
  isRetry: boolean;
}

function stepOf(input: StepInput, runId: string, hook: DesiredHook, recorded: HookStatus): HookStep {
  const { track, inventory, refusals, isRetry } = input;
  const { name, phase } = recorded;
  const isRetried =
    isRetry && (recorded.state === 'Failed' || (phase === 'SyncFail' && recorded.state === 'Succeeded'));
  const status: HookStatus = isRetried
    ? { name, phase, state: 'Pending', retries: (recorded.retries ?? 0) + 1 }
    : recorded;
  const desired = instanceOf(hook, phase, digest([runId, name, phase, status.retries].join()).slice(0, 10));
  const { child: found, write, obstacle } = compareChild(track, desired, inventory);
  const own = found?.spec.hook?.run === desired.spec.hook?.run ? found : undefined;
  // The child of an ordinary object names no run.
  const child = obstacle || (hook.object && write) ? undefined : own;
  if (status.state === 'Succeeded' || status.state === 'Failed')
    return { status, desired, child, leaving: own?.meta.deletionTimestamp ? own : undefined };

  if (hook.object && child && answerOf(child) && !isRefused(child))
    return { status: { ...status, state: 'Succeeded' }, desired, child };
  const result = child && !hook.object && resultOf(child, !hook.hook.isHelm || runsToEnd(hook.identity));
  if (result) return { status: { ...status, ...result }, desired, child };
  // To make its child again would run it twice.
  if (!child && status.state === 'Running' && (!found || obstacle?.cause === 'leaving'))
    return {
      status: { ...status, state: 'Failed', message: 'its child was deleted before it ended' },
      desired,
      child,
    };
  const problem =
    refusals.get(desired.id) ??
    (obstacle?.cause === 'leaving' ? undefined : obstacle?.message) ??
    (child && answerOf(child)?.status === 'False' ? answerOf(child)?.message : undefined);
  const state = child ? 'Running' : 'Pending';
  const isOwnedElsewhere = obstacle?.cause === 'owned';
  return { status: { ...status, state }, desired, child, write, problem, isOwnedElsewhere };
}

const byWaveAndName = (a: DesiredHook, b: DesiredHook) =>
  a.wave - b.wave || Number(a.identity.name > b.identity.name) - Number(a.identity.name < b.identity.name);

/**
 * In their order. Of a finished run, only what it recorded is left.
 * @param hooks In the order of their files, which for a chart is Helm's order of kinds.
 */
export function stepsOf(
  input: StepInput,
  run: Run,
  hooks: DesiredHook[],
  isDue: (trigger: Trigger) => boolean,
): HookStep[] {
  const sorted = hooks.toSorted(byWaveAndName);
  return HOOK_PHASES.flatMap((phase) => {
    const seen = new Map<string, number>();
    return sorted
      .filter(({ hook }) => hook.triggers.some((trigger) => trigger.phase === phase && isDue(trigger)))
      .flatMap((hook) => {
        const title = truncate(
          printable(describe({ ...hook.identity, name: hook.manifest.generateName ?? hook.identity.name })),
          200,
        );
        const ordinal = (seen.get(title) ?? 0) + 1;
        seen.set(title, ordinal);
        const name = ordinal > 1 ? `${title} (${ordinal})` : title;
        const recorded = run.hooks.find((status) => status.name === name && status.phase === phase);
        if (run.finished && (recorded?.state ?? 'Pending') === 'Pending') return [];
        return stepOf(input, run.id, hook, recorded ?? { name, phase, state: 'Pending' });
      });
  });
}

/** The steps that run together: one of Helm's, or those of one wave. */
export function groupsOf(steps: HookStep[]): HookStep[][] {
  return groupBy(steps, ({ desired, status }) => `${desired.wave} ${desired.hook.isHelm ? status.name : ''}`);
}

export const hasSucceeded = ({ status }: HookStep) => status.state === 'Succeeded';

/** An ordinary object to which its hook adds nothing has succeeded once it is there, whether or not its turn has come. */
export const hasBegun = ({ status, desired }: HookStep) =>
  status.state !== 'Pending' && desired.spec !== desired.object?.spec;
