// `gittrack diff --base`, with no cluster and, but for one chart repository, no network.
import { readdirSync, statSync } from 'node:fs';
import path from 'node:path';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { chartFiles, chartTrack, folderWith, startFileServer, tool } from '../../support/charts.ts';
import {
  callGittrack,
  configMap,
  crd,
  deployment,
  filesOf,
  gitTrack,
  job,
  manifest,
  runGittrack,
  secret,
  toYaml,
} from '../../support/index.ts';
import { ageKeys } from '../../support/keys.ts';
import {
  checkoutWith,
  reportIn,
  reportOn,
  REPOSITORY,
  trackOn,
  treeOf,
  UNREACHABLE,
} from '../../support/previews.ts';

const annotated = (name, key, value) => ({ name, annotations: { [`faros.pusher.com/${key}`]: value } });
const names = (entries) => entries.map(({ name }) => name).sort();
const TWO_APPS = {
  ...treeOf(trackOn('web'), trackOn('db')),
  ...filesOf([configMap('a'), configMap('b')], 'web'),
  ...filesOf([configMap('c'), configMap('d')], 'db'),
};
const CHANGE_A = filesOf([configMap('a', { key: 'new' })], 'web');
const MOVE_B = { 'web/configmap-b.yaml': null, ...filesOf([configMap('b', { key: 'moved' })], 'db') };

