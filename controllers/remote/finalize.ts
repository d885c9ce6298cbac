// The end of a hub's track. Its finalizer stands in for the owner reference that cannot cross clusters.
import { CLUSTER_FINALIZER, GROUP } from '../../api/v1alpha1/keys.ts';
import { KINDS } from '../../api/v1alpha1/kinds.ts';
import { CRDS, NAMESPACES } from '../../internal/kube/built-in.ts';
import type { Client } from '../../internal/kube/client.ts';
import { hasCode, ifForbidden } from '../../internal/kube/errors.ts';
import { hasFinalizer, isOwnedBy, readMeta } from '../../internal/kube/meta.ts';
import { find, list, remove, type ResourceType } from '../../internal/kube/objects.ts';
import { wallClock } from '../../internal/runtime/clock.ts';
import { printable } from '../../internal/text.ts';
import {
  claimsOn,
  decideRemoteDeletion,
  mirroredStatus,
  readChild,
  readTrack,
  type Track,
} from '../engine/index.ts';
import { guardedByOwner } from '../shared/loop/fence.ts';
import { againAfter, IDLE, type Outcome } from '../shared/loop/work-loop.ts';
import { type Pass, reportStale, setPlacement, writeStatus } from './pass.ts';
import type { Connected } from './send.ts';
import type { Contact } from './target.ts';

/** To remove gittrack or a namespace from the hub must not empty a fleet. */
async function isSweptAlong(client: Client, { meta: { namespace } }: Track): Promise<boolean> {
  const isGoing = (type: ResourceType, name: string) =>
    find(client, type, { name })
      .then((found) => !found || readMeta(found).deletionTimestamp !== undefined)
      // A controller with --namespace may read neither.
      .catch(ifForbidden(false));
  const crds = Object.values(KINDS).map(({ plural }) => isGoing(CRDS, `${plural}.${GROUP}`));
  return (await Promise.all([...crds, namespace !== undefined && isGoing(NAMESPACES, namespace)])).includes(
    true,
  );
}

/** A delete goes by what the cluster says now, and not by a cache. */
async function confirmed(contact: Contact | undefined, { kind, meta }: Track): Promise<Contact | undefined> {
  if (contact?.state !== 'connected') return contact;
  await contact.session.confirm();
  const live = await find(contact.session.client, KINDS[kind], meta);
  return { ...contact, remote: live && readTrack(live) };
}

export async function finalize(pass: Pass): Promise<Outcome> {
  const { context, handle } = pass;
  const track = handle.current;
  if (!hasFinalizer(track.meta, CLUSTER_FINALIZER)) return IDLE;
  const deletion = context.caches.deletions.of(track.meta.uid);
  // The answer to a write showed the deletion ahead of the watch, which alone can tell its kind.
  if (!deletion) return againAfter([100]);
  const input = { track, deletion, isSweptAlong: await isSweptAlong(context.client, track) };
  let target = pass.target?.contactFor(track);
  let decision = decideRemoteDeletion({ ...input, target });

  if (decision.next !== 'leave') {
    // The next process cannot tell what kind of delete it was.
    const { cluster } = track.status;
    if (cluster) await writeStatus(pass, { ...track.status, cluster: { ...cluster, isDeleting: true } });
    target = await confirmed(target, track);
    decision = decideRemoteDeletion({ ...input, target });
  }
  if (decision.next === 'wait') return target && 'message' in target ? reportStale(pass, target) : IDLE;
  if (decision.next === 'delete' && target?.state === 'connected') {
    await deleteRemote(pass, target, decision.remote);
    return IDLE;
  }
  await setPlacement(pass, null);
  if (decision.next !== 'leave') context.emit({ type: 'TrackDeleted', track, deletion: 'cascade' });
  else {
    const message = `Nothing was deleted in the cluster ${track.status.cluster?.name ?? ''}, because ${decision.because}`;
    context.emit({ type: 'LeftBehind', track, message });
  }
  return IDLE;
}

/** Another track there that declares some of this one's objects, as after a rename. */
async function claimantOf(client: Client, { meta }: Track): Promise<string | undefined> {
  let claimant: string | undefined;
  const { namespace } = meta;
  for (const type of [KINDS.GitTrackObject, ...(namespace ? [] : [KINDS.ClusterGitTrackObject])])
    await list(client, type, { namespace, metadataOnly: true }, (item) => {
      const child = readChild(item);
      if (isOwnedBy(child.meta, meta.uid)) claimant ??= claimsOn(child)[0]?.name;
    });
  return claimant;
}

async function deleteRemote(
  pass: Pass,
  { session: { client }, id }: Connected,
  remote: Track,
): Promise<void> {
  const track = pass.handle.current;
  try {
    const claimant = await claimantOf(client, remote);
    // The track's data has no owner reference, so the collector there leaves it in either case.
    await guardedByOwner(remove(client, KINDS[remote.kind], remote.meta, claimant ? 'Orphan' : 'Foreground'));
    const message = `No resource was deleted in the cluster ${track.status.cluster?.name ?? ''}, because the track ${printable(claimant ?? '')} there declares some of them. It adopts those`;
    if (claimant) pass.context.emit({ type: 'LeftBehind', track, message });
  } catch (error) {
    if (!hasCode(error, 400, 403, 422)) throw error;
    const message = `The cluster refuses to delete the track: ${error.message}`;
    const step = { state: 'failed', reason: 'ClusterRefused', message } as const;
    await writeStatus(pass, mirroredStatus({ track, clusterId: id, remote, step, now: wallClock() }));
    throw error;
  }
}
