import type { BindAddress } from '../../internal/runtime/serve.ts';
import type { GitSettings } from '../../internal/sources/remote.ts';
import type { Scope } from '../core/model/scope.ts';

/** How one controller process runs. The flags are read into this. */
export interface Settings {
  kubeconfig: string | undefined;
  scope: Scope;
  git: GitSettings;
  serverDryRun: boolean;
  syncPeriodMs: number;
  fenceMs: number;
  election: { name: string; namespace: string | undefined } | undefined;
  healthAddress: BindAddress | undefined;
  metricsAddress: BindAddress | undefined;
  webhook: { address: BindAddress; secretFile: string } | undefined;
}
