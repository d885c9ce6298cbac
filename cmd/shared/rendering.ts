// Renders tracks on the user's machine, as the controller would.
import { existsSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import {
  CloudLogins,
  namingSecretOf,
  type Origin,
  originOfTrack,
  readRemote,
  readSigners,
  type RenderEnvironment,
  requireRevision,
  specProblem,
  type Supplier,
  type Track,
  Unavailable,
} from '../../controllers/engine/index.ts';
import { remembered } from '../../internal/remember.ts';
import { findCheckout } from '../../internal/render/tree/directory-tree.ts';
import { startSources } from '../../internal/sources/client.ts';
import { Unverified } from '../../internal/sources/errors.ts';
import type { Snapshot, Sources } from '../../internal/sources/types.ts';
import { messageOf } from '../../internal/text.ts';
import { SOURCE_WORKER } from '../program.ts';

export interface FetchFlags {
  sshKnownHosts?: string;
  fetchTimeout: number;
}

/** It serves the person, who reads each Secret with their own rights. */
export function supplierOn(sources: Sources, referenced: Supplier['referenced']): Supplier {
  const snapshots = new Map<string, Promise<Snapshot>>();
  const fetch = async (origin: Origin) => {
    const [remote, signers] = await Promise.all([
      readRemote(referenced, CloudLogins.ofPerson(), origin),
      readSigners(referenced, origin).catch((error: unknown) => {
        // Most such Secrets have only keys for Git, which a working tree does without.
        if (!origin.verify?.onlyForGit || error instanceof Unverified) throw error;
        return undefined;
      }),
    ]);
    const snapshot = await sources
      .fetch(remote, origin.reference, new AbortController().signal, signers)
      .catch(namingSecretOf(origin, remote));
    requireRevision(origin, snapshot.commit);
    return snapshot;
  };
  return {
    referenced,
    snapshot: (origin) =>
      remembered(snapshots, JSON.stringify(origin), () =>
        fetch(origin).catch((error: unknown) =>
          Promise.reject(Object.assign(new Unavailable(messageOf(error)), { cause: error })),
        ),
      ),
  };
}

/** Whatever is fetched lasts as long as `use` does. */
export async function withRenderEnvironment<T>(
  { cluster, referenced }: Pick<RenderEnvironment, 'cluster'> & Pick<Supplier, 'referenced'>,
  { sshKnownHosts: knownHostsFile, fetchTimeout: fetchTimeoutMs }: FetchFlags,
  use: (environment: RenderEnvironment) => Promise<T>,
): Promise<T> {
  const sources = startSources({ fetchTimeoutMs, knownHostsFile, allowedRepositories: [] }, SOURCE_WORKER);
  // A clone may hold Secrets, so it must not outlive an interruption.
  let ending: Promise<void> | undefined;
  const interrupt = (signal: NodeJS.Signals) => {
    ending = sources.close().finally(() => process.kill(process.pid, signal));
  };
  process.once('SIGINT', interrupt).once('SIGTERM', interrupt);
  try {
    return await use({
      sources,
      supplier: supplierOn(sources, referenced),
      cloud: CloudLogins.ofPerson(),
      cluster,
    });
  } finally {
    await sources.close();
    // What `use` made of closed sources is false, so it must not reach the caller.
    await ending;
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt);
  }
}

export const folderOrigin = (url: string): Origin => ({ type: 'directory', url, reference: '' });

async function workingTree(path: string): Promise<Origin> {
  if (!existsSync(path) || !(await stat(path)).isDirectory())
    throw new Error(`--path ${path} is not a folder`);
  // The track's subPath starts at the root, from wherever in the checkout this is run.
  const { root } = await findCheckout(path);
  return folderOrigin(existsSync(join(root, '.git')) ? root : resolve(path));
}

/** The track's own files: its commit, or the working tree at `path`. */
export async function snapshotOf(
  { supplier }: RenderEnvironment,
  track: Track,
  path: string | undefined,
): Promise<Snapshot> {
  const problem = specProblem(track);
  if (problem) throw new Error(problem);
  return supplier.snapshot(path === undefined ? originOfTrack(track) : await workingTree(path));
}
