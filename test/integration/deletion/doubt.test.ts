// Doubt is as narrow as its evidence.
import { beforeAll, describe, expect, test } from 'vitest';
import { without } from '../../support/deletion.ts';
import {
  configMap,
  deployment,
  eventually,
  filesOf,
  manifest,
  secret,
  toYaml,
  useCluster,
} from '../../support/index.ts';
import { createPruneScene } from '../../support/pruning.ts';

const cluster = useCluster();
cluster.runGittrack = cluster.callGittrack;
beforeAll(() => cluster.startController().then(() => undefined));

const STAY = configMap('stay');
const BLOCKED = { status: 'False', message: /^Not deleting/ };

describe.concurrent('a plain file that does not parse', () => {
  const volumes = [{ name: 'files', secret: { secretName: 'mounted' } }];
  const web = deployment('web', { template: { spec: { volumes } } });
  const BROKEN = 'metadata: {name: mentioned}\nkey: [unclosed\n';
  const suspects = [configMap('mentioned'), secret('mounted')];
  // The text holds `mention`, but not as a word.
  const unrelated = [configMap('unrelated'), configMap('mention')];

  test.for([
    ['its own', 'running'],
    ['its own', 'down'],
    ["another track's", 'running'],
    ["another track's", 'down'],
  ])(
    'in %s folder, pushed while the controller is %s, spares only what it declared or names',
    async ([whose, state]) => {
      const file = `${whose === 'its own' ? 'a' : 'b'}/broken.yaml`;
      const scene = await createPruneScene(cluster, {
        ...filesOf([STAY, ...suspects, ...unrelated], 'a'),
        ...filesOf([configMap('other')], 'b'),
        [file]: toYaml(web),
      });
      const controller = state === 'down' ? await scene.startOwnController() : undefined;
      const track = await scene.startTrack({ name: 'a', subPath: 'a', prune: 'Always' });
      await scene.startTrack({ name: 'b', subPath: 'b', prune: 'Always' });
      const [declared, spared, going] = await Promise.all([[web], suspects, unrelated].map(scene.live));

      await controller?.kill();
      await scene.repository.commit({ ...without([...suspects, ...unrelated], 'a'), [file]: BROKEN });
      expect(await scene.diff(track)).toEqual({
        [whose === 'its own' ? 'hold' : 'prune']: scene.titles(going),
      });
      await controller?.start();
      await cluster.requestSync(track);
      if (whose === 'its own') {
        const pending = await eventually(async () => {
          const { pendingPrune } = (await cluster.client.get(track)).status;
          expect(pendingPrune).toMatchObject({ objects: scene.titles(going) });
          return pendingPrune;
        });
        await scene.approve(track, pending);
      }
      await scene.waitDeleted(going);
      await cluster.waitCondition(track, 'ChildrenGarbageCollected', BLOCKED);
      await scene.expectKept([...declared, ...spared]);

      await cluster.waitReady(track, await scene.push(track, { [file]: toYaml(web) }));
      await scene.waitDeleted(spared);
      await scene.expectKept(declared);
    },
  );

  test("in another track's folder leaves a track Ready that prunes nothing which it names", async () => {
    const scene = await createPruneScene(cluster, {
      ...filesOf([STAY, ...unrelated], 'a'),
      'b/broken.yaml': BROKEN,
    });
    const track = await scene.startTrack({ name: 'a', subPath: 'a' });
    const other = await scene.createTrack({ name: 'b', subPath: 'b' });
    await cluster.waitCondition(other, 'Ready', { reason: 'ErrorParsingFiles' });
    const going = await scene.live(unrelated);
    await cluster.waitReady(track, await scene.push(track, without(unrelated, 'a')));
    await scene.waitDeleted(going);
  });
});

describe.concurrent('a failed build spares all that it could own', () => {
  const BUILDS = {
    kustomize: {
      working: { 'kustomization.yaml': toYaml({ resources: ['built.yaml'] }) },
      failing: { 'kustomization.yaml': toYaml({ resources: ['missing.yaml'] }) },
      folder: '',
    },
    helm: {
      working: { 'Chart.yaml': toYaml({ apiVersion: 'v2', name: 'chart', version: '1.0.0' }) },
      failing: { 'templates/failing.yaml': '{{ fail "no" }}' },
      folder: 'templates/',
    },
  };
  const inB = (files) => Object.fromEntries(Object.entries(files).map(([file, text]) => [`b/${file}`, text]));

  test.for(Object.keys(BUILDS))('with %s: its own objects, and what another track drops', async (tool) => {
    const { working, failing, folder } = BUILDS[tool];
    const scene = await createPruneScene(cluster, {
      ...filesOf([STAY, configMap('dropped')], 'a'),
      ...inB({ ...working, [`${folder}built.yaml`]: toYaml(configMap('built')) }),
    });
    const tracks = await Promise.all(
      ['a', 'b'].map((name) => scene.startTrack({ name, subPath: name, prune: 'Always' })),
    );
    const before = await scene.live([configMap('dropped'), configMap('built')]);
    await scene.repository.commit({ ...without([configMap('dropped')], 'a'), ...inB(failing) });
    for (const track of tracks) {
      await cluster.requestSync(track);
      await cluster.waitCondition(track, 'ChildrenGarbageCollected', BLOCKED);
    }
    await scene.expectKept(before);
  });
});

test('an unknown kind spares its namesake, and makes the rest wait for an approval', async () => {
  const scene = await createPruneScene(cluster, filesOf([STAY, configMap('typo'), configMap('unrelated')]));
  const track = await scene.startTrack({ prune: 'Always' });
  const [namesake, rest] = [
    await scene.live([configMap('typo')]),
    await scene.live([configMap('unrelated')]),
  ];
  await scene.push(track, {
    ...without([configMap('unrelated')]),
    'configmap-typo.yaml': toYaml(manifest('v1/ConfigMapp', 'typo')),
  });
  const pending = await eventually(async () => {
    const { pendingPrune } = (await cluster.client.get(track)).status;
    expect(pendingPrune).toMatchObject({ count: 1, objects: scene.titles(rest) });
    return pendingPrune;
  });
  await scene.expectKept([...namesake, ...rest]);

  await scene.approve(track, pending);
  await scene.waitDeleted(rest);
  await cluster.waitCondition(track, 'ChildrenGarbageCollected', BLOCKED);
  await cluster.waitReady(track, await scene.push(track, filesOf([configMap('typo')])));
  await scene.expectKept(namesake);
});
