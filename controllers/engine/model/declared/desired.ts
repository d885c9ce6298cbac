import type { ChildSpec } from '../../../../api/v1alpha1/child.ts';
import { parsePointer, withValue } from '../../../../internal/json-path.ts';
import {
  canonicalJson,
  isObject,
  type Json,
  type JsonObject,
  objectAt,
  parseJson,
} from '../../../../internal/json.ts';
import { keyOf } from '../../../../internal/kube/meta.ts';
import { valuesAt } from '../../../../internal/render/manifests/hidden.ts';
import type { Manifest } from '../../../../internal/render/types.ts';
import { firstFew } from '../../../../internal/text.ts';
import { decodeDataOrEmpty, encodeData } from '../child-data.ts';
import type { Declaration } from '../declaration.ts';
import type { Hook } from '../hooks.ts';
import { childName, CRD, groupKind, type Identity, idOf, NAMESPACE, SECRET } from '../identity.ts';
import { Inventory } from '../inventory.ts';
import { protectionIn } from '../lifetime/protection.ts';

/** One object that a track should have a child for. */
export interface Desired extends Declaration {
  manifest: Manifest;
  identity: Identity;
  id: string;
  /** Where a new child goes. An existing one may have another name. */
  childKey: string;
  /** Whether the manifest protects the resource from deletion. */
  protected: boolean;
  /** The objects of a lower wave are applied first, and must be healthy. */
  wave: number;
  /** Within a wave, the kinds of a lower rank are applied first. */
  rank: number;
}

/** What a Secret's child depends on, besides its manifest. */
export interface SecretHistory {
  valuesRevisionOf: (id: string, secret: string, losesPassword?: boolean) => string;
  inventory: Inventory;
}

export interface DesiredHook extends Desired {
  hook: Hook;
  /** The ordinary object of the same name, whose resource the hook uses. */
  object?: Desired;
}

const RANKS = new Map([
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

function rankOf(identity: Identity, { type }: JsonObject): number {
  // The cluster deletes a token whose ServiceAccount does not exist.
  if (groupKind(identity) === SECRET && type === 'kubernetes.io/service-account-token') return 3;
  return RANKS.get(groupKind(identity)) ?? 2;
}

export function objectOf(manifest: Manifest): JsonObject {
  const object = parseJson(manifest.json);
  return isObject(object) ? object : {};
}

/** What the controller and the plan read from a child, and so cannot do without. */
const POLICY_KEY =
  /^\/metadata\/\w+\/(faros\.pusher\.com|helm\.sh|argocd\.argoproj\.io|kustomize\.toolkit\.fluxcd\.io)~1/;

/** What may be seen of a Secret. It lists what stays, since a misspelt or misplaced field may hold values too. */
function withoutValues(
  { apiVersion, kind, type, immutable, metadata }: JsonObject,
  { hidden = [], passedOn = [], derived = [] }: Manifest,
  stored: string | undefined,
  isHook: boolean,
): string {
  const { name, namespace, labels, annotations } = objectAt(metadata);
  const shown: Json = {
    apiVersion,
    kind,
    type,
    immutable,
    metadata: { name, namespace, labels, annotations },
  };
  // What another track passed on is in plain text there. It can turn secret at any time, which must change no manifest.
  const keeping = (staying: string[]) => {
    const rest = hidden
      .filter((pointer) => !POLICY_KEY.test(pointer) && ![...passedOn, ...staying].includes(pointer))
      .reduce<Json>(
        (rest, pointer) => withValue(rest, parsePointer(pointer) ?? [], undefined) ?? null,
        shown,
      );
    return encodeData(canonicalJson(rest));
  };
  // Nor may finding a derived field that a child already has. A hook's child may be gone, and a change would run it again.
  if (isHook || derived.length === 0) return keeping(derived);
  const before = decodeDataOrEmpty(stored ?? '');
  return stored === keeping(derived.filter((pointer) => valuesAt(before, [pointer]).length > 0))
    ? stored
    : keeping([]);
}

export function desire(
  manifest: Manifest,
  identity: Identity,
  { wave, ...settings }: Pick<ChildSpec, 'serviceAccount' | 'ignoreFields'> & { wave: number },
  { valuesRevisionOf, inventory }: SecretHistory,
  isHook: boolean,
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
    wave,
    rank: rankOf(identity, object),
    secret,
    spec: {
      name: identity.name,
      kind: identity.kind,
      data: secret
        ? withoutValues(object, manifest, inventory.childrenWithId(id)[0]?.spec.data, isHook)
        : encodeData(json),
      valuesRevision: secret && valuesRevisionOf(id, secret, manifest.losesPassword),
      ...settings,
    },
  };
}

/** The whole manifest, with a Secret's values. */
export const declaredObject = ({ secret, spec }: Pick<Desired, 'secret' | 'spec'>): JsonObject =>
  secret === undefined ? decodeDataOrEmpty(spec.data) : objectAt(parseJson(secret));

export const generatedFields = (fields: string[]) => `the generated ${firstFew(fields)}`;
