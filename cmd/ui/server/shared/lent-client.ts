import type { IncomingMessage } from 'node:http';

import type { Client, Request } from '../../../../internal/kube/client.ts';
import { ApiError, hasCode } from '../../../../internal/kube/errors.ts';
import { CachedLists } from '../live/cached-lists.ts';

/** Longer than a stream, each of which lends anew. */
const LENT_MS = 60_000;

/**
 * For a shared watch. It sends each request as one of the users who look at it, so the dashboard's own account needs
 * no right to any resource.
 */
export class LentClient extends CachedLists {
  /** When each was last lent, the newest last. */
  readonly #lenders = new Map<Client, number>();

  /** Returns whether the lender is new. */
  lend(client: Client): boolean {
    const isKnown = this.#lenders.delete(client);
    this.#lenders.set(client, performance.now());
    return !isKnown;
  }

  override async open(request: Request, deadlineMs?: number): Promise<IncomingMessage> {
    for (const [lender, lentAt] of [...this.#lenders].reverse()) {
      if (performance.now() - lentAt > LENT_MS) this.#lenders.delete(lender);
      else
        try {
          return await lender.open(request, deadlineMs);
        } catch (error) {
          if (!hasCode(error, 403)) throw error;
        }
    }
    // The server's own refusal names the lender.
    throw new ApiError(`The dashboard cannot ${request.query?.watch ? 'watch' : 'list'} this for you.`, 403);
  }
}
