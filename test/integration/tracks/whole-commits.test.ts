// No track combines the files of one commit with the spec or inputs that another commit gave it.
import { beforeAll, describe, expect, test } from 'vitest';
import { chartFiles } from '../../support/charts.ts';
import { without } from '../../support/deletion.ts';
import {
  conditionOf,
  configMap,
  eventually,
  filesOf,
  secret,
  toYaml,
  useCluster,
} from '../../support/index.ts';
import { ageKeys } from '../../support/keys.ts';
import { createPruneScene, withMetadata } from '../../support/pruning.ts';

const cluster = useCluster();
cluster.runGittrack = cluster.callGittrack;
beforeAll(() => cluster.startController());

const [STAY, DATABASE] = [configMap('stay'), configMap('database')];
const WAITING = { status: 'False', reason: 'WaitingForTrack' };
const inWave = (object, wave) => withMetadata(object, { annotations: { 'faros.pusher.com/wave': wave } });

/** It has a database only if the value of this name is set. */
const chart = (key, { values = {}, note = key } = {}) =>
  chartFiles(
    'app',
    {
      stay: configMap('app', { note }),
      password: secret('password', { note: 'fixed' }),
      database: `{{ if .Values.${key} }}\n${toYaml(DATABASE)}\n{{ end }}`,
    },
    { folder: 'inner', values },
  );
const values = (key, make = configMap) => make('values', { 'values.yaml': `${key}: true` });
const reader = (scene, from = {}, fields = {}) =>
  scene.trackManifest({
    name: 'inner',
    subPath: 'inner',
    helm: { valuesFrom: [{ kind: 'ConfigMap', name: 'values', ...from }] },
    ...fields,
  });

/** The branch spelt in another way gives a track a poll of its own. */
const OWN_POLL = { reference: 'refs/heads/main' };

async function start(scene, files, tracks, fields = {}) {
  await scene.repository.commit({ ...filesOf([STAY], 'root'), ...files });
  const root = await scene.startTrack({ name: 'root', subPath: 'root', ...OWN_POLL, ...fields });
  for (const track of tracks) await cluster.waitReady(await cluster.waitFor(track));
  return root;
}

/** Only `first` is told of the commit. All must come to it, with the database untouched. */
async function expectWhole(scene, first, files, tracks) {
  const database = await scene.live([DATABASE]);
  const revision = await scene.push(first, files);
  await cluster.waitReady(first, revision);
  await scene.expectKept(database);
  for (const track of tracks) await cluster.waitReady(track, revision);
  await scene.expectKept(database);
}

describe.concurrent('a commit that renames a key in a chart and in the values of its root', () => {
  const renamed = (make?) => ({ ...chart('db'), ...filesOf([values('db', make)], 'root') });

  test.for([
    ['inner', 'ConfigMap', configMap],
    ['root', 'ConfigMap', configMap],
    ['inner', 'Secret', secret],
  ])('is seen whole when the %s track fetches first, with a %s', async ([first, kind, make]) => {
    const scene = await createPruneScene(cluster);
    const inner = reader(scene, { kind });
    const files = { ...chart('mysql'), ...filesOf([inner, values('mysql', make)], 'root') };
    const root = await start(scene, files, [inner]);
    await expectWhole(scene, { root, inner }[first], renamed(make), [root, inner]);
  });

  test('is seen whole across shards, with a Secret from SOPS', async () => {
    const scene = await createPruneScene(cluster);
    const inner = reader(scene, { kind: 'Secret' });
    const keys = await ageKeys();
    await cluster.client.create(scene.located(secret('keys', keys.secret)));
    const encrypted = async (key) => ({
      'root/values.yaml': await keys.encrypt(toYaml(values(key, secret))),
    });
    await scene.startOwnController();
    const files = { ...chart('mysql'), ...filesOf([inner], 'root'), ...(await encrypted('mysql')) };
    const root = await start(scene, files, [inner], { decryption: { secretName: 'keys' } });
    await expectWhole(scene, inner, { ...chart('db'), ...(await encrypted('db')) }, [root, inner]);
    await expectWhole(scene, root, { ...chart('pg'), ...(await encrypted('pg')) }, [root, inner]);
  });

  test('does not deadlock a root whose values are in a later wave than the track', async () => {
    const scene = await createPruneScene(cluster);
    const inner = reader(scene, { optional: true });
    const late = (key) => filesOf([inWave(values(key), '1')], 'root');
    const root = await start(scene, { ...chart('mysql'), ...filesOf([inner], 'root'), ...late('mysql') }, []);
    await scene.live([DATABASE]);

    await scene.gittrack('suspend', root);
    const database = await scene.live([DATABASE]);
    const revision = await scene.push(inner, { ...chart('db'), ...late('db') });
    await cluster.waitCondition(inner, 'Ready', WAITING);
    await scene.gittrack('resume', root);
    for (const track of [root, inner]) await cluster.waitReady(track, revision);
    await scene.expectKept(database);
  });

  test('does not deadlock a track that has the values and depends on their reader', async () => {
    const scene = await createPruneScene(cluster);
    const inner = reader(scene, { kind: 'Secret', optional: true });
    const giver = scene.trackManifest({ name: 'giver', subPath: 'giver', dependsOn: [{ name: 'inner' }] });
    const given = (key) => ({ ...chart(key), ...filesOf([values(key, secret)], 'giver') });
    await start(scene, { ...given('mysql'), ...filesOf([inner, giver], 'root') }, [inner, giver]);
    await expectWhole(scene, inner, given('db'), [inner, giver]);
  });

  test('is not half undone by a pin of the inner track alone', async () => {
    const scene = await createPruneScene(cluster);
    const inner = reader(scene);
    const root = await start(scene, { ...chart('mysql'), ...filesOf([inner, values('mysql')], 'root') }, [
      inner,
    ]);
    const annotations = { 'faros.pusher.com/pin': root.status.revision };
    await expectWhole(scene, root, renamed(), [root, inner]);
    const database = await scene.live([DATABASE]);

    await cluster.client.patch(inner, { metadata: { annotations } });
    await cluster.waitCondition(inner, 'Ready', { message: /Cannot return.*ConfigMap \S+\/values/ });
    await cluster.client.patch(root, { metadata: { annotations } });
    await eventually(async () => expect((await scene.live([configMap('app')]))[0].data.note).toBe('mysql'));
    await scene.expectKept(database);
  });
});

