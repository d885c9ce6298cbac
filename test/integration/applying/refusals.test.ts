// Deletion stays safe, and the status truthful, where a policy, a dependency or a tenant gets in the way.
import { beforeAll, describe, expect, test } from 'vitest';
import { createScene, items, ORPHAN, without } from '../../support/deletion.ts';
import { configMap, eventually, filesOf, manifest, toYaml, useCluster } from '../../support/index.ts';
import { createAccount, deny, rule } from '../../support/tenancy.ts';

const cluster = useCluster();
let controller;
beforeAll(async () => {
  controller = await cluster.startController();
});

describe.concurrent('refusals', () => {
  test('objects added while a doubt lasts do not dilute the brake', async () => {
    const others = Array.from({ length: 12 }, (_, index) => configMap(`other-${index}`));
    const scene = await createScene(cluster, filesOf(items(10)));
    const track = await cluster.waitReady(await scene.createTrack());
    const before = await scene.uids();

    await scene.repository.commit({
      ...without(items(10)),
      ...filesOf(others),
      'broken.yaml': `${toYaml(...items(10))}kind: [`.replaceAll('---', ''),
    });
    await cluster.requestSync(track);
    await cluster.waitCondition(track, 'Stalled', { status: 'True', message: /Not deleting 10 objects/ });
    await scene.repository.commit({ 'broken.yaml': null });
    await cluster.requestSync(track);
    await cluster.waitCondition(track, 'Ready', { reason: 'PruneHeld', message: /10 of 10/ });
    await scene.expectSurvivors(before);
  });

  test('a file that moves to a dependency is handed over, though its track waits for that dependency', async () => {
    const moved = [configMap('moved')];
    const scene = await createScene(cluster, {
      ...filesOf([...moved, configMap('app')], 'apps'),
      ...filesOf([configMap('base')], 'infra'),
    });
    const infra = await scene.createTrack({ name: 'infra', subPath: 'infra' });
    const apps = await cluster.waitReady(
      await scene.createTrack({ name: 'apps', subPath: 'apps', dependsOn: [{ name: 'infra' }] }),
    );
    const before = await scene.uids();

    const revision = await scene.repository.commit({ ...without(moved, 'apps'), ...filesOf(moved, 'infra') });
    await cluster.sync(infra, revision);
    await cluster.waitReady(apps, revision);
    await scene.expectSurvivors(before);
  });

  test('a tenant cannot prune what was handed to it but its account may not delete', async () => {
    const quota = [manifest('v1/ResourceQuota', 'limit')];
    const scene = await createScene(cluster, filesOf([...quota, configMap('platform')]));
    const { namespace } = scene;
    const platform = await cluster.waitReady(await scene.createTrack({ name: 'platform', prune: 'Never' }));
    const before = await scene.uids('v1/ResourceQuota');
    await createAccount(cluster, { namespace, name: 'deployer' }, [rule(['configmaps'])]);
    const repository = await cluster.createRepository(filesOf([...quota, configMap('tenant')]));
    const tenant = await scene.createTrack({
      name: 'tenant',
      repository,
      serviceAccountName: 'deployer',
      prune: 'Always',
    });
    await cluster.waitCondition(tenant, 'Stalled', { status: 'True', message: /declares it too/ });

    await cluster.sync(platform, await scene.repository.commit(without(quota)));
    await cluster.waitCondition(tenant, 'Ready', { message: /may not patch/ });
    // With the platform's track still there, the quota would go back to it.
    await cluster.client.delete(platform, ORPHAN);
    await cluster.waitGone(platform);
    await repository.commit(without(quota));
    await cluster.requestSync(tenant);
    const { status } = await cluster.waitCondition(tenant, 'Ready', {
      reason: 'PruneHeld',
      message: /track that is gone/,
    });
    const annotations = { 'faros.pusher.com/approve-prune': status.pendingPrune.id };
    await cluster.client.patch(tenant, { metadata: { annotations } });
    await cluster.waitCondition(tenant, 'Ready', {
      reason: 'ErrorDeletingChildren',
      message: /may not delete/,
    });
    await scene.expectSurvivors(before, 'v1/ResourceQuota');
  });

  test('a mistyped path hands nothing to a track that only claims it', async () => {
    const scene = await createScene(cluster, filesOf([configMap('a')], 'app'));
    const track = await cluster.waitReady(await scene.createTrack({ subPath: 'app' }));
    const rival = await scene.createTrack({
      name: 'rival',
      repository: await cluster.createRepository(filesOf([configMap('a')])),
    });
    await cluster.waitCondition(rival, 'Stalled', { status: 'True' });
    await cluster.client.patch(track, { spec: { subPath: 'ap' } });
    await cluster.waitCondition(track, 'Stalled', { status: 'True', message: /Not deleting 1 object/ });
    expect((await scene.get('GitTrackObject', 'configmap-a')).metadata.ownerReferences).toMatchObject([
      { uid: track.metadata.uid },
    ]);
  });

  test('a reference that cannot be taken off a protected resource is reported', async () => {
    const scene = await createScene(cluster, filesOf([configMap('a')]));
    const track = await cluster.waitReady(await scene.createTrack());
    await deny(
      cluster,
      scene.namespace,
      'request.kind.kind == "ConfigMap" && !has(object.metadata.ownerReferences)',
    );
    await cluster.client.patch(scene.named('ConfigMap', 'a'), {
      metadata: { annotations: { 'faros.pusher.com/prune': 'disabled' } },
    });
    await cluster.waitCondition(track, 'Stalled', {
      status: 'True',
      message: /ConfigMap .*\/a .*denied request/,
    });
    await cluster.waitCondition(scene.named('GitTrackObject', 'configmap-a'), 'ObjectInSync', {
      reason: 'ErrorRemovingOwnerReference',
    });
  });

  test('a refused fence stalls the track with the cause, creates nothing, and is logged once', async () => {
    const scene = await createScene(cluster, filesOf(items(5)));
    await deny(
      cluster,
      scene.namespace,
      'request.kind.kind == "GitTrack" && has(object.metadata.finalizers)',
    );
    const track = await scene.createTrack();
    await cluster.waitCondition(track, 'Stalled', { status: 'True', message: /cannot put the finalizer/ });
    expect(await scene.uids('GitTrackObject')).toEqual({});
    await eventually(() => expect(controller.errors(`${scene.namespace}/`)).toHaveLength(1));
  });
});
