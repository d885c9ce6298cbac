// Shows that a take-over has replaced no object and restarted no pod.
import { gzipSync } from 'node:zlib';
import * as z from 'zod';
import { GROUP } from '../../../api/v1alpha1/keys.ts';
import { decodeDataOrEmpty, describe, type Identity, type Track } from '../../../controllers/engine/index.ts';
import { at, canonicalJson, type JsonObject } from '../../../internal/json.ts';
import { readMeta } from '../../../internal/kube/meta.ts';
import { inParallel } from '../../../internal/parallel.ts';
import { digest } from '../../../internal/text.ts';
import { unlessEmpty } from '../manifests.ts';
import { type Route, type Target, targetAt } from './place.ts';

/** On a new track until the proof is done, so that a run after an interruption compares with the same. */
export const BEFORE = `${GROUP}/before-take-over`;

const entry = z.object({
  group: z.string(),
  kind: z.string(),
  namespace: z.string().optional(),
  name: z.string(),
  /** Unset in this cluster. */
  route: z.array(z.object({ namespace: z.string(), name: z.string() })).optional(),
  uid: z.string(),
  /** Unset where the user has accepted a restart. */
  template: z.string().optional(),
});
export type Entry = z.infer<typeof entry>;

export const podTemplateOf = (object: JsonObject | undefined) =>
  at(object, 'spec', 'template') ?? at(object, 'spec', 'jobTemplate') ?? null;
const templateDigest = (object: JsonObject) => digest(canonicalJson(podTemplateOf(object))).slice(0, 12);

export interface Adopted {
  identity: Identity;
  route: Route;
  /** Whether its pods are known to restart. */
  restarts: boolean;
}

export async function takeStock(here: Target, adopted: Adopted[]): Promise<Entry[]> {
  const entries = await inParallel(adopted, async ({ identity, route, restarts }) => {
    const object = await (await targetAt(here, route)).live.find(identity);
    return object
      ? {
          ...identity,
          route: unlessEmpty(route),
          uid: readMeta(object).uid,
          template: restarts ? undefined : templateDigest(object),
        }
      : [];
  });
  return entries.flat();
}

export const encodeStock = (entries: Entry[]) => gzipSync(canonicalJson({ entries })).toString('base64');

export function stockOn({ meta }: Track): Entry[] | undefined {
  return z.object({ entries: z.array(entry) }).safeParse(decodeDataOrEmpty(meta.annotations?.[BEFORE] ?? ''))
    .data?.entries;
}

/** What is not as it was. */
export async function differencesFrom(here: Target, entries: Entry[]): Promise<string[]> {
  const found = await inParallel(entries, async ({ uid, template, namespace, route = [], ...rest }) => {
    const identity = { ...rest, namespace };
    const title = [describe(identity), ...route.map(({ name }) => name).reverse()].join(' in ');
    const object = await (await targetAt(here, route)).live.find(identity);
    if (!object || readMeta(object).deletionTimestamp) return `${title} is gone`;
    if (readMeta(object).uid !== uid) return `${title} was replaced`;
    return template && templateDigest(object) !== template ? `the pod template of ${title} has changed` : [];
  });
  return found.flat();
}
