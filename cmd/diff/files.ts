// The files to compare with the cluster: the track's commit, or a working tree.
import { existsSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Track } from '../../controllers/core/model/model.ts';
import { deployKeyProblem, originOfTrack } from '../../controllers/core/model/origin.ts';
import { renderOptionsOf } from '../../controllers/core/model/render-options.ts';
import { readRemote } from '../../controllers/gittrack/index.ts';
import type { Client } from '../../internal/kube/client.ts';
import type { Catalog } from '../../internal/kube/discovery.ts';
import { assemble } from '../../internal/render/delta.ts';
import { render } from '../../internal/render/render.ts';
import { directoryTree, findCheckout } from '../../internal/render/tree/directory-tree.ts';
import type { Rendering } from '../../internal/render/types.ts';
import { startSources } from '../../internal/sources/client.ts';
import { SOURCE_WORKER } from '../program.ts';

export interface Files {
  /** Undefined for a working tree. */
  revision: string | undefined;
  renderAs: (track: Track) => Promise<Rendering>;
}

interface Wanted {
  client: Client;
  track: Track;
  catalog: Catalog;
  path?: string;
  sshKnownHosts?: string;
  fetchTimeout: number;
}

async function workingTree(path: string, catalog: Catalog): Promise<Files> {
  if (!existsSync(path) || !(await stat(path)).isDirectory())
    throw new Error(`--path ${path} is not a folder`);
  // The track's subPath starts at the root, from wherever in the checkout this is run.
  const { root } = await findCheckout(path);
  const tree = directoryTree(existsSync(join(root, '.git')) ? root : resolve(path));
  return {
    revision: undefined,
    renderAs: async (track) => assemble(await render(tree, renderOptionsOf(track, catalog))),
  };
}

/** A clone lasts as long as `use` does. */
export async function withFiles<T>(wanted: Wanted, use: (files: Files) => Promise<T>): Promise<T> {
  const { client, track, catalog, path, sshKnownHosts: knownHostsFile } = wanted;
  if (path !== undefined) return use(await workingTree(path, catalog));

  const problem = deployKeyProblem(track);
  if (problem) throw new Error(problem);
  const remote = await readRemote(client, originOfTrack(track));
  const settings = { fetchTimeoutMs: wanted.fetchTimeout, knownHostsFile, allowedRepositories: [] };
  const sources = startSources(settings, SOURCE_WORKER);
  // The clone may hold Secrets, so it must not outlive an interruption.
  const interrupt = (signal: NodeJS.Signals) =>
    void sources.close().finally(() => process.kill(process.pid, signal));
  process.once('SIGINT', interrupt).once('SIGTERM', interrupt);
  try {
    sources.retain([remote]);
    const snapshot = await sources.fetch(remote, track.spec.reference, new AbortController().signal);
    return await use({
      revision: snapshot.commit.sha,
      renderAs: (other) => sources.render(snapshot, renderOptionsOf(other, catalog)),
    });
  } finally {
    await sources.close();
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt);
  }
}
