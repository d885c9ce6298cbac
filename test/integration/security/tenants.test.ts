import { beforeAll, describe, expect, test } from 'vitest';
import {
  Client,
  conditionOf,
  configMap,
  deployment,
  eventually,
  filesOf,
  isWrite,
  manifest,
  ref,
  secret,
  toYaml,
  useCluster,
  USERS,
} from '../../support/index.ts';
import {
  base64,
  controlledBy,
  createAccount,
  deny,
  grant,
  handWritten,
  roleBinding,
  rule,
  startTalkativeWebhook,
} from '../../support/tenancy.ts';

const cluster = useCluster();
const CONFIG_MAPS = [rule(['configmaps'])];
const deployKey = { secretName: 'git', key: 'login', type: 'HTTPBasicAuth' };
const userOf = (namespace, name) => `system:serviceaccount:${namespace}:${name}`;
const answer = (child, expected) => cluster.waitCondition(child, 'ObjectInSync', expected);
const notReady = (track, message) => cluster.waitCondition(track, 'Ready', { status: 'False', message });
const exists = async (object) => (await cluster.client.find(object)) !== undefined;

/** A namespace whose default account may write ConfigMaps, and a client that may write only tracks and children. */
async function createTenant(rules = CONFIG_MAPS) {
  const namespace = await cluster.createNamespace('tenant');
  await createAccount(cluster, { namespace, name: 'deployer' }, rules);
  await createAccount(cluster, { namespace, name: 'person' }, [rule(['gittracks', 'gittrackobjects'])]);
  const token = await cluster.serviceAccountToken(namespace, 'person');
  const tenant = new Client({ server: cluster.server, ca: cluster.ca, token });
  await eventually(() => tenant.list(ref('GitTrack', namespace)));
  const requests = cluster.audit(USERS.controller);
  const writes = (resource) =>
    requests().filter(
      (entry) => entry.namespace === namespace && entry.resource === resource && isWrite(entry),
    );
  return { namespace, tenant, writes };
}

