// A chart may print one object both as a hook and as an ordinary object, such as the ServiceAccount of a migration and of
// the pods. Helm deletes it for the hook and makes it again. Here it is one resource throughout, applied in time for the hook.
import { canonicalJson, jsonEqual, type JsonObject, listAt, objectAt } from '../../../../internal/json.ts';
import { without } from '../../../../internal/render/manifests/objects.ts';
import { desire, type Desired, type DesiredHook, objectOf, type SecretHistory } from './desired.ts';

/** What a hook's pod reads or is allowed, on top of the object. Nothing is taken from the pods that run meanwhile. */
function withAdditions(object: JsonObject, hook: JsonObject, generatedKeys: string[]): JsonObject {
  const result = { ...object };
  for (const field of ['data', 'binaryData']) {
    const added = without(objectAt(hook, field), generatedKeys);
    if (Object.keys(added).length > 0) result[field] = { ...objectAt(object, field), ...added };
  }
  for (const field of ['rules', 'subjects']) {
    const own = listAt(object, field);
    const added = listAt(hook, field).filter((item) => !own.some((other) => jsonEqual(item, other)));
    if (added.length > 0) result[field] = [...own, ...added];
  }
  return result;
}

export function sharedWith(object: Desired, hook: DesiredHook, { inventory }: SecretHistory): DesiredHook {
  const asHook = { object, wave: hook.wave, hook: { ...hook.hook, deleteOn: [] } };
  const { manifest, identity, spec } = object;
  const json = canonicalJson(
    withAdditions(objectOf(manifest), objectOf(hook.manifest), manifest.generatedKeys ?? []),
  );
  if (json === manifest.json) return { ...object, ...asHook };

  const hidden = [...new Set([...(manifest.hidden ?? []), ...(hook.manifest.hidden ?? [])])];
  const both = { ...manifest, json, hidden: hidden.length > 0 ? hidden : undefined };
  const settings = { wave: hook.wave, serviceAccount: spec.serviceAccount, ignoreFields: spec.ignoreFields };
  const history = { inventory, valuesRevisionOf: () => `${spec.valuesRevision ?? ''}+hook` };
  return { ...desire(both, identity, settings, history, false), ...asHook };
}
