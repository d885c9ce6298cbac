// A track may read a ConfigMap or Secret that it declares itself. A rollback then changes the track's own input.
import type { Declared } from '../../model/declared/declare.ts';
import { idOf } from '../../model/identity.ts';
import type { Track } from '../../model/model.ts';
import type { SourceFields } from '../../model/revisions/provenance.ts';
import {
  type ClusterReference,
  identityOfReference,
  referencesOf,
  versionAmong,
} from '../../model/spec/references.ts';

/** Whether the revision reads such an object, and all others that it reads are as the status records them. */
export function onlyOwnInputsChanged(
  track: Track,
  { declared, source }: { declared: Declared; source: SourceFields },
): boolean {
  const isOwn = (reference: ClusterReference) => declared.objects.has(idOf(identityOfReference(reference)));
  const isUnchanged = (reference: ClusterReference) => {
    const recorded = versionAmong(track.status.inputs, reference);
    return recorded === undefined || recorded === versionAmong(source.inputs, reference);
  };
  const references = referencesOf(track);
  return references.some(isOwn) && references.every((one) => isOwn(one) || isUnchanged(one));
}
