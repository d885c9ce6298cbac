// Keeps what a chart generated or looked up. A field that differs between two runs of the chart is such a one, and
// takes the generated parts that it has in the cluster. All else is as the chart says now.
import { groupBy } from '../../../../internal/group-by.ts';
import { differences, formatPointer, parsePointer, type Path } from '../../../../internal/json-path.ts';
import {
  at,
  canonicalJson,
  isObject,
  type Json,
  jsonEqual,
  type JsonObject,
  leaves,
  listAt,
  objectAt,
  parseJson,
  stringAt,
} from '../../../../internal/json.ts';
import { decodeBase64 } from '../../../../internal/render/manifests/scalars.ts';
import type { Manifest } from '../../../../internal/render/types.ts';
import { objectOf } from '../../model/declared/desired.ts';
import { SECRET } from '../../model/identity.ts';
import { type GeneratedPart, generatedParts, withParts } from './generated-parts.ts';

/** What an object was last given. */
export interface Baseline {
  object: JsonObject;
  /** It is the resource, which has defaults and other people's fields too. */
  isLive: boolean;
  /** Its certificates may be those of an earlier release. */
  mayBeStale?: boolean;
  /** It is from before an upgrade, which renews all that is no password. */
  isUpgraded?: boolean;
  /** The release that is being rolled back has not reached it. */
  isUntouched?: boolean;
}

export interface KeepRules {
  certificates: boolean;
  /** A pod template's annotations, which is where charts put the checksums that restart pods. */
  podAnnotations: boolean;
}

export interface Kept {
  object: JsonObject;
  /** The fields whose password or certificate is another than in the baseline. */
  replaced: string[];
  losesPassword: boolean;
}

/** What a template file generates. Its values may be made from each other. */
interface Siblings {
  hasCertificate: boolean;
  hasPassword: boolean;
}

interface Merge {
  rules: KeepRules;
  manifest: Manifest;
  baseline: Baseline | undefined;
  siblings: Siblings;
  /** The random names that an upgrade renews, and with them all that refers to them. */
  newNames: string[];
  /** From what the chart generated now to what is kept in its place. */
  kept: Map<string, string>;
  /** What was generated now, and had nothing to be replaced by. */
  fresh: string[];
  replaced: string[];
  losesPassword: boolean;
}

const SHORTEST_SHARED = 8;
/** A chart gives these a random name so that each upgrade makes a new one. */
const RENAMED = ['ConfigMap', 'Job', 'Pod'];

/** PEM, as it is or in base64. */
const isCertificate = (text: string) => text.includes('-----BEGIN') || text.startsWith('LS0tLS1CRUdJT');
const isSaltedHash = (text: string) => /\$2[aby]\$/.test(text);
const isDate = ({ text, other }: GeneratedPart) =>
  [text, other].every(
    (one) => /(?<![a-z\d])(20\d\d|1\d{9})/i.test(one) && !/[a-z]\d+[a-z]+\d+[a-z]/i.test(one),
  );
const isSecretData = ({ kind }: Manifest, path: Path) => kind === SECRET && path[0] === 'data';
const isShuffleOf = (list: Json[], other: Json | undefined) =>
  Array.isArray(other) && jsonEqual(list.map(canonicalJson).sort(), other.map(canonicalJson).sort());

/** The item of another list that stands for this one: that of its name, or else that at its place. */
function counterpartIn(list: Json | undefined, item: Json, index: number): Json | undefined {
  const name = stringAt(item, 'name');
  const namesakes = name === undefined ? [] : listAt(list).filter((other) => at(other, 'name') === name);
  return namesakes.length === 1 ? namesakes[0] : at(list, index);
}

/** Latin-1 keeps each byte as it is. */
const decoded = (text: string) => decodeBase64(text)?.toString('latin1');
const encoded = (text: string) => Buffer.from(text, 'latin1').toString('base64');

/** Whether the field is there to tell one release from the next, and so is not kept. */
function marksRelease(first: Json | undefined, path: Path, { rules, baseline, newNames }: Merge): boolean {
  const pointer = formatPointer(path);
  if (!rules.podAnnotations && !baseline?.isUntouched && pointer.includes('template/metadata/annotations/'))
    return true;
  return (
    baseline?.isUpgraded === true &&
    (/\/(metadata\/(labels|annotations)|selector|matchLabels)(\/|$)/.test(pointer) ||
      newNames.some((name) => typeof first === 'string' && first.includes(name)))
  );
}

function renews(part: GeneratedPart, isSecret: boolean, { rules, baseline, siblings }: Merge): boolean {
  const isUpgraded = baseline?.isUpgraded ?? false;
  // A certificate expires. A key without one is a password like any other.
  if (isCertificate(part.text))
    return siblings.hasCertificate && (isUpgraded || !rules.certificates || baseline?.mayBeStale === true);
  // The hash of a given password must follow that password, and the hash of a generated one must stay with it.
  if (isSaltedHash(part.text)) return isUpgraded && !siblings.hasPassword;
  return isUpgraded && !isSecret && isDate(part);
}

