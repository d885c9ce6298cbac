// Shows that a take-over has replaced no object and restarted no pod.
import { gzipSync } from 'node:zlib';
import * as z from 'zod';
import { GROUP } from '../../../api/v1alpha1/keys.ts';
import {
  decodeDataOrEmpty,
  describe,
  type Identity,
  idOf,
  type Track,
} from '../../../controllers/engine/index.ts';
import { at, canonicalJson, type JsonObject } from '../../../internal/json.ts';
import { readMeta } from '../../../internal/kube/meta.ts';
import { inParallel } from '../../../internal/parallel.ts';
import { digest } from '../../../internal/text.ts';
import { LiveObjects } from '../live.ts';

/** On a new track until the proof is done, so that a run after an interruption compares with the same. */
export const BEFORE = `${GROUP}/before-take-over`;

const entry = z.object({
  group: z.string(),
  kind: z.string(),
  namespace: z.string().optional(),
  name: z.string(),
  uid: z.string(),
  /** Unset where the user has accepted a restart. */
  template: z.string().optional(),
});
export type Entry = z.infer<typeof entry>;

export const podTemplateOf = (object: JsonObject | undefined) =>
  at(object, 'spec', 'template') ?? at(object, 'spec', 'jobTemplate') ?? null;
const templateDigest = (object: JsonObject) => digest(canonicalJson(podTemplateOf(object))).slice(0, 12);

/** @param accepted The ids of the objects whose pods are known to restart. */
export async function takeStock(
  live: LiveObjects,
  identities: Identity[],
  accepted: Set<string>,
): Promise<Entry[]> {
  const entries = await inParallel(identities, async (identity) => {
    const object = await live.find(identity);
    return object
      ? {
          ...identity,
          uid: readMeta(object).uid,
          template: accepted.has(idOf(identity)) ? undefined : templateDigest(object),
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
export async function differencesFrom(live: LiveObjects, entries: Entry[]): Promise<string[]> {
  const found = await inParallel(entries, async ({ uid, template, namespace, ...rest }) => {
    const identity = { ...rest, namespace };
    const object = await live.find(identity);
    if (!object || readMeta(object).deletionTimestamp) return `${describe(identity)} is gone`;
    if (readMeta(object).uid !== uid) return `${describe(identity)} was replaced`;
    return template && templateDigest(object) !== template
      ? `the pod template of ${describe(identity)} has changed`
      : [];
  });
  return found.flat();
}
