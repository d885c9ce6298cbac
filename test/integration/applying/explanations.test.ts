// What status, log, events and the command line say when something is wrong.
import { once } from 'node:events';
import https from 'node:https';
import stringWidth from 'string-width';
import { beforeAll, describe, expect, test } from 'vitest';
import { loopbackCertificate } from '../../../hack/certificate.ts';
import { run } from '../../../hack/processes/processes.ts';
import { admitConfigMaps, webhookConfiguration } from '../../support/admission.ts';
import { endOfJob } from '../../support/app.ts';
import { trackedApp } from '../../support/cli.ts';
import { items } from '../../support/deletion.ts';
import {
  conditionOf,
  configMap,
  deployment,
  eventually,
  filesOf,
  isWrite,
  job,
  manifest,
  ref,
  secret,
  service,
  useCluster,
  USERS,
} from '../../support/index.ts';
import { createAccount, rule } from '../../support/tenancy.ts';

const cluster = useCluster();
let controller;
beforeAll(async () => {
  controller = await cluster.startController();
});

const readyMessage = (track) => conditionOf(track, 'Ready').message;
const withContainers = (name, ...containers) => deployment(name, { template: { spec: { containers } } });

async function warnings(namespace, kind) {
  const events = await cluster.client.list(ref('Event', namespace));
  return events
    .filter(({ type, involvedObject }) => type === 'Warning' && involvedObject.kind === kind)
    .map(({ reason, message }) => `${reason}: ${message}`)
    .sort();
}

/** Has a server that never answers called for the namespace's `resources`, once for each of `hooks`. */
async function hang(namespace, resources, hooks, onTestFinished) {
  const certificate = loopbackCertificate();
  let isCalled = false;
  const server = https.createServer(certificate, () => (isCalled = true));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const clientConfig = {
    url: `https://127.0.0.1:${server.address().port}`,
    caBundle: btoa(certificate.cert),
  };
  const configuration = webhookConfiguration(
    'Mutating',
    namespace,
    ['configmaps', ...resources],
    clientConfig,
  );
  const webhooks = hooks.map((hook) => ({ ...configuration.webhooks[0], ...hook }));
  await cluster.client.create({ ...configuration, webhooks });
  await eventually(() => {
    void probe(namespace).catch(() => undefined);
    return isCalled;
  });
}

function probe(namespace) {
  const request = { body: configMap('probe'), query: { dryRun: 'All' } };
  return cluster.client.request('POST', `/api/v1/namespaces/${namespace}/configmaps`, request);
}

// First, since a restart renders every track that is there.
test('a failed Job or rollout is one Warning on a track that does not wait, whatever churns or restarts', async () => {
  const { namespace, repository, track, gittrack } = await trackedApp(
    cluster,
    filesOf([job('run'), deployment('web')]),
  );
  const web = ref('Deployment', namespace, 'web');
  const child = ref('GitTrackObject', namespace, 'deployment-web');
  const report = (availableReplicas, reason, more = {}) =>
    cluster.client.patchStatus(web, {
      observedGeneration: 1,
      replicas: 1,
      updatedReplicas: 1,
      readyReplicas: availableReplicas,
      availableReplicas,
      conditions: [{ type: 'Progressing', status: 'False', reason }],
      ...more,
    });
  const failures = [
    `Unhealthy: Deployment ${namespace}/web: progress deadline exceeded: 0 of 1 pod available`,
    `Unhealthy: Job ${namespace}/run: failed (BackoffLimitExceeded)`,
  ];
  const expectWarnings = (expected) =>
    eventually(async () => expect(await warnings(namespace, 'GitTrack')).toEqual(expected));
  await report(0, 'ProgressDeadlineExceeded');
  await cluster.client.patchStatus(ref('Job', namespace, 'run'), endOfJob('Failed'));
  await expectWarnings(failures);
  expect((await gittrack('status', 'app')).stdout).toMatch(
    /\nUnhealthy\n {2}Deployment .*\n {4}progress deadline/,
  );
  await cluster.waitUnfenced(track);

  const requests = cluster.audit(USERS.controller);
  await report(0, 'ProgressDeadlineExceeded', { updatedReplicas: 0 });
  await report(0, 'ReplicaSetUpdated');
  await report(0, 'ProgressDeadlineExceeded');
  await cluster.expectQuiet({ namespace });
  const looksForCause = ({ verb, resource }) => verb === 'list' && ['pods', 'events'].includes(resource);
  expect(requests().filter((entry) => entry.namespace === namespace && !looksForCause(entry))).toEqual([]);
  await controller.restart();
  await cluster.sync(track, await repository.commit(filesOf([configMap('a')])));
  await expectWarnings(failures);

  await report(1, 'NewReplicaSetAvailable');
  await eventually(async () => expect((await cluster.client.get(child)).status.health).toBeUndefined());
  await report(0, 'ProgressDeadlineExceeded');
  await expectWarnings([failures[0], ...failures]);
});

