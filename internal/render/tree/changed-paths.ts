import { join } from './repository.ts';
import type { FileTree, TreeEntry } from '../types.ts';

/** Past this many, a folder that differs is named whole. */
const ENOUGH = 200;

/** The files and folders that differ between two trees. It lists only the folders whose ids differ. */
export async function changedPaths(before: FileTree, after: FileTree): Promise<string[]> {
  const changed: string[] = [];
  const folders = [{ path: '', ids: { before: before.rootId, after: after.rootId } }];
  const byName = async (tree: FileTree, id: string) =>
    new Map<string, TreeEntry>((await tree.list(id)).map((entry) => [entry.name, entry]));

  for (const { path, ids } of folders) {
    const [old, now] = [await byName(before, ids.before), await byName(after, ids.after)];
    for (const name of new Set([...old.keys(), ...now.keys()])) {
      const [a, b] = [old.get(name), now.get(name)];
      if (a?.id === b?.id && a?.type === b?.type) continue;
      if (a?.type === 'directory' && b?.type === 'directory' && changed.length + folders.length < ENOUGH) {
        folders.push({ path: join(path, name), ids: { before: a.id, after: b.id } });
      } else changed.push(join(path, name));
    }
  }
  return changed;
}
