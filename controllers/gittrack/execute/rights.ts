import { isAllowed } from '../../../internal/kube/objects.ts';
import { type Identity, Principal, servedKindOf, type Stored, type Track } from '../../engine/index.ts';
import type { Context } from '../../shared/context.ts';

/**
 * Whoever has a child can have its resource deleted, and the collector asks for no rights. So a track with an
 * account adopts or removes a child that others wrote only if that account could do as much to the resource itself.
 */
export async function requireRight(
  { client, discovery, scope }: Context,
  track: Stored<Track>,
  verb: 'patch' | 'delete',
  identity: Identity,
): Promise<void> {
  const principal = Principal.ofTrack(track, scope);
  const { account } = principal;
  if (account === undefined) return;
  const { group, namespace, name } = identity;
  const type = servedKindOf(discovery.catalog, identity);
  // For a kind that is not served yet, only a rule for every resource counts.
  const resourceAttributes = { verb, group, resource: type?.plural ?? '*', namespace, name };
  if (await isAllowed(principal.clientFrom(client), resourceAttributes)) return;
  const otherwise = verb === 'patch' ? 'remove the object from Git' : 'have another track declare the object';
  throw new Error(`the ServiceAccount ${account} may not ${verb} the resource: grant that, or ${otherwise}`);
}
