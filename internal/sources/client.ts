import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { assemble, indexOf } from '../render/delta.ts';
import type { AskCluster, Rendering, RenderOptions } from '../render/types.ts';
import type { Log } from '../runtime/log.ts';
import { messageOf, truncate } from '../text.ts';
import { allowList } from './allowed.ts';
import { Unverified } from './errors.ts';
import { displayUrl } from './git/url.ts';
import type { Fetched } from './messages.ts';
import { remoteKey } from './remote-key.ts';
import type { Commit, GitSettings, Remote, TrustedKeys } from './remote.ts';
import { type Progress, whyFetchIsSlow, whyRenderIsSlow } from './steps.ts';
import { Thread } from './thread.ts';
import type { Snapshot, Sources } from './types.ts';
import { removeFolder, Workspace } from './workspace.ts';

const SLOW_RENDER_MS = 10_000;

/** Throws when a pattern is not valid or the folder for clones cannot be written. The log gets slow renders. */
export function startSources(settings: GitSettings, workerUrl: URL, log?: Log): Sources {
  allowList(settings.allowedRepositories);
  return new WorkerSources(settings, workerUrl, log);
}

class WorkerSources implements Sources {
  readonly #settings: GitSettings;
  readonly #workerUrl: URL;
  readonly #workspace: Workspace;
  readonly #log: Log | undefined;
  /** By remote, the paths whose slowness has been logged. */
  readonly #slowPaths = new Map<string, Set<string>>();
  #thread: Thread;
  #closed = false;

  constructor(settings: GitSettings, workerUrl: URL, log: Log | undefined) {
    this.#log = log;
    this.#settings = settings;
    this.#workerUrl = workerUrl;
    this.#workspace = new Workspace(settings.directory ?? tmpdir());
    this.#thread = this.#startThread();
  }

  async fetch(remote: Remote, reference: string, signal: AbortSignal, keys?: TrustedKeys): Promise<Snapshot> {
    signal.throwIfAborted();
    // Not AbortSignal.any: on Node 20 each call would leave something behind on a long-lived signal.
    const call = new AbortController();
    const abort = () => call.abort();
    const afterMs = this.#settings.fetchTimeoutMs;
    let timeout: string | undefined;
    const notify = (progress: Progress) => {
      timeout = `timed out after ${afterMs / 1000}s while ${whyFetchIsSlow(progress)}`;
      abort();
    };
    // Any number of fetches may share the caller's signal.
    setMaxListeners(0, signal);
    signal.addEventListener('abort', abort);
    try {
      const result = await this.#liveThread().call(
        { type: 'fetch', remote, reference, keys },
        { slow: { afterMs, notify }, signal: call.signal },
      );
      if (result.type === 'unverified') throw new Unverified(result.message);
      if (result.type !== 'fetch') throw new Error('the worker answered another call');
      return { remote, reference, commit: result.commit };
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof Unverified) throw error;
      const cause = timeout ?? messageOf(error);
      throw new Error(`cannot fetch ${truncate(displayUrl(remote.url), 200)}: ${cause}`, { cause: error });
    } finally {
      signal.removeEventListener('abort', abort);
    }
  }

  async render(
    snapshot: Snapshot,
    options: RenderOptions,
    previous?: Rendering,
    given: ReadonlyMap<string, Snapshot> = new Map(),
    askCluster?: AskCluster,
  ): Promise<Rendering> {
    const { remote } = snapshot;
    const known = previous && indexOf(previous);
    const fetched = ({ remote, commit }: Snapshot) => ({ remote, sha: commit.sha });
    const remotes = [...given].map(([mount, other]): [string, Fetched] => [mount, fetched(other)]);
    const result = await this.#liveThread().call(
      {
        type: 'render',
        files: fetched(snapshot),
        remotes,
        options,
        known,
        hasCluster: askCluster !== undefined,
      },
      {
        askCluster,
        slow: {
          afterMs: SLOW_RENDER_MS,
          notify: (progress) => this.#logSlowRender(remote, options.subPath, progress),
        },
      },
    );
    if (result.type !== 'render') throw new Error('the worker answered another call');
    return assemble(result.delta, previous);
  }

  async changedPaths(before: Commit, { remote, commit }: Snapshot): Promise<string[]> {
    const result = await this.#liveThread().call({
      type: 'compare',
      remote,
      before: before.sha,
      after: commit.sha,
    });
    if (result.type !== 'compare') throw new Error('the worker answered another call');
    return result.paths;
  }

  async listFiles({ remote, commit: { sha } }: Snapshot, path: string): Promise<string[] | undefined> {
    const result = await this.#liveThread().call({ type: 'list', files: { remote, sha }, path });
    if (result.type !== 'list') throw new Error('the worker answered another call');
    return result.paths;
  }

  async readText({ remote, commit: { sha } }: Snapshot, path: string): Promise<string | undefined> {
    const result = await this.#liveThread().call({ type: 'read', files: { remote, sha }, path });
    if (result.type !== 'read') throw new Error('the worker answered another call');
    return result.text;
  }

  retain(remotes: Remote[]): void {
    const keys = new Set(remotes.map(remoteKey));
    for (const key of this.#slowPaths.keys()) if (!keys.has(key)) this.#slowPaths.delete(key);
    this.#thread.post({ type: 'retain', keys });
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#thread.stop(new Error('the program is shutting down'));
    await this.#workspace.remove();
  }

  #logSlowRender(remote: Remote, path: string, progress: Progress): void {
    const logged = this.#slowPaths.get(remoteKey(remote)) ?? new Set<string>();
    if (logged.has(path)) return;
    this.#slowPaths.set(remoteKey(remote), logged.add(path));
    this.#log?.warn(
      `A render is slow: after ${SLOW_RENDER_MS / 1000}s it is still ${whyRenderIsSlow(progress)}`,
      {
        repository: truncate(displayUrl(remote.url), 200),
        path: path || '.',
      },
    );
  }

  /** A dead thread is replaced only when there is work, so one that cannot start does not spin. */
  #liveThread(): Thread {
    if (!this.#thread.alive && !this.#closed) this.#thread = this.#startThread();
    return this.#thread;
  }

  #startThread(): Thread {
    const thread = new Thread(this.#workerUrl);
    const directory = join(this.#workspace.path, randomUUID());
    thread.post({ type: 'start', settings: this.#settings, directory });
    void thread.ended.then(() => removeFolder(directory));
    return thread;
  }
}
