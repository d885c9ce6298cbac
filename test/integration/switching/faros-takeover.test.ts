// One cluster as Faros left it, taken over once by the steps of docs/switching/from-faros.md. The tests run in order.
import { beforeAll, describe, expect, test } from 'vitest';
import { storeFarosCrds } from '../../support/faros-crds.ts';
import {
  conditionOf,
  configMap,
  deployment,
  eventually,
  filesOf,
  gitTrack,
  manifest,
  merge,
  ref,
  secret,
  service,
  useCluster,
  USERS,
} from '../../support/index.ts';
import { base64, controlledBy, handWritten, waitEvent } from '../../support/tenancy.ts';

const cluster = useCluster({ crds: 'none' });
const RECORD = 'faros.pusher.com/last-applied-configuration';
const AS_FAROS = { fieldManager: 'faros-gittrack-controller' };
const VALUE = 'value-3c9d17ab52';
const namespace = 'shop';
const named = (name, more = {}) => ({ name, namespace, ...more });
const get = (kind, name) => cluster.client.get(ref(kind, namespace, name));

/** `extra` says whether the objects have the fields that a later commit removes. */
function declared(extra) {
  const labels = extra ? { tier: 'front' } : undefined;
  const env = [{ name: 'KEPT', value: '1' }, ...(extra ? [{ name: 'GOING', value: '1' }] : [])];
  const template = { spec: { containers: [{ name: 'main', image: 'example.com/app:1', env }] } };
  const data = { kept: '1', ...(extra && { going: '1' }) };
  return [
    ...['web', 'ancient'].map((name) => deployment(named(name, { labels }), { template, replicas: 2 })),
    deployment(named('moved')),
    service(named('web')),
    configMap(named('settings'), data),
    secret(named('login'), { password: VALUE, ...(extra && { going: VALUE }) }),
    secret(named('seed', { annotations: { 'faros.pusher.com/update-strategy': 'never' } }), {
      password: VALUE,
    }),
    manifest('Role', named('team:reader'), { rules: [] }),
  ].map((object) => JSON.parse(JSON.stringify(object)));
}

/** Faros created each object with a record of the whole of it, owner reference included. */
function createAsFaros(object, owner) {
  const owned = merge(object, { metadata: { ownerReferences: controlledBy(owner) } });
  return cluster.client.create(
    merge(owned, { metadata: { annotations: { [RECORD]: JSON.stringify(owned) } } }),
    AS_FAROS,
  );
}

const farosCondition = (type, reason) => {
  const time = '2020-01-01T00:00:00Z';
  return { type, reason, status: 'True', lastUpdateTime: time, lastTransitionTime: time };
};

async function syncAsFaros(object, track, stored = object) {
  const status = { conditions: [farosCondition('ObjectInSync', 'ChildAppliedSuccess')] };
  const child = await createAsFaros(
    { ...handWritten(stored, { namespace: object.metadata.namespace }), status },
    track,
  );
  return createAsFaros(object, child);
}

async function createFarosTrack(fields) {
  const counts = { objectsDiscovered: 0, objectsApplied: 0, objectsIgnored: 0, objectsInSync: 0 };
  const status = { ...counts, conditions: [farosCondition('FilesFetched', 'GitFetchSuccess')] };
  const track = gitTrack({ deployKey: { secretName: '', key: '' }, ...fields });
  return cluster.client.create({ ...track, status }, AS_FAROS);
}

let repository, track, clusterTrack, controller, requests, resources, strays, children;

beforeAll(async () => {
  // It would delete what has an owner in another namespace, as it has since Kubernetes 1.20.
  await cluster.controllerManager.stop();
  await storeFarosCrds(cluster);
  for (const name of [namespace, 'elsewhere']) await cluster.client.create(manifest('Namespace', name));
  const shared = [manifest('ClusterRole', 'shop:viewer', { rules: [] }), configMap(named('platform'))];
  const beyond = [
    configMap({ name: 'stray', namespace: 'elsewhere' }),
    manifest('ClusterRole', 'stray', { rules: [] }),
  ];
  repository = await cluster.createRepository({
    ...filesOf([...declared(true), ...beyond], 'app'),
    ...filesOf(shared, 'platform'),
  });
  track = await createFarosTrack({ namespace, repository, subPath: '/app/' });
  clusterTrack = await createFarosTrack({ repository, subPath: 'platform' });

  resources = [];
  for (const object of declared(true)) {
    // This one was last synced when Deployments were still in the extensions group.
    const stored =
      object.metadata.name === 'moved' ? { ...object, apiVersion: 'extensions/v1beta1' } : object;
    resources.push(await syncAsFaros(object, track, stored));
  }
  for (const object of shared) resources.push(await syncAsFaros(object, clusterTrack));
  strays = await Promise.all(beyond.map((object) => syncAsFaros(object, track)));
  const ancient = await cluster.client.patch(ref('Deployment', namespace, 'ancient'), {
    metadata: { managedFields: [{}] },
  });
  expect(ancient.metadata.managedFields).toBeUndefined();
  await cluster.client.patch(
    ref('Deployment', namespace, 'web'),
    { metadata: { annotations: { other: 'kept' } } },
    { fieldManager: 'operator' },
  );
  resources = await Promise.all(resources.map((resource) => cluster.client.get(resource)));
  children = await cluster.uids(ref('GitTrackObject'));
});

