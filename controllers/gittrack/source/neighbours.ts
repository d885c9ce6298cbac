// Gathers what the verdict on a track's dropped children depends on.
import { KINDS } from '../../../api/v1alpha1/kinds.ts';
import { hasCode } from '../../../internal/kube/errors.ts';
import { listAll } from '../../../internal/kube/objects.ts';
import { readTrack, type Track } from '../../core/model/model.ts';
import { trackKinds } from '../../core/model/scope.ts';
import type { Plan } from '../../core/plan/children.ts';
import { judge, type Verdict } from '../../core/prune/prune.ts';
import { renderOther, type Read } from './renderings.ts';
import type { TrackContext, TrackState } from '../state.ts';
import { findSuccessors } from '../../core/prune/new-owners.ts';

const LIST_LIFETIME_MS = 20_000;

/** The tracks of a kind that is another controller's. They are not watched, but an object may move to one. */
async function unwatchedTracks(
  { client, scope }: TrackContext,
  state: TrackState,
  sha: string,
): Promise<Track[]> {
  const kind = (['GitTrack', 'ClusterGitTrack'] as const).find((kind) => !trackKinds(scope).includes(kind));
  // With --namespace, nothing is listed across the cluster.
  if (!kind || scope.namespace !== undefined) return [];
  const known = state.unwatched;
  if (known?.sha === sha && performance.now() - known.at < LIST_LIFETIME_MS) return known.tracks;
  const objects = await listAll(client, KINDS[kind], {}).catch((error: unknown) => {
    if (hasCode(error, 403, 404)) return [];
    throw error;
  });
  state.unwatched = { sha, at: performance.now(), tracks: objects.map(readTrack) };
  return state.unwatched.tracks;
}

export async function judgeDropped(
  context: TrackContext,
  state: TrackState,
  read: Read,
  plan: Plan,
): Promise<Verdict> {
  const { caches, scope, discovery } = context;
  const { track } = state;
  const { snapshot, declared, fetch } = read;
  const revision = snapshot.commit.sha;
  let unwatched: Track[] = [];
  if (plan.dropped.length > 0) unwatched = await unwatchedTracks(context, state, revision);
  else {
    state.others.clear();
    state.unwatched = undefined;
  }
  const renderAs = (other: Track) => renderOther(context, state, snapshot, other);
  const successors = await findSuccessors(track, plan.dropped, caches.inventory, renderAs, unwatched);
  const fetchFailed = fetch.state !== 'done';
  return judge({
    track,
    revision,
    declared,
    plan,
    successors,
    fetchFailed,
    scope,
    catalog: discovery.catalog,
  });
}
