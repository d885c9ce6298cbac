// A track may read a ConfigMap or Secret that it declares itself. A commit or a rollback then changes its own input.
import type { TrackInput } from '../../../api/v1alpha1/track-status.ts';
import { keyOf } from '../../../internal/kube/meta.ts';
import { changesResource } from '../gates/summary.ts';
import type { OrderInput } from '../hooks/order.ts';
import { describe, identityOf, idOf } from '../model/identity.ts';
import { answerOf, type Track } from '../model/model.ts';
import { barrier, isWrite, phase, type Phase } from '../plan/operations.ts';
import { type ClusterReference, referencesOf } from '../spec/references.ts';
import type { StatusInput } from '../status/input.ts';

const idOfInput = ({ kind, namespace, name }: ClusterReference) =>
  idOf(identityOf('v1', kind, namespace, name));

const versionOf = (reference: ClusterReference, inputs: TrackInput[] = []) =>
  inputs.find(({ kind, name }) => kind === reference.kind && name === keyOf(reference))?.revision;

/** Whether the revision reads such an object, and all others that it reads are as the status records them. */
export function onlyOwnInputsChanged(
  track: Track,
  { declared, source }: Pick<StatusInput, 'declared' | 'source'>,
): boolean {
  const isOwn = (reference: ClusterReference) => declared.objects.has(idOfInput(reference));
  const isUnchanged = (reference: ClusterReference) => {
    const recorded = versionOf(reference, track.status.inputs);
    return recorded === undefined || recorded === versionOf(reference, source.inputs);
  };
  const references = referencesOf(track);
  return references.some(isOwn) && references.every((one) => isOwn(one) || isUnchanged(one));
}

/** The rest was rendered from what such an object held before this commit, and so waits for the render that follows. */
export function withOwnInputsFirst(
  phases: Phase[],
  { track, children, refusals, hasWaitedLong }: OrderInput,
): Phase[] {
  const ids = new Set(
    referencesOf(track)
      .map(idOfInput)
      .filter((id) => !refusals.has(id)),
  );
  const writes = children.writes.filter(
    (write) => write.action === 'update' && ids.has(write.desired.id) && changesResource(write),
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
