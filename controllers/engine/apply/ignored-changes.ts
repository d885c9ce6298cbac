// Changes that the server accepts and then does not make, such as that of a headless Service to an ordinary one.
import { ResourceAnnotation } from '../../../api/v1alpha1/keys.ts';
import { at, jsonEqual, type JsonObject, objectAt } from '../../../internal/json.ts';
import { ApiError } from '../../../internal/kube/errors.ts';
import {
  type FieldSet,
  isEmpty,
  leavesOf,
  pointersIn,
  subtract,
  valuesIn,
  within,
} from '../../../internal/kube/field-set.ts';
import { firstFew } from '../../../internal/text.ts';
import { groupKind } from '../model/identity.ts';
import { overlay } from '../model/resource/compare.ts';
import { fieldsOf, othersIn, ourFields } from '../model/resource/ownership.ts';
import { Problem } from '../model/resource/problem.ts';
import { isIgnored } from '../model/resource/target.ts';
import type { Wanted } from './intent.ts';
import type { Requests } from './requests.ts';

/** An update that cannot be made in place, though the server does not say so. */
export class IgnoredChange extends Problem {
  constructor(fields: string[]) {
    super(
      'ErrorUpdatingChild',
      `the cluster ignores the change of ${firstFew(fields)} on an existing object: declare the value that it has now, or set the annotation ${ResourceAnnotation.updateStrategy} to recreate`,
    );
  }
}

/** An apply cannot unset an address, so this needs no request to tell. */
export function staysHeadless(wanted: Wanted, live: JsonObject): boolean {
  const { type, clusterIP, clusterIPs } = objectAt(wanted.object, 'spec');
  return (
    groupKind(wanted.identity) === 'Service' &&
    at(live, 'spec', 'clusterIP') === 'None' &&
    !clusterIP &&
    !clusterIPs &&
    type !== 'ExternalName' &&
    !isIgnored(wanted, '/spec/clusterIP')
  );
}

/** Where Git stops choosing one of these, the value that the object has is as good as any that the cluster would give. */
const ALLOCATED =
  /^\/spec\/(clusterIPs?|ipFamilies|healthCheckNodePort|ports\/\d+\/nodePort|volumeName|claimRef|nodeName)(\/|$)/;

/** The server respells these, as `0.5` to `500m`, which would otherwise cost a request at each update. */
const QUANTITY = /\/(limits|requests|hard|capacity)\/[^/]+$/;

/** The fields that the update was to change or remove, and whose value stays. Most are defaults, or other spellings. */
function unmovedFields(live: JsonObject, intent: JsonObject, result: JsonObject): FieldSet[] {
  const theirs = othersIn(result).map(fieldsOf);
  const ours = [{ 'f:metadata': {} }, ...theirs].reduce(subtract, ourFields(live));
  return leavesOf(ours).filter((field) => {
    const [pointer] = pointersIn(field, result);
    if (pointer === undefined || ALLOCATED.test(pointer) || QUANTITY.test(pointer)) return false;
    const [before, wanted, after] = [live, intent, result].map((object) => valuesIn(field, object));
    if (!jsonEqual(before, after)) return false;
    return isEmpty(within(field, intent)) || !jsonEqual(overlay(after, wanted ?? null), after);
  });
}

/** Of those, the ones that a new object, made from the same manifest, shows to be ignored. As JSON pointers. */
function ignoredAmong(
  fields: FieldSet[],
  intent: JsonObject,
  result: JsonObject,
  fresh: JsonObject,
): string[] {
  return fields
    .filter((field) => {
      const [wanted, after, anew] = [intent, result, fresh].map((object) => valuesIn(field, object));
      return !jsonEqual(anew, after) && (isEmpty(within(field, intent)) || jsonEqual(anew, wanted));
    })
    .flatMap((field) => pointersIn(field, result));
}

/**
 * Throws where the dry run of an update keeps a value that a new object would not have. Only the server knows its
 * defaults, so in case of doubt a second dry run creates the object under another name.
 */
export async function requireHonoured(
  requests: Requests,
  { live, intent, result }: Record<'live' | 'intent' | 'result', JsonObject>,
): Promise<void> {
  const suspects = unmovedFields(live, intent, result);
  if (suspects.length === 0) return;
  const metadata = { ...objectAt(intent, 'metadata'), name: undefined, generateName: 'gittrack-' };
  const fresh = await requests.dryRunCreate({ ...intent, metadata }).catch((error: unknown) => {
    // A refusal of the stand-in, as by a quota or for its name, says nothing about the update.
    if (error instanceof ApiError && error.code !== 0) return undefined;
    throw error;
  });
  const ignored = fresh ? ignoredAmong(suspects, intent, result, fresh) : [];
  if (ignored.length > 0) throw new IgnoredChange(ignored);
}
