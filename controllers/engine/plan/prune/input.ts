import type { WentBack } from '../../../../api/v1alpha1/resolved.ts';
import type { TrackStatus } from '../../../../api/v1alpha1/track-status.ts';
import type { Catalog } from '../../../../internal/kube/discovery.ts';
import type { Track } from '../../model/model.ts';
import type { ClusterView } from '../../model/tenants.ts';
import type { ChildComparison } from '../children.ts';
import type { Declared } from '../../model/declared/declare.ts';
import type { Neighbourhood } from './neighbours.ts';

export interface ClusterChange {
  /** What has changed in the cluster, if the track has dropped an object since. */
  causes: string[];
  /** For the status. It stays as it is for as long as there are causes. */
  record: TrackStatus['clusterInputs'];
}

/** All that the fate of a dropped child depends on. */
export interface PruneInput extends ClusterView {
  track: Track;
  revision: string;
  fetchFailed: boolean;
  wentBack?: WentBack | undefined;
  declared: Declared;
  /** What the newest revision declares, while that waits at a gate. */
  pending?: Declared | undefined;
  children: ChildComparison;
  clusterChange: ClusterChange;
  neighbourhood: Neighbourhood;
  catalog: Catalog;
  /** For the windows of inner tracks. */
  now: number;
}
