// The repository of a small platform, and the commits that give its dashboard something to show.
import { dump } from 'js-yaml';
import { API_VERSION, ResourceAnnotation } from '../../../api/v1alpha1/keys.ts';
import type { JsonObject } from '../../../internal/json.ts';
import type { Files } from '../../git-server.ts';

export const BROKEN_IMAGE = 'example.com/storefront:2.4.0';

const yaml = (...objects: JsonObject[]) =>
  objects.map((object) => dump(object, { noRefs: true })).join('---\n');

const object = (apiVersion: string, kind: string, name: string, fields: JsonObject = {}) => ({
  apiVersion,
  kind,
  metadata: { name },
  ...fields,
});

const configMap = (name: string, data: JsonObject) => yaml(object('v1', 'ConfigMap', name, { data }));

/** A Deployment and its Service. */
function app(name: string, version: string, spec: JsonObject = {}): string {
  const labels = { app: name };
  const containers = [{ name, image: `example.com/${name}:${version}` }];
  const template = { metadata: { labels }, spec: { containers } };
  return yaml(
    object('apps/v1', 'Deployment', name, {
      spec: { replicas: 2, selector: { matchLabels: labels }, template, ...spec },
    }),
    object('v1', 'Service', name, { spec: { selector: labels, ports: [{ port: 80 }] } }),
  );
}

const MIGRATION = object('batch/v1', 'Job', 'migrate', {
  metadata: { name: 'migrate', annotations: { [ResourceAnnotation.hook]: 'PreSync' } },
  spec: {
    template: {
      spec: { restartPolicy: 'Never', containers: [{ name: 'migrate', image: 'example.com/migrate:1' }] },
    },
  },
});

const ARCHIVE = object('v1', 'PersistentVolumeClaim', 'report-archive', {
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '50Gi' } } },
});

export const CHART: Record<string, string> = {
  'Chart.yaml': dump({ apiVersion: 'v2', name: 'gateway', version: '1.8.2' }),
  'templates/gateway.yaml': app('gateway', '{{ .Chart.Version }}'),
};

function tracks(repository: string, charts: string): string {
  const track = (namespace: string, name: string, spec: JsonObject) => ({
    apiVersion: API_VERSION,
    kind: 'GitTrack',
    metadata: { namespace, name },
    spec,
  });
  const fromGit = (namespace: string, name: string, spec: JsonObject = {}) =>
    track(namespace, name, { repository, reference: 'main', subPath: name, interval: '2s', ...spec });
  const after = (...names: string[]) => ({ dependsOn: names.map((name) => ({ name })) });
  return yaml(
    ...['data', 'edge', 'payments', 'store'].map((name) => object('v1', 'Namespace', name)),
    track('edge', 'gateway', { helm: { chart: { repository: charts, name: 'gateway', version: '1.x' } } }),
    fromGit('data', 'reports'),
    fromGit('payments', 'billing', { approval: 'Manual', reference: 'billing' }),
    fromGit('store', 'catalog', { wait: true }),
    fromGit('store', 'storefront', { wait: true, ...after('catalog') }),
    fromGit('store', 'search', after('catalog')),
    fromGit('store', 'checkout', after('storefront')),
    fromGit('store', 'receipts', after('checkout')),
  );
}

export const firstFiles = (repository: string, charts: string): Files => ({
  'platform/tracks.yaml': tracks(repository, charts),
  'reports/app.yaml': app('reports', '3.1.0', { replicas: 1 }),
  'reports/archive.yaml': yaml(ARCHIVE),
  'billing/app.yaml': app('billing', '5.0.2'),
  'billing/rates.yaml': configMap('rates', { currency: 'EUR', vat: '19' }),
  'catalog/app.yaml': app('catalog', '1.12.0'),
  'search/app.yaml': app('search', '0.9.4'),
  'storefront/app.yaml': app('storefront', '2.3.1'),
  'storefront/migrate.yaml': yaml(MIGRATION),
  'storefront/settings.yaml': configMap('storefront', { theme: 'autumn' }),
  'storefront/session.yaml': yaml(
    object('v1', 'Secret', 'session', { stringData: { key: 'only-for-the-demo' } }),
  ),
  'checkout/app.yaml': app('checkout', '4.2.0'),
  'receipts/app.yaml': app('receipts', '1.0.7', { replicas: 1 }),
});

export const BILLING_CHANGE: Files = {
  'billing/app.yaml': app('billing', '5.1.0', { replicas: 3 }),
  'billing/rates.yaml': configMap('rates', { currency: 'EUR', vat: '19', reducedVat: '7' }),
};

export const DROPPED_ARCHIVE: Files = { 'reports/archive.yaml': null };

export const BROKEN_RELEASE: Files = {
  'storefront/app.yaml': app('storefront', '2.4.0', { progressDeadlineSeconds: 2 }),
  'checkout/app.yaml': app('checkout', '4.3.0'),
  'receipts/app.yaml': app('receipts', '1.1.0', { replicas: 1 }),
};

export function logOf(image: string): string[] {
  const start = [`INFO  starting ${image}`, 'INFO  reading the settings'];
  return image === BROKEN_IMAGE
    ? [...start, 'ERROR the setting "paymentUrl" is required since 2.4', 'ERROR exiting with code 1']
    : [...start, 'INFO  listening on :80'];
}
