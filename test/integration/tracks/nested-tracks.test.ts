// A pruned track counts as all that it takes with it, and first hands over what another track declares.
import { beforeAll, describe, expect, test } from 'vitest';
import { items, without } from '../../support/deletion.ts';
import {
  configMap,
  deployment,
  eventually,
  filesOf,
  manifest,
  secret,
  useCluster,
} from '../../support/index.ts';
import { createPruneScene, PRUNE_DISABLED, volumeClaim, withMetadata } from '../../support/pruning.ts';
import { createAccount, roleBinding, rule } from '../../support/tenancy.ts';

const cluster = useCluster();
cluster.runGittrack = cluster.callGittrack;
let controller;
beforeAll(async () => {
  controller = await cluster.startController();
});

const STAY = configMap('stay');
const innerTrack = (scene, name, fields = {}) => scene.trackManifest({ name, subPath: name, ...fields });
const logOf = ({ lines }) => lines.join('\n');

/** Commits the objects of each folder, and starts the track of the folder `root`. Waits for every track. */
async function startTree(scene, folders, fields = {}) {
  const files = Object.entries(folders).map(([folder, objects]) => filesOf(objects, folder));
  await scene.repository.commit(Object.assign(filesOf([STAY], 'root'), ...files));
  const root = await scene.startTrack({ name: 'root', subPath: 'root', ...fields });
  await waitTracks(Object.values(folders).flat());
  return root;
}

async function waitTracks(objects) {
  for (const track of objects.filter(({ kind }) => kind.endsWith('GitTrack'))) await cluster.waitReady(track);
}

describe.concurrent('the prune of an inner track', () => {
  test('is held for its 30 objects, which the hold and diff name, and deletes them once approved', async () => {
    const scene = await createPruneScene(cluster);
    const inner = innerTrack(scene, 'inner');
    const root = await startTree(scene, { root: [inner], inner: items(30) });
    const all = await scene.live([inner, ...items(30)]);

    const revision = await scene.repository.commit(without([inner], 'root'));
    expect(await scene.diff(root)).toEqual({ hold: scene.titles(all) });
    await cluster.requestSync(root);
    const pending = await scene.waitPending(root);
    expect(pending).toMatchObject({ count: 31, total: 32 });
    expect(pending.objects.toSorted()).toEqual(scene.titles(all));
    await scene.expectKept(all);

    await scene.approve(root, pending);
    await cluster.waitReady(root, revision);
    await scene.waitDeleted(all);
  });

  test('is held for a Namespace two tracks down, also across a restart', async () => {
    const scene = await createPruneScene(cluster);
    const own = await scene.startOwnController();
    const [middle, leaf] = ['middle', 'leaf'].map((name) => innerTrack(scene, name, scene.clusterWide(name)));
    const precious = manifest('Namespace', `${scene.namespace}-data`);
    const folders = { root: [middle, ...items(8)], middle: [leaf], leaf: [precious] };
    const root = await startTree(scene, folders, scene.clusterWide());
    const all = await scene.live([middle, leaf, precious]);

    await scene.push(root, without([middle], 'root'));
    const pending = await scene.waitPending(root);
    const [title] = scene.titles([precious]);
    expect(pending).toMatchObject({ count: 3, reason: expect.stringContaining(title) });
    expect(pending.objects.toSorted()).toEqual(scene.titles(all));
    await eventually(() => expect(logOf(own)).toContain(title));

    await own.restart();
    await cluster.requestSync(root);
    expect((await scene.waitPending(root)).id).toBe(pending.id);
    await cluster.waitReady(root, await scene.push(root, filesOf([middle], 'root')));
    await scene.expectKept(all);
  });

  test('needs no approval beside a larger track that stays, and diff and the log name what goes', async () => {
    const scene = await createPruneScene(cluster);
    const [small, large] = [innerTrack(scene, 'small'), innerTrack(scene, 'large')];
    const going = [...items(6), secret('token')];
    const staying = items(16).slice(6);
    const root = await startTree(scene, { root: [small, large], small: going, large: staying });
    const [all, kept] = [await scene.live([small, ...going]), await scene.live(staying)];

    const revision = await scene.repository.commit(without([small], 'root'));
    expect(await scene.diff(root)).toEqual({ prune: scene.titles(all) });
    const logged = controller.lines.length;
    await cluster.sync(root, revision);
    await scene.waitDeleted(all);
    await scene.expectKept(kept);
    const log = logOf({ lines: controller.lines.slice(logged) });
    expect(scene.titles(all).filter((title) => !log.includes(title))).toEqual([]);
  });

  test('gets a new id when the inner track gains an object while it is held', async () => {
    const scene = await createPruneScene(cluster);
    const inner = innerTrack(scene, 'inner');
    const root = await startTree(scene, { root: [inner], inner: items(6) });
    await scene.push(root, without([inner], 'root'));
    const shown = await scene.waitPending(root);
    await cluster.waitReady(inner, await scene.push(inner, filesOf([volumeClaim('data')], 'inner')));
    await eventually(async () => expect((await scene.waitPending(root)).count).toBe(8));

    const all = await scene.live([inner, volumeClaim('data')]);
    await scene.approve(root, shown);
    await cluster.requestSync(root);
    expect((await scene.waitPending(root)).id).not.toBe(shown.id);
    await scene.expectKept(all);
  });

  test('is held under Always when it says prune: Never', async () => {
    const scene = await createPruneScene(cluster);
    const inner = innerTrack(scene, 'inner', { prune: 'Never' });
    const root = await startTree(scene, { root: [inner], inner: items(1) }, { prune: 'Always' });
    const all = await scene.live([inner, ...items(1)]);
    const revision = await scene.push(root, without([inner], 'root'));
    const pending = await scene.waitPending(root);
    expect(pending.count).toBe(2);
    await scene.expectKept(all);
    await scene.approve(root, pending);
    await cluster.waitReady(root, revision);
    await scene.waitDeleted(all);
  });

  test('leaves its protected objects', async () => {
    const scene = await createPruneScene(cluster);
    const inner = innerTrack(scene, 'inner');
    const safe = withMetadata(volumeClaim('data'), PRUNE_DISABLED);
    const root = await startTree(scene, { root: [inner], inner: [safe, ...items(1)] });
    const [kept, going] = [await scene.live([safe]), await scene.live([inner, ...items(1)])];
    await cluster.waitReady(root, await scene.push(root, without([inner], 'root')));
    await scene.waitDeleted(going);
    await scene.expectKept(kept);
  });
});

