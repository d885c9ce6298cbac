// What a chart means: its look-ups, what it knows of the cluster and the release, and the values that it generates.
import { beforeAll, describe, expect, test } from 'vitest';
import { newApp, syncedApp } from '../../support/app.ts';
import { chartFiles, folderWith, tool } from '../../support/charts.ts';
import { helmHookOf, runJobs } from '../../support/hooks.ts';
import {
  configMap,
  crd,
  deployment,
  eventually,
  isWrite,
  job,
  manifest,
  secret,
  service,
  toYaml,
  useCluster,
} from '../../support/index.ts';
import { allSaidIn, expectNoneOf } from '../../support/leaks.ts';
import { createAccount, grant, rule } from '../../support/tenancy.ts';

const cluster = useCluster();
let controller;
beforeAll(async () => {
  controller = await cluster.startController();
});

const helm = (namespace, ...args) =>
  tool('helm', [...args, '-n', namespace, '--kubeconfig', cluster.kubeconfig]);
const mapOf = (name: string, lines: string[]) =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\ndata:\n${lines.map((line) => `  ${line}\n`).join('')}`;
const secretOf = (name: string, lines: string[]) => mapOf(name, lines).replace('ConfigMap', 'Secret');

const GENERATING = {
  'templates/_helpers.tpl':
    '{{ define "password" }}{{ with lookup "v1" "Secret" .Release.Namespace "kept" }}{{ .data.password }}{{ else }}{{ randAlphaNum 20 | b64enc }}{{ end }}{{ end }}',
  kept: secretOf('kept', ['password: {{ include "password" . }}']),
  random: secretOf('random', [
    'token: {{ randAlphaNum 20 | b64enc }}',
    'given: {{ .Values.given | b64enc }}',
  ]),
  once: `{{ if not (lookup "v1" "Secret" .Release.Namespace "once") }}\n${secretOf('once', ['token: {{ randAlphaNum 20 | b64enc }}'])}{{ end }}`,
  tls: `{{ $ca := genCA "ca" 1 }}\n${secretOf('tls', ['ca: {{ $ca.Cert | b64enc }}'])}---\n${mapOf('bundle', ['ca: {{ $ca.Cert | quote }}'])}`,
  day: mapOf('day', ['day: {{ now | date "2006-01-02" | quote }}']),
  facts: mapOf('facts', [
    'upgrade: "{{ .Release.IsUpgrade }}"',
    'gadgets: "{{ .Capabilities.APIVersions.Has "gadgets.example.com/v1" }}"',
  ]),
  web: deployment('web', {
    template: {
      metadata: { annotations: { checksum: '{{ include "password" . | sha256sum }}', roll: '{{ uuidv4 }}' } },
    },
  }),
};
const generating = (more = {}) =>
  chartFiles('shop', { ...GENERATING, ...more }, { folder: 'chart', values: { given: 'default' } });

async function versionsIn({ ref }) {
  const objects = (
    await Promise.all(['Secret', 'ConfigMap', 'Deployment'].map((kind) => cluster.client.list(ref(kind))))
  ).flat();
  return Object.fromEntries(
    objects.map(({ metadata, data, spec }) => [
      metadata.name,
      { uid: metadata.uid, ...(data ?? spec.template.metadata.annotations) },
    ]),
  );
}

describe('generated values', () => {
  test('stay through a restart, a commit elsewhere and a new API, which itself counts', async () => {
    const app = await newApp(cluster);
    const jobs = await runJobs(cluster, app.namespace);
    const given = await app.create(secret('values', { given: 'from-a-secret' }));
    const hook = helmHookOf(
      job('migrate-{{ randAlpha 6 | lower }}', { template: { metadata: null } }),
      'pre-install,pre-upgrade',
    );
    await app.start(generating({ hook }), {
      subPath: 'chart',
      helm: { valuesFrom: [{ kind: 'Secret', name: 'values', key: 'given', targetPath: 'given' }] },
    });
    await app.ready();
    const before = await versionsIn(app);
    expect(before.facts.upgrade).toBe('false');
    expect(before.bundle.ca).toBe(atob(before.tls.ca));
    expect(await cluster.runGittrack(['diff', 'app', '-n', app.namespace])).toMatchObject({ code: 0 });

    await cluster.waitUnfenced(app.track);
    const requests = app.audit();
    await controller.restart();
    await cluster.sync(app.track);
    expect(requests().filter((entry) => isWrite(entry) && entry.resource !== 'gittracks')).toEqual([]);

    await controller.stop();
    await app.repository.commit({ 'README.md': 'text' });
    await cluster.client.patch(given, { metadata: { labels: { touched: 'yes' } } });
    await controller.start();
    await cluster.sync(app.track);
    expect([await versionsIn(app), jobs.runs.length]).toEqual([before, 1]);

    await cluster.client.create(crd('Gadget', { group: 'gadgets.example.com' }));
    await app.waitFor('ConfigMap', 'facts', { data: { gadgets: 'true' } });
    await app.ready();
    expect(await versionsIn(app)).toEqual({ ...before, facts: { ...before.facts, gadgets: 'true' } });

    // New values are a new release, as for helm upgrade, also when they come while the controller is down.
    await controller.stop();
    await cluster.client.patch(given, { data: { given: btoa('changed') } });
    await controller.start();
    expect((await cluster.sync(app.track)).status.release).toMatchObject({ number: 2, isUpgrade: true });
    const after = await versionsIn(app);
    expect(after).toMatchObject({
      kept: before.kept,
      once: before.once,
      random: { given: btoa('changed') },
      facts: { upgrade: 'true' },
    });
    expect(after.web.roll).not.toBe(before.web.roll);
    expectNoneOf(
      await allSaidIn(cluster, controller, app.namespace),
      'from-a-secret',
      atob(before.kept.password),
    );
    // The next restart would render it again.
    await cluster.client.patch(app.track, { spec: { suspend: true } });
  });

  test('that a look-up finds hide the fields that they went into, and no word that the chart itself has', async () => {
    const app = await newApp(cluster);
    await app.create(secret('theirs', { token: 'found-by-look-up' }));
    const own = secretOf('kept', ['user: {{ b64enc "admin" }}', 'password: {{ include "password" . }}']);
    const files = chartFiles('shop', {
      'templates/_helpers.tpl': GENERATING['templates/_helpers.tpl'],
      own: own.replace('name: kept', 'name: kept, labels: {part: admin-secret}'),
      copy: mapOf('copy', [
        'key: admin-user',
        'token: {{ dig "data" "token" "" (lookup "v1" "Secret" .Release.Namespace "theirs") | b64dec | quote }}',
      ]),
    });
    await app.start(files);
    await app.ready();
    await cluster.waitUnfenced(app.track);

    const requests = app.audit();
    await controller.restart();
    await cluster.sync(app.track);
    expect(requests().filter((entry) => isWrite(entry) && entry.resource !== 'gittracks')).toEqual([]);

    await app.sync({ 'templates/copy.yaml': `${files['templates/copy.yaml']}  more: text\n` });
    const { metadata } = await app.get('GitTrackObject', 'configmap-copy');
    expect(metadata.annotations['faros.pusher.com/hidden-fields']).toBe('["/data/token"]');
  });
});

// Before the others, since a new API renders every chart that is there.
test('all of crds/ is applied before the hooks, whatever its annotations, and once under two aliases', async () => {
  const definition = helmHookOf(crd('Part', { group: 'parts.example.com' }), 'pre-install', {
    'helm.sh/hook-delete-policy': 'hook-succeeded',
  });
  const part = manifest('parts.example.com/v1/Part', '{{ .Chart.Name }}');
  const dependencies = ['left', 'right', 'off'].map((alias) => ({
    name: 'lib',
    alias,
    version: '1.x',
    repository: 'file://../lib',
    condition: `${alias}.enabled`,
  }));
  const files = {
    ...chartFiles('lib', { 'crds/part.yaml': definition, part }, { folder: 'lib' }),
    ...chartFiles(
      'shop',
      { hook: helmHookOf(part, 'pre-install') },
      { folder: 'chart', dependencies, values: { off: { enabled: false } } },
    ),
  };
  const app = await syncedApp(cluster, files, { subPath: 'chart', clusterWide: true });
  expect(await app.names('parts.example.com/v1/Part')).toEqual(['left', 'right', 'shop']);
  expect((await app.ready()).status.objectsInSync).toBe(3);
});

describe.concurrent('a chart', () => {
  test('that helm has installed is taken over as an upgrade, with every generated value as it is', async () => {
    const app = await newApp(cluster);
    const jobs = await runJobs(cluster, app.namespace);
    const files = generating({
      a: helmHookOf(job('install'), 'pre-install'),
      b: helmHookOf(job('upgrade'), 'pre-upgrade'),
      once: '',
    });
    await helm(app.namespace, 'install', 'app', `${folderWith(files)}/chart`);
    const before = await versionsIn(app);
    await app.start(files, { subPath: 'chart' });
    await app.ready();
    expect(await versionsIn(app)).toEqual({ ...before, facts: { ...before.facts, upgrade: 'true' } });
    expect(jobs.runs).toEqual(['install', 'upgrade']);
  });

  test('gives the same objects, and the same hooks in the same order, as helm install and helm upgrade', async () => {
    const weighted = (object, events, weight, policy = 'before-hook-creation') =>
      helmHookOf(object, events, { 'helm.sh/hook-weight': weight, 'helm.sh/hook-delete-policy': policy });
    const templates = {
      apis: mapOf('apis', [
        'list: {{ .Capabilities.APIVersions | toStrings | sortAlpha | join "," | quote }}',
        'kube: {{ .Capabilities.KubeVersion.Version }} {{ .Capabilities.KubeVersion.Minor }}',
        'mode: "{{ .Release.IsInstall }} {{ .Release.IsUpgrade }} {{ .Values.step }}"',
        'seed: {{ (lookup "v1" "ConfigMap" .Release.Namespace "seed").data.key }}',
      ]),
      account: weighted(
        manifest('ServiceAccount', 'hooks'),
        'pre-install,pre-upgrade,post-install',
        '-5',
        'hook-succeeded',
      ),
      z: weighted(job('z-first'), 'pre-install,pre-upgrade', '-1'),
      b: weighted(job('b'), 'pre-install,post-upgrade', '0', 'hook-succeeded'),
      a: weighted(job('a'), 'pre-install,pre-upgrade', 'none'),
      ten: weighted(job('ten'), 'post-install,post-upgrade', '10'),
      two: weighted(job('two'), 'post-install,post-upgrade', '2'),
      again: weighted(job('two', { image: 'other' }), 'pre-upgrade', '2'),
      stays: weighted(secret('made-once'), 'pre-install', '0'),
      test: helmHookOf(job('test'), 'test'),
      old: `{{ if eq .Values.step "one" }}\n${toYaml(configMap('old'))}{{ end }}`,
    };
    const chartAt = (step) => chartFiles('shop', templates, { values: { step } });
    const sides = await Promise.all([newApp(cluster), newApp(cluster)]);
    const [ours, theirs] = sides;
    const jobs = await Promise.all(sides.map(({ namespace }) => runJobs(cluster, namespace)));
    for (const side of sides) await side.create(configMap('seed'));
    const stateOf = async (side, index) => ({
      runs: jobs[index].runs,
      jobs: await side.names('Job'),
      accounts: await side.names('ServiceAccount'),
      maps: (await cluster.client.list(side.ref('ConfigMap'))).map(({ metadata, data }) => [
        metadata.name,
        data,
      ]),
      secrets: (await side.names('Secret')).filter((name) => !name.startsWith('sh.helm.')),
    });

    await ours.start(chartAt('one'));
    await Promise.all([ours.ready(), helm(theirs.namespace, 'install', 'app', folderWith(chartAt('one')))]);
    expect(await stateOf(ours, 0)).toEqual(await stateOf(theirs, 1));
    await Promise.all([
      ours.sync(chartAt('two')),
      helm(theirs.namespace, 'upgrade', 'app', folderWith(chartAt('two'))),
    ]);
    expect(await stateOf(ours, 0)).toEqual(await stateOf(theirs, 1));
    expect(jobs[0].runs.join(' ')).toBe('z-first a b two ten z-first a two b two ten');
    expect((await ours.get('ConfigMap', 'apis')).data.list).not.toContain('policy/v1beta1');
  });

  const LOOKING = (other) => ({
    seen: mapOf('seen', [
      'own: {{ dig "data" "key" "nothing" (lookup "v1" "ConfigMap" .Release.Namespace "here") }}',
      `other: {{ dig "data" "key" "nothing" (lookup "v1" "ConfigMap" "${other}" "there") }}`,
      'everywhere: "{{ range (lookup "v1" "ConfigMap" "" "").items }}{{ if has .metadata.name (list "here" "there") }}{{ .metadata.name }} {{ end }}{{ end }}"',
      'cluster: "{{ not (empty (lookup "v1" "Namespace" "" "default")) }}"',
    ]),
  });

  test('of a GitTrack looks up its own namespace alone, and that of a ClusterGitTrack anything', async () => {
    const [tenant, platform] = [await newApp(cluster), await newApp(cluster, { clusterWide: true })];
    await tenant.create(configMap('here'));
    await platform.create(configMap('there'));
    await tenant.start(chartFiles('shop', LOOKING(platform.namespace)));
    await platform.start(chartFiles('shop', LOOKING(platform.namespace)));
    await tenant.waitFor('ConfigMap', 'seen', {
      data: { own: 'value', other: 'nothing', everywhere: 'here ', cluster: 'false' },
    });
    await platform.waitFor('ConfigMap', 'seen', {
      data: { other: 'value', everywhere: 'here there ', cluster: 'true' },
    });
  });

  test("looks up with the track's account, and a refusal never passes for an object that is missing", async () => {
    const app = await newApp(cluster);
    const account = { namespace: app.namespace, name: 'deployer' };
    await createAccount(cluster, account, [rule(['configmaps'])]);
    await app.create(secret('kept', { password: 'not-for-the-tenant' }));
    const copy = mapOf('copy', ['p: {{ include "password" . | b64dec }}']);
    await app.start(
      chartFiles('shop', { 'templates/_helpers.tpl': GENERATING['templates/_helpers.tpl'], copy }),
      { serviceAccountName: 'deployer' },
    );
    await app.notReady({ reason: 'ErrorParsingFiles', message: /cannot look it up: forbidden by RBAC/ });
    await grant(cluster, account, [rule(['configmaps', 'secrets'])]);
    await eventually(async () => {
      await cluster.requestSync(app.track);
      // Each request begins a new fetch, so the next must wait for this one's answer.
      await cluster.waitCondition(app.track, 'FilesFetched', { status: 'True' });
      expect((await app.get('ConfigMap', 'copy')).data.p).toBe('not-for-the-tenant');
    });
  });

  test('cannot get at a Secret that its account may not read by generating one of that name', async () => {
    const app = await newApp(cluster);
    await createAccount(cluster, { namespace: app.namespace, name: 'deployer' }, [rule(['configmaps'])]);
    await app.create(secret('theirs', { p: 'not-for-the-tenant' }));
    await app.create(deployment('web'));
    const both = `{{ $p := randAlphaNum 20 }}\n${secretOf('theirs', ['p: {{ b64enc $p }}'])}---\n${mapOf('copy', ['p: {{ $p }}'])}`;
    await app.start(chartFiles('shop', { both, web: deployment('web') }), { serviceAccountName: 'deployer' });
    await app.notReady({ message: /cannot read Secret .*theirs.*forbidden/ });
    expect(await app.names('ConfigMap')).toEqual([]);
  });

  test('gets values from files, then ConfigMaps and Secrets, then the spec, follows them, and hides the secret ones', async () => {
    const app = await newApp(cluster);
    const port = service('web', { ports: [{ port: 80, name: '{{ .Values.portName }}' }] });
    const files = chartFiles(
      'shop',
      { all: mapOf('all', ['json: {{ toJson .Values | quote }}']), port },
      { values: { portName: 'web' } },
    );
    await app.create(
      configMap('more', { 'values.yaml': toYaml({ b: 'map', c: 'map', d: 'map' }), count: '3' }),
    );
    const hidden = await app.create(
      secret('db', {
        password: 'first,pass=word',
        'values.yaml': toYaml({ c: 'of-secret', d: 'of-secret' }),
      }),
    );
    const valuesFrom = [
      { kind: 'ConfigMap', name: 'more' },
      { kind: 'Secret', name: 'db' },
      { kind: 'Secret', name: 'db', key: 'password', targetPath: 'users[1].db\\.password' },
      { kind: 'ConfigMap', name: 'more', key: 'count', targetPath: 'count' },
      { kind: 'Secret', name: 'later', optional: true },
    ];
    const prod = toYaml({ a: 'file', b: 'file', users: [{ name: 'x' }, { name: 'y' }] });
    await app.start(
      { ...files, 'prod.yaml': prod },
      { helm: { valuesFiles: ['prod.yaml'], valuesFrom, values: { d: 'inline' } }, interval: '1h' },
    );
    await app.ready();
    const values = async () => JSON.parse((await app.get('ConfigMap', 'all')).data.json);
    expect(await values()).toEqual({
      a: 'file',
      b: 'map',
      c: 'of-secret',
      d: 'inline',
      count: 3,
      portName: 'web',
      users: [{ name: 'x' }, { name: 'y', 'db.password': 'first,pass=word' }],
    });

    await cluster.client.patch(app.track, { spec: { suspend: true } });
    await app.notReady({ reason: 'Suspended' });
    await cluster.client.patch(hidden, { data: { password: btoa('second-password') } });
    await app.create(secret('later', { 'values.yaml': 'portName: Refused_Secret_Name' }));
    const diff = await cluster.runGittrack(['diff', 'app', '-n', app.namespace]);
    expect(diff.stdout).toMatch(/json: \(hidden, new\)/);
    await cluster.client.patch(app.track, { spec: { suspend: null } });
    await app.notReady({ reason: 'ObjectsNotInSync', message: /\(hidden\)/ });
    const said = diff.stdout + diff.stderr + (await allSaidIn(cluster, controller, app.namespace));
    expectNoneOf(said, 'first,pass=word', 'second-password', 'of-secret', 'Refused_Secret_Name');

    await cluster.client.delete(app.ref('Secret', 'later'));
    const { id } = (await app.notReady({ reason: 'AwaitingApproval' })).status.pendingSync;
    await cluster.client.patch(app.track, {
      metadata: { annotations: { 'faros.pusher.com/approve-sync': id } },
    });
    await app.ready();
    await cluster.client.delete(hidden);
    await app.notReady({
      message: /Secret .*db does not exist: create it, or correct spec.helm.valuesFrom\[1\]/,
    });
    expect((await values()).users[1]['db.password']).toBe('second-password');
  });
});
