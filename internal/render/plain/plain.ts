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
import { KnownKeys } from './known-keys.ts';
import { RUN_LENGTH, runsOf } from './runs.ts';

/** A file named `Kustomization` is read only to be refused. */
const isRead = (name: string) => /\.(ya?ml|json)$/i.test(name) || name === 'Kustomization';

type Result = Part<string> | string;

/** For a renderer that reads plain manifests beside files of its own. */
interface OwnFiles {
  name: RegExp;
  onFound: (file: string) => void;
  /** These are not entered. */
  folders: string[];
}

/** All that is under `start`, in one piece. */
export async function readAllPlain(context: RenderContext, start: Item, own?: OwnFiles): Promise<Findings> {
  const partsOf = (part: Result): Findings[] =>
    typeof part === 'string' ? [] : [part, ...(part.children ?? []).flatMap(partsOf)];
  return mergeFindings(partsOf(await renderPlain(context, start, new KnownKeys(), own)));
}

/** Reads the manifests under `start`, but for the files and folders whose keys are known. */
export async function renderPlain(
  context: RenderContext,
  start: Item,
  known: KnownKeys,
  own?: OwnFiles,
): Promise<Result> {
  const { repository, budget } = context;
  const { subPath, include, exclude, substitute, images, decryption, hiddenValues } = context.options;
  const settings =
    substitute || images || decryption
      ? digest(JSON.stringify([substitute, images, decryption, hiddenValues]))
      : '';
  const fileKey = (id: string, file: string) => digest(`${id}\0${file}\0${settings}`);
  await repository.use(subPath);
  const selection = new Selection(include, exclude);
  const scope = digest(JSON.stringify([subPath, include, exclude, settings]));
  let links = 0;

  const takes = (names: string[], type: Item['type']) => {
    const name = names.at(-1) ?? '';
    const isTaken =
      type === 'file'
        ? isRead(name) || own?.name.test(name) === true
        : !name.startsWith('.') && !own?.folders.includes(join(subPath, names.join('/')));
    return (
      isTaken && (name.length > LIMITS.nameLength || selection.has(names, type === 'file' ? type : 'folder'))
    );
  };
  repository.readAhead(filesBelow(start, takes));

  async function visitFile(item: Item, file: string): Promise<Result> {
    if (own?.name.test(file)) {
      own.onFound(file);
      return findings();
    }
    const key = fileKey(item.id, file);
    if (known.has(key)) return key;
    return { key, ...(await readFile(file, await repository.read(item.id), context)) };
  }

  /** A part whose children `visit` gives, unless its key is known. */
  async function visitGroup(key: string, visit: () => Promise<Result[]>): Promise<Result> {
    if (known.has(key)) return key;
    const linksBefore = links;
    const children = await visit();
    // A link's target, or a submodule's URL, can change while the folder's id stays the same.
    return { ...findings(), children, key: links === linksBefore ? key : undefined };
  }

  function visitFolder(folder: Item, above: Item[], names: string[]): Promise<Result> {
    const place = [scope, ...names].join('/');
    const trail = [...above, folder];
    async function visitEntries(entries: readonly TreeEntry[]): Promise<Result[]> {
      const children: Result[] = [];
      for (const entry of entries) {
        await budget.visit();
        const child = await visitEntry(entry, trail, [...names, entry.name]);
        if (child !== undefined) children.push(child);
      }
      return children;
    }
    return visitGroup(digest(`${place}\0${folder.id}`), async () => {
      const entries = (await repository.entries(folder)).values();
      if (entries.length <= RUN_LENGTH) return visitEntries(entries);
      const children: Result[] = [];
      for (const run of runsOf(entries))
        children.push(await visitGroup(digest(`${place}\0${run.id}`), () => visitEntries(run.entries)));
      return children;
    });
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
