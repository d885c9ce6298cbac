// What a child says in the log and in events.
import { ChildAnnotation } from '../../api/v1alpha1/keys.ts';
import type { Fields } from '../../internal/runtime/log.ts';
import { secondsSince } from '../../internal/runtime/time.ts';
import type { Context } from '../shared/context.ts';
import { logFailure, type Failure } from '../shared/failure.ts';
import { answerOf, resourceName, trackName, type Child } from '../core/model/model.ts';
import type { Converged } from './apply/apply.ts';
import { describeDrift } from './drift/drift.ts';
import { eventReasonOf, type Problem } from '../core/resource/problem.ts';
import type { Attempt } from './state.ts';

const MESSAGES = {
  create: 'Created',
  recreate: 'Deleted and created again, because an immutable field changed',
  adopt: 'Adopted',
  update: 'Updated',
  relink: 'Restored the label or owner reference',
};

export function fieldsOf({ caches }: Context, child: Child): Fields {
  const track = caches.inventory.trackOf(child);
  return {
    track: track && trackName(track),
    object: resourceName(child),
    revision: child.meta.annotations?.[ChildAnnotation.revision],
  };
}

export function announceSuccess(
  { context, state: { child }, track }: Attempt,
  done: Converged,
  began: number,
): void {
  const { log, events, metrics } = context;
  const fields = { ...fieldsOf(context, child), action: done.action, duration: secondsSince(began) };
  if (done.action === 'verify' || done.action === 'expire') return log.debug('Nothing to write', fields);
  if (done.action !== 'revert') return log.info(MESSAGES[done.action], fields);
  const message = `Reverted ${describeDrift(done.drift)}`;
  log.info(message, fields);
  events.record(
    child,
    'Normal',
    done.drift.fields.length > 0 ? 'UpdateSuccessful' : 'CreateSuccessful',
    message,
  );
  metrics.countRevert(track);
}

export function announceProblem(context: Context, child: Child, problem: Problem, failure: Failure): void {
  const { log, events, metrics } = context;
  const fields = fieldsOf(context, child);
  if (problem.nature === 'waiting') return log.debug(`Waiting: ${problem.message}`, fields);
  if (problem.reason === 'DriftDetected')
    log[failure.isNews ? 'warn' : 'debug'](`Drifted: ${problem.message}`, fields);
  else {
    metrics.reconcileErrors.inc({ controller: 'gittrackobject-controller' });
    logFailure(log, failure, 'Not in sync', fields);
  }
  // After a restart, the status shows that the cluster has been told already.
  if (failure.isNews && answerOf(child)?.message !== problem.message) {
    events.record(child, 'Warning', eventReasonOf(problem), problem.message);
  }
}
