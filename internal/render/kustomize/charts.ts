// A kustomization's `helmCharts`. kustomize would download them and run helm, so we do both, and give it the objects.
import * as z from 'zod';
import { at, isObject, type Json, jsonEqual, type JsonObject, leaves, objectAt } from '../../json.ts';
import { truncate } from '../../text.ts';
import type { RenderContext } from '../context.ts';
import { type Chart, readChart } from '../helm/chart.ts';
import { templateChart } from '../helm/template.ts';
import { inlineValues, layerOf, valuesFile, type ValuesLayer } from '../helm/values.ts';
import { decodeText } from '../manifests/documents.ts';
import { parseNodes, type YamlNode } from '../manifests/syntax.ts';
import { Fault, mergeFindings } from '../notices.ts';
import { inside, type Item } from '../tree/repository.ts';
import type { Findings } from '../types.ts';
import { valuesOf } from './fields.ts';

const word = z.union([z.string(), z.number().transform(String)]);
const flag = z.boolean().optional();
const helmChart = z.strictObject({
  name: z.string().min(1),
  version: word.default(''),
  repo: z.string().optional(),
  releaseName: z.string().default('release-name'),
  namespace: z.string().optional(),
  valuesFile: z.string().optional(),
  additionalValuesFiles: z.array(z.string()).default([]),
  valuesInline: z.custom<JsonObject>(isObject).optional(),
  valuesMerge: z.enum(['override', 'merge', 'replace']).default('override'),
  kubeVersion: word.optional(),
  apiVersions: z.array(z.string()).optional(),
  includeCRDs: flag,
  skipHooks: flag,
  skipTests: flag,
  devel: flag,
  debug: flag,
});
type HelmChart = z.infer<typeof helmChart>;

function readEntry(entry: Json, index: number): HelmChart {
  const written = Object.entries(objectAt(entry)).filter(([, value]) => value !== null);
  const { data, error } = helmChart.safeParse(Object.fromEntries(written));
  if (data) return data;
  const [issue] = error.issues;
  const fault =
    issue?.code === 'unrecognized_keys'
      ? `${issue.keys.join(', ')} is not supported`
      : `${issue?.path.join('.') ?? ''} is missing or not valid`;
  throw new Fault(`helmCharts[${index}]: ${truncate(fault, 200)}`);
}

/** As for kustomize, a copy under `chartHome` wins over the repository. Undefined while it has not been fetched. */
async function chartFolder(
  { repository }: RenderContext,
  home: string,
  { name, version, repo, devel }: HelmChart,
) {
  const path = inside(home, version && repo ? `${name}-${version}/${name}` : name);
  const local = path === undefined ? undefined : await repository.locate(path);
  if (local?.type === 'directory') return local;
  if (!repo) throw new Fault(`the chart ${truncate(name, 100)} has no repo, and is not in ${home}`);
  return repository.mount({
    type: 'chart',
    url: repo,
    reference: `${name}:${version || (devel ? '>=0.0.0-0' : '')}`,
  });
}

function withoutKeysNullIn(upper: Json | undefined, values: Json | undefined): Json | undefined {
  if (!isObject(upper) || !isObject(values)) return values;
  const kept = Object.entries(values).filter(([key]) => at(upper, key) !== null);
  return Object.fromEntries(kept.map(([key, value]) => [key, withoutKeysNullIn(at(upper, key), value)]));
}

/** `key:` with nothing after it, as against `key: null`. */
function withoutEmptyKeys(node: YamlNode | undefined, values: Json | undefined): Json | undefined {
  if (!isObject(values)) return values;
  const nodes = new Map(node?.pairs()?.map(([key, value]) => [key.content, value]));
  const kept = Object.entries(values).filter(([key]) => nodes.get(key)?.content !== null);
  return Object.fromEntries(kept.map(([key, value]) => [key, withoutEmptyKeys(nodes.get(key), value)]));
}

/**
 * kustomize merges the two itself. A null in the upper drops its key from both, and so does an empty value in either.
 * helm then uses the chart's default.
 */
function mergedAsKustomize(lower: ValuesLayer | undefined, upper: ValuesLayer | undefined) {
  return [lower, upper].map((layer) => {
    const values = layer?.documents[0];
    const [node] = layer ? parseNodes(decodeText(layer.bytes).text, 1) : [];
    const left = withoutKeysNullIn(upper?.documents[0], withoutEmptyKeys(node, values));
    return jsonEqual(left, values) ? layer : layerOf(left ?? {});
  });
}

async function valuesOfEntry(
  context: RenderContext,
  folder: string,
  chart: Chart,
  entry: HelmChart,
): Promise<ValuesLayer[]> {
  const { valuesInline, valuesMerge } = entry;
  const file = entry.valuesFile ? await valuesFile(context, folder, entry.valuesFile) : undefined;
  const inline = valuesInline && inlineValues(context, valuesInline);
  const defaults = () =>
    chart.files.has('values.yaml') ? valuesFile(context, chart.path, 'values.yaml') : undefined;
  const layers = !inline
    ? [file]
    : valuesMerge === 'merge'
      ? mergedAsKustomize(inline, file ?? (await defaults()))
      : valuesMerge === 'override'
        ? mergedAsKustomize(file, inline)
        : [inline];
  for (const name of entry.additionalValuesFiles) layers.push(await valuesFile(context, folder, name));
  return layers.filter((layer) => layer !== undefined);
}

/** @param namespace That of the nearest kustomization that sets one. */
export async function renderHelmCharts(
  outer: RenderContext,
  folder: Item,
  kustomization: JsonObject,
  namespace: string | undefined,
): Promise<Findings> {
  const context = { ...outer, isDraft: true };
  const home = inside(
    folder.path,
    leaves(valuesOf(valuesOf(kustomization, 'helmGlobals'), 'chartHome')).join() || 'charts',
  );
  if (home === undefined)
    throw new Fault('helmGlobals.chartHome is outside the repository', { isOutside: true });
  const charts: [HelmChart, Chart][] = [];
  for (const entry of valuesOf(kustomization, 'helmCharts').map(readEntry)) {
    const item = await chartFolder(context, home, entry);
    if (item) charts.push([entry, await readChart(context, item, item.path)]);
  }
  const parts: Findings[] = [];
  for (const [entry, chart] of context.repository.lacksRemotes ? [] : charts) {
    const { kubeVersion, apiVersions } = entry;
    const flags = [
      entry.includeCRDs && '--include-crds',
      entry.skipHooks && '--no-hooks',
      entry.skipTests && '--skip-tests',
    ];
    parts.push(
      await templateChart(context, chart, {
        name: entry.releaseName,
        namespace: entry.namespace ?? namespace ?? context.options.helm.namespace,
        values: await valuesOfEntry(context, folder.path, chart, entry),
        flags: flags.filter((given) => typeof given === 'string'),
        capabilities: kubeVersion || apiVersions ? { kubeVersion, apiVersions } : undefined,
      }),
    );
  }
  return mergeFindings(parts);
}
