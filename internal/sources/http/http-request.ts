import type { IncomingMessage } from 'node:http';
import type { SecureContext } from 'node:tls';
import { proxyForGit } from '../../net/proxies.ts';
import { basicAuthorization, Route } from '../../net/route.ts';
import { certificatesIn, trustSystem } from '../../net/trust.ts';
import { ProxyError } from '../../net/tunnel.ts';
import { messageOf } from '../../text.ts';
import type { Endpoint } from '../endpoint.ts';
import { codeOf, connectionError, SourceError, Unauthorized } from '../errors.ts';
import type { Remote } from '../remote.ts';

export interface HttpRequest {
  url: URL;
  headers: Record<string, string>;
  /** Makes it a POST. */
  body?: Buffer;
  method?: 'HEAD' | undefined;
  /** Whom to trust for the server, in place of the system's authorities. */
  trust?: (() => SecureContext) | undefined;
  signal: AbortSignal;
  /** Called when the request has gone out, and so every handshake is done. */
  onSent?: () => void;
}

/** One request on a connection of its own, through the proxy that the environment names. */
export function send({
  url,
  headers,
  body,
  method,
  trust,
  signal,
  onSent,
}: HttpRequest): Promise<IncomingMessage> {
  const route = new Route({
    server: url,
    proxy: proxyFor(url),
    // The proxy and its password are the operator's, so a track's Secret has no say in whom to take for it.
    trust: (side) => (side === 'server' && trust ? trust() : trustSystem()),
    keepAlive: false,
    signal,
  });
  return new Promise((resolve, reject) => {
    route
      .request({
        method: method ?? (body ? 'POST' : 'GET'),
        path: url.pathname + url.search,
        headers,
        signal,
      })
      .on('finish', () => onSent?.())
      .on('response', (response) => {
        // An abort can come before anyone reads the body, or when nobody will.
        response.on('error', () => undefined);
        resolve(response);
      })
      .on('error', (error) => reject(explain(error, route)))
      .end(body);
  });
}

function explain(error: Error, { forwarder }: Route): SourceError {
  if (error instanceof ProxyError)
    return error.status ? proxyRefusal(error.status) : connectionError(error.cause, 'the proxy');
  return connectionError(error, forwarder && codeOf(error) !== 'ECONNRESET' ? 'the proxy' : 'the server');
}

export function proxyRefusal(status: number): SourceError {
  return new SourceError(
    `the proxy refused the connection (HTTP ${status}); check HTTPS_PROXY, HTTP_PROXY and their credentials, or add the host to NO_PROXY`,
  );
}

function proxyFor(url: URL): URL | undefined {
  try {
    return proxyForGit(url);
  } catch (error) {
    throw new SourceError(messageOf(error));
  }
}

export const REDIRECTS = [301, 302, 303, 307, 308];
export const MAX_REDIRECTS = 5;

export function certificatesOf({ caCertificate }: Pick<Remote, 'caCertificate'>): string[] | undefined {
  if (!caCertificate?.trim()) return undefined;
  const certificates = certificatesIn(caCertificate);
  if (certificates.length === 0)
    throw new SourceError('ca.crt in the credentials Secret is not a PEM certificate');
  return certificates;
}

/** The header for the remote's credentials, or else for those in its URL. */
export function authorizationOf(
  { user, password }: Pick<Endpoint, 'user' | 'password'>,
  { credentials }: Remote,
): string | undefined {
  if (!credentials) return user || password ? basicAuthorization(`${user}:${password}`) : undefined;
  if (credentials.type === 'SSH') {
    throw new SourceError(
      'an SSH key does not work with an HTTP URL; set deployKey.type to HTTPBasicAuth, or use the SSH URL',
    );
  }
  // Its tokens are for Git, which has traded it for one by now.
  if (credentials.type === 'GitHubApp') return undefined;
  if (credentials.type === 'Bearer') {
    if (/^[!-~]+$/.test(credentials.token.trim())) return `Bearer ${credentials.token.trim()}`;
    throw new SourceError('the token must be one word, on one line');
  }
  const userPassword = credentials.userPassword.replace(/^\s+|[\r\n]+$/g, '');
  if (!/^.*:.*$/.test(userPassword))
    throw new Unauthorized('the HTTPBasicAuth credentials must be one line of the form user:password');
  return basicAuthorization(userPassword);
}
