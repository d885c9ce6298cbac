import type { IncomingMessage } from 'node:http';
import { trustOnly } from '../../../net/trust.ts';
import type { FindLimit } from '../../allowed.ts';
import { type Endpoint, parseEndpoint } from '../../endpoint.ts';
import { connectionError, NoSuchRepository, SourceError, Unauthorized } from '../../errors.ts';
import {
  authorizationOf,
  certificatesOf,
  type HttpRequest,
  MAX_REDIRECTS,
  proxyRefusal,
  REDIRECTS,
  send,
} from '../../http/http-request.ts';
import type { Remote } from '../../remote.ts';
import type { Spooled } from '../../spool.ts';
import type { OnStep } from '../../steps.ts';
import { readReply, type Receive, type Transport } from './transport.ts';

const DISCOVERY = '/info/refs?service=git-upload-pack';

/** Git's smart HTTP protocol. */
export class HttpTransport implements Transport {
  readonly #start: URL;
  readonly #authorization: string | undefined;
  readonly #authorities: string[] | undefined;
  readonly #findLimit: FindLimit;
  /** Where the last discovery ended. A POST is never redirected, so it goes straight there. */
  #resolved: URL;

  constructor(endpoint: Endpoint, remote: Remote, findLimit: FindLimit) {
    this.#start = this.#resolved = urlOf(endpoint);
    this.#authorization = authorizationOf(endpoint, remote);
    this.#authorities = certificatesOf(remote);
    this.#findLimit = findLimit;
  }

  async advertise(signal: AbortSignal, onStep: OnStep): Promise<Buffer> {
    let base = this.#start;
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const url = below(base, DISCOVERY);
      onStep('connecting');
      const response = await this.#send({ url, headers: {}, signal, onSent: () => onStep('listing') });
      const { location } = response.headers;
      if (location === undefined || !REDIRECTS.includes(response.statusCode ?? 0)) {
        const reply = await this.#read(response, url, 'advertisement', readReply);
        this.#resolved = base;
        return reply;
      }
      response.destroy();
      base = this.#follow(url, location);
    }
    throw new SourceError(
      `the server redirects more than ${MAX_REDIRECTS} times; use the repository's final URL`,
    );
  }

  async upload(body: Buffer, signal: AbortSignal, receive: Receive<Spooled>): Promise<Spooled> {
    const url = below(this.#resolved, '/git-upload-pack');
    const headers = {
      'content-type': 'application/x-git-upload-pack-request',
      'content-length': String(body.length),
      accept: 'application/x-git-upload-pack-result',
    };
    return this.#read(await this.#send({ url, headers, body, signal }), url, 'result', receive);
  }

  #send(request: HttpRequest): Promise<IncomingMessage> {
    const authorization = request.url.origin === this.#start.origin ? this.#authorization : undefined;
    // Some hosts serve Git only to an agent whose name starts with "git/".
    const headers = { ...request.headers, 'user-agent': 'git/gittrack', 'cache-control': 'no-cache' };
    const authorities = this.#authorities;
    return send({
      ...request,
      trust: authorities && (() => trustOnly(authorities)),
      headers: authorization ? { ...headers, authorization } : headers,
    });
  }

  #follow(from: URL, location: string): URL {
    const to = URL.canParse(location, from.href) ? new URL(location, from) : undefined;
    if (!to || !/^https?:$/.test(to.protocol) || !to.pathname.endsWith('/info/refs')) throw loginPage();
    if (from.protocol === 'https:' && to.protocol === 'http:') {
      throw new SourceError(
        "the server redirects from HTTPS to HTTP, which is refused; use the repository's final URL",
      );
    }
    const endpoint = parseEndpoint(to.origin + to.pathname.slice(0, -'/info/refs'.length));
    const limit = this.#findLimit(endpoint);
    if (limit)
      throw new SourceError(
        `the server redirects to a URL that ${limit.name} does not allow; ${limit.advice}`,
      );
    return urlOf(endpoint);
  }

  async #read<T>(
    response: IncomingMessage,
    url: URL,
    kind: 'advertisement' | 'result',
    receive: Receive<T>,
  ): Promise<T> {
    try {
      if (response.statusCode !== 200) throw this.#refusal(response.statusCode ?? 0, url);
      const type = response.headers['content-type']?.toLowerCase() ?? '';
      if (type.includes('html')) throw loginPage();
      if (!type.startsWith(`application/x-git-upload-pack-${kind}`)) {
        throw new SourceError(
          "the server does not speak Git's smart HTTP protocol at this URL; check the URL",
        );
      }
      return await receive(response);
    } catch (error) {
      response.destroy();
      throw error instanceof SourceError ? error : connectionError(error);
    }
  }

  #refusal(status: number, url: URL): SourceError {
    if (status === 404 || status === 410) return new NoSuchRepository();
    if (status === 407) return proxyRefusal(status);
    // Azure DevOps sends its sign-in page with this status.
    if (status === 203) return loginPage();
    if (status === 429) return new SourceError('the server limits our requests (HTTP 429); poll less often');
    if (status !== 401 && status !== 403) {
      return new SourceError(
        `the server answered HTTP ${status}; if this lasts, see the log of the Git server`,
      );
    }
    if (this.#authorization === undefined) {
      return new Unauthorized(
        `the server asks for credentials (HTTP ${status}); check the URL, or add a deployKey of type HTTPBasicAuth`,
      );
    }
    if (url.origin !== this.#start.origin) {
      return new SourceError(
        "the server redirects to another origin, which asks for credentials and is not given ours; use the repository's final URL",
      );
    }
    return new Unauthorized(
      `the server rejected the credentials (HTTP ${status}); check that the password or token is valid and may read the repository`,
    );
  }
}

function loginPage(): SourceError {
  return new Unauthorized(
    'the server answers with a web page, perhaps a login page, in place of Git; check the URL and the credentials',
  );
}

function urlOf({ scheme, host, port, path }: Endpoint): URL {
  return new URL(`${scheme}://${host}:${port}${path}`);
}

function below(base: URL, suffix: string): URL {
  return new URL(base.href.replace(/\/+$/, '') + suffix);
}
