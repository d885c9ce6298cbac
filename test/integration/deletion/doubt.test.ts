// Doubt is as narrow as its evidence.
import { beforeAll, describe, expect, test } from 'vitest';
import { without } from '../../support/deletion.ts';
import {
  configMap,
  deployment,
  eventually,
  filesOf,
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
