import { accountOf, type Cluster, type Scope, type Track } from '../../../controllers/engine/index.ts';
import type { Rights } from './rights.ts';

/** The cluster, as the user who runs the command sees it. */
export interface Access extends Cluster {
  rights: Rights;
  /** The tracks as they were before any was changed in the inventory. */
  liveTracks: ReadonlyMap<string, Track>;
  /** The user is about to create the track, so its credentials and account are used though no track has them yet. */
  isOwnTrack: boolean;
  scopeOf: (track: Track) => Scope;
}

/** What decides which credentials a render may use. */
export type Trust = Pick<Access, 'rights' | 'liveTracks' | 'isOwnTrack'>;

/** Why no request can be sent as the track's account. Undefined where one can, or the track has none. */
export async function whyNotAsAccount(
  { rights, liveTracks, isOwnTrack, scopeOf }: Access,
  track: Track,
): Promise<string | undefined> {
  const account = accountOf(scopeOf(track), track);
  if (account === undefined) return undefined;
  if (!(await rights.mayImpersonate(account))) return `you may not impersonate the ServiceAccount ${account}`;
  const isInUse = [...liveTracks.values()].some((live) => accountOf(scopeOf(live), live) === account);
  return isInUse || isOwnTrack ? undefined : `no track uses the ServiceAccount ${account} yet`;
}
