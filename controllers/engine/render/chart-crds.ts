// Helm installs a chart's crds/ before it renders the templates. Here the render comes first, so it is shown them as installed.
import { Catalog, type ServedKind } from '../../../internal/kube/discovery.ts';
import { indexOf } from '../../../internal/render/delta.ts';
import type { Manifest, Rendering } from '../../../internal/render/types.ts';
import { kindsDefinedIn } from '../model/declared/declare.ts';
import type { Track } from '../model/model.ts';

function unservedKindsOf(crds: Manifest[], catalog: Catalog): ServedKind[] {
  return [...kindsDefinedIn({ manifests: crds })]
    .map(([api, type]) => ({ ...type, kind: api.slice(api.lastIndexOf('/') + 1), shortNames: [] }))
    .filter(({ apiVersion, kind }) => !catalog.find(apiVersion, kind));
}

export function catalogWith(catalog: Catalog, crds: Manifest[] = []): Catalog {
  if (crds.length === 0) return catalog;
  const kinds = [...catalog.kinds, ...unservedKindsOf(crds, catalog)];
  return new Catalog(kinds, catalog.unavailable, catalog.kubeVersion);
}

/** The CRDs in `crds/` that the cluster does not serve yet, if the chart can tell. */
export function comingCrdsOf(rendering: Rendering, track: Track, catalog: Catalog): Manifest[] {
  const { charts, manifests } = rendering;
  // A GitTrack installs none.
  if (!charts || track.kind !== 'ClusterGitTrack') return [];
  const { apis = [] } = indexOf(rendering);
  const mayNeedAny = charts.looksUp || charts.unprintedCrds.length > 0 || apis === 'all';
  const crds = [...charts.unprintedCrds, ...manifests.filter(({ isChartCrd }) => isChartCrd)];
  const isTestedFor = ({ name }: Manifest) =>
    mayNeedAny || apis.some((api) => name.endsWith(`.${api.replace(/\/.*/, '')}`));
  return crds.some(isTestedFor) ? crds.filter((crd) => unservedKindsOf([crd], catalog).length > 0) : [];
}
