import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { readFile, realpath } from 'node:fs/promises';
import { dirname, join, relative, sep } from 'node:path';
import { remembered } from '../../remember.ts';
import type { FileTree, TreeEntry } from '../types.ts';

/** The files under a folder on disk. Its ids are new for each tree, so nothing is reused between two. */
export function directoryTree(root: string): FileTree {
  const prefix = randomUUID();
  const idOf = (type: TreeEntry['type'], path: string) => `${prefix}:${type}:${path}`;
  const pathOf = (id: string) => id.split(':').slice(2).join(':');
  let submodules: Promise<string[]> | undefined;

  const listings = new Map<string, Promise<TreeEntry[]>>();
  async function list(folder: string): Promise<TreeEntry[]> {
    const declared = await (submodules ??= submodulePaths(root));
    const entries: TreeEntry[] = [];
    for (const found of readdirSync(folder, { withFileTypes: true })) {
      const path = join(folder, found.name);
      let type: TreeEntry['type'] | undefined;
      if (found.isSymbolicLink()) type = 'symlink';
      else if (found.isFile()) type = 'file';
      else if (found.isDirectory())
        type = declared.includes(path) && readdirSync(path).length === 0 ? 'submodule' : 'directory';
      if (type && found.name !== '.git') entries.push({ name: found.name, type, id: idOf(type, path) });
    }
    return entries;
  }

  return {
    rootId: idOf('directory', root),
    // Each render of a folder would otherwise list all its siblings again.
    list: (directoryId) => remembered(listings, directoryId, () => list(pathOf(directoryId))),
    // An asynchronous read makes four trips to the thread pool, which cost more than parsing the file.
    read: (id) =>
      new Promise((resolve) =>
        resolve(
          id.startsWith(idOf('symlink', '')) ? readlinkSync(pathOf(id), 'buffer') : readFileSync(pathOf(id)),
        ),
      ),
  };
}

/** On disk, a submodule that is not checked out is an empty folder, which must not pass for one that declares nothing. */
async function submodulePaths(root: string): Promise<string[]> {
  const file = join(root, '.gitmodules');
  const text = existsSync(file) ? await readFile(file, 'utf8') : '';
  return [...text.matchAll(/^\s*path\s*=\s*"?(.+?)"?\s*$/gm)].map(([, path = '']) => join(root, path));
}

/**
 * The root of the Git checkout that holds `directory`, and the way from there, so that `../base` resolves as
 * it will for the controller. Outside a checkout, the working directory is the root if it holds `directory`.
 */
export async function findCheckout(directory: string): Promise<{ root: string; subPath: string }> {
  const target = await realpath(directory);
  const ancestors = [target];
  for (let path = target; dirname(path) !== path; path = dirname(path)) ancestors.push(dirname(path));
  const root =
    ancestors.find((path) => existsSync(join(path, '.git'))) ??
    ancestors.find((path) => path === process.cwd()) ??
    (existsSync(`${target}${sep}.`) ? target : dirname(target));
  return { root, subPath: relative(root, target).split(sep).join('/') };
}
