// With no list of the registered clusters, a generator makes its tracks for one cluster that stands for each.
import { clusterQueryOf, objectOf, type Track } from '../../../controllers/engine/index.ts';
import { at, canonicalJson } from '../../../internal/json.ts';
import { labelParameter } from '../../../internal/render/generator/parameters.ts';
import type { Manifest, NamedCluster } from '../../../internal/render/types.ts';

const STAND_IN = 'each-cluster';

/** The fields of a spec that say which files are read. */
const FILE_FIELDS = [
  ['repository'],
  ['reference'],
  ['subPath'],
  ['include'],
  ['exclude'],
  ['helm', 'chart'],
  ['helm', 'valuesFiles'],
  ['jsonnet'],
  ['kustomize', 'components'],
];

/** It has the labels that the selector fixes, and a stand-in for every other that the template reads. */
export function standInClusterFor({ spec }: Track): NamedCluster {
  const fixed = spec.generate?.clusters?.selector?.matchLabels ?? {};
  const known = Object.keys(fixed).map(labelParameter);
  const unknown = [
    ...canonicalJson(spec.generate?.template ?? {}).matchAll(/\$\{#?(?:clusters_)?(labels_(\w+))/g),
  ]
    .filter(([, parameter = '']) => !known.includes(parameter))
    .map(([, , key = '']) => [key, STAND_IN] as const);
  return { name: STAND_IN, labels: { ...Object.fromEntries(unknown), ...fixed } };
}

/** Why one cluster cannot stand for the others. */
export function whyNoStandIn(track: Track, generated: Manifest[]): string | undefined {
  const readsOwnFiles = (manifest: Manifest) =>
    FILE_FIELDS.some((path) =>
      canonicalJson(at(objectOf(manifest), 'spec', ...path) ?? null).includes(STAND_IN),
    );
  return clusterQueryOf(track) && generated.some(readsOwnFiles)
    ? 'the files of its tracks depend on the registered clusters, which are not known here'
    : undefined;
}
