// What the server sends for each screen. The words and states in it come from controllers/core/views.
import type { Drift } from '../../../api/v1alpha1/child.ts';
import type { HookStatus } from '../../../api/v1alpha1/hooks.ts';
import type { ClusterStatus } from '../../../api/v1alpha1/spec/cluster.ts';
import type { SyncPhase } from '../../../api/v1alpha1/track-status.ts';
import type {
  Decision,
  DisplayState,
  Edit,
  HistoryRow,
  Leaf,
  LiveHealth,
  Pipeline,
} from '../../../controllers/engine/index.ts';
import type { Action, ChildRef, TrackRef } from './requests.ts';

/** Why a view, or a part of one, cannot be shown. */
export interface Obstacle {
  kind:
    | 'loading'
    | 'forbidden'
    | 'no-access'
    | 'not-installed'
    | 'not-found'
    | 'unreachable'
    | 'logged-out'
    | 'error';
  message: string;
}

/** Whether the cluster as a whole is out of reach, for now. */
export const isOutage = (obstacle: Obstacle | undefined) =>
  obstacle?.kind === 'unreachable' || obstacle?.kind === 'logged-out';

/** The other cluster that a hub's track runs in. */
export interface TargetSummary extends Pick<ClusterStatus, 'name' | 'mirroredAt' | 'staleSince'> {
  /** The same for the tracks that run the same thing in several clusters. */
  application: string;
}

export interface TrackSummary {
  ref: TrackRef;
  cluster?: TargetSummary | undefined;
  displayState: DisplayState;
  reason: string;
  cause: string;
  /** Shortened. A track with no repository has only its chart's version. */
  revision: string | undefined;
  subject: string | undefined;
  /** Its name and version. */
  chart: string | undefined;
  /** Those that the track chooses or is promoted to, with their tags. */
  images: string | undefined;
  inSync: number;
  total: number | undefined;
  /** How many objects a Ready track has left out. */
  ignored: number;
  since: string | undefined;
  decisions: Decision[];
  blockedBy?: RootCause | undefined;
}

/** The track at the end of the chain of dependencies that holds another up. */
export interface RootCause {
  key: string;
  /** Undefined where it does not exist. */
  ref: TrackRef | undefined;
}

/** Which tracks of a cluster are shown. */
export interface Scope {
  obstacle?: Obstacle | undefined;
  /** Set where only some namespaces are. */
  namespaces?: string[] | undefined;
  hasClusterTracks: boolean;
  /** What is left out, and why. */
  note?: string | undefined;
}

/** Whether a track of this namespace would be shown. Only then does its absence mean anything. */
export const covers = (scope: Scope, namespace: string | undefined) =>
  !scope.obstacle && (namespace ? (scope.namespaces?.includes(namespace) ?? true) : scope.hasClusterTracks);

export interface ClusterTracks extends Scope {
  context: string;
  tracks: TrackSummary[];
}

export interface DependencyNode {
  key: string;
  /** Undefined for a dependency that does not exist, or is out of the scope. */
  track: TrackSummary | undefined;
  isInScope: boolean;
  dependsOn: string[];
  /** The key of its root cause. */
  blockedBy: string | undefined;
}

export interface ClusterDependencies extends Scope {
  context: string;
  nodes: DependencyNode[];
}

export interface ClusterPipelines extends Scope {
  context: string;
  pipelines: Pipeline[];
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
  /** The page compares again when this changes. */
  diffVersion: string;
  phases: SyncPhase[];
  hooks: HookStatus[];
  notApplied: string[];
  source: [label: string, value: string][];
  inputs: { kind: string; name: string; revision: string }[];
  history: HistoryRow[];
  /** The commit that does not render. */
  brokenBy: string | undefined;
  events: Events;
  resources: {
    obstacle?: Obstacle | undefined;
    rows: ResourceRow[];
    isComplete: boolean;
    /** Why what runs below the resources may be missing. */
    podsObstacle: Obstacle | undefined;
  };
}

export interface PodRow {
  name: string;
  /** The name of its ReplicaSet, Job or other controller. */
  owner: string | undefined;
  health: LiveHealth;
  containers: string[];
  restarts: number;
  createdAt: string | undefined;
}

/** What the lines of a resource's diff do not tell. */
export interface Finding {
  state: 'InSync' | 'Drifted' | 'Held' | 'Missing' | 'Unknown';
  title: string;
  text: string;
}

export interface ResourceView {
  track: TrackSummary;
  row: ResourceRow;
  repository: string;
  commit: { revision: string; subject: string | undefined; author: string | undefined } | undefined;
  drift: (Pick<Drift, 'time' | 'reverted'> & { edits: Edit[] }) | undefined;
  /** The lines are those of a unified diff, from the live resource to the manifest. */
  diff: { obstacle?: Obstacle | undefined; lines: string[]; finding?: Finding | undefined };
  manifest: string[];
  events: Events;
  pods: { obstacle?: Obstacle | undefined; rows: PodRow[] };
}

export interface Views {
  overview: ClusterTracks[];
  dependencies: ClusterDependencies[];
  pipelines: ClusterPipelines[];
  track: TrackView;
  resource: ResourceView;
  logs: { obstacle?: Obstacle | undefined; lines: string[] };
}

/** One line of the stream that keeps a screen current. It has either a view or an obstacle. */
export interface Frame<View> {
  /** Who has signed in to the shared dashboard. */
  user?: string | undefined;
  contexts: string[];
  /** The clusters that have stopped answering. The view has what was last seen of them. */
  outages: { context: string; message: string }[];
  /** Whether a part of the view is still being listed. */
  isLoading?: boolean;
  view?: View;
  obstacle?: Obstacle;
}

/** The stream has an empty line this often, by which the page tells a quiet cluster from a server that hangs. */
export const HEARTBEAT_MS = 3000;

/** The last line of a stream whose login is due for a check. The page opens the next with this in its query. */
export const RENEWAL = 'renewal';

export const runAlike = (a: TrackSummary, b: TrackSummary) =>
  a.revision === b.revision && a.chart === b.chart && a.images === b.images;
