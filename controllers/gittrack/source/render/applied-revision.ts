// No digest of a Secret's values is stored. So after a restart, only the files can tell which ones were last applied.
import type { TrackInput } from '../../../../api/v1alpha1/track-status.ts';
import {
  appliedCommit,
  asRecorded,
  type ClusterAccess,
  declare,
  type Declared,
  originOfTrack,
  type RenderEnvironment,
  renderTrack,
  type Scope,
  sourceFields,
  type Track,
  Unavailable,
} from '../../../engine/index.ts';

export interface AppliedRevision {
  declared: Declared;
  /** ConfigMaps and Secrets have no past, so these may be newer than the ones that the status records. */
  inputs: TrackInput[] | undefined;
}

/** Renders the revision in the track's status. Undefined where that cannot be had. It rejects while it is being fetched. */
export async function renderApplied(
  environment: RenderEnvironment & { cluster: ClusterAccess },
  scope: Scope,
  current: Track,
): Promise<AppliedRevision | undefined> {
  const entry = appliedCommit(current);
  const track = entry && asRecorded(current, entry, 'in force');
  if (!track) return undefined;
  try {
    const snapshot = await environment.supplier.snapshot(originOfTrack(track));
    const { rendering, ...provenance } = await renderTrack(
      { ...environment, shared: undefined },
      track,
      snapshot,
    );
    const { catalog, inventory } = environment.cluster;
    return {
      declared: declare({ track, rendering, catalog, scope, inventory, valuesRevisionOf: () => '' }),
      inputs: sourceFields(track, snapshot.commit, provenance).inputs,
    };
  } catch (error) {
    if (error instanceof Unavailable && error.state === 'pending') throw error;
    return undefined;
  }
}
