// What the server sends for each screen. The words and states in it come from controllers/core/views.
import type { Drift } from '../../../api/v1alpha1/child.ts';
import type { HookStatus } from '../../../api/v1alpha1/hooks.ts';
import type { HistoryEntry } from '../../../api/v1alpha1/revisions.ts';
import type { SyncPhase } from '../../../api/v1alpha1/track-status.ts';
import type { Edit } from '../../../controllers/engine/model/resource/drift.ts';
import type { Decision, DisplayState } from '../../../controllers/engine/report/views/display-state.ts';
import type { Leaf, LiveHealth } from '../../../controllers/engine/report/views/resource.ts';
import type { Action, ChildRef, TrackRef } from './requests.ts';

/** Why a view, or a part of one, cannot be shown. */
export interface Obstacle {
  kind: 'loading' | 'forbidden' | 'not-installed' | 'not-found' | 'unreachable' | 'error';
  message: string;
}

export interface TrackSummary {
  ref: TrackRef;
  displayState: DisplayState;
  reason: string;
  cause: string;
  /** Shortened. A track with no repository has only its chart's version. */
  revision: string | undefined;
  subject: string | undefined;
  /** Its name and version. */
  chart: string | undefined;
  inSync: number;
  total: number | undefined;
  since: string | undefined;
  decisions: Decision[];
}

export interface ClusterTracks {
  context: string;
  obstacle?: Obstacle;
  /** Set where only one namespace is shown. */
  namespace?: string | undefined;
  /** What is left out, and why. */
  note?: string | undefined;
  tracks: TrackSummary[];
}

export interface DependencyNode {
  key: string;
  /** Undefined for a dependency that does not exist. */
  track: TrackSummary | undefined;
  dependsOn: string[];
  /** The key of the track at the end of the chain that holds this one up. */
  blockedBy: string | undefined;
}

export interface ClusterDependencies {
  context: string;
  obstacle?: Obstacle | undefined;
  nodes: DependencyNode[];
}

/** A ReplicaSet, Job or Pod below a resource. */
export interface Owned {
  kind: string;
  name: string;
  health: LiveHealth;
  owned: Owned[];
}

export interface ResourceRow extends Leaf {
  child: ChildRef;
  /** Set where the resource is itself a track. */
  inner?: TrackSummary | undefined;
  owned: Owned[];
}

export interface EventRow {
  key: string;
  time: string;
  isWarning: boolean;
  reason: string;
  object: string;
  message: string;
  count: number;
}

export interface Events {
  obstacle?: Obstacle | undefined;
  rows: EventRow[];
}

export interface HistoryRow extends Pick<HistoryEntry, 'subject' | 'author' | 'appliedAt' | 'outcome'> {
  revision: string;
  details: string;
  /** Names the entry in a request for a rollback. */
  pin: string;
}

export interface TrackView extends TrackSummary {
  /** Ready's whole message, or of a Ready track its notes. */
  message: string;
  author: string | undefined;
  /** The track that declares this one. */
  root: TrackRef | undefined;
  /** Why each action cannot be taken. One that can has no entry. */
  refusals: Partial<Record<Action, string>>;
  /** Why the user may not take each action. `readOnly` is set where that is all of them. */
  forbidden: Partial<Record<Action | 'readOnly', string>>;
  phases: SyncPhase[];
  hooks: HookStatus[];
  notApplied: string[];
  source: [label: string, value: string][];
  inputs: { kind: string; name: string; revision: string }[];
  history: HistoryRow[];
  events: Events;
  resources: { obstacle?: Obstacle | undefined; rows: ResourceRow[]; isComplete: boolean };
}

export interface PodRow {
  name: string;
  health: LiveHealth;
  containers: string[];
  restarts: number;
  createdAt: string | undefined;
}

export interface ResourceView {
  track: TrackSummary;
  row: ResourceRow;
  repository: string;
  commit: { revision: string; subject: string | undefined; author: string | undefined } | undefined;
  drift: (Pick<Drift, 'time' | 'reverted'> & { edits: Edit[] }) | undefined;
  /** The lines of a unified diff, from the live resource to the manifest. */
  diff: { obstacle?: Obstacle; lines: string[]; note?: string | undefined };
  manifest: string[];
  events: Events;
  pods: { obstacle?: Obstacle | undefined; rows: PodRow[] };
}

export interface Views {
  overview: ClusterTracks[];
  dependencies: ClusterDependencies[];
  track: TrackView;
  resource: ResourceView;
  logs: { obstacle?: Obstacle | undefined; lines: string[] };
}

/** One line of the stream that keeps a screen current. It has either a view or an obstacle. */
export interface Frame<View> {
  contexts: string[];
  /** The clusters that have stopped answering. The view has what was last seen of them. */
  outages: { context: string; message: string }[];
  view?: View;
  obstacle?: Obstacle;
}
