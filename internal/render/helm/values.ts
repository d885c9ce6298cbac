// The layers of a release's values. Each is noted for the release's digest, but for what is secret in it.
import type { Path } from '../../json-path.ts';
import {
  at,
  canonicalJson,
  isObject,
  type Json,
  type JsonObject,
  leaves,
  listAt,
  objectAt,
  parseJson,
} from '../../json.ts';
import type { RenderContext } from '../context.ts';
import { decodeText } from '../manifests/documents.ts';
import { ENCRYPTED, isEncrypted } from '../manifests/objects.ts';
import { parseDocuments, toYaml } from '../manifests/yaml.ts';
import { Fault, inFile } from '../notices.ts';
import { decrypted } from '../sops/decrypt.ts';
import { readItem } from '../tools/checkout.ts';
import { inside } from '../tree/repository.ts';
import type { HelmOptions } from '../types.ts';

export interface ValuesLayer {
  bytes: Uint8Array;
  documents: Json[];
}

export function parseValues(bytes: Uint8Array, file: string): Json[] {
  return [...parseDocuments(decodeText(bytes).text)].map((document) => {
    if (document instanceof Fault) throw new Fault(document.message, { ...document.place, file });
    if (isEncrypted(document.value)) throw new Fault(ENCRYPTED, { file });
    return document.value;
  });
}

const layerOf = (values: Json): ValuesLayer => ({ bytes: Buffer.from(toYaml(values)), documents: [values] });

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

/** `a.b[0].c\.d`, as for helm's --set. */
export function stepsOf(targetPath: string): Path {
  if (!/^(?:\\.|[^.[\]\\])+(?:\[\d{1,4}\]|\.(?:\\.|[^.[\]\\])+)*$/.test(targetPath))
    throw new Fault(`the targetPath ${targetPath} is not like db.password or hosts[0].name`);
  return [...targetPath.matchAll(/\[(\d+)\]|(?:\\.|[^.[\\])+/g)].map(([step, index]) =>
    index === undefined ? step.replace(/\\(.)/g, '$1') : Number(index),
  );
}

/** A layer replaces a whole list, so the other items come along from the layers before. */
function placed(value: Json, [step, ...rest]: Path, earlier: (Json | undefined)[], isInList = false): Json {
  if (step === undefined) return value;
  const last = earlier.findLast((layer) => layer !== undefined);
  if (typeof step === 'string') {
    const inner = placed(
      value,
      rest,
      earlier.map((layer) => at(layer, step)),
      isInList,
    );
    return { ...(isInList && objectAt(last)), [step]: inner };
  }
  const list = listAt(last);
  const item = placed(value, rest, [list[step]], true);
  return Array.from({ length: Math.max(list.length, step + 1) }, (_, index) =>
    index === step ? item : (list[index] ?? null),
  );
}

/** As in Flux, a whole number and a boolean keep their type, unless they are in quotes. Nothing else is special. */
function singleValue(text: string): Json {
  if (/^(true|false|0|-?[1-9]\d{0,14})$/.test(text)) return parseJson(text);
  return /^(["'])(.*)\1$/s.exec(text)?.[2] ?? text;
}

function referencedValues(
  context: RenderContext,
  source: NonNullable<HelmOptions['valuesFrom']>[number],
  earlier: ValuesLayer[],
): ValuesLayer {
  const { title, key, targetPath, isSecret, data } = source;
  const text = Object.hasOwn(data, key) ? data[key] : undefined;
  if (text === undefined)
    throw new Fault(`the ${title} has no key ${key}; add it, or correct spec.helm.valuesFrom`);
  context.charts.note(targetPath ?? '', isSecret ? `${title} ${key}` : text);
  const own = targetPath ? [singleValue(text)] : parseValues(Buffer.from(text), `${title}, key ${key}`);
  if (isSecret) for (const value of leaves(own)) context.secrets.add(value);
  if (targetPath)
    return layerOf(
      placed(
        own[0] ?? null,
        stepsOf(targetPath),
        earlier.flatMap(({ documents }) => documents),
      ),
    );
  if (!own.every((document) => document === null || isObject(document)))
    throw new Fault(`the key ${key} of the ${title} holds no mapping; for a single value, set targetPath`);
  return { bytes: Buffer.from(text), documents: own };
}

/** The files first, then ConfigMaps and Secrets, and the inline values last. */
export async function valuesOfTrack(context: RenderContext): Promise<ValuesLayer[]> {
  const { subPath, helm } = context.options;
  const layers: ValuesLayer[] = [];
  for (const name of helm.valuesFiles ?? []) layers.push(await valuesFile(context, subPath, name));
  for (const source of helm.valuesFrom ?? []) layers.push(referencedValues(context, source, layers));
  return helm.values ? [...layers, inlineValues(context, helm.values)] : layers;
}
