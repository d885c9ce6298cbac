// The first step of a plan: which revision it is for. The rules are in their order: a rename, a halt, a promotion, a pin, a rollback,
// the gates.
import type { RollbackStatus } from '../../../../api/v1alpha1/revisions.ts';
import { parseDuration } from '../../../../internal/duration.ts';
import { shortSha } from '../../../../internal/text.ts';
import { SECRET } from '../../model/identity.ts';
import { lostByScaling } from '../../model/lifetime/scaling.ts';
import { inForceOf, staysBehind, type Track } from '../../model/model.ts';
import { declareTheSame, isSameChange } from '../../model/revisions/fingerprint.ts';
import { failedImagesOf } from '../../model/revisions/images.ts';
import { pinOf, pinValue } from '../../model/revisions/pin.ts';
import { specProblem } from '../../model/spec/spec-problems.ts';
import { hookPhaseOf } from '../operations.ts';
import type { SyncPlan } from '../plan.ts';
import { lossOutsideGit } from '../prune/cluster-inputs.ts';
import { admit, admitAtOnce } from './admit.ts';
import { lostByUpgrade } from './after-upgrade.ts';
import {
  type Behind,
  candidateFor,
  type ChoiceInput,
  type Held,
  type Need,
  type Newest,
  type RenderedCandidate,
  type RevisionChoice,
  type Undecided,
} from './choice.ts';
import { stayBehind, whyUnusable } from './earlier-revision.ts';
import { holdHandedTo, successionOf } from './holds.ts';
import { onlyOwnInputsChanged } from './own-inputs.ts';
import { activeRollback, mayRollBack, rollbackFor, seenAs } from './rollback.ts';

type Next = Need | RevisionChoice;

/** In this time an input is put back, or the track that removed it says so. No watch tells of the latter. */
const LOSS_PATIENCE_MS = 3000;

const FETCHING: Undecided = { state: 'undecided', waitsFor: 'recorded revision' };

/** The last state is in the track's status. Whoever gets a `Need` adds its answer to the input, and asks again. */
export function chooseRevision(input: ChoiceInput): Next {
  const { track, newest, inventory } = input;
  const inherited = input.inheritedHold ?? holdHandedTo(track, inventory);
  if (inherited) return { state: 'renamed', hold: inherited };
  const problem = specProblem(track);
  if (problem) return { state: 'invalid', problem };
  if (track.spec.suspend) return { state: 'suspended' };
  const pin = pinOf(track);
  // A follower never falls back to where its reference leads.
  if (input.following && !input.following.promotion)
    return stayBehind(input, pin ? { state: 'pinned', pin } : { state: 'awaiting promotion' });
  if (!newest) return { need: 'newest revision' };

  const hold = newest.is === 'rendered' && successionOf(track, newest.declared, inventory);
  if (hold)
    return hold.isCertain
      ? { state: 'renamed', hold }
      : stayBehind(input, { state: 'awaiting hand-over', hold, claims: newClaimsOf(newest) });
  if (pin) return stayBehind(input, { state: 'pinned', pin });

  const rollback = activeRollback(track);
  if (newest.is === 'rendered')
    return (rollback && stayRolledBack(input, rollback, newest)) ?? passGates(input, newest);
  if (newest.is === 'fetching' || (newest.is === 'unreadable' && !staysBehind(track)))
    return { state: 'undecided', waitsFor: 'newest revision' };
  return stayBehind(input, rollback ? { state: 'rolled back', rollback } : { state: 'newest unusable' });
}

const newClaimsOf = ({ plan }: RenderedCandidate) =>
  plan().children.claims.filter(
    ({ child, annotation }) => child.meta.annotations?.[annotation] === undefined,
  );

/** Undefined when the newest revision is another change than the one that failed. */
function stayRolledBack(
  input: ChoiceInput,
  rollback: RollbackStatus,
  newest: RenderedCandidate,
): Next | undefined {
  const { failed } = rollback;
  // What cannot be read is no fix.
  if (newest.declared.errors.length > 0 || newest.fetch.state !== 'done')
    return stayBehind(input, { state: 'rolled back', rollback });
  // The choice of images has returned with the rollback, which is no fix either.
  const returnedTo = input.track.status.history?.find((entry) => pinValue(entry) === pinValue(rollback.to));
  const isOfImages = failedImagesOf(input.track).some((image) => image.rollback === rollback.id);
  if (isOfImages && isSameChange(returnedTo?.fingerprint, newest.fingerprint))
    return stayBehind(input, { state: 'rolled back', rollback });
  const seen = seenAs(newest);
  const stay = stayBehind(input, {
    state: 'rolled back',
    rollback: { ...rollback, failed: { ...failed, ...seen } },
  });
  if (isSameChange(failed.fingerprint, newest.fingerprint)) return stay;
  // The rollback itself has changed that input, and the failed revision would change it back.
  const isSameSource = pinValue(failed.lastSeen) === pinValue(seen.lastSeen);
  if (isSameSource && onlyOwnInputsChanged(input.track, newest)) return stay;
  if (!newest.declared.rendering.manifests.some(({ kind }) => kind === SECRET)) return undefined;

  // After a restart, only the files can tell whether a commit has left the Secrets as they were.
  const before = candidateFor(input, { record: failed.lastSeen, role: 'pending' });
  if ('need' in before) return before;
  if (before.is === 'fetching') return FETCHING;
  const isSame =
    before.is === 'rendered' &&
    isSameChange(before.fingerprint, failed.fingerprint) &&
    declareTheSame(before.declared, newest.declared);
  return isSame ? stay : undefined;
}

