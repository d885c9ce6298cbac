// Compares the tracks in the folder with what runs, before anything is stopped.
import { KINDS } from '../../../api/v1alpha1/kinds.ts';
import {
  asTrackKind,
  contentKeyOf,
  describe,
  idOf,
  isTrack,
  objectOf,
  readTrack,
  type RenderEnvironment,
  renderTrack,
  titleOf,
  type Track,
  withHiddenFields,
} from '../../../controllers/engine/index.ts';
import { jsonEqual, type JsonObject } from '../../../internal/json.ts';
import { create, find } from '../../../internal/kube/objects.ts';
import { patched } from '../../../internal/merge-patch.ts';
import { formatNotice } from '../../../internal/render/notices.ts';
import { count, firstFew } from '../../../internal/text.ts';
import { type CompareFlags, compareTreeWithCluster, compareWithCluster } from '../../diff/compare.ts';
import type { Change } from '../../diff/findings.ts';
import { unifiedDiff } from '../../diff/output/unified.ts';
import { showChanges } from '../../diff/show.ts';
import { asInTarget } from '../../diff/tree/places.ts';
import { AS_CLI } from '../../shared/access/cluster.ts';
import { paragraph, tell } from '../../shared/display/layout.ts';
import { print, styled } from '../../shared/display/terminal.ts';
import { type FetchFlags, folderOrigin } from '../../shared/rendering.ts';
import { fieldsOfReader, type Layout, pathOf } from '../folder.ts';
import { type NewTrack, titleOfUnit, type Unit } from '../unit.ts';
import { routeOf, type Target, targetAt } from './place.ts';
import { type Adopted, podTemplateOf } from './proof.ts';

export interface Candidate {
  manifest: JsonObject;
  /** Set once it is in the cluster. */
  created: Track | undefined;
  adopted: Adopted[];
  /** The ids of the objects whose pods would restart, once for each cluster. */
  restarts: string[];
}

/** As the root track will declare it: from its file, which may have been finished by hand. */
export async function manifestIn(
  environment: RenderEnvironment,
  { folder }: Layout,
  track: NewTrack,
): Promise<JsonObject> {
  const reader = readTrack({
    metadata: { name: 'root' },
    spec: { subPath: pathOf(track), ...fieldsOfReader(track) },
  });
  const { rendering } = await renderTrack(
    environment,
    reader,
    await environment.supplier.snapshot(folderOrigin(folder)),
  );
  const [[problem], [manifest, other]] = [rendering.problems, rendering.manifests];
  if (problem) throw new Error(formatNotice(problem));
  if (!manifest || other || !asTrackKind(manifest.kind))
    throw new Error(`${pathOf(track)} must hold one track`);
  return withHiddenFields(objectOf(manifest), manifest.hidden);
}

/** By these the old tool knows its objects. Every object loses them, which would hide the differences that matter. */
const WITHOUT_MARKS = {
  annotations: { 'argocd.argoproj.io/tracking-id': null, 'argocd.argoproj.io/installation-id': null },
  labels: {
    'kustomize.toolkit.fluxcd.io/name': null,
    'kustomize.toolkit.fluxcd.io/namespace': null,
    'helm.toolkit.fluxcd.io/name': null,
    'helm.toolkit.fluxcd.io/namespace': null,
  },
};

function differs(change: Change): boolean {
  if (change.action !== 'adopt') return true;
  const [before, after] = [change.before, change.after].map(
    (side) => side && patched(side, { metadata: WITHOUT_MARKS }),
  );
  return after !== undefined && unifiedDiff({ ...change, before, after }).length > 0;
}

const restartsPods = ({ action, before, after }: Change) =>
  action === 'recreate' ||
  Boolean(before && after && !jsonEqual(podTemplateOf(before), podTemplateOf(after)));

/** The hub would refuse to send the track, and by then the old tool is stopped. */
async function requireFreeName(hub: Target, track: Track): Promise<void> {
  const there = await targetAt(hub, routeOf(track));
  if (there !== hub && (await find(there.cluster.client, KINDS[track.kind], track.meta)))
    throw new Error(
      `the cluster of the ${titleOf(track)} has a track of that name: rename the track in its file`,
    );
}

