// Finds tracks by the names that people type: `NAME` in the namespace, or `cluster/NAME`.
import { type ChildKind, KINDS, type TrackKind } from '../../../api/v1alpha1/kinds.ts';
import {
  asArguments,
  type Child,
  ownerOf,
  readChild,
  readTrack,
  type Track,
} from '../../../controllers/engine/index.ts';
import type { JsonObject } from '../../../internal/json.ts';
import { hasCode, ifForbidden } from '../../../internal/kube/errors.ts';
import { withMetadata } from '../../../internal/kube/meta.ts';
import { find, list, listAll, patch } from '../../../internal/kube/objects.ts';
import { AS_CLI, type KubeContext } from '../access/cluster.ts';

export interface TrackAddress {
  kind: TrackKind;
  namespace: string | undefined;
  name: string;
}

export function addressOf(text: string, namespace: string | undefined): TrackAddress {
  const [, prefix, name] = /^(cluster\/)?([^/]+)$/.exec(text) ?? [];
  if (!name) throw new Error(`"${text}" is not a track's name: use NAME with -n NAMESPACE, or cluster/NAME`);
  return prefix
    ? { kind: 'ClusterGitTrack', namespace: undefined, name }
    : { kind: 'GitTrack', namespace, name };
}

/** Lists one of our kinds, in one namespace or in all. */
export async function listKind(
  { client }: KubeContext,
  kind: TrackKind | ChildKind,
  namespace?: string,
): Promise<JsonObject[]> {
  return listAll(client, KINDS[kind], { namespace }).catch(explainMissingKind);
}

/** Each page is read as it comes, so that what a child does not keep of it is soon freed. */
export async function listChildren(
  { client }: KubeContext,
  kind: ChildKind,
  namespace?: string,
): Promise<Child[]> {
  const children: Child[] = [];
  await list(client, KINDS[kind], { namespace }, (item) => children.push(readChild(item))).catch(
    explainMissingKind,
  );
  return children;
}

/** For a request to a collection of ours, where 404 can only be about the kind. */
export function explainMissingKind(error: unknown): never {
  if (!hasCode(error, 404)) throw error;
  throw new Error('gittrack is not installed in this cluster: run `gittrack install`');
}

/** Where else a track of this name is, as far as the user may look. */
async function hintAt(cluster: KubeContext, name: string): Promise<string> {
  const kinds = ['GitTrack', 'ClusterGitTrack'] as const;
  const lists = await Promise.all(kinds.map((kind) => listKind(cluster, kind).catch(ifForbidden([]))));
  const namesakes = lists
    .flat()
    .map(readTrack)
    .filter(({ meta }) => meta.name === name);
  return namesakes.length > 0
    ? `did you mean ${namesakes.slice(0, 3).map(asArguments).join(', or ')}?`
    : '`gittrack status -A` lists the tracks';
}

export async function getTrackObject(cluster: KubeContext, text: string): Promise<JsonObject> {
  const address = addressOf(text, cluster.namespace);
  const object = await find(cluster.client, KINDS[address.kind], address);
  if (object) return object;
  const place = address.namespace ? ` in the namespace ${address.namespace}` : '';
  throw new Error(
    `there is no ${address.kind} ${address.name}${place}: ${await hintAt(cluster, address.name)}`,
  );
}

export async function getTrack(cluster: KubeContext, text: string): Promise<Track> {
  return readTrack(await getTrackObject(cluster, text));
}

/** The children that the tracks own. They must be of one namespace, or all ClusterGitTracks. */
export async function childrenOf(cluster: KubeContext, ...tracks: [Track, ...Track[]]): Promise<Child[]> {
  const [{ meta }] = tracks;
  const kinds: ChildKind[] = meta.namespace
    ? ['GitTrackObject']
    : ['ClusterGitTrackObject', 'GitTrackObject'];
  const uids = new Set<string | undefined>(tracks.map(({ meta }) => meta.uid));
  const lists = await Promise.all(kinds.map((kind) => listChildren(cluster, kind, meta.namespace)));
  return lists.flat().filter((child) => uids.has(ownerOf(child)?.uid));
}

export async function patchTrack({ client }: KubeContext, track: Track, change: JsonObject): Promise<Track> {
  // No resourceVersion, which each write of the status changes. The UID keeps the change off a namesake.
  const { namespace, name, uid } = track.meta;
  const guarded = withMetadata(change, { uid });
  return readTrack(await patch(client, KINDS[track.kind], { namespace, name }, guarded, AS_CLI));
}

/** The track as it is now, or undefined when it is gone or another has taken its name. */
export async function reread({ client }: KubeContext, track: Track): Promise<Track | undefined> {
  const object = await find(client, KINDS[track.kind], track.meta);
  const live = object && readTrack(object);
  return live?.meta.uid === track.meta.uid ? live : undefined;
}
