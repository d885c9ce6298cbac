import * as z from 'zod';
import { stringAt } from '../json.ts';
import { Alarm, backoffDelay, type Backoff } from '../runtime/time.ts';
import type { Client } from './client.ts';
import { groupOf } from './meta.ts';
import type { ResourceType } from './objects.ts';

/** After a hint of change: at once, a few more times while the server catches up, then once a minute. */
const REFRESH: Backoff = { firstMs: 100, factor: 4, capMs: 60_000 };

/** After this many, the wait is at its longest. */
const HINTED_REFRESHES = 6;
/** At rest, one refresh in this many asks for the version in place of the kinds. */
const VERSION_EVERY = 5;

const AGGREGATED = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList';

const resource = z.object({
  resource: z.string(),
  responseKind: z.object({ kind: z.string() }).optional(),
  scope: z.string(),
  shortNames: z.array(z.string()).default([]),
  subresources: z
    .array(z.object({ subresource: z.string(), responseKind: z.object({ kind: z.string() }).optional() }))
    .default([]),
});
const version = z.object({
  version: z.string(),
  freshness: z.string().optional(),
  resources: z.array(resource).default([]),
});
const groupList = z.object({
  items: z.array(
    z.object({
      metadata: z.object({ name: z.string().optional() }).optional(),
      versions: z.array(version).default([]),
    }),
  ),
});

export interface ServedKind extends ResourceType {
  kind: string;
  shortNames: string[];
  /** The subresources that answer with another kind, such as `Scale`. A chart can test for those too. */
  subresourceKinds?: string[];
  /** Whether it has the subresource `status`. */
  hasStatus?: boolean;
}

/** What a cluster served at one moment. It is replaced, never changed, so identity tells whether it is current. */
export class Catalog {
  readonly #kinds: Map<string, ServedKind>;
  /** Each `group/version` and `group/version/Kind`, as Helm takes them. */
  readonly apiVersions: string[];

