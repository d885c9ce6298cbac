// Renders a track as the successor of an earlier rendering, so that what a chart generates is no difference.
import {
  desire,
  identityFor,
  Inventory,
  objectOf,
  simulateRelease,
} from '../../../controllers/engine/index.ts';
import { jsonEqual } from '../../../internal/json.ts';
import type { Manifest } from '../../../internal/render/types.ts';
import type { Files, Recipe } from '../tree/files.ts';
import { markChild } from './applied.ts';
import { renderOffline } from './render.ts';

/** The files with the generated values that they would get in a cluster which has the `applied` objects. */
async function releasedOver(
  applied: Manifest[],
  files: Files,
  isNext: boolean,
  { track: written, catalog }: Recipe,
): Promise<Files> {
  const track = { ...written, meta: { ...written.meta, uid: 'simulated' } };
  const cluster = { catalog, inventory: new Inventory([]), secrets: new Map<string, string>() };
  const history = { inventory: cluster.inventory, valuesRevisionOf: () => '' };
  // An object takes the place of a hook of its name.
  for (const manifest of applied.toSorted((a, b) => Number(!a.isHook) - Number(!b.isHook))) {
    const desired = desire(
      manifest,
      identityFor(manifest, track, catalog),
      { wave: 0 },
      history,
      manifest.isHook ?? false,
    );
    markChild(track, desired, desired.id, cluster);
  }
  const { kept, renewed } = await simulateRelease(cluster, track, files.rendering, applied, isNext);
  const regenerated = kept.manifests.flatMap((manifest, index) => {
    const after = renewed[index];
    return after && !manifest.isHook && after.json !== manifest.json
      ? {
          identity: identityFor(manifest, track, catalog),
          before: objectOf(manifest),
          after: objectOf(after),
        }
      : [];
  });
  return { ...files, rendering: kept, regenerated };
}

const hasFailed = ({ failure, rendering }: Files) => failure !== undefined || rendering.problems.length > 0;

const objectsIn = ({ rendering }: Files) =>
  rendering.manifests.flatMap(({ isHook, json }) => (isHook ? [] : json)).sort();

/** The result's `earlier` is what to compare it with. */
export async function renderAfter(installed: Files, recipe: Recipe): Promise<Files> {
  const { manifests: existing, charts } = installed.rendering;
  const hints = { existing, isUpgrade: charts !== undefined };
  let files = await renderOffline(recipe, { ...hints, previous: installed });
  if (files.rendering === installed.rendering || !charts || !installed.recipe)
    return { ...files, earlier: installed };

  let earlier = await releasedOver([], installed, false, installed.recipe);
  // Both sides as upgrades, or what sets an upgrade apart from an install would pass for a change.
  if (charts.readsIsUpgrade || existing.some(({ secondRun }) => secondRun)) {
    const again = await renderOffline(installed.recipe, hints);
    // A chart may insist on finding what only the cluster has.
    if (hasFailed(again) && !hasFailed(installed)) files = await renderOffline(recipe, { existing });
    else earlier = await releasedOver(earlier.rendering.manifests, again, true, installed.recipe);
  }
  const isNext =
    files.rendering.charts?.digest !== charts.digest ||
    !jsonEqual(files.source.inputs, installed.source.inputs);
  const released = (next: Files) => releasedOver(earlier.rendering.manifests, next, isNext, recipe);
  const same = await released(files);
  if (!files.rendering.charts?.readsRevision || jsonEqual(objectsIn(same), objectsIn(earlier)))
    return { ...same, earlier };
  const next = await renderOffline(recipe, { ...hints, releaseRevision: 2 });
  return { ...(hasFailed(next) ? same : await released(next)), earlier };
}
