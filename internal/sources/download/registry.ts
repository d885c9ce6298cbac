// Reads one repository of an OCI registry, by the distribution specification.
import * as z from 'zod';
import { MIB } from '../../render/limits.ts';
import { printable, truncate } from '../../text.ts';
import type { FindLimit } from '../allowed.ts';
import { type Endpoint, endpointOf, parseDownloadUrl } from '../endpoint.ts';
import { NotAllowed, NoTls, SourceError } from '../errors.ts';
import { authorizationOf } from '../http/http-request.ts';
import type { Remote } from '../remote.ts';
import { converted, type Spooled } from '../spool.ts';
import { requireDigest, sha256Of } from './downloads.ts';
import { isBelow, loaded, type Reply, requireSuccess, Web, type WebRequest } from './web.ts';

const MANIFEST_TYPES = [
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.docker.distribution.manifest.v2+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
];
const DOCUMENT_BYTES = 4 * MIB;
const MOST_TAGS = 100_000;
const MOST_TAG_PAGES = 1000;
const MOST_LAYERS = 1000;
const MOST_MANIFESTS = 32;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

export const DIGEST = /^sha256:[\da-f]{64}$/;
const annotations = z.record(z.string(), z.string()).default({});
export const layer = z.object({
  mediaType: z.string(),
  digest: z.string().regex(DIGEST),
  size: z.number().min(0),
  annotations,
});
const manifest = z.object({
  config: layer.optional().catch(undefined),
  layers: z.array(layer).min(1).max(MOST_LAYERS),
  annotations,
});
const index = z.object({ manifests: z.array(layer), annotations });
export type Layer = z.infer<typeof layer>;
export type OciManifest = z.infer<typeof manifest>;

interface Grant {
  authorization: string | undefined;
  challenge: string;
  /** Set for a token from the registry's service. */
  expires?: number;
  /** Set where the credentials themselves are sent. */
  login?: string | undefined;
}

function read<T>(schema: z.ZodType<T>, { body }: Reply<Buffer>, complaint: string): T {
  try {
    return schema.parse(JSON.parse(body.toString()));
  } catch {
    throw new SourceError(complaint);
  }
}

function nextQuery({ headers, url }: Reply<Buffer>): string | undefined {
  const next = /<([^>]*)>;\s*rel="?next/.exec(String(headers.link))?.[1];
  return next ? parseDownloadUrl(next, url).search : undefined;
}

export class Registry {
  readonly name: string;
  readonly #endpoint: Endpoint;
  readonly #root: URL;
  #grant: Grant | undefined;

