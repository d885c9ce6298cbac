// What Kustomizations and HelmReleases have in common.
import { describe, type Identity, ignorablePath } from '../../../../controllers/engine/index.ts';
import { type JsonObject, stringAt } from '../../../../internal/json.ts';
import { leavingOut, patchOn, unlessEmpty } from '../../manifests.ts';
import type { Notes } from '../../notes.ts';
import type { NewTrack, Right, Stop } from '../../unit.ts';
import type { Context } from '../context.ts';
import { FLUX_GROUPS, type FluxObject, INSTALLATION, lineOf } from '../read/objects.ts';
import type { IgnoreRules, UnitSpec } from '../read/specs.ts';

/** A unit's track, before its name, dependencies and receivers are known. */
export interface Draft {
  /** Unset where it needs no track, or none can be written. */
  spec?: JsonObject | undefined;
  source?: FluxObject;
  /** Where its files are, if it has no track. */
  place?: JsonObject;
  /** Set where deleting the unit leaves its objects. */
  keepsObjects?: boolean;
  secrets?: JsonObject[];
  encryption?: NewTrack['encryption'];
  deployed?: Identity[] | undefined;
  stops?: Stop[] | undefined;
  rights?: Right[];
}

export const RECREATE = { annotations: { 'faros.pusher.com/update-strategy': 'recreate' } };
export const EVERY_OBJECT = { name: '.*' };

export const marking = (target: JsonObject, metadata: JsonObject) => patchOn(target, { metadata });

export const WITHOUT_FLUX_KINDS = leavingOut({ group: FLUX_GROUPS });
export const WITHOUT_INSTALLATION = leavingOut({ labelSelector: INSTALLATION });

export function commonMetadataPatches({
  commonMetadata: { labels, annotations } = {},
}: UnitSpec): JsonObject[] {
  return (labels ?? annotations)
    ? [marking(EVERY_OBJECT, { ...(labels && { labels }), ...(annotations && { annotations }) })]
    : [];
}

export function ignoreFieldsOf(rules: IgnoreRules, field: string, notes: Notes): JsonObject[] {
  return rules.flatMap(
    ({ paths, target: { version, group, kind, namespace, name, ...selectors } = {} }, index) => {
      const glob = name?.replaceAll('.*', '*');
      const isPlain = [group, kind, namespace, glob?.replaceAll('*', '')].every((text = '') =>
        /^[\w.:-]*$/.test(text),
      );
      if (isPlain && Object.keys(selectors).length === 0 && paths.every(ignorablePath))
        return [
          {
            target:
              (group ?? kind ?? namespace ?? name) === undefined
                ? undefined
                : { group, kind, namespace, name: glob },
            paths,
          },
        ];
      notes.fault(
        `${field}[${index}] has a selector, pattern or path that ignoreFields lacks: list the objects and fields there by name`,
      );
      return [];
    },
  );
}

export function accountOf(
  { lockdowns }: Context,
  { kind, namespace, actual }: FluxObject,
): string | undefined {
  const own = stringAt(actual, 'spec', 'serviceAccountName');
  const name = own?.length ? own : lockdowns.get(kind)?.defaultAccount;
  const home = (lockdowns.get(kind) ?? lockdowns.get('Kustomization'))?.namespace;
  // These are cluster-admin, as gittrack's controller is, and they go when Flux does.
  return namespace === home && /^((kustomize|helm)-controller|flux-operator)$/.test(name ?? '')
    ? undefined
    : name;
}

function accountFields(context: Context, object: FluxObject): JsonObject {
  const { namespace, notes } = object;
  // A tenant can commit a unit for any namespace, with any account. Only the cluster shows whether Flux accepted it.
  const tenant =
    context.checkout && lineOf(object).find((one) => one.namespace !== namespace && accountOf(context, one));
  if (tenant)
    notes.fault(
      `the ${describe(tenant)} declares it with an account of another namespace, which may lack that right: run this without --path`,
    );
  const name = accountOf(context, object);
  return name === undefined ? {} : { serviceAccountName: name, serviceAccountNamespace: namespace };
}

export function commonFields(context: Context, object: FluxObject, spec: UnitSpec): JsonObject {
  const { notes } = object;
  if (spec.dependsOn.some(({ readyExpr }) => readyExpr))
    notes.remark(
      'spec.dependsOn[].readyExpr has no equivalent: the track waits until that dependency is Ready',
    );
  if (spec.suspend)
    notes.remark('it is suspended, and so is the track: remove suspend from the track to go on');
  return {
    ...accountFields(context, object),
    healthChecks: unlessEmpty(spec.healthCheckExprs),
    ...(spec.suspend && { suspend: true }),
  };
}