test.concurrent(
  'a track that declares its own values applies them before the rest of their commit',
  async () => {
    const scene = await createPruneScene(cluster);
    const files = (key) => ({
      ...chart(key),
      ...filesOf([values(key)], 'inner/templates'),
      'inner/templates/stay.yaml': toYaml(configMap('app', { note: `{{ .Values.${key} }}` })),
    });
    await scene.repository.commit(files('mysql'));
    const track = await cluster.client.create(reader(scene, { optional: true }));
    await scene.live([DATABASE]);
    await cluster.waitReady(track);
    const [before] = await scene.live([configMap('app')]);
    await expectWhole(scene, track, files('db'), [track]);
    expect(await scene.live([configMap('app')])).toEqual([before]);
  },
);

describe.concurrent('an optional input', () => {
  test('is waited for when the commit adds it, and until it is gone when the commit removes it', async () => {
    const scene = await createPruneScene(cluster);
    const inner = reader(scene, { optional: true });
    const byDefault = chart('db', { values: { db: true } });
    const root = await start(scene, { ...byDefault, ...filesOf([inner], 'root') }, [inner], { wait: true });
    const given = configMap('values', { 'values.yaml': 'pg: true\ndb: false' });
    await expectWhole(scene, inner, { ...chart('pg'), ...filesOf([given], 'root') }, [root, inner]);

    const database = await scene.live([DATABASE]);
    await scene.gittrack('suspend', root);
    const revision = await scene.push(inner, { ...byDefault, ...without([given], 'root') });
    await cluster.waitCondition(inner, 'Ready', { ...WAITING, message: /has deleted ConfigMap/ });
    await scene.gittrack('resume', root);
    for (const track of [root, inner]) await cluster.waitReady(track, revision);
    await scene.expectKept(database);
  });
});

describe.concurrent('a commit that drops a file and sets prune: Never on its track', () => {
  const files = filesOf([configMap('app'), DATABASE], 'inner');
  const dropped = without([DATABASE], 'inner');

  test('deletes nothing', async () => {
    const scene = await createPruneScene(cluster);
    const inner = (fields?) => scene.trackManifest({ name: 'inner', subPath: 'inner', ...fields });
    const root = await start(scene, { ...files, ...filesOf([inner()], 'root') }, [inner()]);
    const never = filesOf([inner({ prune: 'Never' })], 'root');
    await expectWhole(scene, inner(), { ...dropped, ...never }, [root, inner()]);
  });

  test('deletes nothing when that is in the template of a generator, which a root declares', async () => {
    const scene = await createPruneScene(cluster);
    const generator = (spec = {}) =>
      scene.trackManifest({
        name: 'generator',
        reference: 'refs/remotes/origin/main',
        generate: {
          directories: ['inner'],
          template: scene.trackManifest({ name: 'inner', subPath: '${path}', ...spec }),
        },
      });
    const inner = scene.trackManifest({ name: 'inner' });
    const root = await start(scene, { ...files, ...filesOf([generator()], 'root') }, [inner]);
    const never = filesOf([generator({ prune: 'Never' })], 'root');
    await expectWhole(scene, inner, { ...dropped, ...never }, [root, generator(), inner]);
  });
});

