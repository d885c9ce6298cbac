import type { ChildSpec } from '../../api/v1alpha1/child.ts';
import type { TrackSpec } from '../../api/v1alpha1/track.ts';

/** For each field of a track, a spec that shows it, and the page that says more. A new field does not compile without one. */
export const TRACK_EXAMPLES: Record<keyof TrackSpec, { spec: Partial<TrackSpec>; page?: string }> = {
  repository: { spec: { repository: 'git@git.example.com:org/shop.git' }, page: 'git.md#urls' },
  reference: { spec: { reference: 'refs/tags/v1.0.0' }, page: 'git.md#references' },
  subPath: { spec: { subPath: 'deploy/production' }, page: 'manifests.md' },
  deployKey: {
    spec: { deployKey: { secretName: 'git', key: 'credentials', type: 'HTTPBasicAuth' } },
    page: 'git.md#credentials',
  },
  interval: { spec: { interval: '5m' }, page: 'webhooks.md' },
  suspend: { spec: { suspend: true } },
  prune: { spec: { prune: 'Never' }, page: 'deletion.md' },
  driftPolicy: { spec: { driftPolicy: 'Report' }, page: 'applying.md' },
  include: { spec: { include: ['apps/**'] }, page: 'manifests.md#globs' },
  exclude: { spec: { exclude: ['**/*.example.yaml'] }, page: 'manifests.md#globs' },
  renderer: { spec: { renderer: 'Plain' }, page: 'manifests.md#renderers' },
  helm: {
    spec: { helm: { releaseName: 'shop', valuesFiles: ['production.yaml'], values: { replicas: 3 } } },
    page: 'helm.md',
  },
  kustomize: { spec: { kustomize: { images: [{ name: 'shop', newTag: '1.4.2' }] } }, page: 'kustomize.md' },
  substitute: {
    spec: { substitute: { values: { replicas: '3' }, from: [{ kind: 'ConfigMap', name: 'cluster' }] } },
    page: 'variables.md',
  },
  decryption: { spec: { decryption: { secretName: 'sops-keys' } }, page: 'sops.md' },
  verify: { spec: { verify: { secretName: 'trusted-keys' } }, page: 'signatures.md' },
  generate: {
    spec: {
      generate: {
        directories: ['apps/*'],
        template: {
          apiVersion: 'faros.pusher.com/v1alpha1',
          kind: 'GitTrack',
          metadata: { name: 'app-${name}' },
          spec: { repository: 'https://git.example.com/org/shop.git', reference: 'main', subPath: '${path}' },
        },
      },
    },
    page: 'generators.md',
  },
  ignoreFields: {
    spec: { ignoreFields: [{ target: { kind: 'Deployment', name: 'web' }, paths: ['/spec/replicas'] }] },
    page: 'applying.md',
  },
  healthChecks: {
    spec: {
      wait: true,
      healthChecks: [{ apiVersion: 'example.com/v1', kind: 'Database', current: "status.phase == 'Online'" }],
    },
    page: 'health.md#rules-of-your-own',
  },
  serviceAccountName: { spec: { serviceAccountName: 'deployer' }, page: 'security.md' },
  wait: { spec: { wait: true }, page: 'health.md' },
  timeout: { spec: { wait: true, timeout: '10m' }, page: 'health.md' },
  dependsOn: { spec: { dependsOn: [{ name: 'database' }] }, page: 'health.md#dependencies' },
  validation: { spec: { validation: 'All' }, page: 'gates.md#validation' },
  approval: { spec: { approval: 'Manual' }, page: 'gates.md#approval' },
  windows: {
    spec: {
      windows: [{ kind: 'Allow', schedule: '0 9 * * 1-4', duration: '8h', timeZone: 'Europe/Berlin' }],
    },
    page: 'gates.md#windows',
  },
  rollback: { spec: { wait: true, rollback: 'OnFailure' }, page: 'rollback.md' },
  notify: {
    spec: {
      notify: [
        { type: 'Slack', secretName: 'slack', on: ['Failure', 'Recovery'] },
        { type: 'GitHub', secretName: 'github' },
      ],
    },
    page: 'notifications.md',
  },
  defaultNamespace: { spec: { defaultNamespace: 'shop' } },
  createNamespace: { spec: { defaultNamespace: 'shop', createNamespace: true }, page: 'applying.md' },
  serviceAccountNamespace: {
    spec: { serviceAccountName: 'deployer', serviceAccountNamespace: 'platform' },
    page: 'security.md',
  },
};

export const TRACK_BASE = { repository: 'https://git.example.com/org/shop', reference: 'main' };

export const CHILD_EXAMPLE: ChildSpec = {
  name: 'greeting',
  kind: 'ConfigMap',
  data: btoa('{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"greeting"}}'),
};
