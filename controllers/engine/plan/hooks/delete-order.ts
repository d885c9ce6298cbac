// What a track does in place of a sync once `gittrack delete --cascade` has asked for its delete hooks.
import { digest } from '../../../../internal/text.ts';
import { CRD, groupKind, NAMESPACE } from '../../model/identity.ts';
import { type Child, resourceName } from '../../model/model.ts';
import { barrier } from '../operations.ts';
import { holdsGuardedData } from '../../model/lifetime/data.ts';
import { descendantsOf, innerTrackOf } from '../../model/lifetime/descendants.ts';
import { waiting } from '../../model/steps.ts';
import { cleanUpOf, hookChildrenOf } from './clean-up.ts';
import { type Order, type OrderInput, waitForFiles } from './order.ts';
import { isRunning } from './result.ts';
import { inPhase, Sequence, waitForEarlierRun } from './sequence.ts';
import { type HookStep, stepsOf } from './steps.ts';
import { inReverseWaves } from './waves.ts';

/** The objects must be gone before a PostDelete hook runs, and the track must still be there to run it. */
function removeObjects(sequence: Sequence, input: OrderInput, hooks: HookStep[]): void {
  const { track, inventory } = input;
  // The hooks run in these namespaces, and may be of these kinds. The track's own deletion takes them.
  const isNeeded = ({ identity }: Child) => identity && [NAMESPACE, CRD].includes(groupKind(identity));
  const isItself = (child: Child) => innerTrackOf(child, inventory)?.uid === track.meta.uid;
  // Data goes last, with the track, so that a hook which fails has destroyed none.
  const hasData = (child: Child) =>
    [child, ...descendantsOf(child, inventory)].some((one) => holdsGuardedData(one, inventory));
  const own = new Set(hooks.map(({ child }) => child));
  const objects = inventory
    .childrenOwnedBy(track.meta.uid)
    .filter(
      (child) =>
        !child.spec.hook && !own.has(child) && !isNeeded(child) && !isItself(child) && !hasData(child),
    );
  const deleting = objects.filter(({ meta }) => meta.deletionTimestamp);
  const removals = objects.flatMap((child) => cleanUpOf(child, input) ?? []);
  sequence.phases.push(...inReverseWaves('clean up', removals, deleting, sequence.wait?.barrier));
  const names = [...deleting, ...removals.map(({ child }) => child)].map(resourceName);
  const closed = barrier('deleted', names, 'not gone yet');
  sequence.require(
    () =>
      closed && {
        barrier: closed,
        step: waiting('DeletionPending', 'The PostDelete hooks wait for the deletion of', names),
      },
  );
}

export function orderDeletion(input: OrderInput, request: string): Order {
  const { track, declared } = input;
  const stored = track.status.deleteRun;
  const run =
    stored?.request === request
      ? stored
      : { id: digest(request).slice(0, 10), request, hooks: [], finished: false };
  const steps = stepsOf({ ...input, isRetry: false }, run, declared.hooks, ({ phase }) =>
    phase.endsWith('Delete'),
  );
  const sequence = new Sequence(input);
  const current = new Set(steps.map(({ child }) => child));

  sequence.require(() => waitForFiles(input));
  sequence.require(() =>
    waitForEarlierRun(
      track,
      hookChildrenOf(input).filter((child) => !current.has(child) && isRunning(child)),
    ),
  );
  sequence.runPhase(inPhase(steps, 'PreDelete'));
  if (inPhase(steps, 'PostDelete').length > 0) removeObjects(sequence, input, steps);
  sequence.runPhase(inPhase(steps, 'PostDelete'));

  const { phases, stages, wait } = sequence;
  const hooks = declared.errors.length > 0 ? run.hooks : steps.map(({ status }) => status);
  return { phases, stages, wait, steps, fields: { deleteRun: { ...run, hooks, finished: !wait } } };
}