describe('the plan', () => {
  test('is empty for no change, and the checkout is left as it was', async () => {
    const { dir, diff, write } = await checkoutWith({ ...TWO_APPS, '.gitignore': 'ignored.yaml' });
    write({ 'web/ignored.yaml': toYaml(configMap('ignored')), 'untracked.txt': 'text' });
    const state = () =>
      readdirSync(path.join(dir, '.git'), { recursive: true }).map((name) => [
        name,
        statSync(path.join(dir, '.git', name)).size,
      ]);
    const [before, TMPDIR] = [state(), folderWith({})];
    expect(
      await runGittrack(['diff', '--base', 'main', '--path', path.join(dir, 'web')], { env: { TMPDIR } }),
    ).toEqual({
      code: 0,
      stdout: expect.stringMatching(/^No difference from the working tree, against \w{7}\.\n$/),
      stderr: '',
    });
    expect([state(), readdirSync(TMPDIR)]).toEqual([before, []]);
    write(CHANGE_A);
    expect((await diff()).stdout).toContain(
      '== GitTrack shop/web\n\nupdate ConfigMap shop/a (web/configmap-a.yaml)\n--- base/shop/ConfigMap/a\n',
    );
  });

  test('tells a move once, and a removed track with its descendants and what stays', async () => {
    const files = {
      ...TWO_APPS,
      ...treeOf(trackOn('old')),
      ...filesOf(
        [trackOn('deep'), configMap('goes'), configMap(annotated('safe', 'prune', 'disabled'))],
        'old',
      ),
      ...filesOf([configMap('deepest')], 'deep'),
    };
    const report = await reportOn(files, {
      ...MOVE_B,
      'tracks/old.yaml': null,
      ...filesOf([configMap('new')], 'web'),
    });
    expect(report).toMatchObject({ code: 1, comparison: 'revisions', errors: [] });
    expect(report.actions).toEqual([
      'create ConfigMap new',
      'hand over ConfigMap b',
      'prune ConfigMap deepest',
      'prune ConfigMap goes',
      'prune GitTrack deep',
      'prune GitTrack old',
      'release ConfigMap safe',
    ]);
    expect(report.changes.find(({ name }) => name === 'b')).toMatchObject({
      track: 'GitTrack shop/web',
      note: 'to GitTrack shop/db',
      diff: expect.stringContaining('+  key: moved'),
    });
  });

  test('has what the brake holds, and the gates that the change waits at', async () => {
    const gates = { approval: 'Manual', windows: [{ kind: 'Allow', schedule: '0 9 * * *', duration: '1h' }] };
    const files = {
      ...TWO_APPS,
      ...treeOf(trackOn('db', gates)),
      ...filesOf([manifest('PersistentVolumeClaim', 'data')], 'db'),
    };
    const { actions, notes } = await reportOn(files, { 'db/persistentvolumeclaim-data.yaml': null });
    expect(actions).toEqual(['hold PersistentVolumeClaim data']);
    expect(notes).toEqual([
      'GitTrack shop/db: the deletion of 1 object would wait for approval, because it includes PersistentVolumeClaim shop/data',
      expect.stringContaining('approval is Manual'),
      expect.stringContaining('spec.windows'),
    ]);
  });

  test("uses each revision's own specs, of generated tracks too", async () => {
    const template = trackOn('app-${name}', { subPath: '${path}', substitute: { values: { size: '1' } } });
    const generator = (one) => treeOf(trackOn('apps', { generate: { directories: ['*'], template: one } }));
    const files = {
      ...generator(template),
      'apps/one/a.yaml': toYaml(configMap('a', { size: '${size}' })),
      ...filesOf([configMap('b')], 'apps/two'),
    };
    const { actions } = await reportOn(files, {
      ...generator({ ...template, spec: { ...template.spec, substitute: { values: { size: '2' } } } }),
      'apps/two': null,
      ...filesOf([configMap('b')], 'apps/renamed'),
    });
    expect(actions).toEqual([
      'create GitTrack app-renamed',
      'hand over ConfigMap b',
      'prune GitTrack app-two',
      'update ConfigMap a',
      'update GitTrack app-one',
      'update GitTrack apps',
    ]);
  });

  test('runs the hooks of the tracks that change, and names the pods that restart', async () => {
    const mounting = (name) =>
      deployment(name, { template: { spec: { volumes: [{ name: 'v', configMap: { name: 'settings' } }] } } });
    const overlay = (level, replicas, image) => ({
      'web/all.yaml': toYaml(
        mounting('mounts'),
        deployment('scaled', { replicas }),
        deployment('image', { image }),
        deployment('paused', { image, paused: true }),
        deployment(annotated('once', 'update-strategy', 'never'), { image }),
        deployment(annotated('ignoring', 'ignore-fields', '/spec/replicas'), { replicas }),
        job(annotated('migrate', 'hook', 'PreSync')),
      ),
      'web/kustomization.yaml': toYaml({
        resources: ['all.yaml'],
        configMapGenerator: [{ name: 'settings', literals: [`level=${level}`] }],
      }),
    });
    const files = {
      ...TWO_APPS,
      ...overlay(1, 1, 'app:1'),
      ...filesOf([job(annotated('idle', 'hook', 'PreSync'))], 'db'),
    };
    const report = await reportOn(files, { ...overlay(2, 2, 'app:2'), 'db/README.md': 'words' });
    expect(report.actions.map((action) => action.replace(/-\w{10}$/, ''))).toEqual([
      'create ConfigMap settings',
      'prune ConfigMap settings',
      'run Job migrate',
      ...['image', 'mounts', 'paused', 'scaled'].map((name) => `update Deployment ${name}`),
    ]);
    expect(report.restarts.map(({ name, reason }) => `${name} ${reason}`)).toEqual([
      'image of a change to containers[0].image',
      'mounts of a change to volumes[0].configMap.name',
    ]);
  });

  test('takes scopes from CRDs, and an unknown kind is no error', async () => {
    const root = gitTrack({ name: 'all', repository: REPOSITORY, subPath: 'all', defaultNamespace: 'shop' });
    const objects = [
      manifest('example.com/v1/Widget', 'w'),
      manifest('example.org/v1/Gadget', 'g'),
      manifest('example.org/v1/ClusterIssuer', 'i'),
    ];
    const files = { 'root.yaml': toYaml(root), ...filesOf([crd('Widget', { scope: 'Cluster' })], 'all') };
    const { code, changes } = await reportOn(files, filesOf(objects, 'all'));
    expect([code, changes.map(({ kind, namespace }) => `${kind} ${namespace}`)]).toEqual([
      1,
      ['ClusterIssuer undefined', 'Gadget shop', 'Widget undefined'],
    ]);
  });

  test('has errors for a broken file, a conflict and a bad spec, and then no deletion', async () => {
    const { code, actions, errors } = await reportOn(TWO_APPS, {
      'web/configmap-a.yaml': 'kind: [',
      ...filesOf([configMap('b')], 'db'),
      'tracks/bad.yaml': toYaml(trackOn('bad', { prune: 'Sometimes' })),
    });
    expect([code, actions]).toEqual([2, ['create GitTrack bad']]);
    expect(errors.join('\n')).toMatch(
      /shop\/bad: .*spec.prune.*shop\/db: .*declares it too.*shop\/web: not deleting ConfigMap shop\/a/s,
    );
  });
});

