// Each step finds its progress in the cluster, so the command can be run again after an interruption.
import { join } from 'node:path';
import { API_VERSION, GROUP } from '../../../api/v1alpha1/keys.ts';
import { KINDS } from '../../../api/v1alpha1/kinds.ts';
import {
  asArguments,
  dependencyKeys,
  describe,
  idOf,
  innerTrackKeys,
  liveReader,
  Principal,
  readinessOf,
  readTrack,
  titleOf,
  type Track,
} from '../../../controllers/engine/index.ts';
import { groupBy } from '../../../internal/group-by.ts';
import { at, type JsonObject, objectAt } from '../../../internal/json.ts';
import { SECRETS } from '../../../internal/kube/built-in.ts';
import { secretTextsOf } from '../../../internal/kube/data.ts';
import { ApiError } from '../../../internal/kube/errors.ts';
import { keyOf, type Meta, readMeta } from '../../../internal/kube/meta.ts';
import { create, find, remove, type ResourceType } from '../../../internal/kube/objects.ts';
import { patched } from '../../../internal/merge-patch.ts';
import { inParallel } from '../../../internal/parallel.ts';
import { afterReason, count, firstFew, messageOf } from '../../../internal/text.ts';
import { readInventory } from '../../diff/surroundings.ts';
import { AS_CLI, type KubeContext } from '../../shared/access/cluster.ts';
import { openGates } from '../../shared/changes/actions.ts';
import { paragraph, section, tell } from '../../shared/display/layout.ts';
import { confirm, print, styled } from '../../shared/display/terminal.ts';
import { patchTrack } from '../../shared/reading/tracks.ts';
import { statesOf } from '../../shared/reading/waiting.ts';
import { type FetchFlags, withRenderEnvironment } from '../../shared/rendering.ts';
import { filesOfOtherRuns, isFinished, type Layout } from '../folder.ts';
import { LiveObjects } from '../live.ts';
import { type Converter, type Stop, titleOfUnit, type Unit } from '../unit.ts';
import { type Candidate, compareUnit, manifestIn } from './compare.ts';
import { BEFORE, differencesFrom, encodeStock, stockOn, takeStock } from './proof.ts';
import { createRights } from './rights.ts';
import { stop, undoCommands } from './stops.ts';

export interface TakeOver {
  cluster: KubeContext;
  live: LiveObjects;
  converter: Converter;
  layout: Layout;
  /** Those to take over, parents first. */
  units: Unit[];
  all: Unit[];
  flags: FetchFlags & { yes?: boolean; timeout: number };
}

/** Marks the Secrets that a take-over has made, which may have been rotated since. */
const MADE = `${GROUP}/made-by-take-over`;

const standsFor = (existing: JsonObject, secret: JsonObject) =>
  at(existing, 'metadata', 'annotations', MADE) !== undefined ||
  Object.entries(objectAt(secret, 'stringData')).every(
    ([key, text]) => (secretTextsOf(existing)[key] ?? '') === text,
  );

async function createSecrets(
  { client }: KubeContext,
  units: Unit[],
  created: [ResourceType, Meta][],
): Promise<void> {
  for (const secret of units.flatMap(({ secrets = [] }) => secrets)) {
    const title = `Secret ${keyOf(readMeta(secret))}`;
    const existing = await find(client, SECRETS, readMeta(secret));
    if (existing && !standsFor(existing, secret))
      throw new Error(
        `the ${title} exists with other content, so a track would lack its values: move that content to a Secret of another name`,
      );
    if (existing) continue;
    const marked = patched(secret, { metadata: { annotations: { [MADE]: 'true' } } });
    const stored = await create(client, SECRETS, marked, AS_CLI).catch((error: unknown) => {
      throw new Error(`cannot create the ${title} (HTTP ${error instanceof ApiError ? error.code : 0})`);
    });
    created.push([SECRETS, readMeta(stored)]);
  }
}

async function requireDependencies({ client }: KubeContext, tracks: Track[]): Promise<void> {
  for (const track of tracks)
    for (const key of dependencyKeys(track).filter((key) => !tracks.some((other) => other.key === key))) {
      const [name = '', namespace] = key.split('/').reverse();
      if (!(await find(client, KINDS[namespace ? 'GitTrack' : 'ClusterGitTrack'], { namespace, name })))
        throw new Error(
          `the ${titleOf(track)} depends on the track ${key}, which does not exist: take that over first, or with it`,
        );
    }
}

