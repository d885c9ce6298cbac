import type { JsonObject } from '../../../../internal/json.ts';

/** An ApplicationSet, or an Application that none has generated. */
export interface Found {
  kind: string;
  namespace: string;
  name: string;
  object: JsonObject;
  /** The Applications that an ApplicationSet has in the cluster. */
  generated: JsonObject[];
  /** The one that declares it. In the cluster, this may lead in a circle. */
  parent?: Found | undefined;
  /** The name of the Application that declares it, which a parent that is an ApplicationSet has generated. */
  declaredIn?: string | undefined;
  /** What is wrong with its files. */
  fault?: string | undefined;
}

/**
 * Each with its parents, from the top down, and parents before their children. Where Applications declare each other,
 * the circle is cut above the first of them.
 */
export function withParents(all: Found[]): { found: Found; above: Found[] }[] {
  const parents = new Map<Found, Found | undefined>();
  function parentsOf(found: Found): Found[] {
    const line = [found];
    for (let top = found; ;) {
      const parent = parents.has(top) ? parents.get(top) : top.parent;
      const isCircle = parent !== undefined && line.includes(parent);
      parents.set(top, isCircle ? undefined : parent);
      if (!parent || isCircle) return line.slice(0, -1);
      line.unshift((top = parent));
    }
  }
  return all
    .map((found) => ({ found, above: parentsOf(found) }))
    .sort((a, b) => a.above.length - b.above.length || a.found.name.localeCompare(b.found.name));
}
