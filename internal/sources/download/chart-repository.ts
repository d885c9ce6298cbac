// A Helm chart repository over HTTP: an index.yaml, and the archives that it names.
import { join } from 'node:path';
import pLimit from 'p-limit';
import { isAtHost } from '../../hosts.ts';
import { remembered } from '../../remember.ts';
import { LIMITS } from '../../render/limits.ts';
import { printable, truncate } from '../../text.ts';
import { requireHighestIn } from '../../versions.ts';
import type { FindLimit } from '../allowed.ts';
import { Batches } from '../batches.ts';
import type { Driver } from '../driver.ts';
import { endpointOf, parseDownloadUrl } from '../endpoint.ts';
import { DamagedClone, SourceError, Unauthorized } from '../errors.ts';
import { SIZE_LIMIT } from '../git/transport/transport.ts';
import { authorizationOf } from '../http/http-request.ts';
import type { ArchiveLogin, Commit, Remote } from '../remote.ts';
import { type Spooled, withLoaded } from '../spool.ts';
import { type ChartRelease, releasesIn } from './chart-index.ts';
import { parseChartReference } from './chart-reference.ts';
import { Downloads, requireDigest, save, sha256Of } from './downloads.ts';
import { chartAt } from './oci.ts';
import { Registry } from './registry.ts';
import { ifChangedSince, isBelow, type Reply, requireSuccess, Web, type WebRequest } from './web.ts';

interface Index {
  digest: string;
  headers: Reply['headers'];
  read: () => Promise<Buffer>;
  /** By chart, for those that were asked for. */
  releases: Map<string, Promise<ChartRelease[]>>;
}

interface Archive {
  body: Spooled;
  /** The digest of its manifest in a registry. */
  manifest?: string;
}

export class ChartRepository {
  readonly #base: URL;
  readonly #authorization: string | undefined;
  readonly #refreshes = new Batches<Index>();
  readonly #archives = new Batches<Commit>();
  /** What each entry of the index led to, which may give no digest, or that of a registry's manifest. */
  readonly #digests = new Map<string, string>();
  /** By the host of a login, whose CA vouches for no other. */
  readonly #webs = new Map<string, Web>();
  #index: Index | undefined;

  constructor(
    private readonly remote: Remote,
    private readonly web: Web,
    private readonly findLimit: FindLimit,
    private readonly downloads: Downloads,
  ) {
    this.#base = parseDownloadUrl(remote.url);
    this.#base.pathname = this.#base.pathname.replace(/\/*$/, '/');
    this.#authorization = authorizationOf(endpointOf(this.#base), remote);
  }

