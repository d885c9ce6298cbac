import type { Client } from '../../internal/kube/client.ts';
import type { Discovery } from '../../internal/kube/discovery.ts';
import type { Log } from '../../internal/runtime/log.ts';
import type { Pace } from '../../internal/runtime/pace.ts';
import type { RightOfWay } from '../../internal/runtime/right-of-way.ts';
import type { AllowList } from '../../internal/sources/allowed.ts';
import type { CloudSettings, Cluster, Scope } from '../engine/index.ts';
import type { Sink } from './events/events.ts';
import type { Metrics } from './events/metrics.ts';
import type { Declarations } from './memory/declarations.ts';
import { LiveHealths } from './memory/live-health.ts';
import { OldMirrors } from './memory/old-mirrors.ts';
import type { Records } from './memory/records.ts';
import type { Resumptions } from './memory/resumptions.ts';
import type { Caches } from './watches/caches.ts';
import type { DataOwners } from './watches/data-owners.ts';
import type { ClusterHealthChecks } from './watches/health-checks.ts';

/** What both reconcilers work with. */
export interface Context {
  client: Client;
  caches: Caches;
  discovery: Discovery;
  dataOwners: DataOwners;
  declarations: Declarations;
  healthChecks: ClusterHealthChecks;
  liveHealths: LiveHealths;
  resumptions: Resumptions;
  oldMirrors: OldMirrors;
  records: Records;
  /** Passes an event to every sink. */
  emit: Sink;
  metrics: Metrics;
  log: Log;
  rightOfWay: RightOfWay;
  pace: Pace;
  scope: Scope;
  cloud: CloudSettings;
  allowsCluster: AllowList;
  fenceMs: number;
  serverDryRun: boolean;
  /** Aborts when no new write should begin. */
  stopping: AbortSignal;
}

/** As it is now. A catalog is replaced whole, so one step sees one catalog. */
export function clusterIn({
  client,
  discovery,
  caches,
}: Pick<Context, 'client' | 'discovery' | 'caches'>): Cluster {
  return { client, catalog: discovery.catalog, inventory: caches.inventory };
}

/** What the manager needs of a reconciler. */
export interface Controller {
  start(): void;
  /** Looks at everything again, behind any real work. */
  resync(): void;
  /** The kinds that the cluster serves have changed. */
  onCatalogChange(): void;
  /** Resolves when the work under way has ended. */
  stop(): Promise<void>;
}