describe.concurrent('a webhook that hangs', () => {
  const TIMED_OUT = /the admission webhook "test.example.com" did not answer before its timeout/;
  const logged = (namespace) =>
    controller.logs.filter(
      ({ level, track }) => ['warn', 'error'].includes(level) && track === `${namespace}/app`,
    );

  test('is named before any of 250 objects is tried again, in one log line and one event', async ({
    onTestFinished,
  }) => {
    const namespace = await cluster.createNamespace();
    await hang(namespace, [], [{ timeoutSeconds: 2 }], onTestFinished);
    const requests = cluster.audit(USERS.controller);
    const applies = () =>
      requests().filter(
        (entry) => isWrite(entry) && entry.namespace === namespace && entry.resource === 'configmaps',
      );
    const repository = await cluster.createRepository(filesOf(items(250)));
    const track = await cluster.createTrack({ namespace, repository });

    await cluster.waitCondition(track, 'Ready', { reason: 'ObjectsNotInSync', message: TIMED_OUT });
    expect(applies().length).toBeLessThan(250);
    const later = await cluster.waitCondition(track, 'Ready', {
      message: /^([4-9]\d|\d{3}) objects not in sync/,
    });
    expect(readyMessage(later).match(/webhook/g)).toHaveLength(1);
    expect(logged(namespace).map(({ message }) => message)).toEqual([expect.stringMatching(TIMED_OUT)]);
    expect(await warnings(namespace, 'GitTrackObject')).toEqual([expect.stringMatching(TIMED_OUT)]);
    const { stdout } = await cluster.runGittrack(['status', 'app', '-n', namespace]);
    expect(stdout).toMatch(/and \d+ more, which `gittrack tree` lists\n {4}the admission webhook/);
    await cluster.client.patch(track, { spec: { suspend: true } });
  });

  test("is named when the request's deadline comes first", async ({ onTestFinished }) => {
    const namespace = await cluster.createNamespace();
    const hooks = [
      { name: 'one.example.com', failurePolicy: 'Ignore' },
      { name: 'two.example.com' },
      { name: 'other.example.com', objectSelector: { matchLabels: { other: 'yes' } } },
    ];
    await hang(namespace, [], hooks, onTestFinished);
    const repository = await cluster.createRepository(filesOf(items(2)));
    const track = await cluster.createTrack({ namespace, repository });
    const message = /an admission webhook may hang: check "one.example.com", "two.example.com"(;|$)/;
    await cluster.waitCondition(
      track,
      'Ready',
      { reason: 'ObjectsNotInSync', message },
      { timeout: 100_000 },
    );
    expect(logged(namespace)[0].message).toMatch(message);
    await cluster.client.patch(track, { spec: { suspend: true } });
  });

  test.for(['gittrackobjects', 'gittracks'])(
    'is named when it is called for %s',
    async (plural, { onTestFinished }) => {
      const { namespace, repository, track } = await trackedApp(cluster, filesOf([service('a')]), {
        interval: '1s',
      });
      await cluster.waitUnfenced(track);
      await hang(namespace, [plural], [{ timeoutSeconds: 1 }], onTestFinished);
      await repository.commit(filesOf(items(20)));
      await cluster.waitCondition(track, 'Ready', { reason: 'ErrorUpdatingChildren', message: TIMED_OUT });
      await eventually(() => expect(logged(namespace)).toHaveLength(1));
      await cluster.client.delete(
        ref('admissionregistration.k8s.io/v1/MutatingWebhookConfiguration', undefined, namespace),
      );
      // The webhook may still be called for a moment.
      await eventually(() => cluster.client.patch(track, { spec: { suspend: true } }));
    },
  );
});

