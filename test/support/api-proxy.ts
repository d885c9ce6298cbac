/**
 * A proxy that stands between a controller and the API server, to inject faults.
 *
 *   const proxy = await startApiProxy(cluster);             // and `proxy.stop()` at the end
 *   const controller = await cluster.startController({ kubeconfig: proxy.kubeconfig });
 *   proxy.intercept = async ({ request, forward, fail, cut }) => {
 *     if (request.verb !== 'create' || request.resource !== 'gittrackobjects') return forward();
 *     fail(500);                                            // refuse it
 *     await pause; await forward();                          // hold it: it lands even if the sender has died
 *     await forward({ beforeReply: cut });                  // commit it, and lose the reply
 *     await forward({ beforeReply: () => controller.kill() });
 *   };
 *
 * A request that the interceptor neither forwards nor answers hangs. For a watch, `forward({ onEvent })` is
 * asked about each event in order: it delays the stream by waiting, and drops the event by returning false.
 */
import { once } from 'node:events';
import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http';
import https from 'node:https';
import { createInterface } from 'node:readline';
import { buffer } from 'node:stream/consumers';

interface ProxiedRequest {
  /** As in the audit log: get, list, watch, create, update, patch, delete. */
  verb: string;
  isWrite: boolean;
  /** The plural. Undefined for discovery. */
  resource?: string;
  subresource?: string;
  namespace?: string;
  /** For a create, the name in the body. */
  name?: string;
  url: string;
  query: URLSearchParams;
  headers: IncomingHttpHeaders;
  /** Parsed. */
  body?: unknown;
  /** When it arrived, by performance.now(). */
  time: number;
  /** The status from the server or from `fail`, once there is one. */
  code?: number;
  /** Whether the sender is still waiting or, on a watch, listening. */
  open: boolean;
}

interface ForwardOptions {
  /** Runs once the server has answered, before the sender hears of it. */
  beforeReply?: () => unknown;
  onEvent?: (event: { type: string; object }) => unknown;
}

export interface ApiExchange {
  request: ProxiedRequest;
  response: ServerResponse;
  /** Resolves when the reply, or the watch, has ended. */
  forward: (options?: ForwardOptions) => Promise<void>;
  /** Answers with a Status. On an open watch, it is an ERROR event that ends the watch. */
  fail: (code: number, options?: { message?: string; retryAfter?: number }) => void;
  /** Closes the connection. */
  cut: () => void;
}

const VERBS = { POST: 'create', PUT: 'update', PATCH: 'patch', DELETE: 'delete' };
const REASONS = { 403: 'Forbidden', 409: 'Conflict', 410: 'Expired', 429: 'TooManyRequests' };
const PATH = /^\/(?:api|apis\/[^/]+)\/[^/]+(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+))?(?:\/([^/]+))?$/;

function describeRequest({ method, url, headers }: IncomingMessage, bytes: Buffer): ProxiedRequest {
  const { pathname, searchParams: query } = new URL(url, 'https://127.0.0.1');
  const [, namespace, resource, named, subresource] = PATH.exec(pathname) ?? [];
  const body = bytes.length > 0 ? JSON.parse(bytes.toString()) : undefined;
  const reading = query.has('watch') ? 'watch' : resource && !named ? 'list' : 'get';
  const name = named ? decodeURIComponent(named) : body?.metadata?.name;
  const what = { verb: VERBS[method] ?? reading, isWrite: method in VERBS, resource, subresource };
  return { ...what, namespace, name, url, query, headers, body, time: performance.now(), open: true };
}

export async function startApiProxy(cluster) {
  // Less than the server's own limit on idle connections, so that no fault comes unasked.
  const agent = new https.Agent({ ca: cluster.ca, keepAlive: true, timeout: 30_000 });
  const exchanges = new Set<ApiExchange>();
  const listener = https.createServer({ cert: cluster.ca, key: cluster.key, keepAliveTimeout: 0 }, handle);
  listener.on('secureConnection', () => proxy.connections++);
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  const server = `https://127.0.0.1:${listener.address().port}`;

  async function handle(incoming: IncomingMessage, response: ServerResponse) {
    const bytes = await buffer(incoming).catch(() => undefined);
    if (!bytes) return;
    const request = describeRequest(incoming, bytes);
    const isWatch = request.verb === 'watch';
    const cut = () => void response.destroy();

    function fail(code: number, { message = `injected ${code}`, retryAfter } = {}) {
      if (response.writableEnded) return;
      const status = { kind: 'Status', status: 'Failure', code, reason: REASONS[code], message };
      if (response.headersSent)
        return void response.end(`${JSON.stringify({ type: 'ERROR', object: status })}\n`);
      request.code = code;
      if (retryAfter !== undefined) response.setHeader('retry-after', retryAfter);
      response.writeHead(code, { 'content-type': 'application/json' }).end(JSON.stringify(status));
    }

    async function forward({ beforeReply, onEvent }: ForwardOptions = {}) {
      if (isWatch && !request.open) return;
      const { method, headers } = incoming;
      const outgoing = https.request(cluster.server + request.url, { method, headers, agent });
      outgoing.on('error', cut).end(bytes);
      if (isWatch) response.on('close', () => outgoing.destroy());
      const [reply] = await once(outgoing, 'response').catch(() => []);
      if (!reply) return;
      reply.on('error', cut);
      request.code = reply.statusCode;
      const streams = isWatch && reply.statusCode === 200;
      const body = streams ? undefined : await buffer(reply).catch(cut);
      await beforeReply?.();
      if (response.destroyed || response.headersSent) return;
      response.writeHead(reply.statusCode, reply.headers);
      if (streams) await relayEvents(reply, response, onEvent);
      response.end(body);
    }

    const exchange = { request, response, forward, fail, cut };
    proxy.requests.push(request);
    exchanges.add(exchange);
    response.on('close', () => {
      request.open = false;
      exchanges.delete(exchange);
    });
    await (proxy.intercept ? proxy.intercept(exchange) : forward());
  }

  const proxy = {
    server,
    /** The controller's user. For another: `cluster.writeKubeconfig({ server: proxy.server, token })`. */
    kubeconfig: cluster.writeKubeconfig({ server }),
    requests: [] as ProxiedRequest[],
    /** How many were ever opened. */
    connections: 0,
    /** While set, it gets every request. */
    intercept: undefined as ((exchange: ApiExchange) => unknown) | undefined,
    /** The open watches, of one resource or of all, each to `cut()` or to `fail(410)`. */
    watches: (resource?: string) =>
      [...exchanges].filter(
        ({ request }) => request.verb === 'watch' && (resource ?? request.resource) === request.resource,
      ),
    cutAll: () => listener.closeAllConnections(),
    stop() {
      listener.close();
      listener.closeAllConnections();
      agent.destroy();
    },
  };
  return proxy;
}

async function relayEvents(
  reply: IncomingMessage,
  response: ServerResponse,
  onEvent: ForwardOptions['onEvent'],
) {
  response.flushHeaders();
  // It repeats the errors of its input, also after the loop has ended.
  const lines = createInterface({ input: reply }).on('error', () => undefined);
  try {
    for await (const line of lines) {
      const passes = !onEvent || (await onEvent(JSON.parse(line))) !== false;
      if (response.destroyed || response.writableEnded) return;
      if (passes) response.write(`${line}\n`);
    }
  } catch (error) {
    if (!reply.destroyed) throw error;
  }
}
