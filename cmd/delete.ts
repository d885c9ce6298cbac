import type { DataObject } from '../api/v1alpha1/child.ts';
import { CLUSTER_FINALIZER } from '../api/v1alpha1/keys.ts';
import { KINDS } from '../api/v1alpha1/kinds.ts';
import {
  answerOf,
  cascadeOf,
  type Child,
  dataIn,
  deletionWaitsFor,
  descendantsOf,
  holdsGuardedData,
  type Inventory,
  resourceName,
  titleOf,
  type Track,
} from '../controllers/engine/index.ts';
import { readMeta } from '../internal/kube/meta.ts';
import { find, patch, remove } from '../internal/kube/objects.ts';
import { count, messageOf, printable } from '../internal/text.ts';
import { requestDataDeletion } from './delete/data.ts';
import { runDeleteHooks } from './delete/hooks.ts';
import { unmanageChildren } from './delete/unmanage.ts';
import { readInventory } from './diff/surroundings.ts';
import { AS_CLI, type ClusterFlags, connect, type KubeContext } from './shared/access/cluster.ts';
import { ifNoAccess, type Place, placeOf } from './shared/access/targets.ts';
import { paragraph, tell } from './shared/display/layout.ts';
import { confirm, type Line, print, styled } from './shared/display/terminal.ts';
import { getTrack, reread } from './shared/reading/tracks.ts';
import { statesOf } from './shared/reading/waiting.ts';

interface DeleteFlags extends ClusterFlags {
  keep?: boolean;
  cascade?: boolean;
  unmanage?: boolean;
  yes?: boolean;
  hooks: boolean;
  timeout: number;
}

/** A deletion that is done by then needs no explanation. */
const PATIENCE_MS = 2000;

/** One that is being pruned goes in any case, and one that could not be created is not there. */
const hasResource = (child: Child) =>
  !child.meta.deletionTimestamp && answerOf(child)?.reason !== 'ErrorCreatingChild';

function whatStays(track: Track, children: Child[], { unmanage }: DeleteFlags): Line[] {
  const text = `Deleting ${titleOf(track)} and keeping its ${count(children.length, 'resource')}.`;
  const after = unmanage
    ? 'They stay as they are, for another tool to manage.'
    : 'They stay as last applied, and drift is still reverted. A new track that declares them adopts them.';
  return [...paragraph(text), ...(children.length > 0 ? paragraph(after) : [])];
}

/** @param left The data that stays, because nobody confirms its deletion. */
function whatGoes(track: Track, children: Child[], inventory: Inventory, left: Child[]): Line[] {
  const all = new Set(
    children.flatMap((child) => [child, ...descendantsOf(child, inventory)]).filter(hasResource),
  );
  const stays = new Set(left.flatMap((child) => [child, ...descendantsOf(child, inventory)]));
  const cascade = cascadeOf(track, inventory).filter(hasResource);
  const going = cascade.filter((child) => !stays.has(child));
  const kept = all.size - cascade.length;
  const data = dataIn(going).map(({ name }) => name);
  const list = (names: string[]) => names.sort().map((name) => `  ${printable(name)}`);
  return [
    ...paragraph(`Deleting ${titleOf(track)} and ${count(going.length, 'resource')} with it.`),
    ...(kept > 0 ? paragraph(`Keeping ${count(kept, 'resource')} for which pruning is disabled.`) : []),
    ...(left.length > 0
      ? [
          ...paragraph('Keeping its data. To delete that too, confirm at a terminal or pass --yes:'),
          ...list(left.map(resourceName)),
        ]
      : []),
    ...(data.length > 0 ? [...paragraph(styled('red', 'This destroys all that is in:')), ...list(data)] : []),
  ];
}

/** For a track in a cluster that the user cannot look into. Nobody can confirm data that they have not seen. */
function whatGoesUnseen(track: Track): Line[] {
  const { spec, status } = track;
  const data =
    spec.prune === 'Always'
      ? styled('red', 'As it has prune: Always, that destroys its data too.')
      : 'Its data stays.';
  return [
    ...paragraph(
      `Deleting ${titleOf(track)} and its resources in ${spec.cluster?.secretName ?? ''}, of which the hub last saw ${status.objectsApplied ?? 0}.`,
    ),
    ...paragraph(data),
  ];
}

function explainWait(track: Track): string {
  const collector = track.meta.finalizers?.some((name) => ['orphan', 'foregroundDeletion'].includes(name));
  const hint = collector
    ? '. The collector can take half a minute to learn of CRDs that were just installed'
    : '';
  return `waiting for ${deletionWaitsFor(track)}${hint}`;
}

function refuseIfDeleted(track: Track | undefined): void {
  // A second DELETE would replace the first one's policy, and could turn a --keep into a --cascade.
  if (track?.meta.deletionTimestamp)
    throw new Error(`${titleOf(track)} is being deleted already, and is ${explainWait(track)}`);
}

