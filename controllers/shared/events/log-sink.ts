import { ChildAnnotation } from '../../../api/v1alpha1/keys.ts';
import type { Fields, Level, Log } from '../../../internal/runtime/log.ts';
import {
  allDeletedBy,
  type Child,
  hookPhaseOf,
  resourceName,
  subjectOf,
  type Track,
  trackName,
  type TrackProblemKind,
} from '../../engine/index.ts';
import { logFailure } from '../loop/failure.ts';
import type { ChildEvent, Sink, TrackEvent } from './events.ts';
import { isNotifyProblem, messageFor } from './messages.ts';

/** An error is what a person must act on. */
const PROBLEM_LEVELS: Record<TrackProblemKind, Level> = {
  'invalid spec': 'error',
  waiting: 'info',
  'sync held': 'info',
  'validation failed': 'error',
  'rolled back': 'warn',
  'fetch failed': 'warn',
  'fetch keeps failing': 'error',
  files: 'error',
  'unknown kinds': 'error',
  'objects ignored': 'warn',
  // A conflict is also what a move looks like until the other track has seen it.
  conflict: 'warn',
  'prune held': 'error',
  'prune waiting': 'info',
  'prune blocked': 'warn',
  'deletion refused': 'error',
  'hook failed': 'error',
  'hook timeout': 'error',
  'health timeout': 'error',
};

export function childFields(child: Child, track: Track | undefined): Fields {
  return {
    track: track && trackName(track),
    object: resourceName(child),
    revision: child.meta.annotations?.[ChildAnnotation.revision],
  };
}

function logOperation(log: Log, event: Extract<TrackEvent, { type: 'OperationDone' }>): void {
  const { track, operation, commit, seconds } = event;
  const { action } = operation;
  const fields = { track: trackName(track), object: subjectOf(operation), action, revision: commit.sha };
  const isRoutine = ['create', 'update', 'claim'].includes(action) && !hookPhaseOf(operation);
  const to = action === 'hand over' ? operation.title : undefined;
  log[isRoutine ? 'debug' : 'info'](messageFor(event), { ...fields, to, duration: seconds });
  if (action !== 'prune') return;
  for (const child of allDeletedBy([operation.deletion]).slice(1))
    log.info(`Pruned with ${fields.object}`, { ...fields, object: resourceName(child) });
}

function logTrackEvent(log: Log, event: TrackEvent): void {
  const track = trackName(event.track);
  const message = messageFor(event);
  switch (event.type) {
    case 'Fetched':
      return log.info(message, { track, revision: event.revision, action: 'fetch' });
    case 'Ready': {
      const { revision } = event.track.status;
      // A commit to another folder is no news for this track.
      return log[event.wasReady ? 'debug' : 'info'](message, {
        track,
        revision,
        action: 'sync',
        duration: event.seconds,
      });
    }
    case 'TrackProblem':
      return log[PROBLEM_LEVELS[event.problem.kind]](message, { track, revision: event.revision });
    case 'OperationDone':
      return logOperation(log, event);
    case 'OperationFailed': {
      const { operation, failure } = event;
      return logFailure(log, failure, message, {
        track,
        object: subjectOf(operation),
        action: operation.action,
      });
    }
    case 'SyncAccepted':
      return log[event.accepted.isForced ? 'warn' : 'info'](message, {
        track,
        revision: event.accepted.revision,
      });
    case 'NamespaceCreated':
      return log.info(message, { track, action: 'create' });
    case 'TrackDeleted':
      return log.info(message, { track, action: 'delete' });
    case 'ChildrenKept':
    case 'LeftBehind':
    case 'DataKept':
      return log.warn(message, { track, action: 'delete' });
    case 'TrackForgotten':
      return log.info(message, { track });
    case 'Notified':
      return log[isNotifyProblem(event.outcome) ? 'warn' : 'debug'](message, { track, action: 'notify' });
    case 'StatusWritten':
    case 'ChildrenChanged':
      return;
  }
}

function logChildEvent(log: Log, event: ChildEvent): void {
  const fields = childFields(event.child, event.track);
  const message = messageFor(event);
  switch (event.type) {
    case 'ResourceApplied': {
      const { action, seconds } = event;
      return log[action === 'verify' ? 'debug' : 'info'](message, { ...fields, action, duration: seconds });
    }
    case 'DriftReverted':
      return log.info(message, { ...fields, action: 'revert', duration: event.seconds });
    case 'ResourceProblem': {
      const { problem, failure } = event;
      if (problem.nature === 'waiting') return log.debug(`Waiting: ${message}`, fields);
      if (problem.reason !== 'DriftDetected') return logFailure(log, failure, 'Not in sync', fields);
      return log[failure.isNews ? 'warn' : 'debug'](`Drifted: ${message}`, fields);
    }
    case 'ResourceFailed':
      return log[event.track?.spec.wait ? 'error' : 'warn'](message, fields);
    case 'ResourceKept':
    case 'InvalidOwnerRemoved':
      return log.warn(message, fields);
  }
}

export function logSink(log: Log): Sink {
  return (event) => ('child' in event ? logChildEvent(log, event) : logTrackEvent(log, event));
}
