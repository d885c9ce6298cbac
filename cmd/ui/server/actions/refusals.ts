// Why an action cannot be taken. The page shows it on the disabled button, and the server refuses with it.
import { KINDS } from '../../../../api/v1alpha1/kinds.ts';
import {
  approvalsOf,
  hasGate,
  isFollower,
  titleOf,
  type Track,
} from '../../../../controllers/engine/index.ts';
import { CLUSTER_ROLES } from '../../../../internal/kube/built-in.ts';
import { Rights } from '../../../diff/cluster/rights.ts';
import { resumptionOf, whyNoSync } from '../../../shared/changes/actions.ts';
import { whyNoPromotion } from '../../../shared/changes/promotions.ts';
import { revisionBefore } from '../../../shared/changes/revisions.ts';
import { planRequest, type TrackRef } from '../../protocol/requests.ts';
import type { Obstacle, TrackView } from '../../protocol/views.ts';
import type { Context } from '../live/contexts.ts';
import { kindOf } from '../views/tracks.ts';

export type TrackRights = Record<'patch' | 'approve' | 'change', boolean>;

/** Every action is a patch of the track, which the policy gittrack-approval then judges by these. */
export async function rightsTo({ client }: Context, ref: TrackRef): Promise<TrackRights> {
  const rights = new Rights(client);
  const may = (verb: string) => rights.may(verb, KINDS[kindOf(ref)], ref.namespace, ref.name);
  const [patch, approve] = await Promise.all([may('patch'), may('approve')]);
  return {
    patch,
    approve: approve || (await rights.may('bind', CLUSTER_ROLES, ref.namespace)),
    change: !approve || (await may('update')) || (await may('create')),
  };
}

/** Why the user may not take each action, and `readOnly` where that is all of them. */
export function forbiddenActions(track: Track, rights: TrackRights): TrackView['forbidden'] {
  const editor = track.kind === 'GitTrack' ? 'gittrack-editor' : 'gittrack-cluster-editor';
  const lacks = (right: keyof TrackRights, role = editor) =>
    rights[right] ? undefined : `You may not ${right} ${titleOf(track)}. Ask for the role ${role}.`;
  const readOnly = lacks('patch');
  const change = readOnly ?? lacks('change');
  const approve = readOnly ?? lacks('approve', 'gittrack-approver');
  return {
    readOnly,
    sync: readOnly,
    approve,
    'approve-prune': approve,
    promote: track.spec.follow && approve,
    suspend: change,
    resume: change,
    rollback: change ?? (hasGate(track) || isFollower(track) ? lacks('approve') : undefined),
  };
}

/** No action is offered on a guess. */
export function withoutRights({ kind, message }: Obstacle): TrackView['forbidden'] {
  const why = kind === 'logged-out' ? 'The cluster refuses your login' : 'Your rights cannot be checked';
  const reason = `${why}: ${message}`;
  return {
    readOnly: reason,
    ...Object.fromEntries(planRequest.shape.action.options.map((action) => [action, reason])),
  };
}

export const NOTHING_WAITS = {
  change: 'No change waits for approval.',
  prune: 'No prune waits for approval.',
};

export function refusalsOf(track: Track): TrackView['refusals'] {
  const { change, prune } = approvalsOf(track);
  return {
    sync: whyNoSync(track),
    suspend: track.spec.suspend ? 'The track is suspended already.' : undefined,
    resume: resumptionOf(track) ? undefined : 'The track is not suspended, pinned or rolled back.',
    approve: change ? undefined : NOTHING_WAITS.change,
    'approve-prune': prune ? undefined : NOTHING_WAITS.prune,
    promote:
      whyNoPromotion(track) ??
      (track.status.follow?.waiting?.next ? undefined : 'No upstream has a newer revision.'),
    rollback: revisionBefore(track) ? undefined : 'The history has no earlier healthy revision.',
  };
}