test.concurrent('an inner track prunes nothing at the commit that drops it', async () => {
  const scene = await createPruneScene(cluster);
  const inner = scene.trackManifest({ name: 'inner', subPath: 'inner' });
  const files = filesOf([configMap('app'), DATABASE], 'inner');
  const root = await start(scene, { ...files, ...filesOf([inner], 'root') }, [inner]);
  const database = await scene.live([DATABASE]);
  await scene.gittrack('suspend', root);
  await scene.push(inner, { ...without([DATABASE], 'inner'), ...without([inner], 'root') });
  await cluster.waitCondition(inner, 'Ready', { ...WAITING, message: /no longer declares this track/ });
  await scene.expectKept(database);
});

test.concurrent("a GitTrack that waits for a ClusterGitTrack is not told that track's cause", async () => {
  const scene = await createPruneScene(cluster);
  const inner = scene.trackManifest({ name: 'inner', subPath: 'inner' });
  const files = { ...filesOf([configMap('app'), DATABASE], 'inner'), ...filesOf([inner], 'root') };
  const root = await start(scene, files, [inner], scene.clusterWide());
  await scene.gittrack('suspend', root);
  await scene.push(inner, { ...without([DATABASE], 'inner'), ...without([inner], 'root') });
  await cluster.waitCondition(inner, 'Ready', { ...WAITING, message: /is not Ready, and needs a person$/ });
});

describe.concurrent('a root that stays behind', () => {
  test('stops only the commits that need it, and their track says so and reverts drift', async () => {
    const scene = await createPruneScene(cluster);
    const own = await scene.startOwnController();
    const inner = reader(scene);
    const files = { ...chart('mysql'), ...filesOf([inner, values('mysql')], 'root') };
    const root = await start(scene, files, [inner]);
    await scene.gittrack('suspend', root);
    const elsewhere = { ...filesOf([configMap('stay', { key: 'new' })], 'root'), 'root/broken.yaml': '{' };
    await expectWhole(scene, inner, { ...chart('mysql', { note: 'new' }), ...elsewhere }, [inner]);

    const [database, password] = await scene.live([DATABASE, secret('password')]);
    const both = { ...chart('db'), ...filesOf([values('db')], 'root'), 'root/broken.yaml': null };
    const revision = await scene.push(inner, both);
    const waiting = await cluster.waitCondition(inner, 'Ready', WAITING);
    expect(conditionOf(waiting, 'Ready').message).toBe(
      `${revision.slice(0, 7)} waits until GitTrack ${scene.namespace}/root has applied ConfigMap ${scene.namespace}/values from the same commit: the track ${scene.namespace}/root is suspended`,
    );

    await own.restart();
    await cluster.client.patch(password, { data: { note: btoa('edited') } });
    await eventually(async () => expect((await cluster.client.get(password)).data).toEqual(password.data));
    await scene.gittrack('resume', root);
    await cluster.waitReady(inner, revision);
    await scene.expectKept([database]);
  });

  test('and cannot be rendered stops no commit that leaves its folder alone', async () => {
    const scene = await createPruneScene(cluster);
    const inner = scene.trackManifest({ name: 'inner', subPath: 'inner' });
    const root = await start(scene, { ...filesOf([DATABASE], 'inner'), ...filesOf([inner], 'root') }, [
      inner,
    ]);
    await expectWhole(scene, inner, { 'root/kustomization.yaml': 'resources: [missing.yaml]' }, []);
    await expectWhole(scene, inner, filesOf([configMap('first')], 'inner'), []);

    await cluster.client.patch(root, { spec: { decryption: { secretName: 'missing' } } });
    await expectWhole(scene, inner, filesOf([configMap('second')], 'inner'), []);
  });

  test('still takes back a spec where the files of the track are the same', async () => {
    const scene = await createPruneScene(cluster);
    const inner = (note) =>
      scene.trackManifest({ name: 'inner', subPath: 'inner', substitute: { values: { note } } });
    const app = configMap('app', { note: '${note}' });
    const waitNote = (note) =>
      eventually(async () => expect((await scene.live([app]))[0].data).toEqual({ note }));
    const root = await start(scene, { ...filesOf([app], 'inner'), ...filesOf([inner('good')], 'root') }, []);
    await scene.push(root, filesOf([inner('bad')], 'root'));
    await waitNote('bad');
    await cluster.client.patch(root, {
      metadata: { annotations: { 'faros.pusher.com/pin': root.status.revision } },
    });
    await waitNote('good');
  });
});
