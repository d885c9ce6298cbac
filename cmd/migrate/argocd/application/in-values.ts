// Finds the Applications, ApplicationSets and AppProjects that stand whole in a chart's values.
import { posix } from 'node:path';
import {
  isObject,
  type Json,
  type JsonObject,
  listAt,
  objectAt,
  stringAt,
} from '../../../../internal/json.ts';
import { patched } from '../../../../internal/merge-patch.ts';
import { inParallel } from '../../../../internal/parallel.ts';
import { readableDocuments } from '../../../../internal/render/manifests/yaml.ts';
import { mapTexts } from '../../manifests.ts';
import type { Files } from '../../mentions.ts';
import { ARGO_GROUP } from '../schemas.ts';
import type { ConvertedSource } from '../source/source.ts';

const API_VERSION = `${ARGO_GROUP}/v1alpha1`;

/** The lists of the chart argocd-apps and its likes, each with the kind that it makes and a field that an entry needs. */
const LISTS = new Map([
  ['applications', ['Application', 'destination']],
  ['additionalApplications', ['Application', 'destination']],
  ['applicationsets', ['ApplicationSet', 'generators']],
  ['projects', ['AppProject', 'destinations']],
  ['additionalProjects', ['AppProject', 'destinations']],
]);

/** In the text of a file that may have some. */
export const IN_VALUES = /^\s*(destinations?|generators):/m;

function entryAs(kind: string, key: string, entry: JsonObject): JsonObject {
  const { name = key, namespace, finalizers, additionalLabels, additionalAnnotations, ...spec } = entry;
  const metadata = {
    name,
    namespace,
    finalizers,
    labels: additionalLabels,
    annotations: additionalAnnotations,
  };
  return { apiVersion: API_VERSION, kind, metadata, spec };
}

/** A chart runs its extra objects as templates, so a set's own braces are quoted there. */
const unquoted = (text: string) => text.replace(/\{\{\s*(?:`([^`]*)`|"([{}]+)")\s*\}\}/g, '$1$2');

function objectsInValues(value: Json | undefined): JsonObject[] {
  if (!isObject(value)) return listAt(value).flatMap(objectsInValues);
  if (value.apiVersion === API_VERSION) return [objectAt(mapTexts(value, unquoted))];
  return Object.entries(value).flatMap(([key, member]) => {
    const [kind, field = ''] = LISTS.get(key) ?? [];
    if (!kind || typeof member !== 'object' || !member) return objectsInValues(member);
    return Object.entries(member).flatMap(([name, entry]) =>
      isObject(entry) && entry[field] ? [entryAs(kind, name, entry)] : [],
    );
  });
}

/** @param paths Files of any kind. Of the manifests among them, only a kustomization can hold values. */
export async function objectsInValuesFiles(files: Files, paths: string[]): Promise<JsonObject[]> {
  const found: JsonObject[] = [];
  for (const path of paths.filter((one) => /\.ya?ml$/.test(one) && !/(^|\/)templates\//.test(one))) {
    const text = (await files.read(path).catch(() => undefined)) ?? '';
    const documents = IN_VALUES.test(text) ? readableDocuments(text) : [];
    found.push(
      ...documents
        .filter((one) => /^(Kustomization)?$/.test(stringAt(one, 'kind') ?? ''))
        .flatMap(objectsInValues),
    );
  }
  return found;
}

/** A chart's own values and those that it is given, as helm merges them. */
export async function valuesOf({ source, spec, files }: ConvertedSource): Promise<JsonObject> {
  const names = [...(source.chart ? [] : ['values.yaml']), ...(spec.helm?.valuesFiles ?? [])];
  const texts = await inParallel(names, async (name) =>
    files?.read(posix.join(spec.subPath ?? '', name)).catch(() => undefined),
  );
  return [...texts.flatMap((text) => readableDocuments(text)), spec.helm?.values].reduce<JsonObject>(
    (all, one) => patched(all, objectAt(one)),
    {},
  );
}

export async function objectsInValuesOf(converted: ConvertedSource): Promise<JsonObject[]> {
  const { spec, files, folder } = converted;
  if (spec.helm) return objectsInValues(await valuesOf(converted));
  const paths = (folder?.names ?? []).map((name) => posix.join(spec.subPath ?? '', name));
  return files ? objectsInValuesFiles(files, paths) : [];
}
