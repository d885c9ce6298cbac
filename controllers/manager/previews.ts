// What the controller lends to the comparison of `gittrack diff`, which `cmd` runs for the shared dashboard.
import type { RequestListener } from 'node:http';

import type { Client } from '../../internal/kube/client.ts';
import type { Log } from '../../internal/runtime/log.ts';
import type { Cluster, Scope } from '../engine/index.ts';
import type { PreviewSource } from '../gittrack/source/preview.ts';

export interface PreviewGround extends Cluster {
  scope: Scope;
  source: PreviewSource;
}

export interface PreviewHost {
  client: Client;
  log: Log;
  /** Undefined on a standby, and for a track of another shard. */
  open(trackKey: string, signal: AbortSignal): PreviewGround | undefined;
}

export type PreviewEndpoint = (host: PreviewHost) => RequestListener;
