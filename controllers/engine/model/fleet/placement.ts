// Where a hub's track has been sent, and which clusters it has moved away from.
import { CLUSTER_FINALIZER, FleetAnnotation } from '../../../../api/v1alpha1/keys.ts';
import type { LeftBehind } from '../../../../api/v1alpha1/spec/cluster.ts';
import { hasFinalizer } from '../../../../internal/kube/meta.ts';
import type { Track } from '../model.ts';

const MOST_LEFT_BEHIND = 5;

export interface Placement {
  hubId: string;
  clusterId: string;
  /** Of the cluster's Secret. */
  name: string;
}

export const placementValue = ({ hubId, clusterId, name }: Placement) => [hubId, clusterId, name].join('/');

export function placementOf({ meta }: Track): Placement | undefined {
  const [hubId, clusterId, name] = meta.annotations?.[FleetAnnotation.placement]?.split('/') ?? [];
  return hubId && clusterId && name ? { hubId, clusterId, name } : undefined;
}

/** It stays so after spec.cluster is removed, until the other cluster's status is gone: none of that holds here. */
export const runsElsewhere = ({ meta, spec, status }: Track) =>
  spec.cluster !== undefined || status.cluster !== undefined || hasFinalizer(meta, CLUSTER_FINALIZER);

/**
 * `status.leftBehind` after a move. A cluster with no id is this one.
 * @param to The id of the cluster that the track has moved to, if that is known.
 */
export function leftBehindAfter(
  { meta, status }: Track,
  from: Omit<LeftBehind, 'generation'> | undefined,
  to: string | undefined | null,
): LeftBehind[] | undefined {
  const others = (status.leftBehind ?? []).filter(({ id }) => id !== to && (!from || id !== from.id));
  const all = from ? [{ ...from, generation: meta.generation }, ...others] : others;
  return all.length > 0 ? all.slice(0, MOST_LEFT_BEHIND) : undefined;
}

export const describeLeftBehind = ({ name, id = '' }: Omit<LeftBehind, 'generation'>) =>
  name === undefined
    ? 'Nothing was deleted in this cluster, where the track ran before: its children keep their resources until you delete them'
    : `Nothing was deleted in the cluster that was ${name} (id ${id}): the track goes on there until you delete it there`;

export const leftBehindNotes = ({ meta, status }: Track) =>
  (status.leftBehind ?? [])
    .filter(({ generation }) => generation === meta.generation)
    .map(describeLeftBehind);
