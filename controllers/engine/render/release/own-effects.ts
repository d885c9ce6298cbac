// A chart may print an object only while the cluster lacks it, or lacks something else that the track has made. Such an
// object stays declared, or the track would delete and create it without end.
import { Catalog } from '../../../../internal/kube/discovery.ts';
import { indexOf } from '../../../../internal/render/delta.ts';
import { formatNotice } from '../../../../internal/render/notices.ts';
import type { Manifest, Rendering } from '../../../../internal/render/types.ts';
import { belongsTo } from '../../model/claims.ts';
import { CRD, groupKind, idOf } from '../../model/identity.ts';
import type { Child, Track } from '../../model/model.ts';
import { identityFor } from '../../model/spec/render-options.ts';
import type { ClusterAccess } from '../lookups.ts';
import { Unavailable } from '../supplier.ts';

/** A CRD is named `plural.group`, and an APIService `version.group`. */
function withoutApisOf(catalog: Catalog, children: Child[]): Catalog {
  const namesOf = (kind: string) =>
    new Set(
      children.flatMap(({ identity }) => (identity && groupKind(identity) === kind ? identity.name : [])),
    );
  const [definitions, services] = [namesOf(CRD), namesOf('APIService.apiregistration.k8s.io')];
  const stays = (apiVersion: string) => !services.has(apiVersion.split('/').reverse().join('.'));
  return new Catalog(
    catalog.kinds.filter(
      ({ apiVersion, plural }) =>
        stays(apiVersion) && !definitions.has(`${plural}.${apiVersion.replace(/\/.*/, '')}`),
    ),
    catalog.unavailable.filter(stays),
    catalog.kubeVersion,
  );
}

/**
 * The track's objects that the rendering lacks, and that the chart prints for a cluster without the track's objects.
 * @param renderIn Renders the track anew for that cluster.
 */
export async function hiddenByOwnEffects(
  cluster: ClusterAccess,
  track: Track,
  rendering: Rendering,
  renderIn: (cluster: ClusterAccess) => Promise<Rendering>,
): Promise<Manifest[]> {
  const { catalog, inventory } = cluster;
  const idFor = (manifest: Manifest) => idOf(identityFor(manifest, track, catalog));
  const printed = new Map(rendering.manifests.map((manifest) => [idFor(manifest), manifest]));
  // As under Helm, the CRDs of crds/ count as being there before the templates.
  const own = inventory
    .childrenConcerning(track)
    .filter((child) => belongsTo(child, track) && !printed.get(child.id ?? '')?.isChartCrd);
  const missing = own.filter(
    ({ id = '', spec, meta }) => !printed.has(id) && !spec.hook && !meta.deletionTimestamp,
  );
  if (missing.length === 0 || (printed.size === 0 && rendering.problems.length > 0)) return [];

  const { apis = [] } = indexOf(rendering);
  const missingIds = new Set(missing.map(({ id }) => id));
  // A chart may insist on finding some of its objects, such as its password at an upgrade.
  for (const absent of own.length > missing.length ? [own, missing] : [own]) {
    const without = withoutApisOf(catalog, absent);
    const lacks = (api: string) =>
      (apis === 'all' || apis.includes(api)) && !without.apiVersions.includes(api);
    if (!rendering.charts?.looksUp && !catalog.apiVersions.some(lacks)) return [];
    const other = await renderIn({
      ...cluster,
      catalog: without,
      absent: new Set(absent.flatMap(({ id }) => id ?? [])),
    });
    const [problem] = other.manifests.length === 0 ? other.problems : [];
    if (!problem)
      return other.manifests.filter((manifest) => !manifest.isHook && missingIds.has(idFor(manifest)));
    // A template that refuses has a line. A timeout has none, and must not pass for an answer.
    if (problem.line === undefined && indexOf(other).fingerprint === undefined)
      throw new Unavailable(
        `cannot tell whether the chart has dropped objects: ${formatNotice(problem)}`,
        'waiting',
        true,
      );
  }
  return [];
}
