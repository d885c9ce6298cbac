// A hook's resource is made once for each run, and then only watched. It carries the run in an annotation, which is
// what keeps a crash between making it and recording that from running it twice.
import { ResourceAnnotation } from '../../../api/v1alpha1/keys.ts';
import type { Health } from '../../../internal/health/rule.ts';
import { withValue } from '../../../internal/json-path.ts';
import { objectAt } from '../../../internal/json.ts';
import { readMeta } from '../../../internal/kube/meta.ts';
import { find } from '../../../internal/kube/objects.ts';
import { instant, secondsSince } from '../../../internal/runtime/clock.ts';
import {
  applyToExisting,
  asProblem,
  hookRunOf,
  isHookAppliedAsObject,
  isUnowned,
  readResource,
  type Resource,
  type SyncOutcome,
} from '../../engine/index.ts';
import type { Attempt } from '../context.ts';
import { isUnchanged } from '../observe/verify.ts';
import { applyOf, createOrFind, link } from './requests.ts';
import { startTimeToLive } from './time-to-live.ts';

export function isHook(attempt: Attempt): boolean {
  const {
    state: { child },
    track,
    target,
  } = attempt;
  return (
    child.spec.hook !== undefined ||
    (isUnchanged(attempt) && isHookAppliedAsObject(track, child, target.object))
  );
}

function forThisRun(attempt: Attempt): Attempt {
  const { target, state } = attempt;
  const marked = withValue(
    target.object,
    ['metadata', 'annotations', ResourceAnnotation.hookRun],
    state.child.spec.hook?.run,
  );
  return { ...attempt, target: { ...target, object: objectAt(marked) } };
}

async function make(attempt: Attempt): Promise<SyncOutcome> {
  const { context, state, track, target, account, watch } = attempt;
  const began = instant();
  if (account) await context.accounts.require(account).catch(asProblem('ErrorImpersonating', target));
  const { created, object: found } = await createOrFind(attempt).catch(
    asProblem('ErrorCreatingChild', target),
  );
  const isMade = created || hookRunOf(readMeta(found)) === state.child.spec.hook?.run;
  const object = isMade
    ? found
    : await applyToExisting(applyOf(attempt, found), found).catch(
        asProblem('ErrorUpdatingChild', target, found),
      );
  const resource = watch.remember(object);
  state.record.noteWritten(target, account, resource);
  context.onApplied(target);
  context.emit({
    type: 'ResourceApplied',
    child: state.child,
    track,
    action: created || !isMade ? 'create' : 'verify',
    seconds: secondsSince(began),
  });
  return { state: 'in sync', health: healthOfHook(resource), wrote: true };
}

function healthOfHook({ result, health }: Resource): Health {
  return result ?? { state: 'Progressing', message: health.message || 'running' };
}

async function watchOver(attempt: Attempt): Promise<SyncOutcome> {
  const { context, state, target, cached } = attempt;
  const { record } = state;
  const inSync = (health: Health) => ({ state: 'in sync', health, wrote: false }) as const;
  const isOurs = (resource: Resource | undefined) =>
    resource !== undefined && resource.meta.uid === record.applied?.uid;

  if (!cached || !isOurs(cached)) {
    if (record.jobResult) return inSync(record.jobResult);
    // Someone may have taken our label off, which only hides it from the watch.
    const live = await find(context.client, target.type, target.identity).catch(
      asProblem('ErrorGettingChild', target),
    );
    if (!live || !isOurs(readResource(live))) return inSync(record.noteHookLost());
    const resource = attempt.watch.remember(
      await link(attempt, live, !isUnowned(target)).catch(asProblem('ErrorUpdatingChild', target)),
    );
    record.noteJob(resource);
    return inSync(healthOfHook(resource));
  }
  await startTimeToLive(attempt);
  return inSync(record.jobResult ?? healthOfHook(cached));
}

export async function runHook(attempt: Attempt): Promise<SyncOutcome> {
  const { failures, child } = attempt.state;
  const { meta, result } = attempt.cached ?? {};
  const input = JSON.stringify([
    child.meta.generation,
    attempt.account,
    meta?.uid,
    meta?.deletionTimestamp,
    result,
  ]);
  const active = failures.activeFor(input);
  if (active) return active;
  return (isUnchanged(attempt) ? watchOver(attempt) : make(forThisRun(attempt))).catch((problem: unknown) =>
    failures.record(input, problem),
  );
}
