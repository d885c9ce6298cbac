// Who is told of a track.
import { CHAT_TYPES, DEFAULT_EVENTS, type NotifyEvent } from '../../../../api/v1alpha1/receivers.ts';
import type { ReceiverSpec } from '../../../../api/v1alpha1/spec/notify.ts';
import type { ChatType, GitHostType } from '../../../../internal/notify/types.ts';
import type { Track } from '../../model/model.ts';
import { type ClusterReference, referenceKey, secretIn } from '../../model/spec/references.ts';

export interface Receiver<Type = ReceiverSpec['type']> {
  type: Type;
  secret: ClusterReference;
  on: readonly NotifyEvent[];
  /** The operator named it, and not the track. */
  isDefault: boolean;
}

export const isChat = <R extends Receiver>(receiver: R): receiver is R & Receiver<ChatType> =>
  CHAT_TYPES.some((type) => type === receiver.type);
export const isGitHost = <R extends Receiver>(receiver: R): receiver is R & Receiver<GitHostType> =>
  !isChat(receiver);

/** Equal for receivers that are reached in the same way. A track that names the default's Secret gets none of its trust. */
export const receiverKey = ({ type, secret, isDefault }: Receiver) =>
  `${type} ${referenceKey(secret)} ${String(isDefault)}`;

function ownReceivers(track: Track): Receiver[] {
  return (track.spec.notify ?? []).flatMap((spec, index) => {
    const secret = secretIn(track, `spec.notify[${index}]`, spec);
    const on = spec.on ?? spec.true ?? DEFAULT_EVENTS;
    return secret?.namespace ? { type: spec.type, secret, on, isDefault: false } : [];
  });
}

/** A team that names its own channel keeps the default's commit statuses, and the other way round. */
export function receiversOf(track: Track, defaults: readonly Receiver[]): Receiver[] {
  if (track.spec.notify?.length === 0) return [];
  const own = ownReceivers(track);
  return [...own, ...defaults.filter((one) => !own.some((other) => isChat(other) === isChat(one)))];
}
