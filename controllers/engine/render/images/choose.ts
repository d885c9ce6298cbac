// Chooses the tag and digest of one image. The track's status is all that it remembers.
import { timestamp } from '../../../../api/v1alpha1/conditions.ts';
import type { FailedImage, ImageSpec, ImageStatus } from '../../../../api/v1alpha1/spec/images.ts';
import { parseDuration } from '../../../../internal/duration.ts';
import { digestIn, fullName, tagIn } from '../../../../internal/images/names.ts';
import { rankingOf } from '../../../../internal/images/ranking.ts';
import { printable, truncate } from '../../../../internal/text.ts';
import { failedWords, failureOf, shortImage } from '../../model/revisions/images.ts';
import { meetsRule, ruleOf } from '../../model/spec/images.ts';
import { Unavailable } from '../supplier.ts';

const MOST_WAITING = 20;
const MOST_REPLACED = 10;
/** Each costs a request at every poll. */
const MOST_PASSED_OVER = 10;

/** Its methods reject with Unavailable. */
export interface ImageRegistry {
  /** The newest tags that the rule takes, and those of `others` that it still lists. */
  tags(others: string[]): Promise<string[]>;
  /** The `tag@digest` of a tag, or that again, verified if the track asks for that. */
  resolve(tag: string): Promise<string>;
}

export interface ImageQuestion {
  image: ImageSpec;
  known: ImageStatus | undefined;
  failed: FailedImage[];
  registry: ImageRegistry;
  now: number;
}

export interface ImageAnswer {
  status: ImageStatus;
  /** Why the registry could not tell. The choice is then the last. */
  unavailable?: Unavailable;
  /** When the next one comes of age. */
  dueAt?: number | undefined;
}

/** Only a rollback takes the choice back, and only an edit of the rule ends it. */
export function standingChoice({ image, known, failed }: Pick<ImageQuestion, 'image' | 'known' | 'failed'>) {
  const failure = known?.chosen ? failureOf(failed, image, known.chosen) : undefined;
  const revision = failure?.returnedTo ?? known?.chosen;
  return revision && meetsRule(image, revision) ? revision : undefined;
}

/** Walks down from the newest tag to the first that will do, and never past the standing choice. */
async function search({ image, known, failed, registry, now }: ImageQuestion, standing: string | undefined) {
  const minimumMs = parseDuration(image.minimumAge ?? '') ?? 0;
  const before = known?.seen ?? [];
  const seenTags = before.map(({ revision }) => tagIn(revision));
  const own = standing ? [tagIn(standing)] : [];
  const listed = await registry.tags([...seenTags, ...own]);
  const ranked = rankingOf(image)([...new Set([...listed, ...own])]);
  const candidates = ranked.slice(0, standing ? ranked.indexOf(tagIn(standing)) + 1 : undefined);
  const seen: typeof before = [];
  const passedOver: string[] = [];
  const waiting: { revision: string; dueAt: number }[] = [];
  const result = (chosen: string | undefined) => ({ chosen, seen, passedOver, waiting });
  for (const tag of candidates.filter((one) => listed.includes(one))) {
    if (passedOver.length === MOST_PASSED_OVER) break;
    // Below one that waits, a new one would come of age too late to matter.
    const hasRoom = waiting.length === 0 && before.length <= MOST_WAITING;
    if (minimumMs > 0 && !seenTags.includes(tag) && !hasRoom) continue;
    const revision = await registry.resolve(tag).catch((error: unknown) => {
      if (!(error instanceof Unavailable && error.isUnverified)) throw error;
      passedOver.push(error.message);
    });
    if (!revision) continue;
    const first = before.find((one) => digestIn(one.revision) === digestIn(revision));
    // The status has whole seconds, and no age is to be rounded up.
    const at = first?.at ?? timestamp(new Date(Math.ceil(now / 1000) * 1000));
    const [title, dueAt] = [shortImage({ ...image, revision }), Date.parse(at) + minimumMs];
    if (minimumMs > 0) seen.push({ revision, at });
    if (revision === standing) break;
    if (failureOf(failed, image, revision)) passedOver.push(failedWords({ name: image.name, revision }));
    else if (own.includes(tag) && known?.replaced?.includes(digestIn(revision)))
      passedOver.push(`${title} is an earlier digest of its tag, and a choice never goes back by itself`);
    else if (minimumMs > 0 && dueAt > now) waiting.push({ revision, dueAt });
    else return result(revision);
  }
  return result(standing);
}

export async function chooseImage(question: ImageQuestion): Promise<ImageAnswer> {
  const { image, known } = question;
  const name = fullName(image.name);
  const standing = standingChoice(question);
  const tidy = (message: string | undefined) => message && truncate(printable(message), 500);
  const found = await search(question, standing).catch((error: unknown) => {
    if (error instanceof Unavailable) return error;
    throw error;
  });
  if (found instanceof Unavailable) {
    const cause = `No newer ${name} can be found: ${found.message}`;
    const message = found.state === 'failed' ? tidy(cause) : known?.message;
    return { status: { ...known, name, chosen: standing, message }, unavailable: found };
  }
  const { chosen, seen, passedOver, waiting } = found;
  const next = waiting.toSorted((a, b) => a.dueAt - b.dueAt)[0];
  const remarks = [
    passedOver[0],
    next && `${shortImage({ name, ...next })} reaches its minimumAge at ${timestamp(new Date(next.dueAt))}`,
  ].filter(Boolean);
  if (!chosen && remarks.length === 0) remarks.push(`No tag of ${name} matches ${ruleOf(image)}`);
  const hasMoved = standing && chosen !== standing;
  const replaced = [...(hasMoved ? [digestIn(standing)] : []), ...(known?.replaced ?? [])];
  const isSameTag = standing && chosen && tagIn(chosen) === tagIn(standing);
  return {
    status: {
      name,
      chosen,
      seen: seen.length > 0 ? seen : undefined,
      replaced: isSameTag && replaced.length > 0 ? replaced.slice(0, MOST_REPLACED) : undefined,
      message: tidy(remarks.join('. ')) || undefined,
    },
    dueAt: next?.dueAt,
  };
}
