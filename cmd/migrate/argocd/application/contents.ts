// What an Application deploys, and how a track leaves Argo CD's own objects out of that.
import { type Identity, identityOf, objectOf } from '../../../../controllers/engine/index.ts';
import { at, type JsonObject, listAt, stringAt } from '../../../../internal/json.ts';
import { inParallel } from '../../../../internal/parallel.ts';
import type { Manifest } from '../../../../internal/render/types.ts';
import { BUILT_IN } from '../../../diff/base/kinds.ts';
import { leavingOut } from '../../manifests.ts';
import { SECRET_TYPE } from '../installation/installation.ts';
import type { Job } from '../job.ts';
import { ARGO_GROUP, IMAGE_UPDATER } from '../schemas.ts';

export interface Content {
  identity: Identity;
  /** Empty where only its name is known. */
  object: JsonObject;
  /** Set on an Application or ApplicationSet that a chart makes from its values. */
  isGenerated?: boolean;
  isHook?: boolean | undefined;
}

const PART_OF = 'app.kubernetes.io/part-of';
const KINDS = ['Application', 'ApplicationSet', 'AppProject'];
const SETTINGS = 'argocd-(.*-)?cm';
const labelOf = ({ object }: Content, key: string) => stringAt(object, 'metadata', 'labels', key);

/** Each test, and the same as a target for kustomize. */
const ARGO_OBJECTS: [(content: Content) => boolean, JsonObject][] = [
  [
    ({ identity: { group, kind } }) => group === ARGO_GROUP && KINDS.includes(kind),
    { group: ARGO_GROUP, kind: KINDS.join('|') },
  ],
  [({ identity: { group } }) => group === IMAGE_UPDATER.group, IMAGE_UPDATER],
  [(content) => labelOf(content, PART_OF) === 'argocd', { labelSelector: `${PART_OF}=argocd` }],
  [(content) => labelOf(content, SECRET_TYPE) !== undefined, { labelSelector: SECRET_TYPE }],
  [
    ({ identity: { kind, name } }) => kind === 'ConfigMap' && new RegExp(`^${SETTINGS}$`).test(name),
    { kind: 'ConfigMap', name: SETTINGS },
  ],
];

export const isOfArgo = (content: Content) => ARGO_OBJECTS.some(([test]) => test(content));

/** @param contents Unset, they may be any of Argo CD's objects. */
export function withoutArgo(contents: Content[] | undefined): JsonObject[] {
  return ARGO_OBJECTS.filter(([test]) => contents?.some(test) ?? true).map(([, target]) =>
    leavingOut(target),
  );
}

export function contentsOf({ live, app }: Job, manifests: Manifest[]): Content[] {
  const objects = manifests.map(objectOf);
  const clusterKinds = objects
    .filter(
      (object) => object.kind === 'CustomResourceDefinition' && at(object, 'spec', 'scope') === 'Cluster',
    )
    .map((crd) => at(crd, 'spec', 'names', 'kind'));
  return manifests.map(
    ({ apiVersion, kind, namespace = app.spec.destination.namespace, name, isHook }, index) => {
      const isNamespaced =
        (live?.catalog ?? BUILT_IN).find(apiVersion, kind)?.namespaced ??
        !(clusterKinds.includes(kind) || /^Cluster[A-Z]/.test(kind));
      return {
        identity: identityOf(apiVersion, kind, isNamespaced ? namespace : undefined, name),
        object: objects[index] ?? {},
        isHook,
      };
    },
  );
}

/** What the Application's status lists, without hooks. */
export function identitiesInStatus(status: Job['app']['status']): Identity[] {
  return listAt(status, 'resources')
    .filter((resource) => at(resource, 'hook') !== true)
    .map((resource) => {
      const [group = '', kind = '', namespace, name = ''] = ['group', 'kind', 'namespace', 'name'].map(
        (key) => stringAt(resource, key),
      );
      return { group, kind, namespace: namespace || undefined, name };
    });
}

/** It reads only the objects that may be Argo CD's, for their labels. */
export function deployedBy({ live, app, argo, cluster }: Job): Promise<Content[]> {
  return inParallel(identitiesInStatus(app.status), async (identity) => {
    const mayBeOfArgo = identity.namespace === argo.namespace || identity.name.includes('argo');
    const isKnown = isOfArgo({ identity, object: {} });
    return {
      identity,
      object: (mayBeOfArgo && !isKnown && !cluster.secretName && (await live?.find(identity))) || {},
    };
  });
}
