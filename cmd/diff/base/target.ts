// What the argument of `diff --base` names: a file, a folder, a track, or with none the whole checkout.
import { existsSync, realpathSync, statSync } from 'node:fs';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import type { Track } from '../../../controllers/engine/index.ts';
import type { Checkout } from './checkout.ts';

export type Target =
  | { type: 'all' }
  | { type: 'name'; text: string; matches: (track: Track) => boolean }
  /** The path starts at the root of the checkout. */
  | { type: 'file' | 'folder'; path: string }
  | { type: 'outside file'; path: string };

export const isInside = (path: string, folder: string) =>
  folder === '' || `${path}/`.startsWith(`${folder}/`);

function byName(text: string, namespace: string | undefined): Target & { type: 'name' } {
  const matches = ({ kind, key, meta }: Track) =>
    kind === 'ClusterGitTrack'
      ? text === `cluster/${meta.name}` || (text === meta.name && !namespace)
      : text === key || (text === meta.name && (namespace ?? meta.namespace) === meta.namespace);
  return { type: 'name', text, matches };
}

async function byPath(path: string, checkout: Checkout, base: string): Promise<Target | undefined> {
  const real = existsSync(path) ? realpathSync(path) : undefined;
  const inner = relative(checkout.root, real ?? path)
    .split(sep)
    .join('/');
  const isFile = real !== undefined && !statSync(real).isDirectory();
  if (isInside(inner, '..') || isAbsolute(inner))
    return isFile ? { type: 'outside file', path: real } : undefined;
  if (real) return { type: isFile ? 'file' : 'folder', path: inner };
  const type = await checkout.typeAt(base, inner);
  return type ? { type: type === 'tree' ? 'folder' : 'file', path: inner } : undefined;
}

/** @param known A track of this name goes before a folder. */
export async function readTarget(
  text: string | undefined,
  flags: { namespace?: string; path?: string },
  checkout: Checkout,
  base: string,
  known: Track[],
): Promise<Target> {
  if (text === undefined) return { type: 'all' };
  const name = byName(text, flags.namespace);
  const found =
    (await byPath(resolve(text), checkout, base)) ??
    (await byPath(resolve(flags.path ?? '.', text), checkout, base));
  return !found || (found.type === 'folder' && known.some(name.matches)) ? name : found;
}
