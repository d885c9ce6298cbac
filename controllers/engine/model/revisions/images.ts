// Which images a revision has, and which of them a rollback has taken back.
import type { RecordedRevision, RollbackStatus } from '../../../../api/v1alpha1/revisions.ts';
import type { FailedImage } from '../../../../api/v1alpha1/spec/images.ts';
import type { PromotedInput } from '../../../../api/v1alpha1/promotion.ts';
import { TrackAnnotation } from '../../../../api/v1alpha1/keys.ts';
import { digestIn, fullName, tagIn } from '../../../../internal/images/names.ts';
import { stringAt } from '../../../../internal/json.ts';
import { mountOf } from '../../../../internal/render/tree/mounts.ts';
import { shortSha, truncate } from '../../../../internal/text.ts';
import type { Track } from '../model.ts';
import { imageInput } from '../spec/images.ts';
import { asRecorded } from './recipe.ts';

const MOST_FAILED = 50;

/** As `web:1.2.0`. */
export const shortImage = ({ name, revision }: { name: string; revision: string }) =>
  `${name.replace(/.*\//, '')}:${/\d/.test(tagIn(revision)) ? tagIn(revision) : shortSha(revision)}`;

/** For the history. */
export function imagesAmong(inputs: PromotedInput[] = []): string | undefined {
  const images = inputs.filter(({ kind }) => kind === 'Image').map(shortImage);
  return truncate(images.join(', '), 200) || undefined;
}

/** The `tag@digest` that a revision in the status has of the image. */
function imageAt(track: Track, record: RecordedRevision, name: string): string | undefined {
  return stringAt(asRecorded(track, record, 'in force')?.recorded?.remotes, mountOf(imageInput({ name })));
}

export const hasRunImage = (track: Track, name: string, revision: string) =>
  track.status.history?.some((entry) => imageAt(track, entry, name) === revision) ?? false;

/** Those that came with the revision that failed. Nothing tells whether they or its commit were at fault. */
function takenBackBy(track: Track, { id, failed, to }: RollbackStatus): FailedImage[] {
  return (track.spec.images ?? []).flatMap(({ name }) => {
    const [revision, returnedTo] = [failed.lastSeen, to].map((record) => imageAt(track, record, name));
    return revision && returnedTo && digestIn(revision) !== digestIn(returnedTo)
      ? { name: fullName(name), revision, returnedTo, rollback: id }
      : [];
  });
}

/** What `status.failedImages` is to hold, newest first. A person ends an entry as they end its rollback. */
export function failedImagesOf(track: Track): FailedImage[] {
  const { rollback, failedImages = [] } = track.status;
  const isNew = rollback && !failedImages.some((image) => image.rollback === rollback.id);
  const ended = track.meta.annotations?.[TrackAnnotation.endRollback];
  const names = track.spec.images?.map(({ name }) => fullName(name)) ?? [];
  return [...(isNew ? takenBackBy(track, rollback) : []), ...failedImages]
    .filter((image) => image.rollback !== ended && names.includes(image.name))
    .slice(0, MOST_FAILED);
}

export const failureOf = (failed: FailedImage[], { name }: { name: string }, revision: string) =>
  failed.find((one) => one.name === fullName(name) && digestIn(one.revision) === digestIn(revision));

export const failedWords = (image: { name: string; revision: string }) =>
  `${shortImage(image)} has failed, and is not tried again`;
