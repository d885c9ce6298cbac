import type { Client } from '../../internal/kube/client.ts';
import type { Informer } from '../../internal/kube/informer.ts';
import type { Accounts, DryRuns, Resource, Target, Track } from '../engine/index.ts';
import type { Context } from '../shared/context.ts';
import type { HungWebhooks } from './hung-webhooks.ts';
import type { Autoscalers } from './observe/autoscalers.ts';
import type { ResourceWatches } from './observe/watches.ts';
import type { ChildState } from './state.ts';

export interface ChildContext extends Context {
  watches: ResourceWatches;
  accounts: Accounts;
  autoscalers: Autoscalers;
  dryRuns: DryRuns;
  hungWebhooks: HungWebhooks;
  /** Whether the garbage collector may not know the kind yet. */
  isNewKind: (target: Target) => boolean;
  /** Called after each write of a resource. */
  onApplied: (target: Target) => void;
  hasBacklog: () => boolean;
}

/** One attempt to bring a resource in sync, with all that was observed for it. */
export interface Attempt {
  context: ChildContext;
  state: ChildState;
  track: Track | undefined;
  target: Target;
  /** Whether a track declares this very spec. */
  declared: boolean;
  watch: Informer<Resource>;
  /** The resource as the watch shows it. */
  cached: Resource | undefined;
  account: string | undefined;
  /** Impersonates the account. */
  writer: Client;
}
