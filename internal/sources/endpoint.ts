import { SourceError } from './errors.ts';
import { percentDecoded } from './git/url.ts';

/** Where a request goes. Connections and the allow list both use this, so they cannot read a URL differently. */
export interface Endpoint {
  scheme: 'http' | 'https' | 'ssh' | 'oci';
  /** In lower case. An IPv6 address is in brackets. */
  host: string;
  port: number;
  /** As it is sent: percent-encoded for HTTP, plain for SSH. */
  path: string;
  user: string;
  password: string;
}

export const DEFAULT_PORTS = { http: 80, https: 443, ssh: 22, oci: 443 };

const FORMS = 'use https://host/path, ssh://user@host:port/path or user@host:path';
const SCP_LIKE = /^(?:([^@/:\s]+)@)?(\[[\da-f:.]+\]|\w[\w.-]*):(?!:)(.+)$/i;

export function parseEndpoint(url: string): Endpoint {
  const text = url.trim();
  if (/^(file:|[/.~\\]|[a-z]:\\)/i.test(text)) {
    throw new SourceError(`local paths and file:// URLs are not allowed; ${FORMS}`);
  }
  const endpoint = text.includes('://') ? parseUrl(text) : parseScpLike(text);
  if (/\p{Cc}/u.test(text + endpoint.path)) throw new SourceError('the URL holds a control character');
  // git-upload-pack would take it for an option.
  if (endpoint.path.startsWith('-')) throw new SourceError('the path of the URL may not start with "-"');
  return endpoint;
}

function parseScpLike(text: string): Endpoint {
  const [, user = '', host, path] = SCP_LIKE.exec(text) ?? [];
  // In `user:password@host:path` the password would pass for a path.
  if (host === undefined || path === undefined || /^[^/]*@/.test(path)) {
    throw new SourceError(`this is not the URL of a remote repository; ${FORMS}`);
  }
  return { scheme: 'ssh', host: host.toLowerCase(), port: DEFAULT_PORTS.ssh, path, user, password: '' };
}

function parseUrl(text: string): Endpoint {
  if (!URL.canParse(text) || /[?#\\]/.test(text)) {
    throw new SourceError(
      `the URL is not valid; ${FORMS}, with no query, and percent-encode special characters in a password`,
    );
  }
  const url = new URL(text);
  const scheme = url.protocol.slice(0, -1).replace(/^(git\+ssh|ssh\+git)$/, 'ssh');
  if ((scheme !== 'http' && scheme !== 'https' && scheme !== 'ssh') || url.hostname === '') {
    throw new SourceError(`this kind of URL is not supported; ${FORMS}`);
  }
  return {
    scheme,
    host: url.hostname.toLowerCase(),
    port: url.port === '' ? DEFAULT_PORTS[scheme] : Number(url.port),
    path: scheme === 'ssh' ? percentDecoded(url.pathname).replace(/^\/~/, '~') : url.pathname,
    user: percentDecoded(url.username),
    password: percentDecoded(url.password),
  };
}

/** The host as a socket takes it. */
export function hostAddress(endpoint: Endpoint): string {
  return endpoint.host.replace(/^\[|\]$/g, '');
}

/** For an `http:`, `https:` or `oci:` URL, which unlike Git's may have a query. */
export function endpointOf(url: URL): Endpoint {
  const scheme = (['http', 'https', 'oci'] as const).find((name) => url.protocol === `${name}:`);
  if (!scheme || !url.hostname) throw new SourceError('the URL must start with https://, http:// or oci://');
  return {
    scheme,
    host: url.hostname.toLowerCase(),
    port: Number(url.port || DEFAULT_PORTS[scheme]),
    path: url.pathname,
    user: percentDecoded(url.username),
    password: percentDecoded(url.password),
  };
}

export function parseDownloadUrl(text: string, base?: URL): URL {
  const url = URL.parse(text.trim(), base?.href);
  if (!url) throw new SourceError('the URL is not valid; it must start with https://, http:// or oci://');
  endpointOf(url);
  return url;
}
