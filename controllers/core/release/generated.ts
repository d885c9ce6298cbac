// Keeps what a chart generated or looked up. A field that differs between two runs of the chart is such a one, and
// takes the value that it has in the cluster. Every other field is as the chart says now.
import { formatPointer, type Path } from '../../../internal/json-path.ts';
import {
  at,
  canonicalJson,
  isObject,
  type Json,
  jsonEqual,
  type JsonObject,
  listAt,
  objectAt,
  parseJson,
  stringAt,
} from '../../../internal/json.ts';
import { decodeBase64 } from '../../../internal/render/manifests/scalars.ts';
import { leaves } from '../../../internal/render/tools/scrub.ts';
import type { Manifest } from '../../../internal/render/types.ts';
import { SECRET } from '../model/identity.ts';
import { objectOf } from '../plan/desired.ts';

/** What an object was last given. */
export interface Baseline {
  object: JsonObject;
  /** It is the resource, which has defaults and other people's fields too. */
  isLive: boolean;
  /** Its certificates may be those of an earlier release. */
  mayBeStale?: boolean;
}

export interface KeepRules {
  certificates: boolean;
  /** A pod template's annotations, which is where charts put the checksums that restart pods. */
  podAnnotations: boolean;
}

interface Merge {
  rules: KeepRules;
  baseline: Baseline | undefined;
  /** From what the chart generated now to what is kept in its place. */
  kept: Map<string, string>;
  /** What was generated now, and had nothing to be replaced by. */
  fresh: string[];
}

const SHORTEST_SHARED = 8;

/** PEM, as it is or in base64. */
const isCertificate = (text: string) => text.includes('-----BEGIN') || text.startsWith('LS0tLS1CRUdJT');
const isShuffleOf = (list: Json[], other: Json | undefined) =>
  Array.isArray(other) && jsonEqual(list.map(canonicalJson).sort(), other.map(canonicalJson).sort());

/** The item of another list that stands for this one: that of its name, or else that at its place. */
function counterpartIn(list: Json | undefined, item: Json, index: number): Json | undefined {
  const name = stringAt(item, 'name');
  const namesakes = name === undefined ? [] : listAt(list).filter((other) => at(other, 'name') === name);
  return namesakes.length === 1 ? namesakes[0] : at(list, index);
}

