// Only a change in Git or the spec deletes by itself, and only once nothing needs the old object.
import { beforeAll, describe, expect, test } from 'vitest';
import { chartFiles } from '../../support/charts.ts';
import { without } from '../../support/deletion.ts';
import {
  conditionOf,
  configMap,
  crd,
  deployment,
  eventually,
  filesOf,
  secret,
  toYaml,
  useCluster,
} from '../../support/index.ts';
import { createPruneScene, volumeClaim } from '../../support/pruning.ts';

const cluster = useCluster();
const FLAGS = crd('Flag', { group: 'flags.example.com' });
beforeAll(async () => {
  // A controller takes up to a minute to notice a CRD that comes while it starts.
  await cluster.client.create(FLAGS);
  await eventually(async () =>
    expect(await cluster.kubectl(['api-versions'])).toContain('flags.example.com/v1'),
  );
  await cluster.startController();
});

const [STAYS, EXTRA] = [configMap('stays'), configMap('extra')];
const OUTSIDE_GIT = 'it may follow from a change outside Git';

/** A chart that has the ConfigMap `extra` while the condition holds. */
const chartWith = (condition: string, folder = 'chart') =>
  chartFiles('app', { stays: STAYS, extra: `{{ if ${condition} }}\n${toYaml(EXTRA)}{{ end }}` }, { folder });
const values = (extra: boolean, build = configMap) => build('values', { 'values.yaml': `extra: ${extra}` });
const fromValues = (kind = 'ConfigMap') => ({
  subPath: 'chart',
  prune: 'Always',
  helm: { valuesFrom: [{ kind, name: 'values', optional: true }] },
});

async function expectHeld(scene, track, cause: string, objects) {
  const pending = await scene.waitPending(track);
  expect(pending.reason).toContain(`${OUTSIDE_GIT}: ${cause}`);
  await scene.expectKept(objects);
  return pending;
}

describe.concurrent('under prune: Always, a deletion waits when it follows from', () => {
  test.for([
    ['ConfigMap', configMap],
    ['Secret', secret],
  ])('a %s that no track manages', async ([kind, build]) => {
    const scene = await createPruneScene(cluster, chartWith('.Values.extra'));
    await cluster.client.create(scene.located(values(true, build)));
    const track = await scene.startTrack(fromValues(kind));
    const extra = await scene.live([EXTRA]);
    await cluster.client.patch(scene.located(values(false, build)), values(false, build));
    const pending = await expectHeld(scene, track, `${kind} ${scene.namespace}/values`, extra);
    expect(await scene.diff(track)).toEqual({ hold: scene.titles(extra) });

    await scene.push(track, { 'README.md': 'A later commit does not let it through.' });
    expect((await scene.waitPending(track)).id).toBe(pending.id);
    await scene.approve(track, pending);
    await scene.waitDeleted(extra);
    await cluster.waitReady(track);
  });

  test('a look-up, also where only a restart and a commit show that', async () => {
    const scene = await createPruneScene(
      cluster,
      chartWith('lookup "v1" "ConfigMap" .Release.Namespace "switch"'),
    );
    const controller = await scene.startOwnController();
    const flag = await cluster.client.create(scene.located(configMap('switch')));
    const track = await scene.startTrack({ subPath: 'chart', prune: 'Always' });
    const extra = await scene.live([EXTRA]);
    await controller.stop();
    await cluster.client.delete(flag);
    await scene.push(track, { 'chart/values.yaml': 'unrelated: true' });
    await controller.start();
    await expectHeld(scene, track, 'the answer to a look-up', extra);

    await cluster.client.create(scene.located(configMap('switch')));
    await controller.restart();
    await cluster.waitReady(track);
    await scene.push(track, { 'chart/templates/extra.yaml': null });
    await scene.waitDeleted(extra);
  });

  test('an API that has gone', async () => {
    const scene = await createPruneScene(
      cluster,
      chartWith('.Capabilities.APIVersions.Has "flags.example.com/v1"'),
    );
    const track = await scene.startTrack({ subPath: 'chart', prune: 'Always' });
    const extra = await scene.live([EXTRA]);
    await cluster.client.delete(FLAGS);
    await expectHeld(scene, track, 'the API flags.example.com/v1', extra);
  });

  test("a variable that the root has put into the track's spec", async () => {
    const scene = await createPruneScene(cluster, chartWith('eq .Values.extra "wanted"'));
    const inner = scene.trackManifest({
      name: 'inner',
      subPath: 'chart',
      prune: 'Always',
      helm: { values: { extra: '${extra}' } },
    });
    await scene.repository.commit(filesOf([inner], 'root'));
    const variables = await cluster.client.create(scene.located(configMap('variables', { extra: 'wanted' })));
    await scene.startTrack({
      name: 'root',
      subPath: 'root',
      substitute: { from: [{ kind: 'ConfigMap', name: 'variables' }] },
    });
    const extra = await scene.live([EXTRA]);
    await cluster.waitReady(inner);
    await cluster.client.patch(variables, { data: { extra: 'unwanted' } });
    await expectHeld(scene, inner, 'an input of the track that declares this one', extra);
  });
});

