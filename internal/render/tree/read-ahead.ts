// Finds the files that a stage is going to read, for a tree that downloads them. It reports no fault: the stage does.
import { LIMITS } from '../limits.ts';
import { Fault } from '../notices.ts';
import { Turns } from '../turns.ts';
import { type Item, join, type Repository } from './repository.ts';

export async function unlessFaulty<T>(find: () => Promise<T>): Promise<T | undefined> {
  try {
    return await find();
  } catch (error) {
    if (error instanceof Fault) return undefined;
    throw error;
  }
}

/**
 * One request brings the files and links below `start`, and the next what those links lead to.
 * @param takes Whether the stage reads the file, or enters the folder, at this path from `start`.
 */
export function filesBelow(start: Item, takes: (names: string[], type: Item['type']) => boolean) {
  return async (repository: Repository): Promise<void> => {
    const turns = new Turns();
    const entered = new Set<string>();
    let entries = 0;
    for (let found = [{ item: start, names: new Array<string>() }]; found.length > 0;) {
      const ids: string[] = [];
      const links: { path: string; names: string[] }[] = [];
      for (const { item, names } of found) {
        if (item.type === 'file') ids.push(item.id);
        if (item.type === 'file' || entered.has(item.path) || names.length > LIMITS.folderDepth) continue;
        entered.add(item.path);
        for (const { name, type, id } of (await repository.entries(item)).values()) {
          if (++entries > LIMITS.entries) break;
          await turns.giveWay();
          const [path, below] = [join(item.path, name), [...names, name]];
          if (type === 'file' || type === 'directory') {
            if (takes(below, type)) found.push({ item: { type, id, path }, names: below });
          } else if (takes(below, 'file') || takes(below, 'directory')) {
            links.push({ path, names: below });
            if (type === 'symlink') ids.push(id);
          }
        }
      }
      await repository.tree.fetch(ids);
      found = [];
      for (const { path, names } of links) {
        await turns.giveWay();
        const item = await unlessFaulty(() => repository.locate(path));
        if (item && takes(names, item.type)) found.push({ item, names });
      }
    }
  };
}
