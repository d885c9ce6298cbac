// Stops Argo CD's objects, so that they sync nothing and their deletion deletes nothing.
import {
  at,
  type Json,
  jsonEqual,
  type JsonObject,
  listAt,
  objectAt,
  stringAt,
} from '../../../internal/json.ts';
import { readMeta } from '../../../internal/kube/meta.ts';
import { LiveObjects } from '../live.ts';
import type { Stop } from '../unit.ts';
import type { Found } from './find/found.ts';
import { ARGO_GROUP, SKIP_RECONCILE } from './schemas.ts';

/** All that a take-over changes in an Application or ApplicationSet, but for annotations that Git does not have. */
const CHANGED = {
  Application: ['/metadata/finalizers', '/spec/syncPolicy', '/spec/ignoreDifferences'],
  ApplicationSet: ['/spec/syncPolicy', '/spec/template/metadata', '/spec/ignoreApplicationDifferences'],
};
const SKIPPED = { annotations: { [SKIP_RECONCILE]: 'true' } };

const isSkipped = (object: JsonObject) => at(object, 'metadata', 'annotations', SKIP_RECONCILE) === 'true';
const including = (list: Json[], item: Json) =>
  list.some((one) => jsonEqual(one, item)) ? list : [...list, item];

function targetOf(live: LiveObjects, kind: string, namespace: string, name: string) {
  const type = live.typeOf(ARGO_GROUP, kind);
  if (!type) throw new Error(`the cluster no longer serves the kind ${kind}`);
  return { type, identity: { group: ARGO_GROUP, kind, namespace, name } };
}

/** A sync that is under way would never end once the Application is skipped, so that comes second. */
function applicationStops(live: LiveObjects, namespace: string, name: string): Stop[] {
  const target = targetOf(live, 'Application', namespace, name);
  return [
    {
      ...target,
      patchFor: (object) =>
        at(object, 'spec', 'syncPolicy', 'automated') ? { spec: { syncPolicy: { automated: null } } } : {},
      isBusy: (object) =>
        !isSkipped(object) &&
        (object.operation !== undefined ||
          /^(Running|Terminating)$/.test(stringAt(object, 'status', 'operationState', 'phase') ?? '')),
      effect: '',
    },
    {
      ...target,
      patchFor: (object) => {
        const others = (readMeta(object).finalizers ?? []).filter(
          (one) => !/finalizer\.argocd\.argoproj\.io(\/|$)/.test(one),
        );
        return { metadata: { ...SKIPPED, finalizers: others.length > 0 ? others : null } };
      },
      effect: 'stopped, and deleting it now deletes nothing',
    },
  ];
}

/** Its controller then leaves the stops of its Applications alone. */
const leavesAlone = (object: JsonObject, name?: string) => ({
  spec: {
    ignoreApplicationDifferences: including(listAt(object, 'spec', 'ignoreApplicationDifferences'), {
      name,
      jsonPointers: ['/metadata/annotations', ...CHANGED.Application],
    }),
  },
});

/** Keeps each Application above it from syncing the stops away, from the top down. */
function exemptions(live: LiveObjects, child: Found, seen: Found[] = [child]): Stop[] {
  const { parent, declaredIn, kind, namespace, name } = child;
  if (!parent || !declaredIn) return [];
  const rule = {
    group: ARGO_GROUP,
    kind,
    namespace,
    name,
    jsonPointers: CHANGED[kind === 'Application' ? kind : 'ApplicationSet'],
  };
  const effect = `leaves the stop of ${name} alone`;
  const ofSet = {
    ...targetOf(live, parent.kind, parent.namespace, parent.name),
    patchFor: (object: JsonObject) =>
      isSkipped(objectAt(object, 'spec', 'template')) ? {} : leavesAlone(object, declaredIn),
    effect,
  };
  const ofApplication = {
    ...targetOf(live, 'Application', parent.namespace, declaredIn),
    patchFor: (object: JsonObject) =>
      isSkipped(object)
        ? {}
        : {
            spec: {
              ignoreDifferences: including(listAt(object, 'spec', 'ignoreDifferences'), rule),
              syncPolicy: {
                syncOptions: including(
                  listAt(object, 'spec', 'syncPolicy', 'syncOptions'),
                  'RespectIgnoreDifferences=true',
                ),
              },
            },
          },
    effect,
  };
  return [
    ...(seen.includes(parent) ? [] : exemptions(live, parent, [...seen, parent])),
    ...(parent.kind === 'ApplicationSet' ? [ofSet] : []),
    ofApplication,
  ];
}

export function stopsFor(live: LiveObjects, found: Found): Stop[] {
  const { kind, namespace, name, generated } = found;
  if (kind === 'Application') return [...exemptions(live, found), ...applicationStops(live, namespace, name)];
  return [
    ...exemptions(live, found),
    {
      // Nothing suspends an ApplicationSet.
      ...targetOf(live, kind, namespace, name),
      patchFor: (object) => ({
        spec: {
          syncPolicy: { preserveResourcesOnDeletion: true },
          template: { metadata: { ...SKIPPED, finalizers: null } },
          ...leavesAlone(object).spec,
        },
      }),
      effect: 'makes only stopped Applications, whose deletion deletes nothing',
    },
    ...generated.flatMap((object) => applicationStops(live, namespace, readMeta(object).name)),
  ];
}
