// Whose rights a child's resource is written with, and whether the child may claim them.
import { trackKindOf, type Child, type Track } from '../model.ts';
import { accountOf, type Scope } from '../scope.ts';
import { Problem } from './problem.ts';

/** What anyone who can write a child gets: the default account, or else the controller's own rights. */
export function baselineAccount({ defaultServiceAccount: name }: Scope, { meta }: Child): string | undefined {
  return name && `${meta.namespace ?? ''}/${name}`;
}

/** The account that the child asks for, as `namespace/name`. Undefined for the controller's own rights. */
export function requestedAccount(scope: Scope, child: Child): string | undefined {
  return (
    child.spec.serviceAccount ??
    (trackKindOf(child) === 'ClusterGitTrack' ? undefined : baselineAccount(scope, child))
  );
}

/**
 * Anyone can write any owner reference or account into a child. So a claim beyond the baseline needs proof: that
 * the track declares this very spec, or that the controller applied it with that account before.
 */
export function checkAccountAllowed(
  scope: Scope,
  child: Child,
  track: Track | undefined,
  proven: boolean,
): void {
  const claimed = requestedAccount(scope, child);
  if (claimed?.startsWith('/')) {
    throw new Problem(
      'ErrorImpersonating',
      'a ClusterGitTrackObject with no track has no namespace to find the default service account in: declare the object in a ClusterGitTrack',
    );
  }
  if (!proven && claimed !== baselineAccount(scope, child))
    throw waiting("it asks for a track's rights, and no track has declared it so");
  // A track's earlier account ends when its spec changes, even while Git is down and the child cannot be rewritten.
  if (track && claimed !== accountOf(scope, track))
    throw waiting('its track has not declared it with the service account that the track has now');
}

const waiting = (why: string) => new Problem('WaitingForTrack', `not applied: ${why}`, 'waiting');
