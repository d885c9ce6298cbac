// Which proxy the environment names for a URL.
import { BlockList, isIP } from 'node:net';
import { domainToASCII } from 'node:url';

const SCHEMES = ['http:', 'https:', 'socks:', 'socks4:', 'socks4a:', 'socks5:', 'socks5h:'];

/** The host as a socket takes it: an IPv6 address has no brackets. */
export const hostOf = (url: URL) => url.hostname.replace(/^\[|\]$/g, '');
export const portOf = (url: URL) => Number(url.port || (url.protocol === 'https:' ? 443 : 80));

/** `source` names the setting. The text is never quoted, since it may hold a password. */
export function parseProxy(text: string, source: string): URL {
  const written = text.includes('://') ? text.trim() : `http://${text.trim()}`;
  const url = URL.canParse(written) ? new URL(written) : undefined;
  if (!url?.hostname || !SCHEMES.includes(url.protocol))
    throw new Error(`the proxy in ${source} is not an http://, https:// or socks5:// URL`);
  return url;
}

function isInRange(address: string, network: string, prefix: number | undefined): boolean {
  const familyOf = (ip: string) => (isIP(ip) === 6 ? 'ipv6' : 'ipv4');
  const bits = isIP(network) === 6 ? 128 : 32;
  if (!isIP(address) || !isIP(network) || (prefix ?? bits) > bits) return false;
  // BlockList also finds every IPv4 address in a wide IPv6 range, such as ::/0.
  if (isIP(address) === 4 && isIP(network) === 6 && (prefix ?? bits) < 96) return false;
  const range = new BlockList();
  range.addSubnet(network, prefix ?? bits, familyOf(network));
  return range.check(address, familyOf(address));
}

function matchesEntry(url: URL, entry: string): boolean {
  const host = hostOf(url);
  if (entry === '*') return true;
  const [, network, prefix] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network) return isInRange(host, network, Number(prefix));

  const [, name = entry, port] = /^(\[.+\]|[^:]+):(\d*)$/.exec(entry) ?? [];
  if (port && Number(port) !== portOf(url)) return false;
  if (isIP(host)) return isInRange(host, name.replace(/^\[|\]$/g, ''), undefined);
  const [, wildcard = '', domain = ''] = /^(\*?\.?)(.*)/s.exec(name) ?? [];
  const ascii = domainToASCII(domain);
  if (ascii === '') return false;
  if (wildcard === '*') return host.endsWith(ascii);
  return host.endsWith(`.${ascii}`) || (wildcard === '' && host === ascii);
}

/** The first of the variables that is set names the proxy, unless the first of `exceptions` covers the URL. */
function fromEnvironment(url: URL, variables: string[], exceptions: string[]): URL | undefined {
  const variable = variables.find((name) => process.env[name]);
  const entries = exceptions.map((name) => process.env[name]).find(Boolean) ?? '';
  if (!variable || entries.split(/[\s,]+/).some((entry) => matchesEntry(url, entry))) return undefined;
  return parseProxy(process.env[variable] ?? '', variable);
}

const variableFor = (url: URL) => (url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY');

/** As kubectl chooses: upper case first, and never for this machine. */
export function proxyForCluster(url: URL): URL | undefined {
  if (['127.0.0.0/8', '::1'].some((entry) => matchesEntry(url, entry)) || url.hostname === 'localhost')
    return undefined;
  return fromEnvironment(url, [variableFor(url), variableFor(url).toLowerCase()], ['NO_PROXY', 'no_proxy']);
}

/** As Git chooses: lower case first, with ALL_PROXY as the default, and also for this machine. */
export function proxyForGit(url: URL): URL | undefined {
  const variables = [variableFor(url), 'ALL_PROXY'].flatMap((name) => [name.toLowerCase(), name]);
  return fromEnvironment(url, variables, ['no_proxy', 'NO_PROXY']);
}
