// Why a follower may not take an entry of its upstream's evidence, however long that has been healthy.
import type { EvidenceEntry, Promotable } from '../../../../api/v1alpha1/promotion.ts';
import type { ImageSpec } from '../../../../api/v1alpha1/spec/images.ts';
import { fullName } from '../../../../internal/images/names.ts';
import { displayUrl } from '../../../../internal/sources/git/url.ts';
import { isExactVersion, isInRange } from '../../../../internal/versions.ts';
import { asArguments, type Track } from '../../model/model.ts';
import { promotedRevisionOf, versionIn } from '../../model/promotion/promotable.ts';
import { soakMsOf } from '../../model/promotion/upstreams.ts';
import { failedImagesOf, failureOf, shortImage } from '../../model/revisions/images.ts';
import { imageInput, imagesProblem, meetsRule, ruleOf } from '../../model/spec/images.ts';
import { chartInputOf } from '../../model/spec/origin.ts';
import { rangeOf, versionOf } from './candidates.ts';

const isNamedIn = (list: { name: string }[] | undefined, { name }: ImageSpec) =>
  list?.some((other) => fullName(other.name) === fullName(name)) ?? false;

/** A follower runs only the images that its upstreams have run, where they follow those too. */
function objectionToImage(track: Track, upstream: Track, entry: Promotable, image: ImageSpec) {
  const revision = promotedRevisionOf(entry, imageInput(image));
  if (!revision)
    return isNamedIn(upstream.spec.images, image)
      ? `${upstream.key} ran it before it followed ${image.name}`
      : undefined;
  const title = shortImage({ ...image, revision });
  if (!meetsRule(image, revision)) return `${title} does not match ${ruleOf(image)}`;
  return (
    failureOf(failedImagesOf(track), image, revision) &&
    `${title} has failed here. To try it again, run \`gittrack resume ${asArguments(track)}\``
  );
}

/** The follower would resolve its range by itself, to a version that nobody has run. An exact one is a person's choice. */
function objectionToChart(track: Track, entry: Promotable): string | undefined {
  const [input, { name, version = '' } = {}] = [chartInputOf(track), track.spec.helm?.chart];
  if (!input || isExactVersion(versionIn(version)) || promotedRevisionOf(entry, input)) return undefined;
  const theirs = entry.inputs?.find(
    (one) =>
      one.kind === 'Chart' && one.name === displayUrl(input.url) && one.reference?.split(':')[0] === name,
  );
  return (
    theirs && `the chart ${name ?? ''} ${versionIn(theirs.revision)} is outside the range ${version || '*'}`
  );
}

/** In words that follow "because". */
export function objectionTo(entry: EvidenceEntry, track: Track, upstream: Track): string | undefined {
  const range = rangeOf(track);
  if (range !== undefined && !isInRange(range, versionOf(entry)))
    return `it is outside the range ${range || '*'}`;
  if ((entry.degradedAfterMs ?? Infinity) < soakMsOf(track))
    return `it degraded in ${upstream.key} while it soaked. The next commit soaks anew`;
  const ofImages = () =>
    (track.spec.images ?? []).map((image) => objectionToImage(track, upstream, entry, image));
  return objectionToChart(track, entry) ?? imagesProblem(track) ?? ofImages().find(Boolean);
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
