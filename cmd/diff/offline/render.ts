// Renders a track with no cluster: with no keys, and with stand-ins for what it cannot read.
import {
  catalogWith,
  type ClusterReference,
  comingCrdsOf,
  identityFor,
  idOf,
  imagesOrStandIns,
  kindsDefinedIn,
  type Referenced,
  referenceKey,
  renderTrack,
  sourceFields,
  Unavailable,
} from '../../../controllers/engine/index.ts';
import { Catalog } from '../../../internal/kube/discovery.ts';
import { indexOf } from '../../../internal/render/delta.ts';
import { formatNotice } from '../../../internal/render/notices.ts';
import { UNNAMED_OBJECT } from '../../../internal/render/sops/stand-ins.ts';
import type { Manifest, Rendering } from '../../../internal/render/types.ts';
import { WORKING_TREE } from '../../../internal/sources/directory.ts';
import { firstFew, messageOf } from '../../../internal/text.ts';
import { type Files, NO_FILES, type Recipe } from '../tree/files.ts';
import { standInClusterFor, whyNoStandIn } from './clusters.ts';
import { standInCluster } from './lookups.ts';

export interface RenderHints {
  /** It is returned as it is if no input has changed. */
  previous?: Files | undefined;
  /** What a chart's look-ups find. */
  existing?: Manifest[];
  isUpgrade?: boolean;
  /** `.Release.Revision`. */
  releaseRevision?: number;
}

const isUnnamed = ({ apiVersion }: Manifest) => apiVersion === UNNAMED_OBJECT.apiVersion;

/** It goes on with no data for an object that is not at hand, which still shows what files the track reads. */
function referencesFrom({ environment: { supplier } }: Recipe) {
  const [lacking, omitted] = [new Set<string>(), new Set<string>()];
  async function referenced(reference: ClusterReference): Promise<Referenced | undefined> {
    const standIn = { title: referenceKey(reference), isSecret: true, version: '' };
    if (reference.field === 'spec.decryption') return { ...standIn, data: {} };
    try {
      const found = await supplier.referenced(reference);
      if (!found && reference.optional) omitted.add(standIn.title);
      if (found || reference.optional) return found;
      lacking.add(`${reference.field} needs the ${standIn.title}, which no track here declares`);
    } catch (error) {
      lacking.add(messageOf(error));
    }
    return { ...standIn, data: {} };
  }
  return { referenced, lacking, omitted };
}

/** What the chart printed before, and prints again once the track's own CRDs are taken out of the catalog. */
async function hiddenByOwnCrds(
  { own, catalog, ...recipe }: Recipe,
  rendering: Rendering,
  isUpgrade: boolean,
): Promise<Manifest[]> {
  if (!own || !indexOf(rendering).apis?.length || rendering.problems.length > 0) return [];
  const idFor = (manifest: Manifest) => idOf(identityFor(manifest, recipe.track, catalog));
  const printed = new Set(rendering.manifests.map(idFor));
  const missing = own.manifests.filter((manifest) => !manifest.isHook && !printed.has(idFor(manifest)));
  const defined = kindsDefinedIn({ ...own, manifests: missing });
  if (defined.size === 0) return [];
  const kinds = catalog.kinds.filter(({ apiVersion, kind }) => !defined.has(`${apiVersion}/${kind}`));
  const without = new Catalog(kinds, catalog.unavailable, catalog.kubeVersion);
  const files = await renderOffline({ ...recipe, catalog: without }, { isUpgrade });
  const ids = new Set(missing.map(idFor));
  return files.rendering.manifests.filter((manifest) => ids.has(idFor(manifest)));
}

export async function renderOffline(
  recipe: Recipe,
  { previous, existing = [], isUpgrade = false, releaseRevision = 1 }: RenderHints = {},
): Promise<Files> {
  const {
    environment: { sources, supplier },
    track,
    snapshot,
    catalog,
  } = recipe;
  const { referenced, lacking, omitted } = referencesFrom(recipe);
  const release = {
    name: track.spec.helm?.releaseName ?? track.meta.name,
    number: 1,
    digest: '',
    isUpgrade,
    revision: { number: releaseRevision, highest: releaseRevision, source: '' },
  };
  const revision = snapshot.commit.sha === WORKING_TREE ? undefined : snapshot.commit.sha;
  const images = await imagesOrStandIns(supplier, track);
  const renderWith = (seen: Catalog, earlier?: Rendering) =>
    renderTrack(
      {
        sources,
        supplier: {
          snapshot: (origin) => supplier.snapshot(origin),
          referenced,
          clusters: () => Promise.resolve([standInClusterFor(track)]),
        },
        withoutKeys: true,
        images,
        standIn: { catalog: seen, askCluster: standInCluster(seen, track, existing) },
      },
      { ...track, status: { release } },
      snapshot,
      earlier?.memo && { rendering: earlier },
    );
  const result = await renderWith(catalog, previous?.rendering)
    .then((first) => {
      // The catalog learns CRDs from what is printed, which is nothing if a chart insists on its own.
      const coming = first.rendering.charts?.unprintedCrds.length
        ? comingCrdsOf(first.rendering, track, catalog)
        : [];
      return coming.length > 0 ? renderWith(catalogWith(catalog, coming)) : first;
    })
    .catch((error: unknown) => {
      if (error instanceof Unavailable) return error;
      throw error;
    });
  const about = { ...NO_FILES, revision, snapshot, recipe };
  if (result instanceof Unavailable) return { ...about, failure: result.message };
  const { rendering, ...provenance } = result;
  const source = sourceFields(track, snapshot.commit, provenance);
  if (rendering === previous?.rendering)
    return { ...previous, revision, snapshot, recipe, source, earlier: undefined };

  const { problems } = rendering;
  const manifests = [...rendering.manifests, ...(await hiddenByOwnCrds(recipe, rendering, isUpgrade))];
  const readFrom = new Set([...manifests, ...problems].map(({ file }) => file));
  const notes =
    omitted.size > 0
      ? [`it is rendered without the optional ${firstFew([...omitted])}, which was not found`]
      : [];
  if (images.note) notes.push(images.note);
  // A tool may refuse a stand-in where it takes the real value.
  const [problem] = track.spec.decryption && manifests.length === 0 && !rendering.pathMissing ? problems : [];
  const failure =
    [...lacking][0] ??
    whyNoStandIn(track, manifests) ??
    (problem && `with stand-ins for its encrypted values: ${formatNotice(problem)}`);
  if (failure)
    return { ...about, source, readFrom, failure, rendering: { ...rendering, manifests: [], problems: [] } };
  return {
    ...about,
    source,
    readFrom,
    notes,
    unnamed: manifests.filter(isUnnamed),
    rendering: { ...rendering, manifests: manifests.filter((manifest) => !isUnnamed(manifest)) },
  };
}
