// What happens while the controller is down costs no more than it would have with the controller running.
import { beforeAll, describe, expect, test } from 'vitest';
import { endOfJob } from '../../support/app.ts';
import { ORPHAN } from '../../support/deletion.ts';
import { useSharedDowntime } from '../../support/downtime.ts';
import { inWave } from '../../support/hooks.ts';
import { configMap, eventually, filesOf, job, secret, toYaml, useCluster } from '../../support/index.ts';
import { createPruneScene } from '../../support/pruning.ts';

const cluster = useCluster();
const EDITOR = { fieldManager: 'kubectl-edit' };

let controller;
beforeAll(async () => {
  controller = await cluster.startController();
});
const story = useSharedDowntime(() => controller, 'kill');

describe('a Job with a time to live', () => {
  /** A commit that replaces a ConfigMap is at its first wave, the Job. */
  async function duringJob() {
    const scene = await createPruneScene(cluster, filesOf([configMap('old')]));
    const track = await scene.startTrack();
    const revision = await scene.push(track, {
      ...filesOf([job('migrate', { ttlSecondsAfterFinished: 0 }), inWave(configMap('new'), 1)]),
      'configmap-old.yaml': null,
    });
    await cluster.waitCondition(scene.named('GitTrackObject', 'job-migrate'), 'ObjectInSync', {
      status: 'True',
    });
    return { scene, track, revision, migrate: scene.named('Job', 'migrate') };
  }

  for (const [fate, message] of Object.entries({
    fails: /BackoffLimitExceeded/,
    'is deleted': /did not see how it ended/,
  }))
    story(`that ${fate} holds up the next wave and the prune, and does not run again`, async (whileDown) => {
      const { scene, track, migrate } = await duringJob();
      await whileDown(() =>
        fate === 'fails'
          ? cluster.client.patchStatus(migrate, endOfJob('Failed'))
          : cluster.kubectl(['delete', 'job/migrate', '-n', scene.namespace]),
      );
      await cluster.waitCondition(scene.named('GitTrackObject', 'job-migrate'), 'ObjectInSync', {
        reason: 'JobFailed',
        message,
      });
      await cluster.waitCondition(track, 'Stalled', { status: 'True' });
      expect(Object.keys(await scene.uids())).toEqual(['old']);
      await cluster.waitGone(migrate);
    });

  story('that succeeds lets the sync go on, and then expires', async (whileDown) => {
    const { scene, track, revision, migrate } = await duringJob();
    await whileDown(() => cluster.client.patchStatus(migrate, endOfJob('Complete')));
    await cluster.waitReady(track, revision);
    await cluster.waitGone(migrate);
    expect(Object.keys(await scene.uids())).toEqual(['new']);
  });
});

describe('under Report, a Secret that was edited by hand', () => {
  const token = (password: string, user = '${user}') =>
    toYaml({ ...secret('token', {}), stringData: { password, user } });

  /** The edit, and then the commit of `files` and the new `variables`, come while the controller is down. */
  async function afterHotfix(whileDown, { edit = { password: btoa('hotfix') }, files, variables }) {
    const scene = await createPruneScene(cluster, { 'token.yaml': token('git') });
    const source = scene.located(configMap('variables', { user: 'ada' }));
    await cluster.client.create(source);
    const substitute = { from: [{ kind: 'ConfigMap', name: 'variables' }] };
    await scene.startTrack({ driftPolicy: 'Report', substitute });
    await whileDown(async () => {
      await cluster.client.patch(scene.named('Secret', 'token'), { data: edit }, EDITOR);
      if (files) await scene.repository.commit(files);
      if (variables) await cluster.client.patch(source, { data: variables });
    });
    const values = async () => Object.values((await scene.get('Secret', 'token')).data).map(atob);
    return { scene, values };
  }

  for (const [what, changes, kept] of [
    ['the edit through a commit', {}, ['hotfix', 'ada']],
    ['the removal of a key through a commit', { edit: { password: null } }, ['ada']],
    ['the edit through a commit and another variable', { variables: { unused: 'new' } }, ['hotfix', 'ada']],
  ])
    story(`keeps ${what}`, async (whileDown) => {
      const { scene, values } = await afterHotfix(whileDown, {
        files: filesOf([configMap('other')]),
        ...changes,
      });
      await cluster.waitFor(scene.named('ConfigMap', 'other'));
      await cluster.waitCondition(scene.named('GitTrackObject', 'secret-token'), 'ObjectInSync', {
        reason: 'DriftDetected',
      });
      expect(await values()).toEqual(kept);
    });

  story('gets the value that a commit gave the edited key', async (whileDown) => {
    const { values } = await afterHotfix(whileDown, { files: { 'token.yaml': token('rotated') } });
    await eventually(async () => expect(await values()).toEqual(['rotated', 'ada']));
  });

  story('gets the value that a variable gave another key', async (whileDown) => {
    const { values } = await afterHotfix(whileDown, { variables: { user: 'grace' } });
    await eventually(async () => expect(await values()).toEqual(['git', 'grace']));
  });
});

