import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { loadAll } from 'js-yaml';
import { beforeAll, describe, expect, test } from 'vitest';
import {
  configMap,
  crd,
  deployment,
  eventually,
  filesOf,
  manifest,
  ref,
  runGittrack,
  secret,
  useCluster,
} from '../../support/index.ts';
import { startPod } from '../../support/pods.ts';

const cluster = useCluster({ crds: 'none' });
const SYSTEM = 'gittrack-system';
const CONTROLLER = ref('Deployment', SYSTEM, 'gittrack');
const RBAC = 'rbac.authorization.k8s.io';
const QUIET_PORTS = ['--health-probe-bind-address=0', '--metrics-bind-address=0'];

const sorted = (yaml: string) =>
  loadAll(yaml).sort((a, b) => `${a.kind}/${a.metadata.name}`.localeCompare(`${b.kind}/${b.metadata.name}`));
const containerOf = (object) => object.spec.template.spec.containers[0];
const binding = (kind: string, metadata, role: [string, string], subject) =>
  manifest(kind, metadata, {
    roleRef: { apiGroup: RBAC, kind: role[0], name: role[1] },
    subjects: [subject],
  });

/** The one line with which a controller that cannot start ends. */
async function refusal(args: string[] = [], env = {}) {
  const { code, stdout, stderr } = await cluster.runGittrack(['controller', ...QUIET_PORTS, ...args], {
    env,
  });
  const lines = (stdout + stderr)
    .trim()
    .split('\n')
    .filter((line) => !line.includes('"level":"info"'));
  expect({ code, lines }).toEqual({ code: 1, lines: [expect.any(String)] });
  return JSON.parse(lines[0]).message;
}

describe('before the installation', () => {
  test('the controller says that the CRDs are missing, and how to install them', async () => {
    expect(await refusal()).toMatch(/^The cluster lacks the CRDs gittracks\.faros.*`gittrack install`/);
  });

  test('the controller refuses CRDs with no status subresource, as Faros has them', async () => {
    for (const kind of ['GitTrack', 'GitTrackObject']) {
      const definition = crd(kind, { group: 'faros.pusher.com' });
      definition.spec.versions = [
        { ...definition.spec.versions[0], name: 'v1alpha1', subresources: undefined },
      ];
      await cluster.client.create(definition);
      await eventually(() => cluster.client.list(ref(kind)));
    }
    expect(await refusal(['--namespace=default'])).toMatch(/^The CRDs are still those of Faros/);
  });

  test('`install --export` needs no cluster and no kustomize, and prints what kustomize builds', async () => {
    const exported = await runGittrack(['install', '--export'], { env: { PATH: '/nonexistent' } });
    expect(sorted(exported.stdout)).toEqual(sorted(await cluster.kubectl(['kustomize', 'config/default'])));
    expect(exported.stderr).toContain('no registry has the image gittrack:local');

    const named = await cluster.callGittrack(['install', '--export', '--image', 'example.com/gittrack:1']);
    expect(named.stdout).toBe(exported.stdout.replace('gittrack:local', 'example.com/gittrack:1'));
    expect(named.stderr).toBe('');
    expect(await cluster.callGittrack(['install', '--export', '--image', 'two words'])).toMatchObject({
      code: 1,
      stdout: '',
    });
  });

  test('`install` without the rights says which it lacks', async () => {
    await cluster.client.create(manifest('ServiceAccount', { name: 'nobody', namespace: 'default' }));
    const KUBECONFIG = cluster.writeKubeconfig({
      token: await cluster.serviceAccountToken('default', 'nobody'),
    });
    const { code, stderr } = await cluster.callGittrack(['install'], { env: { KUBECONFIG } });
    expect(code).toBe(1);
    expect(stderr).toMatch(/forbidden/);
  });
});

