import type { AllowList } from '../../allowed.ts';
import { type Endpoint, parseEndpoint } from '../../endpoint.ts';
import { NoSuchRepository, NotAllowed } from '../../errors.ts';
import { AppTokens } from '../../github-app.ts';
import type { Remote } from '../../remote.ts';
import type { OnStep } from '../../steps.ts';
import { AppTransport } from './app.ts';
import { HttpTransport } from './http.ts';
import { type Listing, packRequest, type PackRequest, parseListing, parsePack } from './protocol.ts';
import type { Transport } from './transport.ts';

export interface Access {
  allows: AllowList;
  knownHostsFile?: string;
}

/** What a repository offered at one moment, and the way to download from it. */
export interface Offer extends Listing {
  download(request: PackRequest, signal: AbortSignal): Promise<Buffer>;
}

/** The far side of one remote. */
export class Server {
  readonly #remote: Remote;
  readonly #access: Access;
  readonly #appTokens = new AppTokens();
  /** The spelling that the server last knew, which spares each poll a failing request. */
  #endpoint: Endpoint | undefined;

  constructor(remote: Remote, access: Access) {
    this.#remote = remote;
    this.#access = access;
  }

  async list(signal: AbortSignal, onStep: OnStep): Promise<Offer> {
    const written = parseEndpoint(this.#remote.url);
    const first = this.#endpoint ?? written;
    try {
      return await this.#list(first, signal, onStep);
    } catch (error) {
      const second = first.path === written.path ? otherSpelling(written) : written;
      if (!(error instanceof NoSuchRepository) || !this.#access.allows(second)) throw error;
      return await this.#list(second, signal, onStep);
    }
  }

  async #list(endpoint: Endpoint, signal: AbortSignal, onStep: OnStep): Promise<Offer> {
    if (!this.#access.allows(endpoint)) throw new NotAllowed();
    const transport = await this.#transport(endpoint);
    const listing = parseListing(await transport.advertise(signal, onStep));
    this.#endpoint = endpoint;
    return {
      ...listing,
      download: async (request, signal) =>
        parsePack(await transport.upload(packRequest(listing, request), signal)),
    };
  }

  async #transport(endpoint: Endpoint): Promise<Transport> {
    const { credentials } = this.#remote;
    if (credentials?.type === 'GitHubApp')
      return new AppTransport(
        endpoint,
        { ...this.#remote, credentials },
        this.#access.allows,
        this.#appTokens,
      );
    if (endpoint.scheme !== 'ssh') return new HttpTransport(endpoint, this.#remote, this.#access.allows);
    // ssh2 costs memory, and many installations never need it.
    const { SshTransport } = await import('./ssh.ts');
    return new SshTransport(endpoint, this.#remote, this.#access.knownHostsFile);
  }
}

function otherSpelling(endpoint: Endpoint): Endpoint {
  const path = endpoint.path.replace(/\/+$/, '');
  return { ...endpoint, path: path.endsWith('.git') ? path.slice(0, -4) : `${path || '/'}.git` };
}
