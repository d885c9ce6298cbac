// What another track can give a track: its spec, and the ConfigMaps and Secrets that it renders from.
import { API_VERSION } from '../../../../api/v1alpha1/keys.ts';
import { KINDS } from '../../../../api/v1alpha1/kinds.ts';
import {
  at,
  isObject,
  type Json,
  jsonEqual,
  type JsonObject,
  objectAt,
  parseJson,
} from '../../../../internal/json.ts';
import type { Client } from '../../../../internal/kube/client.ts';
import { find } from '../../../../internal/kube/objects.ts';
import type { Manifest, Rendering } from '../../../../internal/render/types.ts';
import {
  type ClusterReference,
  defaultNamespaceOf,
  type Identity,
  identityOfReference,
  identityOfTrack,
  Principal,
  readFor,
  readReferenced,
  readTrack,
  type Track,
} from '../../../engine/index.ts';

export interface Given {
  identity: Identity;
  /** Unset for the spec. */
  reference?: ClusterReference;
  /** The spec, or the data, that the track renders with. Unset for an optional input that does not exist. */
  inUse: Json | undefined;
}

export const givenSpec = (track: Track): Given => ({ identity: identityOfTrack(track), inUse: track.spec });

export function givenInput(reference: ClusterReference, inUse: Json | undefined): Given {
  return { identity: identityOfReference(reference), reference, inUse };
}

/** The part of the object that a track renders with. */
export function contentOf({ reference }: Given, object: JsonObject): Json {
  return reference ? readReferenced(reference, object).data : readTrack(object).spec;
}

export function manifestOf({ identity, reference }: Given, giver: Track, { manifests }: Rendering) {
  return manifests.find(
    ({ apiVersion, kind, name, namespace = defaultNamespaceOf(giver), isHook }) =>
      name === identity.name &&
      kind === identity.kind &&
      apiVersion === (reference ? 'v1' : API_VERSION) &&
      namespace === (identity.namespace ?? namespace) &&
      !isHook,
  );
}

/** Where two runs of a chart differ, the value is generated, and any will do. */
function agrees(first: Json | undefined, second: Json | undefined, actual: Json | undefined): boolean {
  if (jsonEqual(first, second)) return jsonEqual(first, actual);
  if (!isObject(first) || !isObject(actual)) return actual !== undefined;
  return Object.keys({ ...first, ...actual }).every((key) =>
    agrees(at(first, key), at(second, key), at(actual, key)),
  );
}

export function isAsDeclared(given: Given, { json, secondRun = json }: Manifest, actual: Json | undefined) {
  const [first, second] = [json, secondRun].map((text) => contentOf(given, objectAt(parseJson(text))));
  return actual !== undefined && agrees(first, second, actual);
}

/** The watches of an object and of its child each lag by their own time. */
export async function isLive(client: Client, principal: Principal, given: Given): Promise<boolean> {
  const { identity, reference, inUse } = given;
  const trackType = identity.namespace === undefined ? KINDS.ClusterGitTrack : KINDS.GitTrack;
  const object = await (reference
    ? readFor(principal, client, reference)
    : find(client, trackType, identity));
  return jsonEqual(object && contentOf(given, object), inUse);
}
