// Renders another track's folder through the asking track's own clone, so that it needs no credentials of the other's.
import { conditionOf } from '../../../../api/v1alpha1/conditions.ts';
import type { Rendering } from '../../../../internal/render/types.ts';
import type { Snapshot } from '../../../../internal/sources/types.ts';
import { hasApplied, type Track } from '../../../engine/model/model.ts';
import { isVerifiedFor, originOfTrack } from '../../../engine/model/spec/origin.ts';
import { type Supplier, Unavailable } from '../../../engine/render/supplier.ts';
import { renderNeighbour } from '../../../engine/render/render-track.ts';
import { clusterIn, retryFrom, type SourceContext } from './renderings.ts';

interface Request {
  /** The one that asks, and has fetched the snapshot. */
  track: Track;
  other: Track;
  snapshot: Snapshot;
  previous: Rendering | undefined;
  askedAt: number;
}

/** A track has rights once the API server has stored it, and with spec.verify only at a commit that its keys accept. */
async function whyNoRights(supplier: Supplier, { track, other, snapshot }: Request) {
  const { sha } = snapshot.commit;
  if (other.meta.uid === '') return new Unavailable('the cluster does not have this track yet');
  if (
    isVerifiedFor(other, track) ||
    (hasApplied(other, sha) && conditionOf(other.status, 'FilesFetched')?.status === 'True')
  )
    return undefined;
  try {
    await supplier.snapshot({ ...originOfTrack(other), reference: sha, revision: sha });
    return undefined;
  } catch (error) {
    if (error instanceof Unavailable) return error;
    throw error;
  }
}

/** Undefined while an input is pending. */
export async function renderOtherTrack(
  context: SourceContext,
  supplier: Supplier,
  request: Request,
): Promise<Rendering | undefined> {
  const { other, snapshot, previous, askedAt } = request;
  const environment = {
    sources: context.sources,
    supplier,
    cluster: clusterIn(context),
    shared: { renders: context.sharedRenders, isOwn: false, problemsSince: retryFrom(askedAt) },
  };
  const refusal = await whyNoRights(supplier, request);
  if (refusal?.state === 'pending') return undefined;
  return renderNeighbour(environment, other, snapshot, previous, refusal?.message);
}