describe('the root', () => {
  test('may be a file, a folder, a name or nothing, and an inner track is seen with its neighbours', async () => {
    const { report, dir } = await checkoutWith(TWO_APPS, { ...MOVE_B, ...filesOf([configMap('e')], 'db') });
    for (const args of [['root.yaml'], ['.'], ['tracks'], ['root'], [path.join(dir, 'root.yaml')]])
      expect((await report(...args)).actions, args[0]).toEqual([
        'create ConfigMap e',
        'hand over ConfigMap b',
      ]);
    for (const args of [['web', '-n', 'shop'], ['tracks/web.yaml'], ['./web/']])
      expect((await report(...args)).actions, args[0]).toEqual(['hand over ConfigMap b']);
  });

  test('may be a folder that no manifest names, or a file outside Git', async () => {
    const { 'root.yaml': root, ...files } = TWO_APPS;
    const { report, write } = await checkoutWith(
      { ...files, ...filesOf([configMap('p')], 'plain') },
      { 'tracks/db.yaml': null, 'plain/configmap-p.yaml': toYaml(configMap('p', {})) },
    );
    const removal = ['prune ConfigMap c', 'prune ConfigMap d', 'prune GitTrack db'];
    expect((await report('plain')).actions).toEqual(['update ConfigMap p']);
    expect((await report('tracks')).actions).toEqual(removal);
    expect((await report()).actions).toEqual(['unknown GitTrack db']);
    expect((await report(path.join(folderWith({ 'root.yaml': root }), 'root.yaml'))).actions).toEqual(
      removal,
    );
    write({ 'root.yaml': root });
    expect((await report('root.yaml')).actions).toEqual(removal);
  });

  test('patches the tracks that it declares, and one that it stops listing goes', async () => {
    const kustomization = (resources, value) =>
      toYaml({
        resources,
        patches: [
          {
            target: { name: 'web' },
            patch: toYaml([{ op: 'add', path: '/spec/substitute', value: { values: { v: value } } }]),
          },
        ],
      });
    const files = {
      ...TWO_APPS,
      ...filesOf([configMap('a', { key: '${v}' })], 'web'),
      'tracks/kustomization.yaml': kustomization(['web.yaml', 'db.yaml'], 'x'),
    };
    expect(
      (await reportOn(files, { 'tracks/kustomization.yaml': kustomization(['web.yaml'], 'y') })).actions,
    ).toEqual([
      'prune ConfigMap c',
      'prune ConfigMap d',
      'prune GitTrack db',
      'update ConfigMap a',
      'update GitTrack web',
    ]);
  });

  test('must be named where there is one for each cluster', async () => {
    const roots = (subPath) =>
      toYaml(trackOn('root', { subPath }), trackOn(`more-${subPath}`, { subPath: 'db' }));
    const { diff, report } = await checkoutWith(
      {
        'prod.yaml': roots('web'),
        'test.yaml': roots('other'),
        ...filesOf([configMap('a')], 'web'),
        ...filesOf([configMap('a')], 'other'),
        ...filesOf([configMap('c')], 'db'),
      },
      CHANGE_A,
    );
    expect(await diff()).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('prod.yaml, test.yaml, perhaps for several clusters'),
    });
    expect(await report('prod.yaml')).toMatchObject({
      actions: ['update ConfigMap a'],
      tracks: ['GitTrack shop/root', 'GitTrack shop/more-web'],
    });
    expect((await report('test.yaml')).code).toBe(0);
  });

  test("is read locally in a fork's clone, and a track on a tag reads that tag", async () => {
    const pinned = (reference) => treeOf(trackOn('db', { reference }));
    const { git, write, report } = await checkoutWith(
      { ...TWO_APPS, ...pinned('v1') },
      {},
      `${UNREACHABLE}/someone/fork.git`,
    );
    await git('tag', 'v1');
    write(filesOf([configMap('c', { key: 'v2' })], 'db'));
    await git('commit', '-am', 'next');
    await git('tag', '-am', 'v2', 'v2');
    write({ ...CHANGE_A, ...pinned('v2'), 'db/configmap-d.yaml': null });
    expect(await report()).toMatchObject({
      actions: ['update ConfigMap a', 'update ConfigMap c', 'update GitTrack db'],
      notes: [expect.stringContaining('none of its remotes')],
    });
  });

  test('is compared with whatever git resolves, and a base that has moved on is pointed out', async () => {
    const { git, write, dir } = await checkoutWith(TWO_APPS, CHANGE_A);
    await git('branch', 'topic');
    await git('commit', '-am', 'later');
    await git('switch', 'topic');
    write({ 'db/configmap-d.yaml': null });
    const against = async (ref) =>
      reportIn(await callGittrack(['diff', `--base=${ref}`, '-o', 'json'], { cwd: dir }));
    expect(await against(':/later')).toMatchObject({
      actions: ['prune ConfigMap d', 'update ConfigMap a'],
      notes: [expect.stringContaining('show as undone')],
    });
    for (const ref of ['main...', 'main~1', 'HEAD^{tree}'])
      expect(await against(ref), ref).toMatchObject({ actions: ['prune ConfigMap d'], notes: [] });
  });

  test('that cannot be found exits 2, with the reason', async () => {
    const { dir, write } = await checkoutWith(TWO_APPS);
    const expectFailure = async (args, message, cwd = dir) =>
      expect(await callGittrack(['diff', ...args], { cwd })).toEqual({
        code: 2,
        stdout: '',
        stderr: expect.stringMatching(message),
      });
    await expectFailure([], /name a track.*--base/);
    await expectFailure(['--base=--all'], /--base --all names no commit/);
    await expectFailure(['--base=main', 'nothing'], /nothing is no file or folder/);
    await expectFailure(['--base=main', 'web/configmap-a.yaml'], /has no track/);
    await expectFailure(['--base=main'], /needs a Git checkout/, folderWith({}));
    write({ 'root.yaml': 'kind: [' });
    await expectFailure(['--base=main'], /^error: root.yaml:\d/);
  });
});

