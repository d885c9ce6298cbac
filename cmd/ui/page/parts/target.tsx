import type { TargetSummary } from '../../protocol/views.ts';
import { Age } from './age.tsx';

export const LastSeen = ({ staleSince }: TargetSummary) =>
  staleSince ? (
    <span class="tag warn">
      last seen <Age time={staleSince} />
    </span>
  ) : null;

/** The cluster that a hub's track runs in, and how old the hub's word of it is. */
export const Target = (cluster: TargetSummary) => (
  <span>
    In the cluster <strong>{cluster.name}</strong> <LastSeen {...cluster} />
    {!cluster.staleSince && cluster.mirroredAt && (
      <span class="quiet">
        status last changed <Age time={cluster.mirroredAt} />
      </span>
    )}
  </span>
);
