import type { Child, Track } from '../engine/model/model.ts';
import { accountOf } from '../engine/model/scope.ts';
import type { Desired } from '../engine/model/declared/desired.ts';
import { protectionAround } from '../engine/model/lifetime/protection.ts';
import { Problem } from '../engine/model/resource/problem.ts';
import type { Context } from '../shared/context.ts';
import { Accounts, impersonating } from '../engine/apply/accounts.ts';
import { preview, Refusal } from '../engine/apply/preview.ts';

/** For spec.validation. The function returns why the cluster would refuse the object. */
export function dryRunner({ client, discovery, caches, scope }: Context) {
  const accounts = new Accounts(client);
  return async (
    desired: Desired,
    child: Child | undefined,
    { track, coming }: { track: Track; coming: Set<string> },
  ) => {
    const account = accountOf(scope, track);
    const previewer = {
      client,
      writer: impersonating(client, account),
      catalog: discovery.catalog,
      shard: scope.shard,
      coming,
    };
    const protection = child && protectionAround(child, { inventory: caches.inventory, scope });
    try {
      if (account) await accounts.require(account);
      await preview(previewer, desired, { child, settled: false, protection });
      return undefined;
    } catch (error) {
      if (error instanceof Refusal || error instanceof Problem) return error.message;
      throw error;
    }
  };
}
