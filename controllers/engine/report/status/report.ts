// Turns a plan into the report from which a track's status derives.
import type { TrackStatus } from '../../../../api/v1alpha1/track-status.ts';
import { parseDuration } from '../../../../internal/duration.ts';
import { groupBy } from '../../../../internal/group-by.ts';
import { count, firstFew, printable, shortSha, truncate } from '../../../../internal/text.ts';
import { aboutFile, aboutObject, type Remark } from '../../model/declared/declare.ts';
import type { Desired } from '../../model/declared/desired.ts';
import { failingHealthOf } from '../../model/health.ts';
import { describe } from '../../model/identity.ts';
import { answerOf, type Child, isEarlier, isReady, resourceName, type Track } from '../../model/model.ts';
import { rendersNothing } from '../../model/revisions/failed-renders.ts';
import { describeCommit } from '../../model/revisions/history.ts';
import { imagesAmong } from '../../model/revisions/images.ts';
import type { SourceFields } from '../../model/revisions/provenance.ts';
import { specDigestOf } from '../../model/revisions/recipe.ts';
import { resolvedWith } from '../../model/revisions/resolved.ts';
import { isAtAncestor, wentBackAfter, wentBackFor } from '../../model/revisions/went-back.ts';
import { DONE, failed, ifOpen, listOf, parseStep, type Step, waiting } from '../../model/steps.ts';
import type { ChildComparison } from '../../plan/children.ts';
import { outcomeOf, type StatusReport } from './conditions.ts';
import { healthAtThisInstant, revisionHealth, waitStep, withFailingPods } from './health.ts';
import type { StatusInput } from './input.ts';
import { deleteHooksNote, deletionReport, heldWrites, orderStep } from './order-report.ts';
import { pruneFields, pruneStep } from './prune-report.ts';

const LISTED = 50;

/** What a child that is not in sync says. */
interface Finding {
  desired: Desired;
  reason: string | undefined;
  message: string;
}

const messages = (remarks: Remark[]) => remarks.map(({ message }) => message);

/** The declared objects that have no current child: those that need a person, and those still to come. */
function childless({ plan, refusals }: StatusInput) {
  const { children } = plan;
  const held = heldWrites(plan);
  const conflicts: Remark[] = [];
  const refusedWrites: Remark[] = [];
  const coming: string[] = [];
  for (const { desired, cause, message } of children.obstacles) {
    if (cause === 'leaving') coming.push(`${describe(desired.identity)}: ${message}`);
    else conflicts.push(aboutObject(desired, message));
  }
  for (const { desired } of children.writes) {
    const message = refusals.get(desired.id);
    if (message) refusedWrites.push(aboutObject(desired, message));
    else if (!held.has(desired)) coming.push(describe(desired.identity));
  }
  return { conflicts, refusedWrites, coming, held: [...held].map(({ identity }) => describe(identity)) };
}

function answers({ settled, notInSync }: ChildComparison) {
  const failing: Finding[] = [];
  const drifted: Finding[] = [];
  const silent: string[] = [];
  for (const { desired, child } of notInSync) {
    const { status, reason, message = '' } = answerOf(child) ?? {};
    if (status !== 'False') silent.push(describe(desired.identity) + (message && `: ${message}`));
    else (reason === 'DriftDetected' ? drifted : failing).push({ desired, reason, message });
  }
  const isRefusal = ({ reason }: Finding) => reason !== 'FieldContested' && reason !== 'JobFailed';
  failing.sort((a, b) => Number(isRefusal(b)) - Number(isRefusal(a)));
  return { inSync: settled.length - notInSync.length, failing, drifted, silent };
}

/** Where there are too many to list, each cause is told once, so that a common one does not crowd out the others. */
function notInSyncStep(findings: Finding[]): Step | undefined {
  const details = groupBy(findings, ({ desired, message }) =>
    findings.length > 3 ? message : desired.id,
  ).map(
    ([{ desired, message }, ...others]) =>
      aboutObject(desired, others.length > 0 ? `${message} (the same for ${others.length} more)` : message)
        .message,
  );
  return failed('ObjectsNotInSync', `${count(findings.length, 'object')} not in sync`, details);
}

