import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { trackedApp } from '../../support/cli.ts';
import {
  configMap,
  crd,
  deployment,
  eventually,
  filesOf,
  isWrite,
  job,
  manifest,
  ref,
  secret,
  toYaml,
  useCluster,
  USERS,
} from '../../support/index.ts';

const cluster = useCluster();
beforeAll(() => cluster.startController().then(() => undefined));

const annotated = (name, key, value) => ({ name, annotations: { [`faros.pusher.com/${key}`]: value } });
const actions = (stdout) =>
  stdout.match(/^[a-z][a-z ]+ [A-Z]\w+ \S+(?= \()/gm)?.map((line) => line.replace(/\S+\//, '')) ?? [];
const edits = (stdout) =>
  stdout.match(/^[-+](?![-+]{2} ).*/gm)?.map((line) => line.replace(/^(.)\s*/, '$1')) ?? [];

describe.concurrent('diff', () => {
  test('shows what would be created, changed, adopted, released and pruned, by dry runs alone', async () => {
    const safe = configMap(annotated('safe', 'prune', 'disabled'));
    const { namespace, repository, track, gittrack } = await trackedApp(
      cluster,
      filesOf([
        configMap('a', { stays: '1', changes: '1', goes: '1' }),
        configMap('old'),
        safe,
        deployment('web'),
      ]),
    );
    expect(await gittrack('diff', 'app')).toMatchObject({
      code: 0,
      stderr: '',
      stdout: expect.stringMatching(/^No difference/),
    });

    await cluster.client.create(configMap({ name: 'found', namespace }));
    const sha = await repository.commit({
      ...filesOf([configMap('a', { stays: '1', changes: '2' }), configMap('new'), configMap('found')]),
      'configmap-old.yaml': null,
      'configmap-safe.yaml': null,
    });
    const requests = cluster.audit(USERS.admin);
    const TMPDIR = path.join(cluster.dir, 'diff-tmp');
    mkdirSync(TMPDIR);
    const { code, stdout } = await cluster.runGittrack(['diff', 'app', '-n', namespace], { env: { TMPDIR } });

    expect(actions(stdout)).toEqual([
      'update ConfigMap a',
      'adopt ConfigMap found',
      'create ConfigMap new',
      'release ConfigMap safe',
      'prune ConfigMap old',
    ]);
    expect(stdout).toContain(
      `--- live/${namespace}/ConfigMap/a\n+++ git/${namespace}/ConfigMap/a\n@@ -1,7 +1,6 @@\n apiVersion: v1\n data:\n-  changes: "1"\n-  goes: "1"\n+  changes: "2"\n   stays: "1"\n`,
    );
    expect(stdout).toContain(
      `With commit ${sha.slice(0, 7)}: 1 to create, 1 to update, 1 to adopt, 1 to release, 1 to prune.`,
    );
    expect(code).toBe(1);
    const writes = requests().filter((entry) => isWrite(entry) && entry.namespace === namespace);
    expect(writes.map(({ dryRun }) => dryRun)).toEqual([true, true, true]);
    expect(readdirSync(TMPDIR)).toEqual([]);

    await cluster.sync(track, sha);
    expect(JSON.parse((await gittrack('diff', 'app', '-o', 'json')).stdout)).toMatchObject({
      revision: sha,
      changes: [],
    });
  });

  test("names a Secret's changed keys, and shows no value in any format or error", async () => {
    const values = { same: 'same-value', changes: 'first-value', goes: 'going-value' };
    const { namespace, repository, gittrack } = await trackedApp(
      cluster,
      filesOf([secret('key', values), secret('old', values)]),
    );
    const annotations = { 'example.com/copy': JSON.stringify(values) };
    await cluster.client.patch(ref('Secret', namespace, 'key'), { metadata: { annotations } });
    await repository.commit({
      ...filesOf([
        secret('key', { same: values.same, changes: 'second-value', comes: 'coming-value' }),
        manifest('Secret', 'new', { stringData: { fresh: 'fresh-value' } }),
        manifest('Secret', 'wrong', {
          type: 'kubernetes.io/dockerconfigjson',
          stringData: { '.dockerconfigjson': 'wrong-value' },
        }),
      ]),
      'secret-old.yaml': null,
    });
    const [text, json] = await Promise.all([gittrack('diff', 'app'), gittrack('diff', 'app', '-o', 'json')]);

    expect(edits(text.stdout).filter((line) => line.includes('hidden'))).toEqual([
      '-changes: (hidden, old)',
      '-goes: (hidden)',
      '+changes: (hidden, new)',
      '+comes: (hidden)',
      '+fresh: (hidden)',
      '-changes: (hidden)',
      '-goes: (hidden)',
      '-same: (hidden)',
    ]);
    expect(text.stderr).toMatch(/^error: Secret \S+\/wrong \(secret-wrong.yaml\)/);
    const all = JSON.stringify([text, json]);
    for (const word of ['same', 'first', 'second', 'going', 'coming', 'fresh', 'wrong']) {
      expect(all).not.toContain(`${word}-value`);
      expect(all).not.toContain(btoa(`${word}-value`));
    }
  });

  test('leaves out what the controller leaves alone: ignored fields, autoscaled replicas, strategy never', async () => {
    const objects = (value, replicas) => [
      configMap(annotated('ignoring', 'ignore-fields', '/data/key'), { key: value }),
      configMap(annotated('once', 'update-strategy', 'never'), { key: value }),
      deployment('scaled', { replicas }),
      deployment('fixed', { replicas }),
      manifest('autoscaling/v2/HorizontalPodAutoscaler', 'scaled', {
        spec: {
          maxReplicas: 9,
          scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'scaled' },
        },
      }),
    ];
    const { repository, gittrack } = await trackedApp(cluster, filesOf(objects('one', 1)));
    await repository.commit(filesOf(objects('two', 2)));
    const { stdout } = await gittrack('diff', 'app');
    expect(actions(stdout)).toEqual(['update Deployment fixed']);
    expect(edits(stdout)).toEqual(['-replicas: 1', '+replicas: 2']);
  });

  test('foresees what takes more than one write: a hand edit, a change of strategy, a recreation', async () => {
    const objects = (image, spec) => [
      job(annotated('migrate', 'update-strategy', 'recreate'), { image }),
      deployment('web', spec),
      deployment('edited'),
    ];
    const { namespace, repository, track, gittrack } = await trackedApp(
      cluster,
      filesOf(objects('app:1', {})),
    );
    await cluster.client.patch(track, { spec: { suspend: true } });
    await cluster.waitCondition(track, 'Ready', { reason: 'Suspended' });
    await cluster.kubectl(['set', 'env', '-n', namespace, 'deployment/edited', 'DEBUG=on']);
    await repository.commit(filesOf(objects('app:2', { strategy: { type: 'Recreate' } })));
    const { stdout, stderr } = await gittrack('diff', 'app');

    expect(stderr).toBe('note: the track is suspended, so nothing changes until it is resumed\n');
    expect(actions(stdout)).toEqual([
      'update Deployment edited',
      'update Deployment web',
      'recreate Job migrate',
    ]);
    expect(edits(stdout)).toEqual([
      ...[
        '-- env:',
        '-- name: DEBUG',
        '-value: "on"',
        '-image: example.com/app:1',
        '+- image: example.com/app:1',
      ],
      ...[
        '-rollingUpdate:',
        '-maxSurge: 25%',
        '-maxUnavailable: 25%',
        '-type: RollingUpdate',
        '+type: Recreate',
      ],
      ...['-- image: app:1', '+- image: app:2'],
    ]);
  });

  test('shows a pruned object as it is live, and says so when it never was', async () => {
    const objects = [configMap('stays'), configMap('edited'), configMap('refused', { 'bad key': 'x' })];
    const app = await trackedApp(cluster, filesOf(objects), { ready: false });
    await cluster.waitCondition(app.track, 'Stalled', { status: 'True' });
    await cluster.client.patch(ref('ConfigMap', app.namespace, 'edited'), { data: { theirs: 'added' } });
    await app.repository.commit({ 'configmap-edited.yaml': null, 'configmap-refused.yaml': null });

    const { stdout } = await app.gittrack('diff', 'app');
    expect(actions(stdout).sort()).toEqual(['prune ConfigMap edited', 'prune ConfigMap refused']);
    expect(edits(stdout)).toContain('-theirs: added');
    expect(stdout).toContain('# it does not exist');
    expect(stdout).not.toContain('bad key');
  });

  test('does not count drift that driftPolicy Report leaves', async () => {
    const { namespace, gittrack } = await trackedApp(cluster, filesOf([configMap('a')]), {
      driftPolicy: 'Report',
    });
    await cluster.client.patch(ref('ConfigMap', namespace, 'a'), { data: { key: 'edited' } });
    expect(await gittrack('diff', 'app')).toMatchObject({
      code: 0,
      stderr: expect.stringContaining(`drift of ConfigMap ${namespace}/a is left`),
    });
  });

  test('dry-runs only what Git or someone else has changed, though no status tells of the drift', async () => {
    const maps = Array.from({ length: 40 }, (_, index) => configMap(`map-${index}`));
    const secrets = ['same', 'drifted', 'changed', 'misspelt'].map((name) => secret(name, { key: 'one' }));
    const scaled = ['autoscaled', 'scaled'].map((name) => deployment(name, { replicas: 1 }));
    const autoscaler = manifest('autoscaling/v2/HorizontalPodAutoscaler', 'autoscaled', {
      spec: {
        maxReplicas: 9,
        scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'autoscaled' },
      },
    });
    const app = await trackedApp(cluster, filesOf([...maps, ...secrets, ...scaled, autoscaler]));
    const { namespace, repository, track } = app;
    const kubectl = (command) => cluster.kubectl([...command.split(' '), '-n', namespace]);
    const child = ref('GitTrackObject', namespace, 'deployment-autoscaled');
    const fingerprint = async () => (await cluster.client.get(child)).status.applied.fingerprint;
    const before = await fingerprint();
    await kubectl('scale deployment/autoscaled --replicas=3');
    await eventually(async () => (await fingerprint()) !== before);
    await cluster.client.patch(track, { spec: { suspend: true } });
    await cluster.waitCondition(track, 'Ready', { reason: 'Suspended' });
    // A track that seems large is also rendered ahead.
    await cluster.client.patchStatus(track, { objectsDiscovered: 1000 });
    await kubectl('scale deployment/scaled --replicas=3');
    await kubectl('delete configmap/map-1');
    await cluster.client.patch(ref('ConfigMap', namespace, 'map-9'), { data: { key: 'edited' } });
    await cluster.client.patch(ref('Secret', namespace, 'drifted'), { stringData: { key: 'edited' } });
    await repository.commit(
      filesOf([
        configMap('map-0', { key: 'new' }),
        secret('changed', { key: 'two' }),
        { ...secrets[3], dtaa: {} },
      ]),
    );
    const requestsOf = async (user, ...flags) => {
      const requests = cluster.audit(user);
      const result = await app.gittrack('diff', 'app', ...flags);
      return { ...result, requests: requests().filter((entry) => entry.namespace === namespace) };
    };
    const { stdout, stderr, requests } = await requestsOf(USERS.admin);

    expect(actions(stdout)).toEqual([
      'update ConfigMap map-0',
      'create ConfigMap map-1',
      'update ConfigMap map-9',
      'update Deployment scaled',
      'update Secret changed',
      'update Secret drifted',
    ]);
    expect(stderr).toMatch(/^error: Secret \S+\/misspelt .*dtaa/m);
    const dryRuns = (all) => all.flatMap(({ dryRun, name }) => (dryRun ? name : [])).sort();
    const differing = ['changed', 'drifted', 'map-0', 'map-1', 'map-9', 'misspelt', 'scaled'];
    expect(dryRuns(requests)).toEqual(differing);
    expect(requests.length).toBeLessThan(30);

    // One who may not list reads each. One who may read a single object is not asked about all the others.
    for (const [name, rights] of [
      ['writer', '--verb=get,patch --resource=configmaps,secrets,deployments,horizontalpodautoscalers'],
      ['reader', '--verb=get --resource=configmaps --resource-name=map-9'],
    ]) {
      await kubectl(`create serviceaccount ${name}`);
      await kubectl(`create role ${name} ${rights}`);
      await kubectl(`create role ${name}-lists --verb=get,list --resource=gittracks,gittrackobjects,hpa`);
      for (const role of [name, `${name}-lists`])
        await kubectl(`create rolebinding ${role} --role=${role} --serviceaccount=${namespace}:${name}`);
    }
    const flagFor = async (name) =>
      `--kubeconfig=${cluster.writeKubeconfig({ token: await cluster.serviceAccountToken(namespace, name) })}`;
    const writer = await requestsOf(`system:serviceaccount:${namespace}:writer`, await flagFor('writer'));
    expect(actions(writer.stdout)).toEqual(expect.arrayContaining(['update ConfigMap map-9']));
    expect(dryRuns(writer.requests)).toEqual(differing);

    const asked = cluster.audit(`system:serviceaccount:${namespace}:reader`);
    const reader = await app.gittrack('diff', 'app', await flagFor('reader'));
    expect(actions(reader.stdout)).toEqual(expect.arrayContaining(['update ConfigMap map-9']));
    expect(asked().filter(({ resource }) => resource === 'selfsubjectaccessreviews').length).toBeLessThan(35);
  });

  test('accepts objects whose Namespace or CRD comes with them, and shows a held prune as held', async () => {
    const repository = await cluster.createRepository(filesOf([manifest('Namespace', 'diff-old')]));
    await cluster.waitReady(await cluster.createTrack({ name: 'platform', repository, interval: '1h' }));
    const place = { name: 'a', namespace: 'diff-new' };
    await repository.commit({
      ...filesOf([
        manifest('Namespace', 'diff-new'),
        configMap(place),
        crd('Widget'),
        manifest('example.com/v1/Widget', place),
      ]),
      'namespace-diff-old.yaml': null,
    });
    const { code, stdout, stderr } = await cluster.callGittrack(['diff', 'cluster/platform']);
    expect(stderr).toBe(
      'note: the deletion of 1 object would wait for approval, because it includes Namespace diff-old\n',
    );
    expect(stdout).toContain('4 to create, 1 to hold.');
    expect(stdout.match(/^# .*/gm)).toEqual([
      '# not checked, because it needs diff-new, which comes with this change',
      '# not checked, because its CRD comes with this change',
    ]);
    expect(code).toBe(1);
  });

  test('shows a file moved in a working tree as a hand-over, from both sides', async () => {
    const files = {
      ...filesOf([configMap('a'), configMap('moves')], 'one'),
      ...filesOf([configMap('b')], 'two'),
    };
    const { namespace, repository, gittrack } = await trackedApp(cluster, files, { subPath: 'one' });
    await cluster.waitReady(
      await cluster.createTrack({ name: 'other', namespace, repository, subPath: 'two', interval: '1h' }),
    );
    await repository.git('mv', 'one/configmap-moves.yaml', 'two');
    const [from, to] = await Promise.all([
      gittrack('diff', 'app', '--path', repository.dir),
      gittrack('diff', 'other', '--path', path.join(repository.dir, 'two')),
    ]);
    expect(from).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(
        /^hand over ConfigMap .*\n# to GitTrack \S+\/other\n\nWith the working tree: 1 to hand over/,
      ),
    });
    expect(to).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/^adopt ConfigMap .*\n# handed over by GitTrack \S+\/app\n/),
    });

    writeFileSync(path.join(repository.dir, 'two/copy.yaml'), toYaml(configMap('a')));
    expect(await gittrack('diff', 'other', '--path', repository.dir)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('declares it too'),
    });
  });

  test("exits 2 for all that the controller would refuse, with the track's own rights, and foresees no prune in doubt", async () => {
    const { namespace, repository, track, gittrack } = await trackedApp(
      cluster,
      filesOf([configMap('a'), configMap('b')]),
      { ready: false, serviceAccountName: 'deployer' },
    );
    for (const command of [
      'serviceaccount deployer',
      'role deployer --verb=* --resource=configmaps',
      `rolebinding deployer --role=deployer --serviceaccount=${namespace}:deployer`,
    ])
      await cluster.kubectl(['create', '-n', namespace, ...command.split(' ')]);
    await cluster.waitReady(track);
    await repository.commit({
      ...filesOf([
        deployment('web'),
        { ...configMap('typo'), dtaa: {} },
        manifest('example.org/v1/Gadget', 'x'),
      ]),
      'configmap-b.yaml': 'kind: [',
    });
    const { code, stdout, stderr } = await gittrack('diff', 'app');
    expect(stderr).toMatch(/^error: Deployment .*serviceaccount:\S+:deployer" cannot/m);
    expect(stderr).toMatch(/^error: ConfigMap \S+\/typo .*dtaa/m);
    expect(stderr).toMatch(/^error: Gadget .*unknown kind/m);
    expect(stderr).toMatch(/^error: configmap-b.yaml:\d/m);
    expect(stderr).toMatch(/^error: not deleting ConfigMap \S+\/b, because some files have errors/m);
    expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
  });

  test('exits 2, never 1, when it cannot tell', async () => {
    const { gittrack } = await trackedApp(cluster, filesOf([configMap('a')]), {
      ready: false,
      reference: 'nowhere',
    });
    const results = await Promise.all([
      gittrack('diff', 'app'),
      gittrack('diff', 'none'),
      gittrack('diff', 'app', '--path', 'no/such/folder'),
    ]);
    expect(results).toEqual(
      [/cannot fetch .*nowhere/, /there is no GitTrack none/, /is not a folder/].map((message) => ({
        code: 2,
        stdout: '',
        stderr: expect.stringMatching(message),
      })),
    );
  });
});
