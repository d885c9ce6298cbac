// A track may read a ConfigMap or Secret that it declares itself. A rollback then changes the track's own input.
import type { TrackInput } from '../../../../api/v1alpha1/track-status.ts';
import { keyOf } from '../../../../internal/kube/meta.ts';
import { idOf } from '../../model/identity.ts';
import type { Track } from '../../model/model.ts';
import type { Declared } from '../../model/declared/declare.ts';
import { type ClusterReference, identityOfReference, referencesOf } from '../../model/spec/references.ts';
import type { SourceFields } from '../../model/revisions/provenance.ts';

const versionOf = (reference: ClusterReference, inputs: TrackInput[] = []) =>
  inputs.find(({ kind, name }) => kind === reference.kind && name === keyOf(reference))?.revision;

/** Whether the revision reads such an object, and all others that it reads are as the status records them. */
export function onlyOwnInputsChanged(
  track: Track,
  { declared, source }: { declared: Declared; source: SourceFields },
): boolean {
  const isOwn = (reference: ClusterReference) => declared.objects.has(idOf(identityOfReference(reference)));
  const isUnchanged = (reference: ClusterReference) => {
    const recorded = versionOf(reference, track.status.inputs);
    return recorded === undefined || recorded === versionOf(reference, source.inputs);
  };
  const references = referencesOf(track);
  return references.some(isOwn) && references.every((one) => isOwn(one) || isUnchanged(one));
}
