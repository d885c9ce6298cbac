// Plain HTTP for charts, artifacts and files. Every URL passes the allow list here, and so does each redirect.
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import type { SecureContext } from 'node:tls';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { retryAfterMs } from '../../net/retry-after.ts';
import { trustSystem } from '../../net/trust.ts';
import { MIB } from '../../render/limits.ts';
import { instant, instantIn } from '../../runtime/clock.ts';
import { truncate } from '../../text.ts';
import type { FindLimit } from '../allowed.ts';
import { endpointOf, parseDownloadUrl } from '../endpoint.ts';
import { connectionError, NotAllowed, SourceError, Unauthorized } from '../errors.ts';
import { displayUrl } from '../git/url.ts';
import { certificatesOf, MAX_REDIRECTS, proxyRefusal, REDIRECTS, send } from '../http/http-request.ts';
import type { Remote } from '../remote.ts';
import { converted, inMemory, spool, type Spooled } from '../spool.ts';

export interface WebRequest {
  signal: AbortSignal;
  /** The most bytes of the body. */
  limit: number;
  method?: 'HEAD';
  headers?: Record<string, string | undefined>;
  /** Goes to the first URL's own scheme, host and port, and to no other. */
  authorization?: string | undefined;
}

export interface Reply<Body = Spooled> {
  status: number;
  headers: IncomingHttpHeaders;
  /** Empty unless the status is 200. */
  body: Body;
  /** Where the redirects ended. */
  url: URL;
  hadCredentials: boolean;
}

const tooLarge = (limit: number) =>
  new SourceError(`the download is larger than the limit of ${limit / MIB} MiB`);

const LONGEST_PAUSE_MS = 3_600_000;

/** About what gzip makes of YAML. */
const GZIP_RATIO = 10;

async function receiveBody(
  response: IncomingMessage,
  { limit, headers }: WebRequest,
  directory: string,
): Promise<Spooled> {
  const checkSize = (size: number) => {
    if (size > limit) throw tooLarge(limit);
  };
  checkSize(Number(response.headers['content-length']));
  const body = await spool(response, directory, checkSize);
  // Some servers say this of every `.tgz`, so it counts only where it was asked for.
  if (!headers?.['accept-encoding'] || response.headers['content-encoding'] !== 'gzip') return body;
  return converted({ ...body, size: body.size * GZIP_RATIO }, (bytes) =>
    promisify(gunzip)(bytes, { maxOutputLength: limit }).catch((error: unknown) => {
      throw error instanceof RangeError ? tooLarge(limit) : new SourceError("the server's reply is corrupt");
    }),
  );
}

/** For a reply with a small limit. */
export async function loaded(reply: Reply): Promise<Reply<Buffer>> {
  return { ...reply, body: await reply.body.load() };
}

/** @param what Names what was asked for, as in "index.yaml". */
export function requireSuccess<Body>(reply: Reply<Body>, what: string): Reply<Body> {
  const { status, hadCredentials } = reply;
  if (status === 200) return reply;
  if (status === 404 || status === 410) throw new SourceError(`the server has no ${what} (HTTP ${status})`);
  if (status === 407) throw proxyRefusal(status);
  if (status === 429) throw new SourceError('the server limits our requests (HTTP 429); poll less often');
  if (status !== 401 && status !== 403)
    throw new SourceError(`the server answered HTTP ${status} for the ${what}`);
  if (hadCredentials)
    throw new Unauthorized(
      `the server rejected the credentials (HTTP ${status}); check that they are valid and may read the ${what}`,
    );
  throw new SourceError(
    `the server asks for credentials for the ${what} (HTTP ${status}), and the track has none for ${reply.url.host}`,
  );
}

export class Web {
  readonly #authorities: string[] | undefined;
  #trust: SecureContext | undefined;
  /** By origin, a server that has answered with Retry-After. */
  readonly #pauses = new Map<string, { status: number; until: number }>();

  constructor(
    remote: Remote,
    private readonly findLimit: FindLimit,
    private readonly directory: string,
  ) {
    this.#authorities = certificatesOf(remote);
  }

  /** @param isCovered Whether a URL is part of a repository that is allowed as a whole. */
  async get(first: URL, request: WebRequest, isCovered: (url: URL) => boolean = () => false): Promise<Reply> {
    for (let url = first, redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      if (!/^https?:$/.test(url.protocol))
        throw new SourceError('the server points to a URL that is not HTTP');
      const limit = !isCovered(url) && this.findLimit(endpointOf(url));
      if (limit)
        throw new NotAllowed(
          limit,
          truncate(displayUrl(url.href), 200) + (redirects > 0 ? ', to which the server redirects' : ''),
        );
      const authorization = url.origin === first.origin ? request.authorization : undefined;
      const { location, ...reply } = this.#refusalBy(url) ?? (await this.#send(url, request, authorization));
      if (location === undefined) return { ...reply, url, hadCredentials: authorization !== undefined };
      const next = parseDownloadUrl(location, url);
      if (url.protocol === 'https:' && next.protocol === 'http:')
        throw new SourceError('the server redirects from HTTPS to HTTP, which is refused');
      url = next;
    }
    throw new SourceError(`the server redirects more than ${MAX_REDIRECTS} times`);
  }

  /** The server's last answer stands for as long as it has asked to be left alone. */
  #refusalBy({ origin }: URL) {
    const { status = 0, until = 0 } = this.#pauses.get(origin) ?? {};
    return instant() < until
      ? { status, headers: {}, body: inMemory(Buffer.alloc(0)), location: undefined }
      : undefined;
  }

  async #send(url: URL, request: WebRequest, authorization: string | undefined) {
    const { signal, method } = request;
    const authorities = this.#authorities;
    const given = Object.entries({ ...request.headers, authorization, 'user-agent': 'gittrack' });
    const response = await send({
      url,
      method,
      signal,
      headers: Object.fromEntries(
        given.flatMap(([name, value]) => (value === undefined ? [] : [[name, value] as const])),
      ),
      // A private repository may keep its archives with a public host, so the system's authorities count too.
      trust: authorities && (() => (this.#trust ??= trustSystem(authorities))),
    });
    const { statusCode: status = 0, headers } = response;
    const pauseMs = [429, 503].includes(status) && retryAfterMs(headers);
    if (pauseMs)
      this.#pauses.set(url.origin, { status, until: instantIn(Math.min(pauseMs, LONGEST_PAUSE_MS)) });
    try {
      const body =
        status === 200 ? await receiveBody(response, request, this.directory) : inMemory(Buffer.alloc(0));
      return { status, headers, body, location: REDIRECTS.includes(status) ? headers.location : undefined };
    } catch (error) {
      throw error instanceof SourceError ? error : connectionError(error);
    } finally {
      response.destroy();
    }
  }
}

/** Whether the URL is under the folder, in a way that no server can read otherwise. */
export function isBelow(url: URL, folder: URL): boolean {
  return (
    url.origin === folder.origin &&
    url.pathname.startsWith(folder.pathname) &&
    !/%(2[ef5]|5c)|\/\.\./i.test(url.pathname)
  );
}

/** The headers that ask for a reply only if it differs from this one. */
export function ifChangedSince({ etag, date = '', 'last-modified': modified = '' }: IncomingHttpHeaders) {
  // A time has whole seconds, so it would hide a second change within the second of the reply.
  const isSettled = Date.parse(date) - Date.parse(modified) >= 1000;
  return etag ? { 'if-none-match': etag } : { 'if-modified-since': isSettled ? modified : undefined };
}
