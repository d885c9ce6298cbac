// Tracks of every sort, as a release leaves them in a cluster. Each release must understand all that is here.
import { expect } from 'vitest';
import { eventually } from '../../hack/eventually.ts';
import { endOfJob } from './app.ts';
import { items, without } from './deletion.ts';
import { statefulSet } from './data.ts';
import { hookOf, inWave, runJobs } from './hooks.ts';
import { configMap, deployment, filesOf, job, manifest, secret, service, toYaml } from './manifests.ts';
import { PROTECTIONS, PRUNE_DISABLED, volumeClaim, withMetadata } from './pruning.ts';
import { createAccount, roleBinding, rule } from './tenancy.ts';

export const HELD = items(6);
export const KEPT_BY_HELM = withMetadata(configMap('kept-by-helm'), PROTECTIONS.helm);

const EDITOR = { fieldManager: 'kubectl-edit' };
const HOOK = withMetadata(job('migrate'), { annotations: { 'helm.sh/hook': 'pre-install,pre-upgrade' } });

const byArgo = (object, phase: string, more = {}) =>
  withMetadata(object, { annotations: { 'argocd.argoproj.io/hook': phase, ...more } });
/** Release 0.1 knew none of these annotations, and applied the objects like any other. */
const ANNOTATED = [
  byArgo(job('by-argo'), 'PreSync', { 'argocd.argoproj.io/hook-delete-policy': 'HookSucceeded' }),
  hookOf(job('by-faros'), 'PostSync'),
  hookOf(job('never-ends'), 'Sync'),
  byArgo(job('skipped'), 'Skip'),
  byArgo(secret('of-hook'), 'PreSync'),
  inWave(configMap('in-wave'), 1),
];
export const EXPIRED = hookOf(job('expired', { ttlSecondsAfterFinished: 0 }), 'PreSync');
const GENERATING = toYaml(
  manifest('Secret', 'random', { stringData: { password: '{{ $password }}' } }),
  deployment('random', { template: { metadata: { annotations: { checksum: '{{ sha1sum $password }}' } } } }),
  byArgo(job('of-chart'), 'PreSync'),
);

/** Releases before 0.3 did not know that these fields are secret. */
const ESCAPING = toYaml(
  configMap('escaped', { hash: '{{ sha256sum .Values.password }}', plain: '{{ .Values.password }}' }),
  withMetadata(secret('escaped'), { annotations: { hash: '{{ sha256sum .Values.password }}' } }),
  byArgo(
    withMetadata(secret('escaped-hook'), { annotations: { hash: '{{ sha1sum .Values.password }}' } }),
    'PreSync',
    { 'argocd.argoproj.io/hook-delete-policy': 'HookSucceeded' },
  ),
);

/** Releases before 0.3 gave every chart the revision 1. */
const NUMBERED = toYaml(
  job('numbered-{{ .Release.Revision }}'),
  configMap('numbered', { key: 'is {{ .Values.key }}' }),
  withMetadata(job('numbered-hook'), { annotations: { 'helm.sh/hook': 'pre-upgrade' } }),
);

const BUILT = {
  'numbered/Chart.yaml': toYaml({ apiVersion: 'v2', name: 'numbered', version: '1.0.0' }),
  'numbered/templates/all.yaml': NUMBERED,
  'escaped/Chart.yaml': toYaml({ apiVersion: 'v2', name: 'escaped', version: '1.0.0' }),
  'escaped/templates/all.yaml': ESCAPING,
  'password/Chart.yaml': toYaml({ apiVersion: 'v2', name: 'password', version: '1.0.0' }),
  'password/templates/all.yaml': `{{ $password := randAlphaNum 20 }}\n${GENERATING}`,
  'kustomize/web.yaml': toYaml(deployment('kustomized')),
  'kustomize/kustomization.yaml': toYaml({
    resources: ['web.yaml'],
    configMapGenerator: [{ name: 'generated', literals: ['key=value'] }],
    secretGenerator: [{ name: 'generated', literals: ['password=value'] }],
  }),
  'chart/Chart.yaml': toYaml({ apiVersion: 'v2', name: 'shop', version: '1.0.0' }),
  'chart/templates/values.yaml': toYaml(configMap('{{ .Release.Name }}', { key: '{{ .Values.key }}' })),
  ...filesOf([HOOK, KEPT_BY_HELM, secret('charted')], 'chart/templates'),
};

