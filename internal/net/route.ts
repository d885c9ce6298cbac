import http, { type ClientRequest, type OutgoingHttpHeaders } from 'node:http';
import https from 'node:https';
import { isIP, type Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { checkServerIdentity, type ConnectionOptions, type SecureContext } from 'node:tls';
import { hostOf, portOf } from './proxies.ts';
import { TunnelAgent } from './tunnel.ts';

const IDLE_SOCKET_MS = 30_000;

export interface RouteOptions {
  server: URL;
  proxy: URL | undefined;
  /** Asked once for each side that speaks TLS. */
  trust: (side: 'server' | 'proxy') => SecureContext;
  /** The name that the server's certificate must have, in place of its host. */
  serverName?: string | undefined;
  insecure?: boolean;
  keepAlive: boolean;
  /** Ends the wait for a proxy. */
  signal: AbortSignal;
}

export function basicAuthorization(userPassword: string): string {
  return `Basic ${Buffer.from(userPassword).toString('base64')}`;
}

/** The header for the user and password in a URL, if it has any. */
export function authorizationIn({ username, password }: URL): string | undefined {
  return username || password ? basicAuthorization(unescape(`${username}:${password}`)) : undefined;
}

function tlsFor(name: string, secureContext: SecureContext, insecure = false): ConnectionOptions {
  return {
    // Given the certificates themselves, an agent parses them for each socket and copies them for each request.
    secureContext,
    // An address may not be sent as a server name, but it is checked all the same.
    servername: isIP(name) ? '' : name,
    checkServerIdentity: (_host, certificate) => checkServerIdentity(name, certificate),
    rejectUnauthorized: !insecure,
  };
}

/** The way to one HTTP or HTTPS server, direct or through a proxy. */
export class Route {
  readonly agent: http.Agent;
  /** Set for a plain request, which goes to an HTTP proxy whole: few proxies open a tunnel to port 80. */
  readonly forwarder: URL | undefined;
  readonly proxy: URL | undefined;
  readonly #server: URL;

  constructor({ server, proxy, trust, serverName, insecure, keepAlive, signal }: RouteOptions) {
    const tls =
      server.protocol === 'https:'
        ? tlsFor(serverName ?? hostOf(server), trust('server'), insecure)
        : undefined;
    const proxyTls =
      proxy?.protocol === 'https:' ? tlsFor(hostOf(proxy), trust('proxy'), insecure) : undefined;
    this.#server = server;
    this.proxy = proxy;
    this.forwarder = !tls && proxy?.protocol.startsWith('http') ? proxy : undefined;
    if (proxy && !this.forwarder) {
      this.agent = new TunnelAgent({ server, tls, proxy, proxyTls, keepAlive, signal });
    } else {
      const firstHop = tls ?? proxyTls;
      this.agent = firstHop ? new https.Agent({ ...firstHop, keepAlive }) : new http.Agent({ keepAlive });
    }
    this.agent.on('free', (socket: Socket) => socket.setTimeout(IDLE_SOCKET_MS));
  }

  /** The path includes any query. The request is not yet ended. */
  request(options: {
    method: string;
    path: string;
    headers: OutgoingHttpHeaders;
    signal?: AbortSignal;
  }): ClientRequest {
    const { agent, forwarder } = this;
    const peer = forwarder ?? this.#server;
    const login = forwarder && authorizationIn(forwarder);
    return (peer.protocol === 'https:' ? https : http).request({
      ...options,
      agent,
      host: hostOf(peer),
      port: portOf(peer),
      path: forwarder ? this.#server.origin + options.path : options.path,
      headers: {
        ...options.headers,
        host: this.#server.host,
        ...(login && { 'proxy-authorization': login }),
      },
    });
  }
}
