// Why a follower's upstreams give no evidence at all. Of another track, these words tell only how it stands.
import type { AwaitedPromotion } from '../../../../api/v1alpha1/promotion.ts';
import { type Track } from '../../model/model.ts';
import { repositoryIdOf, type Tracks, upstreamKeysOf } from '../../model/promotion/upstreams.ts';
import { followSameReference } from '../../model/spec/origin.ts';
import { specProblem } from '../../model/spec/spec-problems.ts';
import { rangeOf } from './candidates.ts';

/** The chain of upstreams that leads back to the track. Past the first in another namespace, it names none. */
function cycleOf(track: Track, tracks: Tracks): string[] | undefined {
  const paths = new Map<string, Track[]>([[track.key, []]]);
  for (const path of paths.values())
    for (const key of upstreamKeysOf(path.at(-1) ?? track, tracks)) {
      if (key === track.key) {
        const closed = path.findIndex(({ meta }) => meta.namespace !== track.meta.namespace);
        const keys = path.map((one) => one.key);
        const isCut = closed >= 0 && closed < path.length - 1;
        return [key, ...(isCut ? [...keys.slice(0, closed + 1), '…'] : keys), key];
      }
      const next = tracks.get(key);
      if (next && !paths.has(key)) paths.set(key, [...path, next]);
    }
  return undefined;
}

/** Whether what the status says of the track's cluster may be out of date. */
export const isUnreachable = ({ status }: Track) => status.cluster?.staleSince !== undefined;

function whyNoEvidence(upstream: Track | undefined): string | undefined {
  if (!upstream) return 'does not exist, or this controller does not watch it';
  if (upstream.meta.deletionTimestamp) return 'is being deleted';
  if (upstream.spec.suspend) return 'is suspended';
  if (specProblem(upstream)) return 'has an invalid spec';
  return isUnreachable(upstream) ? 'is in a cluster that cannot be reached' : undefined;
}

/** A follower with a range may follow a wider one, and takes only what is in its own. */
const sharesSource = (track: Track, upstream: Track) =>
  repositoryIdOf(track) === repositoryIdOf(upstream) &&
  (rangeOf(track) !== undefined || followSameReference(track, upstream));

export function obstacleFor(track: Track, keys: string[], tracks: Tracks): AwaitedPromotion | undefined {
  const cycle = cycleOf(track, tracks);
  if (cycle)
    return {
      waitsFor: 'Spec',
      message: `spec.follow forms a cycle, which must be broken: ${cycle.join(' → ')}`,
    };
  if (keys.length === 0)
    return {
      waitsFor: 'Upstream',
      message: 'Nothing is promoted, because spec.follow.selector matches no track',
    };
  for (const key of keys) {
    const upstream = tracks.get(key);
    const why = whyNoEvidence(upstream);
    if (why)
      return { waitsFor: 'Upstream', track: key, message: `Nothing is promoted, because ${key} ${why}` };
    if (upstream && !sharesSource(track, upstream))
      return {
        waitsFor: 'Spec',
        track: key,
        message: `Nothing is promoted, because ${key} has another repository, chart or reference: give both tracks the same`,
      };
  }
  return undefined;
}