/** The key and value under which `status.ignoredFiles` lists a remark. */
export function ignoredEntry({ key, message }: Remark): [string, string] {
  return [truncate(printable(key), 320), truncate(printable(message), 400)];
}

function ignoredFiles(remarks: Remark[]): TrackStatus['ignoredFiles'] {
  const entries = new Map<string, string>();
  for (const remark of remarks) {
    if (entries.size === LISTED) break;
    const [key, message] = ignoredEntry(remark);
    if (!entries.has(key)) entries.set(key, message);
  }
  return entries.size > 0 ? Object.fromEntries(entries) : undefined;
}

export function ignoredNote(outOfScope: Remark[]): string | undefined {
  return outOfScope.length > 0
    ? `Ignoring ${count(outOfScope.length, 'object')}: ${listOf(messages(outOfScope))}`
    : undefined;
}

function keptNote(track: Track, kept: Child[]): string | undefined {
  const why = isEarlier(track) ? 'came after this revision' : 'Git no longer declares';
  return kept.length > 0
    ? `Keeping ${count(kept.length, 'object')} that ${why}: ${firstFew(kept.map(resourceName))}`
    : undefined;
}

function objectCounts({ declared: { rendering, hooks, notRun }, plan: { children }, refusals }: StatusInput) {
  const discovered = rendering.manifests.length - hooks.length - notRun.length;
  const { settled, writes } = children;
  const withChild = settled.length + writes.filter(({ action }) => action === 'update').length;
  const aboutToGetOne = writes.filter(
    ({ action, desired }) => action !== 'update' && !refusals.has(desired.id),
  );
  const unreadFiles = new Set(rendering.problems.map(({ file }) => file)).size;
  return {
    objectsDiscovered: discovered,
    objectsApplied: withChild,
    objectsIgnored: discovered - withChild - aboutToGetOne.length + unreadFiles,
  };
}

/** A release is recorded before its first write. A render that fails leaves the last one in place. */
function releaseField(
  { track, declared }: StatusInput,
  release: SourceFields['release'],
  isApplied: boolean,
) {
  if (!release) return declared.rendering.problems.length > 0 ? {} : { release };
  const stored = track.status.release;
  const wasLive = stored?.number === release.number && stored.isLive;
  return { release: { ...release, isLive: release.isLive || wasLive || isApplied || undefined } };
}

function fullReport(input: StatusInput): StatusReport {
  const { track, commit, declared, plan } = input;
  const { rendering, errors, unknownKinds, outOfScope } = declared;
  const { conflicts, refusedWrites, coming, held } = childless(input);
  const { release, references = [], clusterVersions, lostPassword, ...source } = input.source;
  const wentBack = wentBackFor(track, commit.sha, input.source);
  const refused = [...unknownKinds, ...conflicts, ...refusedWrites];
  const { inSync, failing, drifted, silent } = answers(plan.children);
  const isApplied = input.hasTriedAll && !rendersNothing(declared);
  return {
    steps: {
      fetch: input.fetch,
      parse: parseStep(declared),
      order: orderStep(input),
      children:
        failed(
          'ErrorUpdatingChildren',
          `Cannot apply ${count(refused.length, 'object')}`,
          messages(refused),
        ) ??
        waiting(
          'Progressing',
          `Applying ${count(coming.length, 'object')} of ${shortSha(commit.sha)}`,
          coming,
        ) ??
        waiting(
          'Progressing',
          `Not applying ${count(held.length, 'object')} of ${shortSha(commit.sha)} yet`,
          held,
        ) ??
        DONE,
      resources:
        notInSyncStep(failing) ??
        waiting('Progressing', `Waiting for ${count(silent.length, 'object')}`, silent) ??
        DONE,
      health: track.spec.wait ? waitStep(input) : undefined,
      prune: pruneStep(input),
      drift: notInSyncStep(drifted),
    },
    // Files that cannot be read may declare more.
    health: errors.length === 0 ? revisionHealth(input) : undefined,
    order: plan.order,
    busy: coming.length + silent.length > 0,
    summary: `${count(inSync, 'object')} in sync at ${shortSha(commit.sha)}`,
    notes: [
      ignoredNote(outOfScope),
      keptNote(track, plan.prune.kept),
      deleteHooksNote(input),
      isAtAncestor(track, wentBack) ? `No hook has run, because ${wentBack.reason}` : undefined,
    ].filter((note) => note !== undefined),
    remarks: { unknownKinds, outOfScope, conflicts },
    applied: isApplied ? commit : undefined,
    running: {
      commit: { ...commit, tag: source.tag },
      inputs: source.inputs,
      fingerprint: input.fingerprint,
      promotion: track.promotion,
      isReturn: track.recorded?.role === 'rollback',
      isAncestor: isAtAncestor(track, wentBack),
      liveHealth: () => healthAtThisInstant(input),
    },
    fields: {
      ...(isApplied && source),
      ...releaseField(input, release, isApplied),
      resolved: resolvedWith(track, { spec: specDigestOf(track), references }, errors.length === 0),
      wentBack: wentBackAfter(track, wentBack, plan.prune),
      ...plan.order.fields,
      lastHandledReconcileAt: input.token,
      ...objectCounts(input),
      objectsInSync: inSync,
      ignoredFiles: ignoredFiles([
        ...errors,
        ...refused,
        ...outOfScope,
        ...declared.notRun,
        ...rendering.ignored.map(aboutFile),
      ]),
      ...pruneFields(input),
      clusterInputs: plan.clusterChange.record,
      pendingInputs: plan.pendingInputs,
    },
  };
}

