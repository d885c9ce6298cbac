// No output has a secret value, whatever its source and whatever a template has made of it.
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { admitConfigMaps } from '../../support/admission.ts';
import { newApp } from '../../support/app.ts';
import { chartFiles, folderWith, tool } from '../../support/charts.ts';
import { CONTEXT, runDashboard } from '../../support/dashboard.ts';
import { problemsOf, renderFiles } from '../../support/file-trees.ts';
import { configMap, filesOf, gitTrack, manifest, secret, toYaml, useCluster } from '../../support/index.ts';
import { ageKeys } from '../../support/keys.ts';
import { allSaidIn } from '../../support/leaks.ts';
import { startReceiver } from '../../support/receivers.ts';
import { seeded } from '../../support/seeds.ts';

const cluster = useCluster();
let controller;
beforeAll(async () => {
  controller = await cluster.startController({ args: ['-v=10'] });
});

const FUNCTIONS = [
  'toString',
  'toJson',
  'toRawJson',
  'toYaml',
  'quote | quote',
  'squote',
  'urlquery',
  'html',
  'js',
  'b64enc | b64enc',
  'b32enc',
  'printf "user:%s" | b64enc',
  'printf "%x"',
  'sha256sum',
  'upper',
  'swapcase',
  'substr 2 14',
  'splitList "" | reverse | join ""',
  'list | toPrettyJson',
];
const EXPANSIONS = ['', '^^', ',,', ':2', ':1:12', '//Q/-'];

const WORD = fc.stringMatching(/^[QXZ][bcdfgkpqvxz]{2}[2-9][A-Za-z][2-9][bcdfgkpqvxz]{3}$/);
const SIGN = fc.constantFrom(...'"\\<>&\' \n\t:#%/+=é☃');
const VALUES = seeded(
  fc.tuple(WORD, SIGN, WORD, SIGN, SIGN, WORD).map((parts) => parts.join('')),
  6,
);
const [PASSWORD, ROTATED] = ['Xq7"vb<k9&Zp\\w4', 'Zk3"dx<f8&Qg\\c6'];

/** Fails if the text has any 8 letters and digits in a row of one of the values, or a shorter run of them whole. */
function expectNoPieceOf(text: string, values: string[]) {
  const runs = values.flatMap((value) => value.match(/[a-z\d]{6,}/gi) ?? []);
  const pieces = runs.flatMap((run) =>
    Array.from({ length: Math.max(run.length - 7, 1) }, (_, start) => run.slice(start, start + 8)),
  );
  expect(pieces.length).toBeGreaterThan(0);
  const found = [...new Set(pieces)].filter((piece) => text.includes(piece));
  expect(found.slice(0, 5).map((piece) => text.substr(Math.max(text.indexOf(piece) - 150, 0), 200))).toEqual(
    [],
  );
}

async function diffsOf({ namespace }, name = 'app') {
  const formats = [[], ['-o', 'json'], ['-o', 'yaml'], ['-o', 'markdown']];
  const results = [];
  for (const format of formats)
    results.push(await cluster.callGittrack(['diff', name, '-n', namespace, ...format]));
  return results.map(({ stdout, stderr }) => stdout + stderr);
}

