import { at, type JsonObject, listAt, numberAt, objectAt, stringAt } from '../json.ts';
import { count } from '../text.ts';
import {
  condition,
  failed,
  type Health,
  HEALTHY,
  isStale,
  progressing,
  UNOBSERVED,
  withReason,
} from './rule.ts';

export function deploymentHealth(deployment: JsonObject): Health {
  if (!isObserved(deployment)) return UNOBSERVED;
  const wanted = numberAt(deployment, 'spec', 'replicas') ?? 1;
  const updated = tally(deployment, 'updatedReplicas');
  const lag =
    shortfall(updated, wanted, 'updated') ??
    surplus(tally(deployment, 'replicas'), wanted) ??
    shortfall(tally(deployment, 'availableReplicas'), wanted, 'available');

  if (condition(deployment, 'Progressing')?.reason === 'ProgressDeadlineExceeded') {
    return failed(`progress deadline exceeded${lag ? `: ${lag}` : ''}`);
  }
  if (!lag) return HEALTHY;
  if (at(deployment, 'spec', 'paused') === true) return progressing(`paused: ${lag}`);
  return progressing(withReason(lag, condition(deployment, 'ReplicaFailure', 'True')));
}

export function statefulSetHealth(set: JsonObject): Health {
  if (!isObserved(set)) return UNOBSERVED;
  const wanted = numberAt(set, 'spec', 'replicas') ?? 1;
  const partition = numberAt(set, 'spec', 'updateStrategy', 'rollingUpdate', 'partition') ?? 0;
  const toUpdate = updatesOnDelete(set) ? 0 : wanted - partition;
  const lag =
    shortfall(tally(set, 'updatedReplicas'), toUpdate, 'updated') ??
    surplus(tally(set, 'replicas'), wanted) ??
    shortfall(tally(set, 'readyReplicas'), wanted, 'ready');
  return lag ? progressing(lag) : HEALTHY;
}

export function daemonSetHealth(set: JsonObject): Health {
  if (!isObserved(set)) return UNOBSERVED;
  const wanted = tally(set, 'desiredNumberScheduled');
  const toUpdate = updatesOnDelete(set) ? 0 : wanted;
  const lag =
    shortfall(tally(set, 'updatedNumberScheduled'), toUpdate, 'updated') ??
    shortfall(tally(set, 'numberAvailable'), wanted, 'available');
  return lag ? progressing(lag) : HEALTHY;
}

/** Also for a ReplicationController. Neither replaces its pods when the template changes, so none is outdated. */
export function replicaSetHealth(set: JsonObject): Health {
  if (!isObserved(set)) return UNOBSERVED;
  const wanted = numberAt(set, 'spec', 'replicas') ?? 1;
  const lag =
    shortfall(tally(set, 'availableReplicas'), wanted, 'available') ??
    shortfall(tally(set, 'fullyLabeledReplicas'), wanted, 'labelled as the template says') ??
    surplus(tally(set, 'replicas'), wanted);
  const failure = condition(set, 'ReplicaFailure', 'True');
  return lag || failure ? progressing(withReason(lag ?? 'cannot create or delete a pod', failure)) : HEALTHY;
}

/** SuccessCriteriaMet and FailureTarget come while pods still run, so they do not end a Job. */
export function jobHealth(job: JsonObject): Health {
  const failure = condition(job, 'Failed', 'True');
  if (failure) return failed(withReason('failed', failure));
  if (condition(job, 'Complete', 'True')) return HEALTHY;
  if (at(job, 'spec', 'suspend') === true) return progressing('suspended');
  return progressing(stringAt(job, 'status', 'startTime') ? 'running' : 'not started');
}

/** These controllers always write observedGeneration, so its absence means that none has looked yet. */
function isObserved(workload: JsonObject): boolean {
  return tally(workload, 'observedGeneration') > 0 && !isStale(workload, workload.status);
}

function updatesOnDelete(set: JsonObject): boolean {
  return stringAt(set, 'spec', 'updateStrategy', 'type') === 'OnDelete';
}

/** The API server omits a count of zero. */
function tally(workload: JsonObject, field: string): number {
  return numberAt(workload, 'status', field) ?? 0;
}

function shortfall(have: number, wanted: number, state: string): string | undefined {
  return have < wanted ? `${have} of ${count(wanted, 'pod')} ${state}` : undefined;
}

function surplus(have: number, wanted: number): string | undefined {
  return have > wanted ? `${count(have - wanted, 'old pod')} still to stop` : undefined;
}

/** Whether the live workload has pods, and its rollout has not ended. A CronJob's running Jobs keep their templates. */
export function isRollingOut({ group }: { group: string }, object: JsonObject, { state }: Health): boolean {
  const status = objectAt(object, 'status');
  const pods = numberAt(status, 'replicas') ?? numberAt(status, 'currentNumberScheduled') ?? 0;
  const updated =
    numberAt(status, 'updatedReplicas') ??
    numberAt(status, 'updatedNumberScheduled') ??
    (group === 'apps' ? 0 : pods);
  return listAt(status, 'active').length > 0 || (pods > 0 && (state !== 'Healthy' || updated < pods));
}
