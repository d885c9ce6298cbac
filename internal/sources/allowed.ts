import { DEFAULT_PORTS, type Endpoint } from './endpoint.ts';
import { displayUrl, pathSegments, percentDecoded } from './git/url.ts';
import type { UrlLimit } from './remote.ts';

export type AllowList = (endpoint: Endpoint) => boolean;

const PATTERN =
  /^(?:(https?|ssh|oci):\/\/)?(?:[\w.*-]+@)?(\[[\da-f:.]+\]|[\w.*-]+)(?::(\d+|\*))?(?:\/([^\s?#]*))?$/i;
const SCP_LIKE_PATTERN = /^([^@/:]+@(?:\[[^\]]*\]|[^/:]+)):\/?/;
/** What a server might resolve to another path than the one that was matched. */
const AMBIGUOUS_SEGMENT = /^\.\.?(?![\w-])|[/\\%\p{Cc}]/u;

/** Throws on a pattern that is not valid. No patterns allow everything. */
export function allowList(patterns: readonly string[], flag = FLAG.name): AllowList {
  const rules = patterns.map((pattern) => compile(pattern, flag));
  return (endpoint) => rules.length === 0 || rules.some((rule) => rule(endpoint));
}

/** The setting that refuses the endpoint, if one does. */
export type FindLimit = (endpoint: Endpoint) => Pick<UrlLimit, 'name' | 'advice'> | undefined;

const FLAG = { name: '--allowed-repositories', advice: 'ask whoever runs the controller' };

/** An endpoint must pass both. Unlike the flag, a limit with no patterns allows nothing. */
export function limitFinder(allowedRepositories: readonly string[], limit: UrlLimit | undefined): FindLimit {
  const allows = allowList(allowedRepositories);
  const rules = limit?.patterns.map((pattern) => compile(pattern, limit.name));
  return (endpoint) => (!allows(endpoint) ? FLAG : rules?.some((rule) => rule(endpoint)) ? undefined : limit);
}

/** Scheme, host, port and path are matched apart, so that no wildcard reaches from one into another. */
function compile(pattern: string, flag: string): AllowList {
  const [, scheme, host, port, path = ''] =
    PATTERN.exec(pattern.trim().replace(SCP_LIKE_PATTERN, 'ssh://$1/')) ?? [];
  if (host === undefined) {
    throw new Error(
      `${flag}: "${displayUrl(pattern)}" is not a pattern; write [scheme://]host[:port][/path], as in https://github.com/example/*`,
    );
  }
  const hostPattern = wildcards(host.toLowerCase());
  const pathPattern = wildcards(pathSegments(percentDecoded(path)).join('/') || '**');
  return (endpoint) => {
    const segments = pathSegments(endpoint.path).map((segment) =>
      endpoint.scheme === 'ssh' ? segment : percentDecoded(segment),
    );
    return (
      // A registry is reached over HTTPS, so a pattern for that covers it too.
      (scheme === undefined ||
        [endpoint.scheme, endpoint.scheme === 'oci' && 'https'].includes(scheme.toLowerCase())) &&
      hostPattern.test(endpoint.host) &&
      (port === '*' || endpoint.port === Number(port ?? DEFAULT_PORTS[endpoint.scheme])) &&
      !segments.some((segment) => AMBIGUOUS_SEGMENT.test(segment)) &&
      pathPattern.test(segments.join('/'))
    );
  };
}

function wildcards(pattern: string): RegExp {
  const source = pattern.replace(/\*+|[\\^$.+?()[\]{}|]/g, (token) => {
    if (token === '*') return '[^/]*';
    return token.startsWith('*') ? '.*' : `\\${token}`;
  });
  return new RegExp(`^${source}$`);
}
