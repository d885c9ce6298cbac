// What an apply would do to one resource, as far as reads can tell.
import {
  answerOf,
  type Child,
  declaredObject,
  decodeDataOrEmpty,
  describe,
  type Desired,
  isRefused,
  type Known,
  preview,
  type Previewer,
  Problem,
  readResource,
  servedKindOf,
} from '../../../controllers/engine/index.ts';
import type { JsonObject } from '../../../internal/json.ts';
import { find } from '../../../internal/kube/objects.ts';
import { compareManifests } from '../offline/manifests.ts';
import type { Preview } from '../plan/counterpart.ts';
import type { Access } from './access.ts';

export interface Reader {
  access: Access;
  /** It has no writer. */
  previewer: Previewer;
  autoscaled: ReadonlySet<string>;
  /** A Secret's whole manifest at the applied commit. Undefined where that is not known. */
  appliedSecret: (desired: Desired) => Promise<JsonObject | undefined>;
  unreadSecrets: string[];
}

async function compareWithChild(
  reader: Reader,
  desired: Desired,
  child: Child | undefined,
): Promise<Preview | undefined> {
  let before = child && decodeDataOrEmpty(child.spec.data);
  if (before && desired.secret !== undefined) {
    const applied = await reader.appliedSecret(desired);
    if (!applied) reader.unreadSecrets.push(describe(desired.identity));
    before = applied ?? { ...before, data: declaredObject(desired).data };
  }
  const result = compareManifests(desired, before, reader.autoscaled);
  return result && { ...result, beforeFrom: 'applied' };
}

export async function previewByReading(
  reader: Reader,
  desired: Desired,
  known: Known,
): Promise<Preview | undefined> {
  const { client, catalog, rights } = reader.access;
  const { identity, secret, spec } = desired;
  const { child, settled } = known;
  const type = servedKindOf(catalog, identity);
  if (child && settled && isRefused(child) && secret === undefined)
    throw new Problem('ErrorUpdatingChild', answerOf(child)?.message ?? '');
  if (!type || !(await rights.mayGet(type, identity)))
    return spec.hook ? undefined : compareWithChild(reader, desired, child);
  const live = await find(client, type, identity);
  // The server respells values and fills in defaults, so two manifests compare better where nobody has changed the resource.
  const isAsApplied =
    live &&
    secret === undefined &&
    child?.status.applied?.fingerprint === readResource(live).fingerprint &&
    !isRefused(child);
  return isAsApplied && !spec.hook
    ? compareWithChild(reader, desired, child)
    : preview(reader.previewer, desired, known, { live });
}
