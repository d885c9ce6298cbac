import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { output } from '../../../hack/processes/processes.ts';
import { admitConfigMaps, webhookConfiguration } from '../../support/admission.ts';
import { annotated, autoscaler, endOfJob, newApp, syncedApp, withStrategy } from '../../support/app.ts';
import {
  configMap,
  crd,
  deployment,
  eventually,
  isWrite,
  job,
  manifest,
  merge,
  POLICY_API,
  ref,
  reservePort,
  service,
  toYaml,
  useCluster,
  USERS,
} from '../../support/index.ts';

const IGNORE_FIELDS = 'faros.pusher.com/ignore-fields';

const cluster = useCluster({
  controllers: ['horizontalpodautoscaling'],
  controllerManagerArgs: ['--horizontal-pod-autoscaler-sync-period=1s'],
});
let controller;
beforeAll(async () => {
  controller = await cluster.startController();
});

async function expectAtRest(app) {
  await app.ready();
  await app.expectQuiet();
  expect(controller.errors(app.namespace)).toEqual([]);
}

/** The real `kubectl edit`, with sed for an editor. */
function kubectlEdit({ namespace }, object: string, script: string) {
  const file = path.join(cluster.dir, `${namespace}.sed`);
  writeFileSync(file, script);
  const env = { PATH: process.env.PATH, HOME: cluster.dir, KUBECONFIG: cluster.kubeconfig };
  return output('kubectl', ['-n', namespace, 'edit', object], {
    env: { ...env, KUBE_EDITOR: `sed -i.bak -f ${file}` },
  });
}

/** Returns a function that gives each value that the replicas have had since this call, in order. */
async function watchReplicas(app) {
  const seen = [];
  await cluster.client.watch(app.ref('Deployment'), (_type, { spec }) => {
    if (seen.at(-1) !== spec.replicas) seen.push(spec.replicas);
  });
  return () => seen;
}

