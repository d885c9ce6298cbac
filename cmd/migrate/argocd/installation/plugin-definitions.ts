// Finds the definitions of Argo CD's plugins.
import { at, isObject, type Json, type JsonObject, listAt, objectAt } from '../../../../internal/json.ts';
import { textsOf } from '../../../../internal/kube/data.ts';
import { readableDocuments } from '../../../../internal/render/manifests/yaml.ts';
import type { Files } from '../../mentions.ts';

export const PLUGIN = 'ConfigManagementPlugin';

const definition = (name: Json | undefined, spec: Json | undefined) => ({
  kind: PLUGIN,
  metadata: { name },
  spec,
});

/** A definition is an object of its own, a key of a ConfigMap, or an entry of argocd-cm. */
export function pluginsIn(object: JsonObject): JsonObject[] {
  if (object.kind !== 'ConfigMap') return object.kind === PLUGIN ? [object] : [];
  return Object.entries(textsOf(object)).flatMap(([key, text]) => {
    if (key === 'configManagementPlugins')
      return listAt(readableDocuments(text)[0]).map((entry) => definition(at(entry, 'name'), entry));
    return text.includes(PLUGIN)
      ? readableDocuments(text)
          .filter(isObject)
          .filter(({ kind }) => kind === PLUGIN)
      : [];
  });
}

/** The chart argo-cd takes them under `cmp.plugins`. */
function pluginsInValues(value: Json | undefined): JsonObject[] {
  const own = Object.entries(objectAt(value, 'cmp', 'plugins')).map(([name, spec]) => definition(name, spec));
  return [
    ...own,
    ...Object.values(objectAt(value)).flatMap(pluginsInValues),
    ...listAt(value).flatMap(pluginsInValues),
  ];
}

export async function pluginsInValuesFiles(files: Files, paths: string[]): Promise<JsonObject[]> {
  const found: JsonObject[] = [];
  for (const path of paths.filter((one) => /\.ya?ml$/.test(one))) {
    const text = (await files.read(path).catch(() => undefined)) ?? '';
    if (text.includes('cmp:')) found.push(...readableDocuments(text).flatMap(pluginsInValues));
  }
  return found;
}
