// What depends on tracks and children, by live reads of the whole cluster. A resource need not carry our label or
// match its child, and the collector goes by the references alone, so every kind is read.
import { GROUP } from '../../api/v1alpha1/keys.ts';
import { describe } from '../../controllers/engine/index.ts';
import type { Client } from '../../internal/kube/client.ts';
import { readCatalog, type ServedKind } from '../../internal/kube/discovery.ts';
import { hasCode } from '../../internal/kube/errors.ts';
import { groupOf, hasFinalizer, type Meta, readMeta } from '../../internal/kube/meta.ts';
import { list, type Selection } from '../../internal/kube/objects.ts';
import { inParallel } from '../../internal/parallel.ts';
import { firstFew, messageOf } from '../../internal/text.ts';

export interface Found {
  type: ServedKind;
  meta: Meta;
}

interface Survey {
  /** Every track and child. */
  owners: Found[];
  /** Everything with a reference to a track or child, children included. */
  dependents: Found[];
}

export const nameOf = ({ type, meta }: Found) =>
  describe({ kind: type.kind, namespace: meta.namespace, name: meta.name });
export const namesOf = (objects: Found[]) => firstFew(objects.map(nameOf));
export const isOurs = ({ apiVersion }: { apiVersion: string }) => groupOf(apiVersion) === GROUP;
export const ourReferences = ({ ownerReferences = [] }: Meta) => ownerReferences.filter(isOurs);

/** Each kind once, in its preferred version. Events are left out: there are many, and they expire by themselves. */
export async function servedKinds(client: Client): Promise<ServedKind[]> {
  const { kinds, unavailable } = await readCatalog(client);
  if (unavailable.length > 0) {
    throw new Error(
      `the API ${firstFew(unavailable)} does not answer, so its objects cannot be checked: repair or delete its APIService`,
    );
  }
  const byName = new Map<string, ServedKind>();
  for (const type of kinds) {
    const name = `${type.plural}.${groupOf(type.apiVersion)}`;
    if (!byName.has(name) && !['events.', 'events.events.k8s.io'].includes(name)) byName.set(name, type);
  }
  return [...byName.values()];
}

export async function findAll(
  client: Client,
  types: ServedKind[],
  selection: Selection = {},
  wanted: (meta: Meta) => boolean = () => true,
): Promise<Found[]> {
  const found: Found[] = [];
  const read = (type: ServedKind) =>
    list(client, type, { ...selection, metadataOnly: true }, (item) => {
      const meta = readMeta(item);
      if (wanted(meta)) found.push({ type, meta: { ...meta, annotations: undefined } });
    }).catch((error: unknown) => {
      // A kind such as TokenReview stores nothing, and cannot be listed.
      if (hasCode(error, 404, 405)) return;
      throw new Error(`cannot list ${type.plural} of ${type.apiVersion}: ${messageOf(error)}`);
    });
  await inParallel(types, read, 4);
  return found;
}

function refuseDeletions(deleting: Found[]): void {
  if (deleting.length === 0) return;
  throw new Error(
    `a deletion is in progress (${namesOf(deleting)}): let it end, or remove the finalizer that holds it`,
  );
}

/** Rejects while one is being deleted together with its dependents. */
export async function findOwners(client: Client, types: ServedKind[]): Promise<Found[]> {
  const owners = await findAll(client, types.filter(isOurs));
  refuseDeletions(owners.filter(({ meta }) => hasFinalizer(meta, 'foregroundDeletion')));
  return owners;
}

/** Rejects unless every kind could be read, and the collector has nothing of ours left to delete. */
export async function survey(client: Client): Promise<Survey> {
  const types = await servedKinds(client);
  const dependents = await findAll(client, types, {}, (meta) => ourReferences(meta).length > 0);
  const owners = await findOwners(client, types);
  const uids = new Set(owners.map(({ meta }) => meta.uid));
  refuseDeletions(dependents.filter(({ meta }) => ourReferences(meta).some(({ uid }) => !uids.has(uid))));
  return { owners, dependents };
}
