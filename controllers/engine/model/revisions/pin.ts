// The annotation by which a person keeps a track at one revision.
import { TrackAnnotation } from '../../../../api/v1alpha1/keys.ts';
import type { RecordedRevision } from '../../../../api/v1alpha1/revisions.ts';
import type { Track } from '../model.ts';

export const pinValue = ({ revision, recipe }: RecordedRevision) =>
  [revision, recipe].filter(Boolean).join(' ');

export function pinOf({ meta }: Track): RecordedRevision | undefined {
  const [revision, recipe] = meta.annotations?.[TrackAnnotation.pin]?.trim().split(/\s+/) ?? [];
  return revision ? { revision, recipe } : undefined;
}

/** A commit's SHA, or a digest with or without a version. A branch would make the pin move. */
export const isExactRevision = (text: string) =>
  /^([\da-f]{40}|([\w.+-]{1,128}@)?sha256:[\da-f]{64})$/.test(text);
