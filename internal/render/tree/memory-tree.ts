import { hash } from 'node:crypto';
import { groupBy } from '../../group-by.ts';
import { digest } from '../../text.ts';
import { Fault } from '../notices.ts';
import type { FileTree, TreeEntry } from '../types.ts';
import type { ArchiveFiles } from './archive.ts';

/** Files in memory, with ids by content, as in Git. */
export function memoryTree(files: ArchiveFiles): FileTree {
  const contents = new Map<string, Uint8Array>();
  const listings = new Map<string, TreeEntry[]>();

  function folderOf(members: { steps: string[]; type: 'file' | 'symlink'; bytes: Uint8Array }[]): string {
    const entries = groupBy(members, ({ steps }) => steps[0] ?? '').map((group): TreeEntry => {
      const [
        {
          steps: [name = '', ...below],
          type,
          bytes,
        },
      ] = group;
      if (group.length > 1 && group.some(({ steps }) => steps.length === 1))
        throw new Fault('the archive has a file and a folder of the same name');
      if (below.length > 0)
        return {
          name,
          type: 'directory',
          id: folderOf(group.map((member) => ({ ...member, steps: member.steps.slice(1) }))),
        };
      const id = hash('sha256', bytes).slice(0, 40);
      contents.set(id, bytes);
      return { name, type, id };
    });
    const id = digest(JSON.stringify(entries.sort((a, b) => (a.name < b.name ? -1 : 1))));
    listings.set(id, entries);
    return id;
  }

  const answer = <T>(found: T | undefined) =>
    found ? Promise.resolve(found) : Promise.reject(new Error('no such file'));
  return {
    rootId: folderOf([...files].map(([path, file]) => ({ ...file, steps: path.split('/') }))),
    list: (id) => answer(listings.get(id)),
    read: (id) => answer(contents.get(id)),
  };
}
