// The layers of a release's values. Each is noted for the release's digest, but for what is secret in it.
import type { Path } from '../../json-path.ts';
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
} from '../../json.ts';
import type { RenderContext } from '../context.ts';
import { fillImageVariables, imageVariables } from '../images.ts';
import { LIMITS } from '../limits.ts';
import { decodeText } from '../manifests/documents.ts';
import { ENCRYPTED, isEncrypted } from '../manifests/objects.ts';
import { parseDocuments, toYaml } from '../manifests/yaml.ts';
import { Fault, inFile } from '../notices.ts';
import { decrypted } from '../sops/decrypt.ts';
import { readItem } from '../tools/checkout.ts';
import { inside } from '../tree/repository.ts';
import type { HelmOptions } from '../types.ts';
import {
  type Assignment,
  assignmentsOfKey,
  assignmentsOfParameter,
  formatSteps,
  integersOf,
  stepsOf,
} from './set-syntax.ts';

export interface ValuesLayer {
  bytes: Uint8Array;
  documents: Json[];
  /** The numbers in it that the chart is to get as integers. From a file, helm reads each as a float. */
  integers?: Assignment[];
}

export function parseValues(bytes: Uint8Array, file: string): Json[] {
  return [...parseDocuments(decodeText(bytes).text)].map((document) => {
    if (document instanceof Fault) throw new Fault(document.message, { ...document.place, file });
    if (isEncrypted(document.value)) throw new Fault(ENCRYPTED, { file });
    return document.value;
  });
}

export const layerOf = (values: Json): ValuesLayer => ({
  bytes: Buffer.from(toYaml(values)),
  documents: [values],
});

export function inlineValues({ charts }: RenderContext, values: JsonObject): ValuesLayer {
  charts.note('inline', canonicalJson(values));
  return layerOf(values);
}

/** @param name A path from `folder`. */
export async function valuesFile(context: RenderContext, folder: string, name: string): Promise<ValuesLayer> {
  const path = inside(folder, name);
  if (path === undefined)
    throw new Fault(`the values file ${name} is outside the repository`, { isOutside: true });
  return inFile(path, async () => {
    const item = await context.repository.locate(path);
    if (item?.type !== 'file') throw new Fault('this values file does not exist in the repository');
    const stored = await readItem(context, item);
    context.charts.note('file', stored);
    const bytes = await decrypted(context, path, stored);
    return { bytes, documents: parseValues(bytes, path) };
  });
}

/** A layer replaces a whole list, so the other items come along from the layers before. */
function placed(value: Json, [step, ...rest]: Path, earlier: Json | undefined, isInList = false): Json {
  if (step === undefined) return value;
  if (typeof step === 'string')
    return { ...(isInList && objectAt(earlier)), [step]: placed(value, rest, at(earlier, step), isInList) };
  const list = listAt(earlier);
  const item = placed(value, rest, list[step], true);
  return Array.from({ length: Math.max(list.length, step + 1) }, (_, index) =>
    index === step ? item : (list[index] ?? null),
  );
}

