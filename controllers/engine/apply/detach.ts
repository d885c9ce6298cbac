import { AS_US } from '../../../api/v1alpha1/keys.ts';
import type { JsonObject } from '../../../internal/json.ts';
import type { Client } from '../../../internal/kube/client.ts';
import { hasCode, isStale } from '../../../internal/kube/errors.ts';
import { isOwnedBy, ownersWithout, readMeta, type Meta } from '../../../internal/kube/meta.ts';
import { find, patch, type ResourceType } from '../../../internal/kube/objects.ts';

const MOST_ATTEMPTS = 5;

/**
 * Takes one owner's reference off an object, and returns the object if that needed a write. When it resolves,
 * the object is gone or without the reference. The collector works on the same objects, so conflicts are expected.
 */
export async function detach(
  client: Client,
  type: ResourceType,
  basis: Meta,
  ownerUid: string,
): Promise<JsonObject | undefined> {
  for (let attempt = 1, meta = basis; isOwnedBy(meta, ownerUid); attempt++) {
    try {
      const change = { metadata: { ownerReferences: ownersWithout(meta, ownerUid) } };
      return await patch(client, type, meta, change, AS_US);
    } catch (error) {
      if (!isStale(error) || attempt === MOST_ATTEMPTS) throw error;
      const live = hasCode(error, 404) ? undefined : await find(client, type, meta);
      if (!live) break;
      meta = readMeta(live);
    }
  }
  return undefined;
}
