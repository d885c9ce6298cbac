// Adds to a report what an upstream has proved, and what a follower has taken and waits for.
import type { Evidence, FollowStatus } from '../../../../api/v1alpha1/promotion.ts';
import { digest, printable, truncate } from '../../../../internal/text.ts';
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
import { agree, narrowedTo, promotableInputs, promotableOf } from '../../model/promotion/promotable.ts';
import { soaksAskedOf, sourceIdOfEvidence } from '../../model/promotion/upstreams.ts';
import { objectsPartOf } from '../../model/revisions/fingerprint.ts';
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
function tracksBelow(root: Track, inventory: Inventory): (Track | undefined)[] {
  const found = new Map<string, Track | undefined>([[root.key, root]]);
  for (const parent of found.values())
    for (const key of parent ? innerTrackKeys(parent, inventory) : [])
      if (!found.has(key)) found.set(key, inventory.tracks.get(key));
  return [...found.keys()]
    .slice(1)
    .sort()
    .map((key) => found.get(key));
}

/** A root's own objects are in place before its inner tracks have even fetched the commit. */
function isHealthyAt(inner: Track | undefined, root: Track, sha: string): boolean {
  if (!inner || !isReady(inner) || !isHealthy(inner.status) || staysBehind(inner) || isUnreachable(inner))
    return false;
  return !followSameReference(root, inner) || inner.status.revision === sha;
}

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
  const { outcome } = outcomeOf(report);
  const healthOf = (): Observation['health'] => {
    if (outcome === 'Failed' || ifOpen(report.health)?.reason === 'PodsFailing') return 'Failed';
    if (inner.some((one) => one?.status.rollback)) return 'Failed';
    const isWhole =
      report.applied && !report.steps.drift && inner.every((one) => isHealthyAt(one, track, commit.sha));
    return outcome === 'Healthy' && isWhole ? running.liveHealth() : 'Progressing';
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
  const soaks = soaksAskedOf(track, inventory.tracks);
  if (soaks.length === 0) return {};
  const [source, known] = [sourceIdOfEvidence(track), evidenceOf(track)];
  if (!report?.running) {
    if (known.length === 0) return {};
    const isFailing = failingHealthOf(track.status) !== undefined;
    return {
      evidence: {
        source,
        revisions: isFailing ? withFailure(known) : isHalted(report) ? withSoaksEnded(known) : known,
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

function progressOf(track: Track, report: StatusReport, inventory: Inventory, now: number): FollowStatus {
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
  const { health } = observe(track, report, running, inventory, now);
  if (health === 'Healthy' || health === 'Failed') return { current, state: health };
  return { current, state: (isSame ? state : undefined) ?? 'Progressing' };
}

export function withFollowing(
  track: Track,
  report: StatusReport,
  inventory: Inventory,
  now: number,
): StatusReport {
  const { steps, notes = [], fields } = report;
  if (!isFollower(track)) return { ...report, fields: { ...fields, follow: undefined } };
  const progress = progressOf(track, report, inventory, now);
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
      ...[isBroken ? undefined : waiting?.message, requestProblemOf(track)].filter(
        (note) => note !== undefined,
      ),
    ],
    fields: { ...fields, follow: { ...progress, offered, waiting } },
  };
}
