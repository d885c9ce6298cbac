import type { FindLimit } from '../../allowed.ts';
import { type Endpoint, parseEndpoint } from '../../endpoint.ts';
import { NoSuchRepository, NotAllowed } from '../../errors.ts';
import { AppTokens } from '../../http/github-app.ts';
import type { Remote } from '../../remote.ts';
import { converted, spool, type Spooled } from '../../spool.ts';
import type { OnStep } from '../../steps.ts';
import { AppTransport } from './app.ts';
import { HttpTransport } from './http.ts';
import { type Listing, packRequest, type PackRequest, parseListing, parsePack } from './protocol.ts';
import { TooLarge, type Transport } from './transport.ts';

export interface Access {
  findLimit: FindLimit;
  knownHostsFile?: string;
  fetchTimeoutMs: number;
}

/** What a repository offered at one moment, and the way to download from it. */
export interface Offer extends Listing {
  /** What it gives loads as a pack. It may wait in `directory` until then. */
  download: (
    request: PackRequest,
    to: { signal: AbortSignal; directory: string; limit: number },
  ) => Promise<Spooled>;
}

/** For so long after a listing, its redirects and its token are taken to hold. */
const OFFER_MS = 60_000;

/** The far side of one remote. */
export class Server {
  readonly #remote: Remote;
  readonly #access: Access;
  readonly #appTokens = new AppTokens();
  /** The spelling that the server last knew, which spares each poll a failing request. */
  #endpoint: Endpoint | undefined;
  #lastOffer: { download: Offer['download']; time: number } | undefined;

  constructor(remote: Remote, access: Access) {
    this.#remote = remote;
    this.#access = access;
  }

  get url(): string {
    return this.#remote.url;
  }

  /** The way to download what an earlier listing has led to. */
  async reopen(signal: AbortSignal): Promise<Offer['download']> {
    const last = this.#lastOffer;
    const isRecent = last && performance.now() - last.time < OFFER_MS;
    return (isRecent ? last : await this.list(signal, () => undefined)).download;
  }

  async list(signal: AbortSignal, onStep: OnStep): Promise<Offer> {
    const written = parseEndpoint(this.#remote.url);
    const first = this.#endpoint ?? written;
    try {
      return await this.#list(first, signal, onStep);
    } catch (error) {
      const second = first.path === written.path ? otherSpelling(written) : written;
      if (!(error instanceof NoSuchRepository) || this.#access.findLimit(second)) throw error;
      return await this.#list(second, signal, onStep);
    }
  }

  async #list(endpoint: Endpoint, signal: AbortSignal, onStep: OnStep): Promise<Offer> {
    const limit = this.#access.findLimit(endpoint);
    if (limit) throw new NotAllowed(limit);
    const transport = await this.#transport(endpoint);
    const reply = await transport.advertise(signal, onStep);
    const listing = parseListing(reply);
    const download = downloadFrom(
      transport,
      listing.capabilities,
      endpoint.scheme === 'ssh' ? reply.length : 0,
    );
    this.#endpoint = endpoint;
    this.#lastOffer = { download, time: performance.now() };
    return { ...listing, download };
  }

  async #transport(endpoint: Endpoint): Promise<Transport> {
    const { credentials } = this.#remote;
    if (credentials?.type === 'GitHubApp')
      return new AppTransport(
        endpoint,
        { ...this.#remote, credentials },
        this.#access.findLimit,
        this.#appTokens,
      );
    if (endpoint.scheme !== 'ssh') return new HttpTransport(endpoint, this.#remote, this.#access.findLimit);
    // ssh2 costs memory, and many installations never need it.
    const { SshTransport } = await import('./ssh.ts');
    return new SshTransport(endpoint, this.#remote, this.#access.knownHostsFile);
  }
}

/** @param listingBytes What each answer starts with, and does not count. */
function downloadFrom(
  transport: Transport,
  capabilities: Set<string>,
  listingBytes: number,
): Offer['download'] {
  return async (request, { signal, directory, limit }) => {
    const checkSize = (bytes: number) => {
      if (bytes - listingBytes > limit) throw new TooLarge('the download', limit);
    };
    const receive = (reply: AsyncIterable<Buffer>) => spool(reply, directory, checkSize);
    return converted(await transport.upload(packRequest(capabilities, request), signal, receive), parsePack);
  };
}

function otherSpelling(endpoint: Endpoint): Endpoint {
  const path = endpoint.path.replace(/\/+$/, '');
  return { ...endpoint, path: path.endsWith('.git') ? path.slice(0, -4) : `${path || '/'}.git` };
}
