// The images of one rendering: those that its recipe records, or else the newest.
import type { ImageSpec, ImageStatus } from '../../../../api/v1alpha1/spec/images.ts';
import { fullName, tagIn } from '../../../../internal/images/names.ts';
import { stringAt } from '../../../../internal/json.ts';
import { mountOf } from '../../../../internal/render/tree/mounts.ts';
import type { ChosenImage } from '../../../../internal/render/types.ts';
import { wallClock } from '../../../../internal/runtime/clock.ts';
import type { Track } from '../../model/model.ts';
import { promotedRevisionOf } from '../../model/promotion/promotable.ts';
import { failedImagesOf, failedWords, failureOf, hasRunImage } from '../../model/revisions/images.ts';
import { imageInput, meetsRule, ruleOf } from '../../model/spec/images.ts';
import { ociVerificationOf } from '../../model/spec/verify.ts';
import { type Supplier, Unavailable } from '../supplier.ts';
import { chooseImage, type ImageAnswer, type ImageRegistry, standingChoice } from './choose.ts';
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

type Answer = ImageAnswer & {
  /** Why the image may not be used, though it is chosen. */
  refusal?: Unavailable | undefined;
};

/**
 * Checks the signature and the allowed repositories for an image that was not just found.
 * @param isKnown Whether it has passed before, and so needs no registry in reach.
 */
async function checked(
  answer: ImageAnswer,
  registry: ImageRegistry,
  isKnown: () => boolean,
): Promise<Answer> {
  try {
    await registry.resolve(answer.status.chosen ?? '');
    return answer;
  } catch (error) {
    if (!(error instanceof Unavailable)) throw error;
    return { unavailable: error, ...answer, refusal: error.isUnverified || !isKnown() ? error : undefined };
  }
}

async function newestFor(track: Track, image: ImageSpec, registry: ImageRegistry): Promise<Answer> {
  const question = questionFor(track, image);
  const found = await chooseImage({ ...question, registry, now: wallClock().getTime() });
  const { chosen } = found.status;
  if (!chosen || !ociVerificationOf(track))
    return { ...found, status: { ...found.status, isVerified: undefined } };
  const isKnown = chosen !== standingChoice(question) || question.known?.isVerified === true;
  const answer = await checked(found, registry, () => isKnown);
  return { ...answer, status: { ...answer.status, isVerified: !answer.refusal || undefined } };
}

function answerFor(supplier: Supplier, track: Track, image: ImageSpec): Promise<Answer> {
  const [name, registry] = [fullName(image.name), registryOf(supplier, track, image)];
  const chosen = track.recorded
    ? stringAt(track.recorded.remotes, mountOf(imageInput(image)))
    : promotedRevisionOf(track.promotion, imageInput(image));
  if (!chosen) return newestFor(track, image, registry);
  const failure = failureOf(failedImagesOf(track), image, chosen);
  const status = { name, chosen, message: failure && failedWords(failure) };
  if (meetsRule(image, chosen)) return checked({ status }, registry, () => hasRunImage(track, name, chosen));
  const refusal = new Unavailable(`${name}:${tagIn(chosen)} does not match ${ruleOf(image)}`);
  return Promise.resolve({ status, refusal });
}

function obstacleIn({ status: { chosen, message = '' }, refusal, unavailable, dueAt }: Answer) {
  if (chosen) return refusal ?? [];
  if (unavailable || dueAt === undefined) return unavailable ?? new Unavailable(message, 'failed');
  return new Unavailable(
    `${message}. It is the track's first, so no commit is applied until then`,
    'waiting',
  );
}

const withRevision = ({ name, variable }: ImageSpec, revision: string) => ({ name, variable, revision });

export async function chooseImages(supplier: Supplier, track: Track): Promise<ImageChoices> {
  const { images = [] } = track.spec;
  if (images.length === 0) return { images: undefined };
  const answers = await Promise.all(images.map((image) => answerFor(supplier, track, image)));
  const lacking = answers.flatMap(obstacleIn);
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

const UNKNOWN = `unknown@sha256:${'0'.repeat(64)}`;

/** For a preview with no cluster, which seldom has a registry's login. Both of its sides get the same. */
export async function imagesOrStandIns(
  supplier: Supplier,
  track: Track,
): Promise<ImageChoices & { note?: string }> {
  const choices = await foreseeImages(supplier, track);
  if (!(choices.images instanceof Unavailable)) return choices;
  return {
    images: track.spec.images?.map((image, index) =>
      withRevision(image, choices.statuses?.[index]?.chosen ?? UNKNOWN),
    ),
    note: `a stand-in takes the place of an image: ${choices.images.message}`,
  };
}