describe.concurrent('every UID stays, with no approval, when one commit', () => {
  /** `handedOver` is what diff must say so of, and `owners` pairs each track with an object that it then manages. */
  async function expectHandOver(scene, root, changes, { objects, handedOver = objects, gone = [], owners }) {
    const [before, old] = [await scene.live(objects), await scene.live(gone)];
    const revision = await scene.repository.commit(changes);
    const diff = await scene.diff(root);
    expect(diff['hand over']).toEqual(scene.titles(handedOver));
    expect([diff.prune ?? [], diff.hold]).toEqual([scene.titles(gone), undefined]);

    await cluster.sync(root, revision);
    await scene.waitDeleted(old);
    for (const [track, object] of owners) {
      await cluster.waitReady(track);
      await scene.waitManagedBy(track, object);
    }
    await scene.expectKept(before);
  }

  const rename = (from, to) => ({ ...without([from], 'root'), ...filesOf([to], 'root') });

  test.for(['the same', 'another'])('renames an inner track on %s repository', async (which) => {
    const scene = await createPruneScene(cluster);
    const objects = ['shop', 'bank'].flatMap((name) => {
      const namespace = `${scene.namespace}-${name}`;
      return [manifest('Namespace', namespace), deployment({ namespace, name })];
    });
    objects.push(volumeClaim('data'), secret('token'));
    const repository = which === 'another' ? await cluster.createRepository() : scene.repository;
    await repository.commit(filesOf(objects, 'infra'));
    const [infra, renamed] = ['infra', 'infrastructure'].map((name) =>
      innerTrack(scene, 'infra', { ...scene.clusterWide(name), repository }),
    );
    const root = await startTree(scene, { root: [infra] }, scene.clusterWide());
    const owners = objects.map((object) => [renamed, object]);
    await expectHandOver(scene, root, rename(infra, renamed), { objects, gone: [infra], owners });
  });

  test("renames a tenant's inner track, which holds RBAC objects", async () => {
    const scene = await createPruneScene(cluster);
    const account = { namespace: scene.namespace, name: 'deployer' };
    await createAccount(cluster, account, [rule(['*'])]);
    const objects = [manifest('Role', 'reader'), roleBinding('reader', 'reader', account), secret('token')];
    const [team, renamed] = ['team', 'squad'].map((name) =>
      innerTrack(scene, 'team', { name, serviceAccountName: 'deployer' }),
    );
    const root = await startTree(scene, { root: [team], team: objects });
    const owners = objects.map((object) => [renamed, object]);
    await expectHandOver(scene, root, rename(team, renamed), { objects, gone: [team], owners });
  });

  test('renames an inner track that has an inner track, while the controller is down', async () => {
    const scene = await createPruneScene(cluster);
    const own = await scene.startOwnController();
    const [middle, leaf] = [innerTrack(scene, 'middle'), innerTrack(scene, 'leaf')];
    const renamed = innerTrack(scene, 'middle', { name: 'renamed' });
    const root = await startTree(scene, { root: [middle], middle: [leaf, secret('token')], leaf: items(7) });
    const before = await scene.live([leaf, secret('token'), ...items(7)]);

    await own.kill();
    const revision = await scene.repository.commit(rename(middle, renamed));
    await own.start();
    await cluster.waitReady(root, revision);
    await cluster.waitGone(middle);
    await cluster.waitReady(renamed);
    await scene.waitManagedBy(renamed, leaf);
    await scene.expectKept(before);
  });

  test.for(['an existing', 'a new'])('moves an inner track under %s one', async (which) => {
    const scene = await createPruneScene(cluster);
    const [infra, group] = [innerTrack(scene, 'infra'), innerTrack(scene, 'group')];
    const root = await startTree(scene, {
      root: which === 'a new' ? [infra] : [infra, group],
      group: [configMap('member')],
      infra: items(7),
    });
    const changes = { ...rename(infra, group), ...filesOf([infra], 'group') };
    const expected = { objects: [infra, ...items(7)], handedOver: [infra], owners: [[group, infra]] };
    await expectHandOver(scene, root, changes, expected);
  });

  test('splits an inner track in two', async () => {
    const scene = await createPruneScene(cluster);
    const infra = innerTrack(scene, 'infra');
    const [web, data] = ['web', 'data'].map((name) => innerTrack(scene, name, { subPath: `infra/${name}` }));
    const folders = { root: [infra], 'infra/web': items(6), 'infra/data': [volumeClaim('data')] };
    const root = await startTree(scene, folders);
    await expectHandOver(
      scene,
      root,
      { ...rename(infra, web), ...filesOf([data], 'root') },
      {
        objects: [...items(6), volumeClaim('data')],
        gone: [infra],
        owners: [
          [web, items(1)[0]],
          [data, volumeClaim('data')],
        ],
      },
    );
  });

  test("moves a root's objects into a new inner track", async () => {
    const scene = await createPruneScene(cluster);
    const objects = [configMap('moved'), secret('token')];
    const root = await startTree(scene, { root: objects });
    const inner = innerTrack(scene, 'inner');
    const changes = {
      ...without(objects, 'root'),
      ...filesOf(objects, 'inner'),
      ...filesOf([inner], 'root'),
    };
    await expectHandOver(scene, root, changes, { objects, owners: objects.map((object) => [inner, object]) });
  });

  test("moves an inner track's objects into the root, and drops that track", async () => {
    const scene = await createPruneScene(cluster);
    const objects = [...items(6), secret('token')];
    const inner = innerTrack(scene, 'inner');
    const root = await startTree(scene, { root: [inner], inner: objects });
    const before = await scene.live(objects);
    const changes = { inner: null, ...without([inner], 'root'), ...filesOf(objects, 'root') };
    await cluster.waitReady(root, await scene.push(root, changes));
    await cluster.waitGone(inner);
    await scene.waitManagedBy(root, secret('token'));
    await scene.expectKept(before);
  });
});
