// The annotation by which a person keeps a track at one revision.
import type { RecordedRevision } from '../../../../api/v1alpha1/revisions.ts';
import type { Track } from '../model.ts';
import { requestOf } from '../requests.ts';

export const pinValue = ({ revision, recipe }: RecordedRevision) =>
  [revision, recipe].filter(Boolean).join(' ');

export function pinOf(track: Track): RecordedRevision | undefined {
  const [revision, recipe] = requestOf(track, 'pin').value?.trim().split(/\s+/) ?? [];
  return revision ? { revision, recipe } : undefined;
}

/** A commit's SHA, or a digest with or without a version. A branch would make the pin move. */
export const isExactRevision = (text: string) =>
  /^([\da-f]{40}|([\w.+-]{1,128}@)?sha256:[\da-f]{64})$/.test(text);
