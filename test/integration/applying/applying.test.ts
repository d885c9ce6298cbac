import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { admitConfigMaps } from '../../support/admission.ts';
import { annotated, autoscaler, endOfJob, newApp, syncedApp, withStrategy } from '../../support/app.ts';
import {
  conditionOf,
  configMap,
  deployment,
  eventually,
  isWrite,
  job,
  merge,
  secret,
  service,
  toYaml,
  useCluster,
  USERS,
} from '../../support/index.ts';

const LABEL = 'faros.pusher.com/managed-by';

const cluster = useCluster();
let controller;
beforeAll(async () => {
  controller = await cluster.startController();
});

const set = (app, data, fieldManager = 'someone') =>
  cluster.client.patch(app.ref('ConfigMap', 'a'), { data }, { fieldManager });
const waitData = (app, data) =>
  eventually(async () => expect((await app.get('ConfigMap', 'a')).data).toEqual(data));
const waitDrift = (app, lastDrift) => app.waitFor('GitTrackObject', 'configmap-a', { status: { lastDrift } });
const describeRequest = ({ verb, resource, subresource, dryRun }) =>
  [verb, resource, subresource, dryRun && 'dry run'].filter(Boolean).join(' ');
const perObject = ({ resource }) => !['gittracks', 'events'].includes(resource);

// First, since a controller is at rest only with no other track.
describe('across a restart', () => {
  afterAll(() => controller.restart({ args: [] }));

  test('a controller at rest sends no write and reads no single object', async () => {
    const once = job('once', { ttlSecondsAfterFinished: 0 });
    const objects = [configMap('a'), secret('key'), service('web'), deployment('web', { replicas: 1 }), once];
    const app = await syncedApp(cluster, [...objects, autoscaler('web', 1)], { interval: '1s' });
    await app.kubectl(['scale', 'deployment/web', '--replicas=3']);
    await cluster.client.patchStatus(app.ref('Job', 'once'), endOfJob('Complete'));
    await cluster.waitGone(app.ref('Job', 'once'));
    await eventually(() => app.expectQuiet());

    await controller.stop();
    const requests = cluster.audit(USERS.controller);
    const polls = () => cluster.git.requests.length;
    const before = polls();
    await controller.start({ args: ['--sync-period=1s'] });
    await eventually(() => polls() >= before + 5);
    const sent = requests().filter((entry) => isWrite(entry) || (entry.verb === 'get' && entry.name));
    expect(sent.map(({ verb, uri }) => `${verb} ${uri}`)).toEqual([]);
    expect((await app.get('Deployment', 'web')).spec.replicas).toBe(3);
    await cluster.client.delete(app.track);
  });

  test('what happened meanwhile is caught up with, and --server-dry-run=false sends no dry run', async () => {
    const once = job('once', { ttlSecondsAfterFinished: 0 });
    const app = await syncedApp(cluster, [
      configMap('a'),
      configMap('b'),
      secret('key'),
      deployment('web', { replicas: 1 }),
      once,
    ]);
    const scaler = await app.create(autoscaler('web', 1));
    await app.kubectl(['scale', 'deployment/web', '--replicas=3']);
    await eventually(() => app.expectQuiet());

    await controller.stop();
    await set(app, { key: 'edited' });
    await cluster.client.patch(app.ref('Secret', 'key'), { stringData: { password: 'edited' } });
    await cluster.client.delete(app.ref('ConfigMap', 'b'));
    await cluster.client.delete(scaler);
    await cluster.client.patchStatus(app.ref('Job', 'once'), endOfJob('Complete'));
    const requests = app.audit();
    await controller.start({ args: ['--server-dry-run=false'] });

    await waitData(app, { key: 'value' });
    await cluster.waitFor(app.ref('ConfigMap', 'b'));
    await app.waitFor('Secret', 'key', { data: { password: btoa('value') } });
    await app.waitFor('Deployment', 'web', { spec: { replicas: 1 } });
    await cluster.waitGone(app.ref('Job', 'once'));
    await app.sync([configMap('a', { key: 'new' })]);
    await app.expectQuiet();
    expect(await app.names('Job')).toEqual([]);
    expect(requests().filter(({ dryRun }) => dryRun)).toEqual([]);
  });
});

