// What holds an inner track back also holds its deletion, and outlasts its renaming.
import { beforeAll, describe, expect, test } from 'vitest';
import { chartFiles } from '../../support/charts.ts';
import { INVALID, settings } from '../../support/revisions.ts';
import { without } from '../../support/deletion.ts';
import { configMap, eventually, filesOf, useCluster } from '../../support/index.ts';
import { createPruneScene } from '../../support/pruning.ts';

const cluster = useCluster();
beforeAll(() => cluster.startController());

const STAY = configMap('stay');
const ONLY_IN_BAD = configMap('only-in-bad');
const ONLY_IN_GOOD = configMap('only-in-good');
const good = (folder) => filesOf([settings('good'), ONLY_IN_GOOD], folder);
const bad = (folder) => ({
  ...without([ONLY_IN_GOOD], folder),
  ...filesOf([settings('bad'), ONLY_IN_BAD], folder),
});
const patchSpec = (track, spec) => cluster.client.patch(track, { spec });
const waitReason = (track, reason) => cluster.waitCondition(track, 'Ready', { reason });
const keyIn = async (scene) => (await scene.live([settings('')]))[0].data.key;

/** Each leaves the track at the good release, with the bad one in Git. */
const HOLDS = {
  async pinned(scene, track, folder) {
    const { revision, recipe } = (await cluster.client.get(track)).status.history[0];
    const annotations = { 'faros.pusher.com/pin': `${revision} ${recipe}` };
    await cluster.client.patch(track, { metadata: { annotations } });
    await scene.push(track, bad(folder));
    await waitReason(track, 'Pinned');
  },
  async suspended(scene, track, folder) {
    await waitReason(await patchSpec(track, { suspend: true }), 'Suspended');
    await scene.repository.commit(filesOf([settings('bad'), ONLY_IN_BAD], folder));
  },
  async 'rolled back'(scene, track, folder) {
    await patchSpec(track, { rollback: 'OnFailure', timeout: '1s' });
    await scene.push(track, filesOf([settings('bad'), INVALID], folder));
    await waitReason(track, 'RolledBack');
    await eventually(async () => (await keyIn(scene)) === 'good');
  },
  async gated(scene, track, folder) {
    await cluster.waitReady(await patchSpec(track, { approval: 'Manual' }));
    await scene.push(track, bad(folder));
    await waitReason(track, 'AwaitingApproval');
  },
};

async function startRoot(scene, files, inner, fields = {}) {
  await scene.repository.commit({ ...filesOf([STAY], 'root'), ...files });
  const root = await scene.startTrack({ name: 'root', subPath: 'root', ...fields });
  await cluster.waitReady(await cluster.waitFor(inner));
  return root;
}

describe.concurrent('dropping an inner track, two tracks down and under prune: Always', () => {
  test('waits for approval if it is pinned, and diff says so', async () => {
    const scene = await createPruneScene(cluster);
    const [middle, leaf] = ['middle', 'leaf'].map((name) => scene.trackManifest({ name, subPath: name }));
    const files = { ...filesOf([middle], 'root'), ...filesOf([leaf], 'middle'), ...good('leaf') };
    const root = await startRoot(scene, files, leaf, { prune: 'Always' });
    await HOLDS.pinned(scene, leaf, 'leaf');
    const all = await scene.live([middle, leaf, settings(''), ONLY_IN_GOOD]);

    await scene.repository.commit(without([middle], 'root'));
    expect(await scene.diff(root)).toEqual({ hold: scene.titles(all) });
    await cluster.requestSync(root);
    const pending = await scene.waitPending(root);
    expect(pending.reason).toBe(
      `it includes the objects of GitTrack ${scene.namespace}/leaf, which is pinned`,
    );
    await scene.expectKept(all);

    await scene.approve(root, pending);
    await scene.waitDeleted(all);
  });
});