  constructor(
    /** Within a group, the preferred version comes first. */
    readonly kinds: ServedKind[],
    /** Group versions whose aggregated server does not answer. */
    readonly unavailable: string[],
    readonly kubeVersion: string,
  ) {
    this.#kinds = new Map(kinds.map((kind) => [`${kind.apiVersion}/${kind.kind}`, kind]));
    // An API that is down still counts, or its outage would take objects out of a chart and so prune them.
    const versions = new Set([...kinds.map((kind) => kind.apiVersion), ...unavailable]);
    const ofSubresources = kinds.flatMap(({ apiVersion, subresourceKinds = [] }) =>
      subresourceKinds.map((kind) => `${apiVersion}/${kind}`),
    );
    this.apiVersions = [...new Set([...versions, ...this.#kinds.keys(), ...ofSubresources])].sort();
  }

  find(apiVersion: string, kind: string): ServedKind | undefined {
    return this.#kinds.get(`${apiVersion}/${kind}`);
  }

  /** Why `find` gives nothing, and what to do. */
  whyUnknown(apiVersion: string, kind: string): string {
    if (this.unavailable.includes(apiVersion))
      return `the API ${apiVersion} does not answer: check its APIService`;
    const served = this.kinds.filter((other) => other.kind === kind).map((other) => other.apiVersion);
    const advice =
      served.length > 0
        ? `the cluster serves it in ${served.join(', ')}`
        : this.#adviceOnKind(apiVersion, kind);
    return `unknown kind ${kind} in ${apiVersion}: ${advice}`;
  }

  #adviceOnKind(apiVersion: string, kind: string): string {
    const alike = this.kinds.find(
      (other) =>
        other.apiVersion === apiVersion &&
        [other.kind.toLowerCase(), other.plural].includes(kind.toLowerCase()),
    );
    if (alike) return `did you mean ${alike.kind}?`;
    // The group of a CRD has a dot in it.
    return groupOf(apiVersion).includes('.')
      ? 'install its CRD'
      : 'check the spelling of kind and apiVersion';
  }
}

type Groups = Pick<Catalog, 'kinds' | 'unavailable'>;

async function readGroups(client: Client, path: string): Promise<Groups> {
  const parsed = groupList.safeParse(
    await client.send({ method: 'GET', path, headers: { accept: AGGREGATED } }),
  );
  if (!parsed.success)
    throw new Error('The API server has no aggregated discovery: use Kubernetes 1.30 or later.');
  const groups: Groups = { kinds: [], unavailable: [] };
  for (const { metadata, versions } of parsed.data.items) {
    for (const { version, freshness, resources } of versions) {
      const apiVersion = metadata?.name ? `${metadata.name}/${version}` : version;
      if (freshness === 'Stale') groups.unavailable.push(apiVersion);
      for (const { resource: plural, responseKind, scope, shortNames, subresources } of resources) {
        if (!responseKind?.kind) continue;
        groups.kinds.push({
          apiVersion,
          plural,
          kind: responseKind.kind,
          namespaced: scope === 'Namespaced',
          shortNames,
          hasStatus: subresources.some(({ subresource }) => subresource === 'status'),
          subresourceKinds: subresources
            .map((sub) => sub.responseKind?.kind ?? '')
            .filter((kind) => kind && kind !== responseKind.kind),
        });
      }
    }
  }
  return groups;
}

async function readVersion(client: Client): Promise<string> {
  return stringAt(await client.send({ method: 'GET', path: '/version' }), 'gitVersion') ?? '';
}

/** The core group changes only with the server's version. Given `previous`, it takes one request, and returns that when nothing changed. */
export async function readCatalog(client: Client, previous?: Catalog): Promise<Catalog> {
  const named = await readGroups(client, '/apis');
  const before = previous && {
    kinds: previous.kinds.filter((kind) => kind.apiVersion !== 'v1'),
    unavailable: previous.unavailable,
  };
  if (previous && JSON.stringify(before) === JSON.stringify(named)) return previous;
  const [core, version] = await Promise.all([readGroups(client, '/api'), readVersion(client)]);
  return new Catalog([...core.kinds, ...named.kinds], named.unavailable, version);
}

/** Keeps a catalog current. A failed refresh keeps the last one, so that an outage makes no kind unknown. */
export class Discovery {
  #quietRefreshes = Infinity;
  #refreshesAtRest = 0;
  #versionInDoubt = false;
  readonly #alarm: Alarm;

  constructor(
    private readonly client: Client,
    public catalog: Catalog,
    private readonly signal: AbortSignal,
  ) {
    this.#alarm = new Alarm(signal);
  }

  /** Something suggests that the kinds have changed. */
  refreshSoon(): void {
    // A burst of hints leaves the shortest wait alone.
    if (this.#quietRefreshes > 1) this.#alarm.ring();
    this.#quietRefreshes = 0;
  }

  /** The server may have been restarted. A patch release serves the same kinds, so only its version tells. */
  checkVersionSoon(): void {
    this.#versionInDoubt = true;
    this.refreshSoon();
  }

  /** Looks at both the version and the kinds. Returns whether the catalog changed. */
  async refresh(): Promise<boolean> {
    return (await this.#refreshVersion()) || this.#refreshKinds();
  }

  async run(onChange: () => void): Promise<void> {
    for (;;) {
      await this.#alarm.wait(backoffDelay(REFRESH, ++this.#quietRefreshes));
      if (this.signal.aborted) return;
      if (await this.#refreshWhatIsDue()) onChange();
    }
  }

  #refreshWhatIsDue(): Promise<boolean> {
    if (this.#versionInDoubt) return this.refresh();
    // Behind a load balancer, the servers can be replaced with no request failing.
    const atRest = this.#quietRefreshes > HINTED_REFRESHES;
    return atRest && ++this.#refreshesAtRest % VERSION_EVERY === 0
      ? this.#refreshVersion()
      : this.#refreshKinds();
  }

  async #refreshKinds(): Promise<boolean> {
    const before = this.catalog;
    this.catalog = await readCatalog(this.client, before).catch(() => before);
    return this.catalog !== before;
  }

  async #refreshVersion(): Promise<boolean> {
    this.#versionInDoubt = false;
    try {
      if ((await readVersion(this.client)) === this.catalog.kubeVersion) return false;
      this.catalog = await readCatalog(this.client);
      return true;
    } catch {
      this.#versionInDoubt = true;
      return false;
    }
  }
}