describe.concurrent('a resource', () => {
  test('is applied server-side by one manager, with our label and its child as controller', async () => {
    const app = await syncedApp(cluster, [configMap('a')]);
    const { metadata } = await app.get('ConfigMap', 'a');
    const { uid } = (await app.get('GitTrackObject', 'configmap-a')).metadata;
    expect(metadata.managedFields).toMatchObject([{ manager: 'gittrack', operation: 'Apply' }]);
    expect(metadata.labels).toEqual({ [LABEL]: 'gittrack' });
    expect(metadata.annotations).toBeUndefined();
    expect(metadata.ownerReferences).toMatchObject([{ kind: 'GitTrackObject', uid, controller: true }]);
  });

  test('with an unknown field is refused, and the field is named', async () => {
    const app = await newApp(cluster);
    await app.start([deployment('web', { replica: 2 })]);
    await app.notReady({ reason: 'ObjectsNotInSync', message: /spec\.replica\b/ });
    expect(await app.names('Deployment')).toEqual([]);
  });

  test('with no controller is adopted in place, and keeps its other owners', async () => {
    const app = await newApp(cluster);
    const { metadata: owner } = await app.create(configMap('owner'));
    const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'owner', uid: owner.uid }];
    const before = await app.create(configMap({ name: 'a', ownerReferences }, { key: 'old' }));
    await app.start([configMap('a')]);
    await app.ready();
    const { metadata, data } = await app.get('ConfigMap', 'a');
    expect([metadata.uid, data]).toEqual([before.metadata.uid, { key: 'value' }]);
    expect(metadata.ownerReferences.map(({ name }) => name).sort()).toEqual(['configmap-a', 'owner']);
    await app.expectQuiet();
  });

  test('that Helm installed loses the keys that Git drops after adoption', async () => {
    const app = await newApp(cluster);
    await app.create(configMap('a', { a: '1', b: '2' }), { fieldManager: 'helm' });
    await app.start([configMap('a', { a: '1', b: '2' })]);
    await app.ready();
    await app.sync([configMap('a', { a: '1' })]);
    await waitData(app, { a: '1' });
  });

  test('with another controller is refused untouched, and adopted once that one lets go', async () => {
    const app = await newApp(cluster);
    const { uid } = (await app.create(configMap('owner'))).metadata;
    const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'owner', uid, controller: true }];
    const before = await app.create(configMap({ name: 'a', ownerReferences }, { key: 'theirs' }));
    await app.start([configMap('a')]);
    await app.notReady({ message: /controlled by ConfigMap owner/ });
    await cluster.waitCondition(app.child('configmap-a'), 'ObjectInSync', {
      reason: 'ErrorAddingOwnerReference',
    });
    await eventually(async () => expect((await app.events()).join()).toContain('ControllerMismatch'));
    expect(await app.get('ConfigMap', 'a')).toEqual(before);

    await cluster.client.patch(before, { metadata: { ownerReferences: null } });
    await cluster.sync(app.track);
    await waitData(app, { key: 'value' });
  });

  test('costs a read, a dry run, an apply and a status for each change in Git', async () => {
    const app = await syncedApp(cluster, [configMap('a')]);
    await app.expectQuiet();
    const requests = app.audit();
    await app.sync([configMap('a', { key: 'new' })]);
    await app.expectQuiet();
    expect(requests().filter(perObject).map(describeRequest).sort()).toEqual([
      'get configmaps',
      'patch configmaps',
      'patch configmaps dry run',
      'patch gittrackobjects',
      'update gittrackobjects status',
    ]);
  });

  test('is not written when the dry run shows no difference', async () => {
    const limited = (cpu) =>
      deployment('web', {
        template: { spec: { containers: [{ name: 'main', image: 'app', resources: { limits: { cpu } } }] } },
      });
    const app = await syncedApp(cluster, [limited('500m')]);
    const requests = app.audit();
    await app.sync([limited(0.5)]);
    await app.expectQuiet();
    const writes = requests().filter((entry) => entry.resource === 'deployments' && isWrite(entry));
    expect(writes.map(describeRequest)).toEqual(['patch deployments dry run']);
  });

  test('is applied directly where a webhook refuses dry runs, which is said once', async ({
    onTestFinished,
  }) => {
    const app = await syncedApp(cluster, [configMap('a')]);
    const refuse = ({ dryRun }) => dryRun && { deny: 'dry run is not supported' };
    await admitConfigMaps(cluster, app.namespace, refuse, onTestFinished);
    const requests = app.audit();
    for (const key of ['one', 'two']) await app.sync([configMap('a', { key })]);
    await waitData(app, { key: 'two' });
    await app.expectQuiet();
    expect(requests().filter(({ dryRun }) => dryRun)).toHaveLength(1);
    expect(controller.logs.filter(({ message }) => message.includes('refuses dry runs'))).toHaveLength(1);
    expect(controller.errors(app.namespace)).toEqual([]);
  });

  test('is still dry-run after a refusal that merely quotes the words', async () => {
    const app = await syncedApp(cluster, [service('web')]);
    const requests = app.audit();
    await app.push([service('web', { sessionAffinity: 'dry-run' })]);
    await app.notReady({ message: /Unsupported value: "dry-run"/ });
    const writes = requests().filter((entry) => entry.resource === 'services' && isWrite(entry));
    expect(new Set(writes.map(describeRequest))).toEqual(new Set(['patch services dry run']));
  });

  test('is not written again and again when a webhook removes our label', async ({ onTestFinished }) => {
    const app = await newApp(cluster);
    const strip = () => ({ patch: [{ op: 'add', path: '/metadata/labels', value: {} }] });
    await admitConfigMaps(cluster, app.namespace, strip, onTestFinished);
    const requests = app.audit();
    await app.start([configMap('a')]);
    await app.notReady({ message: /a webhook changes .* label/ });
    await cluster.waitUnfenced(app.track);
    expect(requests().filter(({ resource }) => resource === 'configmaps').length).toBeLessThan(15);
  });
});

