import { directoryTree } from '../render/tree/directory-tree.ts';
import type { Driver } from './driver.ts';

export const WORKING_TREE = 'working tree';

/** A folder on disk, for the command line. No field of a track leads here. */
export function directoryDriver(root: string): Driver {
  const tree = directoryTree(root);
  return {
    fetch: () => Promise.resolve({ sha: WORKING_TREE, subject: '', author: '', time: 0 }),
    withTree: (_sha, work) => work(tree),
    remove: () => undefined,
  };
}
