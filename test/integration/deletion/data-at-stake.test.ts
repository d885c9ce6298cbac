// Data stays guarded where it lies in what another track owns, and people are told what is at stake.
import { beforeAll, describe, expect, test } from 'vitest';
import { startApiProxy } from '../../support/api-proxy.ts';
import { CLAIM_CONTROLLERS, HOLDS_DATA, statefulSet } from '../../support/data.ts';
import { ownerUids, shard, without } from '../../support/deletion.ts';
import {
  configMap,
  crd,
  deployment,
  eventually,
  filesOf,
  manifest,
  secret,
  useCluster,
} from '../../support/index.ts';
import { createPruneScene, titleOf, volumeClaim, withMetadata } from '../../support/pruning.ts';
import { startReceiver } from '../../support/receivers.ts';
import { controlledBy } from '../../support/tenancy.ts';

const cluster = useCluster({ controllers: CLAIM_CONTROLLERS });
beforeAll(() => cluster.startController());

const STAYS = configMap('stays');

describe.concurrent('a track with prune: Always does not take along the guarded data in', () => {
  test.for([
    ['its Namespace', (name) => [manifest('Namespace', name), volumeClaim('data')]],
    ['its CRD', () => [crd('Store'), withMetadata(manifest('example.com/v1/Store', 'orders'), HOLDS_DATA)]],
  ])('%s', async ([, objectsFor]) => {
    const scene = await createPruneScene(cluster);
    const [container, content] = objectsFor(scene.namespace);
    await scene.repository.commit({
      ...filesOf([container, STAYS], 'platform'),
      ...filesOf([content], 'app'),
    });
    const platform = await scene.startTrack({ ...scene.clusterWide(), subPath: 'platform', prune: 'Always' });
    const app = await scene.startTrack({ subPath: 'app' });
    const [stateless, ...data] = await scene.live([STAYS, container, content]);
    const waitOwners = (count) =>
      eventually(async () => expect(ownerUids(await cluster.client.get(container))).toHaveLength(count));
    await waitOwners(0);
    await cluster.client.patch(app, { spec: { prune: 'Always' } });
    await waitOwners(1);
    await cluster.client.patch(app, { spec: { prune: 'Guarded' } });
    await waitOwners(0);

    await cluster.client.delete(platform);
    await scene.waitDeleted([stateless]);
    await scene.expectKept(data);
  });
});

test.concurrent('the hold of a CRD names the claims that its objects own', async () => {
  const definition = crd('Warehouse');
  const scene = await createPruneScene(cluster, filesOf([STAYS, definition]));
  const track = await scene.startTrack(scene.clusterWide());
  const owner = await cluster.client.create(scene.located(manifest('example.com/v1/Warehouse', 'by-hand')));
  const claim = await cluster.client.create(
    scene.located(withMetadata(volumeClaim('data'), { ownerReferences: controlledBy(owner) })),
  );
  await scene.push(track, without([definition]));
  await eventually(async () => expect((await scene.waitPending(track)).objects).toContain(titleOf(claim)));
});

test.concurrent(
  'a StatefulSet loses claims to a scale-down only with an approval, and not by a rollback',
  async () => {
    const scaled = (replicas) =>
      filesOf([
        statefulSet('db', {
          replicas,
          podManagementPolicy: 'Parallel',
          persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' },
        }),
      ]);
    const scene = await createPruneScene(cluster, scaled(1));
    const controller = await scene.startOwnController();
    const track = await scene.startTrack();
    await cluster.waitReady(track, await scene.push(track, scaled(2)));
    const [first, second] = await scene.live([volumeClaim('data-db-0'), volumeClaim('data-db-1')]);
    const loss = `would lose ${titleOf(second)}`;

    await cluster.client.patch(track, {
      metadata: { annotations: { 'faros.pusher.com/pin': track.status.revision } },
    });
    await cluster.waitCondition(track, 'Ready', { message: new RegExp(loss) });
    await cluster.client.patch(track, { metadata: { annotations: { 'faros.pusher.com/pin': null } } });
    await cluster.waitReady(track);

    await controller.stop();
    await scene.push(track, { ...scaled(1), ...filesOf([STAYS]) });
    expect((await scene.gittrack('diff', track)).stderr).toContain(loss);
    await controller.start();
    const { status } = await cluster.waitCondition(track, 'Ready', {
      reason: 'AwaitingApproval',
      message: new RegExp(loss),
    });
    expect(status.pendingSync.changes).toContain(`delete ${titleOf(second)}`);
    await scene.expectKept([first, second]);

    expect(await scene.gittrack('approve', track, '--yes')).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(`it deletes ${titleOf(second)}`),
    });
    await scene.waitDeleted([second]);
    await cluster.waitReady(track);
    await scene.expectKept([first]);
  },
);

