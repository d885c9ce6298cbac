// The end of a hub's track. Its finalizer stands in for the owner reference that cannot cross clusters.
import { CLUSTER_FINALIZER, GROUP } from '../../api/v1alpha1/keys.ts';
import { KINDS } from '../../api/v1alpha1/kinds.ts';
import { CRDS, NAMESPACES } from '../../internal/kube/built-in.ts';
import type { Client } from '../../internal/kube/client.ts';
import { hasCode, ifForbidden } from '../../internal/kube/errors.ts';
import { hasFinalizer, readMeta } from '../../internal/kube/meta.ts';
import { find, remove, type ResourceType } from '../../internal/kube/objects.ts';
import { wallClock } from '../../internal/runtime/clock.ts';
import { messageOf } from '../../internal/text.ts';
import { decideRemoteDeletion, mirroredStatus, readTrack, type Track } from '../engine/index.ts';
import { guardedByOwner } from '../shared/fence.ts';
import { againAfter, IDLE, type Outcome } from '../shared/work-loop.ts';
import { type Pass, reportStale, setPlacement, writeStatus } from './pass.ts';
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

async function deleteRemote(
  pass: Pass,
  { session, id }: Extract<Contact, { state: 'connected' }>,
  remote: Track,
) {
  // The track's data has no owner reference, so the collector there leaves it.
  await guardedByOwner(remove(session.client, KINDS[remote.kind], remote.meta, 'Foreground')).catch(
    async (error: unknown) => {
      if (hasCode(error, 400, 403, 422)) {
        const message = `The cluster refuses to delete the track: ${messageOf(error)}`;
        const step = { state: 'failed', reason: 'ClusterRefused', message } as const;
        await writeStatus(
          pass,
          mirroredStatus({ track: pass.handle.current, clusterId: id, remote, step, now: wallClock() }),
        );
      }
      throw error;
    },
  );
}
