import { digest } from '../../text.ts';
import type { RenderContext } from '../context.ts';
import { LIMITS } from '../limits.ts';
import { readFile } from '../manifests/reader.ts';
import { findings, mergeFindings, noticeOf } from '../notices.ts';
import { filesBelow } from '../tree/read-ahead.ts';
import { type Item, join } from '../tree/repository.ts';
import { openEntry } from '../tree/walk.ts';
import type { Findings, Part, TreeEntry } from '../types.ts';
import { Selection } from './globs.ts';

/** A file named `Kustomization` is read only to be refused. */
const isRead = (name: string) => /\.(ya?ml|json)$/i.test(name) || name === 'Kustomization';

type Result = Part<string> | string;

/** All that is under `start`, in one piece. */
export async function readAllPlain(context: RenderContext, start: Item): Promise<Findings> {
  const partsOf = (part: Result): Findings[] =>
    typeof part === 'string' ? [] : [part, ...(part.children ?? []).flatMap(partsOf)];
  return mergeFindings(partsOf(await renderPlain(context, start, new Set())));
}

/** Reads the manifests under `start`, but for the files and folders whose keys are known. */
export async function renderPlain(context: RenderContext, start: Item, known: Set<string>): Promise<Result> {
  const { repository, budget } = context;
  const { subPath, include, exclude, substitute, decryption } = context.options;
  const settings = substitute || decryption ? digest(JSON.stringify([substitute, decryption])) : '';
  const fileKey = (id: string, file: string) => digest(`${id}\0${file}\0${settings}`);
  await repository.use(subPath);
  const selection = new Selection(include, exclude);
  const scope = digest(JSON.stringify([subPath, include, exclude, settings]));
  let links = 0;
  // With globs, a file that is known may no longer be selected.
  const reusable = known.size > 0 && !include?.length && !exclude?.length;

  const takes = (names: string[], type: Item['type']) => {
    const name = names.at(-1) ?? '';
    const isTaken = type === 'file' ? isRead(name) : !name.startsWith('.');
    return (
      isTaken && (name.length > LIMITS.nameLength || selection.has(names, type === 'file' ? type : 'folder'))
    );
  };
  repository.readAhead(filesBelow(start, takes));

  async function visitFile(item: Item, file: string): Promise<Result> {
    const key = fileKey(item.id, file);
    if (known.has(key)) return key;
    return { key, ...(await readFile(file, await repository.read(item.id), context)) };
  }

  async function visitFolder(folder: Item, above: Item[], names: string[]): Promise<Result> {
    const key = digest([scope, folder.id, ...names].join('\0'));
    if (known.has(key)) return key;
    const linksBefore = links;
    const prefix = join([subPath, ...names].filter(Boolean).join('/'), '');
    const children: Result[] = [];
    for (const entry of (await repository.entries(folder)).values()) {
      // In a large folder with one change, this is all that the other files cost.
      const unchanged =
        reusable && entry.type === 'file' && isRead(entry.name) && fileKey(entry.id, prefix + entry.name);
      if (unchanged && known.has(unchanged)) {
        budget.count();
        children.push(unchanged);
        continue;
      }
      await budget.visit();
      const child = await visitEntry(entry, [...above, folder], [...names, entry.name]);
      if (child !== undefined) children.push(child);
    }
    // A link's target, or a submodule's URL, can change while the folder's id stays the same.
    return { ...findings(), children, key: links === linksBefore ? key : undefined };
  }

  async function visitEntry(entry: TreeEntry, trail: Item[], names: string[]): Promise<Result | undefined> {
    const asFile = entry.type !== 'directory' && takes(names, 'file');
    const asFolder = entry.type !== 'file' && takes(names, 'directory');
    if (!asFile && !asFolder) return undefined;
    if (entry.type === 'symlink' || entry.type === 'submodule') links++;
    const file = join(subPath, names.join('/'));
    let item: Item;
    try {
      item = await openEntry(repository, trail, entry);
    } catch (error) {
      return findings({ ...noticeOf(error, { file }), file });
    }
    if (item.type === 'file') return asFile ? visitFile(item, file) : undefined;
    return asFolder ? visitFolder(item, trail, names) : undefined;
  }

  return start.type === 'file' ? visitFile(start, subPath) : visitFolder(start, [], []);
}
