// The old goes only after the new works.
import { beforeAll, describe, expect, test } from 'vitest';
import { without } from '../../support/deletion.ts';
import {
  configMap,
  deployment,
  eventually,
  filesOf,
  manifest,
  secret,
  service,
  toYaml,
  useCluster,
} from '../../support/index.ts';
import { createPruneScene } from '../../support/pruning.ts';
import { createAccount, grant, rule } from '../../support/tenancy.ts';

const cluster = useCluster();
beforeAll(() => cluster.startController().then(() => undefined));

const GENERATED = {
  ConfigMap: { generator: 'configMapGenerator', volume: { configMap: { name: 'settings' } } },
  Secret: { generator: 'secretGenerator', volume: { secret: { secretName: 'settings' } } },
};

/** A Deployment that mounts a generated object, whose name changes with `value`. */
function kustomized(kind, value, spec = {}) {
  const { generator, volume } = GENERATED[kind];
  const template = { spec: { volumes: [{ name: 'settings', ...volume }] } };
  return {
    'kustomization.yaml': toYaml({
      resources: ['web.yaml'],
      [generator]: [{ name: 'settings', literals: [`key=${value}`] }],
    }),
    'web.yaml': toYaml(deployment('web', { template, ...spec })),
  };
}

describe.concurrent('while a write is refused', () => {
  test('the Secret that the live pods mount stays, until the Deployment is mended', async () => {
    const scene = await createPruneScene(cluster, kustomized('Secret', 'first-value'));
    const track = await scene.startTrack();
    const mounted = await cluster.client.list(scene.named('Secret'));

    await scene.push(track, kustomized('Secret', 'second-value', { replicaz: 2 }));
    const pending = await scene.waitPending(track, 'ObjectsNotInSync');
    expect(pending).toMatchObject({ count: 1, objects: scene.titles(mounted) });
    expect(pending.reason).toMatch(/Deployment \S*web/);
    await scene.expectKept(mounted);

    const mended = await scene.push(track, kustomized('Secret', 'second-value', { replicas: 2 }));
    await cluster.waitReady(track, mended);
    await scene.waitDeleted(mounted);
  });

  const INVALID_RENAME = { ...without([service('shop')]), ...filesOf([service('shop.v2')]) };

  async function renamedToInvalid(scene, fields) {
    await scene.repository.commit(filesOf([service('shop'), configMap('stay')]));
    const track = await scene.startTrack(fields);
    const old = await scene.live([service('shop')]);
    await scene.push(track, INVALID_RENAME);
    return { track, old, pending: await scene.waitPending(track, 'ObjectsNotInSync') };
  }

  test('a Service with an invalid new name stays under Always, until the command approves', async () => {
    const scene = await createPruneScene(cluster);
    const { track, old, pending } = await renamedToInvalid(scene, { prune: 'Always' });
    expect(pending).toMatchObject({ count: 1, objects: scene.titles(old) });
    expect(pending.reason).toContain('shop.v2');
    await scene.expectKept(old);

    expect(await scene.gittrack('approve', track, '--yes')).toMatchObject({ code: 0 });
    await scene.waitDeleted(old);
    await eventually(async () => (await cluster.client.get(track)).status.pendingPrune === undefined);
  });

  test('the wait keeps its id across a restart and a commit to another object', async () => {
    const scene = await createPruneScene(cluster);
    const controller = await scene.startOwnController();
    const { track, old, pending } = await renamedToInvalid(scene, { prune: 'Always' });
    await controller.kill();
    await scene.push(track, filesOf([configMap('stay', { key: 'new' })]));
    await controller.start();
    await eventually(async () => (await scene.get('ConfigMap', 'stay')).data.key === 'new');
    expect((await scene.waitPending(track, 'ObjectsNotInSync')).id).toBe(pending.id);
    await scene.expectKept(old);
    await scene.approve(track, pending);
    await scene.waitDeleted(old);
  });

  test("a Secret stays until the tenant's account may write its replacement", async () => {
    const scene = await createPruneScene(cluster, filesOf([secret('settings')]));
    const account = { namespace: scene.namespace, name: 'deployer' };
    await createAccount(cluster, account, [rule(['secrets'])]);
    const track = await scene.startTrack({ serviceAccountName: 'deployer' });
    const old = await scene.live([secret('settings')]);

    await scene.push(track, { ...without([secret('settings')]), ...filesOf([configMap('settings')]) });
    expect((await scene.waitPending(track, 'ObjectsNotInSync')).objects).toEqual(scene.titles(old));
    await scene.expectKept(old);
    await grant(cluster, account, [rule(['secrets', 'configmaps'])]);
    await cluster.sync(track);
    await scene.waitDeleted(old);
  });

  test('a replacement that needs the old object gone is applied once the prune is approved', async () => {
    const scene = await createPruneScene(cluster);
    // The lower band of the range is never given out by itself.
    const serviceAt = (name) => service(name, { clusterIP: '10.96.0.77' });
    await scene.repository.commit(filesOf([serviceAt('old')]));
    const track = await scene.startTrack();
    const revision = await scene.push(track, {
      ...without([service('old')]),
      ...filesOf([serviceAt('new')]),
    });
    await scene.approve(track, await scene.waitPending(track, 'ObjectsNotInSync'));
    await cluster.waitGone(scene.named('Service', 'old'));
    await cluster.waitReady(track, revision);
    expect(Object.keys(await scene.uids('Service'))).toEqual(['new']);
    await cluster.client.delete(track);
  });

  test('diff says that the prune would be held, and that it would not once the file is mended', async () => {
    const scene = await createPruneScene(cluster, filesOf([service('shop')]));
    const track = await scene.startTrack({ prune: 'Always' });
    const old = scene.titles([service('shop')]);
    await scene.repository.commit(INVALID_RENAME);
    expect(await scene.diff(track)).toEqual({ hold: old });
    await scene.repository.commit({ ...without([service('shop.v2')]), ...filesOf([service('shop-v2')]) });
    expect(await scene.diff(track)).toEqual({ create: scene.titles([service('shop-v2')]), prune: old });
  });
});

