// Makes one object from a template for each set of parameters.
import { formatPointer, type Path } from '../../json-path.ts';
import { at, canonicalJson, isObject, type Json, type JsonObject, objectAt } from '../../json.ts';
import { withMetadata } from '../../kube/meta.ts';
import type { RenderContext } from '../context.ts';
import { imageVariables } from '../images.ts';
import { fieldsHolding } from '../manifests/hidden.ts';
import { toManifest } from '../manifests/objects.ts';
import { Fault, findings, inFile } from '../notices.ts';
import type { Item } from '../tree/repository.ts';
import type { Findings } from '../types.ts';
import { expand } from '../variables/expand.ts';
import { type ParameterSet, parameterSets, validName } from './parameters.ts';

const NAME_LENGTH = 63;
/** These take nothing but a string. */
const ONLY_TEXT =
  /^\/(metadata\/(namespace$|\w+\/)|spec\/(substitute\/values\/|(reference|subPath|cluster\/secretName|jsonnet\/\w+\/\d+\/value|helm\/(chart\/version|parameters\/\d+\/value))$))/;

const asText = (value: Json) => (typeof value === 'string' ? value : canonicalJson(value));

function filled(
  template: JsonObject,
  { values }: ParameterSet,
  { variables, secrets, options }: RenderContext,
): JsonObject {
  const lookUp = (name: string) =>
    values.has(name)
      ? asText(values.get(name) ?? '')
      : (variables?.get(name)?.value ?? imageVariables(options.images).get(name));
  const onResult = (name: string, result: string) =>
    !values.has(name) && variables?.get(name)?.isSecret && secrets.add(result);
  function fill(value: Json, path: Path): Json {
    if (Array.isArray(value)) return value.map((item, index) => fill(item, [...path, index]));
    if (isObject(value))
      return Object.fromEntries(
        Object.entries(value).map(([key, inner]) => [
          expand(key, lookUp, onResult),
          fill(inner ?? null, [...path, key]),
        ]),
      );
    if (typeof value !== 'string') return value;
    // A parameter that is the whole field keeps its type.
    const whole = ONLY_TEXT.test(formatPointer(path)) ? undefined : /^\$\{(\w+)\}$/.exec(value)?.[1];
    const parameter = whole === undefined ? undefined : values.get(whole);
    return parameter === undefined ? expand(value, lookUp, onResult) : parameter;
  }
  const object = objectAt(fill(template, []));
  const name = at(object, 'metadata', 'name');
  if (name === undefined || name === null || name === '')
    throw new Fault('generate.template gives no metadata.name');
  return withMetadata(object, { name: validName(asText(name), NAME_LENGTH) });
}

/** Any fault fails the whole render: the track that is missing for it must not be pruned. */
export async function renderGenerator(context: RenderContext, start: Item): Promise<Findings> {
  const { template = {}, ...generate } = context.options.generate ?? {};
  const sets = await parameterSets(context, start, generate);
  const found = findings();
  const sources = new Map<string, string>();
  for (const set of sets) {
    const manifest = await inFile(set.file, () => toManifest(filled(template, set, context)));
    const key = [manifest.namespace, manifest.name].filter(Boolean).join('/');
    const other = sources.get(key);
    if (other)
      throw new Fault(`${other} and ${set.title} both give the name ${key}; rename or exclude one`, {
        file: set.file,
      });
    sources.set(key, set.title);
    found.manifests.push({
      ...manifest,
      file: set.file,
      hidden: fieldsHolding(manifest.json, context.secrets.foundIn(manifest.json)),
    });
    await context.budget.declare(manifest.json.length);
  }
  return found;
}
