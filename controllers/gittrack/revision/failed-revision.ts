import type { RollbackStatus } from '../../../api/v1alpha1/revisions.ts';
import { SECRET } from '../../engine/model/identity.ts';
import type { Track } from '../../engine/model/model.ts';
import { declareTheSame, isSameChange } from '../../engine/model/revisions/fingerprint.ts';
import { onlyOwnInputsChanged } from '../../engine/plan/revision/own-inputs.ts';
import { pinValue } from '../../engine/model/revisions/pin.ts';
import { seenAs } from '../../engine/plan/revision/rollback.ts';
import { EarlierRevision } from '../source/earlier-revision.ts';
import type { Prepared } from '../source/reader.ts';

/** Tells whether the newest revision is still the one that was rolled back. */
export class FailedRevision {
  #compared: { pair: string; isSame: boolean } | undefined;

  /** Undefined while the failed revision is being fetched. */
  async matches(
    { track, earlier }: { track: Track; earlier: EarlierRevision },
    { failed }: RollbackStatus,
    newest: Prepared,
  ): Promise<boolean | undefined> {
    if (isSameChange(failed.fingerprint, newest.fingerprint)) return true;
    // The rollback itself has changed that input, and the failed revision would change it back.
    const isSameSource = pinValue(failed.lastSeen) === pinValue(seenAs(newest).lastSeen);
    if (isSameSource && onlyOwnInputsChanged(track, newest)) return true;
    const hasSecrets = newest.declared.rendering.manifests.some(({ kind }) => kind === SECRET);
    if (!hasSecrets) return false;
    const pair = `${failed.fingerprint} ${newest.fingerprint}`;
    if (this.#compared?.pair === pair) return this.#compared.isSame;

    // After a restart, only the files can tell whether a commit has left the Secrets as they were.
    const reading = await earlier.read(track, failed.lastSeen, 'pending');
    const { prepared } = reading;
    if (!prepared && reading.instead.isCatchingUp) return undefined;
    const isSame =
      prepared !== undefined &&
      isSameChange(prepared.fingerprint, failed.fingerprint) &&
      declareTheSame(prepared.declared, newest.declared);
    this.#compared = { pair, isSame };
    return isSame;
  }
}
