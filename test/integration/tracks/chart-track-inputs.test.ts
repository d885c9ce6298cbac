// A track on a published chart has no commit of its own, and still gets its spec and values from one commit of its root.
import { afterAll, beforeAll, describe, test } from 'vitest';
import { chartFiles, chartTrack, startFileServer } from '../../support/charts.ts';
import { configMap, deployment, filesOf, secret, toYaml, useCluster } from '../../support/index.ts';
import { createPruneScene, withMetadata } from '../../support/pruning.ts';

const cluster = useCluster();
const DATABASE = configMap('database');
/** Each version has a database only if the value of this name is set. */
const KEYS = { '1.0.0': 'mysql', '2.0.0': 'db' };
let site;
beforeAll(async () => {
  [site] = await Promise.all([startFileServer(), cluster.startController()]);
  for (const [version, key] of Object.entries(KEYS)) {
    const database = `{{ if .Values.${key} }}\n${toYaml(DATABASE)}\n{{ end }}`;
    await site.publish(chartFiles('app', { app: configMap('app', { version }), database }, { version }));
  }
});
afterAll(() => site.stop());

const inWave = (object, wave) => withMetadata(object, { annotations: { 'faros.pusher.com/wave': wave } });

function objectsAt({ namespace }, version, make) {
  const values = make('values', { 'values.yaml': `${KEYS[version]}: true` });
  const chart = { repository: site.url, name: 'app', version };
  const helm = { valuesFrom: [{ kind: values.kind, name: 'values', optional: true }] };
  return { values, inner: chartTrack({ name: 'inner', namespace, chart, helm }) };
}

async function expectUpgraded(scene, root, revision, database) {
  await cluster.waitReady(root, revision);
  await cluster.waitCondition(scene.named('GitTrack', 'inner'), 'Ready', { message: /in sync at 2\.0\.0/ });
  await scene.expectKept(database);
}

describe.concurrent("a commit that changes a chart's version and renames a key in its values", () => {
  test('is seen whole while a wave keeps the version back, also in another shard', async () => {
    const scene = await createPruneScene(cluster);
    const filesAt = (version, more = []) => {
      const { values, inner } = objectsAt(scene, version, secret);
      return filesOf([values, inWave(inner, '1'), ...more]);
    };
    await scene.repository.commit(filesAt('1.0.0'));
    await scene.startOwnController();
    const root = await scene.startTrack({ name: 'root' });
    const database = await scene.live([DATABASE]);

    const revision = await scene.push(root, filesAt('2.0.0', [deployment('slow')]));
    await cluster.waitCondition(scene.named('GitTrack', 'inner'), 'Ready', {
      reason: 'WaitingForTrack',
      message: /root has applied GitTrack \S+\/inner from the same commit/,
    });
    await scene.expectKept(database);
    const ready = { replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
    await cluster.client.patchStatus(scene.named('Deployment', 'slow'), { observedGeneration: 1, ...ready });
    await expectUpgraded(scene, root, revision, database);
  });

  test.for([
    ['the same', '0'],
    ['a later', '1'],
  ])('is seen whole with the values in %s wave', async ([, wave]) => {
    const scene = await createPruneScene(cluster);
    const filesAt = (version) => {
      const { values, inner } = objectsAt(scene, version, configMap);
      return filesOf([inWave(values, wave), inner]);
    };
    await scene.repository.commit(filesAt('1.0.0'));
    const root = await scene.startTrack({ name: 'root' });
    const database = await scene.live([DATABASE]);
    await expectUpgraded(scene, root, await scene.push(root, filesAt('2.0.0')), database);
  });
});
