// Which cluster each track of a tree works in.
import { FleetAnnotation } from '../../../api/v1alpha1/keys.ts';
import { specToSend, type Track } from '../../../controllers/engine/index.ts';
import { clusterKeyOf } from '../../shared/access/targets.ts';
import { NO_FILES } from './files.ts';
import { type TrackNode, withTracks } from './walk.ts';

/** Empty for the cluster of the tree's roots. An inner track is where its parent works, unless it names a cluster. */
export const placeKeyOf = (node: TrackNode | undefined): string =>
  node ? [placeKeyOf(node.parent), clusterKeyOf(node.track)].filter(Boolean).join(' ') : '';

/** Its dependencies are tracks of the hub. */
export const asInTarget = (track: Track): Track => ({
  ...track,
  spec: { ...specToSend(track), dependsOn: undefined },
});

/** The tracks that work in one cluster, and those that it sends on, which have no files there. */
export function treeIn(place: string, nodes: TrackNode[]): { tree: TrackNode[]; sent: TrackNode[] } {
  const here = nodes.filter((node) => placeKeyOf(node) === place);
  const sent = nodes.filter((node) => node.track.spec.cluster && placeKeyOf(node.parent) === place);
  return {
    tree: withTracks(here, ({ track }) => (track.spec.cluster ? asInTarget(track) : track)),
    sent: sent.map((node) => ({
      ...node,
      track: { ...node.track, status: { objectsApplied: node.files.rendering.manifests.length } },
      files: NO_FILES,
    })),
  };
}

/** A hub's track, which may stand for another revision or spec, in the place of the one that its target has. */
export function standingFor(there: Track, asked: Track): Track {
  // The hub will have said so for the revision in question.
  const { [FleetAnnotation.rootRevision]: told, ...annotations } = there.meta.annotations ?? {};
  return {
    ...asInTarget(asked),
    meta: { ...there.meta, annotations: { ...annotations, ...asked.meta.annotations } },
    status: { ...asked.status, cluster: undefined, observedGeneration: there.status.observedGeneration },
  };
}
