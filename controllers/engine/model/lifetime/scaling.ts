// A StatefulSet with `whenScaled: Delete` loses claims by an update, which no owner reference of ours decides.
import { at, type Json, type JsonObject, listAt, numberAt, stringAt } from '../../../../internal/json.ts';
import { memoized } from '../../../../internal/remember.ts';
import { firstFew } from '../../../../internal/text.ts';
import { decodeDataOrEmpty } from '../child-data.ts';
import type { Declared } from '../declared/declare.ts';
import { type Desired, objectOf } from '../declared/desired.ts';
import { describe } from '../identity.ts';
import type { Inventory } from '../inventory.ts';
import type { Child, Track } from '../model.ts';
import { CLAIM } from './data-kinds.ts';

/** A manifest may name any number of replicas. */
const MOST_NAMED = 1000;

const range = (from: number, to: number) =>
  Array.from({ length: Math.min(to - from, MOST_NAMED) }, (_, index) => from + index);

function ordinalsOf(object: JsonObject) {
  const start = numberAt(object, 'spec', 'ordinals', 'start') ?? 0;
  return { start, end: start + (numberAt(object, 'spec', 'replicas') ?? 1) };
}

/** The claims that Kubernetes deletes when a StatefulSet goes from the one manifest to the other. */
export function claimsLostBetween(before: JsonObject, after: JsonObject): string[] {
  if (at(after, 'spec', 'persistentVolumeClaimRetentionPolicy', 'whenScaled') !== 'Delete') return [];
  const [had, has] = [ordinalsOf(before), ordinalsOf(after)];
  const gone = [
    ...range(had.start, Math.min(had.end, has.start)),
    ...range(Math.max(had.start, has.end), had.end),
  ];
  const nameOf = (object: Json) => stringAt(object, 'metadata', 'name') ?? '';
  return listAt(before, 'spec', 'volumeClaimTemplates').flatMap((template) =>
    gone.map((ordinal) => `${nameOf(template)}-${nameOf(before)}-${ordinal}`),
  );
}

const isStatefulSet = ({ identity }: Desired) => identity.kind === 'StatefulSet';
const statefulSetsIn = memoized(({ objects }: Declared) => [...objects.values()].filter(isStatefulSet));

/** The claims that go when the child's resource becomes what is desired. */
export function claimsLostBy(desired: Desired, child: Child | undefined): string[] {
  const {
    identity: { namespace },
    spec,
    manifest,
  } = desired;
  if (!isStatefulSet(desired) || !child || child.spec.data === spec.data) return [];
  return claimsLostBetween(decodeDataOrEmpty(child.spec.data), objectOf(manifest)).map((name) =>
    describe({ kind: CLAIM, namespace, name }),
  );
}

/** Why these objects may not be applied without an approval. */
export function lostByScaling(track: Track, declared: Declared, inventory: Inventory): string | undefined {
  if (track.spec.prune === 'Always') return undefined;
  const claims = statefulSetsIn(declared).flatMap((desired) =>
    claimsLostBy(desired, inventory.childrenWithId(desired.id)[0]),
  );
  return claims.length > 0
    ? `a StatefulSet with whenScaled: Delete would lose ${firstFew(claims)}`
    : undefined;
}
