import type { ImageStatus } from '../../../../api/v1alpha1/spec/images.ts';
import { digestIn } from '../../../../internal/images/names.ts';
import { canonicalJson } from '../../../../internal/json.ts';
import type { Rendering } from '../../../../internal/render/types.ts';
import { instant, instantIn, msUntil, wallClock } from '../../../../internal/runtime/clock.ts';
import {
  chooseImages,
  failedImagesOf,
  type ImageChoices,
  type Supplier,
  type Track,
  Unavailable,
} from '../../../engine/index.ts';

/** A request for a sync waits this long for a registry, and then goes on with the last choice. */
const PATIENCE_MS = 3000;
/** A timer takes no more than 24 days, and the wall clock may jump. */
const LONGEST_WAIT_MS = 3_600_000;

const failuresOf = (track: Track) => canonicalJson(failedImagesOf(track));

/** What one reader has chosen for spec.images, and when it must choose again though no poll has news. */
export class ImageChooser {
  /** Ahead of the status, where a pass could not write that. */
  statuses: ImageStatus[] | undefined;
  #failures = '[]';
  #dueAt: number | undefined;

  isCurrent(track: Track): boolean {
    return this.#failures === failuresOf(track) && instant() < (this.#dueAt ?? Infinity);
  }

  retryMs(): number | undefined {
    return this.#dueAt === undefined ? undefined : msUntil(this.#dueAt) + 1;
  }

  async choose(supplier: Supplier, track: Track, askedAt: number): Promise<ImageChoices> {
    const images = (track.recorded ? undefined : this.statuses) ?? track.status.images;
    const choices = await chooseImages(supplier, { ...track, status: { ...track.status, images } });
    const { dueAt, isPending } = choices;
    this.statuses = choices.statuses;
    this.#failures = failuresOf(track);
    this.#dueAt = dueAt && instantIn(Math.min(dueAt - wallClock().getTime(), LONGEST_WAIT_MS));
    if (!isPending || instant() >= askedAt + PATIENCE_MS) return choices;
    this.#dueAt = askedAt + PATIENCE_MS;
    return { images: new Unavailable('asking the registries', 'pending') };
  }

  /** A name with a typing error would otherwise look like an image that is followed. */
  noteUse({ spec }: Track, { manifests, problems }: Rendering): void {
    const isUsed = (digest: string) =>
      problems.length > 0 || manifests.some(({ json }) => json.includes(digest));
    this.statuses = this.statuses?.map((status, index) =>
      status.message || spec.images?.[index]?.variable || isUsed(digestIn(status.chosen ?? ''))
        ? status
        : {
            ...status,
            message: `No container has the image ${status.name}: correct its name, or use a variable`,
          },
    );
  }
}
