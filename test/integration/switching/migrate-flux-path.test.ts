// `gittrack migrate flux --path`, with no cluster.
import { hash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import {
  alertSpec,
  helmChartSpec,
  helmReleaseSpec,
  kustomizationSpec,
  sourceSpec,
} from '../../../cmd/migrate/flux/read/specs.ts';
import { folderWith, tool } from '../../support/charts.ts';
import {
  chartFrom,
  fluxBuild,
  fluxComponents,
  fluxCrds,
  helmRelease,
  isOfFlux,
  kustomization,
  notification,
  objectsIn,
  source,
} from '../../support/flux.ts';
import { callGittrack, configMap, deployment, manifest, merge, secret, toYaml } from '../../support/index.ts';
import { ageKeys } from '../../support/keys.ts';
import { expectNoneOf } from '../../support/leaks.ts';

const URL = 'https://git.example.com/org/fleet.git';
const inFlux = (name, more = {}) => ({ name, namespace: 'flux-system', ...more });
const ks = (name, spec = {}) => kustomization(inFlux(name), { path: 'plain', ...spec });
const hr = (name, spec = {}) => helmRelease(inFlux(name), { chart: chartFrom('charts', 'web'), ...spec });
/** A track does these in any case, so a release with them gets no note. */
const AS_A_TRACK = { driftDetection: { mode: 'enabled' }, upgrade: { crds: 'CreateReplace' } };
const CHARTS = source('HelmRepository', inFlux('charts'), { url: 'https://charts.example.com' });
const PLAIN = { 'plain/web.yaml': toYaml(deployment({ name: 'web', namespace: 'shop' })) };
const kustomizationFile = (content, kind = 'Kustomization') =>
  toYaml({
    apiVersion: `kustomize.config.k8s.io/${kind === 'Component' ? 'v1alpha1' : 'v1beta1'}`,
    kind,
    ...content,
  });

async function convert(files, ...flags) {
  const cwd = folderWith({ '.git/HEAD': '', ...files });
  const result = await callGittrack(
    ['migrate', 'flux', '--path', 'cluster', '--repository', URL, '-o', 'json', ...flags],
    { cwd },
  );
  const folder = path.join(cwd, 'gittrack');
  const names = existsSync(folder)
    ? readdirSync(folder, { recursive: true }).filter((name) => name.endsWith('.yaml'))
    : [];
  const texts = names.map((name) => readFileSync(path.join(folder, name), 'utf8'));
  const tracks = texts.map((text, index) => ({
    ...objectsIn(text)[0],
    file: path.join('gittrack', names[index]),
  }));
  const units = result.stdout ? JSON.parse(result.stdout).units : [];
  return {
    ...result,
    cwd,
    units,
    written: texts.join(),
    tracks: Object.fromEntries(tracks.map((track) => [track.metadata.name, track])),
    unit: (name) => units.find((unit) => unit.name === name),
  };
}

describe('the common layout', () => {
  const root = ks('flux-system', { path: './cluster' });
  const defaults = {
    target: { kind: 'HelmRelease' },
    patch: toYaml(helmRelease('_', { upgrade: { remediation: { retries: 2 } } })),
  };
  const apps = ks('apps', {
    path: './apps',
    patches: [
      {
        target: { kind: 'Kustomization' },
        patch: toYaml([{ op: 'add', path: '/spec/patches', value: [defaults] }]),
      },
    ],
  });
  const app = (name, spec) =>
    kustomization(name, {
      path: `./apps/shop/${name}/app`,
      targetNamespace: 'shop',
      sourceRef: { namespace: 'flux-system' },
      ...spec,
    });
  const chart = (name) => [
    source('OCIRepository', name, {
      url: 'oci://registry.example.com/charts/template',
      ref: { tag: '1.2.3' },
    }),
    helmRelease(name, {
      chartRef: { kind: 'OCIRepository', name },
      values: { replicas: '${REPLICAS:=1}', script: '$${HOME}' },
    }),
  ];
  const files = {
    'cluster/apps.yaml': toYaml(apps),
    'cluster/priority.yaml': toYaml(configMap(inFlux('beside-flux'))),
    'cluster/flux-system/kustomization.yaml': kustomizationFile({
      resources: ['gotk-components.yaml', 'gotk-sync.yaml'],
    }),
    'cluster/flux-system/gotk-sync.yaml': toYaml(
      source('GitRepository', inFlux('flux-system'), {
        url: 'ssh://git@git.example.com/org/fleet',
        ref: { branch: 'live' },
        secretRef: { name: 'flux-system' },
      }),
      root,
    ),
    'apps/shop/kustomization.yaml': kustomizationFile({ namespace: 'shop', resources: ['all.yaml'] }),
    'apps/shop/all.yaml': toYaml(
      manifest('Namespace', 'shop'),
      app('db', { wait: true }),
      app('web', {
        dependsOn: [{ name: 'db' }],
        components: ['../../../../components/backup'],
        commonMetadata: { labels: { team: 'a' }, annotations: { contact: 'b' } },
        images: [{ name: 'example.com/app', newTag: '7' }],
        postBuild: { substitute: { APP: 'web', REPLICAS: '3' } },
      }),
    ),
    'apps/shop/db/app/all.yaml': toYaml(...chart('db')),
    'apps/shop/web/app/all.yaml': toYaml(
      ...chart('web'),
      deployment('worker', { replicas: '${REPLICAS}' }),
      configMap('unset', { key: 'a${UNSET}b' }),
    ),
    'components/backup/kustomization.yaml': kustomizationFile({ resources: ['backup.yaml'] }, 'Component'),
    'components/backup/backup.yaml': toYaml(configMap('${APP}-backup', { of: '${APP^^}' })),
  };
  let result;
  beforeAll(async () => {
    result = await convert({ ...files, 'cluster/flux-system/gotk-components.yaml': await fluxComponents() });
  });

  test('gives a track to each unit that deploys something of its own', () => {
    expect(
      [result.code, result.units.map(({ kind, namespace, name }) => `${kind} ${namespace}/${name}`)],
      result.stderr,
    ).toEqual([
      0,
      [
        'Kustomization flux-system/flux-system',
        'Kustomization flux-system/apps',
        'Kustomization shop/db',
        'Kustomization shop/web',
        'HelmRelease shop/db',
        'HelmRelease shop/web',
      ],
    ]);
    expect(Object.keys(result.tracks).sort()).toEqual([
      'apps',
      'flux-system',
      'from-flux',
      'shop-db-chart',
      'shop-web',
      'shop-web-chart',
    ]);
    const deployKey = {
      secretName: 'flux-system',
      secretNamespace: 'flux-system',
      key: 'identity',
      type: 'SSH',
    };
    for (const name of ['shop-web', 'from-flux'])
      expect(result.tracks[name].spec).toMatchObject({
        repository: 'ssh://git@git.example.com/org/fleet',
        deployKey,
      });
  });

  test("applies the root's patch, the variables and the order to a HelmRelease", () => {
    expect(result.tracks['shop-web-chart'].spec).toMatchObject({
      defaultNamespace: 'shop',
      rollback: 'OnFailure',
      wait: true,
      dependsOn: [{ name: 'shop-db-chart' }],
      helm: {
        chart: { repository: 'oci://registry.example.com/charts', name: 'template', version: '1.2.3' },
        releaseName: 'web',
        values: { replicas: 3, script: '${HOME}' },
      },
    });
    expect(result.tracks['shop-db-chart'].spec.helm.values).toEqual({
      replicas: '${REPLICAS:=1}',
      script: '$${HOME}',
    });
  });

  test("each track renders what flux builds, less Flux's own objects", async () => {
    const ofApps = await fluxBuild(apps, result.cwd);
    const originals = {
      'flux-system': root,
      apps,
      'shop-web': ofApps.find(({ metadata }) => metadata.name === 'web'),
    };
    const comparable = (objects) =>
      objects
        .map((object) => {
          const labels = Object.entries(object.metadata.labels ?? {}).filter(
            ([key]) => !key.startsWith('kustomize.toolkit'),
          );
          return { ...object, metadata: { ...object.metadata, labels } };
        })
        .sort((a, b) => a.metadata.name.localeCompare(b.metadata.name));
    const counts = [];
    for (const [name, original] of Object.entries(originals)) {
      const built = (await fluxBuild(original, result.cwd)).filter(
        (object) => !isOfFlux(object) && object.metadata.labels['app.kubernetes.io/part-of'] !== 'flux',
      );
      const { stdout, stderr } = await callGittrack(
        ['render', result.tracks[name].file, '--path', '.', '--offline'],
        { cwd: result.cwd },
      );
      // flux build leaves commonMetadata to the controller.
      const expected = built.map((object) => merge(object, { metadata: original.spec.commonMetadata ?? {} }));
      expect(comparable(objectsIn(stdout)), stderr).toEqual(comparable(expected));
      counts.push(built.length);
    }
    expect(counts).toEqual([1, 1, 3]);
  });
});

describe('each field', () => {
  const git = (name, spec) => [
    source('GitRepository', inFlux(name), { url: URL, ref: { branch: 'main' }, ...spec }),
    ks(name, { sourceRef: { name } }),
  ];
  const oci = (name, spec) => [
    source('OCIRepository', inFlux(name), { url: 'oci://registry.example.com/org/web', ...spec }),
    helmRelease(inFlux(name), { chartRef: { kind: 'OCIRepository', name } }),
  ];
  const account = { serviceAccountName: 'deployer', serviceAccountNamespace: 'flux-system' };
  const inSecret = { secretName: 's', secretNamespace: 'flux-system' };
  const kept = { metadata: { annotations: { 'faros.pusher.com/prune': 'disabled' } } };
  const patchOf = (target, text) => ({
    kustomize: { patches: [{ target, patch: expect.stringContaining(text) }] },
  });
  const fromGit = (more) => ({
    chart: {
      spec: { chart: './charts/web', sourceRef: { kind: 'GitRepository', name: 'flux-system' }, ...more },
    },
  });
  const copies = (name, copy) => [
    manifest('source.extensions.fluxcd.io/v1beta1/ArtifactGenerator', inFlux(name), {
      spec: {
        sources: [{ alias: 'repo', kind: 'GitRepository', name: 'flux-system' }],
        artifacts: [{ name, copy }],
      },
    }),
    ks(name, { path: './', sourceRef: { kind: 'ExternalArtifact', name } }),
  ];
  const alert = (name, provider, more = {}) => [
    notification('Provider', inFlux(name), provider),
    notification('Alert', inFlux(name), {
      providerRef: { name },
      eventSources: [{ kind: 'Kustomization', name }],
      ...more,
    }),
    ks(name),
  ];

  const ECR = '123456789012.dkr.ecr.eu-west-1.amazonaws.com';
  const VERSION = { ref: { tag: '1.0.0' } };
  const identity = (provider) => ({ cloudIdentity: { provider, ...account } });
  const withAccount = (name) => oci(name, { ...VERSION, serviceAccountName: name });
  const puller = (name, ...secrets) =>
    manifest('ServiceAccount', inFlux(name), { imagePullSecrets: secrets.map((name) => ({ name })) });
  const encryptedWith = (key) =>
    toYaml({
      ...manifest('Secret', inFlux('sealed'), {
        stringData: { a: 'ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]' },
      }),
      sops: {
        ...key,
        mac: 'ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]',
        encrypted_regex: '^stringData$',
        version: '3.9.0',
      },
    });
  const set = (name, spec) => manifest('fluxcd.controlplane.io/v1/ResourceSet', inFlux(name), { spec });
  const inSet = (name, spec) => set(name, { inputs: [{ name: 'a' }], ...spec });

  /** Its objects, a part of its track's spec, a note, and a part of the whole track. */
  const CONVERTED = {
    account: [(n) => ks(n, { serviceAccountName: 'deployer' }), account],
    'account-of-flux': [
      (n) => ks(n, { serviceAccountName: 'kustomize-controller' }),
      expect.not.objectContaining({ serviceAccountName: expect.anything() }),
    ],
    'no-prune': [(n) => ks(n, { prune: false }), { prune: 'Never' }, undefined, kept],
    orphan: [(n) => ks(n, { deletionPolicy: 'Orphan' }), { prune: 'Guarded' }, undefined, kept],
    suspended: [(n) => ks(n, { suspend: true }), { suspend: true }, /suspended/],
    'after-suspended': [
      (n) => ks(n, { dependsOn: [{ name: 'suspended' }, { name: 'account' }] }),
      { dependsOn: [{ name: 'account' }] },
      /never Ready/,
    ],
    'other-namespace': [
      (n) => [
        kustomization(
          { name: 'db', namespace: 'data' },
          { path: 'plain', sourceRef: { namespace: 'flux-system' } },
        ),
        ks(n, { dependsOn: [{ name: 'db', namespace: 'data' }] }),
      ],
      { dependsOn: [{ name: 'data-db' }] },
    ],
    cycle: [
      (n) => [ks('a-cycle', { dependsOn: [{ name: n }] }), ks(n, { dependsOn: [{ name: 'a-cycle' }] })],
      expect.not.objectContaining({ dependsOn: expect.anything() }),
      /waits for this one/,
    ],
    sops: [
      (n) => ks(n, { decryption: { provider: 'sops', secretRef: { name: 's' } } }),
      { decryption: inSecret },
    ],
    health: [
      (n) =>
        ks(n, {
          timeout: '3m',
          healthChecks: [{ kind: 'Deployment', name: 'web' }],
          healthCheckExprs: [
            { apiVersion: 'a/v1', kind: 'B', current: 'true' },
            { apiVersion: 'a/v1', current: "sets.contains(status.zones, ['a'])" },
          ],
        }),
      { wait: true, timeout: '3m', healthChecks: [{ kind: 'B' }, { apiVersion: 'a/v1' }] },
      /all of its objects/,
    ],
    force: [(n) => ks(n, { force: true }), patchOf({ name: '.*' }, 'recreate')],
    mark: [
      (n) => ks(n, { path: 'marked' }),
      patchOf({ annotationSelector: 'kustomize.toolkit.fluxcd.io/ssa=IfNotPresent' }, 'never'),
    ],
    ignore: [
      (n) => git(n, { ignore: 'skipped/' }).with(1, ks(n, { path: 'hidden', sourceRef: { name: n } })),
      { exclude: ['old.yaml', 'skipped'] },
      /ignore rules/,
    ],
    'brought-back': [
      (n) => git(n, { ignore: '/*\n!/plain/web.yaml' }),
      expect.not.objectContaining({ exclude: expect.anything() }),
    ],
    tag: [
      (n) => git(n, { ref: { branch: 'main', tag: 'v1' }, secretRef: { name: 's' } }),
      { reference: 'refs/tags/v1', deployKey: { ...inSecret, key: 'username', type: 'HTTPBasicAuth' } },
      /files were not read/,
    ],
    signed: [
      (n) => git(n, { verify: { secretRef: { name: 's' } }, provider: 'github', secretRef: { name: 's' } }),
      { verify: inSecret, deployKey: { type: 'GitHubApp' } },
    ],
    artifact: [
      (n) => [
        source('OCIRepository', inFlux(n), { url: 'oci://registry.example.com/a', ref: { semver: '1.x' } }),
        ks(n, { sourceRef: { kind: 'OCIRepository', name: n } }),
      ],
      { repository: 'oci://registry.example.com/a', reference: 'semver:1.x' },
      /files were not read/,
    ],
    generated: [
      (n) => copies(n, [{ from: '@repo/plain/**', to: '@artifact/' }]),
      { repository: URL, subPath: 'plain' },
    ],
    'bitbucket-server': [
      (n) => git(n, { url: 'https://me@git.example.com/scm/org/a.git' }),
      { repository: 'https://git.example.com/scm/org/a.git' },
      /files were not read/,
    ],
    'one-folder': [(n) => copies(n, [{ from: '@repo/plain/', to: '@artifact/' }]), { subPath: 'plain' }],
    target: [
      (n) =>
        hr(n, {
          targetNamespace: 'shop',
          install: { createNamespace: true },
          serviceAccountName: 'deployer',
        }),
      { ...account, defaultNamespace: 'shop', createNamespace: true, helm: { releaseName: 'shop-target' } },
    ],
    long: [
      (n) => hr(n, { releaseName: 'a'.repeat(54) }),
      { helm: { releaseName: `${'a'.repeat(40)}-${hash('sha256', 'a'.repeat(54)).slice(0, 12)}` } },
    ],
    'values-from': [
      (n) =>
        hr(n, {
          values: { db: { host: 'a', password: 'b' } },
          valuesFrom: [
            { kind: 'Secret', name: 's', valuesKey: 'k', targetPath: 'db.password' },
            { kind: 'Secret', name: 's', valuesKey: 'c', targetPath: 'config', literal: true },
          ],
        }),
      {
        helm: expect.objectContaining({
          values: { db: { host: 'a' } },
          valuesFrom: [
            {
              kind: 'Secret',
              name: 's',
              namespace: 'flux-system',
              key: 'k',
              targetPath: 'db.password',
              parseAs: 'Set',
            },
            {
              kind: 'Secret',
              name: 's',
              namespace: 'flux-system',
              key: 'c',
              targetPath: 'config',
              parseAs: 'Text',
            },
          ],
        }),
      },
    ],
    'post-renderers': [
      (n) =>
        hr(n, {
          postRenderers: [
            { kustomize: { patches: [{ patch: 'a' }] } },
            { kustomize: { images: [{ name: 'b' }] } },
          ],
        }),
      { kustomize: { patches: [{ patch: 'a' }], images: [{ name: 'b' }] } },
    ],
    drift: [
      (n) =>
        hr(n, {
          driftDetection: {
            mode: 'warn',
            ignore: [{ paths: ['/spec/replicas'], target: { kind: 'Deployment', name: 'web-.*' } }],
          },
        }),
      {
        driftPolicy: 'Report',
        ignoreFields: [{ target: { kind: 'Deployment', name: 'web-*' }, paths: ['/spec/replicas'] }],
      },
    ],
    'no-hooks': [
      (n) => hr(n, { install: { disableHooks: true }, upgrade: { disableHooks: true } }),
      patchOf({ annotationSelector: 'helm.sh/hook' }, '$patch: delete'),
    ],
    prefix: [
      (n) => ks(n, { namePrefix: 'a-', nameSuffix: '-z' }),
      { kustomize: { namePrefix: 'a-', nameSuffix: '-z' } },
    ],
    'default-drift': [hr, {}, /driftDetection is off/],
    'default-crds': [hr, {}, /upgrade.crds is not CreateReplace/],
    'no-crds': [
      (n) => hr(n, { install: { crds: 'Skip' } }),
      patchOf({ kind: 'CustomResourceDefinition' }, '$patch: delete'),
      /all CRDs/,
    ],
    tested: [(n) => hr(n, { test: { enable: true } }), {}, /spec.test has no equivalent/],
    'git-chart': [
      (n) => hr(n, fromGit({ valuesFiles: ['charts/web/values.yaml', './env/prod.yaml'] })),
      { subPath: 'charts/web', helm: { valuesFiles: ['values.yaml', '../../env/prod.yaml'] } },
      /each commit/,
    ],
    'helm-chart': [
      (n) => [
        source('HelmChart', inFlux(n), chartFrom('charts', 'db', { version: '2.x' }).spec),
        helmRelease(inFlux(n), { chartRef: { kind: 'HelmChart', name: n } }),
      ],
      { helm: { chart: { name: 'db', version: '2.x' } } },
    ],
    'private-chart': [
      (n) => oci(n, { ref: { semver: '1.x' }, secretRef: { name: 's' } }),
      { helm: { chart: { version: '1.x', ...inSecret } } },
      /helm.sh\/chart/,
    ],
    slack: [
      (n) =>
        alert(
          n,
          { type: 'slack', address: 'https://hooks.slack.com/hidden-hook' },
          { eventSeverity: 'error' },
        ),
      { notify: [{ type: 'Slack', secretName: 'slack-notify' }] },
      /copies the address/,
    ],
    status: [
      (n) => alert(n, { type: 'github', address: URL, secretRef: { name: 's' } }),
      { notify: [{ type: 'GitHub', ...inSecret }] },
    ],
    bitbucket: [
      (n) => alert(n, { type: 'bitbucket', address: URL, secretRef: { name: 's' } }),
      { notify: [{ type: 'Bitbucket', ...inSecret }] },
    ],
    devops: [
      (n) => [
        ...alert(n, {
          type: 'azuredevops',
          address: 'https://dev.azure.com/o/p/_git/r',
          secretRef: { name: 's' },
        }).slice(0, 2),
        ...git(n, { url: 'ssh://git@ssh.dev.azure.com/v3/o/p/r' }),
      ],
      { notify: [{ type: 'AzureDevOps', ...inSecret }] },
      /files were not read/,
    ],
    'no-token': [(n) => alert(n, { type: 'azuredevops', address: URL }), {}, /no Secret with a token/],
    'cloud-account': [
      (n) => oci(n, { ...VERSION, url: `oci://${ECR}/web`, provider: 'aws', serviceAccountName: 'deployer' }),
      identity('AWS'),
      /helm.sh\/chart/,
    ],
    'cloud-controller': [
      (n) => [
        source('HelmRepository', inFlux(n), { url: 'oci://europe-docker.pkg.dev/a', provider: 'gcp' }),
        hr(n, { chart: chartFrom(n, 'web') }),
      ],
      { cloudIdentity: { provider: 'GCP' } },
      /--allow-controller-identity/,
    ],
    'cloud-git': [
      (n) =>
        git(n, {
          url: 'https://dev.azure.com/o/p/_git/r',
          provider: 'azure',
          serviceAccountName: 'deployer',
        }),
      identity('Azure'),
      /files were not read/,
    ],
    'cloud-keys': [
      (n) => ks(n, { path: 'kms', decryption: { provider: 'sops', serviceAccountName: 'deployer' } }),
      { ...identity('AWS'), decryption: {} },
    ],
    'pull-secret': [withAccount, { helm: { chart: inSecret } }, /helm.sh\/chart/],
    'cosign-key': [
      (n) => oci(n, { ...VERSION, verify: { provider: 'cosign', secretRef: { name: 's' } } }),
      { verify: inSecret },
      /helm.sh\/chart/,
    ],
    keyless: [
      (n) => [
        source('HelmRepository', inFlux(n), { url: 'oci://registry.example.com/a' }),
        hr(n, {
          chart: chartFrom(n, 'web', {
            verify: { matchOIDCIdentity: [{ issuer: '^a$', subject: '^b|c$' }] },
          }),
        }),
      ],
      { verify: { identities: [{ issuer: '^a$', subject: '.*(?:^b|c$).*' }] } },
    ],
    remote: [
      (n) => ks(n, { kubeConfig: { secretRef: { name: 's' } } }),
      { cluster: { ...inSecret, secretName: 's-cluster' } },
      /copies the kubeconfig/,
    ],
    'cluster-api': [
      (n) => hr(n, { kubeConfig: { secretRef: { name: 'eu-kubeconfig' } } }),
      { cluster: { secretName: 'eu-kubeconfig' } },
      /install gittrack there/,
    ],
    'set-a': [
      () =>
        inSet('typed', {
          inputs: [{ name: 'a', n: 2, more: { b: ['c'] } }],
          resources: [
            hr('set-<< inputs.name >>', {
              ...AS_A_TRACK,
              values: {
                n: '<< inputs.n >>',
                text: '<< inputs.n | quote >>',
                more: '<< inputs.more | toYaml | nindent 8 >>',
              },
            }),
          ],
        }),
      { helm: { values: { n: 2, text: '2', more: { b: ['c'] } } } },
    ],
    'text-a': [
      () =>
        inSet('text', {
          dependsOn: [
            { kind: 'Kustomization', name: 'account' },
            { kind: 'CustomResourceDefinition', name: 'b' },
          ],
          resourcesTemplate: toYaml(ks('text-<< inputs.name >>')),
        }),
      { dependsOn: [{ name: 'account' }] },
    ],
    pager: [(n) => alert(n, { type: 'pagerduty' }), {}, /pagerduty\) is not converted/],
  };

  const NOT_CONVERTED = {
    'remote-keys': [
      (n) => ks(n, { kubeConfig: { secretRef: { name: 's' } }, decryption: { secretRef: { name: 'keys' } } }),
      /Secret flux-system\/keys here.*copySecrets/,
    ],
    'remote-values': [
      (n) =>
        hr(n, { kubeConfig: { secretRef: { name: 's' } }, valuesFrom: [{ kind: 'ConfigMap', name: 'v' }] }),
      /ConfigMap flux-system\/v here/,
    ],
    'remote-cloud': [(n) => ks(n, { kubeConfig: { configMapRef: { name: 'eu' } } }), /configMapRef/],
    'remote-flux': [
      (n) => ks(n, { path: 'units', kubeConfig: { secretRef: { name: 's' } } }),
      /Flux's own objects to another/,
    ],
    'pull-secrets': [withAccount, /several imagePullSecrets/],
    notation: [
      (n) => oci(n, { ...VERSION, verify: { provider: 'notation', secretRef: { name: 's' } } }),
      /uses notation/,
    ],
    'two-identities': [
      (n) =>
        git(n, { provider: 'azure' }).with(
          1,
          ks(n, { path: 'kms', sourceRef: { name: n }, decryption: { provider: 'sops' } }),
        ),
      /different cloud identities/,
    ],
    'set-generator': [(n) => inSet(n, { inputsFrom: [{ name: 'pulls' }] }), /inputsFrom.*spec.generate/],
    'set-logic': [(n) => inSet(n, { resourcesTemplate: '<<- if inputs.name >>' }), /cannot fill in/],
    'set-secret': [(n) => inSet(n, { resources: [secret(inFlux('a'), { a: 'b' })] }), /may hold a secret/],
    'set-tenant': [
      (n) => inSet(n, { serviceAccountName: 'deployer', resources: [manifest('Namespace', 'a')] }),
      /more rights/,
    ],
    'beside-copy': [
      (n) =>
        inSet('copy', {
          resources: [
            ks(n),
            configMap(inFlux('a', { annotations: { 'fluxcd.controlplane.io/copyFrom': 'a/b' } })),
          ],
        }),
      /ResourceSet flux-system\/copy makes it and is not converted/,
    ],
    future: [(n) => ks(n, { postBuild: { shuffle: true } }), /does not know spec.postBuild.shuffle/],
    invalid: [(n) => ks(n, { dependsOn: 'db' }), /spec.dependsOn .* is not valid/],
    'no-folder': [(n) => ks(n, { path: 'absent' }), /path does not exist/],
    'no-source': [
      (n) => hr(n, { chart: chartFrom('absent', 'web') }),
      /HelmRepository flux-system\/absent was not found/,
    ],
    'no-chart': [(n) => helmRelease(inFlux(n), {}), /neither spec.chart/],
    'controller-keys': [
      (n) => ks(n, { path: 'age', decryption: { provider: 'sops' } }),
      /the controller's keys/,
    ],
    bucket: [
      (n) => [source('Bucket', inFlux(n), {}), ks(n, { sourceRef: { kind: 'Bucket', name: n } })],
      /cannot read the Bucket/,
    ],
    include: [(n) => git(n, { include: [{ repository: { name: 'a' } }] }), /spec.include/],
    password: [(n) => git(n, { url: 'https://me:hidden-password@git.example.com/a' }), /holds credentials/],
    rearranged: [
      (n) =>
        copies(n, [
          { from: '@repo/plain/**', to: '@artifact/' },
          { from: '@repo/marked/**', to: '@artifact/' },
        ]),
      /not a plain copy/,
    ],
    cosign: [
      (n) => oci(n, { ref: { tag: '1.0.0' }, verify: { provider: 'cosign' } }),
      /spec.verify accepts a keyless signature by anyone/,
    ],
    latest: [(n) => oci(n, { ref: { tag: 'latest' } }), /by its version/],
    'cloud-login': [(n) => oci(n, { ref: { tag: '1.0.0' }, provider: 'aws' }), /spec.provider/],
    'inner-values': [
      (n) => hr(n, { chart: chartFrom('charts', 'web', { valuesFiles: ['values-prod.yaml'] }) }),
      /within the chart/,
    ],
    selector: [
      (n) => hr(n, { driftDetection: { ignore: [{ paths: ['/spec'], target: { labelSelector: 'a' } }] } }),
      /ignore\[0\]/,
    ],
    expression: [
      (n) => ks(n, { healthCheckExprs: [{ apiVersion: 'a/v1', kind: 'B', current: '(' }] }),
      /track is not valid/,
    ],
    'chart-of-units': [(n) => hr(n, fromGit({ chart: 'units' })), /its chart makes Flux's units/],
    preserved: [(n) => hr(n, { upgrade: { preserveValues: true } }), /preserveValues/],
  };

  let result;
  const trackOf = (name) => result.tracks[name] ?? result.tracks[`${name}-chart`];
  beforeAll(async () => {
    const objects = Object.entries({ ...CONVERTED, ...NOT_CONVERTED }).flatMap(([name, [make, , note]]) =>
      [make(name)]
        .flat()
        .map((one) => (one.kind === 'HelmRelease' && !note ? merge({ spec: AS_A_TRACK }, one) : one)),
    );
    const map = (name, annotations = {}) => toYaml(configMap({ name, namespace: 'shop', annotations }));
    result = await convert({
      // Most units read this folder, and an object can have only one track.
      'plain/web.yaml': map('local', { 'config.kubernetes.io/local-config': 'true' }),
      'cluster/all.yaml': toYaml(CHARTS, ks('pullers', { path: 'pullers' }), ...objects),
      'pullers/a.yaml': toYaml(puller('pull-secret', 's'), puller('pull-secrets', 'a', 'b')),
      'marked/a.yaml': map('a', { 'kustomize.toolkit.fluxcd.io/ssa': 'IfNotPresent' }),
      'kms/a.yaml': encryptedWith({
        kms: [{ arn: 'arn:aws:kms:eu-west-1:123456789012:key/a', enc: 'YQ==' }],
      }),
      'age/a.yaml': encryptedWith({
        age: [{ recipient: 'age1a', enc: '-----BEGIN AGE ENCRYPTED FILE-----' }],
      }),
      'units/a.yaml': toYaml(hr('elsewhere')),
      'hidden/.sourceignore': 'old.yaml',
      'hidden/old.yaml': 'kind: [',
      'hidden/new.yaml': map('new'),
      'hidden/skipped/a.yaml': map('a'),
    });
  });

  test.for(Object.entries(CONVERTED))('%s is converted', ([name, [, spec, note, whole = {}]]) => {
    // What could not be followed still gets its track, but to finish.
    const converted = !String(note).includes('files were not read');
    expect(result.unit(name), result.stderr).toMatchObject({
      converted,
      notes: note ? expect.arrayContaining([expect.stringMatching(note)]) : [],
    });
    expect(result.unit(name).notes.join()).not.toContain('holds credentials');
    expect(trackOf(name)).toMatchObject({
      spec,
      file: expect.stringMatching(converted ? /^gittrack\/tracks/ : /to-finish/),
      ...whole,
    });
  });

  test.for(Object.entries(NOT_CONVERTED))(
    '%s is reported, and kept from the root track',
    ([name, [, note]]) => {
      expect(result.unit(name)).toMatchObject({
        converted: false,
        notes: expect.arrayContaining([expect.stringMatching(note)]),
      });
      expect(trackOf(name)?.file ?? 'to-finish').toContain('to-finish');
    },
  );

  test('the exit code says that some are not converted, and no credential is shown', () => {
    expect(result.code).toBe(1);
    expectNoneOf(result.written + result.stdout + result.stderr, 'hidden-hook', 'hidden-password');
  });

  test("of Flux's CRDs is known, and the reference names it", async () => {
    const schemas = {
      Kustomization: kustomizationSpec,
      HelmRelease: helmReleaseSpec,
      HelmChart: helmChartSpec,
      Alert: alertSpec,
      GitRepository: sourceSpec,
      OCIRepository: sourceSpec,
      HelmRepository: sourceSpec,
    };
    const reference = readFileSync(
      path.resolve(import.meta.dirname, '../../../docs/switching/from-flux.md'),
      'utf8',
    );
    const shapeOf = ({ def }) =>
      def.shape ?? ((def.innerType ?? def.element) && shapeOf(def.innerType ?? def.element));
    const lacking = (given, schema, at) =>
      Object.entries(shapeOf(schema) ? (given.items ?? given).properties : {}).flatMap(([key, inner]) => {
        const known = shapeOf(schema)[key];
        return known && (key === 'spec' || new RegExp(`[\`.]${key}[\`.]`).test(reference))
          ? lacking(inner, known, `${at}.${key}`)
          : `${at}.${key}`;
      });
    const crds = (await fluxCrds()).filter(({ spec }) => schemas[spec.names.kind]);
    expect(crds).toHaveLength(7);
    expect(
      crds.flatMap(({ spec: { names, versions } }) =>
        lacking(versions.at(-1).schema.openAPIV3Schema.properties.spec, schemas[names.kind], names.kind),
      ),
    ).toEqual([]);
  });
});

describe('an image policy', () => {
  const image = (kind, name, spec) => manifest(`image.toolkit.fluxcd.io/v1/${kind}`, inFlux(name), { spec });
  const semver = { policy: { semver: { range: '1.x' } } };
  const filtered = (pattern, policy, more = {}) => ({ filterTags: { pattern, ...more }, policy });
  const marked = (object, name) =>
    toYaml(object).replace(
      / ['"]?(\S+?)@mark(:\w+)?['"]?$/gm,
      (_, value, part = '') => ` ${value} # {"$imagepolicy": "flux-system:${name}${part}"}`,
    );
  const pod = (name, ...images) =>
    manifest('Pod', inFlux(name), {
      spec: { containers: images.map((image, index) => ({ name: `c${index}`, image })) },
    });
  const MARKED = 'example.com/web:1.0.0@mark';
  /** The policy, the rule or a note, and the folder's images. */
  const CASES = {
    range: [semver, { range: '1.x' }],
    number: [
      filtered('^main-(?P<ts>[0-9]+)$', { numerical: {} }, { extract: '$ts' }),
      { pattern: '^main-(?<order>[0-9]+)$' },
    ],
    digest: [
      { ...filtered('^latest$', { alphabetical: {} }), digestReflectionPolicy: 'Always' },
      { tag: 'latest' },
    ],
    alphabet: [filtered('^v(?P<n>\\d+)$', { alphabetical: {} }, { extract: '$n' }), /same tag/],
    lowest: [filtered('^\\d+$', { numerical: { order: 'desc' } }), /same tag/],
    narrowed: [filtered('-alpine$', semver.policy), /same tag/],
    pinned: [semver, /not every container/, [MARKED, 'example.com/web:0.9.0']],
    twin: [semver, /not every container/, [MARKED, 'example.com/web:1.0.0']],
    reviewed: [semver, /another branch/],
    foreign: [{ ...semver, imageRepositoryRef: { name: 'web', namespace: 'team' } }, /another namespace/],
  };
  let result;
  beforeAll(async () => {
    const automation = (name, path, git) =>
      image('ImageUpdateAutomation', name, {
        sourceRef: { kind: 'GitRepository', name: 'flux-system' },
        update: { path },
        git,
      });
    const folderOf = (name) => `${name === 'reviewed' ? 'other' : 'apps'}/${name}`;
    const chart = (name, policy) => [
      `apps/charts/${name}.yaml`,
      marked(
        hr(name, { values: { image: { repository: 'example.com/web@mark:name', tag: '1.0.0@mark:tag' } } }),
        policy,
      ),
    ];
    result = await convert({
      'cluster/all.yaml': toYaml(
        CHARTS,
        ks('charts', { path: 'apps/charts' }),
        merge(image('ImageRepository', 'web', { image: 'example.com/web' }), {
          metadata: { namespace: 'team' },
        }),
        automation('direct', './apps', { push: { branch: 'main' } }),
        automation('reviewed', './other', { push: { branch: 'updates' } }),
        image('ImageRepository', 'web', { image: 'example.com/web', secretRef: { name: 'pull' } }),
        ...Object.entries(CASES).flatMap(([name, [spec]]) => [
          image('ImagePolicy', name, { imageRepositoryRef: { name: 'web' }, ...spec }),
          ks(name, { path: folderOf(name) }),
        ]),
      ),
      ...Object.fromEntries([
        ...Object.entries(CASES).map(([name, [, , images = [MARKED]]]) => [
          `${folderOf(name)}/pod.yaml`,
          marked(pod(name, ...images), name),
        ]),
        chart('follows', 'range'),
        chart('frozen', 'lowest'),
      ]),
    });
  });

  test.for(Object.entries(CASES))(
    '%s becomes images only if that chooses and changes the same',
    ([name, [, expected]]) => {
      const isLeft = expected instanceof RegExp;
      expect(result.unit(name), result.stderr).toMatchObject({
        converted: true,
        notes: expect.arrayContaining([expect.stringMatching(isLeft ? expected : /pods restart once/)]),
      });
      const { images, logins } = result.tracks[name].spec;
      expect({ images, logins }).toEqual(
        isLeft
          ? {}
          : {
              images: [{ name: 'example.com/web', ...expected }],
              logins: [{ host: 'example.com', secretName: 'pull', secretNamespace: 'flux-system' }],
            },
      );
    },
  );

  test("fills a chart's values, and a release that would stay at today's tag is not converted", () => {
    expect(result.tracks['follows-chart'].spec).toMatchObject({
      images: [{ range: '1.x', variable: 'IMAGE_RANGE' }],
      helm: { values: { image: { repository: 'example.com/web', tag: '${IMAGE_RANGE_TAG}' } } },
    });
    expect([result.unit('follows').converted, result.unit('frozen').converted]).toEqual([true, false]);
  });
});

describe.concurrent('migrate flux --path', () => {
  test.for(['cluster', 'operator'])(
    "starts from a FluxInstance in %s, with its patches, and keeps a set's variables",
    async (folder) => {
      const verify = { matchOIDCIdentity: [{ issuer: '^a$', subject: '^b$' }] };
      const patchFor = (kind, path, value) => ({
        target: { kind },
        patch: toYaml([{ op: 'add', path, value }]),
      });
      const { tracks, code, stdout, stderr, written } = await convert({
        ...PLAIN,
        'operator/a.yaml': toYaml(configMap(inFlux('a'))),
        [`${folder}/instance.yaml`]: toYaml(
          manifest('fluxcd.controlplane.io/v1/FluxInstance', inFlux('flux'), {
            spec: {
              cluster: { multitenant: true, tenantDefaultServiceAccount: 'tenant' },
              sync: {
                kind: 'OCIRepository',
                url: 'oci://registry.example.com/fleet',
                ref: 'live',
                path: './cluster',
                pullSecret: 'pull',
              },
              kustomize: {
                patches: [
                  patchFor('OCIRepository', '/spec/verify', verify),
                  patchFor('Deployment', '/spec/replicas', 2),
                ],
              },
            },
          }),
        ),
        'cluster/all.yaml': toYaml(
          configMap(inFlux('settings'), { ZONE: 'hidden-zone' }),
          ks('operator', {
            path: 'operator',
            serviceAccountName: 'flux-operator',
            sourceRef: folder === 'cluster' ? { kind: 'OCIRepository' } : {},
          }),
          ks('sets', {
            path: 'sets',
            serviceAccountName: 'flux-operator',
            sourceRef: { kind: 'OCIRepository' },
            postBuild: { substituteFrom: [{ kind: 'ConfigMap', name: 'settings' }] },
          }),
        ),
        'sets/teams.yaml': toYaml(
          manifest('fluxcd.controlplane.io/v1/ResourceSet', inFlux('teams'), {
            spec: {
              inputs: ['red', 'blue'].map((team) => ({ team, zone: '${ZONE}' })),
              resources: [
                manifest('Namespace', '<< inputs.team >>'),
                source(
                  'HelmRepository',
                  { name: 'charts', namespace: '<< inputs.team >>' },
                  { url: 'https://charts.example.com' },
                ),
                helmRelease(
                  { name: 'web', namespace: '<< inputs.team >>' },
                  { chart: chartFrom('charts', 'web'), values: { zone: '<< inputs.zone | quote >>' } },
                ),
              ],
            },
          }),
        ),
      });
      expect(code, stdout + stderr).toBe(0);
      expect(tracks['flux-system'].spec).toMatchObject({
        repository: 'oci://registry.example.com/fleet',
        reference: 'live',
        deployKey: { secretName: 'pull' },
        verify: { identities: verify.matchOIDCIdentity },
      });
      expect(tracks['blue-web-chart'].spec).toMatchObject({
        serviceAccountName: 'tenant',
        helm: { values: { zone: '${ZONE}' } },
      });
      expect(tracks.red).toMatchObject({
        kind: 'Namespace',
        file: 'gittrack/tracks/rights/namespace.red.yaml',
      });
      expect(written).not.toContain('hidden-zone');
    },
  );

  test("leaves the cluster's variables to a track that fills them in, and writes nothing that is encrypted", async () => {
    const { encrypt } = await ageKeys();
    const values = { host: '${APP}.${DOMAIN:=example.org}', zone: '${ZONE}', script: 'echo $${HOME} $1' };
    const { unit, tracks, written } = await convert({
      'cluster/all.yaml': toYaml(
        CHARTS,
        configMap(inFlux('settings'), { ZONE: 'a', STAGE: 'pr\nod\n' }),
        ks('apps', {
          path: 'apps/prod',
          decryption: { provider: 'sops', secretRef: { name: 'keys' } },
          postBuild: {
            substitute: { APP: 'w\neb' },
            substituteFrom: [
              { kind: 'ConfigMap', name: 'settings' },
              { kind: 'Secret', name: 'private' },
            ],
          },
        }),
      ),
      'apps/prod/all.yaml': toYaml(hr('web', { values }), ks('inner', { path: 'stages/${STAGE}' })),
      'apps/prod/secret.yaml': await encrypt(
        toYaml(secret(inFlux('private'), { DOMAIN: 'hidden-domain' })),
        'file.yaml',
        '--encrypted-regex=^data$',
      ),
      'apps/prod/db.yaml': await encrypt(
        toYaml(hr('db', { values: { login: 'hidden-login' } })),
        'file.yaml',
        '--encrypted-regex=^login$',
      ),
      'stages/prod/all.yaml': toYaml(hr('deep'), configMap(inFlux('a'))),
    });
    expect(tracks['web-chart'].spec.helm.values).toEqual({
      host: 'web.${DOMAIN:=example.org}',
      zone: '${ZONE}',
      script: 'echo $${HOME} $$1',
    });
    expect(tracks.inner.spec.subPath).toBe('stages/${STAGE}');
    expect(
      tracks[`from-flux-${path.basename(path.dirname(tracks['web-chart'].file))}`].spec.substitute,
    ).toEqual({
      from: [
        inFlux('settings', { kind: 'ConfigMap', removeNewlines: true }),
        inFlux('private', { kind: 'Secret', removeNewlines: true }),
      ],
    });
    expect([unit('deep').converted, unit('db'), tracks['db-chart']]).toMatchObject([
      true,
      {
        converted: false,
        notes: [expect.stringMatching(/spec.values .* give sops a key for apps.prod.db.yaml/)],
      },
      undefined,
    ]);
    expect(written).not.toMatch(/hidden-|ENC\[|enc[\da-f]{13}|fluxvar/);
  });

  test("with the person's key, encrypts a track's values for the same recipients, and only once", async () => {
    const [own, other] = [await ageKeys(), await ageKeys()];
    const values = (login) => ({
      host: '${DOMAIN}',
      login,
      db: { login: { name: 'hidden-a\n"b": #', on: false, port: 54321, list: ['hidden-c', 'yes'] } },
      env: [{ name: 'PLAIN', value: 'a' }, { login: 'hidden-d' }],
    });
    const flags = ['--encrypted-regex=^login$', `--age=${own.recipient},${other.recipient}`];
    const cwd = folderWith({
      '.git/HEAD': '',
      'cluster/all.yaml': toYaml(
        CHARTS,
        configMap(inFlux('settings'), { DOMAIN: 'a' }),
        ks('apps', {
          path: 'apps',
          decryption: { provider: 'sops', secretRef: { name: 'keys' } },
          postBuild: { substituteFrom: [{ kind: 'ConfigMap', name: 'settings' }] },
        }),
      ),
      'apps/db.yaml': await own.encrypt(
        toYaml(configMap(inFlux('a')), hr('db', { values: values('$hidden-e') })),
        'file.yaml',
        ...flags,
      ),
      'apps/more.yaml': await own.encrypt(
        toYaml(hr('variable', { values: values('hidden-${DOMAIN}') })),
        'file.yaml',
        ...flags,
      ),
      'apps/foreign.yaml': await other.encrypt(
        toYaml(hr('foreign', { values: { login: false } })),
        'file.yaml',
        flags[0],
      ),
    });
    const keyOf = ({ secret }) => ({ SOPS_AGE_KEY: secret['identity.agekey'] });
    const run = () =>
      callGittrack(['migrate', 'flux', '--path', 'cluster', '--repository', URL], { cwd, env: keyOf(own) });
    const [first, second] = [await run(), await run()];
    expect(second).toEqual(first);
    expect(first.stdout).toMatch(/not converted .*foreign\n.*give\s+sops\s+a\s+key/s);
    expect(first.stdout).toMatch(/not converted .*variable\n.*take\s+the\s+variables/s);

    const folder = readdirSync(path.join(cwd, 'gittrack')).find((name) => name.startsWith('encrypted-'));
    const read = (name) => readFileSync(path.join(cwd, 'gittrack', name), 'utf8');
    const file = `${folder}/db-chart.yaml`;
    expect(read(file) + first.stdout + first.stderr).not.toMatch(/hidden-|54321|sopsval/);
    expect(read(file)).toContain('name: PLAIN');
    expect(objectsIn(read(`tracks/${folder}.yaml`))[0].spec).toMatchObject({
      decryption: { secretName: 'keys', secretNamespace: 'flux-system' },
      substitute: { from: [{ name: 'settings' }] },
    });
    const plain = await tool('sops', ['decrypt', `gittrack/${file}`], { cwd, env: keyOf(other) });
    expect(objectsIn(plain)[0].spec.helm.values).toEqual(values('$$hidden-e'));
  });

  test.for([
    ['the controllers', async () => fluxComponents()],
    ['only patches for them', () => '# flux bootstrap writes this\n'],
  ])('gives tenants no more rights than Flux did, in a checkout with %s', async ([, components]) => {
    const patch = toYaml(
      ['--default-service-account=tenant', '--no-cross-namespace-refs=true'].map((value) => ({
        op: 'add',
        path: '/spec/template/spec/containers/0/args/-',
        value,
      })),
    );
    const own = { name: 'own', namespace: 'team' };
    const { tracks, unit } = await convert({
      ...PLAIN,
      'team/admin.yaml': toYaml(ks('admin', { serviceAccountName: 'kustomize-controller' })),
      'cluster/flux-system/gotk-sync.yaml': toYaml(
        ks('flux-system', { path: 'cluster', serviceAccountName: 'kustomize-controller' }),
      ),
      'cluster/flux-system/gotk-components.yaml': await components(),
      'cluster/flux-system/kustomization.yaml': kustomizationFile({
        resources: ['gotk-components.yaml', 'gotk-sync.yaml'],
        patches: [{ patch, target: { kind: 'Deployment' } }],
      }),
      'cluster/all.yaml': toYaml(
        source('HelmRepository', own, { url: 'https://charts.example.com' }),
        source('GitRepository', own, { url: URL, ref: { branch: 'main' } }),
        kustomization(own, { path: 'team', sourceRef: { name: 'own' } }),
        helmRelease(own, { chart: chartFrom('own', 'web') }),
        helmRelease(
          { ...own, name: 'sly' },
          { chart: chartFrom('own', 'web'), serviceAccountName: 'helm-controller' },
        ),
        kustomization(
          { ...own, name: 'foreign' },
          { path: 'plain', sourceRef: { namespace: 'flux-system' } },
        ),
      ),
    });
    expect(tracks['team-own-chart'].spec).toMatchObject({
      serviceAccountName: 'tenant',
      serviceAccountNamespace: 'team',
    });
    expect(tracks['team-sly-chart'].spec).toMatchObject({
      serviceAccountName: 'helm-controller',
      serviceAccountNamespace: 'team',
    });
    expect(unit('admin')).toMatchObject({
      converted: false,
      notes: [expect.stringMatching(/may lack that right/)],
    });
    expect(unit('foreign')).toMatchObject({
      converted: false,
      notes: [expect.stringMatching(/Flux refuses it/)],
    });
  });

  test('has a chart read the files of generated values, and converts nothing that names a generated object', async () => {
    const from = (name, more) => ({ kind: 'ConfigMap', name, ...more });
    const nameReference = ['ConfigMap', 'Secret'].map((kind) => ({
      kind,
      version: 'v1',
      fieldSpecs: ['spec/valuesFrom/name', 'spec/postBuild/substituteFrom/name'].map((path) => ({ path })),
    }));
    const inGit = { chart: './charts/web', sourceRef: { kind: 'GitRepository', name: 'flux-system' } };
    const { tracks, units } = await convert({
      ...PLAIN,
      'cluster/all.yaml': toYaml(CHARTS, ks('apps', { path: 'apps', postBuild: { substitute: { A: 'b' } } })),
      'apps/kustomization.yaml': kustomizationFile({
        namespace: 'flux-system',
        resources: ['all.yaml'],
        configurations: ['names.yaml'],
        configMapGenerator: [
          { name: 'common', files: ['values.yaml'] },
          { name: 'filled', files: ['values.yaml=filled.yaml'] },
          { name: 'settings', literals: ['ZONE=a'] },
        ],
        secretGenerator: [{ name: 'stage', files: ['more=live/values.yaml'] }],
      }),
      'apps/names.yaml': toYaml({ nameReference }),
      'apps/values.yaml': 'replicas: 1\n',
      'apps/live/values.yaml': 'replicas: 1\n',
      'apps/filled.yaml': 'zone: ${A}\n',
      'apps/all.yaml': toYaml(
        hr('web', {
          valuesFrom: [from('common'), from('stage', { kind: 'Secret', valuesKey: 'more' }), from('by-hand')],
        }),
        hr('in-git', { chart: { spec: inGit }, valuesFrom: [from('common')] }),
        hr('second', { valuesFrom: [from('by-hand'), from('common')] }),
        hr('with-variable', { valuesFrom: [from('filled')] }),
        ks('inner', { postBuild: { substituteFrom: [from('settings')] } }),
      ),
    });
    expect(tracks['web-chart'].spec).toMatchObject({
      repository: URL,
      helm: { valuesFiles: ['apps/values.yaml', 'apps/live/values.yaml'], valuesFrom: [from('by-hand')] },
    });
    expect(tracks['in-git-chart'].spec.helm.valuesFiles).toEqual(['../../apps/values.yaml']);
    const left = units.filter(({ converted }) => !converted);
    expect(left.map(({ name }) => name).sort()).toEqual(['inner', 'second', 'with-variable']);
    for (const { notes } of left) expect(notes[0]).toMatch(/a generator renames/);
  });

  test("decrypts with the controller's age keys, and knows which variables an encrypted Secret lacks", async () => {
    const { encrypt } = await ageKeys();
    const decryption = { provider: 'sops' };
    const flag = {
      op: 'add',
      path: '/spec/template/spec/containers/0/args/-',
      value: '--sops-age-secret=age',
    };
    const reading = (name) => ({
      targetNamespace: name,
      postBuild: { substituteFrom: [{ kind: 'Secret', name }] },
    });
    const { tracks, code, stdout, written } = await convert({
      'cluster/all.yaml': toYaml(
        manifest('fluxcd.controlplane.io/v1/FluxInstance', inFlux('flux'), {
          spec: { kustomize: { patches: [{ target: { kind: 'Deployment' }, patch: toYaml([flag]) }] } },
        }),
        ks('app', reading('private')),
        ks('unknown', reading('by-hand')),
        ks('filled', reading('copy')),
        ks('secrets', { path: 'secrets', decryption }),
      ),
      'plain/a.yaml': toYaml(configMap(inFlux('a'), { script: 'curl ${DOMAIN} ${UNSET}' })),
      'secrets/b.yaml': toYaml(manifest('Secret', inFlux('copy'))),
      'secrets/a.yaml': await encrypt(
        toYaml(secret(inFlux('private'), { DOMAIN: 'hidden-domain' })),
        'file.yaml',
        '--encrypted-regex=^data$',
      ),
    });
    expect(code, stdout).toBe(0);
    expect(tracks.secrets.spec.decryption).toEqual({ secretName: 'age', secretNamespace: 'flux-system' });
    expect([tracks.app, tracks.unknown, tracks.filled].map(({ spec }) => spec.substitute.values)).toEqual([
      { UNSET: '' },
      undefined,
      undefined,
    ]);
    expect(written).not.toMatch(/hidden-|enc[\da-f]{13}/);
  });

  test('leaves an object of several units to the track that is applied first', async () => {
    const { tracks, unit, cwd } = await convert({
      'cluster/all.yaml': toYaml(
        ks('app', {
          path: 'app',
          dependsOn: [{ name: 'base' }],
          postBuild: { substitute: { NAME: 'shop' } },
        }),
        ks('base', { path: 'base' }),
        ks('other', { path: 'other' }),
        ks('rival', { path: 'rival' }),
        ...['one', 'two'].map((name) =>
          ks(name, { path: 'unknown', postBuild: { substituteFrom: [{ kind: 'Secret', name }] } }),
        ),
      ),
      'app/all.yaml': toYaml(manifest('Namespace', '${NAME}'), manifest('Namespace', 'own')),
      'base/all.yaml': toYaml(manifest('Namespace', 'shop')),
      'other/all.yaml': toYaml(manifest('Namespace', { name: 'team', labels: { team: 'a' } })),
      'unknown/all.yaml': toYaml(manifest('Namespace', { name: '${NAME}', labels: { app: '${APP}' } })),
      'rival/all.yaml': toYaml(manifest('Namespace', 'team')),
    });
    const { stdout } = await callGittrack(['render', tracks.app.file, '--path', '.', '--offline'], { cwd });
    expect(objectsIn(stdout).map(({ metadata }) => metadata.name)).toEqual(['own']);
    expect([unit('one').converted, unit('two').converted]).toEqual([true, true]);
    expect(['app', 'base', 'other', 'rival'].map(unit)).toMatchObject([
      {
        converted: true,
        notes: [expect.stringMatching(/base and the .*app each deploy Namespace shop, so a patch/)],
      },
      { converted: true, notes: [] },
      { converted: false, notes: [expect.stringMatching(/only one track/)] },
      { converted: false, notes: [expect.stringMatching(/only one track/)] },
    ]);
  });

  test.for([
    ['gives each its namespace and patches', 'last', 202],
    ['fails as a whole one does, for a name in two parts', 'app-0', undefined],
  ])('a build in parts of a long list of units %s', async ([, last, count]) => {
    const names = [...Array.from({ length: 201 }, (_, index) => `app-${index}`), last];
    const files = names.map((name, index) => [
      `${index}.yaml`,
      toYaml(helmRelease(name, { chart: chartFrom('charts', 'web') })),
    ]);
    const patch = toYaml([{ op: 'add', path: '/spec/suspend', value: true }]);
    const { tracks, stderr } = await convert({
      ...Object.fromEntries(files.map(([name, text]) => [`cluster/${name}`, text])),
      'cluster/charts.yaml': toYaml(CHARTS),
      'cluster/kustomization.yaml': kustomizationFile({
        resources: ['charts.yaml', ...files.map(([name]) => name)],
        namespace: 'shop',
        patches: [{ target: { kind: 'HelmRelease' }, patch }],
      }),
    });
    const patched = Object.values(tracks).filter(
      ({ spec }) => spec.suspend && spec.defaultNamespace === 'shop',
    );
    expect([patched.length, /do not build/.test(stderr)]).toEqual([count ?? 0, !count]);
  });

  test('reads a plain folder as a build does', async () => {
    const map = (name, annotations = {}) => toYaml(configMap(inFlux(name, { annotations })));
    const folders = {
      files: { 'a.yaml': map('a'), 'inner/b.yml': map('b') },
      listed: { 'kustomization.yaml': 'resources: [./a.yaml]', 'a.yaml': map('a'), 'b.yaml': 'kind: [' },
      absent: { 'kustomization.yaml': 'resources: [b.yaml]', 'a.yaml': map('a') },
      twice: { 'a.yaml': map('a'), 'b.yaml': map('a') },
      nested: { 'a.yaml': map('a'), 'inner/kustomization.yaml': 'resources: [../a.yaml]' },
      nameless: { 'a.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: {}' },
    };
    const files = Object.entries(folders).flatMap(([folder, own]) =>
      Object.entries(own).map(([name, text]) => [`${folder}/${name}`, text]),
    );
    // A change that matches nothing makes kustomize run.
    const built = { images: [{ name: 'none', newTag: 'a' }] };
    const { unit } = await convert({
      ...Object.fromEntries(files),
      'cluster/all.yaml': toYaml(
        ...Object.keys(folders).flatMap((path) => [
          ks(path, { path }),
          ks(`${path}-built`, { path, ...built }),
        ]),
      ),
    });
    const outcomes = (suffix) => Object.keys(folders).map((name) => unit(name + suffix).converted);
    expect([outcomes(''), outcomes('-built')]).toEqual(
      Array(2).fill([true, true, false, false, false, false]),
    );
  });

  test('gives the same tracks where it builds only some files of a large folder', async () => {
    const values = [
      ...['yes', 'Off', '[n]', '{on: 1}', '2027-01-04', '12345678901234567890', '&a b'],
      ...[
        '0400',
        '0o17',
        '0x1f',
        '1_000',
        '1e3',
        '1.0',
        '1:30',
        '~',
        '{}',
        '[]',
        '""',
        '"yes"',
        '|\n      a\n',
      ],
    ];
    const releases = Array.from({ length: 60 }, (_, index) => [
      `cluster/app-${index}.yaml`,
      toYaml(hr(`app-${index}`, { values: { a: 'VALUE' } })).replace(/"?VALUE"?/, values[index] ?? '1'),
    ]);
    const files = {
      ...Object.fromEntries(releases),
      'cluster/README.md': '',
      'cluster/inner/kustomization.yaml': 'namespace: flux-system\nresources: [all.yaml]',
      'cluster/inner/all.yaml': toYaml(merge(CHARTS, { metadata: { namespace: 'other' } })),
    };
    const resources = ['inner', ...releases.map(([name]) => path.basename(name))];
    const [partly, whole] = await Promise.all([
      convert(files),
      convert({ ...files, 'cluster/kustomization.yaml': toYaml({ resources }) }),
    ]);
    expect([partly.code, partly.units.length], partly.stderr).toEqual([0, 60]);
    expect(partly.tracks).toEqual(whole.tracks);
  });

  test('keeps the new folder from a track that would take it in', async () => {
    const { tracks, unit } = await convert({
      ...PLAIN,
      'cluster/all.yaml': toYaml(ks('all', { path: './' })),
      'gittrack/to-finish/a.yaml': toYaml(hr('stray')),
    });
    expect([tracks.all.spec.exclude, unit('all').notes, unit('stray')]).toEqual([
      ['gittrack'],
      [expect.stringMatching(/commit them only once/)],
      undefined,
    ]);
  });

  test('gives the root track the credentials and the signers of a source that no other track reads', async () => {
    const spec = {
      url: URL,
      ref: { branch: 'main' },
      secretRef: { name: 'login' },
      verify: { secretRef: { name: 'signers' } },
    };
    const { tracks } = await convert({
      'cluster/all.yaml': toYaml(
        source('GitRepository', inFlux('flux-system'), spec),
        ks('flux-system', { path: 'cluster' }),
        CHARTS,
        hr('web'),
      ),
    });
    expect([Object.keys(tracks), tracks['from-flux'].spec]).toMatchObject([
      ['from-flux', 'web-chart'],
      {
        deployKey: { secretName: 'login' },
        verify: { secretName: 'signers', secretNamespace: 'flux-system' },
      },
    ]);
  });

  test('starts from a folder that has encrypted files', async () => {
    const { encrypt } = await ageKeys();
    const { code, stderr, tracks } = await convert({
      'cluster/root.yaml': toYaml(
        ks('flux-system', { path: 'cluster', decryption: { secretRef: { name: 'keys' } } }),
      ),
      'cluster/secret.yaml': await encrypt(
        toYaml(secret(inFlux('a'))),
        'file.yaml',
        '--encrypted-regex=^data$',
      ),
    });
    expect([code, tracks['flux-system']?.spec.decryption.secretName], stderr).toEqual([0, 'keys']);
  });

  test('gives the root track the URL that Flux reads, which the origin may spell for SSH', async () => {
    const { tracks } = await convert(
      {
        ...PLAIN,
        'cluster/all.yaml': toYaml(source('GitRepository', inFlux('flux-system'), { url: URL }), ks('web')),
      },
      '--repository',
      'git@git.example.com:org/fleet.git',
    );
    expect(tracks['from-flux'].spec.repository).toBe(URL);
  });

  test('says that kustomize cannot read a file whose lines end in CR alone', async () => {
    const text = toYaml(CHARTS, hr('web')).replaceAll('\n', '\r');
    const { code, stderr } = await convert({ 'cluster/all.yaml': text });
    expect([code, stderr]).toEqual([1, expect.stringMatching(/all.yaml.*end in CR alone/)]);
  });

  test('keeps names apart, and -n limits the units', async () => {
    const inOther = (namespace, name) =>
      kustomization({ namespace, name }, { path: 'plain', sourceRef: { namespace: 'flux-system' } });
    const { units, tracks } = await convert(
      { ...PLAIN, 'cluster/all.yaml': toYaml(inOther('a-b', 'c'), inOther('a', 'b-c')) },
      '-n',
      'a',
    );
    expect([units.map(({ name }) => name), Object.keys(tracks).sort()]).toEqual([
      ['b-c'],
      [expect.stringMatching(/^a-b-c-\w{6}$/), 'from-flux'],
    ]);
  });

  test('stops where Kustomizations declare each other without end', async () => {
    const next = (name, N) => ks(name, { path: 'loop', postBuild: { substitute: { N } } });
    const { code, stderr } = await convert({
      'cluster/all.yaml': toYaml(next('x', 'xx')),
      'loop/next.yaml': toYaml(next('${N}', '${N}x')),
    });
    expect([code, stderr]).toEqual([1, expect.stringMatching(/more than \d+ deep/)]);
  });
});
