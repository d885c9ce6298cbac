// `gittrack migrate flux` on a cluster with Flux's CRDs. The flux and helm programs deploy what its controllers would.
import { once } from 'node:events';
import { cpSync, readFileSync } from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { kubeconfigText } from '../../../hack/control-plane/contexts.ts';
import { startApiProxy } from '../../support/api-proxy.ts';
import { newApp } from '../../support/app.ts';
import { chartFiles, folderWith, startFileServer, tool } from '../../support/charts.ts';
import { startGittrack } from '../../support/cli.ts';
import {
  applyAsFlux,
  chartFrom,
  deployAsFlux,
  HELM_RELEASE,
  helmRelease,
  installFluxCrds,
  KUSTOMIZATION,
  kustomization,
  notification,
  source,
} from '../../support/flux.ts';
import {
  configMap,
  deployment,
  eventually,
  isWrite,
  manifest,
  merge,
  ref,
  secret,
  service,
  toYaml,
  useCluster,
} from '../../support/index.ts';
import { createNamespaceIn } from '../../support/fleet.ts';
import { ageKeys } from '../../support/keys.ts';
import { expectNoneOf } from '../../support/leaks.ts';
import { migration } from '../../support/migrate.ts';
import { listen } from '../../support/network.ts';

const [cluster, target] = [useCluster(), useCluster()];
let site, archive;
beforeAll(async () => {
  [site] = await Promise.all([startFileServer(), installFluxCrds(cluster), cluster.startController()]);
  const template = {
    metadata: { annotations: { host: '{{ .Values.host }}', login: '{{ .Values.login }}' } },
  };
  archive = await site.publish(
    chartFiles(
      'shop',
      { web: deployment('{{ .Release.Name }}', { template }) },
      { values: { host: 'a', login: 'b' } },
    ),
  );
});
afterAll(() => site.stop());
// Every run reads all of Flux's objects.
afterEach(() =>
  cluster.kubectl(['delete', 'kustomizations,helmreleases,alerts', '--all', '--all-namespaces']),
);

const release = (name, spec = {}) =>
  helmRelease(name, { chart: chartFrom('charts', 'shop'), upgrade: { disableWait: true }, ...spec });

/** A root that declares `db` and `web`. The latter has a chart, whose values come from a Secret. */
async function deployed() {
  const app = await newApp(cluster);
  const { namespace, repository } = app;
  const inner = (name, spec) => kustomization(name, { path: name, targetNamespace: namespace, ...spec });
  await repository.commit({
    'root/all.yaml': toYaml(
      service('front'),
      inner('db', { deletionPolicy: 'Delete' }),
      inner('web', {
        dependsOn: [{ name: 'db' }],
        postBuild: { substituteFrom: [{ kind: 'Secret', name: 'private' }] },
      }),
    ),
    'db/all.yaml': toYaml(deployment('db')),
    'web/all.yaml': toYaml(
      configMap('web', { url: 'https://${DOMAIN}' }),
      source('HelmRepository', 'charts', { url: site.url }),
      release('shop', { values: { host: 'shop.${DOMAIN}' } }),
    ),
  });
  const root = merge(inner('root'), { metadata: { namespace } });
  await app.create(secret('private', { DOMAIN: 'hidden-domain' }));
  await app.create(secret('login', { username: 'flux', password: 'hidden-password' }));
  await app.create(
    source('GitRepository', 'flux-system', {
      url: repository.url,
      ref: { branch: 'main' },
      secretRef: { name: 'login' },
    }),
  );
  await app.create(root);
  repository.auth = 'flux:hidden-password';
  await deployAsFlux(cluster, root, repository.dir);
  const helm = (...args) => tool('helm', [...args, '-n', namespace, '--kubeconfig', cluster.kubeconfig]);
  await helm('install', 'shop', archive, '--set', 'host=shop.hidden-domain');
  const state = async () => {
    const lists = await Promise.all(
      ['Deployment', 'Service', 'ConfigMap'].map((kind) => cluster.client.list(app.ref(kind))),
    );
    return lists.flat().map(({ metadata, spec, data }) => [metadata.uid, spec, data]);
  };
  const suspended = async () => {
    const lists = await Promise.all(
      [KUSTOMIZATION, HELM_RELEASE].map((kind) => cluster.client.list(app.ref(kind))),
    );
    return lists
      .flat()
      .filter(({ spec }) => spec.suspend)
      .map(({ metadata }) => metadata.name);
  };
  return {
    ...app,
    helm,
    state,
    suspended,
    before: await state(),
    migrate: migration(cluster, repository, 'flux', '-n', namespace),
  };
}

