// Gets a track its commit, and what that commit declares.
import { TrackAnnotation } from '../../../api/v1alpha1/keys.ts';
import { parseDuration } from '../../../internal/duration.ts';
import type { Rendering } from '../../../internal/render/types.ts';
import { jitter } from '../../../internal/runtime/time.ts';
import type { Snapshot } from '../../../internal/sources/types.ts';
import type { Track } from '../../core/model/model.ts';
import { declare, type Declared } from '../../core/plan/declare.ts';
import { FIRM_AFTER } from './polls.ts';
import { originOfTrack } from './remote.ts';
import { renderOptionsOf } from '../../core/model/render-options.ts';
import type { TrackContext, TrackState } from '../state.ts';
import { DONE, hasApplied, type Step } from '../../core/status/conditions.ts';

/** A problem may be a tool's timeout, so a rendering with problems is made again when it is this old. */
const RERENDER_MS = 30_000;

export type Fetched =
  | { state: 'pending'; forMs: number }
  /** After a failure, the snapshot is the one that the track already applied. */
  | { state: 'answered'; step: Step; snapshot: Snapshot | undefined; token: string | undefined };

/** A commit that has been fetched and read. */
export interface Read {
  snapshot: Snapshot;
  declared: Declared;
  /** How the latest fetch went, and the sync request that it answers. */
  fetch: Step;
  token: string | undefined;
}

/** A new track, a new spec and a request each wait for a fetch that begins after them. */
export function latestFetch({ polls }: TrackContext, state: TrackState): Fetched {
  const { key, meta, spec } = state.track;
  const intervalMs = Math.max(parseDuration(spec.interval) ?? 30_000, 1000);
  const poll = polls.subscribe(key, originOfTrack(state.track), intervalMs);
  const { generation } = meta;
  const token = meta.annotations?.[TrackAnnotation.reconcileRequestedAt];

  let { request } = state;
  if (
    request?.poll !== poll ||
    request.generation !== generation ||
    request.token !== token ||
    state.needsFetch
  ) {
    if (request?.token !== token) for (const failure of state.failures.values()) failure.retryAt = 0;
    request = state.request = { poll, ticket: poll.request(key), generation, token, at: performance.now() };
    state.needsFetch = false;
  }
  if (!poll.hasAnswered(request.ticket)) return { state: 'pending', forMs: performance.now() - request.at };

  const { failure } = poll;
  if (!failure) return { state: 'answered', step: DONE, snapshot: poll.snapshot, token };
  return {
    state: 'answered',
    step: {
      state: failure.count >= FIRM_AFTER ? 'failed' : 'waiting',
      reason: 'ErrorFetchingFiles',
      message: failure.message,
    },
    snapshot: state.last?.generation === generation ? state.last.snapshot : undefined,
    token,
  };
}

/** A Secret's child names the point at which its values last changed, so it changes exactly when they do. */
function valuesRevisions({ caches }: TrackContext, { track, last }: TrackState, sha: string) {
  const now = `${sha}/${track.meta.generation}`;
  return (id: string, secret: string): string => {
    const known = last?.declared.objects.get(id);
    if (known) return (known.secret === secret && known.spec.valuesRevision) || now;
    // After a restart only the status can tell that nothing has changed.
    const stored = caches.inventory.childrenWithId(id)[0]?.spec.valuesRevision;
    const sameSpec = hasApplied(track, sha) || stored?.endsWith(`/${track.meta.generation}`);
    return (track.status.revision === sha && sameSpec && stored) || now;
  };
}

function isExpired({ request }: TrackState, { problems }: Rendering, madeAt: number): boolean {
  return problems.length > 0 && madeAt < Math.max(performance.now() - RERENDER_MS, request?.at ?? 0);
}

/** When to look again at files that had problems, this track's or another's. */
export function rerenderDelay({ last, others }: TrackState): number | undefined {
  const renderings = [last?.declared.rendering, ...[...others.values()].map(({ rendering }) => rendering)];
  return renderings.some((rendering) => rendering?.problems.length) ? jitter(RERENDER_MS) : undefined;
}

export async function declaredAt(
  context: TrackContext,
  state: TrackState,
  snapshot: Snapshot,
): Promise<Declared> {
  const { track, last } = state;
  const { catalog } = context.discovery;
  const { sha } = snapshot.commit;
  const { generation } = track.meta;
  const previous = last?.generation === generation ? last.declared : undefined;
  const reusable = last?.catalog === catalog ? previous : undefined;
  const expired = last && isExpired(state, last.declared.rendering, last.at);
  if (reusable && last?.snapshot.commit.sha === sha && !expired) return reusable;

  const rendering = await context.sources.render(
    snapshot,
    renderOptionsOf(track, catalog),
    last?.declared.rendering,
  );
  const valuesRevisionOf = valuesRevisions(context, state, sha);
  const declared =
    reusable?.rendering === rendering
      ? reusable
      : declare({ track, rendering, catalog, scope: context.scope, previous, valuesRevisionOf });
  if (declared.unknownKinds.length > (previous?.unknownKinds.length ?? 0)) context.discovery.refreshSoon();
  state.last = { snapshot, generation, catalog, at: performance.now(), declared };
  return declared;
}

/** Another track's folder in this track's commit, read through this track's own clone. */
export async function renderOther(
  context: TrackContext,
  state: TrackState,
  snapshot: Snapshot,
  other: Track,
): Promise<Rendering> {
  const subject = `${snapshot.commit.sha}/${other.meta.generation}/${state.last?.at ?? 0}`;
  const known = state.others.get(other.meta.uid);
  if (known?.subject === subject && !isExpired(state, known.rendering, known.at)) return known.rendering;
  const previous = known?.rendering ?? context.states.get(other.key)?.last?.declared.rendering;
  const rendering = await context.sources.render(
    snapshot,
    renderOptionsOf(other, context.discovery.catalog),
    previous,
  );
  state.others.set(other.meta.uid, { subject, at: performance.now(), rendering });
  return rendering;
}