describe.concurrent('what kubectl left behind', () => {
  test("a key from client-side apply that Git drops goes, as does one from kubectl edit; a controller's stays", async () => {
    const app = await newApp(cluster);
    await app.kubectl(['apply', '-f', '-'], toYaml(configMap('settings', { a: '1', b: '2' })));
    await cluster.client.patch(
      app.ref('ConfigMap', 'settings'),
      { data: { theirs: '3' } },
      { fieldManager: 'operator' },
    );
    await app.start([configMap('settings', { a: '1', b: '2' })]);
    await app.ready();
    await app.sync([configMap('settings', { a: '1' })]);
    expect((await app.get('ConfigMap', 'settings')).data).toEqual({ a: '1', theirs: '3' });

    await kubectlEdit(app, 'configmap/settings', 's/^data:$/data:\\\n  added: x/');
    const lastDrift = { fields: ['/data/added'], manager: 'kubectl-edit' };
    await app.waitFor('GitTrackObject', 'configmap-settings', { status: { lastDrift } });
    const { data, metadata } = await app.get('ConfigMap', 'settings');
    expect([data, metadata.annotations]).toEqual([{ a: '1', theirs: '3' }, undefined]);
    await expectAtRest(app);
  });

  test('a key from client-side apply that Git never had goes at adoption', async () => {
    const app = await newApp(cluster);
    await app.kubectl(['apply', '-f', '-'], toYaml(configMap('settings', { a: '1', b: '2' })));
    await app.start([configMap('settings', { a: '1' })]);
    await expectAtRest(app);
    expect((await app.get('ConfigMap', 'settings')).data).toEqual({ a: '1' });
  });

  test('adoption rolls no pods, and the annotation of kubectl rollout restart stays', async () => {
    const app = await newApp(cluster);
    await app.kubectl(['apply', '-f', '-'], toYaml(deployment('web'), service('web')));
    await app.kubectl(['rollout', 'restart', 'deployment/web']);
    const specs = async () => [
      (await app.get('Deployment', 'web')).spec,
      (await app.get('Service', 'web')).spec,
    ];
    const before = await specs();
    await app.start([deployment('web'), service('web')]);
    await app.ready();
    expect(await specs()).toEqual(before);

    await eventually(() => app.kubectl(['rollout', 'restart', 'deployment/web']));
    const [{ template }] = await specs();
    await app.sync([deployment('web', { image: 'app:2' })]);
    await expectAtRest(app);
    expect((await specs())[0].template.metadata.annotations).toEqual(template.metadata.annotations);
    expect(Object.keys(template.metadata.annotations)).toEqual(['kubectl.kubernetes.io/restartedAt']);
  });

  test("a key removed from a Secret's stringData leaves data, also where kubectl made the Secret", async () => {
    const secrets = (stringData) =>
      ['ours', 'adopted'].map((name) => manifest('Secret', name, { stringData }));
    const app = await newApp(cluster);
    await app.kubectl(['apply', '-f', '-'], toYaml(secrets({ a: '1', b: '2', old: '3' })[1]));
    await app.start(secrets({ a: '1', b: '2' }));
    await app.ready();
    await app.sync(secrets({ a: '1' }));
    for (const name of ['ours', 'adopted'])
      expect((await app.get('Secret', name)).data).toEqual({ a: btoa('1') });
    await expectAtRest(app);
  });

  test('an exported manifest, and a namespace on a cluster-scoped object, are applied as meant', async () => {
    const app = await newApp(cluster, { clusterWide: true });
    await app.kubectl(['apply', '-f', '-'], toYaml(deployment('web')));
    await cluster.client.patchStatus(app.ref('Deployment', 'web'), { replicas: 7 });
    const exported = await app.kubectl(['get', 'deployment/web', '-o', 'yaml', '--show-managed-fields']);
    expect(exported).toMatch(/managedFields:.*resourceVersion:.*uid:.*status:/s);
    await app.kubectl(['delete', 'deployment/web']);
    const role = manifest('ClusterRole', { name: app.namespace, namespace: 'elsewhere' }, { rules: [] });
    await app.start({ 'web.yaml': exported, 'role.yaml': toYaml(role) });
    await expectAtRest(app);
    const { status, metadata } = await app.get('Deployment', 'web');
    expect([status, metadata.managedFields.map(({ manager }) => manager)]).toEqual([{}, ['gittrack']]);
    expect((await cluster.client.get(role)).metadata.ownerReferences).toMatchObject([
      { kind: 'ClusterGitTrackObject' },
    ]);
  });
});

describe.concurrent('replicas', () => {
  test('stay where an HPA put them, through changes in Git and after Git drops them', async () => {
    const app = await syncedApp(cluster, [deployment('web', { replicas: 1 })]);
    const history = await watchReplicas(app);
    await app.create(autoscaler('web', 5));
    await app.waitFor('Deployment', 'web', { spec: { replicas: 5 } });
    await app.sync([deployment('web', { replicas: 1, image: 'app:2' })]);
    await app.sync([deployment('web', { image: 'app:3' })]);
    await expectAtRest(app);
    expect(history()).toEqual([1, 5]);
  });

  test('stay when one commit drops them and adds an HPA', async () => {
    const app = await syncedApp(cluster, [deployment('web', { replicas: 4 })]);
    const history = await watchReplicas(app);
    await app.sync([deployment('web'), autoscaler('web', 2)]);
    await expectAtRest(app);
    expect(history()).toEqual([4]);
  });

  test("are Git's again once the HPA is gone, and kubectl scale is then reverted", async () => {
    const app = await syncedApp(cluster, [deployment('web', { replicas: 1 })]);
    const scaler = await app.create(autoscaler('web', 5));
    await app.waitFor('Deployment', 'web', { spec: { replicas: 5 } });
    await eventually(() => app.expectQuiet());
    await cluster.client.delete(scaler);
    await app.waitFor('Deployment', 'web', { spec: { replicas: 1 } });

    await app.kubectl(['scale', 'deployment/web', '--replicas=3']);
    const lastDrift = { fields: ['/spec/replicas'], manager: 'kubectl' };
    await app.waitFor('GitTrackObject', 'deployment-web', { status: { lastDrift } });
    expect((await app.get('Deployment', 'web')).spec.replicas).toBe(1);
    await expectAtRest(app);
  });
});