function mergeText(texts: [string, string, string], path: Path, merge: Merge): string {
  const isSecret = isSecretData(merge.manifest, path);
  const [first = '', second = '', last = ''] = texts.map((text) =>
    isSecret ? (decoded(text) ?? text) : text,
  );
  if (first === last) return texts[0];
  const parts = generatedParts(first, second, last);
  const renewed = parts.filter((part) => part.earlier === undefined || renews(part, isSecret, merge));
  const text = withParts(first, parts, (part) => (renewed.includes(part) ? part.text : (part.earlier ?? '')));
  const result = isSecret ? encoded(text) : text;
  const keep = (from: string, to = from) => from.length >= SHORTEST_SHARED && merge.kept.set(from, to);
  for (const part of parts) if (!renewed.includes(part)) keep(part.text, part.earlier);
  if (renewed.length === 0) keep(texts[0], result);
  else merge.fresh.push(result);
  const isLoss = (part: GeneratedPart) => !isSaltedHash(part.text) && (isSecret || !isDate(part));
  const lost = parts.filter((part) => part.isGuessed === true || (renewed.includes(part) && isLoss(part)));
  if (lost.length > 0) merge.replaced.push(path.join('.'));
  merge.losesPassword ||= isSecret && lost.some((part) => !isCertificate(part.text));
  return result;
}

function mergeLeaf(
  first: Json | undefined,
  second: Json | undefined,
  last: Json | undefined,
  path: Path,
  merge: Merge,
): Json | undefined {
  // A password that the chart has left empty until now is none to keep.
  const wasEmpty = last === '' && Boolean(first) && Boolean(second);
  const fits =
    last !== undefined &&
    !wasEmpty &&
    (!merge.baseline?.isLive || (typeof last === typeof first && typeof last !== 'object'));
  if (!fits || marksRelease(first, path, merge)) {
    merge.fresh.push(...leaves(first));
    return first;
  }
  if (typeof first === 'string' && typeof last === 'string')
    return mergeText([first, typeof second === 'string' ? second : '', last], path, merge);
  return merge.baseline?.isUpgraded ? first : last;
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
  return mergeLeaf(first, second, last, path, merge);
}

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

export const hasRandomName = ({ secondRun, name }: Manifest) =>
  secondRun !== undefined && stringAt(parseJson(secondRun), 'metadata', 'name') !== name;

/** The texts in which the two runs differ, by their JSON pointers. */
function generatedTexts(manifest: Manifest): [string, string][] {
  const first = objectOf(manifest);
  return differences(first, parseJson(manifest.secondRun ?? manifest.json)).flatMap((pointer) => {
    const path = parsePointer(pointer) ?? [];
    return leaves(at(first, ...path)).map((text): [string, string] => [
      pointer,
      isSecretData(manifest, path) || isCertificate(text) ? (decoded(text) ?? text) : text,
    ]);
  });
}

function siblingsIn(manifests: Manifest[]): Siblings {
  const texts = manifests
    .flatMap(generatedTexts)
    .flatMap(([pointer, text]) => (pointer.includes('/metadata/') ? [] : text));
  return {
    hasCertificate: texts.some((text) => text.includes('BEGIN CERTIFICATE')),
    hasPassword: texts.some((text) => !isCertificate(text) && !isSaltedHash(text)),
  };
}

/** The objects of those manifests that have a `secondRun`, each with its generated values as they were. */
export function keepGenerated(
  baselines: ReadonlyMap<Manifest, Baseline | undefined>,
  rules: KeepRules,
): Map<Manifest, Kept> {
  const kept = new Map<string, string>();
  const newNames = [...baselines]
    .filter(
      ([manifest, baseline]) =>
        baseline?.isUpgraded && RENAMED.includes(manifest.kind) && hasRandomName(manifest),
    )
    .map(([{ name }]) => name);
  const merged = groupBy([...baselines.keys()], ({ file }) => file).flatMap((ofFile) => {
    const siblings = siblingsIn(ofFile);
    return ofFile.map((manifest) => {
      const baseline = baselines.get(manifest);
      const merge: Merge = {
        rules,
        manifest,
        baseline,
        siblings,
        newNames,
        kept,
        fresh: [],
        replaced: [],
        losesPassword: false,
      };
      const [first, second] = [parseJson(manifest.json), parseJson(manifest.secondRun ?? manifest.json)];
      const object = mergeValue(first, second, baseline?.object, [], merge) ?? null;
      return { ...merge, object };
    });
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
    merged.map(({ manifest, object, fresh, replaced, losesPassword }) => [
      manifest,
      {
        object: objectAt(fresh.length > 0 ? withSharedValues(object, fresh, kept) : object),
        replaced,
        losesPassword,
      },
    ]),
  );
}

/** At an upgrade, what a look-up copies is as the chart says now. */
export const withNewLookups = (manifest: Manifest): Manifest => ({
  ...manifest,
  secondRun: manifest.sameLookupsRun ?? manifest.secondRun,
});

/** What to give `keepGenerated` for an object of an earlier release, where an upgrade changes some object. */
export function atUpgrade(
  manifest: Manifest,
  baseline: Baseline | undefined,
): [Manifest, Baseline | undefined] {
  // Each run of these is a new one, and gets a kept password from the objects that have it.
  const isRun = manifest.isHook ? manifest.kind !== SECRET : ['Job', 'Pod'].includes(manifest.kind);
  return [withNewLookups(manifest), baseline && !isRun ? { ...baseline, isUpgraded: true } : undefined];
}

/** Whether it has the salted hash of a password that may be given, in which no change of that password shows. */
export function mayHideChange(manifest: Manifest): boolean {
  return generatedTexts(manifest).some(([, text]) => isSaltedHash(text));
}