  /** @param url `oci://host/name`. */
  constructor(
    url: URL,
    private readonly remote: Remote,
    private readonly web: Web,
    findLimit: FindLimit,
  ) {
    const endpoint = (this.#endpoint = endpointOf(url));
    this.name = url.pathname.replace(/^\/+|\/+$/g, '').replace(/\/+/g, '/');
    if (!/^[a-z\d][\w.-]*(\/[a-z\d][\w.-]*)*$/.test(this.name))
      throw new SourceError('the URL must be oci://host/path in lower case, with no tag or digest in it');
    const limit = findLimit(endpoint);
    if (limit) throw new NotAllowed(limit, `oci://${url.host}/${this.name}`);
    const host = /^(index\.)?docker\.io$/.test(url.host) ? 'registry-1.docker.io' : url.host;
    this.#root = new URL(`https://${host}/v2/${this.name}/`);
  }

  /** A cloud's token is renewed while this lasts. */
  get #credentials(): string | undefined {
    return authorizationOf(this.#endpoint, this.remote);
  }

  async tags(signal: AbortSignal): Promise<string[]> {
    const tags: string[] = [];
    const page = z.object({ tags: z.array(z.string()).nullish() });
    for (let path: string | undefined = 'tags/list?n=1000', pages = 1; path; pages++) {
      const reply: Reply<Buffer> = requireSuccess(
        await this.#get(path, { signal, limit: DOCUMENT_BYTES }).then(loaded),
        `repository ${this.name}`,
      );
      for (const tag of read(page, reply, 'the list of tags cannot be read; check that this is a registry')
        .tags ?? [])
        tags.push(tag);
      if (tags.length > MOST_TAGS || pages > MOST_TAG_PAGES)
        throw new SourceError(
          `the repository has more than ${MOST_TAGS} tags or ${MOST_TAG_PAGES} pages of them; give an exact version`,
        );
      const next = nextQuery(reply);
      path = next === undefined ? undefined : `tags/list${next}`;
    }
    return tags;
  }

  /** What a tag points at now. Hosted registries do not count this request against their limits. */
  async digestOf(tag: string, signal: AbortSignal): Promise<string> {
    if (DIGEST.test(tag)) return tag;
    if (!/^\w[\w.-]{0,127}$/.test(tag))
      throw new SourceError(`"${truncate(printable(tag), 100)}" is no tag, sha256: digest or semver: range`);
    const digest = (await this.#manifest(tag, signal, 'HEAD')).headers['docker-content-digest'];
    return typeof digest === 'string' && DIGEST.test(digest)
      ? digest
      : sha256Of((await this.#manifest(tag, signal)).body);
  }

  /** @param isWanted Chooses among the manifests of an index. */
  async manifest(
    digest: string,
    signal: AbortSignal,
    isWanted: (one: OciManifest) => boolean = () => true,
  ): Promise<OciManifest> {
    const top = await this.#document(digest, signal);
    if ('layers' in top) return top;
    // Docker lists an attestation beside what it attests.
    const listed = top.manifests.filter(({ annotations }) => !annotations['vnd.docker.reference.type']);
    if (listed.length > MOST_MANIFESTS)
      throw new SourceError(`it is an index of more than ${MOST_MANIFESTS} manifests`);
    const byContent = new Map<string, OciManifest>();
    for (const entry of listed) {
      const inner = await this.#document(entry.digest, signal);
      if ('layers' in inner && isWanted(inner))
        byContent.set(inner.layers.map((one) => one.digest).join(), inner);
    }
    const [only, other] = byContent.values();
    if (!only || other)
      throw new SourceError(
        `it is an index in which ${byContent.size} different manifests fit, and not one; name one by its own tag or digest`,
      );
    return { ...only, annotations: { ...top.annotations, ...only.annotations } };
  }

  async #document(digest: string, signal: AbortSignal) {
    const reply = await this.#manifest(digest, signal);
    requireDigest(reply.body, digest, 'manifest');
    return read(
      z.union([manifest, index]),
      reply,
      `it has not 1 to ${MOST_LAYERS} layers; push it with helm, flux or oras`,
    );
  }

  async blob({ digest }: Layer, limit: number, signal: AbortSignal): Promise<Spooled> {
    const { body } = requireSuccess(await this.#get(`blobs/${digest}`, { signal, limit }), 'layer');
    return converted(body, (bytes) => requireDigest(bytes, digest, 'layer'));
  }

  /** A manifest or index that need not exist, with the query of its next page. */
  async find(path: string, signal: AbortSignal, absent = [404]) {
    const request = { signal, limit: DOCUMENT_BYTES, headers: { accept: MANIFEST_TYPES.join() } };
    const reply = await this.#get(path, request).then(loaded);
    if (absent.includes(reply.status)) return undefined;
    return { body: requireSuccess(reply, `signatures in ${this.name}`).body, next: nextQuery(reply) };
  }

  async #manifest(reference: string, signal: AbortSignal, method?: 'HEAD'): Promise<Reply<Buffer>> {
    const request = { signal, method, limit: DOCUMENT_BYTES, headers: { accept: MANIFEST_TYPES.join() } };
    return loaded(
      requireSuccess(await this.#get(`manifests/${reference}`, request), `${this.name}:${reference}`),
    );
  }

  async #get(path: string, request: WebRequest): Promise<Reply> {
    const root = this.#root;
    const send = () =>
      this.web.get(new URL(path, root), { ...request, authorization: this.#grant?.authorization }, (url) =>
        isBelow(url, root),
      );
    const isRenewed = (this.#grant?.login ?? this.#credentials) !== this.#credentials;
    if (this.#grant && (isRenewed || Date.now() >= (this.#grant.expires ?? Infinity)))
      await this.#logIn(this.#grant.challenge, request.signal);
    const used = this.#grant;
    const reply = await send().catch((error: unknown) => {
      // As for Docker, only a registry on this machine may do without TLS.
      if (!(error instanceof NoTls) || !LOOPBACK.test(root.hostname)) throw error;
      root.protocol = 'http:';
      return send();
    });
    // ECR Public answers an expired token with 400, and no challenge.
    const mayBeExpired =
      used?.expires !== undefined && reply.status >= 400 && ![404, 429].includes(reply.status);
    if ((reply.status !== 401 && !mayBeExpired) || reply.url.origin !== root.origin) return reply;
    await this.#logIn(reply.headers['www-authenticate'] ?? used?.challenge ?? '', request.signal);
    // An anonymous token is no credential.
    return { ...(await send()), hadCredentials: this.#credentials !== undefined };
  }

  async #logIn(challenge: string, signal: AbortSignal): Promise<void> {
    // After a failure the registry is asked anew, since it may name another service by then.
    this.#grant = undefined;
    this.#grant = { challenge, ...(await this.#answer(challenge, signal)) };
  }

  /** The credentials themselves, or a token from the service that the registry names for that. */
  async #answer(challenge: string, signal: AbortSignal): Promise<Omit<Grant, 'challenge'>> {
    const field = (name: string) => new RegExp(`\\b${name}="([^"]*)"`, 'i').exec(challenge)?.[1];
    const realm = /^bearer/i.test(challenge) && field('realm');
    if (!realm || this.#credentials?.startsWith('Bearer'))
      return { authorization: this.#credentials, login: this.#credentials };
    const root = this.#root;
    const url = parseDownloadUrl(realm, root);
    if (root.protocol === 'https:' && url.protocol !== 'https:')
      throw new SourceError('the registry names a token service without TLS, which is refused');
    if (this.remote.identity && url.origin !== root.origin)
      throw new SourceError(
        "the registry names a token service on another host, which gets no cloud's token",
      );
    url.searchParams.set('service', field('service') ?? root.host);
    url.searchParams.set('scope', `repository:${this.name}:pull`);
    const request = { signal, limit: DOCUMENT_BYTES, authorization: this.#credentials };
    const reply = await this.web.get(
      url,
      request,
      (other) => other.href === url.href && url.origin === root.origin,
    );
    const word = z.string().regex(/^[!-~]+$/);
    const answer = z
      .union([z.object({ token: word }), z.object({ access_token: word })])
      .and(z.object({ expires_in: z.number().catch(Infinity) }));
    const granted = read(
      answer,
      requireSuccess(await loaded(reply), `repository ${this.name}`),
      "the registry's token service gave no token",
    );
    return {
      authorization: `Bearer ${'token' in granted ? granted.token : granted.access_token}`,
      // A little early, so that it does not expire on its way.
      expires: Date.now() + granted.expires_in * 900,
    };
  }
}
