// A generated key of a Secret that stays is lost neither by a change outside Git nor by a rollback.
import { beforeAll, describe, expect, test } from 'vitest';
import { chartFiles } from '../../support/charts.ts';
import { configMap, crd, eventually, useCluster } from '../../support/index.ts';
import { createPruneScene } from '../../support/pruning.ts';

const cluster = useCluster();
cluster.runGittrack = cluster.callGittrack;
const FLAGS = crd('Flag', { group: 'flags.example.com' });
let controller;
beforeAll(async () => {
  await cluster.client.create(FLAGS);
  await eventually(async () =>
    expect(await cluster.kubectl(['api-versions'])).toContain('flags.example.com/v1'),
  );
  controller = await cluster.startController();
});

const RANDOM = '{{ randAlphaNum 20 | b64enc }}';
const chart = (lines: string, values = {}) =>
  chartFiles(
    'app',
    {
      login: `apiVersion: v1\nkind: Secret\nmetadata: {name: login}\ndata:\n  admin: ${RANDOM}\n${lines}`,
      level: configMap('level', { key: 'at {{ .Values.level }}' }),
    },
    { values },
  );
const replicaIf = (condition: string, otherwise = '') =>
  `{{ if ${condition} }}\n  replica: ${RANDOM}\n{{ else }}\n${otherwise}\n{{ end }}`;
const values = (replica: boolean) => configMap('values', { 'values.yaml': `replica: ${replica}` });
const FROM_VALUES = { helm: { valuesFrom: [{ kind: 'ConfigMap', name: 'values' }] } };
const HELD = { reason: 'AwaitingApproval', message: /the generated data\.replica of Secret \S+\/login/ };

const WITHOUT = [
  ['removes', '', undefined],
  ['empties', '  replica: ""', ''],
];

const loginIn = async (scene) => (await scene.get('Secret', 'login')).data;
const waitLevel = (scene, level) =>
  eventually(async () => (await scene.get('ConfigMap', 'level')).data.key === `at ${level}`);

test('a generated key stays where a restart finds another answer to a look-up, or that an API has gone', async () => {
  async function startWith(condition: string) {
    const scene = await createPruneScene(cluster, chart(replicaIf(condition)));
    const track = await scene.startTrack();
    const before = await loginIn(scene);
    expect(before.replica).toBeDefined();
    return { scene, track, before };
  }
  const byLookUp = await startWith('not (lookup "v1" "ConfigMap" .Release.Namespace "external")');
  const byApi = await startWith('.Capabilities.APIVersions.Has "flags.example.com/v1"');

  await controller.stop();
  await cluster.client.create(byLookUp.scene.located(configMap('external')));
  await cluster.client.delete(FLAGS);
  await cluster.waitGone(FLAGS);
  await controller.start();
  for (const { scene, track, before } of [byLookUp, byApi]) {
    await cluster.waitCondition(track, 'Ready', HELD);
    expect(await loginIn(scene)).toEqual(before);
  }
});

describe.concurrent('a generated key', () => {
  test.for(WITHOUT)(
    'stays until a person approves, where an input that no track manages %s it',
    async ([, line, after]) => {
      const scene = await createPruneScene(cluster, chart(replicaIf('.Values.replica', line)));
      const input = await cluster.client.create(scene.located(values(true)));
      const track = await scene.startTrack(FROM_VALUES);
      const before = await loginIn(scene);

      await cluster.client.patch(input, values(false));
      await cluster.waitCondition(track, 'Ready', HELD);
      expect((await scene.gittrack('diff', track)).stderr).toContain('waits for gittrack approve');
      await cluster.client.patch(input, values(true));
      await cluster.waitReady(track);
      expect(await loginIn(scene)).toEqual(before);

      await cluster.client.patch(input, values(false));
      await cluster.waitCondition(track, 'Ready', HELD);
      expect(await scene.gittrack('approve', track, '--yes')).toMatchObject({ code: 0 });
      await eventually(async () => expect(await loginIn(scene)).toEqual({ ...before, replica: after }));
      await cluster.waitReady(track);
    },
  );

  test.for(WITHOUT)(
    'stays through a rollback, and goes with a commit, that %s it',
    async ([, line, after]) => {
      const at = (level, replica) => chart(replicaIf('.Values.replica', line), { level, replica });
      const scene = await createPruneScene(cluster, at(1, false));
      const track = await scene.startTrack();
      await cluster.waitReady(track, await scene.push(track, at(2, true)));
      const before = await loginIn(scene);

      await scene.gittrack('rollback', track, '--yes');
      await waitLevel(scene, 1);
      await scene.gittrack('resume', track, '--yes');
      await waitLevel(scene, 2);
      await cluster.waitReady(track);
      expect(await loginIn(scene)).toEqual(before);

      await cluster.waitReady(track, await scene.push(track, at(3, false)));
      expect(await loginIn(scene)).toEqual({ admin: before.admin, replica: after });
    },
  );

  test('that was empty gets a password once the chart generates one', async () => {
    const at = (replica) => chart(replicaIf('.Values.replica', '  replica: ""'), { replica });
    const scene = await createPruneScene(cluster, at(false));
    const track = await scene.startTrack();
    await cluster.waitReady(track, await scene.push(track, at(true)));
    expect(atob((await loginIn(scene)).replica)).toHaveLength(20);
  });
});