/** With no objects, each step would pass for done. The counts stay about what the track has. */
function unlessUnrendered({ track, declared, plan }: StatusInput, report: StatusReport): StatusReport {
  if (!rendersNothing(declared)) return report;
  const { objectsDiscovered, objectsApplied } = track.status;
  const inSync = plan.children.dropped.filter(
    (child) => !child.spec.hook && answerOf(child)?.status === 'True',
  );
  const objectsInSync = objectsApplied && Math.min(inSync.length, objectsApplied);
  const { fetch, parse, prune } = report.steps;
  return {
    ...report,
    steps: { fetch, parse, prune },
    order: undefined,
    fields: { ...report.fields, objectsDiscovered, objectsApplied, objectsInSync },
  };
}

/** A revision that a hook or a wave has stopped was never applied in full, but has a place in the history. */
function withAttempt(input: StatusInput, report: StatusReport): StatusReport {
  const { track, commit, recipe, fingerprint, source, declared } = input;
  if (!report.applied && (ifOpen(report.steps.order)?.state !== 'failed' || declared.errors.length > 0))
    return report;
  const isRollback = track.recorded?.role === 'rollback';
  const attempt = {
    ...describeCommit(commit),
    ...outcomeOf(report),
    recipe: recipe.id,
    fingerprint,
    chart: source.chart?.version,
    images: imagesAmong(source.inputs),
    isSynced: outcomeOf({ ...report, health: DONE }).outcome === 'Healthy',
    wasFailing:
      failingHealthOf(track.status) !== undefined && ifOpen(report.health)?.reason !== 'WaitingForHealth',
    isRollback,
    failingPods: { revisions: withFailingPods(input), withinMs: parseDuration(track.spec.timeout) ?? 0 },
  };
  return { ...report, attempt };
}

/** Undefined when the status is to stay as it is. */
export function reportOn(input: StatusInput): StatusReport | undefined {
  const { track, plan, fetch, token } = input;
  if (plan.order.fields.deleteRun) return deletionReport(input);
  if (!plan.dependencyWait) return withAttempt(input, unlessUnrendered(input, fullReport(input)));
  // A commit that asks nothing of the track leaves it Ready. Its revision waits, which keeps its dependents waiting.
  const staysReady =
    plan.dependencyWait.state === 'waiting' &&
    isReady(track) &&
    token === track.status.lastHandledReconcileAt &&
    !Object.values<Step | undefined>(fullReport(input).steps).some(ifOpen);
  return staysReady
    ? undefined
    : {
        steps: { hold: plan.dependencyWait, fetch },
        fields: { lastHandledReconcileAt: token, pendingInputs: plan.pendingInputs },
      };
}
