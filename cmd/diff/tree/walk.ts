// Renders root tracks, and the tracks that they declare or generate, at any depth.
import {
  checkedTrackIn,
  contentKeyOf,
  decodeDataOrEmpty,
  defaultNamespaceOf,
  type Inventory,
  mayOwn,
  type Track,
} from '../../../controllers/engine/index.ts';
import { at, jsonEqual } from '../../../internal/json.ts';
import { inParallel } from '../../../internal/parallel.ts';
import { Declarations } from './declarations.ts';
import type { Files } from './files.ts';

export interface TrackNode {
  track: Track;
  parent: TrackNode | undefined;
  files: Files;
}

export interface TreeSource {
  filesOf: (track: Track, declarations: Declarations) => Promise<Files>;
  /** The inner tracks that it has now. They go on syncing while its own files cannot be read. */
  tracksBelow: (track: Track) => Track[];
  /** A first guess at what the tree declares. */
  declarations?: Declarations | undefined;
}

/** A chart can declare a track on itself under a longer name, without end. */
const MOST_LEVELS = 20;
const MOST_TRACKS = 5000;
/** A track's values may come from a track whose own values come from a third, and so on. */
const MOST_ROUNDS = 10;

export const isBelow = ({ parent }: TrackNode, other: TrackNode): boolean =>
  parent !== undefined && (parent === other || isBelow(parent, other));

function tracksDeclaredBy({ track, files }: Omit<TrackNode, 'parent'>): Track[] {
  return files.rendering.manifests
    .filter((manifest) => !manifest.isHook)
    .flatMap((manifest) => checkedTrackIn(manifest, defaultNamespaceOf(track)) ?? [])
    .filter(({ meta }) => mayOwn(track, meta.namespace));
}

export const hasSameSpec = (a: Track, b: Track) => jsonEqual(a.spec, b.spec);

/** A track of a manifest, as it would be once that is applied. */
export function asApplied(written: Track, inventory: Inventory): Track {
  if (written.meta.uid) return written;
  const { spec, invalid, hiddenValues, meta } = written;
  const live = inventory.tracks.get(written.key);
  if (!live) return { ...written, meta: { ...meta, uid: `declared-${written.key}`, generation: 1 } };
  const generation = live.meta.generation + (jsonEqual(live.spec, spec) ? 0 : 1);
  // What `gittrack suspend` has set stays, unlike what an earlier manifest has.
  const child = inventory.childOf(live);
  const isByHand = child && at(decodeDataOrEmpty(child.spec.data), 'spec', 'suspend') === undefined;
  const suspend = spec.suspend ?? (isByHand ? live.spec.suspend : undefined);
  return { ...live, spec: { ...spec, suspend }, invalid, hiddenValues, meta: { ...live.meta, generation } };
}

/** The same tree, with other tracks in its nodes. */
export function withTracks(nodes: TrackNode[], trackOf: (node: TrackNode) => Track): TrackNode[] {
  const copies = new Map<TrackNode, TrackNode>();
  for (const node of nodes)
    copies.set(node, { ...node, track: trackOf(node), parent: node.parent && copies.get(node.parent) });
  return [...copies.values()];
}

async function renderNode(
  track: Track,
  parent: TrackNode | undefined,
  filesOf: (track: Track) => Promise<Files>,
): Promise<TrackNode> {
  const files = await filesOf(track);
  // A root that declares itself gets the spec of that manifest, and syncs again.
  const own = parent ? undefined : tracksDeclaredBy({ track, files }).find(({ key }) => key === track.key);
  if (!own || own.invalid || contentKeyOf(own) === contentKeyOf(track)) return { track, parent, files };
  const next = { ...track, spec: own.spec, hiddenValues: own.hiddenValues };
  return { track: next, parent, files: await filesOf(next) };
}

async function walk(roots: Track[], source: TreeSource, declarations: Declarations): Promise<TrackNode[]> {
  const nodes: TrackNode[] = [];
  const seen = new Set<string>();
  let level = roots.map((track): Omit<TrackNode, 'files'> => ({ track, parent: undefined }));
  for (let depth = 0; ; depth++) {
    level = level.filter(({ track }) => !seen.has(track.key) && seen.add(track.key));
    if (level.length === 0) return nodes;
    if (depth > MOST_LEVELS || seen.size > MOST_TRACKS)
      throw new Error(
        `a preview takes at most ${MOST_TRACKS} tracks, nested ${MOST_LEVELS} deep: name an inner track`,
      );
    const rendered = await inParallel(level, ({ track, parent }) =>
      renderNode(track, parent, (wanted) => source.filesOf(wanted, declarations)),
    );
    nodes.push(...rendered);
    level = rendered.flatMap((parent) => {
      const isComplete = parent.files.failure === undefined && parent.files.rendering.problems.length === 0;
      const inner = [...tracksDeclaredBy(parent), ...(isComplete ? [] : source.tracksBelow(parent.track))];
      return inner.map((track) => ({ track, parent }));
    });
  }
}

/** Parents come before their inner tracks. It walks again for as long as that brings some track other inputs. */
export async function renderTree(roots: Track[], source: TreeSource): Promise<TrackNode[]> {
  let used = source.declarations ?? new Declarations();
  for (let round = 1; ; round++) {
    const nodes = await walk(roots, source, used);
    const found = new Declarations(nodes);
    const inputsBy = (declarations: Declarations) =>
      JSON.stringify([declarations.kinds, nodes.map(({ track }) => declarations.versionFor(track))]);
    if (round === MOST_ROUNDS || inputsBy(found) === inputsBy(used)) return nodes;
    used = found;
  }
}
