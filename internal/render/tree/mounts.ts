// A remote input appears to a render as a folder, its mount, which no listing of the repository shows.
import { groupBy } from '../../group-by.ts';
import { digest } from '../../text.ts';
import type { FileTree, PullRequestOptions, RemoteInput } from '../types.ts';

const MOUNT = /^\.remote-[\da-f]{16}(?=\/|$)/;

/** The path of the input's folder. It is the same at every revision of the input. */
export function mountOf({ type, url, reference }: RemoteInput): string {
  return `.remote-${digest(`${type}\0${url}\0${reference}`).slice(0, 16)}`;
}

/** The mount that a path or an id begins with. */
export const mountIn = (path: string) => MOUNT.exec(path)?.[0];

/** One tree that answers for the ids of all. Those of a mounted tree begin with its mount. */
export function withMounts(main: FileTree, mounted: ReadonlyMap<string, FileTree>): Required<FileTree> {
  const resolve = (id: string) => {
    const mount = mountIn(id) ?? '';
    const tree = mounted.get(mount);
    return tree
      ? { tree, prefix: `${mount}/`, id: id.slice(mount.length + 1) }
      : { tree: main, prefix: '', id };
  };
  return {
    rootId: main.rootId,
    async list(directoryId) {
      const { tree, prefix, id } = resolve(directoryId);
      const entries = await tree.list(id);
      return prefix ? entries.map((entry) => ({ ...entry, id: prefix + entry.id })) : entries;
    },
    read(fileId) {
      const { tree, id } = resolve(fileId);
      return tree.read(id);
    },
    lacks(fileId) {
      const { tree, id } = resolve(fileId);
      return tree.lacks?.(id) ?? false;
    },
    async fetch(fileIds) {
      for (const files of groupBy(fileIds.map(resolve), ({ prefix }) => prefix))
        await files[0].tree.fetch?.(files.map(({ id }) => id));
    },
  };
}

/** In the mount of a repository's branches, the file that names one on each line. */
export const BRANCH_LIST = 'branches';

/** In the mount of a repository's pull requests, the file that has the open ones as JSON. */
export const PULL_REQUEST_LIST = 'pull-requests';

export const pullRequestsInput = (
  { type, repository }: PullRequestOptions,
  ownRepository: string,
): RemoteInput => ({ type: 'pullRequests', url: repository ?? ownRepository, reference: type });

/** Such an input says what exists now. It has neither a past nor a signature. */
export const isListing = ({ type }: RemoteInput) => type === 'branches' || type === 'pullRequests';

/** In the mount of a file's URL, the name of that file. */
export function fileNameIn(url: string): string {
  const name = URL.parse(url)?.pathname.split('/').at(-1) ?? '';
  return /^\w[\w.+-]{0,200}$/.test(name) ? name : 'file';
}