function passGates(input: ChoiceInput, newest: RenderedCandidate): Next {
  const { track, inventory, lastedMs } = input;
  const { fingerprint, declared, plan } = newest;
  const byUpgrade = lostByUpgrade(track, newest);
  const loss =
    lossOutsideGit(track, newest.source, inventory) ?? lostByScaling(track, declared, inventory) ?? byUpgrade;
  // The same source is no longer the same change.
  const known = byUpgrade ? undefined : admitAtOnce(track, newest, plan, loss);
  if (loss && !known) {
    const lostForMs = lastedMs.loss;
    if (lostForMs === undefined) return { need: 'timer', timer: 'loss', fingerprint };
    if (lostForMs < LOSS_PATIENCE_MS)
      return { state: 'undecided', waitsFor: 'loss', retryMs: LOSS_PATIENCE_MS / 20 };
  }
  if (!known && plan().prune.undecided.length > 0) return { state: 'undecided', waitsFor: 'other tracks' };

  const admission =
    known ?? admit({ ...input, closed: input.closed(), change: newest, declared, plan: plan(), loss });
  if (admission.is === 'to validate') return { need: 'dry runs', change: newest };
  if (admission.is === 'open')
    return unlessFailed(input, newest, { state: 'newest', acceptedSync: admission.acceptedSync });

  const held: Behind & Held = {
    state: 'held',
    ...admission.gate,
    loss,
    rollback: activeRollback(track),
    claims: newClaimsOf(newest),
    retryMs: loss ? LOSS_PATIENCE_MS : undefined,
  };
  // The revision in force can fail while the next waits.
  const record = mayRollBack(track) ? inForceOf(track) : undefined;
  const inForce = record && candidateFor(input, { record, role: 'in force' });
  if (inForce && 'need' in inForce) return inForce;
  return inForce?.is === 'rendered' ? unlessFailed(input, inForce, held) : stayBehind(input, held);
}

/** A rollback begins when the failure has lasted, and the last healthy revision has been rendered again. */
function unlessFailed(
  input: ChoiceInput,
  running: RenderedCandidate,
  choice: Newest | (Behind & Held),
): Next {
  const { track, lastedMs } = input;
  const { fingerprint } = running;
  const rollback = rollbackFor(track, running);
  const goOn = (next: typeof choice) => (next.state === 'held' ? stayBehind(input, next) : next);
  if (!rollback) return goOn(choice);
  if (lastedMs.failure === undefined) return { need: 'timer', timer: 'failure', fingerprint };
  const leftMs = rollbackPatienceMs(track, running.plan()) - lastedMs.failure;
  if (leftMs > 0) return goOn({ ...choice, retryMs: Math.min(leftMs, choice.retryMs ?? leftMs) });

  const healthy = candidateFor(input, { record: rollback.to, role: 'rollback' });
  if ('need' in healthy) return healthy;
  if (healthy.is === 'fetching') return FETCHING;
  const obstacle =
    healthy.is === 'rendered' && isSameChange(healthy.fingerprint, fingerprint)
      ? 'with the ConfigMaps and Secrets as they are now, it declares the same'
      : whyUnusable(healthy, input);
  if (obstacle)
    return goOn({ ...choice, note: `Cannot roll back to ${shortSha(rollback.to.revision)}: ${obstacle}` });
  return stayBehind(
    input,
    choice.state === 'held' ? { ...choice, rollback } : { state: 'rolled back', rollback },
  );
}

/** A refusal often ends in a moment, as when a role comes just after the object that needs it. */
const PATIENCE_MS = 5000;

/** How long a failure must last. A hand-over begins as a conflict, and SyncFail hooks get their turn. */
function rollbackPatienceMs({ spec }: Track, { children, order, phases }: SyncPlan): number {
  const isMoving = children.obstacles.some(({ cause }) => cause === 'owned');
  const hasHooksLeft =
    order.steps.some(({ status }) => status.phase === 'SyncFail' && status.state === 'Running') ||
    phases.some(({ operations }) => operations.some((operation) => hookPhaseOf(operation) === 'SyncFail'));
  return Math.max(PATIENCE_MS, ((isMoving || hasHooksLeft) && parseDuration(spec.timeout)) || 0);
}