/** A whole number and a boolean keep their type, unless they are in quotes. Nothing else is special. */
function singleValue(text: string): Json {
  if (/^(true|false|0|-?[1-9]\d{0,14})$/.test(text)) return parseJson(text);
  return /^(["'])(.*)\1$/s.exec(text)?.[2] ?? text;
}

const mergedOf = (layers: ValuesLayer[]) =>
  layers
    .flatMap(({ documents }) => documents)
    .filter(isObject)
    .reduce(merged, {});

/** As helm merges values files. */
function merged(below: JsonObject, above: JsonObject): JsonObject {
  const entries = Object.entries(above).map(([key, value]): [string, Json | undefined] => [
    key,
    isObject(value) ? merged(objectAt(below, key), value) : value,
  ]);
  return { ...below, ...Object.fromEntries(entries) };
}

function assigned(assignments: Assignment[], earlier: ValuesLayer[]): ValuesLayer {
  const below = mergedOf(earlier);
  const values = assignments.reduce<JsonObject>(
    (own, [path, value]) => merged(own, objectAt(placed(value, path, merged(below, own)))),
    {},
  );
  return { ...layerOf(values), integers: assignments.flatMap(integersOf) };
}

/** Only --set gives a chart an integer, and it overrides every file. So this leaves out what a later layer replaces. */
export function integerFlags(layers: ValuesLayer[]): string[] {
  const integers = layers.flatMap((layer) => layer.integers ?? []);
  const values = integers.length > 0 ? mergedOf(layers) : {};
  const flags = integers
    .filter(([path, value]) => at(values, ...path) === value)
    .map(([path, value]) => `--set=${formatSteps(path)}=${canonicalJson(value)}`);
  if (flags.length > LIMITS.setIntegers)
    throw new Fault(
      `targetPath and parameters set more than ${LIMITS.setIntegers} whole numbers; put some in a values file`,
    );
  return flags;
}

function referencedValues(
  context: RenderContext,
  source: NonNullable<HelmOptions['valuesFrom']>[number],
  earlier: ValuesLayer[],
): ValuesLayer {
  const { title, key, targetPath, parseAs, isSecret, data } = source;
  const text = Object.hasOwn(data, key) ? data[key] : undefined;
  if (text === undefined)
    throw new Fault(`the ${title} has no key ${key}; add it, or correct spec.helm.valuesFrom`);
  context.charts.note((targetPath ?? '') + (parseAs ?? ''), isSecret ? `${title} ${key}` : text);
  const noteSecrets = (values: Json[]) => {
    if (isSecret) for (const value of leaves(values)) context.secrets.add(value);
  };
  if (targetPath) {
    const assignments: Assignment[] =
      parseAs === 'Set'
        ? assignmentsOfKey(targetPath, text)
        : [[stepsOf(targetPath), parseAs === 'Text' ? text : singleValue(text)]];
    noteSecrets(assignments.map(([, value]) => value));
    return assigned(assignments, earlier);
  }
  const documents = parseValues(Buffer.from(text), `${title}, key ${key}`);
  noteSecrets(documents);
  if (!documents.every((document) => document === null || isObject(document)))
    throw new Fault(`the key ${key} of the ${title} holds no mapping; for a single value, set targetPath`);
  return { bytes: Buffer.from(text), documents };
}

/** The files first, then ConfigMaps and Secrets, then the inline values, and the parameters last. */
async function givenValues(context: RenderContext): Promise<ValuesLayer[]> {
  const { subPath, helm } = context.options;
  const layers: ValuesLayer[] = [];
  for (const name of helm.valuesFiles ?? []) layers.push(await valuesFile(context, subPath, name));
  for (const source of helm.valuesFrom ?? []) layers.push(referencedValues(context, source, layers));
  if (helm.values) layers.push(inlineValues(context, helm.values));
  if (!helm.parameters?.length) return layers;
  context.charts.note('parameters', canonicalJson(helm.parameters));
  const assignments = helm.parameters.flatMap(({ name, value }) => assignmentsOfParameter(name, value));
  return [...layers, assigned(assignments, layers)];
}

/** Those members of `after` that `before` does not have so. */
function changedMembers(before: JsonObject, after: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(after)
      .filter(([key, value]) => !jsonEqual(value, before[key]))
      .map(([key, value]) => [key, isObject(value) ? changedMembers(objectAt(before, key), value) : value]),
  );
}

/** A template may compare, cut or hash a tag, so the variables of images are filled before it runs. */
export async function valuesOfTrack(context: RenderContext): Promise<ValuesLayer[]> {
  const layers = await givenValues(context);
  const variables = imageVariables(context.options.images);
  if (variables.size === 0) return layers;
  const given = mergedOf(layers);
  const filled = structuredClone(given);
  fillImageVariables(filled, variables);
  return [...layers, layerOf(changedMembers(given, filled))];
}