async function waitUntilGone(cluster: KubeContext, deleted: Track, timeoutMs: number): Promise<void> {
  const explainAt = performance.now() + PATIENCE_MS;
  let state = 'waiting for the API server';
  let told: string | undefined;
  for await (const track of statesOf(cluster, deleted, timeoutMs)) {
    if (!track) return;
    state = explainWait(track);
    if (state !== told && performance.now() > explainAt) tell('note', (told = state));
  }
  throw new Error(`timed out after ${timeoutMs / 1000}s, but the deletion goes on: it is ${state}`);
}

async function deleteAndWait(cluster: KubeContext, track: Track, flags: DeleteFlags): Promise<void> {
  // Foreground, because the track then shows which kind of delete it was, even to a controller that starts later.
  const { namespace, name, uid } = track.meta;
  await remove(
    cluster.client,
    KINDS[track.kind],
    { namespace, name, uid },
    flags.cascade ? 'Foreground' : 'Orphan',
  );
  await waitUntilGone(cluster, track, flags.timeout);
}

/** A hub's delete waits for a cluster that is out of reach, and this is also how to give that up. */
async function deleteOnHubOnly(cluster: KubeContext, track: Track, flags: DeleteFlags): Promise<void> {
  const { namespace, name, deletionTimestamp, finalizers = [] } = track.meta;
  const unless = deletionTimestamp ? ', unless the earlier delete has reached that cluster' : '';
  const there = track.spec.cluster?.secretName ?? '';
  print(paragraph(`Deleting ${titleOf(track)} on the hub only. It goes on working in ${there}${unless}.`));
  if (!deletionTimestamp) return deleteAndWait(cluster, track, flags);
  // A controller that is down would miss a second delete, and go on with the first.
  const metadata = { finalizers: finalizers.filter((finalizer) => finalizer !== CLUSTER_FINALIZER) };
  await patch(cluster.client, KINDS[track.kind], { namespace, name }, { metadata }, AS_CLI);
  await waitUntilGone(cluster, track, flags.timeout);
}

/** At any doubt the hub leaves the track in its cluster, and lets its own go all the same. */
async function requireGoneFrom({ cluster, track }: Place, clusterName: string): Promise<void> {
  const left = await find(cluster.client, KINDS[track.kind], track.meta);
  if (left && !readMeta(left).deletionTimestamp)
    throw new Error(
      `${titleOf(track)} is gone from the hub, which has left it working in ${clusterName}, as its events say: run the same command there`,
    );
}

export async function run(name: string, flags: DeleteFlags): Promise<number> {
  if ([flags.keep, flags.unmanage, flags.cascade].filter(Boolean).length !== 1)
    throw new Error(
      "say what becomes of the track's resources: either --keep them, or delete them with --cascade",
    );
  const cluster = connect(flags);
  const track = await getTrack(cluster, name);
  if (flags.keep && track.spec.cluster) {
    await deleteOnHubOnly(cluster, track, flags);
    print([`Deleted ${titleOf(track)}.`]);
    return 0;
  }
  refuseIfDeleted(track);
  const place = await placeOf(cluster, track).catch((error: unknown) =>
    flags.unmanage
      ? Promise.reject(new Error(`${messageOf(error)}. Nothing was deleted`))
      : ifNoAccess((reason) => tell('note', reason))(error),
  );
  const isConfirmed = flags.yes ?? process.stdin.isTTY;
  let data: DataObject[] = [];
  if (place) {
    const inventory = await readInventory(place.cluster, place.track);
    const children = inventory.childrenOwnedBy(place.track.meta.uid).filter(hasResource);
    const cascade = flags.cascade ? cascadeOf(place.track, inventory) : [];
    const guarded = cascade.filter((child) => hasResource(child) && holdsGuardedData(child, inventory));
    if (isConfirmed && guarded.length > 0) data = dataIn(cascade);
    if (track.spec.cluster) print([`In the cluster ${printable(track.spec.cluster.secretName)}:`]);
    print(
      flags.cascade
        ? whatGoes(place.track, children, inventory, isConfirmed ? [] : guarded)
        : whatStays(track, children, flags),
    );
  } else print(whatGoesUnseen(track));
  const hooks = flags.cascade && flags.hooks ? track.status.deleteHooks : undefined;
  if (hooks) print(paragraph(`Running its ${count(hooks, 'delete hook')} first.`));
  if (flags.cascade && !flags.yes && process.stdin.isTTY && !(await confirm('Go ahead?')))
    throw new Error('nothing was deleted');
  if (hooks) await runDeleteHooks(cluster, track, flags.timeout);
  refuseIfDeleted(await reread(cluster, track));
  if (place && data.length > 0) await requestDataDeletion(place.cluster, place.track, data, flags.timeout);

  await deleteAndWait(cluster, track, flags);
  if (place && flags.cascade && track.spec.cluster)
    await requireGoneFrom(place, track.spec.cluster.secretName);
  if (place && flags.unmanage) {
    if (track.spec.cluster) await deleteAndWait(place.cluster, place.track, flags);
    await unmanageChildren(place.cluster, place.track);
  }
  print([`Deleted ${titleOf(track)}.`]);
  return 0;
}
