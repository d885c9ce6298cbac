import type { BindAddress } from '../../internal/runtime/serve.ts';
import type { AllowList } from '../../internal/sources/allowed.ts';
import type { GitSettings } from '../../internal/sources/remote.ts';
import { type CloudSettings, Principal, type Receiver, type Scope } from '../engine/index.ts';
import type { HealthChecksSource } from '../shared/watches/health-checks.ts';

export interface NotifySettings {
  defaults: Receiver[];
  /** Whoever started the controller, and named the defaults. */
  operator: Principal;
  /** For the receivers that tracks name. */
  allows: AllowList;
  clusterName: string | undefined;
  dashboardUrl: string | undefined;
}

/** How one controller process runs. The flags are read into this. */
export interface Settings {
  kubeconfig: string | undefined;
  scope: Scope;
  git: GitSettings;
  cloud: CloudSettings;
  notify: NotifySettings;
  allowsCluster: AllowList;
  healthChecks: HealthChecksSource | undefined;
  serverDryRun: boolean;
  syncPeriodMs: number;
  fenceMs: number;
  election: { name: string; namespace: string | undefined } | undefined;
  healthAddress: BindAddress | undefined;
  metricsAddress: BindAddress | undefined;
  previewAddress: BindAddress | undefined;
  webhook: { address: BindAddress; secretFile: string } | undefined;
}