test('takes over a tree, after which deleting the old objects is harmless, and a variable still reaches the chart', async () => {
  const app = await deployed();
  const requests = cluster.audit();
  const { code, stdout, stderr } = await app.migrate.run('--take-over', '--yes');
  expect([code, stdout], stderr).toEqual([
    0,
    expect.stringContaining('Verified: 4 objects kept each UID and pod template.'),
  ]);
  expectNoneOf(
    Object.values(app.migrate.files()).join() + stdout + stderr,
    'hidden-domain',
    'hidden-password',
  );
  const stopped = requests()
    .filter(isWrite)
    .filter(({ uri }) => uri.includes('.fluxcd.io/'));
  expect(stopped.map(({ name }) => name)).toEqual(['root', 'db', 'web', 'shop']);
  expect((await app.get(KUSTOMIZATION, 'db')).spec).toMatchObject({
    suspend: true,
    prune: false,
    deletionPolicy: 'Orphan',
  });
  expect(await app.suspended()).toEqual(['db', 'root', 'web', 'shop']);
  await expect(app.helm('uninstall', 'shop')).rejects.toThrow(/not found/);
  // The root does not exist yet, so migrate itself must have marked the field that holds the Secret's value.
  const shop = await cluster.client.get(ref('ClusterGitTrack', undefined, `${app.namespace}-shop-chart`));
  expect(shop.metadata.annotations['faros.pusher.com/hidden-fields']).toBe('["/spec/helm/values/host"]');

  await app.repository.commit({});
  await cluster.kubectl(['apply', '-f', '-'], app.migrate.files()['root.yaml']);
  expect((await cluster.waitReady(ref('ClusterGitTrack', undefined, 'from-flux'))).status.objectsInSync).toBe(
    4,
  );
  await app.migrate.follow(stdout, 'To remove the old tool');
  expect([await app.state(), await app.names(KUSTOMIZATION), await app.names('Secret')]).toEqual([
    app.before,
    [],
    ['login', 'private'],
  ]);

  await app.kubectl(['patch', 'secret', 'private', '-p', '{"stringData":{"DOMAIN":"example.org"}}']);
  await eventually(async () =>
    expect((await app.get('Deployment', 'shop')).spec.template.metadata.annotations.host).toBe(
      'shop.example.org',
    ),
  );
});

test('moves one app at a time under a parent that still runs, and can go back', async () => {
  const app = await deployed();
  expect(await app.migrate.run('--only', 'web', '--take-over', '--yes')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/depends on the track .*-db, which does not exist/),
  });
  expect(await app.suspended()).toEqual([]);

  const original = await app.get(KUSTOMIZATION, 'db');
  const { code, stdout, stderr } = await app.migrate.run('--only', 'db', '--take-over', '--yes');
  expect([code, await app.suspended()], stderr).toEqual([0, ['db']]);
  expect((await app.get(KUSTOMIZATION, 'db')).metadata.annotations).toMatchObject({
    'kustomize.toolkit.fluxcd.io/reconcile': 'disabled',
  });
  await app.migrate.follow(stdout, 'To go back');
  await eventually(async () => expect(await app.names('GitTrackObject')).toEqual([]));
  const { metadata, spec } = await app.get(KUSTOMIZATION, 'db');
  expect([metadata.annotations, spec, await app.state()]).toEqual([undefined, original.spec, app.before]);
});

