// Creates the accounts and roles that the new tracks need, which their comparison needs too.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { at, type Json, type JsonObject, leaves, listAt, stringAt } from '../../../internal/json.ts';
import { SUBJECT_REVIEWS } from '../../../internal/kube/built-in.ts';
import { keyOf, type Meta, readMeta } from '../../../internal/kube/meta.ts';
import { create, find, type ResourceType } from '../../../internal/kube/objects.ts';
import { parseObject } from '../../../internal/render/manifests/yaml.ts';
import { instantIn, msUntil } from '../../../internal/runtime/clock.ts';
import { AS_CLI } from '../../shared/access/cluster.ts';
import { type Layout, pathOfRight } from '../folder.ts';
import type { LiveObjects } from '../live.ts';
import type { Unit } from '../unit.ts';

const LONGEST_WAIT_MS = 60_000;

/** Who a subject is in an access review. */
function reviewed(subject: Json, binding: Meta): JsonObject {
  const [kind, name = '', namespace] = ['kind', 'name', 'namespace'].map((key) => stringAt(subject, key));
  if (kind === 'Group') return { groups: [name] };
  return {
    user: kind === 'User' ? name : `system:serviceaccount:${namespace ?? binding.namespace ?? ''}:${name}`,
  };
}

/** The API server's authorizer learns of a binding a moment after it is stored. */
async function untilInForce(
  { client }: LiveObjects,
  binding: JsonObject,
  role: JsonObject | undefined,
): Promise<void> {
  const rule = listAt(role, 'rules').find((one) => listAt(one, 'resources').length > 0);
  const [subject] = listAt(binding, 'subjects');
  if (!rule || !subject) return;
  const [verb, group, resource, name] = ['verbs', 'apiGroups', 'resources', 'resourceNames'].map(
    (field) => leaves(at(rule, field))[0],
  );
  const spec = {
    ...reviewed(subject, readMeta(binding)),
    resourceAttributes: { namespace: readMeta(binding).namespace, verb, group, resource, name },
  };
  for (const due = instantIn(LONGEST_WAIT_MS); msUntil(due) > 0; await sleep(50))
    if (at(await create(client, SUBJECT_REVIEWS, { spec }), 'status', 'allowed')) return;
  throw new Error(`the binding ${keyOf(readMeta(binding))} has no effect: is RBAC on in this cluster?`);
}

/** They come from their files, which may have been changed by hand. What exists stays as it is. */
export async function createRights(
  live: LiveObjects,
  { folder }: Layout,
  units: Unit[],
  created: [ResourceType, Meta][],
): Promise<void> {
  const roles = new Map<string | undefined, JsonObject>();
  for (const path of new Set(units.flatMap(({ rights = [] }) => rights).map(pathOfRight))) {
    const manifest = parseObject(await readFile(join(folder, path), 'utf8'));
    const [type, meta] = [
      live.catalog.find(stringAt(manifest, 'apiVersion') ?? '', stringAt(manifest, 'kind') ?? ''),
      readMeta(manifest),
    ];
    if (!type) throw new Error(`${path} has a kind that the cluster does not serve`);
    const existing = await find(live.client, type, meta);
    if (type.kind === 'ClusterRole') roles.set(meta.name, existing ?? manifest);
    if (existing) continue;
    const stored = await create(live.client, type, manifest, AS_CLI);
    // The old tool may deploy into it at any moment, so a take-over that gives up leaves it.
    if (type.kind !== 'Namespace') created.push([type, readMeta(stored)]);
    if (stringAt(manifest, 'roleRef', 'kind') === 'ClusterRole')
      await untilInForce(live, manifest, roles.get(stringAt(manifest, 'roleRef', 'name')));
  }
}