describe.concurrent('a renamed inner track', () => {
  /** The bad release has not been applied for a moment, and is once the command has run. */
  async function expectHeldUntil(scene, before, [old, track], reason, ...command) {
    await waitReason(await cluster.waitFor(track), reason);
    await cluster.waitGone(old);
    // The change has another id once the track sees the object that it was handed and would delete.
    if (reason === 'AwaitingApproval')
      await eventually(async () => (await cluster.client.get(track)).status.pendingSync?.deletions === 1);
    await scene.expectKept(before);
    expect((await scene.live([settings('')]))[0].metadata.resourceVersion).toBe(
      before[0].metadata.resourceVersion,
    );
    expect(await cluster.client.find(scene.located(ONLY_IN_BAD))).toBeUndefined();
    const [name, ...flags] = command;
    const { code, stderr } = await scene.gittrack(name, track, ...flags);
    expect(code, stderr).toBe(0);
    await eventually(async () => expect(await keyIn(scene)).toBe('bad'));
  }

  test.for([
    ['pinned', {}, 'Pinned', ['resume']],
    ['suspended', {}, 'Suspended', ['resume']],
    ['rolled back', {}, 'Pinned', ['resume']],
    ['gated', {}, 'Pinned', ['resume']],
    ['gated', { approval: 'Manual' }, 'AwaitingApproval', ['approve', '--yes']],
  ])('stays back if it was %s, with %j', async ([hold, spec, reason, command]) => {
    const scene = await createPruneScene(cluster);
    const old = scene.trackManifest({ name: 'old', subPath: 'app' });
    const renamed = scene.trackManifest({ name: 'new', subPath: 'app', ...spec });
    const root = await startRoot(scene, { ...filesOf([old], 'root'), ...good('app') }, old);
    await HOLDS[hold](scene, old, 'app');
    if (hold === 'suspended')
      await cluster.client.patch(scene.located(settings('')), { data: { key: 'hotfix' } });
    const before = await scene.live([settings(''), ONLY_IN_GOOD]);

    await scene.repository.commit({ ...without([old], 'root'), ...filesOf([renamed], 'root') });
    expect((await scene.gittrack('diff', root)).stderr.replace(/\s+/g, ' ')).toContain(
      `takes the place of GitTrack ${scene.namespace}/old`,
    );
    await cluster.requestSync(root);
    await expectHeldUntil(scene, before, [old, renamed], reason, ...command);
  });

  test('stays pinned when its folder is renamed under a generator', async () => {
    const scene = await createPruneScene(cluster, good('apps/old'));
    const [old, renamed] = ['old', 'new'].map((name) => scene.trackManifest({ name }));
    const template = scene.trackManifest({ name: '${name}', subPath: '${path}' });
    const root = await scene.startTrack({ generate: { directories: ['apps/*'], template } });
    await cluster.waitReady(await cluster.waitFor(old));
    await HOLDS.pinned(scene, old, 'apps/old');
    const before = await scene.live([settings(''), ONLY_IN_GOOD]);

    await scene.push(root, {
      ...without([settings(''), ONLY_IN_BAD], 'apps/old'),
      ...filesOf([settings('bad'), ONLY_IN_BAD], 'apps/new'),
    });
    await expectHeldUntil(scene, before, [old, renamed], 'Pinned', 'resume');
  });

  test('begins suspended where its chart names the objects after it', async () => {
    const scene = await createPruneScene(cluster);
    const [old, renamed] = ['old', 'new'].map((name) => scene.trackManifest({ name, subPath: 'app' }));
    const chart = chartFiles('app', { web: configMap('{{ .Release.Name }}-web') }, { folder: 'app' });
    const root = await startRoot(scene, { ...filesOf([old], 'root'), ...chart }, old);
    await HOLDS.pinned(scene, old, 'app/templates');

    await scene.push(root, { ...without([old], 'root'), ...filesOf([renamed], 'root') });
    await waitReason(await cluster.waitFor(renamed), 'Suspended');
    expect((await scene.waitPending(root)).reason).toContain('which is pinned');
    expect(await cluster.client.find(scene.located(ONLY_IN_BAD))).toBeUndefined();
  });
});

test.concurrent('a pinned track is not merged into another until it is resumed', async () => {
  const scene = await createPruneScene(cluster);
  const old = scene.trackManifest({ name: 'old', subPath: 'app' });
  const root = await startRoot(scene, { ...filesOf([old], 'root'), ...good('app') }, old);
  await HOLDS.pinned(scene, old, 'app');

  await scene.push(root, { ...without([old], 'root'), ...filesOf([settings('bad')], 'root') });
  await cluster.waitCondition(root, 'ChildrenGarbageCollected', {
    message: /is pinned.*resume old/,
  });
  expect(await keyIn(scene)).toBe('good');
  await scene.gittrack('resume', old);
  await eventually(async () => expect(await keyIn(scene)).toBe('bad'));
});
