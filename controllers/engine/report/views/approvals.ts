// What still needs an approval. The status keeps an approved hold until the controller acts, which a suspension puts off.
import { asArguments, type Track } from '../../model/model.ts';
import { requestOf } from '../../model/requests.ts';

export function approvalsOf(track: Track) {
  const { pendingSync, pendingPrune } = track.status;
  const gated = pendingSync?.waitsFor === 'Approval' ? pendingSync : undefined;
  const isChangeApproved = gated !== undefined && gated.id === requestOf(track, 'approveSync').value;
  const isPruneApproved =
    pendingPrune !== undefined && pendingPrune.id === requestOf(track, 'approvePrune').value;
  return {
    change: isChangeApproved ? undefined : gated,
    prune: isPruneApproved ? undefined : pendingPrune,
    isChangeApproved,
    isPruneApproved,
  };
}

/** What has its approval and has not begun, as a sentence. */
export function approvedText(track: Track): string | undefined {
  const { isChangeApproved, isPruneApproved } = approvalsOf(track);
  const what = [isChangeApproved && 'the pending change', isPruneApproved && 'the held prune'].filter(
    Boolean,
  );
  const until = track.spec.suspend ? 'the track is resumed' : 'the controller sees that';
  return what.length > 0 ? `Approved, and waiting until ${until}: ${what.join(' and ')}` : undefined;
}

/** Without the flag, `approve` takes a pending change first. */
export const approvePruneCommand = (track: Track) =>
  `gittrack approve ${asArguments(track)}${track.status.pendingSync?.waitsFor === 'Approval' ? ' --prune' : ''}`;
