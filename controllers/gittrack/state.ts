import type { Catalog } from '../../internal/kube/discovery.ts';
import type { Rendering } from '../../internal/render/types.ts';
import type { Slots } from '../../internal/runtime/slots.ts';
import type { Snapshot, Sources } from '../../internal/sources/types.ts';
import type { Context } from '../shared/context.ts';
import type { Failure } from '../shared/failure.ts';
import { Fence } from '../shared/fence.ts';
import type { Track } from '../core/model/model.ts';
import { inShard } from '../core/model/scope.ts';
import type { Declared } from '../core/plan/declare.ts';
import type { Poll, Polls } from './source/polls.ts';
import type { Report } from '../core/status/conditions.ts';

/** What the reconciler remembers of one track between passes. A restart loses it all, at no cost but a render. */
export class TrackState {
  readonly fence: Fence;
  /** The fetch that the track last asked for, and what it asked it for. */
  request:
    { poll: Poll; ticket: number; generation: number; token: string | undefined; at: number } | undefined;
  /** Another track has seen a newer commit, maybe: it claimed a child of this one, or handed one over. */
  needsFetch = false;
  last:
    { snapshot: Snapshot; generation: number; catalog: Catalog; at: number; declared: Declared } | undefined;
  /** Other tracks' folders, kept only while dropped children wait for a verdict. */
  readonly others = new Map<string, { subject: string; at: number; rendering: Rendering }>();
  /** The tracks of the kind that this controller does not watch, kept for as long. */
  unwatched: { sha: string; at: number; tracks: Track[] } | undefined;
  /** By the id of an object to write, or the key of another child. */
  readonly failures = new Map<string, Failure>();
  /** The keys of the children whose answers the track waits for. Only the last of them is worth a pass at once. */
  unanswered = new Set<string>();
  /** Whether the track waits for children that it does not own. */
  contested = false;
  /** The last thing logged on each subject, so that it is not logged again. */
  readonly said = new Map<string, string>();
  /** When the change under way was noticed. */
  changeBegan: number | undefined;
  healthWait: { subject: string; since: number } | undefined;
  statusDue: number | undefined;

  constructor(
    context: Context,
    /** As last seen or written. */
    public track: Track,
  ) {
    this.fence = new Fence(context.client, context.caches, context.fenceMs);
  }
}

export interface TrackContext extends Context {
  sources: Sources;
  polls: Polls;
  states: ReadonlyMap<string, TrackState>;
  /** Bounds the writes of all tracks together. */
  writeSlots: Slots;
}

/** What a pass comes to. With no report, the status stays as it is. */
export interface Result {
  report?: Report;
  delays?: (number | undefined)[];
}

/** Whether a pass that began with this track may go on writing. */
export function isStillCurrent({ caches, scope, stopping }: Context, { key, meta }: Track): boolean {
  const now = caches.inventory.tracks.get(key);
  if (now?.meta.uid !== meta.uid || stopping.aborted) return false;
  return now.meta.generation === meta.generation && !now.meta.deletionTimestamp && inShard(scope, now);
}
