// Resets a cluster in etcd, below the API server, where no finalizer, webhook or grace period is in the way.
import { Client } from '../../../hack/control-plane/index.ts';
import { installCrds } from '../../../hack/control-plane/crds.ts';
import type { Servers } from '../../../hack/control-plane/servers.ts';
import { eventually } from '../../../hack/eventually.ts';

const MAX_OPERATIONS_PER_TRANSACTION = 128;
const API_SERVICES = '/registry/apiregistration.k8s.io/';
const CRDS = '/registry/apiextensions.k8s.io/';
/** The API server writes these by itself, also while the cluster is at rest. */
const SERVERS_OWN = /^\/registry\/(leases\/kube-system\/apiserver-|masterleases\/|peerserverleases\/)/;
/** What a controller lists as it starts, and what decides how the server treats a request. */
const CACHED = [
  '/api/v1/namespaces',
  '/apis/apiextensions.k8s.io/v1/customresourcedefinitions',
  '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations',
  '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations',
  '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings',
  ...['gittracks', 'gittrackobjects'].flatMap((plural) =>
    [plural, `cluster${plural}`].map((name) => `/apis/faros.pusher.com/v1alpha1/${name}`),
  ),
];

async function etcd({ etcdUrl }: Servers, call: string, body) {
  const response = await fetch(`${etcdUrl}/v3/kv/${call}`, { method: 'POST', body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`etcd refused a ${call}: ${await response.text()}`);
  return response.json();
}

/**
 * Returns a reader of etcd's values by key, both in base64. etcd's gateway carries at most 4 MB, so it lists only the
 * keys, and reads each version of a value once, if `needsValue`.
 */
function etcdReader(servers: Servers) {
  const versions = new Map<string, string>();
  async function valueOf({ key, mod_revision }) {
    const version = `${key} ${mod_revision}`;
    if (!versions.has(version))
      versions.set(version, (await etcd(servers, 'range', { key })).kvs?.[0].value ?? '');
    return versions.get(version);
  }
  return async (needsValue: (key: string) => boolean) => {
    const everything = { key: btoa('/registry/'), range_end: btoa('/registry0'), keys_only: true };
    const contents = new Map<string, string>();
    for (const entry of (await etcd(servers, 'range', everything)).kvs) {
      if (SERVERS_OWN.test(atob(entry.key))) continue;
      const isApiService = atob(entry.key).startsWith(API_SERVICES);
      const value = isApiService || needsValue(entry.key) ? await valueOf(entry) : '';
      // The server keeps an APIService for each group that it serves itself.
      if (!isApiService || !atob(value).includes('kubernetes.io/automanaged')) contents.set(entry.key, value);
    }
    return contents;
  };
}

/** The names that the server answers with from its caches, which follow etcd a moment later. */
async function cachedView(client: Client): Promise<string> {
  const lists = await Promise.all(
    CACHED.map((path) => client.request('GET', path, { query: { resourceVersion: '0' } })),
  );
  const { groups } = await client.request('GET', '/apis');
  const names = [
    ...lists.flatMap(({ items }) => items.map(({ metadata }) => metadata.name)),
    ...groups.flatMap(({ versions }) => versions.map(({ groupVersion }) => groupVersion)),
  ];
  return names.sort().join();
}

/**
 * Installs the CRDs, and notes all that the cluster then holds. The result brings it back to that, and says whether it
 * could. It cannot once one of those CRDs was changed or deleted, or while the API server is stopped.
 */
export async function prepareForReuse(servers: Servers): Promise<() => Promise<boolean>> {
  const client = new Client({ ...servers, token: servers.tokens.admin });
  await installCrds(client);
  await eventually(async () => (await cachedView(client)).includes('faros.pusher.com/v1alpha1'));
  const read = etcdReader(servers);
  const [pristine, pristineView] = [await read(() => true), await cachedView(client)];

  return async () => {
    if (servers.apiServer.pid === undefined) return false;
    // A second round finds what a request that was still under way has left.
    for (let round = 0; round < 5; round++) {
      const now = await read((key) => pristine.has(key));
      const added = [...now.keys()].filter((key) => !pristine.has(key));
      const changed = [...pristine].filter(([key, value]) => now.get(key) !== value);
      if (changed.some(([key]) => atob(key).startsWith(CRDS))) return false;
      const operations = [
        ...added.map((key) => ({ request_delete_range: { key } })),
        ...changed.map(([key, value]) => ({ request_put: { key, value } })),
      ];
      if (operations.length === 0) return true;
      while (operations.length > 0)
        await etcd(servers, 'txn', { success: operations.splice(0, MAX_OPERATIONS_PER_TRANSACTION) });
      await eventually(async () => (await cachedView(client)) === pristineView, { timeout: 20_000 });
    }
    throw new Error('Something keeps writing to it');
  };
}