describe('seeded values, under each template function', () => {
  const given = Object.fromEntries(VALUES.slice(0, 3).map((value, index) => [`v${index}`, value]));
  const lines = (line) => FUNCTIONS.map(line).join('\n');
  const fields = lines((call, index) => `    {{ $key }}-${index}: {{ $value | ${call} | toJson }}`);
  /** `$given` is the map of values. No label may have a `!`, so the server refuses and quotes each. */
  const chartWith = (start: string) => `${start}
{{- range $name := $.Values.names }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
{{- if eq $name "refused" }}
  labels:
{{- range $key, $value := $given }}
${fields.replaceAll('| toJson }}', '| printf "%s!" | toJson }}')}
{{- end }}
{{- else }}
data:
    colour: purple
{{- range $key, $value := $given }}
${fields}
{{- end }}
{{- end }}
{{- end }}
`;
  const expanded = (end = '') =>
    Object.fromEntries(
      Object.keys(given).flatMap((key) =>
        EXPANSIONS.map((how, index) => [`${key}-${index}`, `\${${key}${how}}${end}`]),
      ),
    );
  const FROM_VALUES = '{{ $given := .Values.given }}';
  const SOURCES = {
    values: { start: FROM_VALUES, helm: { valuesFrom: [{ kind: 'Secret', name: 'values' }] } },
    sops: { start: FROM_VALUES, helm: { valuesFiles: ['given.yaml'] }, decryption: { secretName: 'keys' } },
    lookup: {
      start: `{{ $given := dict }}{{ range $key, $value := (lookup "v1" "Secret" .Release.Namespace "variables").data }}
{{ $_ := set $given $key (b64dec $value) }}{{ end }}`,
    },
    generated: { start: '{{ $given := dict "v0" (randAlphaNum 24) "v1" (randAlphaNum 16) }}' },
    'passed-on': {
      start: FROM_VALUES,
      helm: { values: { given: { v0: '${v0}', v1: '${v1^^}', v2: '${v2:1}' } } },
    },
    variables: { substitute: { from: [{ kind: 'Secret', name: 'variables' }] } },
  };
  const NAMES = Object.keys(SOURCES);

  const filesWith = (names: string[]) =>
    Object.assign(
      filesOf(
        names.map((name) =>
          name === 'refused'
            ? configMap({ name: 'variables-refused', labels: expanded('!') })
            : configMap(`variables-${name}`, { colour: 'purple', ...expanded() }),
        ),
        'variables',
      ),
      ...Object.entries(SOURCES).map(
        ([folder, { start }]) =>
          start && chartFiles('shop', { all: chartWith(start) }, { folder, values: { names } }),
      ),
    );

  test('reach no output from any source, before or after a restart, and the refusals name their cause', async () => {
    const [app, hook, age] = await Promise.all([newApp(cluster), startReceiver(), ageKeys()]);
    const { namespace, repository } = app;
    await app.create(secret('values', { 'values.yaml': toYaml({ given }) }));
    await app.create(secret('variables', given));
    await app.create(secret('keys', age.secret));
    await app.create(secret('hook', { url: hook.url, token: 'token' }));
    const notify = [{ type: 'Webhook', secretName: 'hook' }];
    const tracks = Object.entries(SOURCES).map(([name, spec]) =>
      gitTrack({
        name,
        namespace,
        repository,
        subPath: name,
        interval: '1h',
        notify,
        ...spec,
        start: undefined,
      }),
    );
    await app.start(
      {
        ...filesWith(['first']),
        ...filesOf(tracks, 'root'),
        'sops/given.yaml': await age.encrypt(toYaml({ given })),
      },
      { subPath: 'root', interval: '1h', substitute: SOURCES.variables.substitute },
    );
    for (const track of [app.track, ...tracks]) await cluster.waitReady(track);

    await repository.commit(filesWith(['first', 'second', 'refused']));
    const diffs = await diffsOf(app);
    for (const diff of diffs) {
      expect(diff.match(/\+ +colour: purple/g)).toHaveLength(NAMES.length);
      // The values of a preview's own run of the chart are in no child.
      expect(diff.match(/\+ +v\d-\d+: (?!\(hidden).*/g)).toBeNull();
      expect(diff).toContain('metadata.labels has the invalid value (hidden): ');
      expect(diff).not.toMatch(/invalid value (?!\(hidden\))\S/);
    }

    async function refusals() {
      for (const track of [app.track, ...tracks]) await cluster.requestSync(track);
      for (const track of tracks)
        await cluster.waitCondition(track, 'Ready', {
          reason: 'ObjectsNotInSync',
          message: /refused.*metadata.labels has the invalid value \(hidden\): .*must/,
        });
      return allSaidIn(cluster, controller, namespace);
    }
    const said = [await refusals()];
    await controller.restart();
    said.push(await refusals());
    const told = () => hook.requests.map(({ text }) => text).join();
    await expect.poll(told).toContain('invalid value (hidden)');

    const { api } = await runDashboard(cluster.kubeconfig, '-n', namespace);
    await api.frame({ view: 'overview' });
    const made = [];
    for (const name of NAMES) {
      const track = { context: CONTEXT, namespace, name };
      await api.frame({ view: 'track', track });
      for (const child of ['first', 'second', 'refused'].map((end) => `configmap-${name}-${end}`)) {
        await api.frame({ view: 'resource', track, child: { namespace, name: child } });
        const { metadata, data } = JSON.parse(
          Buffer.from((await app.get('GitTrackObject', child)).spec.data, 'base64'),
        );
        const values = Object.entries(metadata.labels ?? data).filter(([key]) => key !== 'colour');
        expect(values.length).toBeGreaterThan(15);
        made.push(...values.map(([, value]) => value));
      }
    }
    expect(api.received).toContain('colour: purple');
    const { stdout } = await cluster.callGittrack(['status', 'passed-on', '-n', namespace, '-o', 'json']);
    expectNoPieceOf([...diffs, ...said, told(), api.received, stdout].join(), made);
  });

  test.each(FUNCTIONS.map((call, index) => [call, VALUES[index % VALUES.length]]))(
    'are not in the failure of a template that quotes them through %s',
    async (call, value) => {
      const source = {
        title: 'Secret values',
        isSecret: true,
        key: 'v',
        targetPath: 'v',
        data: { v: value },
      };
      const renderWith = (template) =>
        renderFiles(chartFiles('shop', { all: template }), { helm: { valuesFrom: [source] } });
      const { manifests } = await renderWith(
        `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  key: {{ .Values.v | ${call} | toJson }}`,
      );
      expect(manifests[0].hidden).toEqual(['/data/key']);
      const problem = problemsOf(
        await renderWith(`{{ .Values.v | ${call} | printf "the password %s is too weak" | fail }}`),
      );
      expect(problem).toMatch(/^templates\/all.yaml:1: helm failed: .*the password .*\(hidden\)/);
      expectNoPieceOf(problem, [JSON.parse(manifests[0].json).data.key]);
    },
  );
});

/** A track of a chart whose value `password` comes from a Secret. */
async function startChart(templates, more = {}) {
  const app = await newApp(cluster);
  const source = await app.create(secret('source', { password: PASSWORD }));
  const valuesFrom = [{ kind: 'Secret', name: 'source', key: 'password', targetPath: 'password' }];
  await app.start({ ...chartFiles('shop', templates), ...more }, { helm: { valuesFrom }, interval: '1h' });
  const expectHidden = async (...texts) =>
    expect([...texts, await allSaidIn(cluster, controller, app.namespace)].join()).not.toMatch(
      /Xq7|k9\W.{0,7}Zp|Zk3|f8\W.{0,7}Qg/,
    );
  return {
    ...app,
    expectHidden,
    rotate: () => cluster.client.patch(source, { stringData: { password: ROTATED } }),
  };
}

const withPassword = (object, call = 'toJson') =>
  toYaml(object).replaceAll('PASSWORD', `{{ .Values.password | ${call} }}`);

test('a diff for a pull request hides a password that toJson has escaped', async () => {
  const settings = (colour) =>
    withPassword(configMap('settings', { colour, json: 'PASSWORD' }), 'toJson | quote');
  const app = await startChart({ settings: settings('red') });
  await app.ready();
  await app.repository.commit({ 'templates/settings.yaml': settings('blue') });
  const { stdout } = await cluster.callGittrack(['diff', 'app', '-n', app.namespace, '-o', 'markdown']);
  expect(stdout).toContain('+  colour: blue\n   json: (hidden)');
  await app.expectHidden(stdout);
});

test("Ready names the rule of a chart's schema that a password breaks, and not the password", async () => {
  const schema = { properties: { password: { type: 'string', pattern: '^[a-z]+$' } } };
  const app = await startChart({ map: configMap('a') }, { 'values.schema.json': JSON.stringify(schema) });
  await app.notReady({ message: /schema.*password.*does not match pattern '\^\[a-z\]\+\$'/i });
  await app.expectHidden(...(await diffsOf(app)));
});

test("a Pod's refusal after a rotation quotes neither the old password nor the new, also once Git has dropped it", async () => {
  const pod = (value) =>
    manifest('v1/Pod', 'web', {
      spec: { containers: [{ name: 'web', image: 'web', env: [{ name: 'DB', value }] }] },
    });
  const app = await startChart({ pod: withPassword(pod('PASSWORD')) });
  await app.waitFor('Pod', 'web', pod(PASSWORD));
  await app.rotate();
  await app.notReady({ reason: 'ObjectsNotInSync', message: /pod updates may not change fields other than/ });
  await expect.poll(async () => (await app.events()).join()).toContain('pod updates may not');
  await app.repository.commit({ 'templates/pod.yaml': toYaml(pod('plain')) });
  const { stderr } = await cluster.callGittrack(['diff', 'app', '-n', app.namespace]);
  expect(stderr).toContain('pod updates may not');
  await cluster.requestSync(app.track);
  await app.waitFor('GitTrackObject', 'pod-web', { status: { observedGeneration: 3 } });
  await app.expectHidden(stderr);
});

test("a webhook's refusal keeps its words, and loses the password that a chart has generated", async () => {
  const app = await newApp(cluster);
  const deny = ({ object: { data } }) => ({
    deny: `passwords belong in a Secret: ${data.url} (${btoa(data.url)})`,
  });
  await admitConfigMaps(cluster, app.namespace, deny, onTestFinished);
  const objects = toYaml(
    manifest('Secret', 'db', { stringData: { password: '{{ $password }}' } }),
    configMap('client', { url: 'db://shop:{{ $password }}@db' }),
  );
  await app.start(chartFiles('shop', { all: `{{ $password := randAlphaNum 20 }}\n${objects}` }));
  await app.notReady({ reason: 'ObjectsNotInSync', message: /passwords belong in a Secret: \(hidden\)/ });
  const password = atob((await app.get('Secret', 'db')).data.password);
  const said = (await diffsOf(app)).join() + (await allSaidIn(cluster, controller, app.namespace));
  expectNoPieceOf(said, [password, btoa(`db://shop:${password}@db`)]);
});

test("a Secret's child holds nothing that its annotations make of a password", async () => {
  const annotations = { colour: 'purple', json: 'PASSWORD' };
  const app = await startChart({ db: withPassword(secret({ name: 'db', annotations }), 'toJson | quote') });
  const applied = (piece) =>
    app.waitFor('Secret', 'db', { metadata: { annotations: { json: expect.stringContaining(piece) } } });
  await applied('Xq7');
  await app.rotate();
  await applied('Zk3');
  await app.ready();
  const { spec } = await app.get('GitTrackObject', 'secret-db');
  expect(JSON.parse(atob(spec.data)).metadata.annotations).toEqual({ colour: 'purple' });
  await app.expectHidden();
});

test('helm runs once more for a secret input, and only then', async () => {
  const helm = (await tool('which', ['helm'])).trim();
  const folder = folderWith({ helm: `#!/bin/sh\necho >> "\${0%/*}/runs"\nexec ${helm} "$@"\n` });
  chmodSync(`${folder}/helm`, 0o755);
  vi.stubEnv('PATH', `${folder}:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  async function runsFor(isSecret: boolean) {
    writeFileSync(`${folder}/runs`, '');
    const source = { title: 'source', isSecret, key: 'v', targetPath: 'password', data: { v: PASSWORD } };
    const files = chartFiles('shop', { map: withPassword(configMap('a', { key: 'PASSWORD' })) });
    await renderFiles(files, { helm: { valuesFrom: [source] } });
    return readFileSync(`${folder}/runs`).length;
  }
  expect([await runsFor(false), await runsFor(true)]).toEqual([1, 2]);
});

describe('a chart with a whole values file in a Secret', () => {
  const renderWith = (template: string, secretValues, values = {}) =>
    renderFiles(chartFiles('shop', { all: template }, { values }), {
      helm: {
        valuesFrom: [{ title: 'Secret values', isSecret: true, key: 'v', data: { v: toYaml(secretValues) } }],
      },
    });
  const withData = (lines: string) =>
    `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  image: shopping:1\n${lines}`;
  const hiddenIn = async (...given: Parameters<typeof renderWith>) =>
    (await renderWith(...given)).manifests[0].hidden.toSorted();

  test('hides only what it makes of them, though it insists on a form and runs a template in one', async () => {
    const template = withData(`
{{- if not (regexMatch "^[$]__(env|file)[{].*[}]$" .Values.login) }}{{ fail "no login in plain text" }}{{ end }}
  login: {{ .Values.login | sha256sum }}
  host: {{ tpl .Values.host . }}`);
    const host = '{{ .Release.Name }}-{{ "hunter2" | upper }}';
    expect(await hiddenIn(template, { login: '$__env{LOGIN}', host })).toEqual(['/data/host', '/data/login']);
  });

  test('does not hide a field that only happens to contain one', async () => {
    const template = withData('  user: {{ .Values.user }}');
    expect(await hiddenIn(template, { user: 'shop' })).toEqual(['/data/user']);
  });

  test("fails in its own words and helm's, though its default values have the same", async () => {
    const template =
      '{{ printf "Allowed for auth.password: not %s, %s" .Values.auth.password .Values.pin | fail }}';
    const values = { logLevel: 'error', policy: 'Allow', secretKey: 'password', pin: 'swordfish' };
    expect(problemsOf(await renderWith(template, { auth: { password: PASSWORD } }, values))).toMatch(
      /execution error at .*: Allowed for auth.password: not \(hidden\), \(hidden\)$/,
    );
  });
});
