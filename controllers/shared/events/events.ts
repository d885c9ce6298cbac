// What the reconcilers tell of. Each sink (the log, Kubernetes events, metrics) decides what to make of an event.
import type { Drift } from '../../../api/v1alpha1/child.ts';
import type { AcceptedSync } from '../../../api/v1alpha1/revisions.ts';
import type { Health } from '../../../internal/health/health.ts';
import type { Outcome } from '../../../internal/notify/outbox.ts';
import type { Commit } from '../../../internal/sources/remote.ts';
import type {
  Action,
  Child,
  Operation,
  Problem,
  Receiver,
  Track,
  TrackProblem,
  TrackRef,
} from '../../engine/index.ts';
import type { Failure } from '../loop/failure.ts';

export type Tally = Partial<Record<Action, number>>;

export type TrackEvent = { track: Track } & (
  | { type: 'Fetched'; revision: string | undefined }
  /** `track` has the new status. What differs between the two is news, also after a restart. */
  | { type: 'StatusWritten'; before: Track }
  | { type: 'Ready'; wasReady: boolean; seconds: number | undefined }
  | { type: 'TrackProblem'; problem: TrackProblem; revision: string | undefined }
  | { type: 'OperationDone'; operation: Operation; commit: Commit; seconds: number }
  /** `isConflict` says that the child had changed, which is no error. */
  | { type: 'OperationFailed'; operation: Operation; failure: Failure; isConflict: boolean }
  /** One for each change that wrote anything. */
  | { type: 'ChildrenChanged'; revision: string; tally: Tally }
  /** A change has been approved, or forced past the windows. */
  | { type: 'SyncAccepted'; accepted: AcceptedSync }
  | { type: 'NamespaceCreated'; name: string }
  | { type: 'TrackDeleted'; deletion: 'orphan' | 'cascade' }
  | { type: 'ChildrenKept'; amount: number }
  /** The track is gone, and these resources have stayed because they hold data. */
  | { type: 'DataKept'; names: string[] }
  /** The track has moved or was deleted, and what it had in some cluster goes on there. */
  | { type: 'LeftBehind'; message: string }
  | { type: 'TrackForgotten' }
  /** One attempt to tell a receiver of this track, and perhaps of others too. */
  | { type: 'Notified'; receiver: Receiver; outcome: Outcome }
);

export type ChildEvent = { child: Child; track: Track | undefined } & (
  | {
      type: 'ResourceApplied';
      action: 'create' | 'recreate' | 'adopt' | 'update' | 'relink' | 'verify';
      seconds: number;
    }
  | { type: 'DriftReverted'; drift: Drift; seconds: number }
  /** `isStored` says that the child's status shows it already, as after a restart. */
  | { type: 'ResourceProblem'; problem: Problem; failure: Failure; isStored: boolean }
  /** A Job, a rollout or the like was applied, and then failed. */
  | { type: 'ResourceFailed'; health: Health }
  | { type: 'ResourceKept' }
  | { type: 'InvalidOwnerRemoved'; owner: TrackRef }
);

export type SyncEvent = TrackEvent | ChildEvent;

export type Sink = (event: SyncEvent) => void;
