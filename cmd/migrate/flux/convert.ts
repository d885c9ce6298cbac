// Turns Flux's Kustomizations, HelmReleases and ResourceSets into tracks.
import { API_VERSION } from '../../../api/v1alpha1/keys.ts';
import { describe, readTrack, specProblem } from '../../../controllers/engine/index.ts';
import { groupBy } from '../../../internal/group-by.ts';
import { at, type JsonObject } from '../../../internal/json.ts';
import { keyOf, readMeta } from '../../../internal/kube/meta.ts';
import { inParallel } from '../../../internal/parallel.ts';
import { validName } from '../../../internal/render/generator/parameters.ts';
import { digest, firstFew } from '../../../internal/text.ts';
import { listReleases } from '../helm/releases.ts';
import { unlessEmpty } from '../manifests.ts';
import { settleSharedObjects } from '../shared-objects.ts';
import type { Converter, MigrateInput, NewTrack, Unit } from '../unit.ts';
import type { Context } from './context.ts';
import { holdBackChartsOfUnits } from './read/charts-of-units.ts';
import { readLockdowns } from './read/lockdown.ts';
import {
  BOOTSTRAP,
  byParent,
  type FluxObject,
  FluxObjects,
  isUnit,
  KUSTOMIZE,
  lineOf,
  type Name,
} from './read/objects.ts';
import { Placeholders } from './read/placeholders.ts';
import { findObjects } from './read/walk.ts';
import { removal } from './removal.ts';
import { stopOf } from './stops.ts';
import { addReceivers } from './tracks/alerts.ts';
import { addCluster } from './tracks/cluster.ts';
import type { Draft } from './tracks/common.ts';
import { resolveDependencies } from './tracks/dependencies.ts';
import { deployersAmong } from './tracks/deployers.ts';
import { generatedNamesIn } from './tracks/generated-values.ts';
import { draftHelmRelease } from './tracks/helm-release.ts';
import { addImages } from './tracks/images.ts';
import { draftKustomization } from './tracks/kustomization.ts';
import { draftResourceSet, holdBackWithSet } from './tracks/resource-set.ts';

/** The kinds that do something of their own, which no track does. */
const WITHOUT_LIKE = new Map(
  Object.entries({
    Receiver: "point the Git host's webhook at gittrack's receiver",
    ImageUpdateAutomation: 'delete it once each image with a marker is in the images of a track',
  }),
);

function plainName({ kind, namespace, name }: Name): string {
  const prefix = namespace === BOOTSTRAP || namespace === name ? '' : `${namespace}-`;
  return validName(
    `${prefix}${name}${kind === 'HelmRelease' ? '-chart' : kind === 'ResourceSet' ? '-set' : ''}`,
    150,
  );
}

/** Units that would share a name each get a suffix. */
function trackNamer(units: FluxObject[]): (unit: Name) => string {
  const shared = new Set([
    'from-flux',
    ...groupBy(units, plainName).flatMap(([first, second]) => (second ? plainName(first) : [])),
  ]);
  return (unit) =>
    plainName(unit) + (shared.has(plainName(unit)) ? `-${digest(describe(unit)).slice(0, 6)}` : '');
}

function reportLeftBehind({ objects }: Context, units: FluxObject[]): void {
  for (const object of objects.all()) {
    const [advice, notes] = [WITHOUT_LIKE.get(object.kind), (object.parent ?? units[0])?.notes];
    if (!advice) continue;
    notes?.remark(`the ${describe(object)} gets no track: ${advice}`);
  }
  const leftOf = byParent(units.filter(({ notes }) => !notes.converted));
  for (const unit of units) {
    const left = leftOf(unit);
    if (left.length > 0)
      unit.notes.remark(
        `once this is taken over, Flux no longer updates ${firstFew(left.map(describe))} from Git: convert that too`,
      );
  }
}

