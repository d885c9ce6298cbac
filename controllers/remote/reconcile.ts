// One pass over a hub's track: send its spec, and mirror its status.
import { wallClock } from '../../internal/runtime/clock.ts';
import {
  describeLeftBehind,
  leftBehindAfter,
  mirroredStatus,
  type OpenStep,
  outgoingFor,
  placementOf,
  placementValue,
  specProblem,
  staleStatus,
  storedStatus,
  whyNotOurs,
  withHubStep,
} from '../engine/index.ts';
import { againAfter, IDLE, type Outcome } from '../shared/loop/work-loop.ts';
import { hasLocalTies } from '../shared/tracks/local-ties.ts';
import { finalize } from './finalize.ts';
import { type Pass, reportStale, setPlacement, writeStatus } from './pass.ts';
import { type Connected, send } from './send.ts';
import { whatToTell } from './tell.ts';

export async function reconcile(pass: Pass): Promise<Outcome> {
  const { context, handle, target } = pass;
  const track = handle.current;
  if (track.meta.deletionTimestamp) return finalize(pass);
  // A spec that cannot be read is blank, which is no reason to think that the cluster was removed from it.
  if (!track.spec.cluster && !track.invalid) return bringHome(pass);
  if (hasLocalTies(track, context.caches.inventory)) return againAfter([200]);
  const message = specProblem(track);
  if (message !== undefined || !target) {
    const step = { state: 'failed', reason: 'InvalidSpec', message: message ?? '' } as const;
    await writeStatus(pass, withHubStep(track, storedStatus(track), step, wallClock()));
    return IDLE;
  }
  const contact = target.contactFor(track);
  if (contact.state === 'connecting') return IDLE;
  return contact.state === 'connected' ? sync(pass, contact) : reportStale(pass, contact);
}

async function sync(pass: Pass, contact: Connected): Promise<Outcome> {
  const { handle } = pass;
  const { id: clusterId, hubId, account, remote } = contact;
  const name = handle.current.spec.cluster?.secretName ?? '';
  // A spec still goes to a cluster where gittrack has stopped, so that a suspension is there before it starts again.
  const mirror = (seen: typeof remote, step: OpenStep | undefined) => {
    const { silence, client } = contact.session;
    const [track, server, now] = [handle.current, client.connection.server.origin, wallClock()];
    return writeStatus(
      pass,
      silence
        ? staleStatus(track, { state: 'stopped', ...silence }, now)
        : mirroredStatus({ track, clusterId, server, remote: seen, step, now }),
    );
  };

  const foreign = remote && whyNotOurs(handle.current, remote, hubId);
  if (foreign ?? remote?.meta.deletionTimestamp) {
    const message = `The cluster ${name} has a track of this name, which ${foreign ?? 'is being deleted'}`;
    await mirror(
      undefined,
      foreign
        ? { state: 'failed', reason: 'ClusterRefused', message }
        : { state: 'waiting', reason: 'Progressing', message },
    );
    return IDLE;
  }
  await noteMove(pass, clusterId);
  const place = () => setPlacement(pass, placementValue({ hubId, clusterId, name }));
  // The finalizer comes before the track that it stands for. But a restored hub needs its old id until it has adopted.
  if (!remote) await place();
  const { told, askAgainMs } = await whatToTell(pass, remote);
  const outgoing = outgoingFor({ track: handle.current, remote, hubId, account, told });
  const { remote: sent, problem, retryMs } = await send(pass, contact, outgoing);
  if (!problem) await place();
  if (problem !== 'quiet') await mirror(sent, problem);
  return againAfter([retryMs, askAgainMs]);
}

/** Says so if the track was last sent to another cluster. Nothing is ever sent to that one again. */
async function noteMove({ context, handle }: Pass, clusterId: string | undefined): Promise<void> {
  const track = handle.current;
  const before = placementOf(track);
  const from =
    before && before.clusterId !== clusterId ? { name: before.name, id: before.clusterId } : undefined;
  const isNews = from && track.status.leftBehind?.[0]?.id !== from.id;
  const leftBehind = leftBehindAfter(track, isNews ? from : undefined, clusterId);
  if (!isNews && leftBehind?.length === track.status.leftBehind?.length) return;
  await handle.writeStatus({ ...track.status, leftBehind });
  if (isNews) context.emit({ type: 'LeftBehind', track, message: describeLeftBehind(from) });
}

/** spec.cluster is gone. The track begins here as a new one: another cluster's record of gates and hooks does not hold. */
async function bringHome(pass: Pass): Promise<Outcome> {
  const { handle } = pass;
  await noteMove(pass, undefined);
  const step = { state: 'waiting', reason: 'Progressing', message: 'Moving to this cluster' } as const;
  const { leftBehind } = handle.current.status;
  await writeStatus(pass, withHubStep(handle.current, { leftBehind }, step, wallClock()));
  await setPlacement(pass, null);
  return IDLE;
}
