// Reads the URLs that a kustomization may have in place of a path.
import { Fault } from '../notices.ts';
import { fileNameIn } from '../tree/mounts.ts';
import type { RemoteInput } from '../types.ts';

export interface RemoteTarget {
  input: RemoteInput;
  /** Within the input. */
  path: string;
}

const HOSTED = /^https:\/\/(github\.com|gitlab\.com|bitbucket\.org)\/(?!.*\/(raw|releases|downloads)\/)/i;

/** kustomize tries an HTTP URL as a file, and then as a repository. Here its form decides, so that no outage can. */
function isRepository(address: string, query: URLSearchParams): boolean {
  const path = /^https?:\/\/[^/]*(.*)/i.exec(address)?.[1];
  if (path === undefined) return true;
  const hasReference = query.has('ref') || query.has('version');
  if (/\.(ya?ml|json)$/i.test(path)) return hasReference && path.includes('//');
  return hasReference || /\/\/|\.git(\/|$)|\/_git\//.test(path) || HOSTED.test(address);
}

/** The repository ends at a marker, or else after `org/name`. */
function splitPath(whole: string): [repository: string, path: string] {
  const found =
    /^(.*?_git\/[^/]+)(.*)/.exec(whole) ??
    /^(.*?)\/\/(.*)/.exec(whole) ??
    /^(.*?\.git)(\/.*|$)/.exec(whole) ??
    /^([^/]+\/?[^/]*)(.*)/.exec(whole);
  return [found?.[1] ?? '', (found?.[2] ?? '').replace(/^\/+/, '')];
}

/** @param mayBeFolder Whether the field takes a repository too. */
export function parseRemoteTarget(target: string, mayBeFolder: boolean): RemoteTarget {
  const url = target.trim();
  const [address = '', query] = url.replace(/^git::/i, '').split('?');
  const parameters = new URLSearchParams(query);
  if (!(mayBeFolder && (/^git::/i.test(url) || isRepository(address, parameters)))) {
    if (!/^https?:\/\/\S+$/i.test(url)) throw new Fault('a remote file needs an https:// or http:// URL');
    return { input: { type: 'file', url, reference: '' }, path: fileNameIn(url) };
  }
  const [, server, rest] =
    /^((?:https?|ssh):\/\/[^/]+\/|[a-z][\w-]*@[^/:]+[:/])(.+)/i.exec(
      address.replace(/^github\.com[:/]/i, 'https://github.com/'),
    ) ?? [];
  if (!server || !rest)
    throw new Fault('a remote base needs a URL such as https://host/org/repo//path?ref=v1');
  const [repository, path] = splitPath(rest);
  const reference = parameters.get('ref') || parameters.get('version') || 'HEAD';
  return { input: { type: 'git', url: server.replace(/^([^/]+)\/$/, '$1:') + repository, reference }, path };
}