describe('after an orphan delete', () => {
  async function startScene() {
    const scene = await createPruneScene(cluster, filesOf([configMap('settings')]));
    const track = await scene.startTrack();
    await cluster.waitUnfenced(track);
    return {
      track,
      child: scene.named('GitTrackObject', 'configmap-settings'),
      hotfix: () =>
        cluster.client.patch(scene.named('ConfigMap', 'settings'), { data: { key: 'hotfix' } }, EDITOR),
      value: async () => (await scene.get('ConfigMap', 'settings')).data.key,
      orphan: () => cluster.client.delete(track, ORPHAN).then(() => cluster.waitGone(track)),
    };
  }

  for (const when of ['before', 'after'])
    story(`a hotfix stays if the track was suspended ${when} the controller went down`, async (whileDown) => {
      const { track, child, hotfix, value, orphan } = await startScene();
      const suspend = () => cluster.client.patch(track, { spec: { suspend: true } });
      if (when === 'before') {
        await suspend();
        await cluster.waitCondition(track, 'Ready', { reason: 'Suspended' });
      }
      await whileDown(async () => {
        if (when === 'after') await suspend();
        await hotfix();
        await orphan();
      });
      await cluster.waitCondition(child, 'ObjectInSync', { reason: 'DriftDetected', message: /no track/ });
      expect(await value()).toBe('hotfix');
    });

  story(
    'that the controller saw, of a running track, drift is still reverted after a restart',
    async (whileDown) => {
      const { child, hotfix, value, orphan } = await startScene();
      await orphan();
      await eventually(async () =>
        expect((await cluster.client.get(child)).metadata.annotations).toMatchObject({
          'faros.pusher.com/drift-policy': 'Revert',
        }),
      );
      await whileDown(hotfix);
      await eventually(async () => expect(await value()).toBe('value'));
    },
  );
});

test('status lists a child that was handed to a track that was then deleted', async () => {
  const scene = await createPruneScene(cluster, {
    ...filesOf([configMap('moved'), configMap('stays')], 'left'),
    ...filesOf([configMap('other')], 'right'),
  });
  const left = await scene.startTrack({ name: 'left', subPath: 'left' });
  const right = await scene.startTrack({ name: 'right', subPath: 'right' });
  const status = async (...flags) =>
    (await cluster.runGittrack(['status', '-n', scene.namespace, ...flags])).stdout;
  expect(Object.keys(JSON.parse(await status('-o', 'json')))).toEqual(['apiVersion', 'kind', 'items']);

  await cluster.client.patch(right, { spec: { suspend: true } });
  await cluster.waitCondition(right, 'Ready', { reason: 'Suspended' });
  await scene.push(left, { 'left/configmap-moved.yaml': null, ...filesOf([configMap('moved')], 'right') });
  const child = scene.named('GitTrackObject', 'configmap-moved');
  await eventually(async () => !(await cluster.client.get(child)).metadata.ownerReferences?.length);
  await cluster.client.delete(right);
  await cluster.waitGone(right);

  const resource = `ConfigMap ${scene.namespace}/moved`;
  for (const flags of [[], ['-A']])
    expect(await status(...flags)).toMatch(
      new RegExp(`Children with no track\n[^]*${resource} +configmap-moved +GitTrack/left\n`),
    );
  const { items, childrenWithNoTrack } = JSON.parse(await status('-o', 'json'));
  expect(items.map(({ metadata }) => metadata.name)).toEqual(['left']);
  expect(childrenWithNoTrack).toEqual([
    {
      kind: 'GitTrackObject',
      namespace: scene.namespace,
      name: 'configmap-moved',
      resource,
      lastTrack: 'GitTrack/left',
    },
  ]);
});