test('waits for a run of Flux that is under way, and goes on after an interruption at each of its writes', async ({
  onTestFinished,
}) => {
  const app = await deployed();
  const setReady = (status) =>
    cluster.client.patchStatus(app.ref(KUSTOMIZATION, 'db'), {
      conditions: [
        {
          type: 'Ready',
          status,
          reason: 'Progressing',
          message: '',
          lastTransitionTime: '2030-01-01T00:00:00Z',
        },
      ],
    });
  const args = ['--only', 'db', '--only', 'web', '--take-over', '--yes'];
  await setReady('Unknown');
  for (const attempt of ['first', 'second'])
    expect(
      await app.migrate.run('--only', 'db', '--take-over', '--yes', '--timeout', '1s'),
      attempt,
    ).toMatchObject({ code: 1, stderr: expect.stringMatching(/still at work/) });
  await setReady('True');

  const proxy = await startApiProxy(cluster);
  onTestFinished(() => proxy.stop());
  // Each run gets one write further, and never hears its answer. What follows the creation of the tracks is as for Helm.
  let running;
  proxy.intercept = ({ request, forward }) =>
    forward(
      isWrite(request) && !/dryRun|reviews/.test(request.url) ? { beforeReply: () => running.stop() } : {},
    );
  for (let run = 0; run < 3; run++) {
    running = startGittrack(app.migrate.args(args), {
      env: { KUBECONFIG: proxy.kubeconfig },
      cwd: app.repository.dir,
    });
    expect(await running.exited()).not.toBe(0);
  }
  const { code, stderr } = await app.migrate.run(...args);
  expect([code, stderr, await app.state()]).toEqual([0, expect.not.stringContaining('differs'), app.before]);
  const { spec } = await cluster.client.get(ref('ClusterGitTrack', undefined, `${app.namespace}-web`));
  expect([spec.prune, spec.suspend]).toEqual(['Guarded', undefined]);
}, 300_000);

