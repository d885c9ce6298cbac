import type { IncomingMessage } from 'node:http';
import { proxyForGit } from '../../../net/proxies.ts';
import { Route } from '../../../net/route.ts';
import { trustOnly, trustSystem } from '../../../net/trust.ts';
import { ProxyError } from '../../../net/tunnel.ts';
import { messageOf } from '../../../text.ts';
import { codeOf, connectionError, GitError } from '../errors.ts';

export interface HttpRequest {
  url: URL;
  headers: Record<string, string>;
  /** Makes it a POST. */
  body?: Buffer;
  /** Certificates to trust for the server, in place of the system's. */
  authorities?: string[];
  signal: AbortSignal;
  /** Called when the request has gone out, and so every handshake is done. */
  onSent?: () => void;
}

/** One request on a connection of its own, through the proxy that the environment names. */
export function send({
  url,
  headers,
  body,
  authorities,
  signal,
  onSent,
}: HttpRequest): Promise<IncomingMessage> {
  const route = new Route({
    server: url,
    proxy: proxyFor(url),
    // The proxy and its password are the operator's, so a track's Secret has no say in whom to take for it.
    trust: (side) => (side === 'server' && authorities ? trustOnly(authorities) : trustSystem()),
    keepAlive: false,
    signal,
  });
  return new Promise((resolve, reject) => {
    route
      .request({ method: body ? 'POST' : 'GET', path: url.pathname + url.search, headers, signal })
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

function explain(error: Error, { forwarder }: Route): GitError {
  if (error instanceof ProxyError)
    return error.status ? proxyRefusal(error.status) : connectionError(error.cause, 'the proxy');
  return connectionError(error, forwarder && codeOf(error) !== 'ECONNRESET' ? 'the proxy' : 'the server');
}

export function proxyRefusal(status: number): GitError {
  return new GitError(
    `the proxy refused the connection (HTTP ${status}); check HTTPS_PROXY, HTTP_PROXY and their credentials, or add the host to NO_PROXY`,
  );
}

function proxyFor(url: URL): URL | undefined {
  try {
    return proxyForGit(url);
  } catch (error) {
    throw new GitError(messageOf(error));
  }
}
