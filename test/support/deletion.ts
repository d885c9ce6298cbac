// For tests of what a delete leaves behind.
import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { eventually } from '../../hack/eventually.ts';
import { configMap, filesOf, manifest, POLICY_API, ref } from './manifests.ts';
import { gitTrack } from './tracks.ts';

export const FENCE = 'faros.pusher.com/attach-fence';
export const ORPHAN = { propagationPolicy: 'Orphan' };

/** The labels that give a track to the controller with `--shard=<name>`. */
export const shard = (name: string) => ({ 'faros.pusher.com/shard': name });

/** ConfigMaps named `item-00`, `item-01`, … */
export function items(count: number, data?) {
  return Array.from({ length: count }, (_, index) =>
    configMap(`item-${String(index).padStart(2, '0')}`, data),
  );
}

/** The changes of a commit that deletes the files of these objects. */
export const without = (objects, folder?: string) =>
  Object.fromEntries(Object.keys(filesOf(objects, folder)).map((file) => [file, null]));

/** A namespace and a repository, with shorthands for what is in them. */
export async function createScene(cluster, files) {
  const namespace = await cluster.createNamespace();
  const repository = await cluster.createRepository(files);
  const named = (kind: string, name?: string) => ref(kind, namespace, name);
  return {
    namespace,
    repository,
    named,
    createTrack: (fields = {}) => cluster.createTrack({ namespace, repository, ...fields }),
    get: (kind: string, name: string) => cluster.client.get(named(kind, name)),
    uids: (kind = 'ConfigMap') => cluster.uids(named(kind)),
    expectSurvivors: (uids, kind?: string) => expectSurvivors(cluster, namespace, uids, kind),
    expectEvent: (reason: string, text: string) =>
      eventually(async () =>
        expect(await cluster.client.list(named('Event'))).toContainEqual(
          expect.objectContaining({ reason, message: expect.stringContaining(text) }),
        ),
      ),
  };
}

export const ownerUids = ({ metadata }) => (metadata.ownerReferences ?? []).map(({ uid }) => uid);

/**
 * Returns once the collector has caught up. It deletes a track, child and ConfigMap that no controller handles,
 * and the collector hears of each after all that happened before to objects of the same kind.
 */
export async function awaitCollector({ client }) {
  const metadata = { namespace: 'default', name: `sentinel-${randomUUID()}`, labels: shard('nobody') };
  const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => ({
    ...metadata,
    ownerReferences: [{ apiVersion, kind, name, uid }],
  });
  const track = await client.create(gitTrack({ ...metadata, repository: 'http://127.0.0.1/unused' }));
  const spec = { name: 'unused', kind: 'ConfigMap', data: btoa('{}') };
  const child = await client.create(manifest('GitTrackObject', ownedBy(track), { spec }));
  const resource = await client.create(configMap(ownedBy(child)));
  await client.delete(track);
  await eventually(async () => !(await client.find(resource)), { timeout: 100_000 });
}

/** Each of these `{ name: uid }` is there after the collector's turn, and nothing leaves it a reason to come back. */
export async function expectSurvivors(cluster, namespace: string, uids, kind = 'ConfigMap') {
  expect(Object.keys(uids)).not.toEqual([]);
  await awaitCollector(cluster);
  // Dependents are read before their owners, so that an owner made meanwhile cannot look absent.
  const resources = await cluster.client.list(ref(kind, namespace));
  const children = await cluster.client.list(ref('GitTrackObject', namespace));
  const tracks = [
    ...(await cluster.client.list(ref('GitTrack', namespace))),
    ...(await cluster.client.list(ref('ClusterGitTrack'))),
  ];
  const staying = (objects) => objects.filter(({ metadata }) => !metadata.deletionTimestamp);
  const found = staying(resources).map(({ metadata }) => [metadata.name, metadata.uid]);
  expect(Object.fromEntries(found), `the ${kind}s of ${namespace}`).toMatchObject(uids);

  const owners = new Set(staying([...children, ...tracks]).map(({ metadata }) => metadata.uid));
  const dangling = [...resources.filter(({ metadata }) => metadata.name in uids), ...staying(children)]
    .filter((object) => ownerUids(object).some((uid) => !owners.has(uid)))
    .map(({ kind, metadata }) => `${kind} ${metadata.name}`);
  expect(dangling, `objects of ${namespace} whose owner is gone`).toEqual([]);
}

/** Follows children and ConfigMaps. The result names those of a namespace that lost a reference and got it again. */
export async function watchReturningReferences({ client }) {
  const histories = new Map();
  const returned = [];
  function see(_type, object) {
    const { uid, namespace, name } = object.metadata;
    const { ever, last } = histories.get(uid) ?? { ever: [], last: [] };
    const now = ownerUids(object);
    if (now.some((owner) => ever.includes(owner) && !last.includes(owner)))
      returned.push({ namespace, name });
    histories.set(uid, { ever: [...new Set([...ever, ...now])], last: now });
  }
  await Promise.all(['GitTrackObject', 'ConfigMap'].map((kind) => client.watch(ref(kind), see)));
  return (namespace: string) => returned.filter((entry) => entry.namespace === namespace);
}

/** Makes the API server refuse the requests in a namespace that match a CEL condition. The result lifts that. */
export async function refuse({ client }, namespace: string, { rule, when = 'true', message, probe }) {
  const name = `refuse-${namespace}`;
  const matchConstraints = {
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
    resourceRules: [{ apiGroups: ['*'], apiVersions: ['*'], ...rule }],
  };
  const validations = [{ expression: `!(${when})`, message, reason: 'Forbidden' }];
  await client.create(
    manifest(`${POLICY_API}/ValidatingAdmissionPolicy`, name, { spec: { matchConstraints, validations } }),
  );
  const binding = await client.create(
    manifest(`${POLICY_API}/ValidatingAdmissionPolicyBinding`, name, {
      spec: { policyName: name, validationActions: ['Deny'] },
    }),
  );
  await eventually(() => expect(probe()).rejects.toThrow(message));
  return async () => {
    await client.delete(binding);
    await eventually(probe);
  };
}