describe.concurrent('an update', () => {
  test('of a Deployment from the default strategy to Recreate, and back, is in place', async () => {
    const app = await syncedApp(cluster, [deployment('web')]);
    const { uid } = (await app.get('Deployment', 'web')).metadata;
    await app.sync([deployment('web', { strategy: { type: 'Recreate' } })]);
    expect((await app.get('Deployment', 'web')).spec.strategy).toEqual({ type: 'Recreate' });
    await app.sync([deployment('web')]);
    expect(await app.get('Deployment', 'web')).toMatchObject({
      metadata: { uid },
      spec: { strategy: { type: 'RollingUpdate' } },
    });
    await expectAtRest(app);
  });

  test('of an aggregated ClusterRole never empties its rules', async () => {
    const app = await newApp(cluster, { clusterWide: true });
    const matchLabels = { 'aggregate-to': app.namespace };
    const rules = [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }];
    const aggregationRule = { clusterRoleSelectors: [{ matchLabels }] };
    const whole = manifest('ClusterRole', app.namespace, { aggregationRule, rules: [] });
    await app.start([
      whole,
      manifest('ClusterRole', { name: `${app.namespace}-part`, labels: matchLabels }, { rules }),
    ]);
    await app.waitFor('ClusterRole', app.namespace, { rules });
    const seen = [];
    await cluster.client.watch(
      whole,
      (_type, role) => role.metadata.name === app.namespace && seen.push(role.rules),
    );
    await app.sync([annotated(whole, { note: 'changed' })]);
    await expectAtRest(app);
    expect(seen).toEqual([rules, rules]);
  });

  test('that the server or a mutating webhook rewrites is in sync, with no write loop', async ({
    onTestFinished,
  }) => {
    const app = await newApp(cluster);
    let calls = 0;
    const rewrite = () => ({ patch: [{ op: 'add', path: '/data/key', value: `rewritten ${++calls}` }] });
    await admitConfigMaps(cluster, app.namespace, rewrite, onTestFinished);
    const containers = [
      { name: 'main', image: 'app', resources: { requests: { cpu: 0.5, memory: '1024Mi' } } },
    ];
    await app.start([configMap('a'), deployment('web', { template: { spec: { containers } } })]);
    await app.ready();
    await app.sync([configMap('a', { key: 'new' })]);
    await expectAtRest(app);
    expect((await app.get('ConfigMap', 'a')).data.key).toBe('rewritten 3');
    const [{ resources }] = (await app.get('Deployment', 'web')).spec.template.spec.containers;
    expect(resources.requests).toEqual({ cpu: '500m', memory: '1Gi' });
  });
});