/** Where removing the unit from Git left its objects, removing the track's file must too. */
function isKept({ actual, parent }: FluxObject, draft: Draft): boolean {
  const isMarked = ['labels', 'annotations'].some(
    (place) => at(actual, 'metadata', place, `${KUSTOMIZE}/prune`) === 'disabled',
  );
  return draft.keepsObjects === true || isMarked || at(parent?.actual, 'spec', 'prune') === false;
}

/** The Secrets that a take-over makes of its parents' variables, and that its track's file reads. */
function secretsOfParents(object: FluxObject, { substitute }: NewTrack, drafts: Map<FluxObject, Draft>) {
  const read = (substitute?.from ?? []).map(keyOf);
  return lineOf(object.parent).flatMap((parent) => {
    const secrets = drafts.get(parent)?.secrets?.filter((one) => read.includes(keyOf(readMeta(one)))) ?? [];
    if (secrets.length > 0 && !parent.notes.converted)
      object.notes.fault(
        `its variables come from the ${describe(parent)}, which is not converted: settle that first`,
      );
    return secrets;
  });
}

async function convert(input: MigrateInput): Promise<Unit[]> {
  const { live } = input;
  const [objects, placeholders] = [new FluxObjects(live), new Placeholders()];
  await findObjects({ ...input, objects, placeholders, lockdowns: new Map() });
  const context = { ...input, objects, placeholders, lockdowns: readLockdowns(input, objects) };
  const found = objects
    .all()
    .filter(isUnit)
    .toSorted((a, b) => lineOf(a).length - lineOf(b).length);
  const releases = live && objects.all('HelmRelease').length > 0 ? await listReleases(live, undefined) : [];
  const drafts = new Map(
    await inParallel(found, async (object) => {
      const draft =
        object.kind === 'HelmRelease'
          ? await draftHelmRelease(context, object, releases)
          : object.kind === 'ResourceSet'
            ? draftResourceSet(context, object)
            : await draftKustomization(context, object);
      await addImages(context, object, draft);
      await addCluster(context, object, draft);
      return [object, draft] as const;
    }),
  );
  for (const [{ name, notes }, { spec }] of drafts) {
    const problem = spec && specProblem(readTrack({ metadata: { name }, spec }));
    if (problem) notes.fault(`its track is not valid: ${problem}`);
    for (const generated of generatedNamesIn(spec ?? {}))
      notes.fault(
        `it names ${generated}, which a generator renames at each edit: give that generator disableNameSuffixHash, and the track the plain name`,
      );
  }
  found.forEach(holdBackWithSet);
  await holdBackChartsOfUnits(context, drafts);
  await addReceivers(context, drafts);
  const dependencies = resolveDependencies(objects, drafts);
  await settleSharedObjects(deployersAmong(drafts, dependencies));
  reportLeftBehind(context, found);

  const trackName = trackNamer(found);
  const units = new Map<FluxObject | undefined, Unit>();
  for (const [object, draft] of drafts) {
    const { kind, namespace, name, notes } = object;
    const dependsOn = unlessEmpty(
      (dependencies.get(object) ?? [])
        .map(trackName)
        .sort()
        .map((name) => ({ name })),
    );
    const manifest: JsonObject = {
      apiVersion: API_VERSION,
      kind: 'ClusterGitTrack',
      metadata: {
        name: trackName(object),
        annotations: isKept(object, draft) ? { 'faros.pusher.com/prune': 'disabled' } : undefined,
      },
      spec: { ...draft.spec, dependsOn },
    };
    const tracks = draft.spec ? [{ ...placeholders.restore(manifest), encryption: draft.encryption }] : [];
    const inherited = tracks.flatMap((track) => secretsOfParents(object, track, drafts));
    units.set(object, {
      kind,
      namespace,
      name,
      converted: notes.converted,
      notes: notes.list(objects.secretValues),
      source: draft.place,
      tracks,
      parent: units.get(object.parent),
      stops: [...stopOf(context, object), ...(draft.stops ?? [])],
      deployed: draft.deployed,
      secrets: [...(draft.secrets ?? []), ...inherited],
      rights: notes.converted ? (draft.rights ?? []) : [],
    });
  }
  return [...units.values()];
}

export const converter: Converter = { convert, removal };