/** The conversion does not see all that a chart has, such as its crds/, nor a track that was finished by hand. */
function requireOneTrackEach(candidates: Candidate[]): void {
  const all = candidates.flatMap(({ manifest, adopted }) => adopted.map((one) => ({ ...one, manifest })));
  const byObject = groupBy(all, ({ route, identity }) => JSON.stringify([route, idOf(identity)]));
  for (const [{ identity, manifest }, other] of byObject)
    if (other)
      throw new Error(
        `the ${titleOf(readTrack(manifest))} and the ${titleOf(readTrack(other.manifest))} each deploy ${describe(identity)}, and an object can have only one track: leave it out of one, with kustomize.patches`,
      );
}

/** Nothing lasts of this but the Secrets and rights that the tracks need, and those only after a yes. */
async function compareAndAsk(
  { cluster, live, layout, flags }: TakeOver,
  units: Unit[],
): Promise<Candidate[]> {
  const created: [ResourceType, Meta][] = [];
  try {
    await createSecrets(cluster, units, created);
    await createRights(live, layout, units, created);
    const candidates: Candidate[] = [];
    const referenced = liveReader(cluster.client, Principal.person());
    await withRenderEnvironment({ referenced }, flags, async (environment) => {
      for (const unit of units)
        candidates.push(
          ...(await compareUnit(
            { cluster, live },
            unit,
            await inParallel(unit.tracks, (track) => manifestIn(environment, layout, track)),
            flags,
          )),
        );
    });
    requireOneTrackEach(candidates);
    await requireDependencies(
      cluster,
      candidates.map(({ manifest }) => readTrack(manifest)),
    );
    const restarts = candidates.reduce((sum, one) => sum + one.restarts.length, 0);
    const warning = `The pods of ${count(restarts, 'workload')} would restart`;
    if (restarts > 0 && (flags.yes || !process.stdin.isTTY))
      throw new Error(`${warning}: make the tracks match what runs, or agree on a terminal, without --yes`);
    if (
      !flags.yes &&
      !(await confirm(`${restarts > 0 ? `${warning}. ` : ''}Take over ${count(units.length, 'app')}?`))
    )
      throw new Error('you said no');
    return candidates;
  } catch (error) {
    for (const [type, meta] of created) await remove(cluster.client, type, meta, 'Background');
    throw new Error(`${messageOf(error)}. Nothing was taken over`, { cause: error });
  }
}

async function stopAll({ cluster, flags }: TakeOver, stops: Stop[]): Promise<void> {
  for (const one of stops)
    if ((await stop(cluster.client, one, flags.timeout)) && one.effect)
      print(paragraph(`${describe(one.identity)}: ${one.effect}.`));
}

async function createTrack({ cluster, live }: TakeOver, { manifest, adopted }: Candidate): Promise<Track> {
  const annotations = { [BEFORE]: encodeStock(await takeStock({ cluster, live }, adopted)) };
  const track = readTrack(
    await create(
      cluster.client,
      KINDS[readTrack(manifest).kind],
      patched(manifest, { metadata: { annotations } }, true),
      AS_CLI,
    ),
  );
  print([`Created ${titleOf(track)}.`]);
  return track;
}

/** The user has seen and accepted the first sync, so its gates are opened here. */
async function waitUntilReady({ cluster, flags }: TakeOver, created: Track): Promise<void> {
  let state = 'no controller has answered: is gittrack running?';
  const opened = new Set<string>();
  for await (const track of statesOf(cluster, created, flags.timeout)) {
    if (!track) throw new Error(`${titleOf(created)} was deleted`);
    const { ready, reason, message, stalled } = readinessOf(track);
    if (ready === 'True' || reason === 'Suspended') return;
    const { pendingSync, acceptedSync } = track.status;
    if (
      pendingSync &&
      !acceptedSync &&
      pendingSync.waitsFor !== 'Validation' &&
      !opened.has(pendingSync.id + reason)
    ) {
      opened.add(pendingSync.id + reason);
      await openGates(cluster, track, pendingSync.id);
    }
    if (reason !== 'Pending') state = afterReason(reason, message);
    if (stalled && reason !== 'ObjectsNotInSync' && reason !== 'ErrorUpdatingChildren') break;
  }
  throw new Error(`${titleOf(created)} is not Ready: ${state}`);
}

