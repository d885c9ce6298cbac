// A tenant must not be able to stop the revocation of a right by declaring the role or binding too.
import type { TrackKind } from '../../../api/v1alpha1/kinds.ts';
import { RBAC_GROUP } from './identity.ts';
import type { Inventory } from './inventory.ts';
import type { Child, Track } from './model.ts';
import { accountOf, inShard, type Scope } from './scope.ts';

/** What a controller knows of the tracks and children around it. */
export interface ClusterView {
  inventory: Inventory;
  scope: Scope;
}

/** Another track. `track` is unknown where this controller does not watch its kind. */
export interface OtherTrack {
  kind: TrackKind;
  uid: string;
  track: Track | undefined;
}

/** Whether the GitTrack applies with the controller's own rights, or with this account. */
function hasRightsOf(account: string | undefined, { uid, track }: OtherTrack, view: ClusterView): boolean {
  const { scope, inventory } = view;
  const isEnough = (theirs: string | undefined) => theirs === undefined || theirs === account;
  if (track && (track.spec.serviceAccountName || (scope.gitTracks && inShard(scope, track))))
    return isEnough(accountOf(scope, track));
  // Another controller's --default-service-account shows only in the children that it wrote.
  const [child] = inventory.childrenOwnedBy(uid);
  return child !== undefined && isEnough(child.spec.serviceAccount);
}

/** Whether the other track has a say in the child's deletion. If its account may, it can still make the object again. */
export function mayKeep(other: OtherTrack, child: Child, view: ClusterView): boolean {
  if (child.identity?.group !== RBAC_GROUP || other.kind === 'ClusterGitTrack') return true;
  return hasRightsOf(child.spec.serviceAccount, other, view);
}
