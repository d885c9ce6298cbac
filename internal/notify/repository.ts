// Finds the server and the repository that a commit status goes to. The Git URL may be a tenant's, and the token not.
import { type Endpoint, parseEndpoint } from '../sources/endpoint.ts';
import { pathSegments, percentDecoded } from '../sources/git/url.ts';
import { DeliveryError, urlIn } from './request.ts';
import type { Access, GitHostType } from './types.ts';

export const BITBUCKET_CLOUD = 'https://bitbucket.org/';

const PUBLIC_SERVERS = {
  GitHub: 'https://github.com',
  GitLab: 'https://gitlab.com',
  Gitea: undefined,
  Bitbucket: BITBUCKET_CLOUD,
  AzureDevOps: 'https://dev.azure.com',
};

/** Where the hosted services also offer Git. */
const SECOND_HOSTS = /^(?:ssh|altssh|www)\.(?=(?:git(?:hub|lab)\.com|bitbucket\.org)$)/;

/** It leaves out all that a server might resolve to another path than Git's. */
const PLAIN_SEGMENT = /^(?!\.+$)[\w.-]{1,255}$/;

/** Azure DevOps allows spaces, brackets and any alphabet. */
const AZURE_SEGMENT = /^(?![. ]+$)[\p{L}\p{M}\p{N} _.()-]{1,255}$/u;

export interface HostedRepository {
  /** The web address of the server, which ends in a slash. */
  server: URL;
  /** The owner and the name, percent-encoded. GitLab has groups for the owner, and Azure DevOps `…/project/_git`. */
  path: string[];
}

/** Azure DevOps has an older host for each organization, and other paths for SSH. */
function usualEndpoint(type: GitHostType, endpoint: Endpoint): Endpoint {
  if (type !== 'AzureDevOps') return endpoint;
  const { host, scheme } = endpoint;
  const path = scheme === 'ssh' ? endpoint.path.replace(/^\/*/, '/') : endpoint.path;
  const organization = /^([\w-]+)\.visualstudio\.com$/.exec(host)?.[1];
  const atUsualHost = (other: string): Endpoint => ({
    ...endpoint,
    scheme: 'https',
    host: 'dev.azure.com',
    port: 443,
    // A project that has the name of its repository may be left out, but not in the API.
    path: other.replace(/^(\/[^/]+)\/_git\/([^/]+?)(\.git)?\/*$/, '$1/$2/_git/$2'),
  });
  if (host === 'ssh.dev.azure.com' || organization === 'vs-ssh')
    return atUsualHost(path.replace(/^\/v3(\/[^/]+\/[^/]+)/, '$1/_git'));
  if (organization) return atUsualHost(`/${organization}${path.replace(/^\/DefaultCollection(?=\/)/i, '')}`);
  return host === 'dev.azure.com' ? atUsualHost(path) : { ...endpoint, path };
}

function serverOf({ scheme, host, port }: Endpoint): URL {
  const name = host.replace(SECOND_HOSTS, '');
  return new URL(scheme === 'ssh' ? `https://${name}` : `${scheme}://${name}:${port}`);
}

/** The address of the API is taken too. */
function serverIn(access: Access): URL {
  const { protocol, host, pathname } = urlIn(access);
  const organization = /^([\w-]+)\.visualstudio\.com$/.exec(host)?.[1];
  if (organization) return new URL(`https://dev.azure.com/${organization}/`);
  if (host === 'api.bitbucket.org') return new URL(BITBUCKET_CLOUD);
  const name = host.replace(/^api\.(?=(github|[\w-]+\.ghe)\.com$)/, '');
  return new URL(`${protocol}//${name}${pathname.replace(/(\/api\/v\d)?\/*$/, '/')}`);
}

/** A server under a path has that path in its HTTP URLs, and except for Azure DevOps not in those for SSH. */
function pathOn(type: GitHostType, server: URL, endpoint: Endpoint): string[] | undefined {
  if (endpoint.scheme === 'ssh' && type !== 'AzureDevOps') return pathSegments(endpoint.path);
  return endpoint.path.startsWith(server.pathname)
    ? pathSegments(endpoint.path.slice(server.pathname.length))
    : undefined;
}

function pathIfValid(type: GitHostType, path: string[]): string[] | undefined {
  if (type === 'AzureDevOps') {
    const names = path.map(percentDecoded);
    const hasForm =
      names.length >= 3 && names.indexOf('_git') === names.length - 2 && !names.includes('_apis');
    return hasForm && names.every((name) => AZURE_SEGMENT.test(name))
      ? names.map(encodeURIComponent)
      : undefined;
  }
  // Bitbucket Data Center has `scm` in its HTTP URLs, and `~user` for a person's own project.
  const names = type === 'Bitbucket' && path.length === 3 && path[0] === 'scm' ? path.slice(1) : path;
  const isPlain = (name: string) => PLAIN_SEGMENT.test(type === 'Bitbucket' ? name.replace(/^~/, '') : name);
  // GitLab would take a single number for the id of any project.
  const hasForm = type === 'GitLab' ? names.length >= 2 : names.length === 2;
  return hasForm && names.every(isPlain) ? names : undefined;
}

function checked(type: GitHostType, server: URL, found: string[] = []): HostedRepository {
  const path = pathIfValid(type, found);
  if (path) return { server, path };
  const form = type === 'AzureDevOps' ? 'project/_git/name' : 'owner/name';
  throw new DeliveryError(
    `the repository's URL is not of the form SERVER/${form}; if the server has a path of its own, put its address into the Secret's url`,
  );
}

/** For a Secret that belongs to the repository's user. With no `url`, the server is the repository's. */
export function repositoryAt(type: GitHostType, repository: string, access: Access): HostedRepository {
  const endpoint = usualEndpoint(type, parseEndpoint(repository));
  const server = access.url ? serverIn(access) : serverOf(endpoint);
  return checked(type, server, pathOn(type, server, endpoint));
}

/** For a Secret that many share: it alone says where its token goes. Undefined for a repository on another server. */
export function repositoryIfAt(
  type: GitHostType,
  repository: string,
  access: Access,
): HostedRepository | undefined {
  const endpoint = usualEndpoint(type, parseEndpoint(repository));
  const [server, theirs] = [
    serverIn({ ...access, url: access.url ?? PUBLIC_SERVERS[type] }),
    serverOf(endpoint),
  ];
  const isThere =
    endpoint.scheme === 'ssh' ? theirs.hostname === server.hostname : theirs.host === server.host;
  const path = isThere ? pathOn(type, server, endpoint) : undefined;
  return path && checked(type, server, path);
}