describe.concurrent('an input that a track manages', () => {
  async function managed(fields = {}) {
    const scene = await createPruneScene(cluster, {
      ...chartWith('.Values.extra'),
      ...filesOf([values(true), configMap('other')], 'root'),
    });
    const root = await scene.startTrack({ name: 'root', subPath: 'root', ...fields });
    const track = await scene.startTrack(fromValues());
    return { scene, root, track, extra: await scene.live([EXTRA]) };
  }

  test.for([
    ['changes', filesOf([values(false)], 'root')],
    ['removes', without([values(true)], 'root')],
  ])('prunes by itself when Git %s it', async ([, changes]) => {
    const { scene, root, track, extra } = await managed();
    await scene.push(root, changes);
    await scene.waitDeleted(extra);
    await cluster.waitReady(track);
  });

  test('does not when it is edited by hand', async () => {
    const { scene, track, extra } = await managed({ driftPolicy: 'Report' });
    await cluster.client.patch(scene.located(values(false)), values(false));
    await expectHeld(scene, track, `ConfigMap ${scene.namespace}/values`, extra);
  });

  test('nor when its track is deleted', async () => {
    const { scene, root, track, extra } = await managed();
    await cluster.client.delete(root);
    await cluster.waitCondition(track, 'Ready', { reason: 'AwaitingApproval' });
    await scene.expectKept(extra);
  });
});

test('an optional input that is deleted holds the whole change, until it is back or that is approved', async () => {
  const level = configMap('level', { key: '{{ .Values.extra | default false }}!' });
  const scene = await createPruneScene(cluster, {
    ...chartWith('.Values.extra'),
    ...filesOf([level], 'chart/templates'),
  });
  const input = scene.located(values(true));
  await cluster.client.create(input);
  const track = await scene.startTrack(fromValues());
  const extra = await scene.live([EXTRA]);
  const gone = `the ConfigMap ${scene.namespace}/values is gone, and Git has not removed it`;
  const deleteInput = async () => {
    await cluster.client.delete(input);
    const held = await cluster.waitCondition(track, 'Ready', { reason: 'AwaitingApproval' });
    expect(conditionOf(held, 'Ready').message).toContain(gone);
    expect((await scene.get('ConfigMap', 'level')).data.key).toBe('true!');
    await scene.expectKept(extra);
  };

  await deleteInput();
  expect((await scene.gittrack('diff', track)).stderr).toContain('is gone');
  await cluster.client.create(input);
  await cluster.waitReady(track);
  await deleteInput();
  expect(await scene.gittrack('approve', track, '--yes')).toMatchObject({ code: 0 });
  await scene.waitDeleted(extra);
  await cluster.waitReady(track);
  expect((await scene.get('ConfigMap', 'level')).data.key).toBe('false!');
});

describe.concurrent('a prune', () => {
  test('of a ConfigMap and a Secret waits until the pods that use them are replaced', async () => {
    const inVersion = (version) => {
      const volumes = [
        { name: 'a', configMap: { name: `settings-${version}` } },
        { name: 'b', secret: { secretName: `key-${version}` } },
      ];
      const objects = [configMap(`settings-${version}`), secret(`key-${version}`)];
      return { 'all.yaml': toYaml(...objects, deployment('web', { template: { spec: { volumes } } })) };
    };
    const scene = await createPruneScene(cluster, inVersion(1));
    const track = await scene.startTrack();
    const old = await scene.live([configMap('settings-1'), secret('key-1')]);
    const roll = (observedGeneration, replicas) =>
      cluster.client.patchStatus(scene.named('Deployment', 'web'), {
        observedGeneration,
        replicas,
        updatedReplicas: 1,
        readyReplicas: 1,
        availableReplicas: 1,
      });
    await roll(1, 1);

    for (const version of [2, 3]) {
      await scene.push(track, inVersion(version));
      await eventually(async () =>
        expect(await scene.waitPending(track, 'PruneWaiting')).toMatchObject({
          count: 2 * (version - 1),
          reason: expect.stringContaining('web is still replacing pods'),
        }),
      );
      await roll(version, 2);
    }
    await scene.expectKept(old);
    await roll(3, 1);
    await scene.waitDeleted(old);
    await cluster.waitReady(track);
  });

  test.for(['Automatic', 'Manual'])(
    'that is approved looks at Git once more, with approval: %s',
    async (approval) => {
      const files = filesOf([volumeClaim('data')]);
      const scene = await createPruneScene(cluster, { ...filesOf([STAYS]), ...files });
      const track = await scene.startTrack();
      const claim = await scene.live([volumeClaim('data')]);
      await scene.push(track, without([volumeClaim('data')]));
      await scene.waitPending(track);
      await cluster.client.patch(track, { spec: { approval } });
      const pending = await scene.waitPending(track);
      await scene.repository.commit({ ...files, ...filesOf([EXTRA]) });
      await scene.approve(track, pending);
      await cluster.waitCondition(track, 'Ready', {
        reason: approval === 'Manual' ? 'AwaitingApproval' : 'Synced',
      });
      await scene.expectKept(claim);
    },
  );
});
