import type { Applied, Drift } from '../../api/v1alpha1/child.ts';
import type { Health } from '../../internal/health/health.ts';
import type { Client } from '../../internal/kube/client.ts';
import type { Informer } from '../../internal/kube/informer.ts';
import type { Context } from '../shared/context.ts';
import type { Failure } from '../shared/failure.ts';
import { Fence } from '../shared/fence.ts';
import type { Child, Track } from '../core/model/model.ts';
import type { Accounts } from './apply/accounts.ts';
import type { Autoscalers } from './observe/autoscalers.ts';
import type { DryRuns } from './apply/dry-run.ts';
import type { Fights } from './drift/fights.ts';
import type { Problem } from '../core/resource/problem.ts';
import { isJob, type Resource } from '../core/resource/resource.ts';
import type { Target } from '../core/resource/target.ts';
import type { ResourceWatches } from './observe/watches.ts';

/** What the reconciler remembers of one child. It begins from the child's status, and may run ahead of it. */
export class ChildState {
  readonly fence: Fence;
  applied: Applied | undefined;
  lastDrift: Drift | undefined;
  /** The last attempt's failure, which stands until its time to retry. */
  trouble: { failure: Failure; problem: Problem } | undefined;
  /** Whether a request has shown that replicas other than Git's are right, as a webhook's may be. */
  replicasChecked = false;
  /** A Secret's live and declared values, as digests, when the server last agreed that they match. */
  valuesVerified: string | undefined;
  /** Since the manifest last changed. */
  fights: Fights | undefined;
  /** How the Job of `applied` ended, or that it was deleted before it did. */
  jobEnd: Health | 'interrupted' | undefined;
  /** Whether this process has put a reference to the child on its resource. */
  hasAttached = false;
  /** Whether the status has already given way once to other children's resources. */
  statusDeferred = false;
  deletingSince: number | undefined;
  /** The child is gone, by an orphan delete. */
  orphaned = false;

  constructor(
    context: Context,
    /** As last seen or written. */
    public child: Child,
  ) {
    this.fence = new Fence(context.client, context.caches, context.fenceMs);
    const { applied, lastDrift, health } = child.status;
    this.applied = applied;
    this.lastDrift = lastDrift;
    this.jobEnd = isJob(child.identity) && health?.state !== 'Progressing' ? health : undefined;
  }
}

export interface ChildContext extends Context {
  watches: ResourceWatches;
  accounts: Accounts;
  autoscalers: Autoscalers;
  dryRuns: DryRuns;
  /** Whether the garbage collector may not know the kind yet. */
  isNewKind: (target: Target) => boolean;
  /** Called after each write of a resource. */
  onApplied: (target: Target) => void;
  hasBacklog: () => boolean;
}

/** One attempt to bring a resource in sync. */
export interface Attempt {
  context: ChildContext;
  state: ChildState;
  track: Track | undefined;
  target: Target;
  /** Whether a track declares this very spec. */
  declared: boolean;
  watch: Informer<Resource>;
  account: string | undefined;
  /** Impersonates the account. */
  writer: Client;
}