describe.concurrent('the update strategy', () => {
  test('update leaves a resource whose immutable field changed, and reports the refusal', async () => {
    const app = await syncedApp(cluster, [withStrategy(job('run'), 'update')]);
    const before = await app.get('Job', 'run');
    await app.push([withStrategy(job('run', { image: 'app:2' }), 'update')]);
    await app.notReady({ message: /field is immutable/ });
    expect(await app.get('Job', 'run')).toEqual(before);
  });

  test('never creates a resource, leaves its content alone, and creates it again when it is deleted', async () => {
    const seed = (key) => [withStrategy(configMap('a', { key }), 'never')];
    const app = await syncedApp(cluster, seed('first'));
    await app.kubectl(['patch', 'configmap', 'a', '-p', '{"data":{"key":"mine"}}']);
    await app.sync(seed('second'));
    await app.expectQuiet();
    await waitData(app, { key: 'mine' });
    await app.kubectl(['delete', 'configmap', 'a']);
    await waitData(app, { key: 'second' });
  });

  test('never adopts a resource with its content as it is, until Git drops the annotation', async () => {
    const app = await newApp(cluster);
    await app.create(configMap('a', { key: 'mine' }));
    await app.start([withStrategy(configMap('a'), 'never')]);
    await app.ready();
    expect(await app.get('ConfigMap', 'a')).toMatchObject({
      data: { key: 'mine' },
      metadata: { ownerReferences: [{ name: 'configmap-a' }] },
    });
    await app.sync([configMap('a')]);
    await waitData(app, { key: 'value' });
    await app.expectQuiet();
  });

  test('recreate updates in place what it can, and replaces what it cannot', async () => {
    const frozen = (key, labels = {}) => [
      withStrategy({ ...configMap({ name: 'a', labels }, { key }), immutable: true }, 'recreate'),
    ];
    const app = await syncedApp(cluster, frozen('one'));
    const uid = async () => (await app.get('ConfigMap', 'a')).metadata.uid;
    const first = await uid();
    await app.sync(frozen('one', { tier: 'web' }));
    expect(await uid()).toBe(first);
    await app.sync(frozen('two'));
    expect(await uid()).not.toBe(first);
    await waitData(app, { key: 'two' });
    await app.expectQuiet();
  });

  test('must be one of the three', async () => {
    const app = await newApp(cluster);
    await app.start([withStrategy(configMap('a'), 'sometimes'), configMap('b')]);
    await app.notReady({ message: /update-strategy must be update, never or recreate/ });
    await cluster.waitFor(app.ref('ConfigMap', 'b'));
    expect(await app.names('ConfigMap')).toEqual(['b']);
    await app.expectQuiet();
  });
});

