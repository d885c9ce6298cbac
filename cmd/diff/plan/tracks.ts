// Plans every track of a tree against one inventory, and puts what they would do together.
import { ChildAnnotation } from '../../../api/v1alpha1/keys.ts';
import {
  type Child,
  compareChildren,
  contentKeyOf,
  departuresIn,
  followSameReference,
  groupKind,
  identityOfTrack,
  idOf,
  type Inventory,
  NAMESPACE,
  type Scope,
  titleOf,
  type Track,
} from '../../../controllers/engine/index.ts';
import type { Catalog } from '../../../internal/kube/discovery.ts';
import { inParallel } from '../../../internal/parallel.ts';
import type { Rendering } from '../../../internal/render/types.ts';
import { messageOf } from '../../../internal/text.ts';
import { isBelow, type TrackNode } from '../tree/walk.ts';
import { changesOf, type Shared } from './changes.ts';
import type { Counterpart } from './counterpart.ts';
import { declaredBy, type Planned, planOf } from './planned.ts';
import type { TrackFindings } from './report.ts';

const NO_FINDINGS = { changes: [], errors: [], notes: [], counterpart: undefined };

export interface World {
  /** It gets the tracks as the tree declares them, and their claims. */
  inventory: Inventory;
  catalog: Catalog;
  scopeOf: (track: Track) => Scope;
  /** The folder of a track that the tree does not have, at the revision of the one that asks. */
  renderOther: (other: Track, asking: TrackNode) => Promise<Rendering>;
  counterpartOf: (node: TrackNode, coming: Set<string>) => Promise<Counterpart>;
  /** Such a track is not planned. */
  isUnchanged?: (node: TrackNode) => boolean;
}

/** The track of the tree that would prune the child: its own, or the one that drops its own. */
function prunerOf(
  child: Child,
  inventory: Inventory,
  nodes: ReadonlyMap<string, TrackNode>,
): TrackNode | undefined {
  const owners = new Set([inventory.trackOf(child)]);
  for (const owner of owners) {
    if (!owner || nodes.has(owner.key)) return owner && nodes.get(owner.key);
    for (const above of inventory.childrenWithId(idOf(identityOfTrack(owner))))
      owners.add(inventory.trackOf(above));
  }
  return undefined;
}

/** A prune waits until the tracks below have said what they want. Those on other sources say so by claims. */
function leaveClaims(nodes: ReadonlyMap<string, TrackNode>, { inventory, catalog, scopeOf }: World): void {
  for (const node of nodes.values()) {
    const { track, files, parent } = node;
    if (!parent) continue;
    const declared = declaredBy(track, files.rendering, { inventory, catalog, files, scope: scopeOf(track) });
    for (const { child, annotation, value } of compareChildren(track, declared, inventory).claims) {
      const pruner = prunerOf(child, inventory, nodes);
      if (!pruner || !isBelow(node, pruner) || followSameReference(track, pruner.track)) continue;
      if (value === null || annotation !== ChildAnnotation.claimPrefix + track.meta.uid) continue;
      const annotations = { ...child.meta.annotations, [annotation]: value };
      inventory.replaceChild(child, { ...child, meta: { ...child.meta, annotations } });
    }
  }
}

const leavingIn = ({ plan }: Planned) => departuresIn(plan.prune).map(({ child }) => child);

/** @param outgoing From the plans of other tracks. */
function sharedBy(plans: Planned[], outgoing: Child[]): Shared {
  const written = plans
    .flatMap(({ plan }) => [...plan.children.writes, ...plan.order.steps])
    .map(({ desired }) => desired.identity);
  return {
    outgoing: new Set([...outgoing, ...plans.flatMap(leavingIn)]),
    coming: new Set(written.map(({ name }) => name)),
    namespaces: new Set(
      written.filter((identity) => groupKind(identity) === NAMESPACE).map(({ name }) => name),
    ),
  };
}

/** Of the children that the track wants from tracks which are not planned, those that their owners let go of at this commit. */
async function givenUpFor(
  { input, plan }: Planned,
  planned: ReadonlySet<string>,
  world: World,
): Promise<Child[]> {
  const wanted = new Set(
    plan.children.obstacles.flatMap(({ cause, child }) => (cause === 'owned' ? child : [])),
  );
  const owners = [...new Set([...wanted].flatMap((child) => input.inventory.trackOf(child) ?? []))].filter(
    (owner) => !planned.has(owner.key) && followSameReference(owner, input.track),
  );
  const leaving = await inParallel(owners, async (track) => {
    const files = { ...input.files, source: {}, rendering: await input.renderAs(track) };
    return leavingIn(await planOf({ ...input, track, files, scope: world.scopeOf(track) }));
  });
  return leaving.flat().filter((child) => wanted.has(child));
}

/** @param tree Each track with the UID and status that the inventory has for it. */
export async function compareTracks(tree: TrackNode[], world: World): Promise<TrackFindings[]> {
  const { inventory, catalog } = world;
  const nodes = new Map(tree.map((node) => [node.track.key, node]));
  if (tree.length > 1)
    for (const { track } of tree) inventory.replaceTrack(inventory.tracks.get(track.key), track);
  leaveClaims(nodes, world);

  const plans = new Map<TrackNode, Planned>();
  for (const node of tree) {
    const { track, files } = node;
    if (files.failure !== undefined || world.isUnchanged?.(node)) continue;
    const renderAs = async (other: Track) => {
      const known = nodes.get(other.key);
      const isKnown = known && contentKeyOf(known.track) === contentKeyOf(other);
      return isKnown ? known.files.rendering : world.renderOther(other, node);
    };
    plans.set(
      node,
      await planOf({ track, files, catalog, inventory, scope: world.scopeOf(track), renderAs }),
    );
  }

  const keys = new Set([...plans.keys()].map(({ track }) => track.key));
  const givenUp = await inParallel([...plans.values()], (planned) => givenUpFor(planned, keys, world));
  const shared = sharedBy([...plans.values()], givenUp.flat());
  async function findingsOf(node: TrackNode): Promise<TrackFindings> {
    const planned = plans.get(node);
    if (!planned) return { ...NO_FINDINGS, node };
    const counterpart = await world.counterpartOf(node, shared.coming);
    const found = await changesOf(planned, counterpart, shared);
    const changes = found.changes.map((change) => ({ ...change, track: titleOf(node.track) }));
    return { ...found, changes, node, counterpart };
  }
  // In turn, since a track's objects may need a namespace that the one above it makes.
  const results: TrackFindings[] = [];
  for (const node of tree) {
    const asError = (error: unknown) => {
      if (!node.parent) throw error;
      return { ...NO_FINDINGS, errors: [messageOf(error)], node };
    };
    results.push(await findingsOf(node).catch(asError));
  }
  return results;
}
