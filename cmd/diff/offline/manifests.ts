// Compares an object's manifest with the one that was applied before, and asks no server.
import { type Child, declaredObject, type Desired, readPolicy } from '../../../controllers/engine/index.ts';
import { withValue } from '../../../internal/json-path.ts';
import { at, jsonEqual, type JsonObject, objectAt } from '../../../internal/json.ts';
import type { Change } from '../findings.ts';
import type { Counterpart, Preview } from '../plan/counterpart.ts';

export function compareManifests(
  desired: Desired,
  before: JsonObject | undefined,
  autoscaled: ReadonlySet<string>,
): Preview | undefined {
  const { strategy, ignoredFields } = readPolicy(declaredObject(desired), desired.spec);
  if (!before) return { action: 'create', after: declaredObject(desired) };
  const leftAlone = [...ignoredFields, ...(autoscaled.has(desired.id) ? [['spec', 'replicas']] : [])];
  const after = leftAlone.reduce(
    (rest, path) => objectAt(withValue(rest, path, at(before, ...path))),
    declaredObject(desired),
  );
  if (strategy === 'never' || jsonEqual(before, after)) return undefined;
  const note = strategy === 'recreate' ? 'it is deleted first if an immutable field changes' : undefined;
  return { action: 'update', before, after, note };
}

interface Earlier {
  beforeFrom: Change['beforeFrom'];
  /** The whole manifests of the Secrets, by their ids. */
  secrets: ReadonlyMap<string, string>;
  autoscaled: ReadonlySet<string>;
  hasNamespace: Counterpart['hasNamespace'];
  limits?: string[];
}

/** For children that `markApplied` has made. */
export function manifestCounterpart({
  beforeFrom,
  secrets,
  autoscaled,
  hasNamespace,
  limits,
}: Earlier): Counterpart {
  const appliedBy = ({ id = '', spec }: Child) => declaredObject({ secret: secrets.get(id), spec });
  return {
    preview: (desired, { child }) =>
      Promise.resolve().then(() => {
        const result = compareManifests(desired, child && appliedBy(child), autoscaled);
        return result && { ...result, beforeFrom };
      }),
    lastStateOf: (child) => Promise.resolve({ before: appliedBy(child), beforeFrom }),
    hasNamespace,
    limits: new Set(limits),
    unreadSecrets: [],
  };
}
