// Finds drift with no dry run. The controller does not look at a suspended track's resources, so readers must.
import type { Drift } from '../../../../api/v1alpha1/child.ts';
import { conditionOf } from '../../../../api/v1alpha1/conditions.ts';
import { overlaps, parsePointer } from '../../../../internal/json-path.ts';
import { at, isObject, type Json, type JsonObject, stringAt } from '../../../../internal/json.ts';
import { pointersIn, subtract, union } from '../../../../internal/kube/field-set.ts';
import type { Child, Track } from '../../model/model.ts';
import { changedFields } from '../../model/resource/compare.ts';
import { deletionDrift, describeDrift, driftOf } from '../../model/resource/drift.ts';
import { fieldsOf, handEdits, othersIn, ourFields } from '../../model/resource/ownership.ts';
import { readResource } from '../../model/resource/resource.ts';
import { expires, isIgnored, type Target } from '../../model/resource/target.ts';
import type { Sync } from './readiness.ts';

/** False where the resource is known to be as it was last applied, or is not to be put back. */
export function mayHaveDrifted(
  { spec, status }: Child,
  target: Target,
  live: JsonObject | undefined,
): boolean {
  if (spec.hook || status.applied?.digest !== target.digest) return false;
  if (!live) return !expires(target);
  if (target.strategy === 'never') return false;
  // A Secret's values are not in the fingerprint.
  return target.lacksValues || readResource(live).fingerprint !== status.applied.fingerprint;
}

/**
 * A child holds neither a Secret's values nor their keys. Those that are still ours are as Git has them. Any that
 * someone else has set since the controller last looked may have replaced one of Git's.
 */
function changedValues({ status }: Track, live: JsonObject): string[] {
  const since = conditionOf(status, 'Ready')?.lastUpdateTime ?? '';
  const recent = othersIn(live).filter((entry) => (stringAt(entry, 'time') ?? '') >= since);
  const set = [handEdits(live), ...recent.map(fieldsOf)].reduce(union);
  return pointersIn(subtract(set, ourFields(live)), live).filter((pointer) => pointer.startsWith('/data/'));
}

/** The server stores none of these in most fields. */
const isZero = (value: Json | undefined): boolean =>
  !value ||
  (Array.isArray(value) ? value.length === 0 : isObject(value) && Object.values(value).every(isZero));

function changedDeclarations(live: JsonObject, guess: JsonObject): string[] {
  const theirs = othersIn(live).flatMap((entry) => pointersIn(fieldsOf(entry), live));
  // The guess also differs where the server or a webhook rewrote our value, as it does 0.5 to 500m.
  return changedFields(live, guess).filter((pointer) => {
    const [actual, wanted] = [live, guess].map((object) => at(object, ...(parsePointer(pointer) ?? [])));
    if (actual === undefined) return !isZero(wanted);
    if (Array.isArray(actual) && Array.isArray(wanted) && wanted.length > actual.length) return true;
    return theirs.some((owned) => overlaps(owned, pointer));
  });
}

/**
 * Undefined where nothing changed that the controller would put back.
 * @param guess What an update would make of the resource.
 */
export function changeByOthers(
  track: Track,
  target: Target,
  live: JsonObject,
  guess: JsonObject,
  now: Date,
): Drift | undefined {
  const fields = [
    ...(target.lacksValues ? changedValues(track, live) : []),
    ...changedDeclarations(live, guess),
  ].filter((pointer) => !isIgnored(target, pointer));
  return fields.length > 0 ? { ...driftOf(live, fields, now), reverted: false } : undefined;
}

export const deletionByOthers = (now: Date): Drift => ({ ...deletionDrift(now), reverted: false });

/** How drift shows while the track is suspended. */
export function syncWhileSuspended({ spec }: Track, drift: Drift): Sync {
  const fate =
    spec.driftPolicy === 'Report' ? 'resume leaves alone, as driftPolicy is Report' : 'resume will undo';
  return { state: 'Drifted', message: `${describeDrift(drift)}, which ${fate}` };
}