describe('a track that cannot be rendered', () => {
  const from = [{ kind: 'ConfigMap', name: 'variables' }];
  const needsCluster = { ...TWO_APPS, ...treeOf(trackOn('db', { substitute: { from } })) };

  test('is named, and never passes for no change', async () => {
    const deployKey = { secretName: 'key', key: 'token' };
    const files = {
      ...needsCluster,
      ...treeOf(trackOn('private', { repository: `${UNREACHABLE}/other.git`, deployKey })),
    };
    const { diff, write, report } = await checkoutWith(files);
    const { code, stdout, stderr } = await diff();
    expect([code, stdout]).toEqual([1, expect.stringContaining('2 tracks not compared')]);
    expect(stderr).toMatch(
      /^warning: GitTrack shop\/db is not compared: spec.substitute.from\[0\] needs the ConfigMap shop\/variables/m,
    );
    expect(stderr).toMatch(
      /^warning: GitTrack shop\/private is not compared: cannot fetch .*credentials are in the cluster/m,
    );

    write({ 'web/configmap-a.yaml': null });
    expect(await report()).toMatchObject({ code: 1, actions: ['prune ConfigMap a'] });
    write({ 'tracks/private.yaml': null });
    expect(await report()).toMatchObject({
      code: 2,
      notCompared: [{ isAffected: false }, { reason: expect.stringContaining('it is removed, and not all') }],
    });
  });

  test('never passes for a deletion, of its own objects or of one that may have moved there', async () => {
    expect(await reportOn(needsCluster, MOVE_B)).toMatchObject({
      code: 2,
      actions: ['unknown ConfigMap b'],
      notCompared: [{ track: 'GitTrack shop/db', isAffected: true }],
    });
  });

  test('is rendered once some track declares its variables, whose values stay hidden', async () => {
    const declaring = (value) =>
      filesOf(
        [configMap('variables', { plain: value }), secret('hidden', { word: `secret-${value}` })],
        'web',
      );
    const files = {
      ...TWO_APPS,
      ...declaring('one'),
      ...treeOf(trackOn('db', { substitute: { from: [...from, { kind: 'Secret', name: 'hidden' }] } })),
      ...filesOf(
        [
          configMap('c', { plain: '${plain}', url: 'x:${word}@host' }),
          trackOn('deep', { substitute: { values: { passed: '${word}' } } }),
        ],
        'db',
      ),
      ...filesOf([configMap('e', { key: 'is ${passed}' })], 'deep'),
    };
    const { actions, said } = await reportOn(files, declaring('two'));
    expect(actions).toEqual([
      'update ConfigMap c',
      'update ConfigMap e',
      'update ConfigMap variables',
      'update GitTrack deep',
      'update Secret hidden',
    ]);
    expect(said).toContain('+  plain: two');
    for (const value of ['secret-one', 'secret-two'])
      expect(said).not.toMatch(new RegExp(`${value}|${btoa(value)}`));
  });
});

