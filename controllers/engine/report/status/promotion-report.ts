// Adds to a report what an upstream has proved, and what a follower has taken and waits for.
import type { Evidence, FollowStatus } from '../../../../api/v1alpha1/promotion.ts';
import { digest, firstFew, printable, truncate } from '../../../../internal/text.ts';
import { failingHealthOf, isHealthy } from '../../model/health.ts';
import type { Inventory } from '../../model/inventory.ts';
import { innerTrackKeys } from '../../model/lifetime/descendants.ts';
import { isFollower, isReady, staysBehind, type Track } from '../../model/model.ts';
import {
  evidenceWith,
  nextSoakEnd,
  type Observation,
  runningIn,
  withFailure,
  withSoaksEnded,
} from '../../model/promotion/evidence.ts';
import {
  agree,
  narrowedTo,
  promotableInputs,
  promotableOf,
  promotedRevisionOf,
} from '../../model/promotion/promotable.ts';
import { soaksAskedOf, sourceIdOfEvidence } from '../../model/promotion/upstreams.ts';
import { objectsPartOf } from '../../model/revisions/fingerprint.ts';
import { imageInput } from '../../model/spec/images.ts';
import { followSameReference } from '../../model/spec/origin.ts';
import { ifOpen } from '../../model/steps.ts';
import { requestProblemOf } from '../../plan/follow/by-hand.ts';
import { evidenceOf } from '../../plan/follow/candidates.ts';
import { followingOf } from '../../plan/follow/decide.ts';
import { isUnreachable } from '../../plan/follow/obstacles.ts';
import { outcomeOf, type Running, type StatusReport } from './conditions.ts';

const isHalted = (report: StatusReport | undefined) =>
  ['Suspended', 'InvalidSpec'].includes(ifOpen(report?.steps.hold)?.reason ?? '');

/** At any depth. One that is out of sight is undefined. */
export function tracksBelow(root: Track, inventory: Inventory): (Track | undefined)[] {
  const found = new Map<string, Track | undefined>([[root.key, root]]);
  for (const parent of found.values())
    for (const key of parent ? innerTrackKeys(parent, inventory) : [])
      if (!found.has(key)) found.set(key, inventory.tracks.get(key));
  return [...found.keys()]
    .slice(1)
    .sort()
    .map((key) => found.get(key));
}

function ownHealth(report: StatusReport, running: Running): Observation['health'] {
  const { outcome } = outcomeOf(report);
  if (outcome === 'Failed' || ifOpen(report.health)?.reason === 'PodsFailing') return 'Failed';
  return outcome === 'Healthy' && report.applied && !report.steps.drift
    ? running.liveHealth()
    : 'Progressing';
}

/** Each track fetches for itself, so an inner one may lack its root's commit, or have begun the next. */
function isAtOtherCommit(inner: Track, root: Track, sha: string): boolean {
  const { revision, latestChange } = inner.status;
  const isLeaving = latestChange?.state === 'Progressing' && latestChange.revision !== sha;
  return followSameReference(root, inner) && (revision !== sha || isLeaving);
}

const isSettled = (inner: Track | undefined) =>
  inner && isReady(inner) && isHealthy(inner.status) && !staysBehind(inner) && !isUnreachable(inner);

function observe(
  track: Track,
  report: StatusReport,
  running: Running,
  inventory: Inventory,
  now: number,
): Observation {
  const { commit, inputs, fingerprint, isReturn, isAncestor } = running;
  const inner = tracksBelow(track, inventory);
  const fingerprints = [fingerprint, ...inner.map((one) => one?.status.history?.[0]?.fingerprint ?? '')];
  const healthOf = (): Observation['health'] => {
    const own = ownHealth(report, running);
    if (own === 'Failed' || inner.some((one) => one?.status.rollback)) return 'Failed';
    if (inner.some((one) => one && isAtOtherCommit(one, track, commit.sha))) return 'Unchecked';
    return inner.every(isSettled) ? own : 'Progressing';
  };
  return {
    revision: promotableOf(commit, promotableInputs(inputs), now),
    objects: digest(fingerprints.map(objectsPartOf).join()).slice(0, 10),
    health: healthOf(),
    isReturn,
    isAncestor,
  };
}

