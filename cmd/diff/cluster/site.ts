// What a command reads once of a cluster, however many tracks of one namespace it compares there.
import {
  type Cluster,
  descendantsOf,
  Inventory,
  isTrack,
  liveReader,
  Principal,
  type RenderEnvironment,
  type Track,
} from '../../../controllers/engine/index.ts';
import type { KubeContext } from '../../shared/access/cluster.ts';
import { supplierOn } from '../../shared/rendering.ts';
import { readCluster } from '../surroundings.ts';
import { asApplied } from '../tree/walk.ts';
import { Rights } from './rights.ts';
import { VerifiedResources } from './verified.ts';

export interface Site extends Cluster {
  context: KubeContext;
  rights: Rights;
  /** It reads this cluster's Secrets. Its thread and clones serve all sites. */
  environment: RenderEnvironment;
  verified: VerifiedResources;
}

/** What holds for the whole command. */
export interface Command {
  environment: RenderEnvironment;
  /** Whether the tracks below each root are compared too. */
  reach: 'tree' | 'track';
  ended: AbortSignal;
}

/** The children of the track that are tracks. */
export const trackChildrenOf = (inventory: Inventory, { meta }: Track) =>
  inventory.childrenOwnedBy(meta.uid).filter(({ identity }) => identity && isTrack(identity));

export async function readSite(
  context: KubeContext,
  roots: [Track, ...Track[]],
  { environment, reach, ended }: Command,
  rights = new Rights(context.client),
): Promise<Site> {
  const cluster = await readCluster(context, roots[0]);
  const { client, inventory } = cluster;
  const live = roots.map((root) => asApplied(root, inventory));
  const own = live.flatMap(({ meta }) => inventory.childrenOwnedBy(meta.uid));
  const inner = reach === 'tree' ? live.flatMap((root) => trackChildrenOf(inventory, root)) : [];
  const below = inner.flatMap((child) => descendantsOf(child, inventory));
  const supplier = supplierOn(environment.sources, liveReader(client, Principal.person()));
  return {
    ...cluster,
    context,
    rights,
    environment: { ...environment, supplier },
    verified: new VerifiedResources({ ...cluster, rights }, [...own, ...below], ended),
  };
}

/** A comparison changes its inventory, so each of several needs its own. */
export function withOwnInventory(site: Site): Site {
  const inventory = new Inventory(site.inventory.kinds);
  for (const track of site.inventory.tracks.values()) inventory.replaceTrack(undefined, track);
  for (const child of site.inventory.children.values()) inventory.replaceChild(undefined, child);
  return { ...site, inventory };
}