describe('an installation', () => {
  beforeAll(async () => {
    const { code, stderr } = await cluster.callGittrack(['install', '--image=example.com/gittrack:1']);
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  });

  test('is upgraded without losing its image, arguments or resources', async () => {
    const container = '/spec/template/spec/containers/0';
    await cluster.client.patch(CONTROLLER, [
      { op: 'add', path: `${container}/args/-`, value: '--default-service-account=deployer' },
      { op: 'replace', path: `${container}/resources/limits/memory`, value: '3Gi' },
    ]);
    const before = containerOf(await cluster.client.get(CONTROLLER));
    expect(before.image).toBe('example.com/gittrack:1');
    expect((await cluster.callGittrack(['install'])).code).toBe(0);
    expect(containerOf(await cluster.client.get(CONTROLLER))).toEqual(before);
    await cluster.callGittrack(['install', '--image=example.com/gittrack:2']);
    expect(containerOf(await cluster.client.get(CONTROLLER))).toEqual({
      ...before,
      image: 'example.com/gittrack:2',
    });
  });

  test('in another namespace is not robbed of its rights by a second one', async () => {
    const moveTo = (value: string) =>
      cluster.client.patch(manifest('ClusterRoleBinding', 'gittrack-controller'), [
        { op: 'replace', path: '/subjects/0/namespace', value },
      ]);
    await moveTo('platform');
    expect(await cluster.callGittrack(['install'])).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('installed in the namespace platform'),
    });
    await moveTo(SYSTEM);
  });

  describe('from the overlays', () => {
    beforeAll(async () => {
      await cluster.client.delete(CONTROLLER);
      await cluster.kubectl(['apply', '-f', 'config/crds']);
      for (const overlay of ['default', 'shard', 'single-namespace']) {
        await cluster.kubectl(['apply', '-k', `config/${overlay}`]);
      }
    });

    async function withPod(namespace: string, name: string, check: () => Promise<void>) {
      const requests = cluster.audit(`system:serviceaccount:${namespace}:gittrack`);
      const live = await cluster.client.get(ref('Deployment', namespace, name));
      const pod = await startPod(cluster, live);
      try {
        await check();
        const { livenessProbe, startupProbe } = containerOf(live);
        for (const { httpGet } of [livenessProbe, startupProbe])
          expect(await pod.probe(httpGet.path)).toBe(200);
        expect((await cluster.client.get(ref('Lease', namespace, name))).spec.holderIdentity).not.toBe('');
      } finally {
        expect(await pod.stop()).toBe(0);
      }
      expect(pod.complaints()).toEqual([]);
      expect(requests().filter(({ code }) => code === 403)).toEqual([]);
      return requests();
    }

    /** A track with a deploy key and an account of its own, whose drift is reverted. */
    async function syncAsTenant(namespace: string, labels?) {
      const subject = { kind: 'ServiceAccount', name: 'deployer', namespace };
      await cluster.client.create(manifest('ServiceAccount', { name: 'deployer', namespace }));
      await cluster.client.create(
        binding('RoleBinding', { name: 'deployer', namespace }, ['ClusterRole', 'admin'], subject),
      );
      await cluster.client.create(secret({ name: 'git', namespace }, { login: 'user:password' }));
      const repository = await cluster.createRepository(filesOf([deployment('web'), secret('key')]), {
        auth: 'user:password',
      });
      const deployKey = { secretName: 'git', key: 'login', type: 'HTTPBasicAuth' };
      await cluster.waitReady(
        await cluster.createTrack({
          namespace,
          repository,
          labels,
          deployKey,
          serviceAccountName: 'deployer',
        }),
      );
      await cluster.client.delete(ref('Secret', namespace, 'key'));
      await cluster.waitFor(ref('Secret', namespace, 'key'));
    }

    test('config/default syncs both kinds of track, and roles beyond its own, with its own account', async () => {
      await withPod(SYSTEM, 'gittrack', async () => {
        await syncAsTenant(await cluster.createNamespace());
        const repository = await cluster.createRepository(
          filesOf([
            manifest('Namespace', 'platform'),
            configMap({ name: 'settings', namespace: 'platform' }),
            manifest('ClusterRole', 'scraper', {
              rules: [{ nonResourceURLs: ['/metrics'], verbs: ['get'] }],
            }),
            binding('ClusterRoleBinding', 'operators', ['ClusterRole', 'cluster-admin'], {
              apiGroup: RBAC,
              kind: 'Group',
              name: 'operators',
            }),
          ]),
        );
        await cluster.waitReady(await cluster.createTrack({ repository }));
      });
    });

    test('config/shard syncs its tracks under a Lease of its own, and selects only its own pods', async () => {
      await withPod(SYSTEM, 'gittrack-blue', async () =>
        syncAsTenant(await cluster.createNamespace(), { 'faros.pusher.com/shard': 'blue' }),
      );
      const [main, blue] = await cluster.client.list(ref('Deployment', SYSTEM));
      expect(blue.spec.template.metadata.labels).not.toMatchObject(main.spec.selector.matchLabels);
      expect(main.spec.template.metadata.labels).not.toMatchObject(blue.spec.selector.matchLabels);
    });

    test('config/single-namespace syncs on a Role alone, and asks for nothing outside its namespace', async () => {
      const requests = await withPod('default', 'gittrack', async () => {
        await syncAsTenant('default');
        const subject = { apiGroup: RBAC, kind: 'Group', name: 'team' };
        const repository = await cluster.createRepository(
          filesOf([binding('RoleBinding', 'team', ['ClusterRole', 'admin'], subject)]),
        );
        await cluster.waitReady(
          await cluster.createTrack({ namespace: 'default', name: 'roles', repository }),
        );
      });
      expect(requests.filter(({ resource, namespace }) => resource && namespace !== 'default')).toEqual([]);
    });

    test("each controller has a Service for push events, on the manual's port", async () => {
      const [, port] = /--webhook-bind-address=:(\d+)/.exec(
        readFileSync('docs/operating/push-events.md', 'utf8'),
      );
      for (const [namespace, suffix] of [
        [SYSTEM, ''],
        [SYSTEM, '-blue'],
        ['default', ''],
      ]) {
        const { spec } = await cluster.client.get(ref('Service', namespace, `gittrack-push-events${suffix}`));
        const controller = await cluster.client.get(ref('Deployment', namespace, `gittrack${suffix}`));
        expect(spec).toMatchObject({ type: 'ClusterIP', ports: [{ port: 80, targetPort: Number(port) }] });
        expect(spec.selector).toEqual(controller.spec.selector.matchLabels);
      }
    });

    test("each pod template passes the server's `restricted` admission, which does refuse a looser one", async () => {
      const labelSelector = 'app.kubernetes.io/name=gittrack';
      const deployments = await cluster.client.list(ref('Deployment'), { labelSelector });
      expect(deployments).toHaveLength(3);
      const admit = (spec) =>
        cluster.client.request('POST', `/api/v1/namespaces/${SYSTEM}/pods`, {
          query: { dryRun: 'All' },
          body: manifest('Pod', 'probe', { spec }),
        });
      for (const { spec } of deployments) {
        const pod = spec.template.spec;
        await admit(pod);
        await expect(admit({ ...pod, securityContext: {} })).rejects.toThrow(/PodSecurity "restricted/);
        expect(pod.containers[0].securityContext.readOnlyRootFilesystem).toBe(true);
        expect(Object.keys(pod.containers[0].resources.requests)).toEqual(['cpu', 'memory']);
      }
    });

    test('the roles for people write tracks at most, and never a child or a status', async () => {
      async function rightsOf(role: string) {
        await cluster.client.create(
          binding('ClusterRoleBinding', role, ['ClusterRole', role], {
            apiGroup: RBAC,
            kind: 'User',
            name: role,
          }),
        );
        const may = async (verb: string, target: string) => {
          const [resource, subresource] = target.split('/');
          const resourceAttributes = { group: 'faros.pusher.com', resource, subresource, verb };
          const body = { spec: { user: role, resourceAttributes } };
          return (
            await cluster.client.request('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', {
              body,
            })
          ).status.allowed;
        };
        await eventually(() => may('watch', 'gittrackobjects'));
        const written = new Set<string>();
        for (const kind of ['gittracks', 'clustergittracks', 'gittrackobjects', 'clustergittrackobjects'])
          for (const target of [kind, `${kind}/status`])
            for (const verb of ['create', 'update', 'patch', 'delete', 'deletecollection'])
              if (await may(verb, target)) written.add(target);
        return [...written];
      }
      expect(await rightsOf('gittrack-viewer')).toEqual([]);
      expect(await rightsOf('gittrack-author')).toEqual(['gittracks']);
      expect(await rightsOf('gittrack-approver')).toEqual(['gittracks', 'clustergittracks']);
      expect(await rightsOf('gittrack-editor')).toEqual(['gittracks']);
      expect(await rightsOf('gittrack-cluster-editor')).toEqual(['gittracks', 'clustergittracks']);
    });

    test("the manual's overlay sets the image and a flag", async () => {
      const folder = path.join(cluster.dir, 'overlay');
      cpSync('config', path.join(cluster.dir, 'config'), { recursive: true });
      mkdirSync(folder);
      const [, overlay] = /```yaml\n(.*?)```/s.exec(readFileSync('docs/start/installation.md', 'utf8'));
      writeFileSync(path.join(folder, 'kustomization.yaml'), overlay);
      const built = loadAll(await cluster.kubectl(['kustomize', folder])).find(
        ({ kind }) => kind === 'Deployment',
      );
      expect(containerOf(built)).toMatchObject({
        image: expect.stringMatching(/^registry.example.com\/gittrack:\d/),
        args: expect.arrayContaining(['--leader-election', '--default-service-account=deployer']),
      });
    });

    test('the server accepts every sample', async () => {
      // A dry run, so that no controller ever fetches their URLs.
      const created = await cluster.kubectl([
        'create',
        '--dry-run=server',
        '--validate=strict',
        '-f',
        'config/samples',
      ]);
      expect(created.trim().split('\n')).toHaveLength(readdirSync('config/samples').length);
    });
  });

  describe.concurrent('a controller that cannot start says in one sentence what to do', () => {
    async function accountWith(rules) {
      const namespace = await cluster.createNamespace();
      const metadata = { name: 'limited', namespace };
      await cluster.client.create(manifest('ServiceAccount', metadata));
      await cluster.client.create(manifest('Role', metadata, { rules }));
      await cluster.client.create(
        binding('RoleBinding', metadata, ['Role', 'limited'], { kind: 'ServiceAccount', ...metadata }),
      );
      const token = await cluster.serviceAccountToken(namespace, 'limited');
      return { namespace, env: { KUBECONFIG: cluster.writeKubeconfig({ token, namespace }) } };
    }

    test('with no kubeconfig', async () => {
      expect(await refusal([], { KUBECONFIG: undefined, HOME: cluster.dir })).toMatch(
        /^No kubeconfig found at .*: pass --kubeconfig/,
      );
    });

    test('with a token that the server does not know', async () => {
      const message = await refusal([], { KUBECONFIG: cluster.writeKubeconfig({ token: 'wrong-token' }) });
      expect(message).toMatch(/cannot sign in.*check the kubeconfig/);
      expect(message).not.toContain('wrong-token');
    });

    test('with no rights', async () => {
      expect(await refusal([], (await accountWith([])).env)).toMatch(/cannot list.*config\/rbac/);
    });

    test('with no right to the Lease', async () => {
      const { namespace, env } = await accountWith([
        { apiGroups: ['faros.pusher.com'], resources: ['*'], verbs: ['*'] },
      ]);
      expect(await refusal([`--namespace=${namespace}`, '--leader-election'], env)).toMatch(
        /^Cannot use the Lease .*grant get, create and patch/,
      );
    });

    test('with a port in use', async () => {
      const address = new URL(cluster.git.url).host;
      expect(await refusal([`--metrics-bind-address=${address}`])).toMatch(
        /the port is in use.*--metrics-bind-address/,
      );
    });

    test('with a folder for clones that it cannot write, even as a standby', async () => {
      const spec = { holderIdentity: 'another', leaseDurationSeconds: 3600 };
      await cluster.client.create(manifest('Lease', { name: 'held', namespace: 'default' }, { spec }));
      const args = [
        '--leader-election',
        '--leader-election-id=held',
        `--repository-dir=${cluster.kubeconfig}/clones`,
      ];
      expect(await refusal(args)).toContain('--repository-dir');
    });
  });
});

