// The images of one rendering: those that its recipe records, or else the newest.
import type { ImageSpec, ImageStatus } from '../../../../api/v1alpha1/spec/images.ts';
import { fullName, tagIn } from '../../../../internal/images/names.ts';
import { rankingOf } from '../../../../internal/images/ranking.ts';
import { stringAt } from '../../../../internal/json.ts';
import { mountOf } from '../../../../internal/render/tree/mounts.ts';
import type { ChosenImage } from '../../../../internal/render/types.ts';
import { wallClock } from '../../../../internal/runtime/clock.ts';
import type { Track } from '../../model/model.ts';
import { failedImagesOf } from '../../model/revisions/images.ts';
import { imageInput, ruleOf } from '../../model/spec/images.ts';
import { type Supplier, Unavailable } from '../supplier.ts';
import { chooseImage, type ImageAnswer, standingChoice } from './choose.ts';
import { registryOf } from './registry.ts';

export interface ImageChoices {
  /** Or why the track cannot be rendered. */
  images: ChosenImage[] | Unavailable | undefined;
  /** For `status.images`. */
  statuses?: ImageStatus[] | undefined;
  /** When time alone changes a choice. */
  dueAt?: number | undefined;
  /** Some registry has yet to answer, and its image is the last choice. */
  isPending?: boolean;
}

const questionFor = (track: Track, image: ImageSpec) => ({
  image,
  known: track.status.images?.find(({ name }) => name === fullName(image.name)),
  failed: failedImagesOf(track),
});

async function answerFor(supplier: Supplier, track: Track, image: ImageSpec): Promise<ImageAnswer> {
  const question = questionFor(track, image);
  const name = fullName(image.name);
  const registry = registryOf(supplier, track, image);
  const recorded = stringAt(track.recorded?.remotes, mountOf(imageInput(image)));
  if (!recorded) return chooseImage({ ...question, registry, now: wallClock().getTime() });
  return rankingOf(image)([tagIn(recorded)]).length > 0
    ? { status: { name, chosen: recorded } }
    : { status: { name, message: `${name}:${tagIn(recorded)} does not match ${ruleOf(image)}` } };
}

const whyNone = ({ status: { message = '' }, unavailable, dueAt }: ImageAnswer) =>
  unavailable ?? new Unavailable(message, dueAt === undefined ? 'failed' : 'waiting');

const withRevision = ({ name, variable }: ImageSpec, revision: string) => ({ name, variable, revision });

export async function chooseImages(supplier: Supplier, track: Track): Promise<ImageChoices> {
  const { images = [] } = track.spec;
  if (images.length === 0) return { images: undefined };
  const answers = await Promise.all(images.map((image) => answerFor(supplier, track, image)));
  const lacking = answers.filter(({ status }) => !status.chosen).map(whyNone);
  const times = answers.flatMap(({ dueAt }) => dueAt ?? []);
  return {
    images:
      lacking.find(({ state }) => state === 'failed') ??
      lacking[0] ??
      images.map((image, index) => withRevision(image, answers[index]?.status.chosen ?? '')),
    statuses: answers.map(({ status }) => status),
    dueAt: times.length > 0 ? Math.min(...times) : undefined,
    isPending: answers.some(({ unavailable }) => unavailable?.state === 'pending'),
  };
}

/** For whoever stores no choice, and so can wait for no first one to come of age. */
export function foreseeImages(supplier: Supplier, track: Track): Promise<ImageChoices> {
  const images = track.spec.images?.map((image) =>
    standingChoice(questionFor(track, image)) ? image : { ...image, minimumAge: undefined },
  );
  return chooseImages(supplier, { ...track, spec: { ...track.spec, images } });
}

/** For a render of another track's folder, which asks no registry where that track has chosen. */
export async function imagesAsStored(supplier: Supplier, track: Track): Promise<ImageChoices> {
  const images = (track.spec.images ?? []).map((image) =>
    withRevision(image, standingChoice(questionFor(track, image)) ?? ''),
  );
  const hasChosen = images.length > 0 && !track.recorded && images.every(({ revision }) => revision);
  return hasChosen ? { images } : foreseeImages(supplier, track);
}