/** Returns the tracks by name, each in the state that its name tells. */
export async function storeTracks(cluster, scene, version: string) {
  const { namespace, repository } = scene;
  const isFirstRelease = version === '0.1.0';
  const jobs = isFirstRelease ? undefined : await runJobs(cluster, namespace);
  const account = { namespace, name: 'deployer' };
  await createAccount(cluster, account, [rule(['*'])]);
  await cluster.client.create(
    secret({ name: 'values', namespace }, { 'values.yaml': 'password: open-sesame' }),
  );
  const inner = scene.trackManifest({ name: 'inner', subPath: 'inner' });
  const folders = {
    plain: [
      deployment('web'),
      service('web'),
      secret('token'),
      configMap('claimed'),
      configMap('protected-by-hand'),
      withMetadata(configMap('protected-in-git'), PRUNE_DISABLED),
    ],
    held: [...HELD, configMap('stays')],
    never: [configMap('left-behind'), configMap('still-declared')],
    report: [configMap('hotfixed'), secret('hotfixed')],
    root: [inner, manifest('Namespace', `${namespace}-data`)],
    inner: [volumeClaim('data'), statefulSet('db'), secret('nested')],
    always: [volumeClaim('disposable')],
    gated: [configMap('gated')],
    pinned: [configMap('pinned')],
    tenant: [manifest('Role', 'reader'), roleBinding('reader', 'reader', account), secret('of-tenant')],
    suspended: [secret('paused')],
    annotated: [...ANNOTATED, EXPIRED],
  };
  const files = Object.entries(folders).map(([folder, objects]) => filesOf(objects, folder));
  await repository.commit(Object.assign({}, BUILT, ...files));

  const specs = {
    plain: {},
    kustomize: {},
    chart: { helm: { values: { key: 'inline' } } },
    held: {},
    never: { prune: 'Never' },
    always: { prune: 'Always' },
    report: { driftPolicy: 'Report' },
    root: scene.clusterWide(),
    tenant: { serviceAccountName: account.name, dependsOn: [{ name: 'plain' }] },
    suspended: {},
    annotated: {},
    password: {},
    numbered: { helm: { values: { key: 'installed' } } },
    ...(!isFirstRelease && {
      gated: {},
      pinned: {},
      escaped: { helm: { valuesFrom: [{ kind: 'Secret', name: 'values' }] } },
    }),
  };
  const tracks = {};
  for (const [name, spec] of Object.entries(specs))
    tracks[name] = await scene.createTrack({ name, subPath: name, ...spec });
  for (const track of Object.values(tracks)) await cluster.waitReady(track);
  await cluster.waitReady(
    await cluster.client.patch(tracks.numbered, { spec: { helm: { values: { key: 'upgraded' } } } }),
  );
  tracks.inner = await cluster.waitReady(inner);
  for (const name of isFirstRelease ? ['by-argo', 'by-faros', 'of-chart', 'expired'] : [])
    await cluster.client.patchStatus(scene.named('Job', name), endOfJob('Complete'));
  await cluster.waitGone(scene.named('Job', 'expired'));
  jobs?.stop();
  if (!isFirstRelease) {
    const [{ revision, recipe }] = (await cluster.client.get(tracks.pinned)).status.history;
    await cluster.client.patch(tracks.pinned, {
      metadata: { annotations: { 'faros.pusher.com/pin': `${revision} ${recipe}` } },
    });
    for (const track of [tracks.gated, tracks.escaped])
      await cluster.waitReady(await cluster.client.patch(track, { spec: { approval: 'Manual' } }));
    for (const name of ['gated', 'pinned'])
      await repository.commit(filesOf([configMap(name, { key: 'waits' })], name));
  }

  const rival = await cluster.createRepository(filesOf([configMap('claimed', { key: 'of the rival' })]));
  tracks.claimant = await scene.createTrack({ name: 'claimant', repository: rival });
  await scene.waitClaim(tracks.claimant);

  await cluster.client.patch(tracks.suspended, { spec: { suspend: true } });
  await cluster.client.patch(scene.named('ConfigMap', 'protected-by-hand'), { metadata: PRUNE_DISABLED });
  await scene.waitUnowned([configMap('protected-by-hand')]);
  await scene.push(tracks.held, {
    ...without(HELD, 'held'),
    ...without([configMap('left-behind')], 'never'),
  });
  await scene.waitPending(tracks.held);
  await answerAll(cluster, tracks);

  for (const kind of ['ConfigMap', 'Secret'])
    await cluster.client.patch(scene.named(kind, 'hotfixed'), { data: { key: btoa('hotfix') } }, EDITOR);
  await eventually(async () =>
    expect((await cluster.client.get(tracks.report)).status.objectsInSync).toBe(0),
  );
  for (const track of Object.values(tracks)) await cluster.waitUnfenced(track);
  return tracks;
}

/** Has every track sync, and returns Ready's reason for each once none is still at work. */
export async function answerAll(cluster, tracks) {
  const reasons = {};
  for (const track of Object.values(tracks)) await cluster.requestSync(track);
  for (const [name, track] of Object.entries(tracks)) {
    const atRest = name === 'gated' ? { reason: 'AwaitingApproval' } : { status: 'False' };
    const { status } = await cluster.waitCondition(track, 'Reconciling', atRest);
    reasons[name] = status.conditions.find(({ type }) => type === 'Ready').reason;
  }
  return reasons;
}
