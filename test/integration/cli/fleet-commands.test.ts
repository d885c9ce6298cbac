// The command line on a hub, with one target that `gittrack cluster add` has set up.
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { kubeconfigText } from '../../../hack/control-plane/contexts.ts';
import { createNamespaceIn } from '../../support/fleet.ts';
import {
  Client,
  configMap,
  eventually,
  filesOf,
  gitTrack,
  manifest,
  ref,
  toYaml,
  useCluster,
} from '../../support/index.ts';
import { createPerson, installPolicies } from '../../support/people.ts';

const [hub, eu] = [useCluster(), useCluster()];
const silent = net.createServer((socket) => socket.on('error', () => undefined).resume());
let [serial, everywhere, hubOnly, loginMark] = [0, '', '', ''];

/** The hub, a server that never answers, a stranger with a login program, and then the given contexts. */
function writeKubeconfig(...contexts) {
  const { access } = hub.client;
  const dead = { ...access, server: `https://127.0.0.1:${silent.address().port}` };
  const all = [
    { ...access, name: 'hub' },
    { ...dead, name: 'stranger' },
    ...(contexts.length > 0 ? [{ ...dead, name: 'dead' }] : []),
    ...contexts,
  ];
  const config = JSON.parse(kubeconfigText(all));
  config.users[1].user = { exec: { command: 'touch', args: [loginMark], interactiveMode: 'Never' } };
  const file = path.join(hub.dir, `contexts-${++serial}`);
  writeFileSync(file, JSON.stringify(config));
  return file;
}

beforeAll(async () => {
  await once(silent.listen(0, '127.0.0.1'), 'listening');
  loginMark = path.join(hub.dir, 'a-login-program-ran');
  // Neither the name nor the address says that this is `eu`.
  const server = eu.server.replace('127.0.0.1', 'localhost');
  [everywhere, hubOnly] = [writeKubeconfig({ ...eu.client.access, server, name: 'work' }), writeKubeconfig()];
  await installPolicies(eu);
  await Promise.all([hub.startController(), eu.startController()]);
}, 180_000);
afterAll(() => {
  silent.close();
  expect(existsSync(loginMark)).toBe(false);
});

async function createScene(files, ...addFlags) {
  const [namespace, repository] = await Promise.all([createNamespaceIn(hub), hub.createRepository(files)]);
  const as =
    (KUBECONFIG) =>
    (...args) =>
      hub.runGittrack([...args, '-n', namespace], { env: { KUBECONFIG } });
  const gittrack = as(everywhere);
  const add = (...flags) =>
    gittrack('cluster', 'add', 'eu', '--context=work', `--server=${eu.server}`, ...flags);
  expect(await add(...addFlags)).toMatchObject({ code: 0, stdout: expect.stringMatching(/Registered eu/) });
  const track = (fields = {}) =>
    hub.createTrack({ namespace, repository, interval: '1h', cluster: { secretName: 'eu' }, ...fields });
  return {
    namespace,
    repository,
    as,
    gittrack,
    add,
    track,
    named: (name, kind = 'ConfigMap') => ref(kind, namespace, name),
  };
}

const claim = manifest('PersistentVolumeClaim', 'data', {
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
});

