import { KINDS } from '../api/v1alpha1/kinds.ts';
import {
  type Pipeline,
  readTrack,
  shareable,
  titleOf,
  type Track,
  withoutPassedOnValues,
} from '../controllers/engine/index.ts';
import type { JsonObject } from '../internal/json.ts';
import { ifForbidden, isTransient } from '../internal/kube/errors.ts';
import { keyOf, readMeta } from '../internal/kube/meta.ts';
import { inParallel } from '../internal/parallel.ts';
import { remembered } from '../internal/remember.ts';
import { messageOf } from '../internal/text.ts';
import { type ClusterFlags, connect, type KubeContext } from './shared/access/cluster.ts';
import { ifNoAccess, type Place, placeOf } from './shared/access/targets.ts';
import { tell } from './shared/display/layout.ts';
import { asList, type Format, printData, printDocument } from './shared/display/output.ts';
import { print } from './shared/display/terminal.ts';
import { type ChildSync, countUnreported, syncsOf, syncsOfSuspended } from './shared/reading/resources.ts';
import { childrenOf, getTrackObject, listKind } from './shared/reading/tracks.ts';
import { watchObjects } from './shared/reading/watch.ts';
import { detailOf, redraw } from './status/detail.ts';
import { Overview, type TrackRow } from './status/overview.ts';
import { describePipeline, findPipelines } from './status/pipelines.ts';
import { describeTrackless, findTrackless } from './status/trackless.ts';

interface StatusFlags extends ClusterFlags {
  allNamespaces?: boolean;
  output?: Format;
  watch?: boolean;
}

const printable = (track: JsonObject) => shareable(withoutPassedOnValues(track));

const syncsIn = async ({ cluster, track }: Place) =>
  syncsOf(cluster.client, track, await childrenOf(cluster, track));

async function showOne(cluster: KubeContext, name: string, { output, watch }: StatusFlags): Promise<void> {
  const object = await getTrackObject(cluster, name);
  const track = readTrack(object);
  let told: string | undefined;
  const tellOnce = (reason: string) => {
    if (reason !== told) tell('note', `${(told = reason)}. So this is only the hub's copy of its status`);
  };
  const describe = async (latest: JsonObject, pipelines?: Pipeline[]) => {
    const current = readTrack(latest);
    const place = await placeOf(cluster, current).catch(ifNoAccess(tellOnce));
    return detailOf(current, place ? await syncsIn(place) : [], pipelines);
  };
  if (!watch) {
    if (output) printData(printable(object), output);
    else print(await describe(object, await findPipelines(cluster, [track])));
    return;
  }

  const draw = redraw();
  for await (const changes of watchObjects(cluster.client, [KINDS[track.kind]], track.meta.namespace)) {
    const change = changes.findLast((change) => keyOf(readMeta(change.object)) === track.key);
    if (!change) continue;
    if (change.gone) tell('note', `${track.kind} ${track.key} was deleted`);
    else if (output) printDocument(printable(change.object), output);
    // The watch tells of an outage, and goes on after it.
    else await describe(change.object).then(draw, ifTransient);
  }
}

function ifTransient(error: unknown): void {
  if (!isTransient(error)) throw error;
}

/** The list needs no right beyond the tracks, so drift that cannot be looked for is only a warning. */
async function withDrift(
  hub: KubeContext,
  rows: { object: JsonObject; gone?: boolean }[],
): Promise<TrackRow[]> {
  const warn = (track: Track, error: unknown): undefined => {
    tell('warning', `cannot look for drift in ${titleOf(track)}: ${messageOf(error)}`);
  };
  const tracks = rows.map(({ object, gone = false }) => ({ track: readTrack(object), gone }));
  const suspended = new Map<KubeContext, Track[]>();
  const placed = await inParallel(tracks, async (row) => {
    const place =
      row.track.spec.suspend && !row.gone
        ? await placeOf(hub, row.track).catch((error: unknown) => warn(row.track, error))
        : undefined;
    if (place?.track.spec.suspend) remembered(suspended, place.cluster, () => []).push(place.track);
    return { ...row, uid: place?.track.meta.uid };
  });
  const found = await inParallel([...suspended], ([cluster, own]) => syncsOfSuspended(cluster, own, warn));
  const syncsByUid = new Map<string | undefined, ChildSync[]>(found.flatMap((syncs) => [...syncs]));
  return placed.map(({ track, gone, uid }) => {
    const syncs = syncsByUid.get(uid) ?? [];
    return {
      track,
      gone,
      drifted: syncs.filter(({ drift }) => drift).length,
      unreported: countUnreported(syncs),
    };
  });
}

async function showAll(
  cluster: KubeContext,
  { allNamespaces = false, output, watch }: StatusFlags,
): Promise<void> {
  const namespace = allNamespaces ? undefined : cluster.namespace;
  const namespaced = await listKind(cluster, 'GitTrack', namespace);
  const clusterWide = allNamespaces
    ? await listKind(cluster, 'ClusterGitTrack').catch(ifForbidden(undefined))
    : undefined;
  if (allNamespaces && !clusterWide) tell('warning', 'you may not list ClusterGitTracks, so none is shown');
  const objects = [...(clusterWide ?? []), ...namespaced];
  if (objects.length === 0 && !output) {
    tell(
      'note',
      allNamespaces
        ? 'there are no tracks: `gittrack create` makes one'
        : `there are no tracks in the namespace ${cluster.namespace}: -A shows all, and ClusterGitTracks too`,
    );
  }

  const overview = new Overview(allNamespaces);
  if (!watch) {
    const trackless = await findTrackless(cluster, namespace);
    const pipelines = await findPipelines(cluster, objects.map(readTrack), allNamespaces);
    if (output) {
      const childrenWithNoTrack = trackless.length > 0 ? trackless : undefined;
      printData(
        {
          ...asList(objects.map(printable)),
          childrenWithNoTrack,
          pipelines: pipelines.length > 0 ? pipelines : undefined,
        },
        output,
      );
      return;
    }
    const rows = objects.map((object) => ({ object }));
    overview.show(await withDrift(cluster, rows));
    print([...pipelines.flatMap(describePipeline), ...describeTrackless(trackless)]);
    return;
  }
  const types = clusterWide ? [KINDS.ClusterGitTrack, KINDS.GitTrack] : [KINDS.GitTrack];
  for await (const changes of watchObjects(cluster.client, types, namespace)) {
    if (output) for (const { object } of changes) printDocument(printable(object), output);
    else overview.show(await withDrift(cluster, changes));
  }
}

export async function run(name: string | undefined, flags: StatusFlags): Promise<number> {
  if (name !== undefined && flags.allNamespaces)
    throw new Error('a name cannot go with -A: give its namespace with -n, or say cluster/NAME');
  const cluster = connect(flags);
  await (name === undefined ? showAll(cluster, flags) : showOne(cluster, name, flags));
  return 0;
}
