import type { AskCloud, AskCluster, Rendering, RenderOptions } from '../render/types.ts';
import type { Commit, EarlierTip, Remote, Signers, UrlLimit } from './remote.ts';

/** What a reference pointed at when it was fetched. */
export interface Snapshot {
  remote: Remote;
  reference: string;
  commit: Commit;
}

/**
 * Git and rendering, off the caller's thread. Every rejection is an Error whose message is fit for a status:
 * it names the cause and the fix, and holds no credential, Secret value or text from the server. What reads a
 * fetched commit rejects with Unreadable.
 */
export interface Sources {
  /**
   * Asks the server where the reference points now, and downloads that commit unless the clone has it.
   * @param signers With these, it rejects with Unverified unless one of them has signed what the reference leads to.
   */
  fetch(remote: Remote, reference: string, signal: AbortSignal, signers?: Signers): Promise<Snapshot>;
  /**
   * Renders a fetched commit. Faults in the files are the rendering's `problems`; it rejects only when the clone
   * cannot be read, or a file that it lacks cannot be downloaded. Given the `previous` result, it reads only the files that changed,
   * keeps the very same Manifest objects for the rest, and returns `previous` itself when no input changed.
   * @param remotes What is at hand of the remote inputs that the files may name, by `mountOf`.
   * @param limit It narrows the key services that sops may ask.
   */
  render(
    snapshot: Snapshot,
    options: RenderOptions,
    previous?: Rendering,
    remotes?: ReadonlyMap<string, Snapshot>,
    askCluster?: AskCluster,
    limit?: UrlLimit,
    askCloud?: AskCloud,
  ): Promise<Rendering>;
  /** The files and folders that differ from an earlier commit. It rejects when the clone no longer has that one. */
  changedPaths(before: Commit, snapshot: Snapshot): Promise<string[]>;
  /**
   * Whether a fetched Git commit does not build on `tip`, and is older than that or may be its ancestor. It asks the
   * server, unless `tip` is a parent.
   */
  isBehind(snapshot: Snapshot, tip: EarlierTip): Promise<boolean>;

  /** The paths of all files below the folder, from there. Undefined where there is no such folder. */
  listFiles(snapshot: Snapshot, folder: string): Promise<string[] | undefined>;
  /** Undefined where there is no such file. */
  readText(snapshot: Snapshot, path: string): Promise<string | undefined>;
  /** Drops the clone of every remote but these. The commits of `kept` stay too, however many follow them. */
  retain(remotes: Remote[], kept?: Snapshot[]): void;
  close(): Promise<void>;
}