test('keeps secrets out of the folder, however they reached a HelmRelease', async () => {
  const app = await newApp(cluster);
  const { namespace, repository } = app;
  const keys = await ageKeys();
  const under = (parent, name) => ({
    name,
    namespace,
    labels: {
      'kustomize.toolkit.fluxcd.io/name': parent,
      'kustomize.toolkit.fluxcd.io/namespace': namespace,
    },
  });
  const encrypted = release(under('sops', 'encrypted'), {
    values: { host: 'plain-host', login: 'hidden-login' },
  });
  const patched = release(under('sops', 'patched'), {
    postRenderers: [{ kustomize: { patches: [{ patch: 'hidden-patch' }] } }],
  });
  const flagged = release(under('sops', 'flagged'), { values: { hiddenFlag: true, host: 'open' } });
  const varied = kustomization(under('sops', 'varied'), {
    path: '.varied',
    postBuild: { substitute: { LOGIN: 'hidden-variable' } },
  });
  const heir = (login) => release(under('varied', 'heir'), { values: { login } });
  const encrypt = (object, key) => keys.encrypt(toYaml(object), 'file.yaml', `--encrypted-regex=^${key}$`);
  await repository.commit({
    'a.yaml': await encrypt(encrypted, 'login'),
    'b.yaml': await encrypt(patched, 'patch'),
    'd.yaml': (await encrypt(flagged, 'hiddenFlag')).replace(
      /^( +)age:/m,
      '$1kms: [{arn: "arn:aws:kms:eu-west-1:123456789012:key/a", enc: YQ==}]\n$&',
    ),
    'e.yaml': await encrypt(varied, 'LOGIN'),
    '.varied/heir.yaml': toYaml(heir('${LOGIN}')),
    'c.yaml': toYaml(kustomization(under('sops', 'lost'), { path: '${PLACE}' })),
  });
  const decryption = { provider: 'sops', secretRef: { name: 'keys' } };
  const inNamespace = (object) => merge(object, { metadata: { namespace } });
  await applyAsFlux(
    cluster,
    [
      secret('keys', keys.secret),
      secret('hook', { address: 'https://chat.example.com/hidden-hook' }),
      source('HelmRepository', 'charts', { url: site.url }),
      source('GitRepository', 'flux-system', { url: repository.url, ref: { branch: 'main' } }),
      source('GitRepository', 'gone', { url: `${repository.url}-gone` }),
      secret('variables', { PLACE: 'hidden-place' }),
      kustomization('sops', {
        decryption,
        postBuild: { substituteFrom: [{ kind: 'Secret', name: 'variables' }] },
      }),
      kustomization(under('sops', 'lost'), { path: 'hidden-place' }),
      kustomization('unread', { decryption, sourceRef: { name: 'gone' } }),
      encrypted,
      patched,
      flagged,
      varied,
      heir('hidden-variable'),
      release(under('unread', 'unexplained'), { values: { host: 'hidden-host' } }),
      release('by-hand', { values: { host: 'other-host', apiToken: 'hidden-token' } }),
      release('patched-by-hand', {
        postRenderers: [{ kustomize: { patches: [{ patch: 'env: [{name: TOKEN, value: hidden-env}]' }] } }],
      }),
      notification('Provider', 'chat', { type: 'discord', secretRef: { name: 'hook' } }),
      notification('Alert', 'chat', {
        providerRef: { name: 'chat' },
        eventSources: [{ kind: 'HelmRelease', name: 'by-hand' }],
      }),
    ].map(inNamespace),
  );
  const migrate = migration(cluster, { ...repository, dir: folderWith({}) }, 'flux', '-n', namespace);
  const { stdout, stderr } = await migrate.run();
  const written = Object.values(migrate.files()).join();
  expect(written + stdout + stderr).not.toMatch(/hidden-|hiddenFlag: /);
  for (const name of ['flagged', 'varied', 'unexplained'])
    expect(stdout).toMatch(new RegExp(`not converted .*/${name}.*\n.*what SOPS may have encrypted`));
  expect(stdout).toMatch(/not converted .*\/heir.*\n.*its variables come from/);
  expect([written, stdout]).toEqual([
    expect.stringMatching(/plain-host.*other-host/s),
    expect.stringMatching(/not converted .*patched\n.*postRenderers may hold a secret.*Converted 4 of 11/s),
  ]);

  const install = (values) =>
    tool('helm', [
      'upgrade',
      '--install',
      'encrypted',
      archive,
      '--set',
      values,
      '-n',
      namespace,
      '--kubeconfig',
      cluster.kubeconfig,
    ]);
  await install('host=old-host,login=hidden-login');
  const refused = await migrate.run('--only', 'encrypted', '--take-over', '--yes');
  expect(refused).toMatchObject({ code: 1, stdout: expect.stringContaining('old-host') });
  await install('host=plain-host,login=hidden-login');
  const taken = await migrate.run('--only', 'encrypted', '--take-over', '--yes');
  expect(taken).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Verified: 1 object'),
    stderr: expect.not.stringContaining('differs'),
  });

  // From here on, the value comes from the encrypted file in Git.
  const files = Object.entries(migrate.files()).filter(([name]) => name.includes('encrypted-'));
  await repository.commit(Object.fromEntries(files.map(([name, text]) => [`gittrack/${name}`, text])));
  const [[reader]] = files.filter(([name]) => name.startsWith('tracks/'));
  await cluster.kubectl(['apply', '-f', path.join(migrate.folder, reader)]);
  const name = `cluster/from-flux-${path.basename(reader, '.yaml')}`;
  const synced = await cluster.callGittrack(['sync', name, '--wait']);
  const compared = await cluster.callGittrack(['diff', name]);
  expect([synced, compared]).toMatchObject([{ code: 0 }, { code: 0 }]);
  expect(JSON.stringify([refused, taken, synced, compared])).not.toContain('hidden-');
  const track = await cluster.client.get(ref('ClusterGitTrack', undefined, `${namespace}-encrypted-chart`));
  expect(track.spec.helm).toMatchObject({ values: { host: 'plain-host', login: 'hidden-login' } });
});

