// Changes the old tool's objects, each in one write that also records how to undo it.
import { setTimeout as sleep } from 'node:timers/promises';
import { isStale } from '../../../internal/kube/errors.ts';
import { describe, groupKind, type Identity, idOf } from '../../../controllers/core/model/identity.ts';
import { groupBy } from '../../../internal/group-by.ts';
import {
  at,
  canonicalJson,
  isObject,
  type Json,
  jsonEqual,
  type JsonObject,
} from '../../../internal/json.ts';
import { Client } from '../../../internal/kube/client.ts';
import { readMeta } from '../../../internal/kube/meta.ts';
import { find, patch, type ResourceType } from '../../../internal/kube/objects.ts';
import { messageOf } from '../../../internal/text.ts';
import { AS_CLI, inParallel } from '../../shared/cluster.ts';
import { patched, UNDO, undoOf } from '../live.ts';
import type { Stop } from '../unit.ts';

const POLL_MS = 250;

/** The merge patch that undoes `change`. */
function reverseOf(object: Json | undefined, change: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(change).map(([key, value]) => {
      const before = at(object, key);
      // Others may add labels and annotations meanwhile, which must stay.
      const goesDeeper = isObject(value) && (isObject(before) || /^(labels|annotations)$/.test(key));
      return [key, goesDeeper ? reverseOf(before, value) : (before ?? null)];
    }),
  );
}

export async function stop(
  client: Client,
  { type, identity, patch: change, isBusy }: Stop,
  timeoutMs: number,
): Promise<void> {
  for (const end = performance.now() + timeoutMs; ; await sleep(POLL_MS)) {
    const object = await find(client, type, identity);
    if (!object) return;
    if (!jsonEqual(patched(object, change), object)) {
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
      if (!isBusy && (await hasEffect(client, type, identity, change))) return;
    } else if (!isBusy?.(object)) return;
    if (performance.now() > end)
      throw new Error(`the ${describe(identity)} is still at work, or something keeps changing it back`);
  }
}

async function hasEffect(
  client: Client,
  type: ResourceType,
  identity: Identity,
  change: JsonObject,
): Promise<boolean> {
  const object = await find(client, type, identity);
  return !object || jsonEqual(patched(object, change), object);
}

/** The commands that undo the stops, children first. */
export async function undoCommands(client: Client, stops: Stop[]): Promise<string[]> {
  const objects = groupBy(stops, ({ identity }) => idOf(identity))
    .map(([first]) => first)
    .reverse();
  const commands = await inParallel(objects, async ({ type, identity }) => {
    const object = await find(client, type, identity);
    if (!object || Object.keys(undoOf(object)).length === 0) return [];
    const change = canonicalJson(
      patched(undoOf(object), { metadata: { annotations: { [UNDO]: null } } }, true),
    );
    const place = identity.namespace ? ` -n ${identity.namespace}` : '';
    return `kubectl patch ${groupKind(identity).toLowerCase()} ${identity.name}${place} --type=merge -p '${change.replaceAll("'", "'\\''")}'`;
  });
  return commands.flat();
}
