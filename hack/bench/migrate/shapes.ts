// Repositories of Argo CD and Flux. Each unit has a folder of its own, or a release, and starts from `clusters/prod`.
import type { JsonObject } from '../../../internal/json.ts';
import { toYaml } from '../../../internal/render/manifests/yaml.ts';

export const REPOSITORY = 'https://git.example.com/org/deploy.git';
export const START = 'clusters/prod';

/** The objects of each file. */
type Files = Record<string, JsonObject[]>;

export interface Shape {
  title: string;
  tool: 'argocd' | 'flux';
  shared?: Files;
  /** Set where a kustomization lists the units' files, and gives them this namespace. */
  namespace?: string;
  unit: (name: string) => Files;
}

export const textOf = (objects: JsonObject[]) => objects.map((one) => toYaml(one)).join('---\n');

const object = (apiVersion: string, kind: string, metadata: JsonObject, spec: JsonObject) => ({
  apiVersion,
  kind,
  metadata,
  spec,
});

function workload(folder: string, name: string, domain = 'example.com'): Files {
  const labels = { app: name };
  const env = [{ name: 'HOST', value: `${name}.${domain}` }];
  const containers = [{ name: 'main', image: 'registry.example.com/app:1.0.0', env }];
  const template = { metadata: { labels }, spec: { containers } };
  return {
    [`${folder}/deployment.yaml`]: [
      object('apps/v1', 'Deployment', { name }, { replicas: 1, selector: { matchLabels: labels }, template }),
    ],
    [`${folder}/service.yaml`]: [
      object('v1', 'Service', { name }, { selector: labels, ports: [{ port: 80 }] }),
    ],
  };
}

export const kustomization = (folder: string, content: JsonObject): Files => ({
  [`${folder}/kustomization.yaml`]: [
    { apiVersion: 'kustomize.config.k8s.io/v1beta1', kind: 'Kustomization', ...content },
  ],
});

const listed = (folder: string, name: string, domain?: string) => ({
  ...workload(folder, name, domain),
  ...kustomization(folder, { resources: ['deployment.yaml', 'service.yaml'] }),
});

const patches = [
  { target: { kind: 'Deployment' }, patch: toYaml([{ op: 'replace', path: '/spec/replicas', value: 3 }]) },
];

const overlay = (name: string) => ({
  ...listed(`apps/${name}/base`, name),
  ...kustomization(`apps/${name}/prod`, {
    resources: ['../base'],
    namespace: name,
    images: [{ name: 'registry.example.com/app', newTag: '1.2.0' }],
    patches,
  }),
});

const ARGO = 'argoproj.io/v1alpha1';
const destinationOf = (namespace: string) => ({ server: 'https://kubernetes.default.svc', namespace });

function application(name: string, path: string, project = 'default'): Files {
  const spec = {
    project,
    source: { repoURL: REPOSITORY, targetRevision: 'main', path },
    destination: destinationOf(name),
    syncPolicy: { automated: { prune: true, selfHeal: true } },
  };
  return { [`${START}/${name}.yaml`]: [object(ARGO, 'Application', { name, namespace: 'argocd' }, spec)] };
}

function project(name: string): Files {
  const spec = { sourceRepos: [REPOSITORY], destinations: [destinationOf(name)] };
  return {
    [`${START}/projects/${name}.yaml`]: [object(ARGO, 'AppProject', { name, namespace: 'argocd' }, spec)],
  };
}

const inFlux = (name: string) => ({ name, namespace: 'flux-system' });

function fluxKustomization(name: string, path: string, more: JsonObject = {}): Files {
  const sourceRef = { kind: 'GitRepository', name: 'flux-system' };
  const spec = { interval: '10m', prune: true, sourceRef, path, ...more };
  return {
    [`${START}/${name}.yaml`]: [
      object('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', inFlux(name), spec),
    ],
  };
}

function helmRelease(name: string): Files {
  const sourceRef = { kind: 'HelmRepository', name: 'charts' };
  const spec = {
    interval: '10m',
    targetNamespace: name,
    chart: { spec: { chart: 'web', version: '1.x', sourceRef } },
    values: { replicas: 2, ingress: { host: `${name}.example.com` } },
  };
  return {
    [`${START}/${name}.yaml`]: [object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', inFlux(name), spec)],
  };
}

export const SHAPES: Shape[] = [
  {
    title: 'Applications on plain folders',
    tool: 'argocd',
    unit: (name) => ({ ...application(name, `apps/${name}`), ...workload(`apps/${name}`, name) }),
  },
  {
    title: 'Applications on overlays',
    tool: 'argocd',
    unit: (name) => ({ ...application(name, `apps/${name}/prod`), ...overlay(name) }),
  },
  {
    title: 'Applications with their own projects',
    tool: 'argocd',
    unit: (name) => ({
      ...application(name, `apps/${name}`, name),
      ...project(name),
      ...workload(`apps/${name}`, name),
    }),
  },
  {
    title: 'Applications in one kustomization',
    tool: 'argocd',
    namespace: 'argocd',
    unit: (name) => ({ ...application(name, `apps/${name}`), ...workload(`apps/${name}`, name) }),
  },
  {
    title: 'Kustomizations on lists of files',
    tool: 'flux',
    unit: (name) => ({ ...fluxKustomization(name, `./apps/${name}`), ...listed(`apps/${name}`, name) }),
  },
  {
    title: 'Kustomizations with patches and variables',
    tool: 'flux',
    shared: {
      [`${START}/settings.yaml`]: [
        {
          apiVersion: 'v1',
          kind: 'ConfigMap',
          metadata: inFlux('settings'),
          data: { DOMAIN: 'example.com' },
        },
      ],
    },
    unit: (name) => ({
      ...fluxKustomization(name, `./apps/${name}`, {
        targetNamespace: name,
        patches,
        postBuild: { substituteFrom: [{ kind: 'ConfigMap', name: 'settings' }] },
      }),
      ...listed(`apps/${name}`, name, '${DOMAIN}'),
    }),
  },
  {
    title: 'HelmReleases',
    tool: 'flux',
    shared: {
      [`${START}/charts.yaml`]: [
        object('source.toolkit.fluxcd.io/v1', 'HelmRepository', inFlux('charts'), {
          url: 'https://charts.example.com',
        }),
      ],
    },
    unit: helmRelease,
  },
];
