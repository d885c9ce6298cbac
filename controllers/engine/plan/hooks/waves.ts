// What a wave, or a PostSync hook, waits for: that all before it is applied and healthy.
import { groupBy } from '../../../../internal/group-by.ts';
import { memoized } from '../../../../internal/remember.ts';
import { decodeDataOrEmpty } from '../../model/child-data.ts';
import type { Desired } from '../../model/declared/desired.ts';
import { waveIn } from '../../model/hooks.ts';
import { describe } from '../../model/identity.ts';
import { answerOf, type Child, isRefused, resourceName } from '../../model/model.ts';
import { failed, waiting } from '../../model/steps.ts';
import type { BarrierInput } from '../barriers.ts';
import { barrier, type Barrier, type Operation, phase, type Phase } from '../operations.ts';
import type { Wait } from './sequence.ts';

const nameOf = ({ desired }: { desired: Desired }) => describe(desired.identity);

function below(wave: number, { children }: BarrierInput) {
  const isBelow = ({ desired }: { desired: Desired }) => desired.wave < wave;
  return {
    settled: children.settled.filter(isBelow),
    unwritten: [...children.writes, ...children.obstacles].filter(isBelow),
  };
}

function waitForRefused(wave: number, input: BarrierInput): Wait | undefined {
  const { declared, refusals } = input;
  const { settled, unwritten } = below(wave, input);
  const unknown = declared.unknownKinds.flatMap(({ identity, wave: theirs = 0 }) =>
    identity && (theirs < wave || wave === Infinity) ? describe(identity) : [],
  );
  const refused = [
    ...unwritten.filter((one) => refusals.has(one.desired.id) || ('cause' in one && one.cause !== 'leaving')),
    ...settled.filter(({ child }) => isRefused(child)),
  ];
  const notApplied = barrier('accepted', [...unknown, ...refused.map(nameOf)], 'not applied');
  return notApplied && { barrier: notApplied };
}

/** Until the server has taken every object, whatever its health. */
export function waitForObjects(input: BarrierInput): Wait | undefined {
  const { settled, unwritten } = below(Infinity, input);
  const silent = settled.filter(({ child }) => !answerOf(child));
  const closed = barrier('answered', [...unwritten, ...silent].map(nameOf), 'being applied', true);
  return waitForRefused(Infinity, input) ?? (closed && { barrier: closed });
}

/** @param what The part that waits, as in "Wave 2". */
export function waitForWavesBelow(wave: number, what: string, input: BarrierInput): Wait | undefined {
  const refused = waitForRefused(wave, input);
  if (refused) return refused;
  const { track } = input;
  const { settled, unwritten } = below(wave, input);

  // Drift that is left alone, or fought over, says nothing against the resource, and the child then has no health.
  const stateOf = (child: Child) =>
    child.status.health?.state ?? (answerOf(child)?.status === 'False' ? 'Healthy' : 'Progressing');
  const inState = (state: string) =>
    settled.filter(({ child }) => (answerOf(child) ? stateOf(child) : 'Progressing') === state);
  const withHealth = (one: { desired: Desired; child: Child }) =>
    `${nameOf(one)}: ${(answerOf(one.child) && one.child.status.health?.message) || 'not checked yet'}`;
  const [broken, lagging] = [inState('Failed'), inState('Progressing')];
  const unhealthy = [...broken, ...lagging, ...unwritten];
  const closed = barrier('healthy', unhealthy.map(nameOf), 'not healthy yet');
  if (!closed) return undefined;
  const lowest = unhealthy.reduce((least, { desired }) => Math.min(least, desired.wave), wave);
  if (broken.length > 0)
    return {
      barrier: closed,
      wave: lowest,
      step: failed('Unhealthy', `${what} cannot begin. Failed`, broken.map(withHealth)),
      isFailure: true,
    };
  const details = [...lagging.map(withHealth), ...unwritten.map(nameOf)];
  return {
    barrier: closed,
    wave: lowest,
    step: waiting('WaitingForHealth', `${what} waits for health`, details),
    overdue: failed(
      'HealthTimeout',
      `${what} cannot begin. Not healthy after ${track.spec.timeout}`,
      details,
    ),
  };
}

/** One phase for each wave, the highest first. Each waits until the resources of those before it are gone. */
export function inReverseWaves(
  name: Phase['name'],
  operations: (Operation & { child: Child })[],
  deleting: Child[],
  common: Barrier | undefined,
): Phase[] {
  if (operations.length === 0) return [];
  const waves = new Map(
    [...operations.map(({ child }) => child), ...deleting].map((child) => [child, waveOfChild(child)]),
  );
  const waveOf = (child: Child) => waves.get(child) ?? 0;
  return groupBy(operations, ({ child }) => String(waveOf(child)))
    .sort(([a], [b]) => waveOf(b.child) - waveOf(a.child))
    .map((group) => {
      const later = [...waves].flatMap(([child, wave]) =>
        wave > waveOf(group[0].child) ? resourceName(child) : [],
      );
      return phase(name, group, common ?? barrier('deleted', later, 'of a later wave, and not gone yet'));
    });
}

const waveOfChild = memoized(({ spec }: Child) => (spec.hook ? 0 : waveIn(decodeDataOrEmpty(spec.data))));