test('prints no list when it is interrupted', async () => {
  const namespace = await cluster.createNamespace();
  const silent = http.createServer();
  const url = `http://127.0.0.1:${await listen(silent)}/fleet.git`;
  await applyAsFlux(
    cluster,
    [source('GitRepository', 'flux-system', { url }), kustomization('apps', { path: 'apps' })].map((object) =>
      merge(object, { metadata: { namespace } }),
    ),
  );
  const running = startGittrack(['migrate', 'flux', '--dry-run'], {
    env: { KUBECONFIG: cluster.kubeconfig },
  });
  await Promise.race([once(silent, 'request'), running.exited()]);
  running.child.kill('SIGINT');
  await running.exited();
  expect([running.child.signalCode, running.stdout, running.stderr]).toEqual(['SIGINT', '', '']);
});

test('does not convert a Kustomization whose files declare more than Flux has applied', async () => {
  const app = await deployed();
  await app.repository.commit({
    'db/more.yaml': toYaml(configMap('more')),
    'web/hidden.yaml': toYaml(configMap('hidden')),
    '.sourceignore': 'hidden.yaml',
  });
  const units = await app.migrate.units();
  expect(units.filter(({ converted }) => !converted)).toMatchObject([
    { name: 'db', notes: [expect.stringMatching(/has not applied ConfigMap .*more/)] },
  ]);
});

test('gives an object of both a chart and a Kustomization to neither, also once their files are moved by hand', async () => {
  const app = await deployed();
  const copy = deployment(
    { name: 'shop', namespace: app.namespace },
    { template: { metadata: { annotations: { host: 'shop.hidden-domain', login: 'b' } } } },
  );
  await app.repository.commit({ 'db/copy.yaml': toYaml(copy) });
  await cluster.client.patchStatus(app.ref(KUSTOMIZATION, 'db'), { lastAppliedRevision: null });
  const { stdout } = await app.migrate.run();
  expect(stdout).toMatch(/not converted .*\/db\n.*not converted .*\/shop\n[^]*each\s+deploy\s+Deployment/s);
  cpSync(path.join(app.migrate.folder, 'to-finish'), app.migrate.folder, { recursive: true });
  // The refusal comes before any wait. Without it, the command would wait for a track that is never Ready.
  expect(await app.migrate.run('--take-over', '--yes', '--timeout', '1s')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/each\s+deploy\s+Deployment[^]*Nothing\s+was\s+taken/),
  });
});

test('with --path and --fetch, follows a Kustomization into another repository', async () => {
  const [repository, other] = await Promise.all([cluster.createRepository(), cluster.createRepository()]);
  await other.commit({ 'apps/web.yaml': toYaml(kustomization('web', { path: 'web' })) });
  await repository.commit({
    'start/all.yaml': toYaml(
      source('GitRepository', 'other', {
        url: other.url,
        ref: { branch: 'main' },
        secretRef: { name: 'login' },
      }),
      kustomization('apps', { path: 'apps', sourceRef: { name: 'other' } }),
    ),
    'web/all.yaml': toYaml(deployment('web')),
  });
  const { units } = migration(cluster, repository, 'flux', '--path', 'start');
  expect(await Promise.all([units(), units('--fetch')])).toMatchObject([
    [{ converted: false }],
    [{ converted: true }, { converted: true }],
  ]);
});