describe('with --default-service-account', () => {
  let controller;
  beforeAll(async () => {
    controller = await cluster.startController({
      args: ['--default-service-account=deployer', `--allowed-repositories=${cluster.git.url}/repository-*`],
    });
    return () => controller.stop();
  });

  describe.concurrent('a track', () => {
    test('creates, adopts, updates, reverts, recreates and releases as its account', async () => {
      const { namespace, writes } = await createTenant([]);
      await createAccount(cluster, { namespace, name: 'ci.bot' }, CONFIG_MAPS);
      await cluster.kubectl(['create', 'configmap', 'adopted', '-n', namespace, '--from-literal=key=old']);
      const annotated = (name, key, value) => ({ name, annotations: { [`faros.pusher.com/${key}`]: value } });
      const frozen = (key) => ({
        ...configMap(annotated('frozen', 'update-strategy', 'recreate'), { key }),
        immutable: true,
      });
      const repository = await cluster.createRepository(
        filesOf([configMap('a'), configMap('adopted'), frozen('1')]),
      );
      const track = await cluster.createTrack({ namespace, repository, serviceAccountName: 'ci.bot' });
      await cluster.waitReady(track);
      const kept = configMap(annotated('adopted', 'prune', 'disabled'));
      await cluster.sync(
        track,
        await repository.commit(filesOf([configMap('a', { key: '2' }), kept, frozen('2')])),
      );
      const a = ref('ConfigMap', namespace, 'a');
      await cluster.client.patch(a, { data: { key: 'edited' } });
      await eventually(async () => (await cluster.client.get(a)).data.key === '2');

      expect(writes('configmaps').map(({ verb }) => verb)).toContain('delete');
      expect(new Set(writes('configmaps').map((entry) => entry.impersonatedUser))).toEqual(
        new Set([userOf(namespace, 'ci.bot')]),
      );
    });

    test('that names no account gets the default one, and no more than its rights', async () => {
      const { namespace } = await createTenant();
      const grab = roleBinding('grab', 'cluster-admin', { namespace, name: 'person' }, 'ClusterRole');
      const repository = await cluster.createRepository(filesOf([configMap('a'), grab]));
      const track = await cluster.createTrack({ namespace, repository });
      await notReady(track, new RegExp(`${userOf(namespace, 'deployer')}" cannot`));
      await cluster.waitFor(ref('ConfigMap', namespace, 'a'));
      expect(await exists(ref('RoleBinding', namespace, 'grab'))).toBe(false);
    });

    test('cannot adopt, and so cannot delete, what its account may not write', async () => {
      const { namespace } = await createTenant();
      const quota = (metadata) => manifest('v1/ResourceQuota', { name: 'limit', namespace, ...metadata });
      // With our label on it, the controller has it in a cache that was filled with its own rights.
      await cluster.client.create(quota({ labels: { 'faros.pusher.com/managed-by': 'gittrack' } }));
      const repository = await cluster.createRepository(
        filesOf([quota({ annotations: { 'faros.pusher.com/update-strategy': 'never' } })]),
      );
      await notReady(await cluster.createTrack({ namespace, repository }), /deployer" cannot patch/);
      expect((await cluster.client.get(quota({}))).metadata.ownerReferences).toBeUndefined();
    });

    test('cannot take a child with no track, and so cannot delete its resource, until its account may', async () => {
      const { namespace } = await createTenant();
      const repository = await cluster.createRepository(filesOf([manifest('v1/ResourceQuota', 'limit')]));
      const platform = await cluster.createTrack({
        name: namespace,
        repository,
        defaultNamespace: namespace,
      });
      await cluster.waitReady(platform);
      await cluster.client.delete(platform, { propagationPolicy: 'Orphan' });
      await cluster.waitGone(platform);

      const track = await cluster.createTrack({ namespace, repository });
      await notReady(track, /deployer"? (may not|cannot) patch/);
      const child = await cluster.client.get(ref('GitTrackObject', namespace, 'resourcequota-limit'));
      expect(child.metadata.ownerReferences ?? []).toEqual([]);
      await grant(cluster, { namespace, name: 'deployer' }, [rule(['resourcequotas'])]);
      await cluster.sync(track);
    });

    test('whose account is missing writes nothing, though bindings name it, until it is created', async () => {
      const { namespace, writes } = await createTenant();
      await grant(cluster, { namespace, name: 'ghost' }, CONFIG_MAPS);
      const repository = await cluster.createRepository(filesOf([configMap('a')]));
      const track = await cluster.createTrack({ namespace, repository, serviceAccountName: 'ghost' });
      await notReady(track, new RegExp(`the ServiceAccount ${namespace}/ghost does not exist`));
      await answer(ref('GitTrackObject', namespace, 'configmap-a'), { reason: 'ErrorImpersonating' });
      expect(writes('configmaps')).toEqual([]);
      await cluster.client.create(manifest('ServiceAccount', { namespace, name: 'ghost' }));
      await cluster.sync(track);
    });

    test('applies Roles before their bindings, so that none is refused', async () => {
      const { namespace, writes } = await createTenant([
        rule(['configmaps', 'roles', 'rolebindings'], ['get', 'create', 'patch']),
      ]);
      const objects = ['a', 'b', 'c', 'd'].flatMap((name) => [
        roleBinding(name, name, { namespace, name: 'person' }),
        manifest('Role', name, { rules: [rule(['configmaps'], ['get'])] }),
      ]);
      const repository = await cluster.createRepository({ 'rbac.yaml': toYaml(...objects) });
      await cluster.waitReady(await cluster.createTrack({ namespace, repository }));
      expect(writes('rolebindings').map(({ code }) => code)).toEqual([201, 201, 201, 201]);
    });

    test('stops using an account that it no longer names, even while Git is down', async () => {
      const { namespace, writes } = await createTenant();
      await createAccount(cluster, { namespace, name: 'former' }, CONFIG_MAPS);
      const repository = await cluster.createRepository(filesOf([configMap('a')]));
      const track = await cluster.createTrack({ namespace, repository, serviceAccountName: 'former' });
      await cluster.waitReady(track);
      repository.auth = 'nobody:knows';
      await cluster.client.patch(track, { spec: { serviceAccountName: 'deployer' } });
      await cluster.waitCondition(track, 'FilesFetched', { reason: 'ErrorFetchingFiles' });
      const before = writes('configmaps').length;
      await cluster.client.delete(ref('ConfigMap', namespace, 'a'));
      await answer(ref('GitTrackObject', namespace, 'configmap-a'), { reason: 'WaitingForTrack' });
      repository.auth = undefined;
      await cluster.sync(track);
      const users = writes('configmaps')
        .slice(before)
        .map((entry) => entry.impersonatedUser);
      expect(new Set(users)).toEqual(new Set([userOf(namespace, 'deployer')]));
    });

    test("of the cluster uses the account that it names, or else the controller's own rights", async () => {
      const { namespace, writes } = await createTenant();
      const repository = await cluster.createRepository({
        ...filesOf([configMap('named')], 'named'),
        ...filesOf([configMap('own')], 'own'),
      });
      const create = (subPath, spec = {}) =>
        cluster.createTrack({
          name: `${namespace}-${subPath}`,
          repository,
          subPath,
          defaultNamespace: namespace,
          ...spec,
        });
      await expect(create('named', { serviceAccountName: 'deployer' })).rejects.toThrow(
        /serviceAccountNamespace/,
      );
      await cluster.waitReady(
        await create('named', { serviceAccountName: 'deployer', serviceAccountNamespace: namespace }),
      );
      await cluster.waitReady(await create('own'));
      expect(writes('configmaps').map(({ name, impersonatedUser }) => [name, impersonatedUser])).toEqual([
        ['named', userOf(namespace, 'deployer')],
        ['own', undefined],
      ]);
    });

    test('cannot keep a binding that the platform revokes, by declaring it or by a broken folder', async () => {
      const { namespace } = await createTenant();
      const binding = filesOf([
        roleBinding('elevated', 'admin', { namespace, name: 'person' }, 'ClusterRole'),
      ]);
      const repository = await cluster.createRepository({
        ...binding,
        ...filesOf([configMap('a')]),
        '.x/broken.yaml': 'kind: [',
      });
      const platform = await cluster.createTrack({
        name: namespace,
        repository,
        defaultNamespace: namespace,
      });
      await cluster.waitReady(platform);
      await notReady(
        await cluster.createTrack({ namespace, name: 'broken', repository, subPath: '.x' }),
        /broken.yaml/,
      );
      await cluster.createTrack({ namespace, repository: await cluster.createRepository(binding) });
      const child = ref('GitTrackObject', namespace, 'rolebinding-elevated');
      await eventually(async () =>
        JSON.stringify((await cluster.client.get(child)).metadata.annotations).includes('claim.'),
      );

      await cluster.sync(platform, await repository.commit({ 'rolebinding-elevated.yaml': null }));
      await cluster.waitGone(ref('RoleBinding', namespace, 'elevated'));
    });

    test("cannot read a private repository through another's clone or Secret", async () => {
      const [owner, other] = await Promise.all([createTenant(), createTenant()]);
      const repository = await cluster.createRepository(filesOf([configMap('private')]), {
        auth: 'owner:right',
      });
      await cluster.client.create(
        secret({ namespace: owner.namespace, name: 'git' }, { login: 'owner:right' }),
      );
      await cluster.client.create(
        secret({ namespace: other.namespace, name: 'git' }, { login: 'owner:wrong' }),
      );
      const { status } = await cluster.waitReady(
        await cluster.createTrack({ namespace: owner.namespace, repository, deployKey }),
      );

      const attempts = [
        [{}, /asks for credentials/],
        [{ reference: status.revision }, /asks for credentials/],
        [{ deployKey }, /rejected the credentials/],
        [
          { deployKey: { ...deployKey, secretNamespace: owner.namespace } },
          /only use a Secret of its own namespace/,
        ],
        [{ repository: repository.bareDir }, /local/],
        [{ repository: `file://${repository.bareDir}` }, /file:\/\/|local/],
      ];
      await Promise.all(
        attempts.map(async ([spec, message], index) => {
          const fields = { name: `try-${index}`, namespace: other.namespace, repository, ...spec };
          await notReady(await cluster.createTrack(fields), message);
        }),
      );
      expect(await cluster.client.list(ref('GitTrackObject', other.namespace))).toEqual([]);
    });

    test("reaches no repository beyond --allowed-repositories, nor by a redirect, and never shows a server's reply", async () => {
      const { namespace } = await createTenant();
      const outside = await cluster.git.createRepository('outside');
      await outside.commit(filesOf([configMap('a')]));
      cluster.git.intercept = ({ request, response, serve }) => {
        if (request.repository === 'repository-moved')
          return response
            .writeHead(302, { location: request.url.replace('repository-moved', 'outside') })
            .end();
        const code = /^repository-says-(\d+)$/.exec(request.repository ?? '')?.[1];
        return code ? response.writeHead(Number(code), 'INTERNAL-PAGE').end('INTERNAL-PAGE') : serve();
      };
      const failure = async (name) => {
        const track = await cluster.createTrack({
          namespace,
          name,
          repository: `${cluster.git.url}/${name}.git`,
        });
        const live = await cluster.waitCondition(track, 'FilesFetched', { reason: 'ErrorFetchingFiles' });
        return JSON.stringify(live.status);
      };
      for (const name of ['outside', 'repository-moved'])
        expect(await failure(name)).toContain('--allowed-repositories');
      for (const code of [200, 403, 500])
        expect(await failure(`repository-says-${code}`)).not.toContain('INTERNAL');
      expect(cluster.git.requests.filter(({ repository }) => repository === 'outside')).toEqual([]);
    });
  });

  describe.concurrent('a hand-written child', () => {
    test('is applied as the default account, and its status cannot be forged', async () => {
      const { namespace, tenant, writes } = await createTenant();
      const child = await tenant.create(handWritten(configMap('a'), { namespace }));
      await answer(child, { status: 'True' });
      await answer(await tenant.create(handWritten(deployment('web'), { namespace })), {
        message: /deployer" cannot/,
      });
      expect(writes('configmaps')).toMatchObject([{ impersonatedUser: userOf(namespace, 'deployer') }]);
      const { status } = await tenant.patch(child, { status: { applied: { account: null } } });
      expect(status.applied.account).toBe(`${namespace}/deployer`);
    });

    test('cannot reach another namespace or the cluster scope, whatever its account may do', async () => {
      const { namespace, tenant } = await createTenant();
      const victim = await cluster.createNamespace();
      const { roleRef, subjects } = roleBinding(
        '',
        'cluster-admin',
        { namespace, name: 'deployer' },
        'ClusterRole',
      );
      await cluster.client.create(manifest('ClusterRoleBinding', namespace, { roleRef, subjects }));
      const attempts = [
        [configMap({ name: 'a', namespace: victim }), /another namespace/],
        [manifest('ClusterRole', victim), /cluster-scoped/],
        [manifest('ClusterRole', { name: `${victim}-2`, namespace }), /cluster-scoped/],
        [configMap(`../../${victim}/configmaps/b`), /./],
      ];
      for (const [index, [object, message]] of attempts.entries()) {
        const child = await tenant.create(handWritten(object, { namespace, name: `try-${index}` }));
        await answer(child, { status: 'False', message });
      }
      expect(await cluster.client.list(ref('ConfigMap', victim))).toEqual([]);
      for (const name of [victim, `${victim}-2`])
        expect(await exists(ref('ClusterRole', undefined, name))).toBe(false);
    });

    test('of the cluster is refused, since it has no namespace to find the account in', async () => {
      const child = await cluster.client.create(handWritten(manifest('ClusterRole', 'by-hand')));
      await answer(child, { reason: 'ErrorImpersonating' });
      expect(await exists(ref('ClusterRole', undefined, 'by-hand'))).toBe(false);
    });

    test("cannot borrow a track's rights by an account, an annotation, an owner or an edit", async () => {
      const { namespace, tenant, writes } = await createTenant([]);
      await createAccount(cluster, { namespace, name: 'strong' }, [rule(['secrets'])]);
      const repository = await cluster.createRepository({
        ...filesOf([configMap('platform')], 'platform'),
        ...filesOf([secret('team')], 'team'),
      });
      // With this, a track leaves the forged children in place for the controller to judge.
      const spec = { repository, prune: 'Never' };
      const platform = await cluster.createTrack({
        ...spec,
        name: namespace,
        subPath: 'platform',
        defaultNamespace: namespace,
      });
      const team = await cluster.createTrack({
        ...spec,
        namespace,
        subPath: 'team',
        serviceAccountName: 'strong',
      });
      await Promise.all([platform, team].map((track) => cluster.waitReady(track)));
      const strong = { serviceAccount: `${namespace}/strong` };
      const forgeries = [
        [{}, strong],
        [{ ownerReferences: controlledBy(team) }, strong],
        [{ ownerReferences: controlledBy(platform) }, {}],
        [{ annotations: { 'faros.pusher.com/track': `ClusterGitTrack/${namespace}` } }, {}],
      ];
      await Promise.all(
        forgeries.map(async ([metadata, claim], index) => {
          const child = await tenant.create(
            handWritten(secret(`forged-${index}`), { namespace, ...metadata }, claim),
          );
          await answer(child, { reason: 'WaitingForTrack' });
        }),
      );
      expect(writes('secrets').map(({ name }) => name)).toEqual(['team']);

      await cluster.client.patch(platform, { spec: { suspend: true } });
      await cluster.waitCondition(platform, 'Ready', { reason: 'Suspended' });
      const { data } = handWritten(configMap('platform', { key: 'mine' })).spec;
      const edited = await tenant.patch(ref('GitTrackObject', namespace, 'configmap-platform'), {
        metadata: { ownerReferences: null },
        spec: { data },
      });
      await answer(edited, { reason: 'WaitingForTrack' });
      expect((await cluster.client.get(ref('ConfigMap', namespace, 'platform'))).data).toEqual({
        key: 'value',
      });
    });

    test('never has a claimed account impersonated, not even to let go of its resource', async () => {
      const { namespace, tenant, writes } = await createTenant();
      await createAccount(cluster, { namespace, name: 'strong' }, CONFIG_MAPS);
      const kept = configMap({ name: 'a', annotations: { 'faros.pusher.com/prune': 'disabled' } });
      const child = await tenant.create(
        handWritten(kept, { namespace }, { serviceAccount: `${namespace}/strong` }),
      );
      await answer(child, { reason: 'WaitingForTrack' });
      const labels = { 'faros.pusher.com/managed-by': 'gittrack' };
      await cluster.client.create(
        configMap({ namespace, name: 'a', labels, ownerReferences: controlledBy(child) }),
      );
      await eventually(() => expect(writes('configmaps')).toHaveLength(1));
      expect(writes('configmaps')[0].impersonatedUser).toBe(userOf(namespace, 'deployer'));
    });
  });
});

test('with --namespace it runs on a Role alone, and names a kind that it may not watch', async () => {
  const namespace = await cluster.createNamespace();
  await createAccount(cluster, { namespace, name: 'gittrack' }, [
    rule(['gittracks', 'gittracks/status', 'gittrackobjects', 'gittrackobjects/status', 'events', 'leases']),
    rule(['configmaps', 'secrets', 'deployments', 'horizontalpodautoscalers', 'persistentvolumeclaims']),
  ]);
  const requests = cluster.audit(userOf(namespace, 'gittrack'));
  const token = await cluster.serviceAccountToken(namespace, 'gittrack');
  const controller = await cluster.startController({
    kubeconfig: cluster.writeKubeconfig({ token, namespace }),
    args: [`--namespace=${namespace}`, '--leader-election'],
  });
  await cluster.client.create(secret({ namespace, name: 'git' }, { login: 'user:password' }));
  const files = filesOf([configMap('a'), configMap('b'), deployment('web', { replicas: 2 })]);
  const repository = await cluster.createRepository(files, { auth: 'user:password' });
  const track = await cluster.createTrack({ namespace, repository, deployKey });
  await cluster.waitReady(track);
  await cluster.sync(track, await repository.commit({ 'configmap-b.yaml': null }));
  await cluster.waitGone(ref('ConfigMap', namespace, 'b'));
  // It asks for its own Namespace, which may limit the repositories, and does without it.
  const strays = requests().filter(
    (entry) =>
      entry.resource !== 'namespaces' &&
      (entry.code === 403 || (entry.resource && entry.namespace !== namespace)),
  );
  expect(strays).toEqual([]);
  expect(controller.errors()).toEqual([]);

  await repository.commit(filesOf([manifest('ServiceAccount', 'other')]));
  await cluster.requestSync(track);
  await notReady(track, /cannot watch serviceaccounts/);
  await answer(ref('GitTrackObject', namespace, 'serviceaccount-other'), { reason: 'ErrorWatchingChild' });
});

/** The text, and what stays of it in base64 at each of the three offsets. */
const spellings = (text) => [text, ...[0, 1, 2].map((offset) => base64(text.slice(offset)).slice(0, 16))];

test("a Secret's value and a Git password reach no log, event, status, metric or child", async ({
  onTestFinished,
}) => {
  const [VALUE, PASSWORD] = ['canary-5e1f09b7c3d2', 'passwd-8a4c61e0f97b'];
  const [namespace, policed] = [await cluster.createNamespace(), await cluster.createNamespace()];
  onTestFinished(await startTalkativeWebhook(cluster, namespace));
  await deny(cluster, policed, 'request.kind.kind == "Secret"', '"found " + object.data.password');
  const controller = await cluster.startController({ args: ['--log-level=debug'] });

  // Every version of every track and child counts, not only the last.
  const seen = [];
  for (const kind of ['GitTrack', 'GitTrackObject', 'Event']) {
    const record = (_type, object) => {
      const data = Buffer.from(object.spec?.data ?? '', 'base64').toString();
      seen.push(JSON.stringify(kind === 'GitTrack' ? object.status : object), data);
    };
    onTestFinished(await cluster.client.watch(ref(kind), record));
  }

  const head = (name) => `apiVersion: v1\nkind: Secret\nmetadata:\n  name: ${name}\n`;
  const values = { password: VALUE };
  const good = { 'good/plain.yaml': `${head('plain')}stringData:\n  password: ${VALUE}\n` };
  const refused = {
    'bad-key': toYaml(secret('bad-key', { 'pass word': VALUE })),
    'bad-type': toYaml({
      ...secret('bad-type', { '.dockerconfigjson': VALUE }),
      type: 'kubernetes.io/dockerconfigjson',
    }),
    misspelt: `${head('misspelt')}stringdata:\n  password: ${VALUE}\n`,
    misplaced: `${head('misplaced')}  stringData:\n    password: ${VALUE}\n`,
    'all-key': `${head('all-key')}stringData: {password:${VALUE}}\n`,
    'top-key': `{apiVersion: v1, kind: Secret, metadata: {name: top-key}, password:${VALUE}}\n`,
    hooked: toYaml(secret({ name: 'hooked', labels: { refuse: 'yes' } }, values)),
  };
  const unparsed = {
    'quote.yaml': `${head('quote')}stringData:\n  password: "${VALUE}\n`,
    'alias.yaml': `${head('alias')}stringData:\n  password: *${VALUE}\n`,
    'base64.yaml': `${head('base64')}data:\n  password: ${VALUE}\n`,
    'broken.json': `{"apiVersion": "v1", "kind": "Secret", "stringData": {"password": ${VALUE}}}`,
  };
  const auth = `user:${PASSWORD}`;
  const repository = await cluster.createRepository(
    {
      ...good,
      ...filesOf([secret('policed', values)], 'policed'),
      ...Object.fromEntries(Object.entries(refused).map(([name, text]) => [`bad/${name}.yaml`, text])),
      ...Object.fromEntries(Object.entries(unparsed).map(([file, text]) => [`bad/${file}`, text])),
    },
    { auth },
  );
  const locked = await cluster.createRepository(good, { auth: 'someone:else' });
  await cluster.client.create(secret({ namespace, name: 'git' }, { login: auth, bare: PASSWORD }));
  const inUrl = ({ url }) => url.replace('//', `//${auth}@`);
  const create = (name, spec) =>
    cluster.createTrack({ namespace, name, repository, subPath: name, deployKey, ...spec });

  const track = await create('good');
  const bad = await create('bad');
  await create('policed', { namespace: policed, repository: inUrl(repository), deployKey: undefined });
  const unfetchable = [
    await create('wrong', { repository: locked }),
    await create('wrong-in-url', { repository: inUrl(locked), deployKey: undefined }),
    await create('no-colon', { deployKey: { ...deployKey, key: 'bare' } }),
    await create('no-ssh-key', { deployKey: { ...deployKey, type: 'SSH' } }),
  ];
  for (const failing of unfetchable)
    await cluster.waitCondition(failing, 'FilesFetched', { reason: 'ErrorFetchingFiles' });
  const { status } = await cluster.waitCondition(bad, 'FilesParsed', { reason: 'ErrorParsingFiles' });
  expect(Object.keys(status.ignoredFiles).sort()).toEqual(
    Object.keys(unparsed)
      .map((file) => `bad/${file}`)
      .sort(),
  );
  for (const name of Object.keys(refused))
    await answer(ref('GitTrackObject', namespace, `secret-${name}`), { reason: 'ErrorCreatingChild' });
  const misspelt = await cluster.client.get(ref('GitTrackObject', namespace, 'secret-misspelt'));
  expect(conditionOf(misspelt, 'ObjectInSync').message).toContain('stringdata');
  await answer(ref('GitTrackObject', policed, 'secret-policed'), { message: /ValidatingAdmissionPolicy/ });

  await cluster.waitReady(track);
  const live = ref('Secret', namespace, 'plain');
  const reverted = () =>
    eventually(async () => (await cluster.client.get(live)).data.password === base64(VALUE));
  await cluster.client.patch(live, { data: { password: base64(`${VALUE}-edited`) } });
  await reverted();
  seen.push(JSON.stringify(await controller.metrics()));
  await controller.stop();
  await cluster.client.patch(live, { data: { password: base64(`${VALUE}-while-down`) } });
  await controller.start();
  await reverted();

  // Taking the owner reference off is a write of its own, which a webhook can refuse as well.
  const change = {
    metadata: { labels: { refuse: 'yes' }, annotations: { 'faros.pusher.com/prune': 'disabled' } },
  };
  await cluster.client.patch(
    ref('admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration', undefined, namespace),
    [
      {
        op: 'add',
        path: '/webhooks/0/matchConditions',
        value: [{ name: 'not-admin', expression: 'request.userInfo.username != "admin"' }],
      },
    ],
  );
  await eventually(() => cluster.client.patch(live, change));
  await eventually(() => controller.errors(`Secret ${namespace}/plain`).length > 0);
  await controller.stop();

  expect(controller.logs.map(({ level }) => level)).toContain('debug');
  expect(seen.join()).toContain('CreateFailed');
  const secrets = [VALUE, PASSWORD].flatMap(spellings);
  const leaks = [...controller.lines, ...seen].filter((text) =>
    secrets.some((value) => text?.includes(value)),
  );
  expect(leaks).toEqual([]);
});
