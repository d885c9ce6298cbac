// When health counts as failing: for a resource, and for a track.
import type { ChildHealth } from '../../../api/v1alpha1/child.ts';
import { type Condition, conditionOf } from '../../../api/v1alpha1/conditions.ts';
import type { TrackStatus } from '../../../api/v1alpha1/track-status.ts';

/** More is wrong than that a rollout is under way. */
export const isFailing = (health: ChildHealth | undefined) =>
  health?.state === 'Failed' || health?.reason !== undefined;

/** The track's Healthy condition, while that says the same of it. */
export function failingHealthOf(status: Pick<TrackStatus, 'conditions'>): Condition | undefined {
  const healthy = conditionOf(status, 'Healthy');
  return healthy?.status === 'False' && healthy.reason !== 'WaitingForHealth' ? healthy : undefined;
}

export const isHealthy = (status: Pick<TrackStatus, 'conditions'>) =>
  conditionOf(status, 'Healthy')?.status === 'True';
