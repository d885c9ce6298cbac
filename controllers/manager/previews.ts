// What the controller lends to the comparison of `gittrack diff`, which `cmd` runs for the shared dashboard.
import type { RequestListener } from 'node:http';

import type { Client } from '../../internal/kube/client.ts';
import type { Log } from '../../internal/runtime/log.ts';
import type { Cluster, Scope } from '../engine/index.ts';
import type { PreviewSource } from '../gittrack/source/preview.ts';
import type { Target } from '../remote/target.ts';

export interface PreviewGround extends Cluster {
  scope: Scope;
  source: PreviewSource;
}

export interface PreviewHost {
  client: Client;
  log: Log;
  /** Undefined on a standby, and for a track of another shard. */
  open(trackKey: string, signal: AbortSignal): PreviewGround | undefined;
  /** By the key of the cluster's Secret. Undefined on a standby, and where no track of this shard runs there. */
  targetOf(secretKey: string): Pick<Target, 'clientAs'> | undefined;
}

export type PreviewEndpoint = (host: PreviewHost) => RequestListener;
