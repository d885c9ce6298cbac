import { AS_US } from '../../../api/v1alpha1/keys.ts';
import { objectAt, type JsonObject } from '../../../internal/json.ts';
import type { Client } from '../../../internal/kube/client.ts';
import { ApiError } from '../../../internal/kube/errors.ts';
import { create, type ResourceType } from '../../../internal/kube/objects.ts';
import { ignoredAmong, IgnoredChange, unmovedFields } from '../../engine/model/resource/ignored-changes.ts';

/**
 * Throws where the dry run of an update keeps a value that a new object would not have. Only the server knows its
 * defaults, so in case of doubt a second dry run creates the object under another name.
 */
export async function requireHonoured(
  writer: Client,
  type: ResourceType,
  { live, intent, result }: Record<'live' | 'intent' | 'result', JsonObject>,
): Promise<void> {
  const suspects = unmovedFields(live, intent, result);
  if (suspects.length === 0) return;
  const metadata = { ...objectAt(intent, 'metadata'), name: undefined, generateName: 'gittrack-' };
  const fresh = await create(writer, type, { ...intent, metadata }, { ...AS_US, dryRun: true }).catch(
    (error: unknown) => {
      // A refusal of the stand-in, as by a quota or for its name, says nothing about the update.
      if (error instanceof ApiError && error.code !== 0) return undefined;
      throw error;
    },
  );
  const ignored = fresh ? ignoredAmong(suspects, intent, result, fresh) : [];
  if (ignored.length > 0) throw new IgnoredChange(ignored);
}
