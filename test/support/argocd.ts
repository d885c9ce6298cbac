// Objects in the shapes of Argo CD. None of its controllers runs, so `deployAsArgo` leaves what one would.
import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { untilEstablished } from '../../hack/control-plane/crds.ts';
import { crd, deployment, manifest, merge, ref, service, toYaml } from './manifests.ts';

const API = 'argoproj.io/v1alpha1';
export const FINALIZER = 'resources-finalizer.argocd.argoproj.io';
export const SKIP = 'argocd.argoproj.io/skip-reconcile';
export const HERE = 'https://kubernetes.default.svc';
export const AUTOMATED = { automated: { prune: true, selfHeal: true } };

export const argoRef = (kind: string, namespace: string, name?: string) =>
  ref(`${API}/${kind}`, namespace, name);

const metaOf = (name) => ({ namespace: 'argocd', ...(typeof name === 'string' ? { name } : name) });

export const application = (name, spec) =>
  manifest(
    `${API}/Application`,
    { finalizers: [FINALIZER], ...metaOf(name) },
    {
      spec: merge(
        { project: 'default', destination: { server: HERE, namespace: 'shop' }, syncPolicy: AUTOMATED },
        spec,
      ),
    },
  );

/** @param template An Application, with parameters. */
export const applicationSet = (name, generators, { metadata, spec }, more = {}) =>
  manifest(`${API}/ApplicationSet`, metaOf(name), {
    spec: { generators, template: { metadata: { name: metadata.name }, spec }, ...more },
  });

export const appProject = (name, spec) =>
  manifest(`${API}/AppProject`, metaOf(name), {
    spec: { sourceRepos: ['*'], destinations: [{ server: '*', namespace: '*' }], ...spec },
  });

/** An Application's status is no subresource. */
export async function installArgoCrds(cluster) {
  const crds = ['Application', 'ApplicationSet', 'AppProject'].map((kind) => {
    const definition = crd(kind, { group: 'argoproj.io' });
    const [version] = definition.spec.versions;
    return merge(definition, { spec: { versions: [{ ...version, name: 'v1alpha1', subresources: {} }] } });
  });
  await cluster.kubectl(['apply', '-f', '-'], toYaml(...crds));
  await untilEstablished(
    cluster,
    crds.map(({ metadata }) => `crd/${metadata.name}`),
  );
}

/** Applies the objects client-side with the tracking annotation, and the Application with them in its status. */
export async function deployAsArgo(cluster, app, objects) {
  const resources = objects.map(
    ({ apiVersion, kind, metadata: { name, namespace = app.spec.destination.namespace } }) => ({
      group: apiVersion.replace(/\/?v\w+$/, ''),
      kind,
      namespace,
      name,
    }),
  );
  const tracked = resources.map(({ group, kind, namespace, name }, index) =>
    merge(objects[index], {
      metadata: {
        namespace,
        annotations: {
          'argocd.argoproj.io/tracking-id': `${app.metadata.name}:${group}/${kind}:${namespace}/${name}`,
        },
      },
    }),
  );
  await cluster.kubectl(['apply', '--field-manager=argocd-controller', '-f', '-'], toYaml(...tracked));
  return cluster.client.apply({ ...app, status: { resources } });
}

/** What the guide's reader has: an Application `gazette` that has deployed the folder of that name. */
export async function argoForGuide({ cluster, url, cwd, type }) {
  const objects = [deployment('gazette'), service('gazette')];
  mkdirSync(path.join(cwd, 'gazette'));
  writeFileSync(path.join(cwd, 'gazette/all.yaml'), toYaml(...objects));
  await Promise.all([
    type('git add . && git commit -m gazette && git push origin main'),
    installArgoCrds(cluster),
    ...['argocd', 'gazette'].map((name) => cluster.client.create(manifest('Namespace', name))),
  ]);
  const source = { repoURL: url, targetRevision: 'main', path: 'gazette' };
  await deployAsArgo(
    cluster,
    application('gazette', { source, destination: { namespace: 'gazette' } }),
    objects,
  );
  return {};
}
