import type { ClientRequest } from 'node:http';
import type { Socket } from 'node:net';
import { connect, type ConnectionOptions } from 'node:tls';
import { Agent, type AgentConnectOpts } from 'agent-base';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { messageOf } from '../text.ts';
import { hostOf, portOf } from './proxies.ts';

const HANDSHAKE_SECONDS = 30;

/** A failure on the way to the proxy, or its refusal. The server is not to blame. */
export class ProxyError extends Error {
  constructor(
    cause: unknown,
    /** The HTTP status with which it refused. */
    readonly status?: number,
  ) {
    super(status ? `the proxy refused the connection (HTTP ${status})` : `the proxy: ${messageOf(cause)}`, {
      cause,
    });
  }
}

export interface TunnelOptions {
  server: URL;
  /** Undefined for a server that speaks plain HTTP. */
  tls: ConnectionOptions | undefined;
  proxy: URL;
  proxyTls: ConnectionOptions | undefined;
  keepAlive: boolean;
  signal: AbortSignal;
}

/**
 * Connects through an HTTP or SOCKS proxy. The libraries only open the tunnel. Left to add TLS themselves, they check
 * the certificate of a server that has an IP address against the proxy's name, and their errors name neither side.
 */
export class TunnelAgent extends Agent {
  constructor(private readonly tunnel: TunnelOptions) {
    super({ keepAlive: tunnel.keepAlive });
  }

  /** The base class would guess it from the call stack. */
  override isSecureEndpoint(): boolean {
    return this.tunnel.tls !== undefined;
  }

  async connect(request: ClientRequest): Promise<Socket> {
    const { tls, signal } = this.tunnel;
    signal.throwIfAborted();
    // A request has no socket to close until the proxy has answered.
    const handshake = new AbortController();
    const abort = () => handshake.abort();
    const timer = setTimeout(abort, HANDSHAKE_SECONDS * 1000);
    signal.addEventListener('abort', abort);
    try {
      const socket = await this.#open(request, handshake.signal);
      return tls ? connect({ ...tls, socket }) : socket;
    } catch (error) {
      if (error instanceof ProxyError) throw error;
      throw new ProxyError(
        handshake.signal.aborted ? new Error(`no answer in ${HANDSHAKE_SECONDS}s`) : error,
      );
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', abort);
    }
  }

  async #open(request: ClientRequest, signal: AbortSignal): Promise<Socket> {
    const { server, proxy, proxyTls } = this.tunnel;
    const target: AgentConnectOpts = { host: hostOf(server), port: portOf(server), secureEndpoint: false };
    if (proxy.protocol.startsWith('socks')) {
      // As in Go, the proxy resolves the name: often it alone can.
      const url = proxy.href.replace(/^socks5:/, 'socks5h:');
      const { SocksProxyAgent } = await import('./socks.ts');
      return new SocksProxyAgent(url, { socketOptions: { signal } }).connect(request, target);
    }
    let status = 0;
    const agent = new HttpsProxyAgent(proxy, { ...proxyTls, signal });
    agent.on('proxyConnect', ({ statusCode }: { statusCode: number }) => (status = statusCode));
    const socket = await agent.connect(request, target);
    if (status !== 200) throw new ProxyError(undefined, status);
    return socket;
  }
}
