// Narrows what a whole tree would do to the tracks that the user asked about.
import { identityFor, identityOfTrack, idOf } from '../../../controllers/engine/index.ts';
import type { Catalog } from '../../../internal/kube/discovery.ts';
import type { TrackFindings } from '../plan/report.ts';
import type { TrackNode } from '../tree/walk.ts';

/** @param nodes The trees of both revisions. */
export function focusOn(keys: ReadonlySet<string>, nodes: TrackNode[], catalog: Catalog) {
  const isIn = (node: TrackNode | undefined): boolean =>
    node !== undefined && (keys.has(node.track.key) || isIn(node.parent));
  const inside = nodes.filter(isIn);
  const ids = new Set(
    inside.flatMap(({ track, files }) =>
      [
        identityOfTrack(track),
        ...files.rendering.manifests.map((one) => identityFor(one, track, catalog)),
      ].map(idOf),
    ),
  );
  const isAbove = (node: TrackNode, below: TrackNode | undefined): boolean =>
    below !== undefined && (below.track.key === node.track.key || isAbove(node, below.parent));
  // Another track counts for what it does to these tracks and their objects, and one above them for its errors too.
  const narrow = (results: TrackFindings[]) =>
    results.flatMap((result) => {
      if (isIn(result.node)) return result;
      const changes = result.changes.filter(({ identity }) => ids.has(idOf(identity)));
      const hasFailed = result.errors.length > 0 || result.node.files.failure !== undefined;
      const counts = changes.length > 0 || (hasFailed && inside.some((node) => isAbove(result.node, node)));
      return counts ? { ...result, changes } : [];
    });
  return { inside, narrow };
}
