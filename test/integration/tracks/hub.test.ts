// A hub and two targets. The hub has only the rights of HUB_RULES there, and `eu` enforces the admission policies.
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { createNamespaceIn, linkTo, register } from '../../support/fleet.ts';
import { conditionOf, configMap, eventually, filesOf, ref, useCluster, USERS } from '../../support/index.ts';
import { installPolicies } from '../../support/people.ts';

const [hub, eu, us] = [useCluster(), useCluster(), useCluster()];
const links = {};
let controller;

beforeAll(async () => {
  await Promise.all([hub, eu].map(installPolicies));
  [links.eu, links.us] = await Promise.all([eu, us].map((target) => linkTo(target)));
  [controller] = await Promise.all([hub, eu, us].map((cluster) => cluster.startController()));
}, 180_000);
afterEach(() => Object.values(links).forEach((link) => link.mend()));
afterAll(() => Object.values(links).forEach((link) => link.close()));

/** A namespace in all three, with both targets registered in it, and a repository. */
async function createScene(files = filesOf([configMap('web')])) {
  const [namespace, repository] = await Promise.all([createNamespaceIn(hub, eu, us), hub.createRepository(files)]);
  await Promise.all(['eu', 'us'].map((name) => register(hub, namespace, name, links[name])));
  return {
    namespace,
    repository,
    track: (secretName, fields = {}) =>
      hub.createTrack({ namespace, repository, interval: '1s', cluster: secretName && { secretName }, ...fields }),
    named: (name, kind = 'ConfigMap') => ref(kind, namespace, name),
    gittrack: (...args) => hub.runGittrack([...args, '-n', namespace]),
  };
}

/** The same track in another cluster, where its UID and generation differ. */
const there = ({ kind, metadata }) => ref(kind, metadata.namespace, metadata.name);

test('a track runs in its cluster, the hub mirrors it with no write at rest, and a delete reaches it', async () => {
  const { namespace, repository, track, named } = await createScene();
  const app = await track('eu');
  const revision = await repository.commit(filesOf([configMap('more')]));
  const { status } = await hub.waitReady(app, revision);

  const { uid } = (await eu.client.get(ref('Namespace', undefined, 'kube-system'))).metadata;
  expect(status).toMatchObject({ objectsInSync: 2, cluster: { name: 'eu', id: uid, mirroredAt: expect.any(String) } });
  expect(await hub.client.list(ref('GitTrackObject', namespace))).toEqual([]);
  expect((await eu.client.get(there(app))).spec.cluster).toBeUndefined();
  expect(await controller.metrics('gittrack_ready', { namespace })).toMatchObject([{ value: 1 }]);

  // Someone edits the spec there, so that the generations of the two sides differ.
  await eu.client.patch(there(app), { spec: { timeout: '1h' } });
  await eventually(async () => expect((await eu.client.get(there(app))).spec.timeout).toBe('5m'));
  await eu.waitReady(there(app));
  await hub.sync(app, revision);
  await eu.waitUnfenced(there(app));
  const [onHub, inTarget] = [hub.audit(USERS.controller), eu.audit(links.eu.user)];
  await controller.restart();
  await eventually(() => inTarget().some(({ verb }) => verb === 'watch'));
  await hub.expectQuiet({ namespace });
  const writes = [...onHub(), ...inTarget()].filter((entry) => entry.namespace === namespace && /create|update|patch/.test(entry.verb));
  expect(writes).toEqual([]);

  await hub.client.delete(app);
  await hub.waitGone(app);
  expect(await eu.client.find(there(app))).toBeUndefined();
  await eu.waitGone(named('web'));
  expect(conditionOf({ status }, 'Healthy').status).toBe('True');
  expect(controller.errors(namespace)).toEqual([]);
});
