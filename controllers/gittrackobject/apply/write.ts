// Runs the requests for one resource, and keeps the record of how they went.
import { Label } from '../../../api/v1alpha1/keys.ts';
import { stringAt, type JsonObject } from '../../../internal/json.ts';
import { announceSuccess } from '../announce.ts';
import { converge } from './apply.ts';
import { Fights } from '../drift/fights.ts';
import { afterRun } from '../observe/jobs.ts';
import { Problem } from '../../core/resource/problem.ts';
import type { Resource } from '../../core/resource/resource.ts';
import type { Attempt } from '../state.ts';
import type { Synced } from '../observe/observe.ts';
import { fail, stillFailing } from '../trouble.ts';
import { isLinked, isUnchanged, recordOf, valuesPair } from '../observe/verify.ts';

export async function write(attempt: Attempt, cached: Resource | undefined): Promise<Synced> {
  const { context, state, target } = attempt;
  const input = inputOf(attempt, cached);
  const failing = stillFailing(state, input);
  if (failing) return failing;
  const began = performance.now();
  // Set first, so that an autoscaler that goes during the requests still counts.
  state.replicasChecked = true;
  try {
    const done = await converge(attempt, cached !== undefined);
    if (done.action === 'expire') return afterRun(state);
    if ('drift' in done) (state.fights ??= new Fights()).noteRevert(cached, done.drift);
    if (done.action === 'revert') state.lastDrift = done.drift;
    const { health } = record(attempt, done.object);
    if (done.action !== 'verify') context.onApplied(target);
    announceSuccess(attempt, done, began);
    return { state: 'in sync', health, wrote: true };
  } catch (error) {
    state.replicasChecked = false;
    return fail(context, state, input, error);
  }
}

/** All that an attempt's outcome depends on, as far as the caches show. While it stays, so does a failure. */
function inputOf({ state, track, target, account }: Attempt, resource: Resource | undefined): string {
  const { meta, fingerprint, valuesDigest, pruneMark } = resource ?? {};
  const wanted = [state.child.meta.generation, target.lacksValues, account];
  const live = [meta?.uid, fingerprint, valuesDigest, pruneMark, meta?.ownerReferences];
  const going = [meta?.deletionTimestamp, meta?.deletionTimestamp && meta.finalizers];
  // Drift that was left alone is in fields that are no longer ours, so any change to the content may end it.
  const content = track?.spec.driftPolicy === 'Report' && [
    meta?.generation || meta?.resourceVersion,
    meta?.labels,
    meta?.annotations,
  ];
  return JSON.stringify([wanted, live, going, content]);
}

/** Notes the server's answer as what the manifest comes to, with whatever defaults and webhooks made of it. */
function record(attempt: Attempt, object: JsonObject): Resource {
  const { state, target, watch } = attempt;
  const label = (holder: JsonObject) => stringAt(holder, 'metadata', 'labels', Label.managedBy);
  const resource = label(object) === label(target.object) ? watch.remember(object) : undefined;
  // Without this, a webhook that removes either would have the resource written again and again.
  if (!resource || !isLinked(attempt, resource)) {
    const message = `a webhook changes the resource's owner reference or its label ${Label.managedBy}: exempt them`;
    throw new Problem('ErrorAddingOwnerReference', message);
  }
  if (!isUnchanged(attempt)) state.fights = undefined;
  state.applied = recordOf(attempt, resource);
  state.valuesVerified = valuesPair(target, resource);
  state.jobEnd = resource.result;
  return resource;
}
