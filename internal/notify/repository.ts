// Finds the server and the repository that a commit status goes to. The Git URL may be a tenant's, and the token not.
import { type Endpoint, parseEndpoint } from '../sources/endpoint.ts';
import { pathSegments } from '../sources/git/url.ts';
import { DeliveryError, urlIn } from './request.ts';
import type { Access, GitHostType } from './types.ts';

const PUBLIC_SERVERS = { GitHub: 'https://github.com', GitLab: 'https://gitlab.com', Gitea: undefined };

/** Where the hosted services also offer Git. */
const SECOND_HOSTS = /^(?:ssh|altssh|www)\.(?=git(?:hub|lab)\.com$)/;

/** It leaves out all that a server might resolve to another path than Git's. */
const PLAIN_SEGMENT = /^(?!\.+$)[\w.-]{1,255}$/;

export interface HostedRepository {
  /** The web address of the server, which ends in a slash. */
  server: URL;
  /** The owner and the name, or on GitLab the groups and the name. */
  path: string[];
}

function serverOf({ scheme, host, port }: Endpoint): URL {
  const name = host.replace(SECOND_HOSTS, '');
  return new URL(scheme === 'ssh' ? `https://${name}` : `${scheme}://${name}:${port}`);
}

/** The address of the API is taken too. */
function serverIn(access: Access): URL {
  const { protocol, host, pathname } = urlIn(access);
  const name = host.replace(/^api\.(?=(github|[\w-]+\.ghe)\.com$)/, '');
  return new URL(`${protocol}//${name}${pathname.replace(/(\/api\/v\d)?\/*$/, '/')}`);
}

/** A server under a path has that path in its HTTP URLs, and not in those for SSH. */
function pathOn(server: URL, endpoint: Endpoint): string[] | undefined {
  if (endpoint.scheme === 'ssh') return pathSegments(endpoint.path);
  return endpoint.path.startsWith(server.pathname)
    ? pathSegments(endpoint.path.slice(server.pathname.length))
    : undefined;
}

function checked(type: GitHostType, server: URL, path: string[] = []): HostedRepository {
  // GitLab would take a single number for the id of any project.
  const hasForm = type === 'GitLab' ? path.length >= 2 : path.length === 2;
  if (hasForm && path.every((segment) => PLAIN_SEGMENT.test(segment))) return { server, path };
  throw new DeliveryError(
    "the repository's URL is not of the form SERVER/owner/name; if the server has a path of its own, put its address into the Secret's url",
  );
}

/** For a Secret that belongs to the repository's user. With no `url`, the server is the repository's. */
export function repositoryAt(type: GitHostType, repository: string, access: Access): HostedRepository {
  const endpoint = parseEndpoint(repository);
  const server = access.url ? serverIn(access) : serverOf(endpoint);
  return checked(type, server, pathOn(server, endpoint));
}

/** For a Secret that many share: it alone says where its token goes. Undefined for a repository on another server. */
export function repositoryIfAt(
  type: GitHostType,
  repository: string,
  access: Access,
): HostedRepository | undefined {
  const endpoint = parseEndpoint(repository);
  const [server, theirs] = [
    serverIn({ ...access, url: access.url ?? PUBLIC_SERVERS[type] }),
    serverOf(endpoint),
  ];
  const isThere =
    endpoint.scheme === 'ssh' ? theirs.hostname === server.hostname : theirs.host === server.host;
  const path = isThere ? pathOn(server, endpoint) : undefined;
  return path && checked(type, server, path);
}
