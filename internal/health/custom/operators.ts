// Widely used kinds whose status the conventions would misread.
import { type JsonObject, listAt, numberAt, objectAt, stringAt } from '../../json.ts';
import { conventionalHealth } from '../conventions.ts';
import { failed, type Health, HEALTHY, isStale, progressing, type Rule, UNOBSERVED } from '../rule.ts';
import { quotable, withCause } from './cause.ts';

/** For a kind whose field has few good values, and any number of others. */
function byField(field: string, healthy: RegExp, final?: RegExp): Rule {
  return (object) => {
    const value = stringAt(object, 'status', field);
    if (isStale(object, object.status)) return UNOBSERVED;
    if (value && healthy.test(value)) return HEALTHY;
    const says = withCause(`${field} is ${quotable(value ?? '')}`, object.status);
    if (value && final?.test(value)) return failed(says);
    const conventional = conventionalHealth(object);
    if (conventional.state !== 'Healthy') return conventional;
    return value ? progressing(says) : UNOBSERVED;
  };
}

const rolloutPhase = byField('phase', /^Healthy$/, /^Degraded$/);
/** Elsewhere, Running means that all is well. */
const runsToEnd = byField('phase', /^(Succeeded|Successful)$/);

function rolloutHealth(rollout: JsonObject): Health {
  // With `workloadRef`, the pods' template is in a Deployment, which has a generation of its own.
  const workload = stringAt(rollout, 'metadata', 'annotations', 'rollout.argoproj.io/workload-generation');
  const isBehind =
    objectAt(rollout, 'spec').workloadRef !== undefined &&
    workload !== stringAt(rollout, 'status', 'workloadObservedGeneration');
  if (isBehind) return UNOBSERVED;
  // Before 1.0 there was no phase.
  const hasOnlyConditions =
    !stringAt(rollout, 'status', 'phase') && listAt(rollout, 'status', 'conditions').length > 0;
  return hasOnlyConditions ? conventionalHealth(rollout) : rolloutPhase(rollout);
}

/** No controller writes anything for a route whose Gateway does not exist. */
function routeHealth(route: JsonObject): Health {
  const isAlone =
    listAt(route, 'spec', 'parentRefs').length > 0 && listAt(route, 'status', 'parents').length === 0;
  return isAlone ? progressing('no Gateway has accepted it') : conventionalHealth(route);
}

/** Gloo Edge may write a state as its number. */
function glooHealth(object: JsonObject): Health {
  const status = objectAt(object, 'status');
  const state = ['Pending', 'Accepted', 'Rejected', 'Warning'][numberAt(status, 'state') ?? -1];
  return conventionalHealth(state ? { ...object, status: { ...status, state } } : object);
}

/** By `group/Kind`, or by group. */
export const OPERATOR_RULES: [string, Rule][] = [
  ['argoproj.io/AnalysisRun', runsToEnd],
  ['argoproj.io/Experiment', runsToEnd],
  ['argoproj.io/Rollout', rolloutHealth],
  ['argoproj.io/Workflow', runsToEnd],
  ['flagger.app/Canary', byField('phase', /^(Initialized|Succeeded)$/)],
  ['gateway.networking.k8s.io/GRPCRoute', routeHealth],
  ['gateway.networking.k8s.io/HTTPRoute', routeHealth],
  ['gateway.networking.k8s.io/TLSRoute', routeHealth],
  ['gateway.solo.io', glooHealth],
  ['gloo.solo.io', glooHealth],
  ['minio.min.io/Tenant', byField('currentState', /^Initialized$/)],
];
