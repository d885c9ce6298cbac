// What an update would change, for the Report policy. It writes nothing.
import { AS_US } from '../../../api/v1alpha1/keys.ts';
import { parsePointer } from '../../../internal/json-path.ts';
import { at, canonicalJson, isObject, jsonEqual, type JsonObject, objectAt } from '../../../internal/json.ts';
import { hasCode } from '../../../internal/kube/errors.ts';
import { pointersIn, subtract } from '../../../internal/kube/field-set.ts';
import { objectPath } from '../../../internal/kube/objects.ts';
import {
  changedFields,
  fieldsOf,
  isContent,
  isIgnored,
  isOurs,
  itemsWithEditedKeys,
  ourFields,
  overlay,
  preparatoryPatch,
  readIntent,
  takeOver,
} from '../../engine/index.ts';
import { applyOf } from '../apply/requests.ts';
import type { Attempt } from '../context.ts';

export async function driftedFields(attempt: Attempt, live: JsonObject): Promise<string[]> {
  const { target } = attempt;
  const preparation = preparatoryPatch(target, live);
  if (preparation) return Object.keys(objectAt(preparation, 'spec')).map((field) => `/spec/${field}/type`);
  // The server may refuse a dry run that puts Git's item beside the edited one.
  const editedItems = pointersIn(itemsWithEditedKeys(live, target.object), live);
  if (editedItems.length > 0) return editedItems;
  const apply = applyOf(attempt, live, true);
  const intent = await readIntent(apply, live);
  const preview = await apply.requests.dryRunApply(live, intent);
  if (!preview) {
    const guess = overlay(live, intent);
    return isObject(guess) ? changedFields(live, guess) : [];
  }
  const added = await withoutDefaults(attempt, live, addedByHand(attempt, live, preview));
  return [...new Set([...changedFields(live, preview), ...added])];
}

/** A dry run does not show these going, since they must first be taken over by a write of managedFields. */
function addedByHand({ target }: Attempt, live: JsonObject, preview: JsonObject): string[] {
  const taken = fieldsOf(takeOver(live, target.object)?.find(isOurs));
  return pointersIn(subtract(taken, ourFields(preview)), live).filter(
    (pointer) => isContent(pointer) && !isIgnored(target, pointer),
  );
}

/** Whoever changes a default and then restores it goes on owning the field. Only the server knows its defaults. */
async function withoutDefaults(
  { target, writer }: Attempt,
  live: JsonObject,
  pointers: string[],
): Promise<string[]> {
  if (pointers.length === 0) return [];
  try {
    const removed = await writer.send({
      method: 'PATCH',
      path: objectPath(target.type, target.identity),
      query: { ...AS_US, dryRun: 'All' },
      headers: { 'content-type': 'application/json-patch+json' },
      body: canonicalJson(pointers.map((path) => ({ op: 'remove', path }))),
    });
    return pointers.filter((pointer) => {
      const path = parsePointer(pointer) ?? [];
      return !jsonEqual(at(live, ...path), at(removed, ...path));
    });
  } catch (error) {
    // A required field, such as the name of an added list item, has no default.
    if (hasCode(error, 400, 403, 422)) return pointers;
    throw error;
  }
}
