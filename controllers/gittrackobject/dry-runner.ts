import { Accounts } from '../engine/apply/accounts.ts';
import { preview, Refusal } from '../engine/apply/preview.ts';
import type { Desired } from '../engine/model/declared/desired.ts';
import { protectionAround } from '../engine/model/lifetime/protection.ts';
import type { Child, Track } from '../engine/model/model.ts';
import { Principal, type Stored } from '../engine/model/principal.ts';
import { Problem } from '../engine/model/resource/problem.ts';
import type { Context } from '../shared/context.ts';

/** For spec.validation. The function returns why the cluster would refuse the object. */
export function dryRunner({ client, discovery, caches, scope }: Context) {
  const accounts = new Accounts(client);
  return async (
    desired: Desired,
    child: Child | undefined,
    { track, coming }: { track: Stored<Track>; coming: Set<string> },
  ) => {
    const principal = Principal.ofTrack(track, scope);
    const previewer = {
      client,
      writer: principal.clientFrom(client),
      catalog: discovery.catalog,
      shard: scope.shard,
      coming,
    };
    const protection = child && protectionAround(child, { inventory: caches.inventory, scope });
    try {
      if (principal.account) await accounts.require(principal.account);
      await preview(previewer, desired, { child, settled: false, protection });
      return undefined;
    } catch (error) {
      if (error instanceof Refusal || error instanceof Problem) return error.message;
      throw error;
    }
  };
}