function mergeLeaf(
  first: Json | undefined,
  last: Json | undefined,
  path: Path,
  merge: Merge,
): Json | undefined {
  const { rules, baseline } = merge;
  const isBarred =
    (!rules.podAnnotations && /template\/metadata\/annotations\//.test(formatPointer(path))) ||
    (typeof first === 'string' && isCertificate(first) && (!rules.certificates || baseline?.mayBeStale));
  const fits =
    last !== undefined && (!baseline?.isLive || (typeof last === typeof first && typeof last !== 'object'));
  if (isBarred || !fits) {
    merge.fresh.push(...leaves(first));
    return first;
  }
  if (typeof first === 'string' && typeof last === 'string' && first.length >= SHORTEST_SHARED)
    merge.kept.set(first, last);
  return last;
}

function mergeValue(
  first: Json | undefined,
  second: Json | undefined,
  last: Json | undefined,
  path: Path,
  merge: Merge,
): Json | undefined {
  if (jsonEqual(first, second)) return first;
  const isManifest = merge.baseline?.isLive === false;
  // A look-up that finds the object itself adds a field, or drops one.
  if (isManifest && (first === undefined || second === undefined) && jsonEqual(last, second)) return last;
  if (isObject(first) && isObject(second)) {
    const keys = [...new Set([...Object.keys(first), ...Object.keys(second)])];
    return Object.fromEntries(
      keys.map((key) => [
        key,
        mergeValue(at(first, key), at(second, key), at(last, key), [...path, key], merge),
      ]),
    );
  }
  if (Array.isArray(first) && isShuffleOf(first, second)) return isShuffleOf(first, last) ? last : first;
  if (Array.isArray(first) && Array.isArray(second) && first.length === second.length)
    return first.map(
      (item, index) =>
        mergeValue(
          item,
          counterpartIn(second, item, index),
          counterpartIn(last, item, index),
          [...path, index],
          merge,
        ) ?? null,
    );
  return mergeLeaf(first, last, path, merge);
}

const decoded = (text: string) => decodeBase64(text)?.toString();
const encoded = (text: string) => Buffer.from(text).toString('base64');

/** An object that is not written yet must get the same password or CA as those that are. */
function withSharedValues(value: Json, fresh: string[], kept: ReadonlyMap<string, string>): Json {
  if (Array.isArray(value)) return value.map((item) => withSharedValues(item, fresh, kept));
  if (isObject(value))
    return Object.fromEntries(
      Object.entries(value).map(([key, member]) => [key, member && withSharedValues(member, fresh, kept)]),
    );
  if (typeof value !== 'string' || !fresh.includes(value)) return value;
  const replaced = (text: string) =>
    [...kept].reduce((result, [from, to]) => result.replaceAll(from, () => to), text);
  const plain = decoded(value);
  return plain !== undefined && replaced(plain) !== plain ? encoded(replaced(plain)) : replaced(value);
}

/** The objects of those manifests that have a `secondRun`, each with its generated values as they were. */
export function keepGenerated(
  baselines: ReadonlyMap<Manifest, Baseline | undefined>,
  rules: KeepRules,
): Map<Manifest, JsonObject> {
  const kept = new Map<string, string>();
  const merged = [...baselines].map(([manifest, baseline]) => {
    const merge: Merge = { rules, baseline, kept, fresh: [] };
    const object = mergeValue(
      parseJson(manifest.json),
      parseJson(manifest.secondRun ?? manifest.json),
      baseline?.object,
      [],
      merge,
    );
    return { manifest, object: object ?? null, fresh: merge.fresh };
  });
  for (const [from, to] of [...kept]) {
    const [plainFrom = '', plainTo] = [decoded(from), decoded(to)];
    if (plainFrom.length >= SHORTEST_SHARED && plainTo !== undefined && encoded(plainFrom) === from)
      kept.set(plainFrom, plainTo);
  }
  // A new CA beside an old certificate would trust nothing.
  const isUnshared = (text: string) =>
    isCertificate(text) && !kept.has(text) && !kept.has(decoded(text) ?? '');
  if (rules.certificates && merged.some(({ manifest, fresh }) => !manifest.isHook && fresh.some(isUnshared)))
    return keepGenerated(baselines, { ...rules, certificates: false });
  return new Map(
    merged.map(({ manifest, object, fresh }) => [
      manifest,
      objectAt(fresh.length > 0 ? withSharedValues(object, fresh, kept) : object),
    ]),
  );
}

/** For an object that only one run has given: every value of its data counts as generated. */
export function withGeneratedData(manifest: Manifest): Manifest {
  const object = objectOf(manifest);
  const data = Object.fromEntries(Object.keys(objectAt(object, 'data')).map((key) => [key, '']));
  return { ...manifest, secondRun: canonicalJson({ ...object, data: object.data && data }) };
}

function textsIn(json: string): string[] {
  const object = objectAt(parseJson(json));
  const texts =
    object.kind === SECRET ? leaves(object.data).map((value) => decoded(value) ?? value) : leaves(object);
  return texts.filter((text) => !isCertificate(text));
}

/** Whether a field that was kept mixes generated text with other text that has changed, or is a salted hash of some. */
export function mayHideChange({ json, secondRun }: Manifest, result: Manifest): boolean {
  if (!secondRun) return false;
  const [first, second, kept] = [json, secondRun, result.json].map(
    (one) => new Set(textsIn(one).flatMap((text) => text.split(/[\s"':=,;@/&?]+/))),
  );
  return [...(first ?? [])].some(
    (word) => /^\$2[aby]\$/.test(word) || (second?.has(word) && !kept?.has(word)),
  );
}
