import { setMaxListeners } from 'node:events';
import { tmpdir } from 'node:os';
import { assemble, indexOf } from '../render/delta.ts';
import type { AskCloud, AskCluster, Rendering, RenderOptions } from '../render/types.ts';
import type { Log } from '../runtime/log.ts';
import { messageOf, truncate } from '../text.ts';
import { allowList } from './allowed.ts';
import { cannotFetch, DamagedClone, Unauthorized, Unreadable, Unverified } from './errors.ts';
import { displayUrl } from './git/url.ts';
import { remoteKey, type Retained } from './remote-key.ts';
import type { Commit, EarlierTip, GitSettings, Remote, Signers, UrlLimit } from './remote.ts';
import { type Progress, whyFetchIsSlow, whyRenderIsSlow } from './steps.ts';
import type { Snapshot, Sources } from './types.ts';
import type { Call, Fetched, Result } from './worker/messages.ts';
import { type CallOptions, Crash, type Thread } from './worker/thread.ts';
import { Threads } from './worker/threads.ts';
import { Workspace } from './worker/workspace.ts';

const SLOW_RENDER_MS = 10_000;

const fetched = ({ remote, commit }: Snapshot): Fetched => ({ remote, sha: commit.sha });

/** Throws when a pattern is not valid or the folder for clones cannot be written. The log gets slow renders. */
export function startSources(settings: GitSettings, workerUrl: URL, log?: Log): Sources {
  allowList(settings.allowedRepositories);
  return new WorkerSources(settings, workerUrl, log);
}

class WorkerSources implements Sources {
  readonly #settings: GitSettings;
  readonly #workspace: Workspace;
  readonly #log: Log | undefined;
  /** By remote, the paths whose slowness has been logged. */
  readonly #slowPaths = new Map<string, Set<string>>();
  readonly #threads: Threads;

  constructor(settings: GitSettings, workerUrl: URL, log: Log | undefined) {
    this.#log = log;
    this.#settings = settings;
    this.#workspace = new Workspace(settings.directory ?? tmpdir());
    this.#threads = new Threads(settings, workerUrl, this.#workspace.path);
  }

  async fetch(remote: Remote, reference: string, signal: AbortSignal, signers?: Signers): Promise<Snapshot> {
    try {
      const job = { type: 'fetch', remoteKey: remoteKey(remote), subject: reference } as const;
      const call = { type: 'fetch', remote, reference, signers } as const;
      return {
        remote,
        reference,
        commit: await this.#threads.run(job, (thread) => this.#fetchOn(thread, call, signal)),
      };
    } catch (error) {
      throw error instanceof Crash ? cannotFetch(remote.url, error.message, error) : error;
    }
  }

  async render(
    snapshot: Snapshot,
    options: RenderOptions,
    previous?: Rendering,
    given: ReadonlyMap<string, Snapshot> = new Map(),
    askCluster?: AskCluster,
    limit?: UrlLimit,
    askCloud?: AskCloud,
  ): Promise<Rendering> {
    const { remote } = snapshot;
    const known = previous && indexOf(previous);
    const remotes = [...given].map(([mount, other]): [string, Fetched] => [mount, fetched(other)]);
    const result = await this.#read(
      [snapshot, ...given.values()],
      options.subPath,
      {
        type: 'render',
        files: fetched(snapshot),
        remotes,
        options,
        known,
        hasCluster: askCluster !== undefined,
        hasCloud: askCloud !== undefined,
        limit,
      },
      {
        askCluster,
        askCloud,
        slow: {
          afterMs: SLOW_RENDER_MS,
          notify: (progress) => this.#logSlowRender(remote, options.subPath, progress),
        },
      },
    );
    if (result.type !== 'render') throw new Error('the worker answered another call');
    return assemble(result.delta, previous);
  }

  async changedPaths(before: Commit, snapshot: Snapshot): Promise<string[]> {
    const { remote, commit } = snapshot;
    const call = { type: 'compare', remote, before: before.sha, after: commit.sha } as const;
    const result = await this.#read([snapshot], `changes to ${snapshot.reference}`, call);
    if (result.type !== 'compare') throw new Error('the worker answered another call');
    return result.paths;
  }

  async isBehind(snapshot: Snapshot, tip: EarlierTip): Promise<boolean> {
    const call = { type: 'ancestry', commit: fetched(snapshot), tip } as const;
    const result = await this.#read([snapshot], `history of ${snapshot.reference}`, call);
    if (result.type !== 'ancestry') throw new Error('the worker answered another call');
    return result.isBehind;
  }

  async listFiles(snapshot: Snapshot, path: string): Promise<string[] | undefined> {
    const result = await this.#read([snapshot], path, { type: 'list', files: fetched(snapshot), path });
    if (result.type !== 'list') throw new Error('the worker answered another call');
    return result.paths;
  }

  async readText(snapshot: Snapshot, path: string): Promise<string | undefined> {
    const result = await this.#read([snapshot], path, { type: 'read', files: fetched(snapshot), path });
    if (result.type !== 'read') throw new Error('the worker answered another call');
    return result.text;
  }

  retain(remotes: Remote[], kept: Snapshot[] = []): void {
    const keys: Retained = new Map();
    for (const remote of new Set([...remotes, ...kept.map(({ remote }) => remote)]))
      keys.set(remoteKey(remote), new Set());
    for (const { remote, commit } of kept) keys.get(remoteKey(remote))?.add(commit.sha);
    for (const key of this.#slowPaths.keys()) if (!keys.has(key)) this.#slowPaths.delete(key);
    this.#threads.retain(keys);
  }

  async close(): Promise<void> {
    await this.#threads.close();
    await this.#workspace.remove();
  }

  async #fetchOn(thread: Thread, fetch: Call & { type: 'fetch' }, signal?: AbortSignal): Promise<Commit> {
    signal?.throwIfAborted();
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
    if (signal) setMaxListeners(0, signal);
    signal?.addEventListener('abort', abort);
    try {
      const result = await thread.call(fetch, { slow: { afterMs, notify }, signal: call.signal });
      if (result.type === 'unverified') throw new Unverified(result.message);
      if (result.type === 'unauthorized') throw new Unauthorized(result.message);
      if (result.type !== 'fetch') throw new Error('the worker answered another call');
      return result.commit;
    } catch (error) {
      signal?.throwIfAborted();
      if (error instanceof Unverified || error instanceof Crash) throw error;
      throw cannotFetch(fetch.remote.url, timeout ?? messageOf(error), error);
    } finally {
      signal?.removeEventListener('abort', abort);
    }
  }

  /** A call that reads these snapshots. Where a crash has taken them with it, they are fetched again. */
  #read(
    snapshots: [Snapshot, ...Snapshot[]],
    subject: string,
    call: Call,
    options?: CallOptions,
  ): Promise<Result> {
    const attempt = (thread: Thread) =>
      thread.call(call, options).catch(async (error: unknown) => {
        if (!(error instanceof DamagedClone && this.#threads.hasCrashed)) throw error;
        for (const { remote, reference, commit } of snapshots)
          await this.#fetchOn(thread, {
            type: 'fetch',
            remote,
            reference: remote.type === undefined ? commit.sha : reference,
            signers: undefined,
          });
        return thread.call(call, options);
      });
    return this.#threads
      .run({ type: 'read', remoteKey: remoteKey(snapshots[0].remote), subject }, attempt)
      .catch((cause: unknown) => Promise.reject(new Unreadable(messageOf(cause), { cause })));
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
}
