// What comes next for a follower, and what that waits for.
import type { AwaitedPromotion, EvidenceEntry, Promotable } from '../../../../api/v1alpha1/promotion.ts';
import { timestamp } from '../../../../api/v1alpha1/conditions.ts';
import { hasSoaked, isSoaking, runningIn } from '../../model/promotion/evidence.ts';
import { agree, barePromotable } from '../../model/promotion/promotable.ts';

export interface Upstream {
  key: string;
  /** All its evidence. */
  all: EvidenceEntry[];
  /** The part that the follower could take. */
  entries: EvidenceEntry[];
  /** What is newer, but not for this follower. */
  refused: { entry: EvidenceEntry; why: string }[];
}

const PRESSING: AwaitedPromotion['waitsFor'][] = ['Fix', 'Health', 'Soak'];

function waitIn(
  { key, all, refused }: Upstream,
  next: Promotable,
  soakMs: number,
): AwaitedPromotion | undefined {
  const entry = all.find((one) => agree(one, next));
  const wait = (waitsFor: AwaitedPromotion['waitsFor'], message: string) => ({
    waitsFor,
    track: key,
    message,
  });
  if (!entry) return wait('Health', `waits until ${key} has it`);
  const { why } = refused.find((one) => one.entry === entry) ?? {};
  if (why) return wait('Fix', `is not promoted, because ${why}`);
  if (hasSoaked(entry, soakMs)) return undefined;
  if (entry.state === 'Failed') return wait('Fix', `is not promoted, because it failed in ${key}`);
  if (entry.state === 'RolledBack')
    return wait('Fix', `is not promoted, because ${key} was rolled back from it`);
  if (!isSoaking(entry) || runningIn(all)?.state !== 'Healthy')
    return wait('Health', `waits until ${key} is healthy`);
  const until = timestamp(new Date(Math.ceil((Date.parse(entry.healthySince ?? '') + soakMs) / 1000) * 1000));
  return { ...wait('Soak', `soaks in ${key} until ${until}`), until };
}

/** The message follows the name of the revision. Undefined where the upstreams have nothing newer than `has`. */
export function waitForEvidence(
  upstreams: Upstream[],
  has: Promotable | undefined,
  soakMs: number,
): AwaitedPromotion | undefined {
  const newer = upstreams.map(({ entries }) => entries.filter((entry) => !has || !agree(entry, has)));
  const isOnItsWay = (one: Promotable) =>
    upstreams.every(({ entries }) =>
      entries.some((entry) => agree(entry, one) && (isSoaking(entry) || hasSoaked(entry, soakMs))),
    );
  const oldest = newer[0]?.findLast(isOnItsWay);
  // Those that change nothing more pass together with it.
  const first =
    oldest && newer[0]?.find((one) => one.healthySince === oldest.healthySince && isOnItsWay(one));
  const next = first ?? newer.flat()[0] ?? upstreams.flatMap(({ refused }) => refused)[0]?.entry;
  if (!next) return undefined;
  const [wait] = upstreams
    .flatMap((upstream) => waitIn(upstream, next, soakMs) ?? [])
    .sort(
      (a, b) =>
        PRESSING.indexOf(a.waitsFor) - PRESSING.indexOf(b.waitsFor) ||
        (b.until ?? '').localeCompare(a.until ?? ''),
    );
  return wait && { ...wait, next: barePromotable(next) };
}
