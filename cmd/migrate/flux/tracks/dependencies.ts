// Gives the tracks the order that Flux gave its units.
import { describe } from '../../../../controllers/engine/index.ts';
import { at, listAt, stringAt } from '../../../../internal/json.ts';
import { firstFew } from '../../../../internal/text.ts';
import { byParent, type FluxObject, type FluxObjects, isUnit, lineOf, type Name } from '../read/objects.ts';
import type { Draft } from './common.ts';

function namesIn({ actual, kind, namespace }: FluxObject, field: 'dependsOn' | 'healthChecks'): Name[] {
  return listAt(actual, 'spec', field).map((entry) => ({
    kind: stringAt(entry, 'kind') ?? kind,
    namespace: stringAt(entry, 'namespace') ?? namespace,
    name: stringAt(entry, 'name') ?? '',
  }));
}

/** Flux creates a unit only once its parent's dependencies are Ready. */
export const dependenciesOf = (object: FluxObject) =>
  lineOf(object)
    .flatMap((one) => namesIn(one, 'dependsOn'))
    .filter(isUnit);

/** The units whose health is part of this one's. */
function awaitedBy(object: FluxObject, children: FluxObject[]): Name[] {
  const checks = namesIn(object, 'healthChecks');
  const isOwn = (check: Name) =>
    object.files?.workloads.some(({ kind, name }) => kind === check.kind && name === check.name);
  // What it checks and does not declare comes from a chart, as a rule.
  const waitsForAll =
    at(object.actual, 'spec', 'wait') === true || checks.some((check) => !isUnit(check) && !isOwn(check));
  return [...(waitsForAll ? children : []), ...checks].filter(isUnit);
}

/** For each unit, those whose tracks its own must wait for. */
export function resolveDependencies(
  objects: FluxObjects,
  drafts: Map<FluxObject, Draft>,
): Map<FluxObject, Name[]> {
  const resolved = new Map<FluxObject, Name[]>();
  const childrenOf = byParent(objects.all());

  /** The units that have a track, or lack one only for now, and must be Ready for this one to be. */
  function tracksBehind(name: Name, seen: Set<string>): Name[] {
    if (seen.has(describe(name))) return [];
    seen.add(describe(name));
    const object = objects.find(name);
    if (!object) return [name];
    const needsTrack = drafts.get(object)?.spec !== undefined || !object.notes.converted;
    const further = [...(needsTrack ? [] : dependenciesOf(object)), ...awaitedBy(object, childrenOf(object))];
    return [...(needsTrack ? [object] : []), ...further.flatMap((other) => tracksBehind(other, seen))];
  }

  function leadsTo(name: Name, goal: FluxObject, seen = new Set<FluxObject>()): boolean {
    const object = objects.find(name);
    if (!object || seen.has(object)) return false;
    seen.add(object);
    return object === goal || (resolved.get(object) ?? []).some((next) => leadsTo(next, goal, seen));
  }

  for (const [object, { spec }] of drafts) {
    if (!spec) continue;
    const { notes } = object;
    const seen = new Set([describe(object)]);
    const wanted = dependenciesOf(object).flatMap((name) => tracksBehind(name, seen));
    const kept = wanted.filter((name) => {
      const other = objects.find(name);
      const why = leadsTo(name, object)
        ? 'which waits for this one'
        : other && drafts.get(other)?.spec?.suspend && 'since a suspended track is never Ready';
      if (why)
        notes.remark(`the track does not wait for the ${describe(name)}, ${why}: set dependsOn if it should`);
      return !why;
    });
    const lacking = kept.filter((name) => !objects.find(name)?.notes.converted);
    if (lacking.length > 0)
      notes.remark(
        `the track waits for what is not converted or was not found: settle ${firstFew(lacking.map(describe))} first, or shorten dependsOn`,
      );
    resolved.set(object, kept);
  }
  return resolved;
}