describe.concurrent('drift', () => {
  test('an edit is reverted, and told in status.lastDrift, an event and a metric', async () => {
    const app = await syncedApp(cluster, [configMap('a')]);
    await app.kubectl(['patch', 'configmap', 'a', '-p', '{"data":{"key":"edited"}}']);
    await waitDrift(app, {
      fields: ['/data/key'],
      manager: 'kubectl-patch',
      reverted: true,
      time: expect.any(String),
    });
    await waitData(app, { key: 'value' });
    await eventually(async () =>
      expect(await app.events()).toContain(
        'UpdateSuccessful: Reverted a change to /data/key by kubectl-patch',
      ),
    );
    expect(
      await controller.metrics('gittrack_drift_reverts_total', { namespace: app.namespace }),
    ).toMatchObject([{ value: 1 }]);
    await app.expectQuiet();
  });

  test('a removed field is put back', async () => {
    const app = await syncedApp(cluster, [configMap('a')]);
    await set(app, { key: null });
    await waitDrift(app, { fields: ['/data/key'], reverted: true });
    await waitData(app, { key: 'value' });
  });

  test('a deletion is reverted', async () => {
    const app = await syncedApp(cluster, [configMap('a')]);
    await app.kubectl(['delete', 'configmap', 'a']);
    await waitDrift(app, { fields: [], reverted: true });
    await waitData(app, { key: 'value' });
    await app.expectQuiet();
  });

  test("a Secret's value is put back, and shown nowhere", async () => {
    const app = await syncedApp(cluster, [secret('key', { password: 'from-git' })]);
    await app.kubectl(['patch', 'secret', 'key', '-p', '{"stringData":{"password":"by-hand"}}']);
    const child = await app.waitFor('GitTrackObject', 'secret-key', {
      status: { lastDrift: { fields: ['/data/password'] } },
    });
    expect((await app.get('Secret', 'key')).data).toEqual({ password: btoa('from-git') });
    await app.expectQuiet();
    const said = JSON.stringify([child, await app.events(), controller.lines]);
    for (const value of ['from-git', 'by-hand'])
      for (const text of [value, btoa(value)]) expect(said).not.toContain(text);
  });

  test.for([
    ['label', { labels: null }],
    ['owner reference', { ownerReferences: null }],
  ])('our %s is put back on the same resource', async ([, metadata]) => {
    const app = await syncedApp(cluster, [configMap('a')]);
    const { uid, labels, ownerReferences } = (await app.get('ConfigMap', 'a')).metadata;
    await cluster.client.patch(app.ref('ConfigMap', 'a'), { metadata });
    await app.waitFor('ConfigMap', 'a', { metadata: { uid, labels, ownerReferences } });
    await set(app, { key: 'edited' });
    await waitDrift(app, { fields: ['/data/key'] });
    await app.expectQuiet();
  });

  test('a label that keeps being removed is put back ever more slowly', async () => {
    const app = await syncedApp(cluster, [configMap('a')]);
    const strip = (_type, { metadata }) =>
      metadata.labels && void cluster.client.patch(app.ref('ConfigMap', 'a'), { metadata: { labels: null } });
    const stop = await cluster.client.watch(app.ref('ConfigMap'), strip);
    await app.notReady({ message: /managed-by keeps coming back/ }).finally(stop);
  });

  test('what kubectl set, replace and apply add is removed, and what label and annotate add stays', async () => {
    const app = await syncedApp(cluster, [configMap('a'), deployment('web')]);
    await app.kubectl(['label', 'configmap', 'a', 'team=blue']);
    await app.kubectl(['annotate', 'configmap', 'a', 'note=hello']);
    const extended = merge(await app.get('ConfigMap', 'a'), { data: { extra: 'x' } });
    await app.kubectl(['replace', '-f', '-'], toYaml(extended));
    await waitData(app, { key: 'value' });
    for (const side of ['--server-side=false', '--server-side=true']) {
      await app.kubectl(['apply', side, '-f', '-'], toYaml(configMap('a', { key: 'value', extra: 'x' })));
      await waitData(app, { key: 'value' });
    }
    await app.kubectl(['set', 'env', 'deployment/web', 'DEBUG=1']);
    await eventually(async () => !(await app.get('Deployment', 'web')).spec.template.spec.containers[0].env);
    await app.expectQuiet();
    const { labels, annotations } = (await app.get('ConfigMap', 'a')).metadata;
    expect([labels.team, annotations]).toEqual(['blue', { note: 'hello' }]);
  });

  test("other controllers' fields and status updates cause no request, and outlast a change in Git", async () => {
    const app = await syncedApp(cluster, [deployment('web')]);
    await app.expectQuiet();
    const requests = app.audit();
    const web = app.ref('Deployment', 'web');
    const containers = [{ name: 'proxy', image: 'proxy' }];
    const injected = merge(annotated(web, { mesh: 'on' }), { spec: { template: { spec: { containers } } } });
    await cluster.client.apply(injected, { fieldManager: 'mesh' });
    for (let replicas = 1; replicas <= 20; replicas++) await cluster.client.patchStatus(web, { replicas });
    await app.expectQuiet();
    expect(requests()).toEqual([]);

    await app.sync([deployment('web', { image: 'app:2' })]);
    const { metadata, spec } = await app.get('Deployment', 'web');
    expect(metadata.annotations).toEqual({ mesh: 'on' });
    expect(spec.template.spec.containers.map(({ image }) => image).sort()).toEqual(['app:2', 'proxy']);
  });
});