/** The track's evidence after this pass, and when it has more to confirm. Nothing, for a track that nobody follows. */
export function evidenceAfter(
  track: Track,
  report: StatusReport | undefined,
  inventory: Inventory,
  now: number,
): { evidence?: Evidence; dueInMs?: number | undefined } {
  const soaks = soaksAskedOf(track, inventory.followers);
  if (soaks.length === 0) return {};
  const [source, known] = [sourceIdOfEvidence(track), evidenceOf(track)];
  if (!report?.running) {
    if (known.length === 0) return {};
    const isFailing = failingHealthOf(track.status) !== undefined;
    return {
      evidence: {
        source,
        revisions: isFailing ? withFailure(known, soaks) : isHalted(report) ? withSoaksEnded(known) : known,
      },
    };
  }
  const seen = observe(track, report, report.running, inventory, now);
  const revisions = evidenceWith(known, seen, soaks, now);
  const isCounting = seen.health === 'Healthy' && runningIn(revisions)?.state === 'Healthy';
  const dueAt = isCounting ? nextSoakEnd(revisions, soaks) : Infinity;
  return {
    evidence: { source, revisions },
    dueInMs: dueAt === Infinity ? undefined : Math.max(dueAt - now, 1),
  };
}

function progressOf(track: Track, report: StatusReport, now: number): FollowStatus {
  const { current: before, state } = track.status.follow ?? {};
  const { running } = report;
  if (!running || running.isReturn) return { current: before, state };
  const { subject, committedAt } = promotableOf(running.commit, [], now);
  const { promotion, inputs } = running;
  // A commit that a person has named comes with neither.
  const begun =
    promotion &&
    narrowedTo({ ...promotion, subject, committedAt: promotion.committedAt ?? committedAt }, inputs);
  const isSame = before !== undefined && (!begun || agree(begun, before));
  // What a person has promoted stays theirs on the record when the evidence comes.
  const current =
    isSame && before.basis ? { ...before, inputs: (begun ?? before).inputs } : (begun ?? before);
  const health = ownHealth(report, running);
  if (health === 'Healthy' || health === 'Failed') return { current, state: health };
  return { current, state: (isSame ? state : undefined) ?? 'Progressing' };
}

/** As with a gate, `follow` on a root holds only the root's own objects. */
function unheldNote(track: Track, inventory: Inventory): string | undefined {
  const unheld = innerTrackKeys(track, inventory)
    .flatMap((key) => inventory.tracks.get(key) ?? [])
    .filter((inner) => !isFollower(inner) && followSameReference(track, inner))
    .map(({ key }) => key);
  return unheld.length > 0
    ? `Inner tracks take each commit at once, unless they have spec.follow too: ${firstFew(unheld.sort())}`
    : undefined;
}

/** An upstream may name the image in another way, or only in an inner track. */
function unprovedNote({ spec }: Track, { current }: FollowStatus): string | undefined {
  const own = spec.images?.filter((image) => !promotedRevisionOf(current, imageInput(image))) ?? [];
  return current?.basis && own.length > 0
    ? `New images are taken with no evidence, unless an upstream has them in spec.images too: ${firstFew(own.map(({ name }) => name))}`
    : undefined;
}

export function withFollowing(
  track: Track,
  report: StatusReport,
  inventory: Inventory,
  now: number,
): StatusReport {
  const { steps, notes = [], fields } = report;
  if (!isFollower(track)) return { ...report, fields: { ...fields, follow: undefined } };
  const progress = progressOf(track, report, now);
  const next = { ...track, status: { ...track.status, follow: progress } };
  const { promotion, waiting: found } = followingOf(next, inventory.tracks, now) ?? {};
  const isOffer = promotion?.basis && !(progress.current && agree(promotion, progress.current));
  const offered = isOffer ? narrowedTo(promotion, track.status.inputs) : undefined;
  const waiting = found && { ...found, message: truncate(printable(found.message), 500) };
  const isBroken =
    waiting?.waitsFor === 'Spec' && !isHalted(report) && ifOpen(steps.hold)?.state !== 'failed';
  return {
    ...report,
    steps: isBroken
      ? { ...steps, hold: { state: 'failed', reason: 'CannotFollow', message: waiting.message } }
      : steps,
    notes: [
      ...notes,
      ...[
        isBroken ? undefined : waiting?.message,
        requestProblemOf(track),
        unheldNote(track, inventory),
        unprovedNote(track, progress),
      ].filter((note) => note !== undefined),
    ],
    fields: { ...fields, follow: { ...progress, offered, waiting } },
  };
}