describe.concurrent('a refusal', () => {
  /** Pushes the objects, and expects each one's sentence from `diff` and then from the controller. */
  async function expectSentences({ namespace, repository, track, gittrack }, cases) {
    await cluster.client.patch(track, { spec: { suspend: true } });
    await repository.commit(filesOf(cases.map(([object]) => object)));
    const { stderr } = await gittrack('diff', 'app');
    await cluster.client.patch(track, { spec: { suspend: false } });
    await cluster.waitCondition(track, 'Stalled', {
      status: 'True',
      message: new RegExp(`^${cases.length} object`),
    });
    const children = await cluster.client.list(ref('GitTrackObject', namespace));
    for (const [object, sentence] of cases) {
      const { kind, metadata } = object;
      const child = children.find(({ spec }) => spec.kind === kind && spec.name === metadata.name);
      expect(conditionOf(child, 'ObjectInSync').message).toBe(sentence);
      const [file] = Object.keys(filesOf([object]));
      expect(stderr).toContain(`error: ${kind} ${namespace}/${metadata.name} (${file}): ${sentence}\n`);
    }
    // What was refused would be sent again and again.
    await cluster.client.patch(track, { spec: { suspend: true } });
  }

  test('of a manifest is a plain sentence, from the controller and from diff', async () => {
    const frozen = (key) => ({ ...configMap('frozen', { key }), immutable: true });
    const app = await trackedApp(cluster, filesOf([job('run'), frozen('a')]));
    const immutable = (field) =>
      `the field is immutable, so ${field} cannot change: undo the change, or have the resource recreated`;
    const main = { name: 'main', image: 'app' };
    await expectSentences(app, [
      [service('unknown', { portz: 1 }), 'unknown field spec.portz'],
      [deployment('text', { replicas: '3' }), 'wrong type: spec.replicas must be a number, without quotes'],
      [service('map', { ports: { port: 80 } }), 'wrong type: spec.ports must be a list'],
      [
        configMap('numbers', { a: 1, b: true }),
        'wrong type: data.a must be a string: put the value in quotes; wrong type: data.b must be a string: put the value in quotes',
      ],
      [deployment('half', { replicas: 1.5 }), 'wrong type: a whole number has a fraction'],
      [
        withContainers('lots', { ...main, resources: { limits: { cpu: 'lots' } } }),
        'a quantity is invalid: write it as in 500m, 2 or 128Mi',
      ],
      [
        service('required', { ports: [{ port: 80 }, { port: 81 }] }),
        'spec.ports[0].name is required; spec.ports[1].name is required',
      ],
      [
        configMap('Shop_a'),
        `invalid name "Shop_a": it must consist of lower case letters and digits, '-' or '.', and must start and end with a letter or digit`,
      ],
      [
        service('port', { ports: [{ port: 99999, targetPort: 80 }] }),
        'spec.ports[0].port has the invalid value 99999: must be between 1 and 65535, inclusive',
      ],
      [job('run', { image: 'app:2' }), immutable('spec.template')],
      [frozen('b'), immutable('data')],
      [
        service('twice', { ports: [80, 81].map((port) => ({ name: 'web', port })) }),
        'spec.ports[1].name has the duplicate value "web"',
      ],
      [
        withContainers('twice', main, main),
        'spec.template.spec.containers has duplicate entries for name="main"',
      ],
      [configMap('large', { a: 'x'.repeat(1_100_000) }), 'the data is too large: the limit is 1048576 bytes'],
      [
        withContainers('large', { ...main, args: ['x'.repeat(3_200_000)] }),
        'the object is too large for the cluster to store: split it',
      ],
    ]);
  });

  test("by the cluster's rules is one too, and shows nothing of a Secret", async ({ onTestFinished }) => {
    const namespace = await cluster.createNamespace();
    const labels = { 'pod-security.kubernetes.io/enforce': 'baseline' };
    await cluster.client.patch(ref('Namespace', undefined, namespace), { metadata: { labels } });
    const hard = { services: '0' };
    const quota = manifest('v1/ResourceQuota', { name: 'limit', namespace }, { spec: { hard } });
    await cluster.client.patchStatus(await cluster.client.create(quota), { hard, used: hard });
    await createAccount(cluster, { namespace, name: 'deployer' }, [
      rule(['configmaps', 'services', 'pods', 'secrets', 'serviceaccounts']),
    ]);
    await admitConfigMaps(
      cluster,
      namespace,
      ({ name }) => name === 'denied' && { deny: 'no owner label' },
      onTestFinished,
    );
    const untrusted = https.createServer(loopbackCertificate());
    await once(untrusted.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => untrusted.close().closeAllConnections());
    await cluster.waitFor(ref('ServiceAccount', namespace, 'default'));
    const url = `https://127.0.0.1:${untrusted.address().port}`;
    await cluster.client.create(webhookConfiguration('Validating', namespace, ['serviceaccounts'], { url }));

    const repository = await cluster.createRepository(filesOf([configMap('a')]));
    const track = await cluster.createTrack({ namespace, repository, serviceAccountName: 'deployer' });
    await cluster.waitReady(track);
    const gittrack = (...args) => cluster.runGittrack([...args, '-n', namespace]);
    await expectSentences({ namespace, repository, track, gittrack }, [
      [
        deployment('web'),
        `forbidden by RBAC: "system:serviceaccount:${namespace}:deployer" cannot patch deployments.apps in the namespace "${namespace}": grant that right`,
      ],
      [
        service('web'),
        'forbidden, as it exceeded quota "limit": it needs services=1, with services=0 in use and a limit of services=0',
      ],
      [configMap('denied'), 'the admission webhook "test.example.com" denied the request: no owner label'],
      [
        manifest('ServiceAccount', 'unreachable'),
        'the admission webhook "test.example.com" is unreachable or broken (tls: failed to verify certificate: x509: certificate signed by unknown authority): repair it, or remove its configuration',
      ],
      [
        manifest('Pod', 'root', {
          spec: { containers: [{ name: 'main', image: 'app', securityContext: { privileged: true } }] },
        }),
        `forbidden by the namespace's PodSecurity "baseline:latest": container "main" must not set securityContext.privileged=true`,
      ],
      [
        { ...secret('flag'), immutable: 'hunter2' },
        'wrong type: immutable must be true or false, without quotes',
      ],
    ]);
  });

  test('for want of a namespace says what to do', async () => {
    const repository = await cluster.createRepository(
      filesOf([configMap({ name: 'a', namespace: 'nowhere' })]),
    );
    const track = await cluster.createTrack({ name: 'nowhere', repository });
    const message = /\): the namespace "nowhere" was not found: create the namespace, or declare it/;
    await cluster.waitCondition(track, 'Ready', { message });
    expect((await cluster.runGittrack(['diff', 'cluster/nowhere'])).stderr).toMatch(message);
  });

  test('comes before a rollout that waits, in status and in sync --wait', async () => {
    const files = filesOf([deployment('web'), service('web', { portz: 1 })]);
    const { gittrack } = await trackedApp(cluster, files, { wait: true, ready: false });
    expect((await gittrack('sync', 'app', '--wait')).stderr).toMatch(
      /error: ObjectsNotInSync: .*unknown field spec.portz\. Not healthy yet: Deployment/,
    );
    const [detail, overview] = await Promise.all([gittrack('status', 'app'), gittrack('status')]);
    expect(detail.stdout).toMatch(/unknown field spec.portz\n\nAlso\n {2}- Not healthy yet/);
    expect(overview.stdout).toMatch(/portz\. Not healthy yet/);
  });
});

