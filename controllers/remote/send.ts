// The writes to a target: the Secrets first, and then the track.
import { API_VERSION, AS_US } from '../../api/v1alpha1/keys.ts';
import { KINDS } from '../../api/v1alpha1/kinds.ts';
import { canonicalJson, jsonEqual } from '../../internal/json.ts';
import { abridge, hasCode, isTransient } from '../../internal/kube/errors.ts';
import { create, replace } from '../../internal/kube/objects.ts';
import { redactMessage } from '../../internal/redact.ts';
import { digest, messageOf } from '../../internal/text.ts';
import { isAsSent, type OpenStep, type Outgoing, type Track, trackName } from '../engine/index.ts';
import { logFailure, nextFailure, waitMs } from '../shared/loop/failure.ts';
import { OwnerChanged } from '../shared/loop/fence.ts';
import type { Pass } from './pass.ts';
import type { Contact } from './target.ts';

export type Connected = Extract<Contact, { state: 'connected' }>;

export interface Sent {
  remote: Track | undefined;
  /** Set where the target does not have what it should. `quiet` is not worth a word in the status yet. */
  problem?: OpenStep | 'quiet';
  retryMs?: number;
}

async function write(
  { kind, meta }: Track,
  { session, remote }: Connected,
  outgoing: Outgoing,
): Promise<Track> {
  const { spec, annotations } = outgoing;
  const object = {
    apiVersion: API_VERSION,
    kind,
    metadata: { namespace: meta.namespace, name: meta.name, annotations },
    spec,
  };
  // An older CRD would drop a field in silence, be it a gate or a protection.
  const options = { ...AS_US, isStrict: true };
  // An update names a UID. Nothing but this keeps a creation out of a cluster that has taken the old one's address.
  if (!remote) await session.confirm();
  const written = session.remember(
    kind,
    await (remote
      ? replace(session.client, KINDS[kind], remote.meta, object, options)
      : create(session.client, KINDS[kind], object, options)),
  );
  if (!jsonEqual(written.spec, spec)) throw new Error('a webhook or policy there changes its spec');
  return written;
}

function explain(error: unknown, { meta, hiddenValues = [] }: Track): string {
  const message = messageOf(error);
  const unknown = [...message.matchAll(/unknown field "([\w.[\]]+)"/g)].map(([, field]) => field);
  if (unknown.length > 0) return `its gittrack is older, and does not know ${unknown.join(', ')}: upgrade it`;
  if (hasCode(error, 404) && message.includes('namespaces "'))
    return `it has no namespace ${/namespaces "([\w-]+)"/.exec(message)?.[1] ?? meta.namespace ?? ''}: create it there`;
  return abridge(hiddenValues.length > 0 ? redactMessage(message, hiddenValues) : message);
}

export async function send(pass: Pass, contact: Connected, outgoing: Outgoing): Promise<Sent> {
  const { context, handle, copies, refusals, target } = pass;
  const track = handle.current;
  const { session, remote, hubId } = contact;
  const input = digest(canonicalJson([contact.id, track.meta.generation, { ...outgoing }]));
  let failure = refusals.get(track.key);
  if (!failure || waitMs(failure, input) === 0)
    try {
      if (!(await copies.send(track, session, hubId))) return { remote, problem: 'quiet' };
      const sent = remote && isAsSent(remote, outgoing) ? remote : await write(track, contact, outgoing);
      refusals.delete(track.key);
      return { remote: sent };
    } catch (error) {
      if (session.hasEnded) throw new OwnerChanged();
      const transient = isTransient(error);
      if (hasCode(error, 0, 401)) target?.confirmSoon();
      failure = nextFailure(failure, { input, message: explain(error, track), transient });
      refusals.set(track.key, failure);
      logFailure(context.log, failure, 'Cannot send the track to its cluster', { track: trackName(track) });
    }
  const message = `Cannot send the track to the cluster ${track.spec.cluster?.secretName ?? ''}: ${failure.message}`;
  const problem = failure.firm ? ({ state: 'failed', reason: 'ClusterRefused', message } as const) : 'quiet';
  return { remote, problem, retryMs: waitMs(failure, input) };
}
