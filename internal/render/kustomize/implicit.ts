// The kustomization of a folder that has none.
import type { RenderContext } from '../context.ts';
import { decodeText } from '../manifests/documents.ts';
import { isMeantAsManifest } from '../manifests/objects.ts';
import { parseDocuments } from '../manifests/yaml.ts';
import { Fault, inFile } from '../notices.ts';
import { Selection } from '../plain/globs.ts';
import { decrypted } from '../sops/decrypt.ts';
import { readItem } from '../tools/checkout.ts';
import { filesBelow } from '../tree/read-ahead.ts';
import { type Item, join, Repository } from '../tree/repository.ts';
import { openEntry } from '../tree/walk.ts';
import type { Notice } from '../types.ts';
import { KUSTOMIZATION_NAMES } from './fields.ts';

const NOT_TAKEN = 'with no kustomization, only .yaml and .yml files are taken; rename it, or exclude it';

function declaresObjects(bytes: Uint8Array): boolean {
  // What does not parse may be a manifest, and fails the build with its line.
  return [...parseDocuments(decodeText(bytes).text)].some(
    (document) => document instanceof Fault || isMeantAsManifest(document.value),
  );
}

/** The folder's YAML manifests, and the folders below it that have a kustomization, as paths from `start`. */
export async function resourcesIn(context: RenderContext, start: Item, ignored: Notice[]): Promise<string[]> {
  const { repository, budget, options } = context;
  const selection = new Selection(options.include, options.exclude);
  const resources: string[] = [];

  const takes = (names: string[], type: Item['type']) =>
    type === 'file'
      ? /\.(ya?ml|json)$/i.test(names.at(-1) ?? '') && selection.has(names, 'file')
      : !names.at(-1)?.startsWith('.') && selection.has(names, 'folder');
  repository.readAhead(filesBelow(start, takes));

  async function take(item: Item, path: string): Promise<void> {
    if (/\.ya?ml$/.test(path)) {
      if (declaresObjects(await decrypted(context, item.path, await readItem(context, item))))
        resources.push(path);
    } else if (/\bapiVersion\b/.test(decodeText(await readItem(context, item)).text))
      ignored.push({ file: item.path, message: NOT_TAKEN, sparesObjects: true });
  }

  async function visit(trail: Item[], folder: Item, above: string[]): Promise<void> {
    for (const entry of (await repository.entries(folder)).values()) {
      const names = [...above, entry.name];
      const asFile = entry.type !== 'directory' && takes(names, 'file');
      const asFolder = entry.type !== 'file' && takes(names, 'directory');
      if (!asFile && !asFolder) continue;
      await budget.visit();
      const item = await inFile(join(folder.path, entry.name), () => openEntry(repository, trail, entry));
      const path = `./${names.join('/')}`;
      if (item.type === 'file') {
        if (asFile) await take(item, path);
      } else if (asFolder && (await hasKustomization(repository, item))) resources.push(path);
      else if (asFolder) await visit([...trail, item], item, names);
    }
  }

  await repository.use(options.subPath);
  await visit([start], start, []);
  return resources;
}

export async function hasKustomization(repository: Repository, folder: Item): Promise<boolean> {
  const entries = await repository.entries(folder);
  return KUSTOMIZATION_NAMES.some((name) => entries.has(name));
}
