// A track may declare a ConfigMap or Secret that it renders from, and one commit may change both that and its other files.
import type { OrderInput } from './hooks/order.ts';
import { sameSpec } from '../model/declaration.ts';
import { describe, idOf } from '../model/identity.ts';
import { answerOf } from '../model/model.ts';
import { identityOfReference, referencesOf } from '../model/spec/references.ts';
import { barrier, isWrite, phase, type Phase } from './operations.ts';

/** The rest was rendered from what such an object held before this commit, and so waits for the render that follows. */
export function withOwnInputsFirst(
  phases: Phase[],
  { track, children, refusals, hasWaitedLong }: OrderInput,
): Phase[] {
  const ids = new Set(
    referencesOf(track)
      .map((reference) => idOf(identityOfReference(reference)))
      .filter((id) => !refusals.has(id)),
  );
  const writes = children.writes.filter(
    (write) =>
      write.action === 'update' &&
      ids.has(write.desired.id) &&
      !sameSpec(write.child.spec, write.desired.spec),
  );
  const silent = children.notInSync.filter(
    ({ desired, child }) => !hasWaitedLong && ids.has(desired.id) && !answerOf(child),
  );
  const names = [...writes, ...silent].map(({ desired }) => describe(desired.identity));
  const closed = barrier('answered', names, 'being applied', true);
  if (!closed) return phases;
  const rest = phases.map((one) => ({
    ...one,
    operations: one.operations.filter((operation) => !isWrite(operation) || !writes.includes(operation)),
    barrier: one.barrier ?? closed,
  }));
  return [phase('apply', writes), ...rest].filter(({ operations }) => operations.length > 0);
}
