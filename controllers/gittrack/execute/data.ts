// The one place where data gets an owner reference for its deletion, and what a deleted track says of the data that it left.

import { AS_US, ChildAnnotation, TrackAnnotation } from '../../../api/v1alpha1/keys.ts';
import { KINDS } from '../../../api/v1alpha1/kinds.ts';
import { NAMESPACES } from '../../../internal/kube/built-in.ts';
import { ApiError, ifForbidden, isStale } from '../../../internal/kube/errors.ts';
import { controllerOf, isOwnedBy, type Meta, ownersWithout, readMeta } from '../../../internal/kube/meta.ts';
import { find, patch, type ResourceType } from '../../../internal/kube/objects.ts';
import { inParallel } from '../../../internal/parallel.ts';
import { messageOf, printable, truncate } from '../../../internal/text.ts';
import {
  cascadeOf,
  type Child,
  dataId,
  guardsData,
  holdsData,
  readChild,
  redactRefusalFor,
  referenceTo,
  resourceName,
  servedKindOf,
  type Track,
} from '../../engine/index.ts';
import type { Context } from '../../shared/context.ts';
import type { TrackState } from '../state.ts';
import { requireNoUnseenData } from './live-protection.ts';

/** Marks the child first, so that its reconciler leaves the reference on. Returns the child as it is afterwards. */
async function attach({ client, caches, discovery }: Context, child: Child): Promise<Child> {
  const { identity, status, meta, kind } = child;
  const type = identity && servedKindOf(discovery.catalog, identity);
  const object = identity && type && (await find(client, type, identity));
  const live = object && readMeta(object);
  // Only the object that the approval named goes, and not one that has taken its name or has another controller.
  if (!type || !live || live.uid !== status.applied?.uid) return child;
  if ((controllerOf(live)?.uid ?? meta.uid) !== meta.uid) return child;
  if (isOwnedBy(live, meta.uid) && !guardsData(child, caches.inventory)) return child;
  const annotations = { [ChildAnnotation.deletionApproved]: live.uid };
  const marked = await patch(client, KINDS[kind], meta, { metadata: { annotations } }, AS_US);
  caches.remember(kind, marked);
  const ownerReferences = [...ownersWithout(live, meta.uid), referenceTo(child)];
  await patch(client, type, live, { metadata: { ownerReferences } }, AS_US).catch((error: unknown) => {
    if (error instanceof ApiError) error.message = redactRefusalFor(child, error.message);
    throw error;
  });
  return readChild(marked);
}

/** Lets the collector reach the data of these children. Returns the children as they are afterwards. */
export function attachData(context: Context, children: Child[]): Promise<Child[]> {
  return inParallel(children, async (child) => (holdsData(child) ? attach(context, child) : child), 4);
}

/** Answers `gittrack delete --cascade`, which then deletes the track. */
export async function answerDataRequest(context: Context, { track, handle }: TrackState): Promise<void> {
  const request = track.meta.annotations?.[TrackAnnotation.deleteData];
  if (request === undefined || request === track.status.deleteData?.request) return;
  const children = cascadeOf(track, context.caches.inventory);
  const attachAll = async () => {
    if (!request.startsWith(`${dataId(track, children)}/`))
      throw new Error('the data has changed since it was listed');
    requireNoUnseenData(context, children);
    await attachData(context, children);
  };
  const failure = await attachAll().then(
    () => undefined,
    (error: unknown) => {
      if (isStale(error)) throw error;
      return truncate(printable(messageOf(error)), 400);
    },
  );
  await handle.writeStatus({ ...track.status, deleteData: { request, failure } });
}

/** Tells of the data that has outlived the track and its children. After an orphan delete, the children still manage it. */
export async function announceDataLeft(
  { client, discovery, emit }: Context,
  track: Track,
  children: Child[],
): Promise<void> {
  const read = async (type: ResourceType | undefined, name: Pick<Meta, 'namespace' | 'name'>) => {
    // A controller with --namespace may not read the Namespace.
    const object = type && (await find(client, type, name).catch(ifForbidden(undefined)));
    return object ? readMeta(object) : undefined;
  };
  const isLeft = async ({ kind, meta, identity, status }: Child) => {
    if (!identity) return false;
    const [child, live, namespace] = await Promise.all([
      read(KINDS[kind], meta),
      read(servedKindOf(discovery.catalog, identity), identity),
      identity.namespace === undefined ? undefined : read(NAMESPACES, { name: identity.namespace }),
    ]);
    const isManaged =
      child?.uid === meta.uid && !child.deletionTimestamp && !isOwnedBy(child, track.meta.uid);
    const isGoing = live?.deletionTimestamp ?? namespace?.deletionTimestamp;
    return (
      live !== undefined &&
      live.uid === status.applied?.uid &&
      !isManaged &&
      !isGoing &&
      !isOwnedBy(live, meta.uid)
    );
  };
  const left = await inParallel(children, isLeft, 4);
  const names = children
    .filter((_, index) => left[index])
    .map(resourceName)
    .sort();
  if (names.length > 0) emit({ type: 'DataKept', track, names });
}
