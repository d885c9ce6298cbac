// Turns what a sync knows into the report from which the status derives.
import type { TrackReason } from '../../../api/v1alpha1/conditions.ts';
import type { TrackStatus } from '../../../api/v1alpha1/track.ts';
import { count, firstFew, printable, truncate, shortSha } from '../../../internal/text.ts';
import type { Failure } from '../../shared/failure.ts';
import { describe } from '../model/identity.ts';
import { answerOf, resourceName, type Child, type Track } from '../model/model.ts';
import { approveCommand } from '../prune/brake.ts';
import { aboutFile, aboutObject, type Declared, type Remark } from '../plan/declare.ts';
import type { Plan } from '../plan/children.ts';
import type { Verdict } from '../prune/prune.ts';
import type { Read } from '../../gittrack/source/renderings.ts';
import { DONE, type Report, type Step } from './conditions.ts';

const LISTED = 50;

export interface Facts extends Read {
  track: Track;
  plan: Plan;
  verdict: Verdict;
  /** By the id of an object to write, or the key of a child to remove. */
  failures: ReadonlyMap<string, Failure>;
  /** Whether spec.timeout has passed since the wait for health began. */
  overdue: boolean;
}

const listOf = (messages: string[]) =>
  firstFew(
    messages.map((message) => truncate(message, 700 / Math.min(messages.length, 2))),
    3,
    '; ',
  );
const messages = (remarks: Remark[]) => remarks.map(({ message }) => message);

function failed(reason: TrackReason, head: string, details: string[]): Step | undefined {
  return details.length > 0 ? { state: 'failed', reason, message: `${head}: ${listOf(details)}` } : undefined;
}

function waiting(reason: TrackReason, head: string, details: string[]): Step | undefined {
  return details.length > 0
    ? { state: 'waiting', reason, message: `${head}: ${listOf(details)}` }
    : undefined;
}

function firmFailure({ failures }: Facts, key: string): string | undefined {
  const failure = failures.get(key);
  return failure?.firm ? failure.message : undefined;
}

/** The declared objects that have no current child: those that need a person, and those still to come. */
function childless(facts: Facts): { refused: Remark[]; coming: string[] } {
  const refused = [...facts.declared.unknownKinds];
  const coming: string[] = [];
  for (const { desired, cause, message } of facts.plan.obstacles) {
    if (cause === 'leaving') coming.push(`${describe(desired.identity)}: ${message}`);
    else refused.push(aboutObject(desired, message));
  }
  for (const { desired } of facts.plan.writes) {
    const message = firmFailure(facts, desired.id);
    if (message) refused.push(aboutObject(desired, message));
    else coming.push(describe(desired.identity));
  }
  return { refused, coming };
}

function answers({ plan }: Facts): { inSync: Child[]; failing: string[]; silent: string[] } {
  const result: ReturnType<typeof answers> = { inSync: [], failing: [], silent: [] };
  for (const { desired, child } of plan.settled) {
    const { status, message } = answerOf(child) ?? {};
    if (status === 'True') result.inSync.push(child);
    else if (status === 'False') result.failing.push(aboutObject(desired, message ?? '').message);
    else result.silent.push(describe(desired.identity) + (message ? `: ${message}` : ''));
  }
  return result;
}

function pruneStep(facts: Facts): Step {
  const { track, plan, verdict } = facts;
  if (verdict.brake.state === 'held') {
    const { pending } = verdict.brake;
    const named = pending.count === 1 && pending.reason.endsWith(firstFew(pending.objects));
    const what = count(pending.count, 'object') + (named ? '' : ` (${firstFew(pending.objects)})`);
    const message = `Holding the deletion of ${what}, because ${pending.reason}. Restore the files, or approve it: ${approveCommand(track, pending)}`;
    return { state: 'failed', reason: 'PruneHeld', message };
  }
  const present = new Set(plan.dropped.map(({ key }) => key));
  const isPresent = ({ key }: Child) => present.has(key);
  const doomed = verdict.doomed.filter(isPresent);
  const staying = [...verdict.released, ...verdict.handOver.map(({ child }) => child)].filter(isPresent);
  const refused = [...doomed, ...staying].flatMap((child) => {
    const message = firmFailure(facts, child.key);
    return message ? `${resourceName(child)}: ${message}` : [];
  });
  const going = [...plan.deleting, ...doomed].map((child) => {
    const answer = answerOf(child);
    return resourceName(child) + (answer?.reason === 'DeletionPending' ? ` (${answer.message ?? ''})` : '');
  });
  const blocked = verdict.blocked.map(({ child }) => resourceName(child));
  const because = verdict.blocked[0]?.doubt ?? '';
  return (
    failed('ErrorDeletingChildren', `Cannot delete ${count(refused.length, 'object')}`, refused) ??
    failed('PruneBlocked', `Not deleting ${count(blocked.length, 'object')}, because ${because}`, blocked) ??
    waiting('DeletionPending', `Waiting for the deletion of ${count(going.length, 'object')}`, going) ??
    waiting(
      'Progressing',
      `Letting go of ${count(staying.length, 'object')}, with no deletion`,
      staying.map(resourceName),
    ) ??
    DONE
  );
}