describe.concurrent('while a rollout has only begun', () => {
  async function finishRollout(scene, generation) {
    const web = scene.located(manifest('Deployment', 'web'));
    await eventually(async () => (await cluster.client.get(web)).metadata.generation === generation);
    const counts = { replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
    await cluster.client.patchStatus(web, { observedGeneration: generation, ...counts });
  }

  async function beginRollout(scene, fields) {
    await scene.repository.commit(kustomized('ConfigMap', 'one'));
    const track = await scene.createTrack(fields);
    await finishRollout(scene, 1);
    await cluster.waitReady(track);
    const mounted = await cluster.client.list(scene.named('ConfigMap'));
    return { track, mounted, revision: await scene.push(track, kustomized('ConfigMap', 'two')) };
  }

  test('a track with wait keeps the old ConfigMap until all is healthy, also across a restart', async () => {
    const scene = await createPruneScene(cluster);
    const controller = await scene.startOwnController();
    const { track, mounted, revision } = await beginRollout(scene, { wait: true });
    const pending = await scene.waitPending(track, 'WaitingForHealth');
    expect(pending).toMatchObject({ count: 1, objects: scene.titles(mounted) });
    expect(pending.reason).toMatch(/Deployment \S*web/);
    await controller.restart();
    await cluster.requestSync(track);
    await scene.waitPending(track, 'WaitingForHealth');
    await scene.expectKept(mounted);

    await finishRollout(scene, 2);
    await cluster.waitReady(track, revision);
    await scene.waitDeleted(mounted);
  });

  test('a track without wait keeps it for as long as old pods use it', async () => {
    const scene = await createPruneScene(cluster);
    const { track, mounted, revision } = await beginRollout(scene);
    await scene.waitPending(track, 'PruneWaiting');
    await finishRollout(scene, 2);
    await cluster.waitReady(track, revision);
    await scene.waitDeleted(mounted);
  });
});