describe.concurrent('driftPolicy Report', () => {
  const reporting = (objects = [configMap('a')]) => syncedApp(cluster, objects, { driftPolicy: 'Report' });
  const gauge = ({ namespace }) => controller.metrics('gittrack_object_drifted', { namespace });

  test('shows drift in status, an event and a metric, and leaves it until Git changes that object', async () => {
    const app = await reporting();
    await set(app, { key: 'edited' });
    await app.notReady({ message: /ConfigMap .*a change to \/data\/key by someone is left alone/ });
    const child = await waitDrift(app, { fields: ['/data/key'], manager: 'someone', reverted: false });
    expect(conditionOf(child, 'ObjectInSync')).toMatchObject({ status: 'False', reason: 'DriftDetected' });
    await eventually(async () =>
      expect((await app.events()).join()).toContain('DriftDetected: a change to /data/key'),
    );
    expect(await gauge(app)).toMatchObject([{ labels: { kind: 'ConfigMap', name: 'a' }, value: 1 }]);

    await app.push([configMap('b')]);
    await app.waitFor('GitTrack', 'app', { status: { objectsDiscovered: 2, objectsInSync: 1 } });
    await app.expectQuiet();
    await waitData(app, { key: 'edited' });

    await app.sync([configMap('a', { key: 'value', more: 'new' })]);
    await waitData(app, { key: 'value', more: 'new' });
    expect(await gauge(app)).toEqual([]);
    expect(controller.errors(app.namespace)).toEqual([]);
  });

  test('clears when someone restores the value or removes what they added, and sees the next drift', async () => {
    const app = await reporting();
    for (const [change, undo] of [
      [{ key: 'edited' }, { key: 'value' }],
      [{ extra: 'x' }, { extra: null }],
      [{ key: null }, { key: 'value' }],
    ]) {
      await set(app, change, 'kubectl-edit');
      await app.notReady({ message: new RegExp(`/data/${Object.keys(change)[0]}`) });
      await set(app, undo, 'kubectl-edit');
      await app.ready();
    }
    await app.expectQuiet();
  });

  test('leaves a deleted resource away, and takes back one that someone restores', async () => {
    const app = await reporting();
    await app.kubectl(['delete', 'configmap', 'a']);
    await app.notReady({ message: /a deletion is left alone/ });
    await app.expectQuiet();
    expect(await app.names('ConfigMap')).toEqual([]);
    const { uid } = (await app.create(configMap('a'))).metadata;
    await cluster.sync(app.track);
    await app.waitFor('ConfigMap', 'a', { metadata: { uid, ownerReferences: [{ name: 'configmap-a' }] } });
  });

  test('clears when someone restores a default, or the whole resource with kubectl apply', async () => {
    const app = await reporting([deployment('web')]);
    const patch = (spec) => app.kubectl(['patch', 'deployment/web', '-p', JSON.stringify({ spec })]);
    await patch({ revisionHistoryLimit: 1 });
    await app.notReady({ message: /revisionHistoryLimit/ });
    await patch({ revisionHistoryLimit: 10 });
    await app.ready();
    await patch({ template: { spec: { containers: [{ name: 'debug', image: 'shell' }] } } });
    await app.notReady({ message: /containers/ });

    await app.kubectl(['delete', 'deployment/web']);
    await app.notReady({ message: /a deletion/ });
    await app.kubectl(['apply', '-f', '-'], toYaml(deployment('web')));
    await cluster.sync(app.track);
    await app.expectQuiet();
  });

  test('switching back to Revert undoes what was left', async () => {
    const app = await reporting([configMap('a'), configMap('b')]);
    await set(app, { key: 'edited' });
    await app.kubectl(['delete', 'configmap', 'b']);
    await app.notReady({ message: /2 objects not in sync/ });
    await cluster.client.patch(app.track, { spec: { driftPolicy: 'Revert' } });
    await app.ready();
    await waitData(app, { key: 'value' });
    expect(await app.names('ConfigMap')).toEqual(['a', 'b']);
    await waitDrift(app, { reverted: true });
  });

  test("takes neither an ignored field nor another controller's for drift", async () => {
    const app = await reporting([
      annotated(configMap('a'), { 'faros.pusher.com/ignore-fields': '/data/key, /data/note' }),
    ]);
    await set(app, { theirs: 'x' });
    await set(app, { key: 'edited', note: 'x' }, 'kubectl-edit');
    await set(app, { extra: 'x' }, 'kubectl-patch');
    await waitDrift(app, { fields: ['/data/extra'] });
    await set(app, { extra: null });
    await app.ready();
    await waitData(app, { key: 'edited', note: 'x', theirs: 'x' });
  });
});
