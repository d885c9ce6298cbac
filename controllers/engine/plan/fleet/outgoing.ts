// What a hub writes into a target for one of its tracks.
import {
  ACTED_BY,
  actedBySuffix,
  ChildAnnotation,
  FleetAnnotation,
  FORCED_BY,
  forcedSuffix,
  TrackAnnotation,
} from '../../../../api/v1alpha1/keys.ts';
import type { TrackSpec } from '../../../../api/v1alpha1/track.ts';
import { jsonEqual } from '../../../../internal/json.ts';
import { deleteRequestOf } from '../../model/hooks.ts';
import { Inventory } from '../../model/inventory.ts';
import type { Track } from '../../model/model.ts';
import { changerOf, relayedTo, requestMark } from '../../model/requests.ts';
import { dependenciesToTell } from '../dependencies.ts';
import { followAnnotationsFor } from '../follow/decide.ts';

/** `deleteData` is not among them: it names objects that only the target can list. */
const REQUESTS = [
  'reconcileRequestedAt',
  'approveSync',
  'approvePrune',
  'pin',
  'endRollback',
  'runDeleteHooks',
] as const;
type Request = (typeof REQUESTS)[number];

export interface OutgoingInput {
  track: Track;
  /** The track in the target, if there is one. */
  remote: Track | undefined;
  hubId: string;
  /** The hub's user name in the target. */
  account: string;
  /** From `toldAnnotationsFor`. */
  told: Record<string, string | undefined>;
}

export interface Outgoing {
  spec: TrackSpec;
  /** All that the track there is to have. */
  annotations: Record<string, string>;
}

/** The hub alone notifies. */
export const specToSend = ({ spec: { cluster, ...rest } }: Track): TrackSpec => ({ ...rest, notify: [] });

const TOLD = [
  TrackAnnotation.dependencies,
  TrackAnnotation.followDecision,
  TrackAnnotation.soaks,
  FleetAnnotation.rootRevision,
  FleetAnnotation.revisionAwaited,
];

/**
 * The target knows none of the hub's other tracks. spec.follow and spec.dependsOn go there all the same: a release that
 * would ignore these annotations then refuses the one and waits for the other, and does not take the newest commit.
 */
export function toldAnnotationsFor(track: Track, inventory: Inventory, now: number): OutgoingInput['told'] {
  const dependencies = track.spec.dependsOn && JSON.stringify(dependenciesToTell(track, inventory));
  return {
    ...followAnnotationsFor(track, inventory, now),
    [TrackAnnotation.dependencies]: dependencies,
  };
}

/** The request as the target takes it. Its policies let an account act under its own name alone. */
function translated(request: Request, value: string, { track, remote, account }: OutgoingInput) {
  if (request === 'runDeleteHooks')
    return remote && deleteRequestOf(track) ? value.replace(track.meta.uid, remote.meta.uid) : undefined;
  // Release 0.2.0 would take a name for a part of the id.
  if (request !== 'reconcileRequestedAt') return value.replace(ACTED_BY, '');
  // An override of the windows was for the track of that moment, and not for one that is made later.
  return value.replace(FORCED_BY, () => (remote ? forcedSuffix(account) : ''));
}

/**
 * A request is passed on once, when it changes. So what a person does in the target while the hub is away, such as a
 * pin or a suspension, is not undone by its return.
 */
export function outgoingFor(input: OutgoingInput): Outgoing {
  const { track, remote, hubId, account, told } = input;
  const own = track.meta.annotations ?? {};
  const annotations = new Map(Object.entries(remote?.meta.annotations ?? {}));
  const record = remote ? relayedTo(remote).record : new URLSearchParams();
  const recordBefore = record.toString();
  const set = (into: URLSearchParams | typeof annotations, key: string, value: string | undefined) =>
    value ? into.set(key, value) : into.delete(key);

  for (const request of REQUESTS) {
    const value = own[TrackAnnotation[request]] ?? '';
    const mark = requestMark(value);
    if (mark === (record.get(request) ?? '')) continue;
    set(annotations, TrackAnnotation[request], translated(request, value, input));
    set(record, request, mark);
    set(
      record,
      `${request}.for`,
      (request === 'reconcileRequestedAt' ? FORCED_BY : ACTED_BY).exec(value)?.[1],
    );
  }

  const isSuspendedThere = remote?.spec.suspend === true && !record.has('suspend');
  const spec = { ...specToSend(track), suspend: track.spec.suspend || isSuspendedThere || undefined };
  set(record, 'suspend', track.spec.suspend ? 'true' : undefined);

  const changer = changerOf(track);
  if (changer && !jsonEqual(spec, remote?.spec)) {
    annotations.set(
      TrackAnnotation.changedBy,
      `${(remote?.meta.generation ?? 0) + 1}${actedBySuffix(account)}`,
    );
    record.set('changedBy.for', changer);
  }

  if (record.toString() !== recordBefore)
    set(
      annotations,
      FleetAnnotation.relayed,
      record.size > 0 ? record.toString() + actedBySuffix(account) : undefined,
    );
  for (const key of TOLD) set(annotations, key, told[key]);
  set(annotations, ChildAnnotation.hiddenFields, own[ChildAnnotation.hiddenFields]);
  annotations.set(FleetAnnotation.hub, hubId).set(FleetAnnotation.hubTrack, track.meta.uid);
  return { spec, annotations: Object.fromEntries(annotations) };
}

export const isAsSent = ({ spec, meta }: Track, outgoing: Outgoing) =>
  jsonEqual({ spec, annotations: meta.annotations }, { ...outgoing });
