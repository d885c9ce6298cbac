import { canonicalJson, isObject, objectAt, parseJson, type JsonObject } from '../../../internal/json.ts';
import { keyOf } from '../../../internal/kube/meta.ts';
import type { Manifest } from '../../../internal/render/types.ts';
import { encodeData } from '../model/child-data.ts';
import type { Declaration } from '../model/declaration.ts';
import { childName, CRD, groupKind, idOf, NAMESPACE, SECRET, type Identity } from '../model/identity.ts';
import { protectionIn } from '../prune/protection.ts';

/** One object that a track should have a child for. */
export interface Desired extends Declaration {
  manifest: Manifest;
  identity: Identity;
  id: string;
  /** Where a new child goes. An existing one may have another name. */
  childKey: string;
  /** Whether the manifest protects the resource from deletion. */
  protected: boolean;
  /** The objects of a lower wave are applied first. */
  wave: number;
}

const WAVES = new Map([
  [NAMESPACE, 0],
  [CRD, 0],
  // The server checks a binding against its role, so that nobody grants more than they hold.
  ['Role.rbac.authorization.k8s.io', 1],
  ['ClusterRole.rbac.authorization.k8s.io', 1],
  // Its target's replicas are left alone only once it exists.
  ['HorizontalPodAutoscaler.autoscaling', 1],
  // These would refuse the other objects of their commit for as long as their backend is not up.
  ['MutatingWebhookConfiguration.admissionregistration.k8s.io', 4],
  ['ValidatingWebhookConfiguration.admissionregistration.k8s.io', 4],
  ['ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io', 4],
]);

function waveOf(identity: Identity, { type }: JsonObject): number {
  // The cluster deletes a token whose ServiceAccount does not exist.
  if (groupKind(identity) === SECRET && type === 'kubernetes.io/service-account-token') return 3;
  return WAVES.get(groupKind(identity)) ?? 2;
}

export function objectOf(manifest: Manifest): JsonObject {
  const object = parseJson(manifest.json);
  return isObject(object) ? object : {};
}

/** What may be seen of a Secret. It lists what stays, since a misspelt or misplaced field may hold values too. */
function withoutValues({ apiVersion, kind, type, immutable, metadata }: JsonObject): JsonObject {
  const { name, namespace, labels, annotations } = objectAt(metadata);
  return { apiVersion, kind, type, immutable, metadata: { name, namespace, labels, annotations } };
}

export function desire(
  manifest: Manifest,
  identity: Identity,
  serviceAccount: string | undefined,
  valuesRevisionOf: (id: string, secret: string) => string,
): Desired {
  const declared = objectOf(manifest);
  const object = {
    ...declared,
    metadata: { ...objectAt(declared, 'metadata'), namespace: identity.namespace },
  };
  const json = manifest.namespace === identity.namespace ? manifest.json : canonicalJson(object);
  const secret = groupKind(identity) === SECRET ? json : undefined;
  const id = idOf(identity);
  return {
    manifest,
    identity,
    id,
    childKey: keyOf({ namespace: identity.namespace, name: childName(identity) }),
    protected: protectionIn(object) !== undefined,
    wave: waveOf(identity, object),
    secret,
    spec: {
      name: identity.name,
      kind: identity.kind,
      data: encodeData(secret ? canonicalJson(withoutValues(object)) : json),
      valuesRevision: secret && valuesRevisionOf(id, secret),
      serviceAccount,
    },
  };
}
