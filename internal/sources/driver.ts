import type { FileTree } from '../render/types.ts';
import type { Commit, EarlierTip, Signers } from './remote.ts';
import type { OnStep } from './steps.ts';

/** The local side of one remote, of any type. Its errors are fit for a status. */
export interface Driver {
  /**
   * Asks where the reference points now, and downloads that unless it is here already.
   * @param signers With them, it rejects with Unverified unless one of them has signed.
   */
  fetch(reference: string, signal: AbortSignal, onStep: OnStep, signers?: Signers): Promise<Commit>;
  /** The files of a fetched commit, for as long as `work` lasts. It rejects when they are no longer here. */
  withTree<T>(sha: string, work: (tree: FileTree) => Promise<T>, onStep?: OnStep): Promise<T>;
  /** For Git alone. See `Sources.isBehind`. */
  isBehind?(sha: string, tip: EarlierTip): Promise<boolean>;
  /** These commits stay, besides the recent ones, until the next call. */
  keep?(shas: ReadonlySet<string>): void;
  /** Frees all that it holds. */
  remove(): void;
}
