// The command line and the dashboards on a hub, with one target that `gittrack cluster add` has set up.
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { request } from 'node:https';
import net from 'node:net';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { kubeconfigText } from '../../../hack/control-plane/contexts.ts';
import { startNode, WORKLOAD_CONTROLLERS } from '../../../hack/control-plane/node.ts';
import { CERTIFICATE, listenWithTls } from '../../../hack/sign-on/https.ts';
import { bind, previewToken, startSharedDashboard } from '../../../hack/sign-on/shared-dashboard.ts';
import { Visitor } from '../../../hack/sign-on/visitor.ts';
import { button, expectAccessible, link, runDashboard, shows, useBrowser } from '../../support/dashboard.ts';
import { createNamespaceIn } from '../../support/fleet.ts';
import {
  Client,
  configMap,
  deployment,
  eventually,
  filesOf,
  gitTrack,
  manifest,
  ref,
  reservePort,
  secret,
  toYaml,
  useCluster,
} from '../../support/index.ts';
import { createPerson, installPolicies } from '../../support/people.ts';

const [hub, eu] = [useCluster(), useCluster({ controllers: WORKLOAD_CONTROLLERS })];
const silent = net.createServer((socket) => socket.on('error', () => undefined).resume());
let [serial, everywhere, hubOnly, loginMark, previews] = [0, '', '', '', ''];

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
  previews = `127.0.0.1:${(await reservePort()).number}`;
  await Promise.all([
    hub.startController({ args: [`--preview-bind-address=${previews}`] }),
    eu.startController(),
  ]);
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
      hub.callGittrack([...args, '-n', namespace], { env: { KUBECONFIG } });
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
    const registration = await hub.client.get(named('eu', 'Secret'));
    expect((await add('--label=zone=a')).code).toBe(0);
    expect((await hub.client.get(named('eu', 'Secret'))).data).toEqual(registration.data);
    expect((await add('--label=bad key=a')).stderr).toMatch(/metadata.labels: Invalid value/);
    expect((await gittrack('cluster', 'add', 'self', '--context=hub')).stderr).toMatch(
      /leads to the hub itself/,
    );

    const { token } = JSON.parse(atob(registration.data.kubeconfig)).users[0].user;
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
    const account = registration.metadata.annotations['faros.pusher.com/registration'].split('/')[1];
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
    const revision = await repository.commit(filesOf([configMap('web', { key: 'new' })]));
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

    await hub.client.patch(app, { spec: { approval: 'Manual' } });
    await hub.requestSync(app);
    await hub.waitCondition(app, 'Ready', { reason: 'AwaitingApproval' });
    expect((await gittrack('approve', 'app', '--yes')).stdout).toMatch(/update ConfigMap.*\+ +key: new/s);
    await hub.waitReady(app, revision);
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

  test('diff compares a track in its target, though another has only begun to move there', async () => {
    const { namespace, repository, gittrack, track } = await createScene(filesOf([configMap('web')], 'web'));
    const inner = { namespace, repository, subPath: 'web', cluster: { secretName: 'eu' } };
    // No controller has this shard, so the statuses stay as they are written.
    const labels = { 'faros.pusher.com/shard': 'stopped' };
    const id = (await eu.client.get(ref('Namespace', undefined, 'kube-system'))).metadata.uid;
    const reached = { moving: { name: 'us', id: 'another' }, staying: { name: 'eu', id } };
    for (const [name, cluster] of Object.entries(reached)) {
      await hub.client.patchStatus(await track({ ...inner, name, labels }), { cluster });
    }
    await repository.commit(
      filesOf(
        Object.keys(reached).map((name) => gitTrack({ ...inner, name })),
        'tracks',
      ),
    );
    await track({ cluster: undefined, subPath: 'tracks', labels });

    const { stdout, stderr } = await gittrack('diff', 'app');
    expect(stderr).toMatch(/moving in eu is not compared: the hub has not reached/);
    expect(stdout).toMatch(/staying in eu.*create ConfigMap/s);
  });

  test('diff --base plans each cluster by itself', async () => {
    const repository = await hub.createRepository(filesOf([configMap('web')], 'app'));
    const tracks = ['eu', 'us'].map((name) =>
      gitTrack({ name, namespace: 'shop', repository, subPath: 'app', cluster: { secretName: name } }),
    );
    await repository.commit({ 'tracks.yaml': tracks.map((track) => toYaml(track)).join('---\n') });
    await repository.commit(filesOf([configMap('web', { key: 'new' })], 'app'));
    const { code, stdout, stderr } = await hub.callGittrack(['diff', '--base=HEAD~1', '--output=json'], {
      cwd: repository.dir,
    });
    expect(code, stderr).toBe(1);
    expect(JSON.parse(stdout).changes).toMatchObject([
      { action: 'update', track: 'GitTrack shop/eu' },
      { action: 'update', track: 'GitTrack shop/us' },
    ]);
  });
});