describe('a chart', () => {
  const lookUp = (name) => `(lookup "v1" "Secret" .Release.Namespace "${name}")`;
  const secretOf = (name, lines) => `apiVersion: v1\nkind: Secret\nmetadata: {name: ${name}}\n${lines}\n`;
  const withPodAnnotation = (name, value) =>
    toYaml(deployment(name, { template: { metadata: { annotations: { a: 'VALUE' } } } })).replace(
      'VALUE',
      value,
    );
  const templates = {
    kept: `{{ $old := ${lookUp('kept')} }}\n${secretOf('kept', 'data: {password: {{ if $old }}{{ $old.data.password }}{{ else }}{{ randAlphaNum 16 | b64enc }}{{ end }} }')}`,
    once: `{{ if not ${lookUp('once')} }}\n${secretOf('once', 'stringData: {key: a{{ randAlphaNum 16 }} }')}{{ end }}`,
    random: secretOf(
      'random',
      'stringData: {key: a{{ randAlphaNum 16 }}, url: "db://u:{{ randAlphaNum 16 }}@{{ .Values.host }}"}',
    ),
    steady: withPodAnnotation(
      'steady',
      `'{{ include (print $.Template.BasePath "/kept.yaml") . | sha256sum }}'`,
    ),
    rolling: withPodAnnotation('rolling', 'a{{ randAlphaNum 8 }}'),
    map: configMap('map', { level: 'at {{ .Values.level }}', upgrade: 'is {{ .Release.IsUpgrade }}' }),
    install: job({ name: 'install', annotations: { 'helm.sh/hook': 'pre-install' } }),
    upgrade: job({ name: 'upgrade', annotations: { 'helm.sh/hook': 'pre-upgrade' } }),
  };
  const chartWith = (values) =>
    chartFiles('app', templates, { folder: 'app', values: { host: 'one', level: 1, ...values } });

  test('shows no generated value as a change, and says where it makes new ones', async () => {
    const { report, write } = await checkoutWith({ ...treeOf(trackOn('app')), ...chartWith({}) });
    expect(await report()).toMatchObject({ code: 0, notes: [] });

    write(chartWith({ level: 2 }));
    const changed = await report();
    expect(changed.actions).toEqual(['run Job upgrade', 'update ConfigMap map']);
    expect(changed.changes[0].diff).not.toMatch(/^[-+] +upgrade/m);
    expect(names(changed.restarts)).toEqual(['rolling']);
    expect(changed.notes).toEqual([
      expect.stringMatching(/new values in (?=.*shop\/rolling)(?!.*(random|kept|steady))/),
    ]);

    write({
      ...chartWith({}),
      'tracks/app.yaml': toYaml(trackOn('renamed', { subPath: 'app', helm: { releaseName: 'app' } })),
    });
    const moves = (await report()).changes.filter(({ kind }) => kind === 'Secret');
    expect(moves.map(({ action, diff }) => action + diff)).toEqual(['hand over', 'hand over', 'hand over']);

    write({ ...treeOf(trackOn('app')), ...chartWith({ host: 'two' }) });
    const { diff } = (await report()).changes.find(({ name }) => name === 'random');
    expect(diff.match(/^[-+] .*/gm)).toEqual(['-  url: (hidden, old)', '+  url: (hidden, new)']);
  });

  test('renews nothing for a change of labels alone, as the controller does not', async () => {
    const labelled = (team) =>
      chartFiles(
        'app',
        { rolling: templates.rolling, map: configMap({ name: 'map', labels: { team } }) },
        { folder: 'app' },
      );
    const { report, write } = await checkoutWith({ ...treeOf(trackOn('app')), ...labelled('one') });
    write(labelled('two'));
    expect(await report()).toMatchObject({ actions: ['update ConfigMap map'], restarts: [], notes: [] });
  });

  test('shows a change to a CRD that it prints only where the cluster lacks it', async () => {
    const chartOf = (scope) =>
      chartFiles(
        'app',
        {
          crd: `{{ if not (.Capabilities.APIVersions.Has "example.com/v1") }}\n${toYaml(crd('Axle', { scope }))}{{ end }}`,
        },
        { folder: 'app' },
      );
    const wide = { ...trackOn('app'), kind: 'ClusterGitTrack', metadata: { name: 'app' } };
    const { report, write } = await checkoutWith({ 'app.yaml': toYaml(wide), ...chartOf('Namespaced') });
    expect(await report()).toMatchObject({ code: 0, actions: [] });
    write(chartOf('Cluster'));
    expect((await report()).actions).toEqual(['update CustomResourceDefinition axles.example.com']);
  });

  test('sees its own crds/ though it fails without them, but not those of a subchart that is off', async () => {
    const has = (group) => `.Capabilities.APIVersions.Has "${group}/v1"`;
    const chartOf = (key) => ({
      ...chartFiles(
        'app',
        {
          'crds/axle.yaml': crd('Axle'),
          check: `{{ if not (${has('example.com')}) }}{{ fail "install the CRDs" }}{{ end }}`,
          map: configMap({ name: 'map', namespace: 'shop' }, { key }),
          never: `{{ if ${has('off.example.com')} }}\n${toYaml(configMap({ name: 'never', namespace: 'shop' }, { key }))}{{ end }}`,
        },
        {
          folder: 'app',
          dependencies: [{ name: 'lib', version: '1.x', condition: 'withLib' }],
          values: { withLib: false },
        },
      ),
      ...chartFiles(
        'lib',
        { 'crds/a.yaml': crd('Off', { group: 'off.example.com' }) },
        { folder: 'app/charts/lib' },
      ),
    });
    const wide = { ...trackOn('app'), kind: 'ClusterGitTrack', metadata: { name: 'app' } };
    const { report, write } = await checkoutWith({ 'app.yaml': toYaml(wide), ...chartOf('one') });
    write(chartOf('two'));
    expect(await report()).toMatchObject({ code: 1, actions: ['update ConfigMap map'] });
  });

  test("is fetched in each revision's version, sees the CRDs of other tracks, and hands over to a renamed track", async () => {
    const site = await startFileServer();
    onTestFinished(site.stop);
    const widget = `{{ if .Capabilities.APIVersions.Has "example.com/v1" }}\n${toYaml(manifest('example.com/v1/Widget', 'w'))}{{ end }}`;
    for (const version of ['1.0.0', '2.0.0'])
      await site.publish(chartFiles('app', { map: configMap('map', { version }), widget }, { version }));
    const track = (name, version) =>
      toYaml(chartTrack({ name, namespace: 'shop', chart: { repository: site.url, name: 'app', version } }));
    const files = {
      'root.yaml': toYaml(gitTrack({ name: 'root', repository: REPOSITORY, subPath: 'tracks' })),
      'tracks/app.yaml': track('app', '1.0.0'),
    };
    const { report, write } = await checkoutWith(files, {
      'tracks/app.yaml': track('app', '2.0.0'),
      'tracks/crd.yaml': toYaml(crd('Widget')),
    });
    expect((await report()).actions).toEqual([
      'create CustomResourceDefinition widgets.example.com',
      'create Widget w',
      'update ConfigMap map',
      'update GitTrack app',
    ]);
    write({ 'tracks/app.yaml': track('renamed', '1.0.0'), 'tracks/crd.yaml': null });
    expect((await report()).actions).toEqual([
      'create GitTrack renamed',
      'hand over ConfigMap map',
      'prune GitTrack app',
    ]);
    write({ 'tracks/app.yaml': track('app', '3.0.0') });
    expect(await report()).toMatchObject({
      code: 2,
      actions: ['update GitTrack app'],
      notCompared: [{ isAffected: true }],
    });
  });
});

