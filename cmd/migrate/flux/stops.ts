// Stops a Kustomization or HelmRelease for a take-over.
import { describe } from '../../../controllers/engine/index.ts';
import { at, type JsonObject, listAt, objectAt } from '../../../internal/json.ts';
import { firstFew } from '../../../internal/text.ts';
import type { Stop } from '../unit.ts';
import type { Context } from './context.ts';
import { type FluxObject, HELM, KUSTOMIZE, OPERATOR } from './read/objects.ts';

/** A run that began before the suspension goes on. Once it only waits for health, it writes no more. */
function isBusy(object: JsonObject): boolean {
  const isUnknown = (type: string) =>
    listAt(object, 'status', 'conditions').some(
      (one) => at(one, 'type') === type && at(one, 'status') === 'Unknown',
    );
  return isUnknown('Ready') && !isUnknown('Healthy');
}

export function stopOf({ live, objects }: Context, object: FluxObject): Stop[] {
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
  const dependents = objects
    .all(kind)
    .filter((other) =>
      listAt(other.actual, 'spec', 'dependsOn').some(
        (one) => at(one, 'name') === name && (at(one, 'namespace') ?? other.namespace) === namespace,
      ),
    );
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
