import { posix } from 'node:path';
import { digest } from '../../text.ts';
import { LIMITS } from '../limits.ts';
import { Fault, inFile, TransientFault } from '../notices.ts';
import type { FileTree, MountedTree, RemoteInput, TreeEntry } from '../types.ts';
import { Listing } from './listing.ts';
import { mountIn, mountOf, withMounts } from './mounts.ts';
import { submoduleAt } from './submodules.ts';

/** A file or folder, with links resolved. */
export interface Item {
  type: 'file' | 'directory';
  id: string;
  /** A folder's real path. A linked file keeps the link's name, in the real folder of the link. */
  path: string;
  /** Set on the root of a repository or of a submodule. */
  root?: { url: string | undefined };
}

export function join(folder: string, name: string): string {
  return folder === '' ? name : `${folder}/${name}`;
}

/** Git itself can store any name, `..` and `a/b` too. */
export function checkName(name: string): void {
  if (/^\.{0,2}$|[/\0]/.test(name) || Buffer.byteLength(name) > LIMITS.nameLength) {
    throw new Fault('no file can have this name; remove it from the repository');
  }
}

/** `path` as seen from `folder`, from the root. Undefined if it is absolute, or leaves or enters a mount. */
export function inside(folder: string, path: string): string | undefined {
  const joined = posix.join('.', folder, path).replace(/\/$/, '');
  if (posix.isAbsolute(path) || joined === '..' || joined.startsWith('../')) return undefined;
  if (mountIn(joined) !== mountIn(folder)) return undefined;
  return joined === '.' ? '' : joined;
}

/** Fetches in a few requests the files that a stage is going to read. What it misses is fetched when it is read. */
type ReadAhead = (aside: Repository) => Promise<void>;

/** Paths in a FileTree, for the length of one render. It notes which ones the render depends on. */
export class Repository {
  readonly inputs = new Set<string>();
  /** The links to folders that were followed, and the real path of each target. */
  readonly folderLinks = new Map<string, string>();
  #listings = new Map<string, Listing>();

  /** The remote inputs that the render has asked for, by their mounts. */
  readonly remotes = new Map<string, RemoteInput>();
  readonly tree: Required<FileTree>;
  readonly #readAheads: ReadAhead[] = [];

  constructor(
    private readonly main: FileTree,
    private readonly url: string | undefined,
    private readonly mounted: ReadonlyMap<string, MountedTree> = new Map(),
    private readonly afterDownload?: () => void,
  ) {
    this.tree = withMounts(main, mounted);
  }

  /**
   * The folder of a remote input. Undefined while it has not been fetched: go on to find all that is missing, so that
   * one round fetches it. No tool runs, and nothing of this render counts.
   */
  async mount(input: RemoteInput): Promise<Item | undefined> {
    return this.locate(this.#askFor(input));
  }

  /** The same files, for lookups that must not count as inputs of the render. */
  aside(): Repository {
    const other = new Repository(this.main, this.url, this.mounted, this.afterDownload);
    other.#listings = this.#listings;
    return other;
  }

  get lacksRemotes(): boolean {
    return [...this.remotes.keys()].some((mount) => !this.mounted.has(mount));
  }

  /** Throws unless every remote input that was asked for is at hand. */
  requireRemotes(): void {
    if (this.lacksRemotes) throw new TransientFault('it needs remote inputs that have not been fetched');
  }

  async entries(folder: Item): Promise<Listing> {
    const listing = this.#listings.get(folder.id) ?? Listing.of(await this.tree.list(folder.id));
    this.#listings.set(folder.id, listing);
    return listing;
  }

  /** It runs only once a file is lacking, so a render that has them all pays nothing. */
  readAhead(fetchFiles: ReadAhead): void {
    this.#readAheads.push(fetchFiles);
  }

  /** A file's content, or a symlink's target. */
  async read(id: string): Promise<Uint8Array> {
    if (this.tree.lacks(id)) {
      for (const fetchFiles of this.#readAheads.splice(0)) await fetchFiles(this.aside());
      await this.tree.fetch([id]);
      this.afterDownload?.();
    }
    return this.tree.read(id);
  }

  /** Finds a path, and makes the render depend on all that it holds. */
  use(path: string): Promise<Item | undefined> {
    this.inputs.add(path);
    return this.#find(path);
  }

  /** Finds a path, and makes the render depend on a file's content, but only on where a folder is. */
  locate(path: string): Promise<Item | undefined> {
    this.inputs.add(`${path}/`);
    return this.#find(path);
  }

  /** Changes whenever `use` or `locate` would give another answer for one of the inputs. */
  async fingerprint(inputs: string[], pause: () => Promise<void>): Promise<string> {
    const answers: unknown[] = [];
    for (const input of inputs) {
      await pause();
      try {
        const item = await this.#find(input);
        answers.push(
          item?.type === 'directory' && input.endsWith('/') ? item.path : [item?.type, item?.id, item?.path],
        );
      } catch (error) {
        if (!(error instanceof Fault)) throw error;
        answers.push([error.message, error.place]);
      }
    }
    return digest(JSON.stringify(answers));
  }

  #askFor(input: RemoteInput): string {
    const mount = mountOf(input);
    if (!this.remotes.has(mount) && this.remotes.size === LIMITS.remotes)
      throw new Fault(
        `the files name more than ${LIMITS.remotes} remote inputs; split them among several paths`,
      );
    this.remotes.set(mount, input);
    return mount;
  }

  #rootOf(mount: string): Item | undefined {
    if (!mount) return { type: 'directory', id: this.tree.rootId, path: '', root: { url: this.url } };
    const mounted = this.mounted.get(mount);
    return (
      mounted && {
        type: 'directory',
        id: `${mount}/${mounted.rootId}`,
        path: mount,
        root: { url: mounted.url },
      }
    );
  }

