// Requests that change nothing. What no single dry run shows of their effect is worked out from managedFields.
import { AS_US } from '../../../api/v1alpha1/keys.ts';
import { formatPointer, type Path, withValue } from '../../../internal/json-path.ts';
import { at, isObject, type Json, type JsonObject, objectAt } from '../../../internal/json.ts';
import type { Client } from '../../../internal/kube/client.ts';
import { hasCode } from '../../../internal/kube/errors.ts';
import { type FieldSet, pointersIn, subtract, within } from '../../../internal/kube/field-set.ts';
import { apply, type ResourceType } from '../../../internal/kube/objects.ts';
import { patched } from '../../../internal/merge-patch.ts';
import { idOf } from '../model/identity.ts';
import { overlay } from '../model/resource/compare.ts';
import { entriesOf, fieldsOf, isOurs, ourFields } from '../model/resource/ownership.ts';
import type { Target } from '../model/resource/target.ts';
import { isAutoscaled } from './autoscalers.ts';
import { preparatoryPatch, type Wanted } from './intent.ts';
import { type Apply, dryRunCreate, type Requests } from './requests.ts';
import { update } from './update.ts';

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

export interface Guesser {
  client: Client;
  /** The ids of what is taken to have an autoscaler, for someone who may not list those. */
  autoscaled?: ReadonlySet<string>;
}

/** With no dry run, they know nothing of defaults or webhooks. */
export function guessedRequests({ client, autoscaled }: Guesser, { identity, object }: Wanted): Requests {
  let scaled: Promise<boolean> | undefined;
  return {
    isAutoscaled: () =>
      (scaled ??= isAutoscaled(client, identity).catch((error: unknown) => {
        if (!autoscaled || !hasCode(error, 403)) throw error;
        return autoscaled.has(idOf(identity));
      })),
    dryRunApply: () => Promise.resolve(undefined),
    dryRunCreate: () => Promise.resolve(undefined),
    patch: (live, change) => Promise.resolve(patched(live, change)),
    apply: (live, intent) =>
      Promise.resolve(objectAt(overlay(withoutUnset(live, live, within(ourFields(live), intent)), intent))),
    replace: () => Promise.resolve(object),
  };
}

/** The server judges each dry run against `before`, since it has seen none of the patches. */
export function dryRunRequests(
  { target, requests }: Apply,
  writer: Client,
  type: ResourceType,
  before: JsonObject,
): Requests {
  // So the field of a preparatory patch stays out of the dry run, and is set in the result.
  const [field] = Object.keys(objectAt(preparatoryPatch(target, before), 'spec'));
  const withField = (object: JsonObject, from?: JsonObject) =>
    field ? objectAt(withValue(object, ['spec', field], at(from, 'spec', field))) : object;
  let answer: Promise<JsonObject> | undefined;
  return {
    ...requests,
    dryRunApply: async (_live, intent) =>
      withField(
        await (answer ??= apply(writer, type, withField(intent), { ...AS_US, dryRun: true })),
        intent,
      ),
    dryRunCreate: (object) => dryRunCreate(writer, type, object),
    // And the result still has the fields that the controller would first take over, and then remove.
    apply(live, intent, result = live) {
      const after = withField(withoutUnset(result, live, ourFields(result)), intent);
      return requests.patch(after, { metadata: { managedFields: entriesOf(live) } });
    },
  };
}

/** What an update would make of a child's resource, as far as reads can tell. A Secret that lacks its values keeps them. */
export async function guessUpdate(client: Client, target: Target, live: JsonObject): Promise<JsonObject> {
  const requests = guessedRequests({ client, autoscaled: new Set() }, target);
  const after = await update(
    { target, child: undefined, hook: undefined, isUnchanged: false, requests },
    live,
  );
  return target.lacksValues ? { ...after, data: live.data } : after;
}
