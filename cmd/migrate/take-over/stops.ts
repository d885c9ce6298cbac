// Changes the old tool's objects, each in one write that also records how to undo it.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, groupKind, idOf } from '../../../controllers/engine/index.ts';
import { groupBy } from '../../../internal/group-by.ts';
import {
  at,
  canonicalJson,
  isObject,
  type Json,
  jsonEqual,
  type JsonObject,
  mapValues,
} from '../../../internal/json.ts';
import { Client } from '../../../internal/kube/client.ts';
import { isStale } from '../../../internal/kube/errors.ts';
import { readMeta } from '../../../internal/kube/meta.ts';
import { find, patch } from '../../../internal/kube/objects.ts';
import { patched } from '../../../internal/merge-patch.ts';
import { inParallel } from '../../../internal/parallel.ts';
import { messageOf } from '../../../internal/text.ts';
import { AS_CLI } from '../../shared/access/cluster.ts';
import { UNDO, undoOf } from '../live.ts';
import type { Stop } from '../unit.ts';

const POLL_MS = 250;

/** The merge patch that undoes `change`. */
function reverseOf(object: Json | undefined, change: JsonObject): JsonObject {
  return mapValues(change, (value, key) => {
    const before = at(object, key);
    // Others may add labels and annotations meanwhile, which must stay.
    const goesDeeper = isObject(value) && (isObject(before) || /^(labels|annotations)$/.test(key));
    return goesDeeper ? reverseOf(before, value) : (before ?? null);
  });
}

const changeOf = ({ patchFor }: Stop, object: JsonObject) => patched({}, patchFor(object), true);

const isNeeded = (one: Stop, object: JsonObject) => Object.keys(changeOf(one, object)).length > 0;

/** Returns whether the object exists, and the stop has anything to ask of it. */
export async function stop(client: Client, one: Stop, timeoutMs: number): Promise<boolean> {
  const { type, identity, isBusy } = one;
  const end = performance.now() + timeoutMs;
  for (let round = 0; ; round++) {
    const object = await find(client, type, identity);
    if (!object) return false;
    const change = changeOf(one, object);
    const hasEffect = jsonEqual(patched(object, change), object);
    if (hasEffect && !isBusy?.(object)) return isNeeded(one, object);
    if (round > 0 && performance.now() > end)
      throw new Error(`the ${describe(identity)} is still at work, or something keeps changing it back`);
    if (!hasEffect) {
      // What an earlier write recorded is the original.
      const undo = canonicalJson(patched(reverseOf(object, change), undoOf(object), true));
      await patch(
        client,
        type,
        readMeta(object),
        patched(change, { metadata: { annotations: { [UNDO]: undo } } }, true),
        AS_CLI,
      ).catch((error: unknown) => {
        if (!isStale(error)) throw new Error(`cannot stop the ${describe(identity)}: ${messageOf(error)}`);
      });
    }
    if (round > 0 || isBusy) await sleep(POLL_MS);
  }
}

/** The commands that undo the stops, children first. */
export async function undoCommands(client: Client, stops: Stop[]): Promise<string[]> {
  const objects = groupBy(stops, ({ identity }) => idOf(identity)).reverse();
  const commands = await inParallel(objects, async (group) => {
    const [{ type, identity }] = group;
    const object = await find(client, type, identity);
    if (!object || Object.keys(undoOf(object)).length === 0) return [];
    if (!group.some((one) => isNeeded(one, object))) return [];
    const change = canonicalJson(
      patched(undoOf(object), { metadata: { annotations: { [UNDO]: null } } }, true),
    );
    const place = identity.namespace ? ` -n ${identity.namespace}` : '';
    return `kubectl patch ${groupKind(identity).toLowerCase()} ${identity.name}${place} --type=merge -p '${change.replaceAll("'", "'\\''")}'`;
  });
  return commands.flat();
}