  async #find(path: string): Promise<Item | undefined> {
    const mount = mountIn(path) ?? '';
    const root = this.#rootOf(mount);
    return root && (await this.#descend([root], path.slice(mount.length), { links: 0 }))?.at(-1);
  }

  /** A submodule's files appear in its place, as they do in a checkout. */
  async #enterSubmodule(trail: Item[], entry: TreeEntry, file: string): Promise<Item> {
    const parent = trail.findLast(({ root }) => root);
    const listed = parent && (await this.entries(parent)).get('.gitmodules');
    const text = listed?.type === 'file' ? new TextDecoder().decode(await this.read(listed.id)) : '';
    const prefix = join(parent?.path ?? '', '');
    this.inputs.add(`${prefix}.gitmodules`);
    const input = await inFile(file, () =>
      submoduleAt(file.slice(prefix.length), entry.id, text, parent?.root?.url),
    );
    const root = this.#rootOf(this.#askFor(input));
    if (!root) throw new Fault('a Git submodule that has not been fetched', { file });
    return { ...root, path: file };
  }

  /** A trail is the items from the root down, which is what `..` needs. */
  async #descend(start: Item[], path: string, followed: { links: number }): Promise<Item[] | undefined> {
    let trail = start;
    for (const name of path.split('/').filter((step) => step !== '' && step !== '.')) {
      const folder = trail.at(-1);
      if (folder?.type !== 'directory') return undefined;
      if (name === '..') {
        if (trail.length === 1) throw new Fault(OUTSIDE, { isOutside: true });
        trail = trail.slice(0, -1);
        continue;
      }
      const entry = (await this.entries(folder)).get(name);
      if (!entry) return undefined;
      checkName(name);
      const file = join(folder.path, name);
      if (entry.type === 'submodule') trail = [...trail, await this.#enterSubmodule(trail, entry, file)];
      else if (entry.type === 'symlink') trail = await this.#follow(trail, entry, file, followed);
      else trail = [...trail, { type: entry.type, id: entry.id, path: file }];
    }
    return trail;
  }

  async #follow(from: Item[], link: TreeEntry, file: string, followed: { links: number }): Promise<Item[]> {
    if (++followed.links > LIMITS.links) throw new Fault(LOOP);
    const target = new TextDecoder().decode(await this.read(link.id));
    if (posix.isAbsolute(target)) throw new Fault(OUTSIDE, { isOutside: true });
    const trail = target.length > MAX_PATH ? undefined : await this.#descend(from, target, followed);
    const item = trail?.at(-1);
    if (!trail || !item) throw new Fault('a symlink whose target is not in the repository');
    // The link's own path tells a fingerprint enough, but a list of changed paths names only the target.
    this.inputs.add(`${item.path}/`);
    if (item.type === 'file') return [...from, { ...item, path: file }];
    this.folderLinks.set(file, item.path);
    return trail;
  }
}

const MAX_PATH = 4096;
const OUTSIDE = 'a symlink that leads outside the repository, and is not followed';
export const LOOP = 'a symlink that leads in a loop';
