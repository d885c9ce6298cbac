import { IN_CLUSTER } from '../../../../api/v1alpha1/installation.ts';
import type { Track } from '../../model/model.ts';
import { approvalsOf } from '../views/approvals.ts';

export interface Site {
  clusterName: string | undefined;
  dashboardUrl: string | undefined;
}

/**
 * The track's page on the shared dashboard, with the plan open that waits for approval.
 * @param reason Of a notice. It decides where both a change and a prune wait.
 */
export function linkTo(
  track: Track,
  { clusterName, dashboardUrl }: Site,
  reason?: string,
): string | undefined {
  if (!dashboardUrl) return undefined;
  const { change, prune } = approvalsOf(track);
  const action = prune && (!change || reason === 'PruneHeld') ? 'approve-prune' : change && 'approve';
  const path = [clusterName ?? IN_CLUSTER, track.meta.namespace ?? '_', track.meta.name].map(
    encodeURIComponent,
  );
  return `${dashboardUrl}/tracks/${path.join('/')}${action ? `?action=${action}` : ''}`;
}
