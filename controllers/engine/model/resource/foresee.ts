// The effects of an update that no single dry run shows, worked out from managedFields.
import { formatPointer, withValue, type Path } from '../../../../internal/json-path.ts';
import { isObject, objectAt, type Json, type JsonObject } from '../../../../internal/json.ts';
import { pointersIn, subtract, within, type FieldSet } from '../../../../internal/kube/field-set.ts';
import { overlay } from './compare.ts';
import { entriesOf, fieldsOf, isOurs, ourFields, takeOver } from './ownership.ts';

/** The resource once the controller has made itself the owner of what kubectl, a deploy tool or Faros wrote. */
export function afterTakeOver(live: JsonObject, declared: JsonObject, items: FieldSet): JsonObject {
  const entries = takeOver(live, declared, items);
  return entries ? objectAt(withValue(live, ['metadata', 'managedFields'], entries)) : live;
}

/** A map or list that loses all its members goes too. */
function without(value: Json | undefined, pointers: Set<string>, path: Path): Json | undefined {
  if (pointers.has(formatPointer(path))) return undefined;
  if (!isObject(value) && !Array.isArray(value)) return value;
  const members = Object.entries<Json | undefined>(value);
  const kept = members.flatMap(([key, member]) => {
    const rest = without(member, pointers, [...path, key]);
    return rest === undefined ? [] : [[key, rest] as const];
  });
  if (kept.length === 0 && members.length > 0) return undefined;
  return Array.isArray(value) ? kept.map(([, member]) => member) : Object.fromEntries(kept);
}

/** An apply removes the fields that it owned alone and no longer sets. */
function withoutUnset(object: JsonObject, live: JsonObject, stillSet: FieldSet): JsonObject {
  const others = entriesOf(live).filter((entry) => !isOurs(entry));
  const unset = [stillSet, ...others.map(fieldsOf)].reduce(subtract, ourFields(live));
  const pointers = new Set(pointersIn(unset, object));
  return pointers.size > 0 ? objectAt(without(object, pointers, [])) : object;
}

/** A dry run keeps the fields that the controller would first take over, and then remove. */
export function withoutAbandoned(live: JsonObject, dryRunResult: JsonObject): JsonObject {
  return withoutUnset(dryRunResult, live, ourFields(dryRunResult));
}

/** For where there can be no dry run. It knows nothing of defaults or webhooks. */
export function guessResult(live: JsonObject, intent: JsonObject): JsonObject {
  return objectAt(overlay(withoutUnset(live, live, within(ourFields(live), intent)), intent));
}