async function tracksGeneratedBy(cluster: KubeContext, track: Track): Promise<Track[]> {
  if (!track.spec.generate) return [];
  const inventory = await readInventory(cluster, track);
  return innerTrackKeys(track, inventory).flatMap((key) => inventory.tracks.get(key) ?? []);
}

async function showWayBack({ cluster }: TakeOver, units: Unit[], tracks: Track[]): Promise<void> {
  const undo = await undoCommands(
    cluster.client,
    units.flatMap(({ stops = [] }) => stops),
  );
  print(
    section('To go back', [
      'If you have applied root.yaml, first delete that track with --unmanage. Then:',
      ...tracks.map((track) => `  gittrack delete ${asArguments(track)} --unmanage`),
      ...undo.map((command) => `  ${command}`),
    ]),
  );
}

export async function takeOver(input: TakeOver): Promise<number> {
  const { cluster, live, converter, layout, all } = input;
  if (!live.catalog.find(API_VERSION, 'GitTrack'))
    throw new Error('gittrack is not installed in this cluster: run `gittrack install`');
  const outdated = input.units.flatMap((unit) => filesOfOtherRuns(layout, unit));
  if (outdated.length > 0)
    throw new Error(
      `an earlier run wrote ${firstFew(outdated, 10)} from other objects than this cluster has now: delete each to have it written again, or remove its line "# Conversion" to use it as it is. For a second cluster, choose another folder with --to. Nothing was taken over`,
    );
  const units = input.units.filter((unit) => isFinished(layout, unit));
  const skipped = input.units.filter((unit) => !isFinished(layout, unit));
  if (skipped.length > 0)
    tell('warning', `leaving out what is not converted: ${firstFew(skipped.map(titleOfUnit), 10)}`);
  if (units.length === 0) return 1;
  const candidates = await compareAndAsk(input, units);

  const stops = units.flatMap(({ stops = [] }) => stops);
  const early = stops.filter(({ isLast }) => !isLast);
  const tracks: Track[] = [];

  try {
    await stopAll(input, early);
    for (const candidate of candidates)
      tracks.push(candidate.created ?? (await createTrack(input, candidate)));
    await Promise.all(
      [...tracks].map(async (track) => {
        await waitUntilReady(input, track);
        const generated = await tracksGeneratedBy(cluster, track);
        tracks.push(...generated);
        await Promise.all(generated.map((one) => waitUntilReady(input, one)));
      }),
    );
    // A parent's sync that was under way may have undone one.
    for (const one of early) await stop(cluster.client, one, input.flags.timeout);
    await stopAll(
      input,
      stops.filter(({ isLast }) => isLast),
    );
  } catch (error) {
    // Those of an earlier run must go too, or both tools would manage their objects.
    const earlier = candidates.flatMap(({ created }) => created ?? []);
    await showWayBack(input, units, [...new Set([...tracks, ...earlier])]);
    throw new Error(`${messageOf(error)}. Nothing is deleted. To go on, run this again`, { cause: error });
  }
  const stock = tracks.flatMap((track) => stockOn(track) ?? []);
  const differences = await differencesFrom({ cluster, live }, stock);
  for (const difference of differences) tell('error', difference);
  for (const track of tracks.filter(stockOn))
    await patchTrack(cluster, track, { metadata: { annotations: { [BEFORE]: null } } });
  const restarted = stock.some(({ template }) => !template)
    ? ', but for the restarts that you agreed to'
    : '';
  if (differences.length === 0)
    print([
      '',
      styled(
        'green',
        stock.length > 0
          ? `Verified: ${count(stock.length, 'object')} kept each UID and pod template${restarted}.`
          : 'The tracks are Ready.',
      ),
    ]);

  print(
    section('Next', [
      `Commit and push ${layout.folder}. Then: kubectl apply -f ${join(layout.folder, 'root.yaml')}`,
    ]),
  );
  await showWayBack(input, units, tracks);
  const isAll = units.length === all.length;
  print(
    section('To remove the old tool', [
      ...(isAll ? [] : ['First take over the rest, or delete it. Then:']),
      ...converter.removal(units),
    ]),
  );
  return skipped.length + differences.length > 0 ? 1 : 0;
}
