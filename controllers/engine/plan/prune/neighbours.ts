// The other tracks that may want what a track drops. It is the one part of planning that has files read.
import type { Rendering } from '../../../../internal/render/types.ts';
import type { Declared } from '../../model/declared/declare.ts';
import { trackIn } from '../../model/declared/declared-track.ts';
import type { Inventory } from '../../model/inventory.ts';
import { descendantsOf, innerTrackKeys } from '../../model/lifetime/descendants.ts';
import { type Child, mayOwn, type Track } from '../../model/model.ts';
import { contentKeyOf, followSameReference } from '../../model/spec/origin.ts';
import { defaultNamespaceOf } from '../../model/spec/render-options.ts';
import { compareChildren } from '../children.ts';

export interface Neighbour {
  track: Track;
  /** A manifest declares this track, or this spec of it, but the cluster does not have that yet. */
  planned: boolean;
  /** The track whose files or children hold it. */
  parent: Neighbour | undefined;
  /** Its folder at the very commit that is being applied, if it follows the same reference. */
  rendering: Rendering | undefined;
}

export interface Neighbourhood {
  /** The UIDs of the children that it was gathered for. Nothing can be said of any other. */
  covers: ReadonlySet<string>;
  neighbours: Neighbour[];
  /** Those that the track itself declares, at any depth. */
  inner: Neighbour[];
  /** Where tracks may exist unseen: what the files that changed declare now, and what they did before. */
  changedFiles: { now: Rendering; before: Rendering | undefined }[];
}

export const NO_NEIGHBOURS: Neighbourhood = {
  covers: new Set(),
  neighbours: [],
  inner: [],
  changedFiles: [],
};

export interface NeighbourInput {
  track: Track;
  declared: Declared;
  inventory: Inventory;
  /** The tracks of a kind that the inventory lacks. */
  unwatched?: Track[];
  renderAs: (other: Track) => Promise<Rendering>;
}

/** A chart can declare a track on itself under a longer name, without end. */
export const MOST_LEVELS = 20;

export function tracksDeclaredIn({ manifests }: Rendering, parent: Track): Track[] {
  return manifests.flatMap((manifest) => {
    const track = trackIn(manifest, defaultNamespaceOf(parent));
    return track && !track.invalid && mayOwn(parent, track.meta.namespace) ? track : [];
  });
}

/** The track's own children that its files do not declare, with all that they would take with them. */
export function childrenAtStake({ track, declared, inventory }: Omit<NeighbourInput, 'renderAs'>): Child[] {
  const { dropped } = compareChildren(track, declared, inventory);
  return dropped.flatMap((child) => [child, ...descendantsOf(child, inventory)]);
}

/**
 * A track on the same reference may not have seen the commit yet, or may come only with it, so its folder is read
 * here. Any other track leaves a claim on the children that it wants.
 */
export async function findNeighbours(input: NeighbourInput): Promise<Neighbourhood> {
  const { track, declared, inventory, unwatched = [], renderAs } = input;
  const atStake = childrenAtStake(input);
  if (atStake.length === 0) return NO_NEIGHBOURS;
  const namespaces = new Set(atStake.map(({ meta }) => meta.namespace));
  const existing = [...inventory.tracks.values(), ...unwatched].filter(({ meta }) => !meta.deletionTimestamp);
  const live = new Map(existing.map((other) => [other.key, other]));
  const self: Neighbour = { track, planned: false, parent: undefined, rendering: declared.rendering };
  const nameOf = (other: Track) => `${other.key} ${contentKeyOf(other)}`;
  const found = new Map([[nameOf(track), self]]);

  function tracksBelow({ track: parent, rendering }: Neighbour): Track[] {
    if (rendering) return tracksDeclaredIn(rendering, parent);
    return innerTrackKeys(parent, inventory).flatMap((key) => live.get(key) ?? []);
  }

  async function visit(wanted: Track, parent: Neighbour | undefined, level: number): Promise<void> {
    // A track that runs in another cluster wants nothing here.
    if (wanted.spec.cluster || found.has(nameOf(wanted)) || level > MOST_LEVELS) return;
    if (wanted.kind === 'GitTrack' && !namespaces.has(wanted.meta.namespace)) return;
    const current = live.get(wanted.key);
    const other = current && nameOf(current) === nameOf(wanted) ? current : wanted;
    const rendering = followSameReference(track, other) ? await renderAs(other) : undefined;
    const neighbour = { track: other, planned: other !== current, parent, rendering };
    found.set(nameOf(other), neighbour);
    for (const next of tracksBelow(neighbour)) await visit(next, neighbour, level + 1);
  }

  for (const other of tracksBelow(self)) await visit(other, self, 1);
  const inner = [...found.values()].slice(1);
  for (const other of existing) if (other.key !== track.key) await visit(other, undefined, 1);
  const covers = new Set(atStake.map(({ meta }) => meta.uid));
  return { covers, neighbours: [...found.values()].slice(1), inner, changedFiles: [] };
}