test('the shared dashboard is added on request, and an upgrade keeps its settings and limits', async () => {
  const { client } = cluster;
  const [dashboard, role] = [
    ref('Deployment', SYSTEM, 'gittrack-dashboard'),
    ref('ClusterRole', undefined, 'gittrack-dashboard'),
  ];
  const install = (...flags: string[]) => cluster.callGittrack(['install', ...flags]);
  const url = '--dashboard-url=https://d.example.com';
  expect(await client.find(dashboard)).toBeUndefined();
  expect((await install(url)).stderr).toContain('go together');

  expect((await install(url, '--oidc-issuer=https://id.example.com/a', '--oidc-client-id=web')).code).toBe(0);
  expect(containerOf(await client.get(CONTROLLER)).args).toEqual(
    expect.arrayContaining([url, '--preview-bind-address=:8082']),
  );
  const before = containerOf(await client.get(dashboard));
  expect(before.args.filter((flag) => /url|issuer|-id=/.test(flag))).toEqual([
    '--external-url=https://d.example.com',
    '--oidc-issuer=https://id.example.com/a',
    '--oidc-client-id=web',
  ]);
  // It takes all the shipped flags, and gets as far as the Secret that is not mounted here.
  expect((await runGittrack(before.args)).stderr).toContain('cannot read --cookie-key-file');

  const { rules } = await client.patch(role, [
    { op: 'add', path: '/rules/3/resourceNames', value: ['oidc:shop'] },
  ]);
  expect((await install('--image=example.com/gittrack:9')).code).toBe(0);
  expect(containerOf(await client.get(dashboard))).toEqual({ ...before, image: 'example.com/gittrack:9' });
  expect((await client.get(role)).rules).toEqual(rules);
});

