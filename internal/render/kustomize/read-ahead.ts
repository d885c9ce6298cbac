import type { JsonObject } from '../../json.ts';
import { checkContent, decodeText } from '../manifests/documents.ts';
import { parseObject } from '../manifests/yaml.ts';
import { unlessFaulty } from '../tree/read-ahead.ts';
import { inside, type Item, join, type Repository } from '../tree/repository.ts';
import { Turns } from '../turns.ts';
import { KUSTOMIZATION_NAMES, kustomizationReferences } from './fields.ts';

/** Fetches what a kustomization names, in one request for each level of the kustomizations below it. */
export function filesNamedBy(start: Item, content: JsonObject) {
  return async (repository: Repository): Promise<void> => {
    const turns = new Turns();
    const entered = new Set([start.path]);
    const find = async (path: string | undefined) => {
      await turns.giveWay();
      return path === undefined ? undefined : unlessFaulty(() => repository.locate(path));
    };
    for (let level = [{ folder: start, read: () => Promise.resolve(content) }]; level.length > 0;) {
      const ids: string[] = [];
      const next: typeof level = [];
      for (const { folder, read } of level) {
        const references = await unlessFaulty(async () => kustomizationReferences(await read()));
        for (const { target } of references ?? []) {
          const item = await find(inside(folder.path, target));
          if (item?.type === 'file') ids.push(item.id);
          if (item?.type !== 'directory' || entered.has(item.path)) continue;
          entered.add(item.path);
          for (const name of KUSTOMIZATION_NAMES) {
            const file = await find(join(item.path, name));
            if (file?.type !== 'file') continue;
            ids.push(file.id);
            next.push({ folder: item, read: () => repository.read(file.id).then(parseKustomization) });
          }
        }
      }
      await repository.tree.fetch(ids);
      level = next;
    }
  };
}

function parseKustomization(bytes: Uint8Array): JsonObject {
  checkContent(bytes);
  return parseObject(decodeText(bytes).text);
}