describe.concurrent('on a hub', () => {
  test('cluster add is repeatable and gives few rights, and remove deletes no workload', async () => {
    const { namespace, gittrack, add, track, named } = await createScene(
      filesOf([configMap('web')]),
      '--label=ring=canary',
    );
    const secret = await hub.client.get(named('eu', 'Secret'));
    expect((await add('--label=zone=a')).code).toBe(0);
    expect((await hub.client.get(named('eu', 'Secret'))).data).toEqual(secret.data);
    expect((await add('--label=bad key=a')).stderr).toMatch(/metadata.labels: Invalid value/);
    expect((await gittrack('cluster', 'add', 'self', '--context=hub')).stderr).toMatch(
      /leads to the hub itself/,
    );

    const { token } = JSON.parse(atob(secret.data.kubeconfig)).users[0].user;
    const asHub = new Client({ ...eu.client.access, token });
    const refused = [
      ref('Secret', namespace),
      ref('ConfigMap', namespace),
      ref('GitTrack', 'default'),
      ref('ClusterGitTrack'),
    ];
    for (const collection of refused) await expect(asHub.list(collection)).rejects.toThrow(/forbidden/);
    await expect(asHub.get(named('any', 'Secret'))).rejects.toThrow(/forbidden/);

    expect((await add('--cluster-wide', '--copy-secrets')).stdout).toMatch(/for any track/);
    await eventually(() => asHub.list(ref('ClusterGitTrack')));
    await eventually(async () => expect(await asHub.find(named('any', 'Secret'))).toBeUndefined());
    asHub.close();

    const app = await track();
    await hub.waitReady(app);
    expect((await gittrack('cluster', 'list')).stdout).toMatch(/eu +Connected +1\/1 +ring=canary,zone=a/);
    const { uid } = (await eu.client.get(named('web'))).metadata;

    expect((await gittrack('cluster', 'remove', 'eu')).stdout).toMatch(
      /Removed eu from the hub.*Removed the hub's account/s,
    );
    const account = secret.metadata.annotations['faros.pusher.com/registration'].split('/')[1];
    const left = await eu.kubectl([
      'get',
      '-A',
      '-o=name',
      'sa,secrets,rolebindings,clusterroles,clusterrolebindings',
    ]);
    expect(left).not.toContain(account);
    await hub.waitCondition(app, 'Ready', { status: 'False', reason: 'ClusterUnreachable' });
    expect((await gittrack('status', 'app')).stdout).toMatch(/Cluster: +eu, last seen/);
    expect((await gittrack('delete', 'app', '--keep')).code).toBe(0);
    expect((await gittrack('cluster', 'remove', 'eu')).code).toBe(0);
    await eu.sync(named('app', 'GitTrack'));
    expect((await eu.client.get(named('web'))).metadata.uid).toBe(uid);
  });

  test("commands look into the target with the user's access, and say where there is none", async () => {
    const { namespace, repository, as, gittrack, track, named } = await createScene(
      filesOf([configMap('web'), claim]),
    );
    const app = await track();
    await hub.waitReady(app);
    await repository.commit(filesOf([configMap('web', { key: 'new' })]));
    expect((await gittrack('status')).stdout).toMatch(/CLUSTER.*\napp +eu +True/);
    expect((await gittrack('tree', 'app')).stdout).toMatch(/app in eu at .*web +InSync/s);
    expect((await gittrack('trace', 'cm/web', '--cluster=eu')).stdout).toMatch(/Track: +GitTrack .*app/);
    expect(await gittrack('diff', 'app')).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/update ConfigMap.*\+ +key: new/s),
    });

    // A tenant may not read kube-system.
    const rules = [{ apiGroups: ['', 'faros.pusher.com'], resources: ['*'], verbs: ['get', 'list'] }];
    await createPerson(eu, namespace, 'tenant', [], rules);
    const token = await eu.serviceAccountToken(namespace, 'tenant');
    const asTenant = as(writeKubeconfig({ ...eu.client.access, token, name: 'mine' }));
    await eventually(async () => expect((await asTenant('tree', 'app')).stdout).toMatch(/web +InSync/));

    const noAccess =
      /no context of your kubeconfig gives you access to the cluster eu\. Not tried.*1 other context/s;
    expect(await as(hubOnly)('tree', 'app')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(noAccess),
    });
    expect(await as(hubOnly)('status', 'app')).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(noAccess),
    });
    expect((await as(hubOnly)('delete', 'app', '--unmanage')).stderr).toMatch(/Nothing was deleted/);

    await hub.sync(app);
    expect((await gittrack('rollback', 'app', '--yes')).stdout).toMatch(
      /update ConfigMap.*- +key: new.*Pinned/s,
    );
    await eventually(async () => expect((await eu.client.get(named('web'))).data.key).not.toBe('new'));
    await eu.client.patch(named('data', 'PersistentVolumeClaim'), { metadata: { finalizers: null } });
    expect((await gittrack('delete', 'app', '--cascade', '--yes')).stdout).toMatch(
      /In the cluster eu.*destroys.*data.*Deleted/s,
    );
    await Promise.all(
      [named('web'), named('data', 'PersistentVolumeClaim')].map((object) => eu.waitGone(object)),
    );
  });

  test('a generator is compared in its targets, survives a renamed folder, and counts what a lost cluster has', async () => {
    const web = [configMap('a'), configMap('b')];
    const { namespace, repository, as, gittrack, track, named } = await createScene(
      filesOf(web, 'apps/web'),
      '--label=ring=canary',
    );
    const generate = {
      directories: ['apps/*'],
      clusters: { selector: { matchLabels: { ring: 'canary' } } },
      template: {
        ...gitTrack({
          name: '${name}',
          repository,
          subPath: '${path}',
          interval: '1h',
          cluster: { secretName: '${cluster}' },
        }),
        kind: 'GitTrack',
      },
    };
    const fleet = await track({ cluster: undefined, generate, prune: 'Always' });
    await hub.waitReady(await hub.waitFor(named('web-eu', 'GitTrack')));
    const uids = await eu.uids(ref('ConfigMap', namespace));

    await repository.commit(filesOf([configMap('c')], 'apps/db'));
    expect((await gittrack('diff', 'app')).stdout).toMatch(
      /create GitTrack \S+db-eu.*db-eu in eu.*create ConfigMap \S+\/c/s,
    );
    expect((await as(hubOnly)('diff', 'app')).stderr).toMatch(/web-eu in eu is not compared: no context/);

    const revision = await repository.commit({ apps: null, ...filesOf(web, 'apps/shop') });
    await hub.requestSync(fleet);
    await hub.waitReady(fleet, revision);
    await hub.waitGone(named('web-eu', 'GitTrack'));
    expect(await eu.uids(ref('ConfigMap', namespace))).toEqual(uids);

    await hub.client.patch(named('eu', 'Secret'), { metadata: { labels: { ring: 'main' } } });
    const { status } = await hub.waitCondition(fleet, 'Ready', { status: 'False', reason: 'PruneHeld' });
    expect(status.pendingPrune).toMatchObject({
      count: 3,
      objects: [`GitTrack ${namespace}/shop-eu`, `2 objects of GitTrack ${namespace}/shop-eu in eu`],
    });
  });

  test('diff --base plans each cluster by itself', async () => {
    const repository = await hub.createRepository(filesOf([configMap('web')], 'app'));
    const tracks = ['eu', 'us'].map((name) =>
      gitTrack({ name, namespace: 'shop', repository, subPath: 'app', cluster: { secretName: name } }),
    );
    await repository.commit({ 'tracks.yaml': tracks.map((track) => toYaml(track)).join('---\n') });
    await repository.commit(filesOf([configMap('web', { key: 'new' })], 'app'));
    const { code, stdout, stderr } = await hub.runGittrack(['diff', '--base=HEAD~1', '--output=json'], {
      cwd: repository.dir,
    });
    expect(code, stderr).toBe(1);
    expect(JSON.parse(stdout).changes).toMatchObject([
      { action: 'update', track: 'GitTrack shop/eu' },
      { action: 'update', track: 'GitTrack shop/us' },
    ]);
  });
});