describe.concurrent('the recreate strategy', () => {
  const recreated = (object) => withStrategy(object, 'recreate');

  test('replaces a Job whose template changed', async () => {
    const app = await syncedApp(cluster, [recreated(job('run'))]);
    const before = await app.get('Job', 'run');
    await app.sync([recreated(job('run', { image: 'app:2' }))]);
    const { metadata, spec } = await app.get('Job', 'run');
    expect(metadata.uid).not.toBe(before.metadata.uid);
    expect(spec.template.spec.containers[0].image).toBe('app:2');
    await expectAtRest(app);
  });

  const claim = (mode) =>
    manifest('PersistentVolumeClaim', 'data', {
      spec: { accessModes: [mode], resources: { requests: { storage: '1Gi' } } },
    });
  const volume = (path) =>
    manifest('PersistentVolume', 'data', {
      spec: { accessModes: ['ReadWriteOnce'], capacity: { storage: '1Gi' }, hostPath: { path } },
    });

  test.for([
    [
      'a Service with an invalid edit',
      service('web'),
      service('web', { ports: [{ port: 99999 }] }),
      /between 1 and 65535/,
    ],
    [
      'a Job whose replacement is invalid',
      job('run'),
      job('run', { image: 'app:2', backoffLimit: -1 }),
      /backoffLimit/,
    ],
    ['a PersistentVolumeClaim', claim('ReadWriteOnce'), claim('ReadWriteMany'), /immutable/],
    ['a PersistentVolume', volume('/one'), volume('/two'), /immutable/],
    ['a CRD', crd('Anchor'), crd('Anchor', { scope: 'Cluster' }), /immutable/],
  ])('never deletes %s', async ([, before, after, message]) => {
    const app = await syncedApp(cluster, [recreated(before)], { clusterWide: true });
    const live = merge(before, { metadata: { namespace: app.namespace } });
    const { uid } = (await cluster.client.get(live)).metadata;
    await app.push([recreated(after)]);
    await app.notReady({ reason: 'ObjectsNotInSync', message });
    const { metadata } = await cluster.client.get(live);
    expect([metadata.uid, metadata.deletionTimestamp]).toEqual([uid, undefined]);
    await app.sync([recreated(before)]);
    await app.expectQuiet();
  });

  test('never deletes a Namespace, even where a policy calls a change immutable', async () => {
    const app = await newApp(cluster, { clusterWide: true });
    const name = `${app.namespace}-made`;
    const policy = (kind, spec) => cluster.client.create(manifest(`${POLICY_API}/${kind}`, name, { spec }));
    const rule = {
      apiGroups: [''],
      apiVersions: ['v1'],
      operations: ['UPDATE'],
      resources: ['namespaces'],
      resourceNames: [name],
    };
    await policy('ValidatingAdmissionPolicy', {
      matchConstraints: { resourceRules: [rule] },
      validations: [{ expression: "object.metadata.labels.tier == 'one'", message: 'the tier is immutable' }],
    });
    await policy('ValidatingAdmissionPolicyBinding', { policyName: name, validationActions: ['Deny'] });
    const tiered = (tier) => recreated(manifest('Namespace', { name, labels: { tier } }));
    await app.start([tiered('one')]);
    await app.ready();
    await eventually(() =>
      expect(
        app.kubectl(['label', '--dry-run=server', '--overwrite', 'namespace', name, 'tier=two']),
      ).rejects.toThrow(/immutable/),
    );
    await app.push([tiered('two')]);
    await app.notReady({ message: /is not recreated, because it holds data/ });
    expect((await cluster.client.get(tiered('one'))).status.phase).toBe('Active');
  });
});

