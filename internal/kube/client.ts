import type { IncomingMessage } from 'node:http';
import { isObject, type JsonObject, stringAt, tryParseJson } from '../json.ts';
import { retryAfterMs } from '../net/retry-after.ts';
import type { Route } from '../net/route.ts';
import { jitter, sleep } from '../runtime/time.ts';
import { messageOf } from '../text.ts';
import type { Access, Connection } from './connection/connection.ts';
import { ApiError } from './errors.ts';
import { headersFor, type User } from './users.ts';

/** A request's limit on our side. The server is told to give up a little sooner. */
export const DEADLINE_MS = 35_000;
const SERVER_TIMEOUT = '33s';
const MOST_ATTEMPTS = 5;
const MOST_UNTRUSTED_BYTES = 64 * 1024 * 1024;

export interface Request {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  query?: Record<string, string | undefined>;
  headers?: Record<string, string>;
  body?: string;
  signal?: AbortSignal;
}

export interface ClientOptions {
  userAgent: string;
  /** Ends every request. */
  signal?: AbortSignal;
  /** The user to impersonate. */
  as?: string | undefined;
  /** The person who has signed in to the shared dashboard. `as` goes before it. */
  person?: User;
  /** Asked just before each write is sent. */
  mayWrite?: () => boolean;
  /** The server is whatever a Secret says, and may be no API server at all. */
  isUntrusted?: boolean;
  onRequest?: () => void;
  /** Called once for each request, with 0 when no answer came. */
  onResponse?: (method: string, code: number, tookMs: number) => void;
}

function readText(response: IncomingMessage, mostBytes: number): Promise<string> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    response.on('data', (chunk: Buffer) => {
      chunks.push(chunk);
      if ((bytes += chunk.length) > mostBytes)
        response.destroy(new Error(`it has more than ${mostBytes} bytes`));
    });
    response.on('end', () => resolve(Buffer.concat(chunks).toString()));
    response.on('error', (error) =>
      reject(new ApiError(`the API server's answer was cut: ${error.message}`, 0)),
    );
  });
}

function unreachable(server: URL, { proxy }: Route, error: Error): ApiError {
  const through = proxy ? ` through ${proxy.protocol}//${proxy.host}` : '';
  const cause = error.message || error.name;
  const advice = /self.signed|issuer cert|verify the first/.test(cause)
    ? "; put its CA in the kubeconfig's certificate-authority, or with none there, in the system's store"
    : '';
  return new ApiError(`cannot reach the API server at ${server.origin}${through}: ${cause}${advice}`, 0);
}

/** Raw JSON over pooled connections. Every rejection is an ApiError. */
export class Client {
  constructor(
    readonly connection: Connection,
    private readonly options: ClientOptions,
  ) {}

  /** A client for another cluster, which has this one's name and writes only while this one may. */
  forCluster(connection: Connection, signal: AbortSignal): Client {
    const { userAgent, mayWrite } = this.options;
    return new Client(connection, { userAgent, mayWrite, signal, isUntrusted: true });
  }

  /** The most that one answer, or one event of a watch, may have. */
  get mostBytes(): number {
    return this.options.isUntrusted ? MOST_UNTRUSTED_BYTES : Infinity;
  }

  /** A client on the same connections with some options changed. */
  with(options: Partial<ClientOptions>): Client {
    return new Client(this.connection, { ...this.options, ...options });
  }

  async send(request: Request): Promise<JsonObject> {
    const response = await this.open(
      { ...request, query: { ...request.query, timeout: SERVER_TIMEOUT } },
      DEADLINE_MS,
    );
    const body = tryParseJson(await readText(response, this.mostBytes));
    if (!isObject(body)) throw new ApiError("the API server's answer is not JSON", 0);
    return body;
  }