test.concurrent('a branch that is reset, with a new commit on top, loses no claim', async () => {
  const scene = await createPruneScene(cluster, filesOf([STAYS]));
  const track = await scene.startTrack();
  await scene.push(track, filesOf([volumeClaim('data')]));
  const claims = await scene.live([volumeClaim('data')]);
  await scene.repository.git('reset', '--hard', track.status.revision);
  await scene.push(track, filesOf([configMap('later')]));
  expect((await scene.waitPending(track)).objects).toEqual(scene.titles(claims));
  await scene.expectKept(claims);
});

test.concurrent('a refusal to recreate data says why', async () => {
  const state = (key) =>
    withMetadata(
      { ...configMap('state', { key }), immutable: true },
      { annotations: { ...HOLDS_DATA.annotations, 'faros.pusher.com/update-strategy': 'recreate' } },
    );
  const scene = await createPruneScene(cluster, filesOf([state('old')]));
  const track = await scene.startTrack();
  const live = await scene.live([state('old')]);
  await scene.push(track, filesOf([state('new')]));
  await cluster.waitCondition(track, 'Ready', { message: /is not recreated, because it holds data/ });
  await scene.expectKept(live);
});

test('a deleted track tells its receivers what data it has left', async () => {
  const hook = await startReceiver();
  const scene = await createPruneScene(cluster, filesOf([STAYS, volumeClaim('data')]));
  await cluster.client.create(scene.located(secret('hook', { url: hook.url, token: 'token' })));
  const track = await scene.startTrack({ notify: [{ type: 'Webhook', secretName: 'hook' }] });
  await cluster.client.delete(track);
  await eventually(() => hook.requests.length > 0);
  const cause = expect.stringContaining(`its data is kept: ${scene.titles([volumeClaim('data')])[0]}`);
  expect(hook.requests.map(({ body }) => body)).toMatchObject([
    {
      event: 'Hold',
      title: `Deleted, with its data kept: ${scene.namespace}/app`,
      tracks: [{ reason: 'DataKept', cause }],
    },
  ]);
});

const claimOf = (scene, owner) =>
  cluster.client.create(
    scene.located(withMetadata(volumeClaim('data'), { ownerReferences: controlledBy(owner) })),
  );

test("a claim whose owner may not be watched holds up only its own namespace's prunes", async ({
  onTestFinished,
}) => {
  const proxy = await startApiProxy(cluster);
  onTestFinished(() => proxy.stop());
  proxy.intercept = ({ request, fail, forward }) =>
    request.resource === 'podtemplates' ? fail(403) : forward();
  const files = filesOf([STAYS, configMap('old')]);
  const [near, far] = await Promise.all([createPruneScene(cluster, files), createPruneScene(cluster, files)]);
  await claimOf(
    near,
    await cluster.client.create(
      near.located(manifest('v1/PodTemplate', 'owner', { template: deployment('a').spec.template })),
    ),
  );
  await cluster.startController({ kubeconfig: proxy.kubeconfig, args: ['--shard=narrow'] });
  const [nearTrack, farTrack] = await Promise.all(
    [near, far].map((scene) => scene.startTrack({ labels: shard('narrow') })),
  );
  const [nearOld, farOld] = await Promise.all([near, far].map((scene) => scene.live([configMap('old')])));
  await near.push(nearTrack, without([configMap('old')]));
  await cluster.waitCondition(nearTrack, 'ChildrenGarbageCollected', { message: /cannot watch PodTemplate/ });
  await far.push(farTrack, without([configMap('old')]));
  await far.waitDeleted(farOld);
  await near.expectKept(nearOld);
});

test("a tenant's claim stops no revocation by naming the role as its owner", async () => {
  const role = manifest('Role', 'deployer');
  const scene = await createPruneScene(cluster, filesOf([STAYS, role]));
  const controller = await scene.startOwnController();
  const track = await scene.startTrack();
  const live = await scene.live([role]);
  await controller.stop();
  await claimOf(scene, live[0]);
  await scene.push(track, without([role]));
  await controller.start();
  await scene.waitDeleted(live);
});