describe.concurrent('the command line', () => {
  test('follows a chain of dependencies to its root, as that changes', async () => {
    const version = (key) => ({
      ...filesOf([configMap('infra', { key })], 'infra'),
      ...filesOf([configMap('apps', { key })], 'apps'),
    });
    const files = { ...version('1'), ...filesOf([configMap('migrate')], 'migrate') };
    const {
      namespace,
      repository,
      track: infra,
      gittrack,
    } = await trackedApp(cluster, files, { name: 'infra', subPath: 'infra', wait: true });
    const behind = (name, other) =>
      cluster.createTrack({ namespace, repository, name, subPath: name, dependsOn: [{ name: other }] });
    await behind('migrate', 'infra');
    const apps = await cluster.waitReady(await behind('apps', 'migrate'));
    await cluster.client.patch(infra, { spec: { suspend: true } });
    const sha = (await repository.commit({ ...version('2'), ...filesOf([job('run')], 'infra') })).slice(0, 7);
    await cluster.requestSync(apps);
    const blocked = (cause) =>
      cluster.waitCondition(apps, 'Ready', {
        message: `${sha} is blocked: ${cause}. It waits for the dependency ${namespace}/migrate, which has not applied ${sha}`,
      });

    await blocked(`the track ${namespace}/infra is suspended`);
    expect((await gittrack('status', 'apps')).stdout).toContain('infra is suspended');
    await cluster.client.patch(infra, { spec: { suspend: false } });
    await blocked(`Job ${namespace}/run is not healthy yet (track ${namespace}/infra)`);
    await cluster.client.patchStatus(ref('Job', namespace, 'run'), endOfJob('Failed'));
    await blocked(`Job ${namespace}/run failed (track ${namespace}/infra)`);
    await eventually(async () =>
      expect(await warnings(namespace, 'GitTrack')).toEqual([
        `Unhealthy: Job ${namespace}/run: failed (BackoffLimitExceeded)`,
      ]),
    );
    await cluster.client.delete(infra);
    await blocked(`the track ${namespace}/infra does not exist`);
  });

  test('trace names the commit that changed the file, or says that it cannot', async () => {
    const { namespace, repository, track, gittrack } = await trackedApp(
      cluster,
      filesOf([deployment('web')]),
    );
    const change = await repository.commit(
      filesOf([deployment('web', { image: 'app:2' })]),
      'Change the image',
    );
    const applied = await repository.commit({ 'README.md': 'words' }, 'Write a README');
    await cluster.sync(track, applied);
    async function traceInClone(name, cloneFlags, ...flags) {
      const cwd = `${cluster.dir}/${name}`;
      await run('git', ['clone', '--branch=main', ...cloneFlags, repository.url, cwd]);
      return (await cluster.runGittrack(['trace', 'deploy/web', '-n', namespace, ...flags], { cwd })).stdout;
    }
    const [outside, shallow, full, json] = await Promise.all([
      gittrack('trace', 'deploy/web').then(({ stdout }) => stdout),
      traceInClone('shallow', ['--depth=1']),
      traceInClone('full', []),
      traceInClone('json', [], '-o', 'json'),
    ]);
    expect(outside).toMatch(new RegExp(`Commit: +${applied}\n +Only the applied revision is known`));
    expect(outside).not.toMatch(/README|Author/);
    expect(shallow).toBe(outside);
    expect(full).toMatch(
      new RegExp(
        `Commit: +${change}\nSubject: +Change the image\nAuthor: +gittrack.*\nApplied: +at ${applied.slice(0, 7)}\n`,
      ),
    );
    expect(JSON.parse(json)).toMatchObject({
      commit: { revision: applied, subject: 'Write a README' },
      fileCommit: { revision: change, subject: 'Change the image' },
    });
  });

  test('shows the drift of a suspended track with reads alone, and resume says what it undoes', async () => {
    const container = { name: 'main', image: 'app:1', resources: { limits: { cpu: 0.5 } }, stdin: false };
    const annotated = (name, key, value) =>
      configMap({ name, annotations: { [`faros.pusher.com/${key}`]: value } });
    const autoscaler = manifest('autoscaling/v2/HorizontalPodAutoscaler', 'scaled', {
      spec: { maxReplicas: 9, scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'scaled' } },
    });
    const objects = [
      ...['edited', 'emptied', 'deleted', 'labelled', 'restored'].map((name) => configMap(name)),
      annotated('ignored', 'ignore-fields', '/data/key'),
      annotated('never', 'update-strategy', 'never'),
      withContainers('web', container),
      deployment('scaled', { replicas: 1 }),
      deployment('grown', { replicas: 1 }),
      autoscaler,
      secret('rotated'),
      secret('untouched'),
      secret('db', { password: 'hunter2', user: 'me' }),
    ];
    const { namespace, track, gittrack, start } = await trackedApp(cluster, filesOf(objects));
    await cluster.waitUnfenced(track);
    await gittrack('suspend', 'app');
    await cluster.waitCondition(track, 'Ready', { reason: 'Suspended' });
    const requests = cluster.audit(USERS.controller);
    const edit = (kind, name, change, fieldManager = 'kubectl-edit') =>
      cluster.kubectl([
        'patch',
        '-n',
        namespace,
        kind,
        name,
        `--field-manager=${fieldManager}`,
        '-p',
        JSON.stringify(change),
      ]);
    for (const name of ['edited', 'restored', 'ignored', 'never'])
      await edit('cm', name, { data: { key: 'hotfix' } });
    await edit('cm', 'restored', { data: { key: 'value' } });
    await edit('cm', 'emptied', { data: { key: null } });
    await edit('cm', 'labelled', { metadata: { labels: { seen: 'yes' } } }, 'kubectl-label');
    await edit('secret', 'rotated', { stringData: { password: 'swordfish' } }, 'dashboard');
    await edit('secret', 'db', { stringData: { password: 'swordfish' } });
    await edit('deploy', 'web', {
      spec: { template: { spec: { containers: [{ name: 'main', image: 'app:2' }] } } },
    });
    for (const name of ['scaled', 'grown']) await edit('deploy', name, { spec: { replicas: 3 } }, 'scaler');
    await cluster.client.delete(ref('ConfigMap', namespace, 'deleted'));

    const drift = {
      deleted: 'a deletion',
      edited: 'a change to /data/key by kubectl-edit',
      emptied: 'a change to /data/key',
      grown: 'a change to /spec/replicas by scaler',
      web: 'a change to /spec/template/spec/containers/0/image by kubectl-edit',
      rotated: 'a change to /data/password by dashboard',
      db: 'a change to /data/password by kubectl-edit',
    };
    const [tree, trace, detail, overview] = await Promise.all(
      ['tree app -o json', 'trace deploy/web', 'status app', 'status'].map(
        async (command) => (await gittrack(...command.split(' '))).stdout,
      ),
    );
    const drifted = JSON.parse(tree).resources.filter(({ sync }) => sync.state !== 'InSync');
    expect(
      Object.fromEntries(drifted.map(({ name, sync }) => [name, `${sync.state}: ${sync.message}`])),
    ).toEqual(
      Object.fromEntries(
        Object.entries(drift).map(([name, what]) => [name, `Drifted: ${what}, which resume will undo`]),
      ),
    );
    expect(trace).toMatch(/Sync: +Drifted\n +a change to \S+image by kubectl-edit/);
    expect(detail).toMatch(/In sync: +7 of 14 objects\n\nNot in sync\n.*\/deleted .*\n +a deletion/);
    expect(overview).toMatch(/7\/14 +Suspended, with 7 drifted/);

    const asking = start(['resume', 'app'], { terminal: true });
    await asking.shows(/Go ahead\?/);
    asking.child.stdin.write('n\n');
    expect(await asking.exited()).toBe(1);
    expect(requests().filter((entry) => isWrite(entry) && entry.namespace === namespace)).toEqual([]);

    const { code, stdout } = await gittrack('resume', 'app');
    expect(code).toBe(0);
    expect(stdout).toMatch(/^Resuming will undo the drift of 7 resources:\n( {2}- .*\n){7}Resumed/);
    expect(stdout).toContain(`  - Secret ${namespace}/db: ${drift.db}\n`);
    expect(stdout + tree + detail).not.toMatch(/hunter2|swordfish/);
    // What the controller then undoes is what was announced.
    const reverted = () =>
      controller.logs.filter(({ track, action }) => track === `${namespace}/app` && action === 'revert');
    await eventually(() =>
      expect(
        reverted()
          .map(({ object }) => object.split('/')[1])
          .sort(),
      ).toEqual(Object.keys(drift).sort()),
    );
  });

  test('fits 80 columns, with long names and wide characters', async () => {
    const name = `start-${'long-'.repeat(20)}end`;
    const files = {
      [`${'設定'.repeat(30)}.yaml`]: JSON.stringify(configMap(name)),
      ...filesOf([service('web', { portz: 1 })]),
    };
    const { namespace, repository, track, start } = await trackedApp(cluster, filesOf([configMap('a')]), {
      name,
    });
    await repository.commit(files, '設定を変更する 🎉'.repeat(9));
    await cluster.requestSync(track);
    await cluster.waitCondition(track, 'Stalled', { status: 'True' });
    const outputs = await Promise.all(
      [['status'], ['status', '-A'], ['status', name], ['tree', name], ['trace', `cm/${name}`]].map(
        async (args) => {
          const command = start(args, { terminal: true, env: { NO_COLOR: '1' } });
          expect(await command.exited()).toBe(0);
          return command.stdout;
        },
      ),
    );
    expect(outputs.flatMap((text) => text.split('\r\n')).filter((line) => stringWidth(line) > 80)).toEqual(
      [],
    );
    expect(outputs[1]).toMatch(
      new RegExp(`^${namespace} +start-\\S*…\\S*-end +False +\\w{7} +2/3 +ObjectsNotInSync`, 'm'),
    );
    expect(outputs[3]).toMatch(/start-\S*…\S*-end +InSync +Healthy +…[設定]+\.yaml/);
  });
});
