// Two tracks on the folders `left` and `right` of one repository, for tests that compare one run with another.
import { eventually } from '../../hack/eventually.ts';
import { ref } from './manifests.ts';
import { gitTrack } from './tracks.ts';

const KINDS = ['GitTrack', 'GitTrackObject', 'ConfigMap', 'Secret'];

/** A short fence, because every run waits for its end. */
export const SHORT_FENCE = '--attach-fence=300ms';

/** The long interval keeps a poll from covering up a lost wake-up. It outlasts a restart of the API server. */
export async function createTwoTracks(cluster, fields) {
  const tracks = ['left', 'right'].map((name) =>
    gitTrack({ name, subPath: name, interval: '1h', ...fields }),
  );
  for (const track of tracks) await eventually(() => cluster.client.apply(track));
  return tracks;
}

async function objectsIn(cluster, namespace: string) {
  return (await Promise.all(KINDS.map((kind) => cluster.client.list(ref(kind, namespace))))).flat();
}

const nameOf = ({ kind, metadata }) => `${kind} ${metadata.name}`;

export async function uidsIn(cluster, namespace: string): Promise<Record<string, string>> {
  const objects = await objectsIn(cluster, namespace);
  return Object.fromEntries(objects.map((object) => [nameOf(object), object.metadata.uid]));
}

/** The namespace's objects by `Kind name`, without what differs from run to run: UIDs, times and commits. */
export async function stateOf(cluster, namespace: string) {
  const objects = await objectsIn(cluster, namespace);
  const names = new Map(objects.map((object) => [object.metadata.uid, nameOf(object)]));
  const portray = ({ kind, metadata, data, spec, status }) => ({
    owners: (metadata.ownerReferences ?? []).map(({ uid }) => names.get(uid) ?? 'a gone owner'),
    labels: metadata.labels,
    annotations: Object.entries(metadata.annotations ?? {}).filter(
      ([key]) => !/(revision|-at|adopted)$/.test(key),
    ),
    finalizers: metadata.finalizers ?? [],
    deleting: 'deletionTimestamp' in metadata,
    data: kind === 'GitTrackObject' ? atob(spec.data).replaceAll(namespace, '') : data,
    answered: status && status.observedGeneration === metadata.generation,
    conditions: status?.conditions?.map(({ type, status, reason }) => `${type}=${status} ${reason}`),
    counts: Object.entries(status ?? {}).filter(([key]) => key.startsWith('objects')),
  });
  return Object.fromEntries(objects.map((object) => [nameOf(object), portray(object)]));
}

/** Leaves nothing for a later start of the controller to clone. */
export async function removeTracks(cluster, tracks) {
  for (const track of tracks) await cluster.client.delete(track);
}
