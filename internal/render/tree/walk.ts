import { LIMITS } from '../limits.ts';
import { Fault } from '../notices.ts';
import type { TreeEntry } from '../types.ts';
import { checkName, type Item, join, LOOP, type Repository } from './repository.ts';

/** What an entry of the last folder in `trail` stands for. Throws a Fault if a walk may not go there. */
export async function openEntry(repository: Repository, trail: Item[], entry: TreeEntry): Promise<Item> {
  checkName(entry.name);
  if (trail.length > LIMITS.folderDepth) {
    throw new Fault(`folders are nested more than ${LIMITS.folderDepth} deep`);
  }

  const path = join(trail.at(-1)?.path ?? '', entry.name);
  if (entry.type === 'file' || entry.type === 'directory') return { type: entry.type, id: entry.id, path };
  const target = await repository.use(path);
  if (!target || trail.some((folder) => `${folder.path}/`.startsWith(join(target.path, '')))) {
    throw new Fault(LOOP);
  }
  return target;
}
