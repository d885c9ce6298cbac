// Lists and reads a tree's files as they are, for a caller that renders nothing.
import { LIMITS } from '../limits.ts';
import { decodeText } from '../manifests/documents.ts';
import type { FileTree } from '../types.ts';
import { join, Repository } from './repository.ts';

/** The paths below the folder, from there. It follows no link below it. Undefined where there is no such folder. */
export async function listFiles(tree: FileTree, folder: string): Promise<string[] | undefined> {
  const start = await new Repository(tree, undefined).locate(folder);
  if (start?.type !== 'directory') return undefined;
  const [files, folders]: [string[], { id: string; path: string }[]] = [[], [{ id: start.id, path: '' }]];
  for (const { id, path } of folders) {
    for (const entry of await tree.list(id))
      if (entry.type === 'directory') folders.push({ id: entry.id, path: join(path, entry.name) });
      else files.push(join(path, entry.name));
    if (files.length + folders.length > LIMITS.entries)
      throw new Error(`${folder || 'the repository'} has more than ${LIMITS.entries} files and folders`);
  }
  return files.sort();
}

/** Undefined where there is no such file. */
export async function readText(tree: FileTree, path: string): Promise<string | undefined> {
  const item = await new Repository(tree, undefined).locate(path);
  if (item?.type !== 'file') return undefined;
  const bytes = await tree.read(item.id);
  if (bytes.length > LIMITS.fileBytes) throw new Error(`${path} has more than ${LIMITS.fileBytes} bytes`);
  return decodeText(bytes).text;
}
