// Stops a unit for a take-over.
import { describe } from '../../../controllers/engine/index.ts';
import { at, type JsonObject, listAt, objectAt, stringAt } from '../../../internal/json.ts';
import { memoized, remembered } from '../../../internal/remember.ts';
import { firstFew } from '../../../internal/text.ts';
import type { Stop } from '../unit.ts';
import type { Context } from './context.ts';
import { type FluxObject, type FluxObjects, HELM, KUSTOMIZE, lineOf, OPERATOR } from './read/objects.ts';
import { operatorMark } from './read/resource-set.ts';

/** A run that began before the suspension goes on. Once it only waits for health, it writes no more. */
function isBusy(object: JsonObject): boolean {
  const isUnknown = (type: string) =>
    listAt(object, 'status', 'conditions').some(
      (one) => at(one, 'type') === type && at(one, 'status') === 'Unknown',
    );
  return isUnknown('Ready') && !isUnknown('Healthy');
}

const dependentsIn = memoized((objects: FluxObjects) => {
  const dependents = new Map<string, FluxObject[]>();
  for (const other of objects.all('Kustomization'))
    for (const one of listAt(other.actual, 'spec', 'dependsOn')) {
      const key = `${stringAt(one, 'namespace') ?? other.namespace}/${stringAt(one, 'name') ?? ''}`;
      remembered(dependents, key, (): FluxObject[] => []).push(other);
    }
  return dependents;
});

/** The operator neither applies nor, on a delete, removes the objects of one that is disabled. */
function disable({ live }: Context, { kind, namespace, name, actual }: FluxObject): Stop[] {
  const type = live?.typeOf(OPERATOR, kind);
  if (!type) return [];
  const annotations = { [`${OPERATOR}/reconcile`]: 'disabled', [`${KUSTOMIZE}/reconcile`]: 'disabled' };
  return [
    {
      type,
      identity: { group: OPERATOR, kind, namespace, name },
      patchFor: () => ({ metadata: { annotations } }),
      effect: 'disabled, so that it applies nothing more, and deleting it deletes nothing',
      isBusy: operatorMark(actual, 'reconcile') === 'disabled' ? undefined : isBusy,
    },
  ];
}

/** The operator would write the unit back as it was, and deleting a set would delete the unit's namespace. */
export function stopOf(context: Context, object: FluxObject): Stop[] {
  const label = (key: string) => stringAt(object.actual, 'metadata', 'labels', `${OPERATOR}/${key}`) ?? '';
  const instance = context.objects.find({
    kind: 'FluxInstance',
    namespace: label('namespace'),
    name: label('name'),
  });
  const sets = lineOf(object)
    .filter(({ kind }) => kind === 'ResourceSet')
    .reverse();
  return [
    ...[...(instance ? [instance] : []), ...sets].flatMap((one) => disable(context, one)),
    ...(object.kind === 'ResourceSet' ? [] : suspend(context, object)),
  ];
}

function suspend({ live, objects }: Context, object: FluxObject): Stop[] {
  const { kind, namespace, name, actual } = object;
  const isKustomization = kind === 'Kustomization';
  const group = isKustomization ? KUSTOMIZE : HELM;
  const type = live?.typeOf(group, kind);
  if (!type) return [];
  const isOfOperator = Object.keys(objectAt(actual, 'metadata', 'labels')).some((key) =>
    key.includes(OPERATOR),
  );
  // A parent that still runs neither changes nor prunes an object with this mark.
  const annotations = {
    [`${KUSTOMIZE}/reconcile`]: 'disabled',
    ...(isOfOperator && { [`${OPERATOR}/reconcile`]: 'disabled' }),
  };
  // Suspending is enough. These two hold even if someone resumes it. Flux before 2.5 has no deletionPolicy.
  const harmless = isKustomization && {
    prune: false,
    ...(at(actual, 'spec', 'deletionPolicy') !== undefined && { deletionPolicy: 'Orphan' }),
  };
  const dependents = dependentsIn(objects).get(`${namespace}/${name}`) ?? [];
  const held =
    isKustomization && dependents.length > 0
      ? `. Flux gives no new commit to what depends on it: ${firstFew(dependents.map(describe))}`
      : '';
  return [
    {
      type,
      identity: { group, kind, namespace, name },
      patchFor: () => ({ metadata: { annotations }, spec: { suspend: true, ...harmless } }),
      effect: `suspended, so that deleting it deletes nothing${held}`,
      isBusy: at(actual, 'spec', 'suspend') === true ? undefined : isBusy,
    },
  ];
}