  readonly fetch: Driver['fetch'] = async (reference, signal, onStep) => {
    const { name, range } = parseChartReference(reference);
    onStep('downloading');
    const releases = await this.#releasesOf(
      name,
      await this.#refreshes.join('', signal, (shared) => this.#refresh(shared)),
    );
    if (releases.length === 0) throw new SourceError(`the repository has no chart named ${name}`);
    const version = requireHighestIn(
      range,
      releases.map(({ version }) => version),
      `version of ${name}`,
    );
    const release = releases.find((other) => other.version === version) ?? releases[0];
    if (!release || !/^[\w.+-]{1,128}$/.test(version))
      throw new SourceError(`the index gives ${name} no valid version`);
    return (
      this.#held(reference, release) ??
      this.#archives.join(reference, signal, (shared) => this.#download(reference, release, shared))
    );
  };

  #get(url: URL, request: WebRequest): Promise<Reply> {
    const base = this.#base;
    const authorization = url.origin === base.origin ? this.#authorization : undefined;
    const isCovered = (other: URL) => isBelow(other, base) && !this.findLimit(endpointOf(base));
    return this.web.get(url, { ...request, authorization }, isCovered);
  }

  /** The repository's query, which may be a signature, goes with every URL that is relative to it. */
  #urlOf(written: string): URL {
    const url = parseDownloadUrl(written, this.#base);
    if (!URL.canParse(written) && url.origin === this.#base.origin) url.search ||= this.#base.search;
    return url;
  }

  async #refresh(signal: AbortSignal): Promise<Index> {
    const known = this.#index;
    const headers = { 'accept-encoding': 'gzip', ...(known && ifChangedSince(known.headers)) };
    const reply = await this.#get(this.#urlOf('index.yaml'), { signal, limit: SIZE_LIMIT, headers });
    if (known && reply.status === 304) return known;
    return withLoaded(requireSuccess(reply, 'index.yaml').body, async (bytes) => {
      const digest = sha256Of(bytes);
      const read =
        known?.digest === digest ? known.read : await save(join(this.downloads.directory, 'index'), bytes);
      const releases = known?.digest === digest ? known.releases : new Map<string, Promise<ChartRelease[]>>();
      return (this.#index = { digest, headers: reply.headers, read, releases });
    });
  }

  #releasesOf(name: string, index: Index): Promise<ChartRelease[]> {
    const read = () =>
      index.read().catch(() => {
        this.#index = undefined;
        throw new DamagedClone();
      });
    // One at a time, so that many charts of one repository do not each hold its index in memory.
    const releases = index.releases.get(name) ?? oneIndexAtATime(async () => releasesIn(await read(), name));
    index.releases.set(name, releases);
    return releases;
  }

  #held(reference: string, release: ChartRelease): Commit | undefined {
    const digest =
      parseChartReference(reference).digest ?? this.#digests.get(keyOf(release)) ?? digestIn(release);
    return this.downloads.held(reference, `${release.version}@${digest ?? ''}`);
  }

  /** @param url `oci://host/name`, perhaps with `:tag` or `@digest`. */
  async #fromRegistry(url: URL, remote: Remote, web: Web, version: string, signal: AbortSignal) {
    const [, path = '', tag = version, exact] = /^([^:@]*)(?::([^@]*))?(?:@(.*))?$/.exec(url.pathname) ?? [];
    const registry = new Registry(new URL(`oci://${url.host}${path}`), remote, web, this.findLimit);
    const manifest = await registry.digestOf(exact ?? tag.replaceAll('+', '_'), signal);
    const { layer } = await chartAt(registry, manifest, `version ${version}`, signal);
    return { body: await registry.blob(layer, LIMITS.fileBytes, signal), manifest };
  }

  async #archiveAt(url: URL, version: string, signal: AbortSignal): Promise<Archive> {
    const login = this.remote.archiveLogins?.find(({ host }) => isAtHost(url.href, host));
    if (login) return this.#withLogin(login, url, version, signal);
    if (url.protocol !== 'oci:')
      return requireSuccess(await this.#get(url, { signal, limit: LIMITS.fileBytes }), titleOf(version));
    const [ours, theirs] = [endpointOf(this.#base), endpointOf(url)];
    const isSameServer = ours.host === theirs.host && ours.port === theirs.port;
    const remote = { ...this.remote, credentials: isSameServer ? this.remote.credentials : undefined };
    return this.#fromRegistry(url, remote, this.web, version, signal);
  }

  async #withLogin(login: ArchiveLogin, url: URL, version: string, signal: AbortSignal): Promise<Archive> {
    const { host, failure, credentials, caCertificate = this.remote.caCertificate } = login;
    if (failure) throw new SourceError(failure);
    const remote = { url: url.href, credentials, caCertificate };
    const web = remembered(this.#webs, host, () => new Web(remote, this.findLimit, this.downloads.directory));
    try {
      if (url.protocol === 'oci:') return await this.#fromRegistry(url, remote, web, version, signal);
      const authorization = authorizationOf(endpointOf(url), remote);
      const reply = await web.get(url, { signal, limit: LIMITS.fileBytes, authorization });
      return requireSuccess(reply, titleOf(version));
    } catch (error) {
      // Otherwise the index's own Secret would get the blame.
      if (!(error instanceof Unauthorized)) throw error;
      throw new SourceError(`${error.message}. The credentials are those of spec.logins for ${host}`);
    }
  }

  async #download(reference: string, release: ChartRelease, signal: AbortSignal): Promise<Commit> {
    const { version, urls, created } = release;
    const held = this.#held(reference, release);
    if (held) return held;
    const { name, digest: pinned } = parseChartReference(reference);
    const what = titleOf(version);
    const { body, manifest } = await this.#archiveAt(this.#urlOf(urls[0] ?? ''), version, signal);
    return withLoaded(body, (bytes) => {
      const [actual, listed] = [sha256Of(bytes), digestIn(release)];
      if (pinned) requireDigest(bytes, pinned, what);
      else if (!listed || listed === actual || listed === manifest) this.#digests.set(keyOf(release), actual);
      else
        throw new SourceError(
          `the ${what} does not match its digest in the index, ${truncate(printable(listed), 80)}. If you trust the archive, set the chart's version to ${version}@${actual}`,
        );
      const commit = {
        sha: `${version}@${actual}`,
        subject: `${name} ${version}`,
        time: Date.parse(created ?? '') || Date.now(),
      };
      return this.downloads.add(reference, commit, [{ bytes, archive: 'chart' }]);
    });
  }
}

const titleOf = (version: string) => `archive of version ${version}`;
const digestIn = ({ digest }: ChartRelease) =>
  digest ? `sha256:${digest.replace(/^sha256:/, '').toLowerCase()}` : undefined;
const keyOf = ({ version, digest, urls }: ChartRelease) => [version, digest, ...urls].join();

const oneIndexAtATime = pLimit(1);
