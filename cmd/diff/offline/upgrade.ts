// Renders a track as the successor of an earlier rendering, so that what a chart generates is no difference.
import { SECRET } from '../../../controllers/engine/model/identity.ts';
import { identityFor } from '../../../controllers/engine/model/spec/render-options.ts';
import { objectOf } from '../../../controllers/engine/model/declared/desired.ts';
import {
  atUpgrade,
  generatedKeysOf,
  hasRandomName,
  keepGenerated,
  mayHideChange,
  noLongerGenerated,
} from '../../../controllers/engine/render/release/generated.ts';
import { canonicalJson, jsonEqual, stringAt } from '../../../internal/json.ts';
import type { Manifest } from '../../../internal/render/types.ts';
import type { Files, Recipe } from '../tree/files.ts';
import { renderOffline } from './render.ts';

const nameOf = ({ kind, namespace, name, isHook }: Manifest) =>
  JSON.stringify([kind, namespace, name, isHook]);
const KEEP_ALL = { certificates: true, podAnnotations: true };

/** Each manifest with the earlier one of its name, or else of its file and kind if the name is random. */
function withEarlier(manifests: Manifest[], earlier: Manifest[]) {
  const unclaimed = new Set(earlier.filter(hasRandomName));
  const byName = new Map(earlier.map((manifest) => [nameOf(manifest), manifest]));
  return manifests.map((manifest) => {
    const last = hasRandomName(manifest)
      ? [...unclaimed].find(({ file, kind }) => file === manifest.file && kind === manifest.kind)
      : byName.get(nameOf(manifest));
    if (last) unclaimed.delete(last);
    return { manifest, last, baseline: last && { object: objectOf(last), isLive: false } };
  });
}
type Pair = ReturnType<typeof withEarlier>[number];

/** The objects with generated values, each with those that it had. */
function withEarlierValues(pairs: Pair[]): ReturnType<typeof keepGenerated> {
  const baselines = new Map(pairs.map(({ manifest, baseline }) => [manifest, baseline]));
  const kept = keepGenerated(baselines, KEEP_ALL);
  const changesData = pairs.some(
    ({ manifest, baseline }) =>
      baseline &&
      [SECRET, 'ConfigMap'].includes(manifest.kind) &&
      !jsonEqual(kept.get(manifest)?.object.data, baseline.object.data),
  );
  // The checksums of such data differ between two runs, and yet they tell of a real change.
  return changesData ? keepGenerated(baselines, { ...KEEP_ALL, podAnnotations: false }) : kept;
}

/** The same objects as an upgrade leaves them. */
function upgraded(pairs: Pair[]) {
  const inputs = new Map(pairs.map(({ manifest, baseline }) => [manifest, atUpgrade(manifest, baseline)]));
  const kept = keepGenerated(new Map(inputs.values()), KEEP_ALL);
  return new Map([...inputs].map(([manifest, [input]]) => [manifest, kept.get(input)?.object]));
}

/** With what the chart leaves out once its look-up finds it, as with `if not (lookup …)` around a Secret. */
function withVanished(files: Files, earlier: Manifest[]): Files {
  const names = new Set(files.rendering.charts?.withoutLookups.map(nameOf));
  const vanished = earlier.filter((manifest) => names.has(nameOf(manifest)) && !manifest.isHook);
  return {
    ...files,
    rendering: { ...files.rendering, manifests: [...files.rendering.manifests, ...vanished] },
  };
}

const hasFailed = ({ failure, rendering }: Files) => failure !== undefined || rendering.problems.length > 0;

/** The result's `earlier` is what to compare it with. */
export async function renderAfter(installed: Files, recipe: Recipe): Promise<Files> {
  const { manifests: existing, charts } = installed.rendering;
  const hints = { existing, isUpgrade: charts !== undefined };
  let files = await renderOffline(recipe, { ...hints, previous: installed });
  if (files.rendering === installed.rendering || !charts || !installed.recipe)
    return { ...files, earlier: installed };

  // Both sides as upgrades, or what sets an upgrade apart from an install would pass for a change.
  let earlier = installed;
  if (charts.readsIsUpgrade || existing.some(({ secondRun }) => secondRun)) {
    const again = await renderOffline(installed.recipe, hints);
    // A chart may insist on finding what only the cluster has.
    if (hasFailed(again) && !hasFailed(installed)) files = await renderOffline(recipe, { existing });
    else earlier = withVanished(again, existing);
  }
  files = withVanished(files, existing);

  const pairs = withEarlier(files.rendering.manifests, earlier.rendering.manifests);
  const varying = pairs.filter(({ manifest }) => manifest.secondRun);
  const kept = withEarlierValues(varying);
  const results = pairs.map(({ manifest, last }) => {
    const { object, replaced = [] } = kept.get(manifest) ?? {};
    const keys = last && generatedKeysOf(last);
    const replaces = [...replaced, ...(keys ? noLongerGenerated(keys, objectOf(last), manifest) : [])];
    const result: Manifest = {
      ...manifest,
      name: stringAt(object, 'metadata', 'name') ?? manifest.name,
      json: object ? canonicalJson(object) : manifest.json,
      replaces: replaces.length > 0 ? replaces : undefined,
    };
    return { manifest, last, result };
  });

  const objects = results.filter(({ manifest }) => !manifest.isHook);
  const isUpgrade =
    (files.rendering.charts?.digest !== charts.digest ||
      !jsonEqual(files.source.inputs, installed.source.inputs)) &&
    objects.some(({ manifest, last, result }) => result.json !== last?.json || mayHideChange(manifest));
  const renewed = upgraded(isUpgrade ? varying : []);
  const regenerated = objects.flatMap(({ manifest, last, result }) => {
    const [before, after] = [objectOf(result), last && renewed.get(manifest)];
    const identity = identityFor(result, recipe.track, recipe.catalog);
    return after && !jsonEqual(before, after) ? { identity, before, after } : [];
  });
  const manifests = results.map(({ result }) => result);
  return { ...files, earlier, regenerated, rendering: { ...files.rendering, manifests } };
}
