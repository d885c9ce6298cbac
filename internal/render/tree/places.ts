// Gives the files of remote inputs names that a person can follow.
import { displayUrl } from '../../sources/git/url.ts';
import type { Part, RemoteInput } from '../types.ts';
import { mountIn } from './mounts.ts';

function placeOf({ type, url, reference }: RemoteInput, path: string): string {
  if (type === 'chart') return `${reference.replace(/:.*/s, '')}${path}`;
  return type === 'git' && path ? `${displayUrl(url)}/${path}` : displayUrl(url);
}

/** With `podinfo/templates/x.yaml` or `https://host/repo//base/x.yaml` for a path in a mount. */
export function withRemotePlace<T extends { file: string }>(
  found: T,
  remotes: ReadonlyMap<string, RemoteInput>,
): T {
  const mount = mountIn(found.file) ?? '';
  const input = remotes.get(mount);
  return input ? { ...found, file: placeOf(input, found.file.slice(mount.length)) } : found;
}
export function withRemotePlaces(
  part: Part<string> | string,
  remotes: ReadonlyMap<string, RemoteInput>,
): Part<string> | string {
  if (typeof part === 'string' || remotes.size === 0) return part;
  const named = <T extends { file: string }>(found: T) => withRemotePlace(found, remotes);
  return {
    key: part.key,
    manifests: part.manifests.map(named),
    ignored: part.ignored.map(named),
    problems: part.problems.map(named),
    children: part.children?.map((child) => withRemotePlaces(child, remotes)),
  };
}