test("converts neither a chart that makes units nor those, unless it is Flux's own", async () => {
  const app = await newApp(cluster);
  const madeBy = (name) => ({
    name: `of-${name}`,
    labels: { 'helm.toolkit.fluxcd.io/name': name, 'helm.toolkit.fluxcd.io/namespace': app.namespace },
  });
  await app.create(source('HelmRepository', 'charts', { url: site.url }));
  for (const name of ['apps', 'flux2-sync']) {
    await app.create(helmRelease(name, { chart: chartFrom('charts', name) }));
    await app.create(helmRelease(madeBy(name), { chart: chartFrom('charts', 'web') }));
  }
  const units = await migration(cluster, app.repository, 'flux', '-n', app.namespace).units();
  expect(units.filter(({ converted }) => !converted)).toMatchObject([
    { name: 'apps', notes: expect.arrayContaining([expect.stringMatching(/makes Flux's units/)]) },
    { name: 'of-apps', notes: expect.arrayContaining([expect.stringMatching(/makes it from its values/)]) },
  ]);
});

test('takes no account from an undo annotation that a tenant has written', async () => {
  const app = await newApp(cluster);
  const undo = { metadata: { namespace: 'flux-system' }, spec: { serviceAccountName: null } };
  const annotations = { 'faros.pusher.com/undo-take-over': JSON.stringify(undo) };
  await app.create(kustomization({ name: 'web', annotations }, { serviceAccountName: 'tenant' }));
  expect(await migration(cluster, app.repository, 'flux').run('--dry-run')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/undo-take-over of .*web is damaged/),
  });
});

test("takes over a ResourceSet's unit in another cluster, and disables the set", async () => {
  const RESOURCE_SET = 'fluxcd.controlplane.io/v1/ResourceSet';
  const [{ namespace, repository, create }, there] = await Promise.all([
    newApp(cluster),
    createNamespaceIn(target),
    target.startController(),
  ]);
  await cluster.client.apply(
    manifest('apiextensions.k8s.io/v1/CustomResourceDefinition', 'resourcesets.fluxcd.controlplane.io', {
      spec: {
        group: 'fluxcd.controlplane.io',
        scope: 'Namespaced',
        names: { kind: 'ResourceSet', plural: 'resourcesets' },
        versions: [
          {
            name: 'v1',
            served: true,
            storage: true,
            schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
          },
        ],
      },
    }),
  );
  await eventually(async () =>
    (await cluster.kubectl(['api-resources', '-o', 'name'])).includes('resourcesets'),
  );
  const web = deployment({ name: 'web', namespace: there });
  await repository.commit({ 'web/all.yaml': toYaml(web) });
  await applyAsFlux(target, [web]);
  const unit = (name, labels = {}) =>
    kustomization({ name, namespace, labels }, { path: 'web', kubeConfig: { secretRef: { name: 'eu' } } });
  const set = manifest(
    RESOURCE_SET,
    { name: 'apps', namespace },
    { spec: { inputs: [{ name: 'web' }], resources: [unit('<< inputs.name >>')] } },
  );
  await create(secret('eu', { value: readFileSync(target.kubeconfig, 'utf8') }));
  await create(source('GitRepository', 'flux-system', { url: repository.url, ref: { branch: 'main' } }));
  await create(set);
  await create(
    unit('web', {
      'resourceset.fluxcd.controlplane.io/name': 'apps',
      'resourceset.fluxcd.controlplane.io/namespace': namespace,
    }),
  );

  const migrate = migration(cluster, repository, 'flux', '-n', namespace);
  const refused = await migrate.run('--take-over', '--yes');
  expect([refused.code, refused.stderr]).toEqual([
    1,
    expect.stringMatching(/add\s+a\s+context[^]*Nothing\s+was\s+taken/),
  ]);
  const KUBECONFIG = path.join(
    folderWith({
      config: kubeconfigText([
        { ...cluster.client.access, name: 'hub' },
        { ...target.client.access, name: 'eu' },
      ]),
    }),
    'config',
  );
  const { code, stdout, stderr } = await cluster.callGittrack(migrate.args(['--take-over', '--yes']), {
    cwd: repository.dir,
    env: { KUBECONFIG },
  });
  expect([code, stdout], stderr).toEqual([0, expect.stringContaining('Verified: 1 object kept')]);
  expect((await cluster.client.get(set)).metadata.annotations).toMatchObject({
    'fluxcd.controlplane.io/reconcile': 'disabled',
  });
  expect((await target.client.get(web)).metadata.managedFields.map(({ manager }) => manager)).not.toContain(
    'kustomize-controller',
  );
  await migrate.follow(stdout, 'To go back', KUBECONFIG);
  expect((await cluster.client.get(set)).metadata.annotations).toBeUndefined();
});