describe('an encrypted file', () => {
  let age;
  beforeAll(async () => void (age = await ageKeys()));
  const ONLY_VALUES = ['--encrypted-regex', '^(data|stringData)$'];
  const tree = (spec = {}) => treeOf(trackOn('app', { decryption: { secretName: 'keys' }, ...spec }));
  const set = (dir, file, index, value) =>
    tool('sops', ['set', file, index, JSON.stringify(value)], {
      cwd: dir,
      env: { SOPS_AGE_KEY: age.secret['identity.agekey'] },
    });

  test("is compared with no key: as a manifest, a patch and a generator's input", async () => {
    const mounting = deployment('web', {
      template: { spec: { volumes: [{ name: 'v', secret: { secretName: 'env' } }] } },
    });
    const { dir, report } = await checkoutWith({
      ...tree(),
      'app/kustomization.yaml': toYaml({
        resources: ['db.yaml', 'rest.yaml'],
        patches: [{ path: 'patch.yaml' }, { path: 'whole-patch.yaml' }],
        secretGenerator: [{ name: 'env', envs: ['a.env'], files: ['key.bin'] }],
      }),
      'app/rest.yaml': toYaml(configMap('map'), mounting),
      'app/db.yaml': await age.encrypt(
        toYaml(secret('db', { same: 'first-value', changes: 'first-value' })),
        'a.yaml',
        ...ONLY_VALUES,
      ),
      'app/patch.yaml': await age.encrypt(
        toYaml(configMap('map', { key: 'first-value' })),
        'a.yaml',
        ...ONLY_VALUES,
      ),
      'app/whole-patch.yaml': await age.encrypt(toYaml(configMap('map', { other: 'first-value' }))),
      'app/a.env': await age.encrypt('# words\nA=first-value\nB=first-value\n', 'a.env'),
      'app/key.bin': await age.encrypt(Buffer.from([255, 0, 1]), 'key.bin'),
    });
    expect(await report()).toMatchObject({ code: 0, notCompared: [] });
    await set(dir, 'app/db.yaml', '["data"]["changes"]', btoa('second-value'));
    await set(dir, 'app/patch.yaml', '["data"]["key"]', 'second-value');
    await set(dir, 'app/whole-patch.yaml', '["data"]["other"]', 'second-value');
    await set(dir, 'app/a.env', '["B"]', 'second-value');

    const { changes, encryptedFiles, restarts, said } = await report();
    const edits = (name) => changes.find((change) => change.name === name).diff.match(/^\+ .*/gm);
    expect([edits('db'), edits('map')]).toEqual([['+  changes: (hidden, new)'], ['+  key: (hidden, new)']]);
    expect(names(restarts)).toEqual(['web']);
    expect(encryptedFiles.map(({ file, values }) => `${file} ${values}`)).toEqual([
      'app/a.env /B',
      'app/db.yaml /data/changes',
      'app/patch.yaml /data/key',
      'app/whole-patch.yaml /data/other',
    ]);
    expect(said).not.toMatch(/ENC\[|-value/);
  });

  test('of Helm values counts as a change even where no stand-in shows it', async () => {
    const chart = chartFiles(
      'app',
      { map: configMap('map', { key: '{{ .Values.word }}', on: 'is {{ .Values.enabled }}' }) },
      { folder: 'app' },
    );
    const { dir, report } = await checkoutWith({
      ...tree({ helm: { valuesFiles: ['prod.yaml'] } }),
      ...chart,
      'app/prod.yaml': await age.encrypt('word: one\nenabled: true'),
    });
    await set(dir, 'app/prod.yaml', '["enabled"]', false);
    expect(await report()).toMatchObject({
      code: 1,
      actions: [],
      encryptedFiles: [{ file: 'app/prod.yaml', state: 'changed', values: ['/enabled'] }],
    });
    await set(dir, 'app/prod.yaml', '["word"]', 'two');
    expect((await report()).changes).toMatchObject([
      { diff: expect.stringContaining('+  key: (hidden, new)') },
    ]);
  });

  test('whose names are encrypted too is no deletion of the object that it may hold', async () => {
    const files = { ...tree(), ...filesOf([configMap('stays'), secret('db')], 'app') };
    expect(
      await reportOn(files, { 'app/secret-db.yaml': await age.encrypt(toYaml(secret('db'))) }),
    ).toMatchObject({
      code: 1,
      actions: ['unknown Secret db'],
      encryptedFiles: [{ file: 'app/secret-db.yaml', state: 'added' }],
    });
  });

  test('with such names casts no doubt while it stays the same, and is told of when it goes', async () => {
    const files = {
      ...tree(),
      ...filesOf([configMap('stays'), configMap('goes')], 'app'),
      'app/db.yaml': await age.encrypt(toYaml(secret('db'))),
    };
    const { report, write } = await checkoutWith(files, { 'app/configmap-goes.yaml': null });
    expect((await report()).actions).toEqual(['prune ConfigMap goes']);
    write({ 'app/db.yaml': null });
    expect((await report()).actions).toEqual(['prune ConfigMap goes', 'unknown UnnamedObject db.yaml']);
  });
});

test("a chart's next .Release.Revision comes with a change of an object, and not with a comment", async () => {
  const chartAt = (tag) =>
    chartFiles(
      'web',
      { job: job('migrate-{{ .Release.Revision }}', { image: `app:${tag}` }) },
      { folder: 'web' },
    );
  const { diff, write } = await checkoutWith({ ...treeOf(trackOn('web')), ...chartAt(1) });
  write({ 'web/values.yaml': '# a comment\n' });
  expect((await diff()).stdout).toContain('No difference');
  write(chartAt(2));
  expect((await diff()).stdout).toMatch(/create Job shop\/migrate-2[^]*Job shop\/migrate-1/);
});