test("the controller refuses to run on Faros's CRDs, and says what to do", async () => {
  const early = await cluster.startController({ ready: false });
  await eventually(() => !early.running, { timeout: 20_000 });
  expect(await early.exited()).toBe(1);
  expect(early.errors()).toMatchObject([{ message: expect.stringMatching(/Faros.*config\/crds/) }]);
});

test("kubectl upgrades Faros's CRDs in place, and keeps their objects", async () => {
  const crd = ref('CustomResourceDefinition', undefined, 'gittracks.faros.pusher.com');
  expect((await cluster.client.get(crd)).spec.preserveUnknownFields).toBe(true);
  await cluster.kubectl(['apply', '-f', 'config/crds']);
  expect((await cluster.client.get(crd)).spec.preserveUnknownFields).toBeFalsy();
  await eventually(async () => expect((await cluster.client.get(track)).spec.prune).toBe('Guarded'));
  expect(await cluster.uids(ref('GitTrackObject'))).toEqual(children);
});

describe('once the controller runs', () => {
  beforeAll(async () => {
    requests = cluster.audit(USERS.controller);
    controller = await cluster.startController();
    await cluster.waitReady(track);
    await cluster.waitReady(clusterTrack);
  });

  test('an invalid owner reference is reported and removed, and the collector then keeps the object', async () => {
    for (const { kind, metadata } of strays) {
      const child = handWritten({ kind, metadata }, { namespace: metadata.namespace });
      await eventually(async () =>
        expect((await cluster.client.get(child)).metadata.ownerReferences).toBeUndefined(),
      );
      await waitEvent(cluster, metadata.namespace ?? 'default', child.kind, 'InvalidOwnerReference');
    }
    expect(controller.logs.filter(({ message }) => message.includes('invalid owner reference'))).toHaveLength(
      2,
    );
    await cluster.controllerManager.start();
    for (const stray of strays)
      expect((await cluster.client.get(stray)).metadata.uid).toBe(stray.metadata.uid);
  });

  test("no child or resource is recreated, no content changes, and Faros's child names stay", async () => {
    expect(await cluster.uids(ref('GitTrackObject'))).toEqual(children);
    expect(children).toHaveProperty('role-team-reader');
    for (const before of resources) {
      const after = await cluster.client.get(before);
      expect({ ...after, metadata: after.metadata.uid }).toEqual({
        ...before,
        metadata: before.metadata.uid,
      });
      expect(after.metadata.ownerReferences).toEqual(before.metadata.ownerReferences);
    }
    expect(requests().filter(({ verb }) => verb === 'delete')).toEqual([]);
    expect(controller.errors()).toEqual([]);
  });

  test("Secret values leave the children, and Faros's record leaves what is updated", async () => {
    for (const child of await cluster.client.list(ref('GitTrackObject', namespace))) {
      expect(child.metadata.annotations).not.toHaveProperty([RECORD]);
      expect(atob(child.spec.data)).not.toContain(base64(VALUE));
      expect(conditionOf(child, 'ObjectInSync').status).toBe('True');
    }
    const live = await Promise.all(resources.map((resource) => cluster.client.get(resource)));
    expect(
      live.filter(({ metadata }) => metadata.annotations?.[RECORD]).map(({ metadata }) => metadata.name),
    ).toEqual(['seed']);
  });

  test("a field later removed from Git goes, and another writer's stays", async () => {
    await cluster.sync(track, await repository.commit(filesOf(declared(false), 'app')));
    for (const name of ['web', 'ancient']) {
      const { metadata, spec } = await get('Deployment', name);
      expect(metadata.labels).not.toHaveProperty('tier');
      expect(spec.template.spec.containers[0].env).toEqual([{ name: 'KEPT', value: '1' }]);
    }
    expect((await get('Deployment', 'web')).metadata.annotations).toEqual({ other: 'kept' });
    expect((await get('ConfigMap', 'settings')).data).toEqual({ kept: '1' });
    expect((await get('Secret', 'login')).data).toEqual({ password: base64(VALUE) });
  });

  test('an object that Faros created is pruned, and a ClusterGitTrack adopts the strays', async () => {
    await cluster.sync(track, await repository.commit({ 'app/shop/role-team:reader.yaml': null }));
    await cluster.waitGone(ref('Role', namespace, 'team:reader'));
    const heir = await cluster.createTrack({
      name: 'strays',
      repository,
      subPath: 'app',
      include: ['**/*-stray.yaml'],
    });
    expect((await cluster.waitReady(heir)).status.objectsInSync).toBe(2);
    for (const stray of strays)
      expect((await cluster.client.get(stray)).metadata.uid).toBe(stray.metadata.uid);
  });
});
