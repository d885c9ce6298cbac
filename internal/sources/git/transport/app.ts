import type { FindLimit } from '../../allowed.ts';
import type { Endpoint } from '../../endpoint.ts';
import { SourceError, Unauthorized } from '../../errors.ts';
import { AppNotInstalled, type AppTokens, gitHubApi, type TokenScope } from '../../http/github-app.ts';
import { HttpError } from '../../http/json-request.ts';
import type { GitHubApp, Remote } from '../../remote.ts';
import type { Spooled } from '../../spool.ts';
import type { OnStep } from '../../steps.ts';
import { pathSegments } from '../url.ts';
import { HttpTransport } from './http.ts';
import type { Receive, Transport } from './transport.ts';

/** Git over HTTP as a GitHub App. Where the App is not installed, as on a public base of someone else's, it has no login. */
export class AppTransport implements Transport {
  readonly #scope: TokenScope;
  #http: HttpTransport | undefined;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly remote: Remote & { credentials: GitHubApp },
    private readonly findLimit: FindLimit,
    private readonly tokens: AppTokens,
  ) {
    const { scheme, host, port, path } = endpoint;
    const repository = pathSegments(path);
    if (scheme === 'ssh' || repository.length !== 2)
      throw new SourceError('a GitHub App needs a URL of the form https://host/owner/repository');
    this.#scope = {
      app: remote.credentials,
      api: gitHubApi(new URL(`${scheme}://${host}:${port}`)),
      repository,
      permissions: { contents: 'read' },
      caCertificate: remote.caCertificate,
    };
  }

  async advertise(signal: AbortSignal, onStep: OnStep): Promise<Buffer> {
    onStep('connecting');
    const token = await this.tokens.get(this.#scope, signal).catch((error: unknown) => {
      throw error instanceof HttpError && error.reply.status === 401
        ? new Unauthorized(error.message)
        : error;
    });
    const credentials = token
      ? ({ type: 'HTTPBasicAuth', userPassword: `x-access-token:${token}` } as const)
      : undefined;
    this.#http = new HttpTransport(this.endpoint, { ...this.remote, credentials }, this.findLimit);
    return this.#http.advertise(signal, onStep).catch((error: unknown) => {
      if (!(error instanceof Unauthorized)) throw error;
      this.tokens.forget(this.#scope);
      throw token ? error : new AppNotInstalled();
    });
  }

  upload(request: Buffer, signal: AbortSignal, receive: Receive<Spooled>): Promise<Spooled> {
    if (!this.#http) throw new Error('a pack was asked for before the references');
    return this.#http.upload(request, signal, receive);
  }
}
