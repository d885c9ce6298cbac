// Dry-runs what a change would write, for spec.validation.
import { instant, msSince, msUntil } from '../../../internal/runtime/clock.ts';
import type { Slots } from '../../../internal/runtime/slots.ts';
import {
  aboutObject,
  Accounts,
  type Change,
  changesResource,
  type Child,
  type Desired,
  hooksToRun,
  preview,
  Principal,
  Problem,
  protectionAround,
  type Stored,
  type SyncPlan,
  type Track,
  type Validation,
} from '../../engine/index.ts';
import type { Context } from '../../shared/context.ts';

interface Candidate {
  desired: Desired;
  child?: Child;
}

const FRESH_MS = 10_000;
const RETRY_MS = 30_000;

export class Validator {
  #last: { fingerprint: string; at: number; refused: Map<string, string> } | undefined;

  /** Undefined where the change has not been tried, or its refusal is due another try. */
  resultFor({ fingerprint }: Change): Validation | undefined {
    const last = this.#last;
    if (last?.fingerprint !== fingerprint || this.retryMs() === 0) return undefined;
    return { refusals: [...last.refused.values()].sort(), isFresh: msSince(last.at) < FRESH_MS };
  }

  retryMs(): number | undefined {
    return this.#last?.refused.size ? msUntil(this.#last.at + RETRY_MS) : undefined;
  }

  retryNow(): void {
    if (this.#last) this.#last.at = -Infinity;
  }

  async validate(
    { client, discovery, caches, scope, writeSlots }: Context & { writeSlots: Slots },
    track: Stored<Track>,
    { fingerprint }: Change,
    plan: SyncPlan,
  ): Promise<void> {
    const writes: Candidate[] = [
      ...plan.children.writes.filter(changesResource),
      // These may be on their way here from another track.
      ...plan.children.obstacles.filter(({ cause }) => cause === 'owned'),
      ...hooksToRun(plan).flatMap(({ write }) => write ?? []),
    ];
    const coming = new Set(
      writes.flatMap(({ desired: { identity } }) => [
        identity.name,
        ...(track.spec.createNamespace ? [identity.namespace ?? ''] : []),
      ]),
    );
    const refused = new Map<string, string>();
    const [principal, accounts] = [Principal.ofTrack(track, scope), new Accounts(client)];
    const writer = principal.clientFrom(client);
    const previewer = { client, writer, catalog: discovery.catalog, shard: scope.shard, coming };
    const check = (some: Candidate[]) =>
      writeSlots.each(some, async ({ desired, child }) => {
        const protection = child && protectionAround(child, { inventory: caches.inventory, scope });
        try {
          if (principal.account) await accounts.require(principal.account);
          await preview(previewer, desired, { child, settled: false, protection });
        } catch (error) {
          if (!(error instanceof Problem)) throw error;
          refused.set(desired.id, aboutObject(desired, error.message).message);
        }
      });
    // While the same objects are refused, the others need no request.
    const before = this.#last?.fingerprint === fingerprint ? this.#last.refused : undefined;
    await check(writes.filter(({ desired }) => before?.has(desired.id)));
    if (refused.size === 0) await check(writes.filter(({ desired }) => !before?.has(desired.id)));
    this.#last = { fingerprint, at: instant(), refused };
  }
}
