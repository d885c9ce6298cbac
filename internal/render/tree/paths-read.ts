// What a status keeps of the files that a render has read, to tell without a render whether a commit touches them.
import { posix } from 'node:path';
import { Fault } from '../notices.ts';
import { mountIn } from './mounts.ts';
import type { Repository } from './repository.ts';

/** Of all paths together. */
const MOST_CHARACTERS = 1024;

const depthOf = (path: string) => path.split('/').length;

const isUnder = (path: string, folder: string) => folder === '.' || `${path}/`.startsWith(`${folder}/`);

/** Whether a changed path is one of these, or lies above or below one. */
export const areTouched = (paths: string[], changed: readonly string[]) =>
  paths.some((path) => changed.some((other) => isUnder(path, other) || isUnder(other, path)));

/** Where they are too many, folders stand for the deepest. */
function shortened(paths: Set<string>): string[] {
  const hasFolderOf = (path: string): boolean =>
    path !== '.' && (paths.has(posix.dirname(path)) || hasFolderOf(posix.dirname(path)));
  const outermost = [...paths].filter((path) => !hasFolderOf(path));
  if (outermost.join().length <= MOST_CHARACTERS) return outermost.sort();
  const deepest = outermost.reduce((most, path) => Math.max(most, depthOf(path)), 0);
  return shortened(
    new Set(outermost.map((path) => (depthOf(path) === deepest ? posix.dirname(path) : path))),
  );
}

/**
 * The files and folders of the render's own commit, whose root is `.`. A missing path is named by the folder in which it
 * would appear, since its text may be a Secret's value. There is no digest, against which a value could be guessed.
 */
export async function pathsRead(repository: Repository): Promise<string[]> {
  const aside = repository.aside();
  const found = new Set([...repository.folderLinks.keys()].filter((link) => !mountIn(link)));
  for (const input of repository.inputs) {
    if (mountIn(input)) continue;
    let path = posix.join('.', input.replace(/\/$/, ''));
    let item = await aside.locate(path).catch(unlessFault);
    // Of a folder that was only located, the files that were read count.
    if (item?.type === 'directory' && input.endsWith('/')) continue;
    while (!item) item = await aside.locate((path = posix.dirname(path))).catch(unlessFault);
    // The two differ behind a link.
    found.add(path).add(posix.join('.', item.path));
  }
  return shortened(found);
}

function unlessFault(error: unknown): undefined {
  if (error instanceof Fault) return undefined;
  throw error;
}
