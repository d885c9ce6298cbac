// Data has no owner reference, and goes only when a person has approved a list that names it.
import { readdirSync, readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { chartFiles } from '../../support/charts.ts';
import { CLAIM_CONTROLLERS, exported, GENERATED_LOGIN, HOLDS_DATA, statefulSet } from '../../support/data.ts';
import { ownerUids, without } from '../../support/deletion.ts';
import {
  conditionOf,
  configMap,
  crd,
  eventually,
  filesOf,
  manifest,
  ref,
  useCluster,
} from '../../support/index.ts';
import { createPruneScene, titleOf, volumeClaim, withMetadata } from '../../support/pruning.ts';
import { controlledBy } from '../../support/tenancy.ts';

const cluster = useCluster({ controllers: CLAIM_CONTROLLERS });
let controller;
beforeAll(async () => {
  await cluster.client.create(crd('Database'));
  // It would take 30 s to learn of the kind.
  await cluster.controllerManager.restart();
  controller = await cluster.startController();
});

const STAYS = configMap('stays');
const database = (name) => manifest('example.com/v1/Database', name);
const own = (scene, object, owner) =>
  cluster.client.create(scene.located(withMetadata(object, { ownerReferences: controlledBy(owner) })));

async function started(objects, fields = {}) {
  const scene = await createPruneScene(cluster, filesOf([STAYS, ...objects]));
  return { scene, track: await scene.startTrack(fields), live: await scene.live(objects) };
}

describe.concurrent('a prune', () => {
  test('of a StatefulSet that would delete its claim is held, and names the claim', async () => {
    const { scene, track, live } = await started([statefulSet('db')]);
    const claims = await scene.live([volumeClaim('data-db-0')]);
    await scene.push(track, without([statefulSet('db')]));
    const pending = await eventually(async () => {
      const held = await scene.waitPending(track);
      expect(held.objects).toEqual(scene.titles([...claims, ...live]));
      return held;
    });
    expect(pending.reason).toBe(`it includes ${titleOf(live[0])} (with ${titleOf(claims[0])})`);
    expect(await scene.diff(track)).toEqual({ hold: scene.titles(live) });
    await scene.expectKept([...live, ...claims]);

    await scene.approve(track, pending);
    await scene.waitDeleted(live);
    await cluster.waitReady(track);
    await scene.waitDeleted(claims);
  });

  test('of a resource that owns a claim at any depth is held, for as long as it does', async () => {
    const { scene, track, live } = await started([database('old')]);
    const between = await own(scene, configMap('between'), live[0]);
    const claim = await own(scene, volumeClaim('data'), between);
    await scene.waitUnowned(live);
    await scene.push(track, { ...without([database('old')]), ...filesOf([database('new')]) });
    await eventually(async () => expect((await scene.waitPending(track)).objects).toContain(titleOf(claim)));

    await cluster.client.patch(between, { metadata: { ownerReferences: null } });
    await scene.waitDeleted(live);
    await scene.expectKept([claim]);
  });

  test('needs a new approval when its data is another than was listed', async () => {
    const { scene, track, live } = await started([database('db')]);
    await own(scene, volumeClaim('first'), live[0]);
    await scene.waitUnowned(live);
    await scene.push(track, without([database('db')]));
    const shown = await scene.waitPending(track);
    const second = await own(scene, volumeClaim('second'), live[0]);
    await eventually(async () => expect((await scene.waitPending(track)).objects).toContain(titleOf(second)));
    await scene.approve(track, shown);
    await cluster.requestSync(track);
    await scene.waitPending(track);
    await scene.expectKept([...live, second]);
  });

  test('is held for a claim that came while the controller was down', async () => {
    const scene = await createPruneScene(cluster, filesOf([STAYS, database('db')]));
    const ownController = await scene.startOwnController();
    const track = await scene.startTrack();
    const live = await scene.live([database('db')]);
    await ownController.stop();
    const claim = await own(scene, volumeClaim('data'), live[0]);
    await scene.push(track, without([database('db')]));
    await ownController.start();
    expect((await scene.waitPending(track)).objects).toContain(titleOf(claim));
    await scene.expectKept([...live, claim]);
  });

  test('of an object that is marked by hand is held, and done once approved', async () => {
    const object = configMap('state');
    const { scene, track, live } = await started([object]);
    await cluster.client.patch(live[0], { metadata: HOLDS_DATA }, { fieldManager: 'kubectl-edit' });
    await scene.waitUnowned(live);
    await scene.push(track, without([object]));
    const pending = await scene.waitPending(track);
    expect(pending.reason).toBe(`it includes ${titleOf(live[0])} (which holds data)`);
    await scene.approve(track, pending);
    await scene.waitDeleted(live);
  });

  test('of a renamed chart folder is held, and says which releaseName avoids it', async () => {
    const templates = { db: statefulSet('{{ .Release.Name }}'), login: GENERATED_LOGIN };
    const chartIn = (folder) => chartFiles('pg', templates, { folder });
    const scene = await createPruneScene(cluster, chartIn('apps/pg'));
    const template = scene.trackManifest({ name: '${name}', subPath: '${path}' });
    const root = await scene.startTrack({ name: 'root', generate: { directories: ['apps/*'], template } });
    const data = await scene.live([
      statefulSet('pg'),
      volumeClaim('data-pg-0'),
      manifest('Secret', 'pg-login'),
    ]);

    await scene.push(root, { 'apps/pg': null, ...chartIn('apps/postgres') });
    await eventually(async () => {
      const { objects, reason } = await scene.waitPending(root);
      expect(objects.slice(0, 3)).toEqual(scene.titles(data));
      expect(reason).toContain('spec.helm.releaseName: pg');
    });
    await scene.expectKept(data);
    await scene.approve(root, await scene.waitPending(root));
    await scene.waitDeleted(data);
  });

  test('under Always takes its own data, but not that of an inner track which guards it', async () => {
    const scene = await createPruneScene(cluster, filesOf([volumeClaim('guarded')], 'inner'));
    const objects = [volumeClaim('own'), scene.trackManifest({ name: 'inner', subPath: 'inner' })];
    await scene.repository.commit(filesOf([STAYS, ...objects], 'root'));
    const root = await scene.startTrack({ name: 'root', subPath: 'root', prune: 'Always' });
    const [mine, guarded] = await scene.live([volumeClaim('own'), volumeClaim('guarded')]);
    expect([mine, guarded].map((claim) => ownerUids(claim).length)).toEqual([1, 0]);

    await cluster.waitReady(root, await scene.push(root, without([objects[0]], 'root')));
    await scene.waitDeleted([mine]);
    await scene.push(root, without([objects[1]], 'root'));
    expect((await scene.waitPending(root)).reason).toBe(`it includes ${titleOf(guarded)}`);
    await scene.expectKept([guarded]);
  });

  test('whose approval was cut short leaves the data guarded again', async () => {
    const { scene, live } = await started([volumeClaim('data')]);
    const child = await cluster.client.patch(scene.named('GitTrackObject', 'persistentvolumeclaim-data'), {
      metadata: { annotations: { 'faros.pusher.com/deletion-approved': live[0].metadata.uid } },
    });
    await cluster.client.patch(live[0], { metadata: { ownerReferences: controlledBy(child) } });
    await eventually(async () => expect(ownerUids(await cluster.client.get(live[0]))).toEqual([]), {
      timeout: 120_000,
    });
  });
});

describe.concurrent('a delete by hand', () => {
  test('of an inner track keeps its data, says so, and the next track adopts it', async () => {
    const scene = await createPruneScene(
      cluster,
      filesOf([volumeClaim('data'), statefulSet('db'), STAYS], 'inner'),
    );
    const inner = scene.trackManifest({ name: 'inner', subPath: 'inner' });
    await scene.repository.commit(filesOf([inner], 'root'));
    await scene.startTrack({ name: 'root', subPath: 'root' });
    const first = await cluster.waitReady(await cluster.waitFor(inner));
    const data = await scene.live([volumeClaim('data'), statefulSet('db')]);
    const [stateless, ...made] = await scene.live([STAYS, volumeClaim('data-db-0')]);
    await cluster.waitUnfenced(first);

    await cluster.client.delete(first);
    await scene.waitDeleted([stateless]);
    const told = `its data is kept: ${scene.titles(data).join(', ')}`;
    await scene.expectEvent('DataKept', told);
    expect(controller.lines.join()).toContain(told);
    await eventually(async () =>
      expect((await cluster.waitReady(inner)).metadata.uid).not.toBe(first.metadata.uid),
    );
    await scene.expectKept([...data, ...made]);
  });

  test('of a root keeps an inner track that would take its own data along', async () => {
    const scene = await createPruneScene(cluster, filesOf([volumeClaim('data')], 'inner'));
    const inner = scene.trackManifest({ name: 'inner', subPath: 'inner', prune: 'Always' });
    await scene.repository.commit(filesOf([inner, STAYS], 'root'));
    const root = await scene.startTrack({ name: 'root', subPath: 'root' });
    const [stateless, ...data] = await scene.live([STAYS, inner, volumeClaim('data')]);
    await scene.waitUnowned([inner]);
    await cluster.client.delete(root);
    await scene.waitDeleted([stateless]);
    await scene.expectKept(data);
  });

  test('and a restore from an export keep the data, though every UID is new', async () => {
    const { scene, track } = await started([volumeClaim('data'), statefulSet('db')]);
    const namespace = await cluster.createNamespace();
    const kinds = ['GitTrackObject', 'ConfigMap', 'StatefulSet'];
    const lists = await Promise.all(kinds.map((kind) => cluster.client.list(scene.named(kind))));
    const objects = [...lists.flat(), await scene.get('PersistentVolumeClaim', 'data')];
    const restored = [];
    for (const object of objects)
      restored.push(await cluster.client.create(withMetadata(exported(object), { namespace })));
    await scene.waitDeleted(restored.filter(({ metadata }) => metadata.name === 'stays'));

    await cluster.waitReady(
      await cluster.client.create(withMetadata(exported(track), { namespace, finalizers: [] })),
    );
    await scene.expectKept(restored.slice(-2));
  });

  test('with gittrack deletes the data only once its list is confirmed', async () => {
    const { scene, track, live } = await started([volumeClaim('data'), statefulSet('db')]);
    const data = [...live, ...(await scene.live([volumeClaim('data-db-0')]))];
    const unconfirmed = await scene.gittrack('delete', track, '--cascade');
    expect(unconfirmed).toMatchObject({ code: 0, stdout: expect.stringContaining('Keeping its data') });
    await scene.expectKept(data);

    const next = await scene.startTrack();
    await cluster.client.patch(next, { spec: { suspend: true } });
    const confirmed = await scene.gittrack('delete', next, '--cascade', '--yes');
    expect(confirmed.code, confirmed.stderr).toBe(0);
    expect(confirmed.stdout).toContain(scene.titles(data).join('\n  '));
    await scene.waitDeleted(data);
  });
});

test('the update strategy recreate deletes no data', async () => {
  const recreated = (spec) =>
    withMetadata(statefulSet('db', spec), {
      annotations: { 'faros.pusher.com/update-strategy': 'recreate' },
    });
  const { scene, track, live } = await started([recreated({})]);
  const claims = await scene.live([volumeClaim('data-db-0')]);
  await scene.push(track, filesOf([recreated({ serviceName: 'other' })]));
  await cluster.waitCondition(track, 'Ready', { reason: 'ObjectsNotInSync' });
  await scene.expectKept([...live, ...claims]);
});

test('a change of the policy attaches and detaches the data', async () => {
  const { scene, track, live } = await started([volumeClaim('data')]);
  await cluster.client.patch(track, { spec: { prune: 'Always' } });
  await eventually(async () => expect(ownerUids(await cluster.client.get(live[0]))).toHaveLength(1));
  await cluster.client.patch(track, { spec: { prune: 'Never' } });
  await scene.waitUnowned(live);
  await cluster.waitReady(track);
  await eventually(() => cluster.expectQuiet({ namespace: scene.namespace }));
  expect(controller.errors(scene.namespace)).toEqual([]);
});

test("deleting the track that installs gittrack keeps its CRDs, and so every other track's workloads", async () => {
  const { live } = await started([configMap('bystander')]);
  const scene = await createPruneScene(cluster, filesInConfig());
  const track = await scene.startTrack({ ...scene.clusterWide(), subPath: 'default', prune: 'Always' });
  expect(conditionOf(track, 'Ready').message).toMatch(/^\d+ objects in sync/);
  const definitions = (await cluster.client.list(ref('CustomResourceDefinition'))).filter(
    ({ spec }) => spec.group === 'faros.pusher.com',
  );
  const [deployment] = await cluster.client.list(ref('Deployment', 'gittrack-system'));
  await cluster.client.delete(track);
  await scene.waitDeleted([deployment]);
  await scene.expectKept([...definitions, ...live]);
});

function filesInConfig() {
  const folder = new URL('../../../config/', import.meta.url);
  const files = readdirSync(folder, { recursive: true }).filter((file) => file.endsWith('.yaml'));
  // Without the marks of protection, as an earlier release has them.
  const unmarked = (text: string) => text.replace(/^ +annotations:\n.*: (keep|disabled)\n/gm, '');
  return Object.fromEntries(
    files.map((file) => [file, unmarked(readFileSync(new URL(file, folder), 'utf8'))]),
  );
}
