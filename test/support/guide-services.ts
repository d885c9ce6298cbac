// What some guides need besides a cluster and a repository. Each stands in for an address that the page shows.
import { cpSync, writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { kubeconfigText } from '../../hack/control-plane/contexts.ts';
import { startController } from '../../hack/processes/controller-process.ts';
import { terminate } from '../../hack/processes/processes.ts';
import { borrowControlPlane } from './pool/borrow.ts';
import { eventually } from '../../hack/eventually.ts';
import { argoForGuide } from './argocd.ts';
import { chartFiles, filesUnder, folderWith, startFileServer, startRegistry, tool } from './charts.ts';
import {
  applyAsFlux,
  chartFrom,
  deployAsFlux,
  helmRelease,
  installFluxCrds,
  kustomization,
  source,
} from './flux.ts';
import { makeHealthy, runJobs } from './hooks.ts';
import { configMap, manifest, ref, toYaml } from './manifests.ts';
import { startReceiver } from './receivers.ts';

const NOTES_SECRET = `{{- $live := lookup "v1" "Secret" .Release.Namespace .Release.Name }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
data:
  databasePassword: {{ required "set database.password" .Values.database.password | b64enc }}
  sessionKey: {{ dig "data" "sessionKey" (randAlphaNum 32 | b64enc) $live }}
`;

const NOTES_DEPLOYMENT = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: { app: notes }
  template:
    metadata:
      labels: { app: notes }
    spec:
      containers:
        - { name: notes, image: "example.com/notes:{{ .Chart.Version }}" }
`;

const NOTES_SETUP = `apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-setup
  annotations:
    helm.sh/hook: pre-install
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - { name: setup, image: "example.com/notes:{{ .Chart.Version }}" }
`;

const notesChart = (version: string) =>
  chartFiles(
    'notes',
    { secret: NOTES_SECRET, deployment: NOTES_DEPLOYMENT, setup: NOTES_SETUP },
    { version, values: { replicas: 1, database: {} } },
  );

/** There is no kubelet, so a Job ends at once: badly if its command has `exit 1`. */
const outcomeOf = ({ spec }) =>
  spec.template.spec.containers[0].command?.join(' ').includes('exit 1') ? 'Failed' : 'Complete';

const notesServedFor =
  (namespace: string) =>
  async ({ cluster, atEnd }) => {
    const site = await startFileServer();
    atEnd(site.stop);
    atEnd((await runJobs(cluster, namespace, outcomeOf)).stop);
    for (const version of ['1.0.0', '1.1.0', '2.0.0']) await site.publish(notesChart(version));
    return { 'https://charts.example.com': site.url };
  };

/** By the page's path. Each returns the real address for each one that the page shows. */
export const GUIDE_SERVICES = {
  'sources/helm.md': notesServedFor('notes'),
  'switching/migrate.md': notesServedFor('diary'),
  'switching/from-argocd.md': argoForGuide,

  async 'operating/self-management.md'({ cluster }) {
    const repository = await cluster.createRepository(filesUnder('config/chart'));
    await repository.git('push', 'origin', 'HEAD:refs/tags/v0.3.0');
    expect((await cluster.runGittrack(['install'])).code).toBe(0);
    return { 'https://git.example.com/org/gittrack.git': repository.url };
  },

  async 'operating/fleets.md'({ cluster, kubeconfig, atEnd }) {
    const target = await borrowControlPlane({});
    const { child } = await startController(target, [], () => undefined);
    atEnd(() => terminate(child, 'SIGKILL').then(() => target.stop()));
    const contexts = [
      { ...cluster.client.access, name: 'hub' },
      { ...target.client.access, name: 'eu-1' },
    ];
    writeFileSync(kubeconfig, kubeconfigText(contexts));
    return {};
  },

  async 'switching/from-flux.md'({ cluster, url, cwd, type, atEnd }) {
    const site = await startFileServer();
    atEnd(site.stop);
    const archive = await site.publish(
      chartFiles('notes', { secret: NOTES_SECRET, deployment: NOTES_DEPLOYMENT }),
    );
    const [namespace, values] = ['atlas', { replicas: 2, database: { password: 'from-git' } }];
    const repository = source(
      'GitRepository',
      { name: 'atlas', namespace },
      { url, ref: { branch: 'main' } },
    );
    const app = kustomization(
      { name: 'atlas', namespace },
      { path: 'atlas', targetNamespace: namespace, sourceRef: { name: 'atlas' } },
    );
    // With no kubelet, no Deployment gets healthy.
    const release = helmRelease('notes', {
      chart: chartFrom('charts', 'notes', { version: '1.0.0' }),
      upgrade: { disableWait: true },
      values,
    });
    const files = folderWith({
      'clusters/production/atlas.yaml': toYaml(repository, app),
      'atlas/all.yaml': toYaml(
        configMap('pages'),
        source('HelmRepository', 'charts', { url: site.url }),
        release,
      ),
    });
    cpSync(files, cwd, { recursive: true });
    await Promise.all([
      type('git add . && git commit -m atlas && git push origin main'),
      installFluxCrds(cluster),
      cluster.client.create(manifest('Namespace', namespace)),
    ]);
    await applyAsFlux(cluster, [repository, app]);
    await deployAsFlux(cluster, app, cwd);
    await tool(
      'helm',
      ['install', 'notes', archive, '--values=-', '-n', namespace, '--kubeconfig', cluster.kubeconfig],
      { input: toYaml(values) },
    );
    return { 'https://charts.example.com': site.url };
  },

  async 'deploying/promotion.md'({ cluster, cwd, atEnd }) {
    const registry = await startRegistry();
    atEnd(registry.stop);
    const build = folderWith({ '1.0.0': 'works', '1.1.0': 'fails its test' });
    for (const tag of ['1.0.0', '1.1.0'])
      await tool('oras', ['push', '--oci-layout', `${cwd}/build:${tag}`, tag], { cwd: build });
    const testOf = ({ spec }) =>
      spec.template.spec.containers[0].image.includes(':1.1.0@') ? 'Failed' : 'Complete';
    for (const namespace of ['staging', 'production']) {
      atEnd((await runJobs(cluster, namespace, testOf)).stop);
      const web = ref('Deployment', namespace, 'web');
      // It may be gone already.
      atEnd(
        await cluster.client.watch(ref('Deployment', namespace), (_, { metadata, status }) => {
          if (status.observedGeneration !== metadata.generation)
            makeHealthy(cluster, web).catch(() => undefined);
        }),
      );
    }
    return { 'registry.example.com': registry.host, 'oras cp': 'oras cp --to-plain-http' };
  },

  async 'deploying/hooks.md'({ cluster, atEnd }) {
    atEnd((await runJobs(cluster, 'orders', outcomeOf)).stop);
    return {};
  },

  async 'operating/notifications.md'({ atEnd }) {
    const slack = await startReceiver(() => ({ status: 200 }), atEnd);
    const titles = () => slack.requests.map(({ body }) => body.text);
    atEnd(() =>
      eventually(() => expect(titles()).toEqual(['Failed: support/web', 'Recovered: support/web'])),
    );
    return { 'https://hooks.slack.com': slack.url };
  },

  // The controller reaches test/support/clouds, which knows a repository by its name.
  'sources/cloud-identity.md': ({ url }) => ({ '_git/deploy': `_git/${url.split('/').at(-1)}` }),

  async 'sources/kustomize.md'({ cloneNewRepository }) {
    return { 'https://git.example.com/org/platform.git': await cloneNewRepository('platform') };
  },

  async 'sources/git.md'({ atEnd }) {
    const registry = await startRegistry();
    atEnd(registry.stop);
    return { 'oci://registry.example.com': registry.url };
  },
};