function healthStep({ overdue, track, plan }: Facts, inSync: Child[], allInSync: boolean): Step | undefined {
  const named = (child: Child) =>
    `${resourceName(child)}: ${child.status.health?.message ?? 'not checked yet'}`;
  // A Job that failed and was removed is not in sync, but still the cause.
  const answered = plan.settled.map(({ child }) => child).filter(answerOf);
  const broken = answered.filter(({ status }) => status.health?.state === 'Failed').map(named);
  const lagging = inSync
    .filter(({ status }) => (status.health?.state ?? 'Progressing') === 'Progressing')
    .map(named);
  return (
    failed('Unhealthy', 'Failed', broken) ??
    (overdue
      ? failed('HealthTimeout', `Not healthy after ${track.spec.timeout}`, lagging)
      : waiting('WaitingForHealth', 'Not healthy yet', lagging)) ??
    (allInSync ? DONE : undefined)
  );
}

function ignoredFiles(remarks: Remark[]): TrackStatus['ignoredFiles'] {
  const entries = new Map<string, string>();
  for (const { key, message } of remarks) {
    if (entries.size === LISTED) break;
    const name = truncate(printable(key), 320);
    if (!entries.has(name)) entries.set(name, truncate(printable(message), 400));
  }
  return entries.size > 0 ? Object.fromEntries(entries) : undefined;
}

export function ignoredNote({ outOfScope }: Declared): string | undefined {
  return outOfScope.length > 0
    ? `Ignoring ${count(outOfScope.length, 'object')}: ${listOf(messages(outOfScope))}`
    : undefined;
}

export function assess(facts: Facts): Report {
  const { track, declared, plan, verdict } = facts;
  const revision = facts.snapshot.commit.sha;
  const { rendering, errors } = declared;
  const { refused, coming } = childless(facts);
  const { inSync, failing, silent } = answers(facts);
  const allInSync = inSync.length === declared.objects.size;
  const withChild = plan.settled.length + plan.writes.filter(({ action }) => action === 'update').length;
  const aboutToGetOne = plan.writes.filter(
    ({ action, desired }) => action !== 'update' && !firmFailure(facts, desired.id),
  );
  const unreadFiles = new Set(rendering.problems.map(({ file }) => file)).size;
  const kept = verdict.kept.map(resourceName);
  const { brake } = verdict;

  return {
    steps: {
      fetch: facts.fetch,
      parse: failed('ErrorParsingFiles', count(errors.length, 'error'), messages(errors)) ?? DONE,
      children:
        failed(
          'ErrorUpdatingChildren',
          `Cannot apply ${count(refused.length, 'object')}`,
          messages(refused),
        ) ??
        waiting(
          'Progressing',
          `Applying ${count(coming.length, 'object')} of ${shortSha(revision)}`,
          coming,
        ) ??
        DONE,
      resources:
        failed('ObjectsNotInSync', `${count(failing.length, 'object')} not in sync`, failing) ??
        waiting('Progressing', `Waiting for ${count(silent.length, 'object')}`, silent) ??
        DONE,
      prune: pruneStep(facts),
      health: track.spec.wait ? healthStep(facts, inSync, allInSync) : undefined,
    },
    busy: coming.length + silent.length > 0,
    summary: `${count(inSync.length, 'object')} in sync at ${shortSha(revision)}`,
    notes: [
      ignoredNote(declared),
      kept.length > 0
        ? `Keeping ${count(kept.length, 'object')} that Git no longer declares: ${firstFew(kept)}`
        : undefined,
    ].filter((note) => note !== undefined),
    fields: {
      lastHandledReconcileAt: facts.token,
      objectsDiscovered: rendering.manifests.length,
      objectsApplied: withChild,
      objectsIgnored: rendering.manifests.length - withChild - aboutToGetOne.length + unreadFiles,
      objectsInSync: inSync.length,
      ignoredFiles: ignoredFiles([
        ...errors,
        ...refused,
        ...declared.outOfScope,
        ...rendering.ignored.map(aboutFile),
      ]),
      sizeBeforeDoubt: verdict.sizeBeforeDoubt,
      // A doubt does not end a hold, which must keep its id and total.
      pendingPrune:
        brake.state === 'held'
          ? brake.pending
          : verdict.blocked.length > 0
            ? track.status.pendingPrune
            : undefined,
      approvedPrune:
        brake.state === 'approved'
          ? brake.mark
          : verdict.blocked.length > 0
            ? track.status.approvedPrune
            : undefined,
    },
  };
}
