import { describe, expect, it } from 'vitest';
import { findDuplicates } from '../../internal/render/duplicates.ts';
import { LIMITS } from '../../internal/render/limits.ts';
import { formatNotice } from '../../internal/render/notices.ts';
import {
  configMap,
  link,
  namesOf,
  objectsOf,
  problemsOf,
  renderFiles,
  renderTree,
  submodule,
  treeOf,
} from '../support/file-trees.ts';

const head = (kind, metadata = '{name: x}') => `apiVersion: v1\nkind: ${kind}\nmetadata: ${metadata}\n`;

describe('files', () => {
  it('reads YAML and JSON under the path in order, hidden folders aside', async () => {
    const rendering = await renderFiles(
      {
        'app/z.YAML': configMap('z'),
        'app/b/ファイル 1.yml': `# only a comment\n---\n${configMap('b')}`,
        'app/a.json': '{\n\t"apiVersion": "v1", "kind": "Namespace",\n\t"metadata": {"name": "a"}\n}',
        'app/.github/ci.yaml': 'kind: broken',
        'app/README.md': '{{',
        'app/package.json': '{"name": "web"}',
        'other.yaml': configMap('other'),
      },
      { subPath: '/app/' },
    );
    expect(rendering.manifests.map(({ file, line }) => `${file}:${line}`)).toEqual([
      'app/a.json:1',
      'app/b/ファイル 1.yml:3',
      'app/z.YAML:1',
    ]);
    expect(rendering.ignored.map((notice) => notice.file)).toEqual(['app/package.json']);
    expect(rendering.problems).toEqual([]);
  });

  const text = `${configMap('a', '|\n    é\n    ü')}---\n${configMap('b')}`;
  it.each([
    ['a BOM', `\ufeff${text}`],
    ['a BOM on each document', `\ufeff${text.replace('---\n', '---\n\ufeff')}`],
    ['a BOM after a commented separator', text.replace('---\n', '--- # b\n\n\ufeff')],
    ['a BOM before a comment and the separator', text.replace('---\n', '\ufeff# b\n---\n')],
    ['CRLF', text.replaceAll('\n', '\r\n')],
    ['UTF-16LE', Buffer.from(`\ufeff${text}`, 'utf16le')],
    ['UTF-16BE', Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
    ['a directive', `%YAML 1.1\n---\n${text}`],
    ['Latin-1 in a comment', Buffer.concat([Buffer.from('# é\n', 'latin1'), Buffer.from(text)])],
  ])('reads the same objects with %s', async (_, file) => {
    const rendering = await renderFiles({ 'a.yaml': file });
    expect(objectsOf(rendering).map((object) => object.data.key)).toEqual(['é\nü\n', 'v']);
    expect(rendering.problems).toEqual([]);
  });

  it.each([
    ['no kind', 'apiVersion: v1\nmetadata: {name: x}', /bad.yaml:1: kind is missing/],
    ['only a kind', '\n\nkind: Secret', /:3: apiVersion and metadata are missing/],
    ['no name', head('Pod', '{}'), /metadata.name is missing/],
    ['a number as name', head('Pod', '{name: 1234}'), /metadata.name must be a string.*number/],
    [
      'a boolean as namespace',
      head('Pod', '{name: x, namespace: no}'),
      /namespace must be a string.*boolean/,
    ],
    ['a number as label', head('Pod', '{name: x, labels: {v: 1.0}}'), /labels\[v\] must be a string/],
    ['generateName', head('Job', '{generateName: x-}'), /generateName/],
    ['an array of objects', '- {apiVersion: v1, kind: Pod}', /separate several objects with ---/],
    ['a manifest run into one string', 'apiVersion:v1\nkind:Pod', /expected an object/],
    ['a template', `${head('Pod')}spec: {{ toYaml .Values.spec }}`, /:4: an unrendered template/],
    ['a template block', `{{- if .Values.on }}\n${head('Pod')}{{- end }}`, /:1: an unrendered template/],
    ['a template in a name', configMap('web-{{ .Release.Name }}'), /name is an unrendered template/],
    [
      'a template in an image',
      'apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: x}\n' +
        'spec: {template: {spec: {containers: [{image: "web:{{ .Values.tag }}"}]}}}',
      /image is an unrendered template/,
    ],
    [
      "a template in a CronJob's image",
      'apiVersion: batch/v1\nkind: CronJob\nmetadata: {name: x}\n' +
        'spec: {jobTemplate: {spec: {template: {spec: {containers: [{image: "web:{{ .tag }}"}]}}}}}',
      /image is an unrendered template/,
    ],
    [
      "a template in a Pod's image",
      `${head('Pod')}spec: {initContainers: [{image: "web:{{ .tag }}"}]}`,
      /image is an unrendered template/,
    ],
    ['SOPS', `${head('Secret')}sops: {mac: x}`, /SOPS/],
    ['a SOPS value', `${head('Secret')}stringData: {a: "ENC[AES256_GCM,data:hunter2]"}`, /data\[a\].*SOPS/],
    ['an LFS pointer', 'version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n', /Git LFS/],
    ['a kustomization', 'apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization', /point the path/],
    ['bad base64', `${head('Secret')}data: {pin: hunter2}`, /data\[pin\] is not base64/],
    [
      'a number in a Secret',
      `${head('Secret')}stringData: {pin: 4711}`,
      /stringData\[pin\] must be a string/,
    ],
    ['broken JSON', '{"kind": "Secret",\n"a": "hunter2" "b"}', /:2: invalid YAML/],
    ['Latin-1 in a value', Buffer.from(configMap('x', 'é'), 'latin1'), /not UTF-8/],
    ['a huge file', Buffer.alloc(LIMITS.fileBytes + 1), /larger than 32 MiB/],
    [
      'a merge conflict',
      `${head('Pod')}<<<<<<< HEAD\na: 1\n=======\na: 2\n>>>>>>> b`,
      /:4: .*merge conflict/,
    ],
    ['a code fence', `\`\`\`yaml\n${head('Pod')}\`\`\``, /:1: .*code fence/],
    ['a no-break space', head('Pod').replace(' ', '\u00a0'), /:1: .*no-break space/],
    ['a JSON comment', '// web\n{\n"kind": "Pod"}', /:1: .*comment/],
    ['a submodule', submodule, /bad.yaml: a Git submodule/],
  ])('names %s, quotes no value, and reads the other files', async (_, bad, message) => {
    const rendering = await renderFiles({ 'bad.yaml': bad, 'good.yaml': configMap('good') });
    expect(problemsOf(rendering)).toMatch(message);
    expect(problemsOf(rendering)).not.toMatch(/hunter2|4711/);
    expect(namesOf(rendering)).toEqual(['good']);
  });

  it.each([
    ['kustomization.yaml', 'resources: [a.yaml]', /base\/kustomization.yaml:1: a kustomization is no object/],
    ['kustomization.yml', 'resources: [a.yaml]', /a kustomization is no object/],
    ['Kustomization', 'resources: [a.yaml]', /a kustomization is no object/],
    ['Chart.yaml', 'name: web\nversion: 1.0.0', /a chart is no object/],
  ])('refuses a %s with no header, below the path or as the path', async (name, text, message) => {
    const files = { [`base/${name}`]: text, 'base/a.yaml': configMap('a') };
    for (const subPath of ['', `base/${name}`])
      expect(problemsOf(await renderFiles(files, { subPath }))).toMatch(message);
  });

  it("reads an object from a file with a kustomization's name", async () => {
    expect(namesOf(await renderFiles({ 'flux/kustomization.yaml': configMap('a') }))).toEqual(['a']);
  });

  it('leaves braces in values alone', async () => {
    const rendering = await renderFiles({ 'a.yaml': configMap('a', 'Host {{ $labels.instance }} is down') });
    expect(namesOf(rendering)).toEqual(['a']);
  });

  it('tells a missing path from one that may not be read', async () => {
    const files = { 'a/x.yaml': configMap('x'), vendor: submodule };
    expect(await renderFiles(files, { subPath: 'b' })).toMatchObject({
      pathMissing: true,
      problems: [{ file: 'b' }],
    });
    for (const [subPath, message] of [
      ['a/../a', /has \.\./],
      ['vendor/deploy', /^vendor: a Git submodule/],
    ]) {
      const rendering = await renderFiles(files, { subPath });
      expect(problemsOf(rendering)).toMatch(message);
      expect(rendering).toMatchObject({ pathMissing: false, manifests: [] });
    }
  });

  it('rejects when the tree cannot be read', async () => {
    const tree = { ...treeOf({ 'a.yaml': '' }), read: () => Promise.reject(new Error('pack is damaged')) };
    await expect(renderTree(tree)).rejects.toThrow('pack is damaged');
  });

  it('stops at a tree that repeats itself a billion times', async () => {
    const list = async (id) =>
      [...'abcdefghij'].map((name) => ({ name, type: id.length > 9 ? 'file' : 'directory', id: `${id}+` }));
    expect(problemsOf(await renderTree({ rootId: '+', list }))).toMatch(/more than 200000 files/);
  });

  it('gives no objects when there are too many, and lets other work run meanwhile', async () => {
    let turns = 0;
    const timer = setInterval(() => turns++, 0);
    const rendering = await renderFiles({ 'a.yaml': `${head('Pod')}---\n`.repeat(LIMITS.objects + 1) });
    clearInterval(timer);
    expect(problemsOf(rendering)).toMatch(/more than 50000 objects/);
    expect(rendering.manifests).toEqual([]);
    expect(turns).toBeGreaterThan(0);
  });
});

describe('objects', () => {
  it('unpacks lists, and gives each item its line', async () => {
    const rendering = await renderFiles({
      'a.yaml':
        'apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Pod, metadata: {name: a}}\n- {}\n---\n' +
        'apiVersion: apps/v1\nkind: DeploymentList\nitems:\n- metadata: {name: b}\n---\n' +
        head('AllowList', '{name: c}'),
    });
    expect(rendering.manifests).toMatchObject([
      { kind: 'Pod', line: 4 },
      { apiVersion: 'apps/v1', kind: 'Deployment', line: 10 },
      { kind: 'AllowList' },
    ]);
    expect(problemsOf(rendering)).toMatch(/^a.yaml:5: apiVersion and kind and metadata are missing/);
  });

  it('drops what an export adds', async () => {
    const metadata =
      '{name: x, uid: u, resourceVersion: "1", generation: 2, creationTimestamp: null, deletionTimestamp: t, ' +
      'selfLink: s, managedFields: [], ownerReferences: [{}], annotations: {keep: me, ' +
      'kubectl.kubernetes.io/last-applied-configuration: a, faros.pusher.com/last-applied-configuration: b}}';
    const rendering = await renderFiles({
      'a.yaml': `${head('Pod', metadata)}status: {}\nspec: 9007199254740993`,
    });
    expect(rendering.manifests[0].json).toBe(
      '{"apiVersion":"v1","kind":"Pod","metadata":{"annotations":{"keep":"me"},"name":"x"},"spec":9007199254740993}',
    );
  });

  it("folds a Secret's stringData into data, as the server would store it", async () => {
    const secret = `${head('Secret')}data: {a: "YW\\nJ=\\n", b: YQ==}\nstringData: {b: é, c: null}`;
    const [object] = objectsOf(await renderFiles({ 'a.yaml': secret }));
    expect(object.data).toEqual({ a: 'YWI=', b: 'w6k=', c: '' });
    expect(object).not.toHaveProperty('stringData');
  });

  it('names both files of an object declared twice, whatever its version', async () => {
    const object = (version) => `apiVersion: ${version}\nkind: Job\nmetadata: {name: x}`;
    const files = {
      'a.yaml': object('batch/v1'),
      'b.yaml': object('batch/v2'),
      'c.yaml': object('other/v1'),
    };
    expect(findDuplicates((await renderFiles(files)).manifests).map(formatNotice)).toEqual([
      'b.yaml:1: Job x is declared twice, here and in a.yaml:1; remove one',
    ]);
  });
});

describe('symlinks', () => {
  it('follows links to files and folders inside the repository', async () => {
    const files = {
      'app/a.yaml': link('../alias/../a.txt'),
      'app/more': link('../alias'),
      alias: link('lib/deep'),
      'lib/a.txt': configMap('a'),
      'lib/deep/b.yaml': configMap('b'),
    };
    const rendering = await renderFiles(files, { subPath: 'app' });
    expect(rendering.manifests.map((manifest) => manifest.file)).toEqual(['app/a.yaml', 'app/more/b.yaml']);
    expect(namesOf(await renderFiles(files, { subPath: 'app/more' }))).toEqual(['b']);
  });

  it.each([
    ['/app/good.yaml', /outside the repository/],
    ['../../app/good.yaml', /outside the repository/],
    ['gone.yaml', /target is not in the repository/],
    ['bad.yaml', /loop/],
    ['.', /loop/],
    ['..', /loop/],
  ])('refuses a link to %s', async (target, message) => {
    const files = { 'app/bad.yaml': link(target), 'app/good.yaml': configMap('good') };
    const rendering = await renderFiles(files, { subPath: 'app' });
    expect(rendering.problems).toMatchObject([
      { file: 'app/bad.yaml', message: expect.stringMatching(message) },
    ]);
    expect(namesOf(rendering)).toEqual(['good']);
  });
});

describe('globs', () => {
  const files = {
    'app/a.yaml': configMap('a'),
    'app/a (1).yaml': configMap('copy'),
    'app/prod/b.yaml': configMap('b'),
    'app/prod/tests/c.yml': configMap('c'),
    'app/vendor': submodule,
  };
  it.each([
    [{ include: ['*.yaml'], exclude: ['vendor'] }, 'copy a'],
    [{ include: ['**/*.yaml'], exclude: ['vendor/**', 'a (1).yaml'] }, 'a b'],
    [{ include: ['./prod/'] }, 'b c'],
    [{ include: ['prod/**'], exclude: ['**/tests'] }, 'b'],
    [{ include: ['{prod,dev}/**/[!b].y?l'] }, 'c'],
    [{ include: [], exclude: ['/vendor', '*.{yaml,json}'] }, 'b c'],
  ])('%j selects %s, and what is left out is no problem', async (globs, names) => {
    const rendering = await renderFiles(files, { subPath: 'app', ...globs });
    expect(namesOf(rendering).join(' ')).toBe(names);
    expect(rendering.problems).toEqual([]);
  });

  it.each(['*a*a*a*a*a*b', '!a', '../a', '{a/b,c}', 'a\\b', '', 'a'.repeat(600)])(
    'refuses %j',
    async (glob) => {
      const rendering = await renderFiles(files, { exclude: [glob] });
      expect(problemsOf(rendering)).toMatch(/the glob exclude\[0\]/);
      expect(rendering.manifests).toEqual([]);
    },
  );

  it.each(['(a+)+b', '+(a|aa)b', '**/'.repeat(80) + 'b', '[a]+[a]+[a]+[a]+[a]+[a]+[a]+[a]+b', '*a*a*b'])(
    'comes to an end with %j',
    async (glob) => {
      const path = `${'a/'.repeat(30)}${'a'.repeat(200)}.yaml`;
      expect(namesOf(await renderFiles({ [path]: configMap('a') }, { exclude: [`**/${glob}`] }))).toEqual([
        'a',
      ]);
    },
  );
});
