// Compares an object's manifest with the one that was applied before, and asks no server.
import { decodeDataOrEmpty } from '../../../controllers/engine/model/child-data.ts';
import type { Desired } from '../../../controllers/engine/model/declared/desired.ts';
import type { Child } from '../../../controllers/engine/model/model.ts';
import { Problem } from '../../../controllers/engine/model/resource/problem.ts';
import { readPolicy } from '../../../controllers/engine/model/resource/target.ts';
import { withValue } from '../../../internal/json-path.ts';
import { at, jsonEqual, type JsonObject, objectAt, parseJson } from '../../../internal/json.ts';
import { Refusal } from '../../../controllers/engine/apply/preview.ts';
import type { Change } from '../findings.ts';
import type { Counterpart, Preview } from '../plan/counterpart.ts';

export const manifestOf = ({ secret, spec }: Pick<Desired, 'secret' | 'spec'>): JsonObject =>
  secret === undefined ? decodeDataOrEmpty(spec.data) : objectAt(parseJson(secret));

/** It throws a Refusal for an annotation that is not valid. */
export function policyOf(desired: Desired): ReturnType<typeof readPolicy> {
  try {
    return readPolicy(manifestOf(desired), desired.spec);
  } catch (error) {
    throw error instanceof Problem ? new Refusal(error.message) : error;
  }
}

export function compareManifests(
  desired: Desired,
  before: JsonObject | undefined,
  autoscaled: ReadonlySet<string>,
): Preview | undefined {
  const { strategy, ignoredFields } = policyOf(desired);
  if (!before) return { action: 'create', after: manifestOf(desired) };
  const leftAlone = [...ignoredFields, ...(autoscaled.has(desired.id) ? [['spec', 'replicas']] : [])];
  const after = leftAlone.reduce(
    (rest, path) => objectAt(withValue(rest, path, at(before, ...path))),
    manifestOf(desired),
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
  const appliedBy = ({ id = '', spec }: Child) => manifestOf({ secret: secrets.get(id), spec });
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
