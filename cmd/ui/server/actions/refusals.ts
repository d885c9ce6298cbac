// Why an action cannot be taken. The page shows it on the disabled button, and the server refuses with it.
import { KINDS } from '../../../../api/v1alpha1/kinds.ts';
import type { Track } from '../../../../controllers/engine/model/model.ts';
import { decisionsOf } from '../../../../controllers/engine/report/views/display-state.ts';
import { keyOf } from '../../../../internal/kube/meta.ts';
import { Rights } from '../../../diff/cluster/rights.ts';
import { resumptionOf, whyNoSync } from '../../../shared/actions.ts';
import { revisionBefore } from '../../../shared/revisions.ts';
import type { TrackRef } from '../../protocol/requests.ts';
import type { TrackView } from '../../protocol/views.ts';
import type { Context } from '../live/contexts.ts';
import { kindOf } from '../views/tracks.ts';

/** Every action is a patch of the track. */
export const mayChange = ({ client }: Context, ref: TrackRef) =>
  new Rights(client).may('patch', KINDS[kindOf(ref)], ref.namespace, ref.name);

export function notAllowed(ref: TrackRef): string {
  const role = ref.namespace ? 'gittrack-editor' : 'gittrack-cluster-editor';
  return `You may not patch ${kindOf(ref)} ${keyOf(ref)}. Ask for the role ${role}.`;
}

export function refusalsOf(track: Track): TrackView['refusals'] {
  const isHeld = decisionsOf(track).some(({ action }) => action === 'approve');
  return {
    sync: whyNoSync(track),
    suspend: track.spec.suspend ? 'The track is suspended already.' : undefined,
    resume: resumptionOf(track) ? undefined : 'The track is not suspended, pinned or rolled back.',
    approve: isHeld ? undefined : 'Nothing waits for approval.',
    rollback: revisionBefore(track) ? undefined : 'The history has no earlier healthy revision.',
  };
}
