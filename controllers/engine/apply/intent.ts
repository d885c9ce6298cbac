// What to send in an apply: the manifest, less the fields that are someone else's to set.
import { formatPointer, isWithin, overlaps, withValue, type Path } from '../../../internal/json-path.ts';
import { at, isObject, objectAt, stringAt, type Json, type JsonObject } from '../../../internal/json.ts';
import { pointersIn } from '../../../internal/kube/field-set.ts';
import { groupKind } from '../model/identity.ts';
import { listedFields, withHiddenFields } from '../model/passed-on-values.ts';
import { marksOn } from '../model/lifetime/protection.ts';
import { fieldsOf, isOursAlone, othersIn, ourFields } from '../model/resource/ownership.ts';
import { endOf, isJob } from '../model/resource/resource.ts';
import type { Target } from '../model/resource/target.ts';

export type Wanted = Pick<Target, 'identity' | 'object' | 'ignoredFields'>;

const REPLICAS = ['spec', 'replicas'];
export const TIME_TO_LIVE = ['spec', 'ttlSecondsAfterFinished'];

const depthOf = (pointer: string) => pointer.split('/').length - 1;

function isAggregated({ identity, object }: Wanted): boolean {
  return groupKind(identity) === 'ClusterRole.rbac.authorization.k8s.io' && isObject(object.aggregationRule);
}

/** The same place in the live object, where a list may be in another order than in the manifest. */
function livePath(path: string[], declared: Json | undefined, live: Json | undefined): Path {
  const [step, ...rest] = path;
  if (step === undefined) return [];
  const name = stringAt(at(declared, step), 'name');
  const index =
    Array.isArray(live) && name !== undefined
      ? live.findIndex((item) => at(item, 'name') === name)
      : undefined;
  return [index ?? step, ...livePath(rest, at(declared, step), at(live, index ?? step))];
}

/**
 * Leaves a field as it is. Leaving it out does that only where another writer owns it and we do not. Otherwise
 * the server would remove it, so its live value is sent.
 */
function yieldField(object: JsonObject, live: JsonObject, path: string[]): JsonObject {
  const there = livePath(path, object, live);
  const pointer = formatPointer(there);
  const weOwn = pointersIn(ourFields(live), live).some((owned) => overlaps(owned, pointer));
  const theirs = othersIn(live).flatMap((entry) => pointersIn(fieldsOf(entry), live));
  const theyOwn = theirs.includes(pointer);
  // An atomic list or map has one owner. If we declare it, our apply replaces all that is in it.
  const declaredDepth = Math.min(
    path.length,
    ...theirs.filter((owned) => isWithin(pointer, owned)).map(depthOf),
  );
  const declared = at(object, ...path.slice(0, declaredDepth)) !== undefined;
  // A list item that is new keeps the manifest's value, as a new object does.
  if ((!declared && !weOwn) || there.includes(-1)) return object;
  const result = withValue(object, path, theyOwn && !weOwn ? undefined : at(live, ...there));
  return isObject(result) ? result : object;
}

export function intentToCreate(wanted: Wanted): JsonObject {
  return isAggregated(wanted) ? { ...wanted.object, rules: undefined } : wanted.object;
}

/** A Job that is new, or that runs without its time to live, gets that once its result is recorded. */
export function withholdTimeToLive(
  { identity }: Wanted,
  intent: JsonObject,
  live: JsonObject = {},
): JsonObject {
  const isWithheld =
    isJob(identity) && at(live, ...TIME_TO_LIVE) === undefined && !(live.status && endOf(live));
  return isWithheld ? objectAt(withValue(intent, TIME_TO_LIVE, undefined)) : intent;
}

/** Someone may add `Prune=false` to sync options that Git declares. To revert that would end the protection. */
function marksSetByHand({ object }: Wanted, live: JsonObject): string[][] {
  const byHand = marksOn(live).filter(
    (mark) => !marksOn(object).includes(mark) && !isOursAlone(live, mark.path),
  );
  return byHand.map(({ path }) => path);
}

/** @param autoscaled Whether a HorizontalPodAutoscaler scales it. That matters only where `wouldScale`. */
export function intentToUpdate(wanted: Wanted, live: JsonObject, autoscaled = false): JsonObject {
  const yielded = [
    ...wanted.ignoredFields,
    ...marksSetByHand(wanted, live),
    ...(isAggregated(wanted) ? [['rules']] : []),
    ...(autoscaled ? [REPLICAS] : []),
  ];
  const intent = yielded.reduce(
    (result, path) => yieldField(result, live, path),
    withAccountUnset(wanted, live),
  );
  return withIgnoredStillHidden(withholdTimeToLive(wanted, intent, live), wanted, live);
}

/** An ignored field keeps its value, and so its place in the list of hidden fields. */
function withIgnoredStillHidden(intent: JsonObject, { ignoredFields }: Wanted, live: JsonObject): JsonObject {
  const kept = listedFields(live).filter((field) =>
    ignoredFields.some((path) => overlaps(field, formatPointer(path))),
  );
  return kept.length > 0
    ? withHiddenFields(intent, [...new Set([...listedFields(intent), ...kept])])
    : intent;
}

const POD_SPECS = [
  ['spec', 'template', 'spec'],
  ['spec', 'jobTemplate', 'spec', 'template', 'spec'],
];

/** The server keeps a pod template's account in the old field `serviceAccount` too, and restores it from there. */
function withAccountUnset({ identity, object }: Wanted, live: JsonObject): JsonObject {
  const path = POD_SPECS.find((path) => {
    const { serviceAccountName, serviceAccount } = objectAt(object, ...path);
    const field = [...path, 'serviceAccountName'];
    return !serviceAccountName && !serviceAccount && at(live, ...field) && isOursAlone(live, field);
  });
  if (!path || !['', 'apps', 'batch'].includes(identity.group)) return object;
  return objectAt(
    withValue(object, path, { ...objectAt(object, ...path), serviceAccountName: '', serviceAccount: '' }),
  );
}

export function wouldScale(intent: JsonObject, live: JsonObject): boolean {
  const replicas = at(intent, ...REPLICAS);
  return replicas === undefined
    ? at(ourFields(live), 'f:spec', 'f:replicas') !== undefined
    : replicas !== at(live, ...REPLICAS);
}

/** The field that holds each kind's update strategy. */
const STRATEGY_FIELDS = new Map([
  ['Deployment.apps', 'strategy'],
  ['StatefulSet.apps', 'updateStrategy'],
]);

/**
 * A merge patch that must precede the apply, if any. An apply cannot remove the server's default `rollingUpdate`,
 * which nobody owns, and the server refuses it beside any other type of strategy.
 */
export function preparatoryPatch({ identity, object }: Wanted, live: JsonObject): JsonObject | undefined {
  const field = STRATEGY_FIELDS.get(groupKind(identity));
  if (!field || !at(live, 'spec', field, 'rollingUpdate')) return undefined;
  const { type = 'RollingUpdate', rollingUpdate } = objectAt(object, 'spec', field);
  // A manifest that declares both is invalid, and must change nothing.
  if (!type || type === 'RollingUpdate' || rollingUpdate) return undefined;
  return { spec: { [field]: { type, rollingUpdate: null } } };
}