describe.concurrent('a Job with a TTL', () => {
  const migration = (image = 'app:1') => [job('migrate', { image, ttlSecondsAfterFinished: 0 })];
  async function end(app, type) {
    await cluster.client.patchStatus(app.ref('Job', 'migrate'), endOfJob(type));
    await cluster.waitGone(app.ref('Job', 'migrate'));
  }

  test('is not run again after its removal, until its manifest changes', async () => {
    const app = await syncedApp(cluster, migration());
    await end(app, 'Complete');
    await app.sync([configMap('unrelated')]);
    await expectAtRest(app);
    expect(await app.names('Job')).toEqual([]);
    await app.sync(migration('app:2'));
    expect(await app.names('Job')).toEqual(['migrate']);
  });

  test('that failed stays reported after its removal', async () => {
    const app = await newApp(cluster);
    await app.start(migration(), { wait: true });
    await app.notReady({ reason: 'WaitingForHealth', message: /migrate/ });
    await end(app, 'Failed');
    await app.push([configMap('unrelated')]);
    await app.notReady({ message: /the Job failed \(.*BackoffLimitExceeded.*\) and was removed/ });
    await cluster.waitCondition(app.track, 'Healthy', { status: 'False', message: /migrate/ });
    await cluster.waitFor(app.ref('ConfigMap', 'unrelated'));
    await app.expectQuiet();
    expect(await app.names('Job')).toEqual([]);

    await app.push(migration('app:2'));
    await cluster.waitFor(app.ref('Job', 'migrate'));
    await end(app, 'Complete');
    await app.ready();
  });

  test('that is deleted before it ends is created again', async () => {
    const app = await syncedApp(cluster, migration());
    await app.kubectl(['delete', 'job/migrate', '--wait=false']);
    await app.waitFor('GitTrackObject', 'job-migrate', { status: { lastDrift: { reverted: true } } });
    expect(await app.names('Job')).toEqual(['migrate']);
  });
});

describe.concurrent('a fight over a field', () => {
  test('backs off, names the field and the manager, and ends with ignore-fields', async ({
    onTestFinished,
  }) => {
    const app = await newApp(cluster, { clusterWide: true });
    const clientConfig = {
      service: { namespace: app.namespace, name: 'hook' },
      caBundle: btoa('placeholder'),
    };
    const hook = webhookConfiguration('Validating', app.namespace, ['pods'], clientConfig);
    const field = '/webhooks/0/clientConfig/caBundle';
    let injections = 0;
    const inject = (type, { metadata, webhooks }) => {
      if (metadata.name !== app.namespace || webhooks[0].clientConfig.caBundle === btoa('real')) return;
      injections++;
      void cluster.client.patch(hook, [{ op: 'add', path: field, value: btoa('real') }], {
        fieldManager: 'cainjector',
      });
    };
    onTestFinished(await cluster.client.watch(hook, inject));
    await app.start([hook]);
    await app.notReady({
      message: /\/webhooks\/0\/clientConfig\/caBundle by cainjector keeps coming back.*ignore-fields/,
    });
    expect(injections).toBeLessThan(10);
    await eventually(() => injections >= 7);

    await app.sync([annotated(hook, { [IGNORE_FIELDS]: field })]);
    await app.expectQuiet();
    expect(controller.errors(app.namespace)).toHaveLength(1);
    expect((await cluster.client.get(hook)).webhooks[0].clientConfig.caBundle).toBe(btoa('real'));
  });

  test("does not delay the undoing of a person's edit", async () => {
    const app = await syncedApp(cluster, [configMap('a')]);
    const rewrite = () => cluster.client.patch(app.ref('ConfigMap', 'a'), { data: { key: 'theirs' } });
    for (let round = 0; round < 6; round++) {
      await rewrite();
      await app.waitFor('ConfigMap', 'a', { data: { key: 'value' } });
    }
    await rewrite();
    await app.notReady({ message: /keeps coming back/ });
    // Counted as one more round of the fight, the second edit would wait for over half a minute, and the third two.
    for (const key of ['one', 'two', 'three']) {
      await app.kubectl(['patch', 'configmap/a', '-p', `{"data":{"${key}":"x"}}`]);
      await eventually(async () => expect((await app.get('ConfigMap', 'a')).data).toEqual({ key: 'value' }));
    }
  });

  test('ends with ignore-fields for a field that another controller adds inside an atomic list', async () => {
    const policy = manifest('NetworkPolicy', 'web', {
      spec: { podSelector: {}, ingress: [{ ports: [{ port: 80 }] }] },
    });
    const app = await syncedApp(cluster, [annotated(policy, { [IGNORE_FIELDS]: '/spec/ingress/0/from' })]);
    const from = [{ ipBlock: { cidr: '10.0.0.0/8' } }];
    await cluster.client.patch(app.ref('NetworkPolicy', 'web'), [
      { op: 'add', path: '/spec/ingress/0/from', value: from },
    ]);
    await eventually(() => app.expectQuiet());
    expect((await app.get('NetworkPolicy', 'web')).spec.ingress).toMatchObject([{ from }]);
  });
});

