// The sentence for each event, which the log and Kubernetes events share.
import type { Outcome } from '../../../internal/notify/outbox.ts';
import { displayUrl } from '../../../internal/sources/git/url.ts';
import { count, firstFew, shortSha } from '../../../internal/text.ts';
import {
  type Action,
  describeDrift,
  hookPhaseOf,
  type Operation,
  originOfTrack,
  referenceKey,
  resourceName,
  type TrackProblemKind,
} from '../../engine/index.ts';
import type { SyncEvent, Tally } from './events.ts';

const APPLIED = {
  create: 'Created',
  recreate: 'Deleted and created again, because an immutable field changed',
  adopt: 'Adopted',
  update: 'Updated',
  relink: 'Restored the label or owner reference',
  verify: 'Nothing to write',
};

const PROBLEM_PREFIXES: Partial<Record<TrackProblemKind, string>> = {
  'fetch failed': 'Will retry: ',
  'fetch keeps failing': 'Still failing: ',
};

const TALLIED: [Action, string][] = [
  ['create', 'created'],
  ['update', 'updated'],
  ['adopt', 'adopted'],
  ['prune', 'pruned'],
  ['release', 'released'],
  ['hand over', 'handed over'],
];

export const tallyParts = (tally: Tally) =>
  TALLIED.flatMap(([action, verb]) => (tally[action] ? `${tally[action]} ${verb}` : []));

function doneMessage(operation: Operation): string {
  const phase = hookPhaseOf(operation);
  if (phase) return `Started the ${phase} hook`;
  switch (operation.action) {
    case 'clean up':
      return operation.child.spec.hook
        ? 'Deleted the hook, which has run'
        : 'Deleted before the PostDelete hooks';
    case 'adopt':
    case 'take back':
      return 'Took over the child';
    case 'hand over':
      return 'Handed over to another track';
    case 'restore':
      return 'Called off the deletion, because Git declares the object again';
    case 'release':
      return `No longer managed, and kept because it is protected by ${operation.protection}`;
    case 'prune':
      return 'Pruned';
    default:
      return 'Wrote the child';
  }
}

function notifiedMessage({ receiver, outcome }: Extract<SyncEvent, { type: 'Notified' }>): string {
  const { type, secret } = receiver;
  const whom = `${type} (${secret.field}, ${referenceKey(secret)})`;
  if (!('error' in outcome))
    return outcome.result === 'sent'
      ? `Notified ${whom}`
      : `Skipped ${whom}: the repository is on another server`;
  if (outcome.result === 'retried') return `Cannot notify ${whom}, and will retry: ${outcome.error}`;
  const after = outcome.attempts > 1 ? ` after ${outcome.attempts} attempts` : '';
  return `Gave up notifying ${whom}${after}: ${outcome.error}`;
}

/** Of a run of failed attempts, the first and the last are worth telling. */
export const isNotifyProblem = (outcome: Outcome) =>
  outcome.result === 'failed' || (outcome.result === 'retried' && outcome.attempts === 1);

export function messageFor(event: SyncEvent): string {
  switch (event.type) {
    case 'Fetched': {
      const { url, reference } = originOfTrack(event.track);
      return `Fetched ${reference} from ${displayUrl(url)}`;
    }
    case 'Ready':
      return `Ready: ${count(event.track.status.objectsInSync ?? 0, 'object')} in sync`;
    case 'StatusWritten':
      return 'Wrote the status';
    case 'TrackProblem':
      return (PROBLEM_PREFIXES[event.problem.kind] ?? '') + event.problem.message;
    case 'OperationDone':
      return doneMessage(event.operation);
    case 'OperationFailed':
      return `Cannot ${event.operation.action} the child`;
    case 'ChildrenChanged':
      return `Revision ${shortSha(event.revision)}: ${tallyParts(event.tally).join(', ')}`;
    case 'SyncAccepted':
      return `Revision ${shortSha(event.accepted.revision)} was ${event.accepted.note ?? 'accepted'}`;
    case 'NamespaceCreated':
      return `Created the namespace ${event.name}`;
    case 'TrackDeleted':
      return event.deletion === 'orphan'
        ? 'Deleted as an orphan delete: its resources stay'
        : 'Deleted: the garbage collector removes its resources';
    case 'ChildrenKept':
      return `Kept ${count(event.amount, 'child object')} and their resources: the track was deleted while the controller was not watching, so it may have been an orphan delete. To remove them, delete the children`;
    case 'DataKept':
      return `The track was deleted, and its data is kept: ${firstFew(event.names, 10)}. A track that declares the same adopts it. Otherwise delete it by hand`;
    case 'LeftBehind':
      return event.message;
    case 'TrackForgotten':
      return 'No longer tracking';
    case 'Notified':
      return notifiedMessage(event);
    case 'ResourceApplied':
      return APPLIED[event.action];
    case 'DriftReverted':
      return `Reverted ${describeDrift(event.drift)}`;
    case 'ResourceProblem':
      return event.problem.message;
    case 'ResourceFailed':
      return `${resourceName(event.child)}: ${event.health.message}`;
    case 'ResourceKept':
      return 'Kept the resource: its child was deleted while the controller was not watching, so it may have been an orphan delete';
    case 'InvalidOwnerRemoved':
      return `Removed an invalid owner reference to the GitTrack ${event.owner.name} of another namespace, which could have had the object deleted. Declare it in a ClusterGitTrack`;
  }
}
