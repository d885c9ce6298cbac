import type { FileTree } from '../render/types.ts';
import type { Commit } from './remote.ts';
import type { OnStep } from './steps.ts';

/** The local side of one remote, of any type. Its errors are fit for a status. */
export interface Driver {
  /** Asks where the reference points now, and downloads that unless it is here already. */
  fetch(reference: string, signal: AbortSignal, onStep: OnStep): Promise<Commit>;
  /** The files of a fetched commit, for as long as `work` lasts. It rejects when they are no longer here. */
  withTree<T>(sha: string, work: (tree: FileTree) => Promise<T>): Promise<T>;
  /** Frees all that it holds. */
  remove(): void;
}