describe.concurrent('a broken extension', () => {
  test('an APIService with no backend holds up nothing else', async () => {
    const app = await newApp(cluster, { clusterWide: true });
    const spec = { group: 'dead.example.com', version: 'v1', groupPriorityMinimum: 100, versionPriority: 1 };
    const dead = manifest('apiregistration.k8s.io/v1/APIService', 'v1.dead.example.com', {
      spec: { ...spec, service: { namespace: app.namespace, name: 'absent' } },
    });
    await app.start([dead, configMap('a')]);
    await app.waitFor('apiregistration.k8s.io/v1/APIService', dead.metadata.name, {
      status: { conditions: [{ type: 'Available', status: 'False' }] },
    });
    await app.sync([crd('Gadget'), manifest('example.com/v1/Gadget', 'one'), configMap('a', { key: 'new' })]);
    expect(await app.names('example.com/v1/Gadget')).toEqual(['one']);
    await expectAtRest(app);
  });

  test('a webhook configuration goes after what it guards', async ({ onTestFinished }) => {
    const app = await newApp(cluster, { clusterWide: true });
    const closed = await reservePort();
    onTestFinished(() => closed.release());
    const clientConfig = { url: `https://127.0.0.1:${closed.number}` };
    const hooks = ['Mutating', 'Validating'].map((type) =>
      webhookConfiguration(type, app.namespace, ['configmaps', 'deployments'], clientConfig),
    );
    const requests = cluster.audit(USERS.controller);
    await app.start([...hooks, deployment('web'), ...['a', 'b', 'c'].map((name) => configMap(name))]);
    await expectAtRest(app);
    const order = requests()
      .filter(
        (entry) =>
          isWrite(entry) && entry.uri.includes(app.namespace) && !/gittrack|events/.test(entry.resource),
      )
      .sort((a, b) => a.time - b.time);
    expect(order.map(({ resource }) => resource.includes('webhook'))).toEqual([
      false,
      false,
      false,
      false,
      true,
      true,
    ]);
  });
});

