// Renders a track as the successor of an earlier rendering, so that what a chart generates is no difference.
import { holdsData, SECRET } from '../../../controllers/core/model/identity.ts';
import { identityFor } from '../../../controllers/core/spec/render-options.ts';
import { objectOf } from '../../../controllers/core/plan/desired.ts';
import { type Baseline, keepGenerated, mayHideChange } from '../../../controllers/core/release/generated.ts';
import { differences, parsePointer, withValue } from '../../../internal/json-path.ts';
import {
  at,
  canonicalJson,
  type Json,
  jsonEqual,
  type JsonObject,
  objectAt,
  parseJson,
  stringAt,
} from '../../../internal/json.ts';
import type { Manifest } from '../../../internal/render/types.ts';
import type { Files, Recipe } from '../tree/files.ts';
import { renderOffline } from './render.ts';

const nameOf = ({ kind, namespace, name, isHook }: Manifest) =>
  JSON.stringify([kind, namespace, name, isHook]);
const hasRandomName = ({ secondRun, name }: Manifest) =>
  secondRun !== undefined && stringAt(parseJson(secondRun), 'metadata', 'name') !== name;

/** The earlier object, but for the fields in which generated text stands beside other text that has changed. */
function baselineOf(manifest: Manifest, earlier: Manifest): Baseline {
  const [first, second, last] = [objectOf(manifest), parseJson(manifest.secondRun ?? ''), objectOf(earlier)];
  const object = differences(first, second).reduce<Json | undefined>((result, pointer) => {
    const path = parsePointer(pointer) ?? [];
    const field = (from: Json) =>
      canonicalJson({ kind: path[0] === 'data' ? first.kind : '', data: [at(from, ...path) ?? null] });
    const now = { ...manifest, json: field(first), secondRun: field(second) };
    // A salted hash always may hide one.
    const hasChanged = mayHideChange(now, { ...manifest, json: field(last) }) && !mayHideChange(now, now);
    return hasChanged ? withValue(result, path, at(first, ...path)) : result;
  }, last);
  return { object: objectAt(object), isLive: false };
}

/** The objects with generated values, each with those that it had. */
function withEarlierValues(manifests: Manifest[], earlier: Manifest[]): Map<Manifest, JsonObject> {
  const unclaimed = new Set(earlier.filter(hasRandomName));
  const byName = new Map(earlier.map((manifest) => [nameOf(manifest), manifest]));
  const pairs = manifests
    .filter(({ secondRun }) => secondRun)
    .map((manifest) => {
      const last = hasRandomName(manifest)
        ? [...unclaimed].find(({ file, kind }) => file === manifest.file && kind === manifest.kind)
        : byName.get(nameOf(manifest));
      if (last) unclaimed.delete(last);
      return { manifest, last };
    });
  const baselines = new Map(
    pairs.map(({ manifest, last }) => [manifest, last && baselineOf(manifest, last)]),
  );
  const kept = keepGenerated(baselines, { certificates: true, podAnnotations: true });
  const changesData = pairs.some(
    ({ manifest, last }) =>
      last &&
      [SECRET, 'ConfigMap'].includes(manifest.kind) &&
      !jsonEqual(kept.get(manifest)?.data, objectOf(last).data),
  );
  // The checksums of such data differ between two runs, and yet they tell of a real change.
  return changesData ? keepGenerated(baselines, { certificates: true, podAnnotations: false }) : kept;
}

/** With what the chart leaves out once its look-up finds it, as with `if not (lookup …)` around a Secret. */
function withVanished(files: Files, earlier: Manifest[], stays: (manifest: Manifest) => boolean): Files {
  const names = new Set(files.rendering.charts?.withoutLookups.map(nameOf));
  const vanished = earlier.filter(
    (manifest) => names.has(nameOf(manifest)) && !manifest.isHook && stays(manifest),
  );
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
    const upgraded = await renderOffline(installed.recipe, hints);
    // A chart may insist on finding what only the cluster has.
    if (hasFailed(upgraded) && !hasFailed(installed)) files = await renderOffline(recipe, { existing });
    else earlier = withVanished(upgraded, existing, () => true);
  }
  const identityOf = (manifest: Manifest) => identityFor(manifest, recipe.track, recipe.catalog);
  const isNewRelease =
    files.rendering.charts?.digest !== charts.digest ||
    !jsonEqual(files.source.inputs, installed.source.inputs);
  files = withVanished(
    files,
    existing,
    (one) => !isNewRelease || one.kind === SECRET || holdsData(identityOf(one)),
  );

  const kept = withEarlierValues(files.rendering.manifests, earlier.rendering.manifests);
  const regenerated: Files['regenerated'] = [];
  const manifests = files.rendering.manifests.map((manifest) => {
    const object = kept.get(manifest);
    if (!object) return manifest;
    const result = {
      ...manifest,
      name: stringAt(object, 'metadata', 'name') ?? manifest.name,
      json: canonicalJson(object),
    };
    if (isNewRelease && !manifest.isHook && result.json !== manifest.json)
      regenerated.push({ identity: identityOf(result), before: object, after: objectOf(manifest) });
    return result;
  });
  return { ...files, earlier, regenerated, rendering: { ...files.rendering, manifests } };
}
