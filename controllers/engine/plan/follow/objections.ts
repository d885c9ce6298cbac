// A follower runs only the images that its upstreams have run, where they follow those too.
import type { Promotable } from '../../../../api/v1alpha1/promotion.ts';
import type { ImageSpec } from '../../../../api/v1alpha1/spec/images.ts';
import { fullName } from '../../../../internal/images/names.ts';
import type { Track } from '../../model/model.ts';
import { promotedRevisionOf } from '../../model/promotion/promotable.ts';
import { failedImagesOf, failureOf } from '../../model/revisions/images.ts';
import { imageInput, imagesProblem, meetsRule } from '../../model/spec/images.ts';

const isNamedIn = (list: { name: string }[] | undefined, { name }: ImageSpec) =>
  list?.some((other) => fullName(other.name) === fullName(name)) ?? false;

/** Returns what tells whether the track may take an entry of the upstream's evidence, as far as its images go. */
export function imageTestFor(track: Track, upstream: Track | undefined): (entry: Promotable) => boolean {
  if (imagesProblem(track)) return () => false;
  const failed = failedImagesOf(track);
  return (entry) =>
    (track.spec.images ?? []).every((image) => {
      const revision = promotedRevisionOf(entry, imageInput(image));
      // An entry from before the upstream followed the image is no evidence about any.
      if (!revision) return !isNamedIn(upstream?.spec.images, image);
      return meetsRule(image, revision) && !failureOf(failed, image, revision);
    });
}

/** With no evidence, a track that has just got an image must not go and choose the newest. */
export const lacksImage = ({ spec, status }: Track, current: Promotable) =>
  (spec.images ?? []).some(
    (image) =>
      !promotedRevisionOf(current, imageInput(image)) &&
      !isNamedIn(
        status.images?.filter(({ chosen }) => chosen),
        image,
      ),
  );