describe('the dashboard on a hub', () => {
  const open = useBrowser();
  const people = new Map(Object.entries({ ada: { groups: ['équipe'] }, bob: {}, grace: {} }));
  let scene, app, shared, node;
  const trackIn = (context: string, name = 'web-eu') => ({ context, namespace: scene.namespace, name });

  beforeAll(async () => {
    [scene, shared, node] = await Promise.all([
      createScene(filesOf([deployment('web'), secret('login', { password: 'a-secret-value' })])),
      startSharedDashboard(hub, people, [previews], 1),
      startNode(eu, { crashes: () => false, logOf: () => ['a line from eu'] }),
    ]);
    app = await scene.track({ name: 'web-eu' });
    await hub.waitReady(app);
  }, 180_000);
  afterAll(() => Promise.all([shared?.stop(), node?.stop()]));

  test("looks into the target with the user's access, and acts on the hub", async () => {
    const page = await open(await runDashboard(everywhere, '-n', scene.namespace));
    await shows(page.getByRole('table', { name: 'Applications' }), /Application eu .*web Ready/i);
    await expectAccessible(page);
    await link(page, 'web-eu in eu').click();
    await shows(page.locator('.summary'), 'In the cluster eu status last changed');
    await link(page, /Pod/).waitFor();
    await link(page, /Pod/).click();
    await shows(page.locator('main'), 'a line from eu');
    await link(page, `${scene.namespace}/web-eu`).click();
    await scene.repository.commit(filesOf([configMap('added')]));
    await link(page, 'Diff').click();
    await shows(page.locator('main'), /create.*added/i);

    await button(page, 'Suspend').click();
    await button(page.getByRole('dialog'), 'Suspend').click();
    await hub.waitCondition(app, 'Ready', { status: 'False', reason: 'Suspended' });
    expect((await hub.client.get(app)).spec.suspend).toBe(true);
  });

  test('shows what the hub knows while the target hangs, and says where there is no access', async () => {
    const hung = { ...eu.client.access, server: `https://127.0.0.1:${silent.address().port}`, name: 'eu' };
    const [waiting, without] = await Promise.all([
      runDashboard(writeKubeconfig(hung)),
      runDashboard(hubOnly),
    ]);
    const { view } = await waiting.api.frame(
      { view: 'track', track: trackIn('hub') },
      ({ isLoading }) => !isLoading,
    );
    expect(view).toMatchObject({ cluster: { name: 'eu' }, total: 2, resources: { rows: [] } });
    const page = await open(without, `/tracks/hub/${scene.namespace}/web-eu`);
    await shows(page.locator('main'), /cannot look into this track's cluster No context of your kubeconfig/);
  });

  /** The first frame in which nothing is loading, and for which `holds` is true. */
  async function frame(visitor, query, holds = () => true) {
    let last;
    for await (last of visitor.lines(query, AbortSignal.timeout(150_000))) {
      const found = JSON.parse(last);
      if (!found.isLoading && !last.includes('"kind":"loading"') && holds(found)) return found;
    }
    throw new Error(`No such frame came. The last was ${last}`);
  }
  const signIn = (name: string) => new Visitor(shared.origin).signIn(name);

  test('when shared, reads as each user, and only where the registration allows it', async () => {
    const { namespace, add } = scene;
    await bind(hub, 'Group', 'system:authenticated', 'gittrack-editor', namespace);
    await eu.kubectl(['apply', '-f', 'config/rbac/users.yaml']);
    await bind(eu, 'Group', 'oidc:équipe', 'cluster-admin', namespace);
    await bind(eu, 'User', 'oidc:grace@example.com', 'gittrack-viewer', namespace);
    const [ada, bob, grace] = await Promise.all(['ada', 'bob', 'grace'].map(signIn));
    const track = trackIn('in-cluster');
    const resourcesFor = async (visitor, holds?) =>
      (await frame(visitor, { view: 'track', track }, holds)).view.resources;
    expect((await resourcesFor(ada)).obstacle).toEqual({
      kind: 'no-access',
      message: expect.stringContaining('not registered for the shared dashboard'),
    });

    expect((await add('--shared-dashboard')).stderr).toMatch(/may impersonate anyone in eu/);
    await eventually(async () => expect((await resourcesFor(ada)).rows).toHaveLength(2));
    const web = { view: 'resource', track, child: { namespace, name: 'deployment-web' } };
    const { view } = await frame(ada, web, ({ view }) => view?.pods.rows.length > 0);
    expect(view).toMatchObject({ track: { ref: track }, diff: { finding: { state: 'InSync' } } });
    const [{ name: pod, containers }] = view.pods.rows;
    const logs = { ...web, view: 'logs', pod, container: containers[0], previous: false };
    await frame(ada, logs, ({ view }) => view?.lines.includes('a line from eu'));

    // Ada's watches are still open.
    const forbidden = { obstacle: { kind: 'forbidden' } };
    expect(await resourcesFor(bob)).toMatchObject({ ...forbidden, rows: [] });
    expect((await frame(grace, web)).view).toMatchObject({
      diff: forbidden,
      pods: { ...forbidden, rows: [] },
    });
    for (const visitor of [bob, grace]) expect(await frame(visitor, logs)).toMatchObject(forbidden);

    expect((await ada.ask('diff', { track })).error).toContain('run `gittrack diff web-eu');
    const suspended = await hub.client.patch(app, { spec: { suspend: true } });
    await hub.waitCondition(suspended, 'Ready', { status: 'False', reason: 'Suspended' });
    await eu.client.patch(scene.named('web', 'Deployment'), {
      spec: { template: { spec: { containers: [{ name: containers[0], image: 'by-hand' }] } } },
    });
    expect((await ada.ask('plan', { track, action: 'resume' })).items).toEqual([
      expect.stringContaining('Deployment'),
    ]);
  });

  test('the hub passes on only reads, for a person, to the cluster that is meant and that knows who asks', async ({
    onTestFinished,
  }) => {
    const { namespace, named } = scene;
    const { id } = (await hub.client.get(app)).status.cluster;
    const own = await previewToken(hub, 'gittrack-system', 'gittrack-dashboard');
    const ask = async ({
      token = own,
      cluster = `eu/${id}`,
      resource = 'pods',
      method = 'GET',
      user = 'oidc:root',
      group = 'oidc:all',
    }) => {
      const response = await fetch(
        `http://${previews}/clusters/${namespace}/${cluster}/api/v1/namespaces/${namespace}/${resource}`,
        {
          method,
          headers: { authorization: `Bearer ${token}`, 'impersonate-user': user, 'impersonate-group': group },
        },
      );
      return `${response.status} ${(await response.json()).message ?? ''}`;
    };
    await hub.client.create(manifest('ServiceAccount', { namespace, name: 'other' }));
    await bind(eu, 'User', 'oidc:root', 'cluster-admin');
    await expect.poll(() => ask({})).toBe('200 ');
    for (const [changes, answer] of [
      [{ user: 'oidc:other' }, /403 .*User "oidc:other" cannot list/],
      [{ user: '' }, /400/],
      [{ user: 'system:kube-scheduler' }, /400/],
      [{ group: 'system:masters' }, /400/],
      [{ token: '' }, /401/],
      [{ token: await previewToken(hub, namespace, 'other') }, /403 the dashboard may not impersonate/],
      [{ method: 'DELETE' }, /403 .*only reads/],
      [{ resource: 'secrets' }, /403 .*Secrets/],
      [{ cluster: 'eu/another-id' }, /409/],
      [{ cluster: `us/${id}` }, /421/],
    ])
      expect(await ask(changes), Object.keys(changes).join()).toMatch(answer);

    const allow = (value) =>
      hub.client.patch(named('eu', 'Secret'), {
        metadata: { annotations: { 'faros.pusher.com/shared-dashboard': value } },
      });
    await allow(null);
    await expect.poll(() => ask({})).toMatch(/403 .*not registered/);
    await allow('true');

    const proxy = await listenWithTls((incoming, response) => {
      const headers = Object.fromEntries(
        Object.entries(incoming.headers).filter(([name]) => !name.startsWith('impersonate-')),
      );
      const outgoing = request(
        eu.server + incoming.url,
        { method: incoming.method, headers, ca: eu.ca },
        (answer) => {
          response.writeHead(answer.statusCode, answer.headers).flushHeaders();
          answer.on('error', () => response.destroy()).pipe(response);
        },
      );
      response.on('close', () => outgoing.destroy());
      incoming.pipe(outgoing.on('error', () => response.destroy()));
    });
    onTestFinished(() => proxy.stop());
    const kubeconfig = kubeconfigText([
      { ...eu.client.access, server: proxy.origin, ca: CERTIFICATE.cert, name: 'eu' },
    ]);
    await hub.client.patch(named('eu', 'Secret'), { data: { kubeconfig: btoa(kubeconfig) } });
    await expect.poll(() => ask({ user: 'oidc:other' })).toMatch(/403 .*ignores impersonation/);
  });

  test('says how old the status of a lost cluster is', async () => {
    await hub.client.delete(scene.named('eu', 'Secret'));
    const page = await open(await runDashboard(everywhere, '-n', scene.namespace));
    await shows(page.getByRole('table', { name: 'Applications' }), /last seen .*Cannot reach the cluster eu/);
    await link(page, 'web-eu in eu').click();
    await shows(page.locator('.summary'), 'In the cluster eu last seen');
    // The user's own way there is not the hub's.
    await link(page, /Deployment/).waitFor();
    await expectAccessible(page);
  });
});