/** A generator's objects are tracks, so what counts is what those would do. */
async function compareGenerator(place: Target, generator: Track, flags: CompareFlags) {
  const { changes, errors, notes, notCompared, revision } = await compareTreeWithCluster(
    place.cluster,
    generator,
    flags,
  );
  for (const { action, identity, after, through } of changes)
    if (action === 'create' && isTrack(identity) && after)
      await requireFreeName(await targetAt(place, through), readTrack(after));
  const isGenerated = (change: Change) => isTrack(change.identity) && change.track === titleOf(generator);
  const generated = changes.filter(isGenerated);
  const taken = generated.filter(({ action }) => action !== 'create');
  print(
    paragraph(
      `${titleOf(generator)} generates ${
        firstFew(
          generated.map(({ identity }) => describe(identity)),
          20,
        ) || 'no track'
      }.`,
    ),
  );
  return {
    changes: changes.filter((change) => !isGenerated(change)),
    errors: [
      ...errors,
      ...notCompared.map(({ track, reason }) => `${track}: ${reason}`),
      ...taken.map(({ identity }) => `the ${describe(identity)} exists already`),
    ],
    notes,
    revision,
  };
}

/** Prints the differences. It rejects where a track would not work. */
export async function compareUnit(
  here: Target,
  unit: Unit,
  manifests: JsonObject[],
  flags: FetchFlags,
): Promise<Candidate[]> {
  const { cluster } = here;
  const candidates: Candidate[] = [];
  for (const manifest of manifests) {
    const track = readTrack(manifest);
    const existing = await find(cluster.client, KINDS[track.kind], track.meta);
    const created = existing && readTrack(existing);
    if (created && contentKeyOf(created) !== contentKeyOf(track))
      throw new Error(`the ${titleOf(track)} exists already, and is another: rename the track in its file`);
    const candidate = { manifest, created, adopted: [], restarts: [] };
    if (created) {
      candidates.push(candidate);
      continue;
    }
    await create(cluster.client, KINDS[track.kind], manifest, { ...AS_CLI, dryRun: true });
    await requireFreeName(here, track);
    const place = await targetAt(here, routeOf(track));
    const [there, asOwn] = [place === here ? track : asInTarget(track), { ...flags, isOwnTrack: true }];
    const { changes, errors, notes, revision } = await (track.spec.generate
      ? compareGenerator(place, there, asOwn)
      : compareWithCluster(place.cluster, there, asOwn));
    const adopted = changes
      .filter(({ action }) => action === 'adopt')
      .map((change) => ({
        identity: change.identity,
        route: [...routeOf(track), ...(change.through ?? [])],
        restarts: restartsPods(change),
      }));
    const differences = changes.filter(differs);
    print([
      styled(
        'bold',
        `${titleOf(track)} takes over ${count(adopted.length, 'object')} from the ${titleOfUnit(unit)}`,
      ),
    ]);
    if (differences.length > 0) showChanges(differences, revision, errors.length);
    for (const note of notes) tell('note', note);
    if (errors.length > 0)
      throw new Error(`the ${titleOf(track)} would not work: ${firstFew(errors, 5, '; ')}`);
    const restarts = changes.filter(restartsPods).map(({ identity }) => idOf(identity));
    candidates.push({ ...candidate, adopted, restarts });
  }

  const declared = new Set(
    candidates.flatMap(({ adopted, restarts }) => [
      ...adopted.map(({ identity }) => idOf(identity)),
      ...restarts,
    ]),
  );
  const left = candidates.some(({ created }) => created)
    ? []
    : (unit.deployed ?? []).filter((identity) => !declared.has(idOf(identity)));
  if (left.length > 0)
    tell(
      'warning',
      `no track declares these objects of the ${titleOfUnit(unit)}, so they stay with no manager: ${firstFew(left.map(describe), 20)}`,
    );
  return candidates;
}