describe.concurrent('the server gets exactly what Git says', () => {
  test('64-bit integers, octal modes and NetworkPolicy from', async () => {
    const pod = `
apiVersion: apps/v1
kind: Deployment
metadata: { name: web }
spec:
  selector: { matchLabels: { app: web } }
  template:
    metadata: { labels: { app: web } }
    spec:
      terminationGracePeriodSeconds: 9007199254740993
      containers: [{ name: main, image: app }]
      volumes: [{ name: key, secret: { secretName: key, defaultMode: 0400 } }]`;
    const counter = (most) =>
      `{ apiVersion: example.com/v1, kind: Counter, metadata: { name: one }, spec: { most: ${most}, least: -9223372036854775808 } }`;
    const ingress = [
      { from: [{ podSelector: { matchLabels: { app: 'web' } } }], ports: [{ port: 80, protocol: 'TCP' }] },
    ];
    const policy = manifest('NetworkPolicy', 'web', { spec: { podSelector: {}, ingress } });
    const files = {
      'web.yaml': pod,
      'counter.yaml': counter(2n ** 63n - 1n),
      'rest.yaml': toYaml(crd('Counter'), policy),
    };
    const app = await syncedApp(cluster, files, { clusterWide: true });
    expect((await app.get('Deployment', 'web')).spec.template.spec).toMatchObject({
      terminationGracePeriodSeconds: 9007199254740993n,
      volumes: [{ secret: { defaultMode: 256 } }],
    });
    expect((await app.get('NetworkPolicy', 'web')).spec.ingress).toEqual(ingress);
    // As doubles, the two values are equal.
    await app.sync({ 'counter.yaml': counter(2n ** 63n - 2n) });
    expect((await app.get('example.com/v1/Counter', 'one')).spec).toEqual({
      most: 2n ** 63n - 2n,
      least: -(2n ** 63n),
    });
    await expectAtRest(app);
  });

  test('emoji, control characters and line separators', async () => {
    const data = {
      scripts: '🚀 👩‍👩‍👧 日本語 עברית e\u0301 \u{10ffff}',
      controls: String.fromCodePoint(...Array(0xa1).keys()),
      separators: 'a \u0085 b \u2028 c \u2029 d \ufeff \ufffd \ufffe \uffff\r\n',
      syntax: ' <a href="x">&\\u0041 \\/ # {{ x }} --- ',
    };
    const file = (more) => ({ 'a.json': JSON.stringify(configMap('a', { ...data, ...more })) });
    const app = await syncedApp(cluster, file());
    expect((await app.get('ConfigMap', 'a')).data).toEqual(data);
    await app.sync(file({ more: '🙂' }));
    expect((await app.get('ConfigMap', 'a')).data).toEqual({ ...data, more: '🙂' });
    await expectAtRest(app);
  });

  test('nulls, to the same result as kubectl apply', async () => {
    const containers = [{ name: 'main', image: 'app', env: null, resources: null }];
    const objects = (revisionHistoryLimit) => [
      configMap({ name: 'a', labels: null, annotations: { empty: null } }, { key: 'value', empty: null }),
      deployment('web', {
        replicas: null,
        revisionHistoryLimit,
        template: {
          metadata: { creationTimestamp: null, annotations: null },
          spec: { containers, volumes: null },
        },
      }),
    ];
    const reference = await newApp(cluster);
    const content = async ({ get }) => [
      (await get('ConfigMap', 'a')).data,
      (await get('Deployment', 'web')).spec,
    ];
    const app = await syncedApp(cluster, objects(3));
    await reference.kubectl(['apply', '--server-side', '-f', '-'], toYaml(...objects(3)));
    expect(await content(app)).toEqual(await content(reference));
    await app.sync(objects(null));
    await reference.kubectl(['apply', '--server-side', '-f', '-'], toYaml(...objects(null)));
    expect(await content(app)).toEqual(await content(reference));
    await expectAtRest(app);
  });

  test('a CRD of 500 KB, with its defaults, enums and extensions', async () => {
    const large = (word) => {
      const field = { type: 'string', description: word.repeat(300), default: 'a', enum: ['a', 'b'] };
      const properties = Object.fromEntries(
        Array.from({ length: 340 }, (_, index) => [`field${index}`, field]),
      );
      const definition = crd('Giant');
      definition.spec.versions[0].schema.openAPIV3Schema.properties = properties;
      return definition;
    };
    expect(JSON.stringify(large('first')).length).toBeGreaterThan(500_000);
    const app = await syncedApp(cluster, [large('first')], { clusterWide: true });
    await app.sync([large('later')]);
    const live = await cluster.client.get(ref('CustomResourceDefinition', undefined, 'giants.example.com'));
    expect(live.spec.versions).toEqual(large('later').spec.versions);
    await expectAtRest(app);
  });

  test('a ConfigMap near 1 MiB that does not compress', async () => {
    const noise = () =>
      manifest('ConfigMap', 'a', { binaryData: { blob: randomBytes(1024 * 1024 - 64).toString('base64') } });
    const [first, second] = [noise(), noise()];
    const isLive = async ({ binaryData }) =>
      (await app.get('ConfigMap', 'a')).binaryData.blob === binaryData.blob;
    const app = await syncedApp(cluster, [first]);
    expect(await isLive(first)).toBe(true);
    await app.sync([second]);
    expect(await isLive(second)).toBe(true);
    await expectAtRest(app);
  });
});
