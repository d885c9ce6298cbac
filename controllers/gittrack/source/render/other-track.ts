// Renders another track's folder through the asking track's own clone, so that it seldom needs a fetch of its own.
import { conditionOf } from '../../../../api/v1alpha1/conditions.ts';
import type { Rendering } from '../../../../internal/render/types.ts';
import type { Snapshot } from '../../../../internal/sources/types.ts';
import {
  hasApplied,
  isStored,
  isVerifiedFor,
  originAt,
  Principal,
  type Referenced,
  referenceKey,
  renderNeighbour,
  renderWithoutPrincipal,
  type Supplier,
  type Track,
  Unavailable,
  unrenderable,
} from '../../../engine/index.ts';
import { isSameLimit } from '../../../shared/watches/namespaces.ts';
import { Inputs } from '../fetch/inputs.ts';
import { environmentFor, type SourceContext } from './renderings.ts';

interface Request {
  /** The one that asks, and has fetched the snapshot. */
  track: Track;
  other: Track;
  snapshot: Snapshot;
  previous: Rendering | undefined;
  askedAt: number;
  /** What the commit declares in place of the cluster's ConfigMaps and Secrets, by `referenceKey`. */
  declared?: ReadonlyMap<string, Referenced>;
}

/** Undefined while an input is pending. */
export async function renderOtherTrack(
  context: SourceContext,
  inputs: Inputs,
  { track, other, snapshot, previous, askedAt, declared }: Request,
): Promise<Rendering | undefined> {
  const { sources, discovery, caches, scope } = context;
  const withoutPrincipal = (why: string) =>
    renderWithoutPrincipal({ sources, catalog: discovery.catalog, why }, other, snapshot, previous);
  if (!isStored(other)) return withoutPrincipal('the cluster does not have this track yet');
  if (!caches.namespaces.knows(other.meta.namespace)) return undefined;

  const principal = Principal.ofTrack(other, scope);
  const live = inputs.for(principal);
  const supplier: Supplier = {
    ...live,
    referenced: async (reference) => declared?.get(referenceKey(reference)) ?? live.referenced(reference),
  };
  const environment = environmentFor(context, principal, supplier, { isOwn: false, askedAt });

  // Where its own limit or keys might refuse the commit, it must fetch that itself before its principal acts on it.
  const { sha } = snapshot.commit;
  const isAllowed = !environment.limit || isSameLimit(environment.limit, snapshot.remote.limit);
  const hasFetched = hasApplied(other, sha) && conditionOf(other.status, 'FilesFetched')?.status === 'True';
  try {
    if (!hasFetched && !(isAllowed && isVerifiedFor(other, track)))
      await supplier.snapshot(originAt(other, sha));
  } catch (error) {
    if (!(error instanceof Unavailable)) throw error;
    if (error.state === 'pending') return undefined;
    // Even the names in a repository that it may not read are none of its business.
    return isAllowed ? withoutPrincipal(error.message) : unrenderable(other, error.message);
  }
  return renderNeighbour(environment, other, snapshot, previous);
}