  /** The successful response, unread. It honours Retry-After, and tries fresh credentials once. */
  async open(request: Request, deadlineMs?: number): Promise<IncomingMessage> {
    const end = performance.now() + (deadlineMs ?? DEADLINE_MS);
    for (let attempt = 1; ; attempt++) {
      const access = this.connection.access();
      const response = await this.#attempt(request, access, end, deadlineMs !== undefined);
      const code = response.statusCode ?? 0;
      if (code < 300) return response;

      const body = tryParseJson(await readText(response, this.mostBytes));
      // The message reaches the Secret's author, who must not read other servers through this process.
      const isQuotable = !this.options.isUntrusted || stringAt(body, 'kind') === 'Status';
      const error = ApiError.from(isQuotable ? body : undefined, code);
      const waitMs = retryAfterMs(response.headers) ?? (code === 429 ? 1000 : undefined);
      // After any other code, a write may have been committed.
      const mayRepeat = code === 429 || (code >= 500 && request.method === 'GET');
      if (code === 401 && attempt === 1) this.#renewCredentials(access, error);
      else if (mayRepeat && waitMs !== undefined) {
        const signal = request.signal ?? this.options.signal ?? new AbortController().signal;
        // The wait comes before giving up too, or the caller's own retry would be sooner than the server asked.
        await sleep(jitter(Math.min(waitMs, 60_000)), signal);
        if (attempt === MOST_ATTEMPTS || performance.now() > end) throw error;
      } else throw error;
    }
  }

  /** The status of one cheap request, which is never repeated: 0 if it failed, and undefined if nothing came in time. */
  async ping(limitMs: number): Promise<number | undefined> {
    const access = this.connection.access();
    // The time that a credential plugin takes is not the server's.
    await access.catch(() => undefined);
    const signal = AbortSignal.timeout(limitMs);
    return this.#attempt(
      { method: 'GET', path: '/version', signal },
      access,
      performance.now() + DEADLINE_MS,
      true,
    ).then(
      (response) => response.on('error', () => undefined).resume().statusCode,
      () => (signal.aborted ? undefined : 0),
    );
  }

  #renewCredentials(access: Promise<Access>, refusal: ApiError): void {
    try {
      this.connection.refused(access);
    } catch (error) {
      throw new ApiError(`${refusal.message}; ${messageOf(error)}`, 401);
    }
  }

  async #attempt(
    request: Request,
    access: Promise<Access>,
    end: number,
    limitBody: boolean,
  ): Promise<IncomingMessage> {
    const { route, authorization, impersonation } = await access.catch((error: unknown) => {
      throw new ApiError(`cannot get credentials for the API server: ${messageOf(error).trim()}`, 401);
    });
    const { as, person, userAgent, mayWrite, onRequest, onResponse } = this.options;
    const { method, body } = request;
    if (method !== 'GET' && mayWrite?.() === false)
      throw new ApiError('this process is no longer the leader', 0);

    const { server } = this.connection;
    const query = Object.entries(request.query ?? {}).flatMap(([name, value]) =>
      value === undefined ? [] : `${name}=${encodeURIComponent(value)}`,
    );
    return new Promise((resolve, reject) => {
      const outgoing = route.request({
        method,
        path: `${server.pathname.replace(/\/$/, '')}${request.path}?${query.join('&')}`,
        headers: {
          ...(authorization !== undefined && { authorization }),
          accept: 'application/json',
          'user-agent': userAgent,
          // The kubeconfig's groups must not add to the rights of an account that we act as.
          ...(as !== undefined ? { 'Impersonate-User': as } : person ? headersFor(person) : impersonation),
          // Node sends no DELETE body without a length, and the preconditions would vanish with it.
          ...(body !== undefined && {
            'content-type': 'application/json',
            'content-length': Buffer.byteLength(body),
          }),
          ...request.headers,
        },
      });
      onRequest?.();
      const began = performance.now();
      let settled = false;
      const settle = (code: number) => {
        if (!settled) onResponse?.(method, code, performance.now() - began);
        settled = true;
      };
      const cleanUp = () => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', abort);
      };
      // It does not wait for the request's own error, which never comes while a proxy keeps it without a socket.
      const fail = (error: Error) => {
        cleanUp();
        settle(0);
        outgoing.destroy(error);
        reject(unreachable(server, route, error));
      };
      const timer = setTimeout(() => fail(new Error('no answer in time')), end - performance.now());
      // Node's own `signal` option costs more: it adds a dozen stream listeners to each request.
      const signal = request.signal ?? this.options.signal;
      const abort = () => fail(new Error('the request was aborted'));
      signal?.addEventListener('abort', abort);
      if (signal?.aborted) abort();
      outgoing.on('close', cleanUp).on('error', fail);
      outgoing.on('response', (response) => {
        const code = response.statusCode ?? 0;
        if (!limitBody && code < 300) clearTimeout(timer);
        settle(code);
        resolve(response);
      });
      // Along with a string, Node would encode the headers as UTF-8 once more.
      outgoing.end(person && body ? Buffer.from(body) : body);
    });
  }
}
