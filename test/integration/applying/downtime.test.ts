// What happens while the controller is down costs no more than it would have with the controller running.
import { describe, expect, test } from 'vitest';
import { endOfJob } from '../../support/app.ts';
import { ORPHAN } from '../../support/deletion.ts';
import { inWave } from '../../support/hooks.ts';
import { configMap, eventually, filesOf, job, secret, toYaml, useCluster } from '../../support/index.ts';
import { createPruneScene } from '../../support/pruning.ts';

const cluster = useCluster();
const EDITOR = { fieldManager: 'kubectl-edit' };

describe.concurrent('a Job with a time to live', () => {
  /** A commit that replaces a ConfigMap is at its first wave, the Job, when the controller goes down. */
  async function downDuringJob() {
    const scene = await createPruneScene(cluster, filesOf([configMap('old')]));
    const controller = await scene.startOwnController();
    const track = await scene.startTrack();
    const revision = await scene.push(track, {
      ...filesOf([job('migrate', { ttlSecondsAfterFinished: 0 }), inWave(configMap('new'), 1)]),
      'configmap-old.yaml': null,
    });
    await cluster.waitCondition(scene.named('GitTrackObject', 'job-migrate'), 'ObjectInSync', {
      status: 'True',
    });
    await controller.kill();
    return { scene, controller, track, revision, migrate: scene.named('Job', 'migrate') };
  }

  test.for([
    ['fails', /BackoffLimitExceeded/],
    ['is deleted', /did not see how it ended/],
  ])('that %s holds up the next wave and the prune, and does not run again', async ([fate, message]) => {
    const { scene, controller, track, migrate } = await downDuringJob();
    if (fate === 'fails') await cluster.client.patchStatus(migrate, endOfJob('Failed'));
    else await cluster.kubectl(['delete', 'job/migrate', '-n', scene.namespace]);
    await controller.start();
    await cluster.waitCondition(scene.named('GitTrackObject', 'job-migrate'), 'ObjectInSync', {
      reason: 'JobFailed',
      message,
    });
    await cluster.waitCondition(track, 'Stalled', { status: 'True' });
    expect(Object.keys(await scene.uids())).toEqual(['old']);
    await cluster.waitGone(migrate);
  });

  test('that succeeds lets the sync go on, and then expires', async () => {
    const { scene, controller, track, revision, migrate } = await downDuringJob();
    await cluster.client.patchStatus(migrate, endOfJob('Complete'));
    await controller.start();
    await cluster.waitReady(track, revision);
    await cluster.waitGone(migrate);
    expect(Object.keys(await scene.uids())).toEqual(['new']);
  });
});

describe.concurrent('under Report, a Secret that was edited by hand', () => {
  const token = (password: string, user = '${user}') =>
    toYaml({ ...secret('token', {}), stringData: { password, user } });

  async function downWithHotfix(edit = { password: btoa('hotfix') }) {
    const scene = await createPruneScene(cluster, { 'token.yaml': token('git') });
    const controller = await scene.startOwnController();
    const variables = scene.located(configMap('variables', { user: 'ada' }));
    await cluster.client.create(variables);
    const substitute = { from: [{ kind: 'ConfigMap', name: 'variables' }] };
    const track = await scene.startTrack({ driftPolicy: 'Report', substitute });
    await controller.kill();
    await cluster.client.patch(scene.named('Secret', 'token'), { data: edit }, EDITOR);
    const values = async () => Object.values((await scene.get('Secret', 'token')).data).map(atob);
    const setVariables = (data) => cluster.client.patch(variables, { data });
    return { scene, controller, track, values, setVariables };
  }

  test.for([
    ['a commit', { password: btoa('hotfix') }, ['hotfix', 'ada']],
    ['a commit', { password: null }, ['ada']],
    ['a commit and another variable', { password: btoa('hotfix') }, ['hotfix', 'ada']],
  ])('keeps the edit through %s: %o', async ([change, edit, kept]) => {
    const { scene, controller, values, setVariables } = await downWithHotfix(edit);
    await scene.repository.commit(filesOf([configMap('other')]));
    if (change !== 'a commit') await setVariables({ unused: 'new' });
    await controller.start();
    await cluster.waitFor(scene.named('ConfigMap', 'other'));
    await cluster.waitCondition(scene.named('GitTrackObject', 'secret-token'), 'ObjectInSync', {
      reason: 'DriftDetected',
    });
    expect(await values()).toEqual(kept);
  });

  test('gets the value that a commit gave the edited key', async () => {
    const { scene, controller, values } = await downWithHotfix();
    await scene.repository.commit({ 'token.yaml': token('rotated') });
    await controller.start();
    await eventually(async () => expect(await values()).toEqual(['rotated', 'ada']));
  });

  test('gets the value that a variable gave another key', async () => {
    const { controller, values, setVariables } = await downWithHotfix();
    await setVariables({ user: 'grace' });
    await controller.start();
    await eventually(async () => expect(await values()).toEqual(['git', 'grace']));
  });
});

describe.concurrent('after an orphan delete', () => {
  async function startScene() {
    const scene = await createPruneScene(cluster, filesOf([configMap('settings')]));
    const controller = await scene.startOwnController();
    const track = await scene.startTrack();
    await cluster.waitUnfenced(track);
    return {
      controller,
      track,
      child: scene.named('GitTrackObject', 'configmap-settings'),
      hotfix: () =>
        cluster.client.patch(scene.named('ConfigMap', 'settings'), { data: { key: 'hotfix' } }, EDITOR),
      value: async () => (await scene.get('ConfigMap', 'settings')).data.key,
      orphan: () => cluster.client.delete(track, ORPHAN).then(() => cluster.waitGone(track)),
    };
  }

  test.for(['before', 'after'])(
    'a hotfix stays if the track was suspended %s the controller went down',
    async (when) => {
      const { controller, track, child, hotfix, value, orphan } = await startScene();
      if (when === 'after') await controller.kill();
      await cluster.client.patch(track, { spec: { suspend: true } });
      if (when === 'before') {
        await cluster.waitCondition(track, 'Ready', { reason: 'Suspended' });
        await controller.kill();
      }
      await hotfix();
      await orphan();
      await controller.start();
      await cluster.waitCondition(child, 'ObjectInSync', { reason: 'DriftDetected', message: /no track/ });
      expect(await value()).toBe('hotfix');
    },
  );

  test('that the controller saw, of a running track, drift is still reverted after a restart', async () => {
    const { controller, child, hotfix, value, orphan } = await startScene();
    await orphan();
    await eventually(async () =>
      expect((await cluster.client.get(child)).metadata.annotations).toMatchObject({
        'faros.pusher.com/drift-policy': 'Revert',
      }),
    );
    await controller.kill();
    await hotfix();
    await controller.start();
    await eventually(async () => expect(await value()).toBe('value'));
  });
});

test('status lists a child that was handed to a track that was then deleted', async () => {
  const scene = await createPruneScene(cluster, {
    ...filesOf([configMap('moved'), configMap('stays')], 'left'),
    ...filesOf([configMap('other')], 'right'),
  });
  await scene.startOwnController();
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
