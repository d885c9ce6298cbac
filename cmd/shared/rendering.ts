// Renders tracks on the user's machine, as the controller would.
import type { Origin } from '../../controllers/core/model/origin.ts';
import { referenceKey } from '../../controllers/core/model/references.ts';
import {
  readReferenced,
  readRemote,
  REFERENCED_TYPES,
  type RenderEnvironment,
  type Supplier,
  Unavailable,
} from '../../controllers/gittrack/index.ts';
import type { Client } from '../../internal/kube/client.ts';
import { find } from '../../internal/kube/objects.ts';
import { startSources } from '../../internal/sources/client.ts';
import type { Sources, Snapshot } from '../../internal/sources/types.ts';
import { messageOf } from '../../internal/text.ts';
import { SOURCE_WORKER } from '../program.ts';

export interface FetchFlags {
  sshKnownHosts?: string;
  fetchTimeout: number;
}

function supplierOn(sources: Sources, client: Client): Supplier {
  const snapshots = new Map<string, Promise<Snapshot>>();
  const unavailable = (error: unknown): never => {
    throw new Unavailable(messageOf(error));
  };
  const fetch = async (origin: Origin) =>
    sources.fetch(await readRemote(client, origin), origin.reference, new AbortController().signal);
  return {
    snapshot(origin) {
      const key = JSON.stringify(origin);
      const snapshot = snapshots.get(key) ?? fetch(origin).catch(unavailable);
      snapshots.set(key, snapshot);
      return snapshot;
    },
    async referenced(reference) {
      const object = await find(client, REFERENCED_TYPES[reference.kind], reference).catch((error: unknown) =>
        unavailable(`cannot read the ${referenceKey(reference)}: ${messageOf(error)}`),
      );
      return object && readReferenced(reference, object);
    },
  };
}

/** Whatever is fetched lasts as long as `use` does. */
export async function withRenderEnvironment<T>(
  cluster: NonNullable<RenderEnvironment['cluster']>,
  { sshKnownHosts: knownHostsFile, fetchTimeout: fetchTimeoutMs }: FetchFlags,
  use: (environment: RenderEnvironment) => Promise<T>,
): Promise<T> {
  const sources = startSources({ fetchTimeoutMs, knownHostsFile, allowedRepositories: [] }, SOURCE_WORKER);
  // A clone may hold Secrets, so it must not outlive an interruption.
  const interrupt = (signal: NodeJS.Signals) =>
    void sources.close().finally(() => process.kill(process.pid, signal));
  process.once('SIGINT', interrupt).once('SIGTERM', interrupt);
  try {
    return await use({ sources, supplier: supplierOn(sources, cluster.client), cluster });
  } finally {
    await sources.close();
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt);
  }
}
