// How a render gets what is not in its own commit.
import { at, type JsonObject } from '../../../internal/json.ts';
import { CONFIG_MAPS, SECRETS } from '../../../internal/kube/built-in.ts';
import { Client } from '../../../internal/kube/client.ts';
import { secretTextsOf, textsOf } from '../../../internal/kube/data.ts';
import { readMeta } from '../../../internal/kube/meta.ts';
import { find } from '../../../internal/kube/objects.ts';
import { Unverified } from '../../../internal/sources/errors.ts';
import type { NamedCluster } from '../../../internal/render/types.ts';
import type { Snapshot } from '../../../internal/sources/types.ts';
import { messageOf } from '../../../internal/text.ts';
import { describe } from '../model/identity.ts';
import { passedOnValues } from '../model/passed-on-values.ts';
import { Principal } from '../model/principal.ts';
import { ourFields } from '../model/resource/ownership.ts';
import type { Origin } from '../model/spec/origin.ts';
import { type ClusterReference, type Referenced, referenceKey } from '../model/spec/references.ts';
import type { ClusterQuery } from '../model/fleet/selection.ts';

/** An input that is not at hand. Whatever was rendered before stays in force. */
export class Unavailable extends Error {
  constructor(
    message: string,
    /** `pending` is a first answer that has not come yet. `waiting` may end by itself, and `failed` needs a person. */
    readonly state: 'pending' | 'waiting' | 'failed' = 'failed',
    /** Nothing will tell when it has ended, so the render is tried again now and then. */
    readonly isUnwatched = false,
  ) {
    super(message);
  }

  /** The source has answered, but no trusted key has signed what it offers. */
  get isUnverified(): boolean {
    return this.cause instanceof Unverified;
  }
}

/**
 * Each one serves one principal. Its methods reject with Unavailable. The controller's answers at once, and the
 * command line's waits.
 */
export interface Supplier {
  snapshot(origin: Origin): Promise<Snapshot>;
  /** Undefined when the object does not exist. */
  referenced(reference: ClusterReference): Promise<Referenced | undefined>;
  /** Those that the principal may use. Unset, the render's cluster is asked. */
  clusters?: ((query: ClusterQuery) => Promise<NamedCluster[]>) | undefined;
}

export const REFERENCED_TYPES = { Secret: SECRETS, ConfigMap: CONFIG_MAPS };

export function readReferenced(reference: ClusterReference, object: JsonObject): Referenced {
  const isSecret = reference.kind === 'Secret';
  const data = isSecret ? secretTextsOf(object) : textsOf(object);
  const version = readMeta(object).resourceVersion;
  const names = Object.keys(data);
  const applied = names.filter((key) => at(ourFields(object), 'f:data', `f:${key}`));
  return {
    title: referenceKey(reference),
    isSecret,
    data,
    version,
    keys: version ? { applied, others: names.filter((key) => !applied.includes(key)) } : undefined,
    hiddenValues: passedOnValues(object),
  };
}

type Named = Pick<ClusterReference, 'kind' | 'namespace' | 'name'>;

/** The account needs no right to the object, since admission has checked that of the track's author. */
export function requireReach({ namespace }: Principal, reference: Named): void {
  if (namespace !== undefined && namespace !== reference.namespace)
    throw new Unavailable(`the ${describe(reference)} is outside the namespace ${namespace}`);
}

export async function readFor(
  principal: Principal,
  client: Client,
  reference: Named,
): Promise<JsonObject | undefined> {
  requireReach(principal, reference);
  return find(client, REFERENCED_TYPES[reference.kind], reference);
}

/** Reads each object from the cluster when it is asked for. */
export function liveReader(client: Client, principal: Principal): Supplier['referenced'] {
  return async (reference) => {
    const object = await readFor(principal, client, reference).catch((error: unknown) => {
      throw new Unavailable(`cannot read the ${referenceKey(reference)}: ${messageOf(error)}`);
    });
    return object && readReferenced(reference, object);
  };
}