test("uninstalling by hand, with the manual's commands, keeps the workloads", async () => {
  await cluster.startController();
  await cluster.startController({ args: ['--shard=blue'] });
  const namespace = await cluster.createNamespace();
  const repository = await cluster.createRepository(filesOf([deployment('web')]));
  await cluster.waitReady(await cluster.createTrack({ namespace, repository }));
  const workloads = async () =>
    (await cluster.client.list(ref('Deployment'), { fieldSelector: 'metadata.name=web' })).map(
      ({ metadata }) => metadata,
    );
  const before = await workloads();

  const manual = /### By hand\n.*/s.exec(readFileSync('docs/start/installation.md', 'utf8'))[0];
  const commands = manual.match(/^kubectl .*/gm).map((line) => line.split(' ').slice(1));
  expect(commands).toHaveLength(4);
  for (const args of commands) {
    const printed = await cluster.kubectl(args.includes('-k') ? [...args, '--wait=false'] : args);
    if (args[0] === 'get') expect(printed).toBe('');
  }
  await eventually(async () =>
    expect(await cluster.client.list(ref('CustomResourceDefinition'))).toEqual([]),
  );
  expect((await workloads()).map(({ uid, ownerReferences }) => ({ uid, ownerReferences }))).toEqual(
    before.map(({ uid }) => ({ uid })),
  );
});
