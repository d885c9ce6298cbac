import { digest } from '../../../text.ts';
import { GitError, Refused } from '../errors.ts';
import { type Listing, WHOLE_HISTORY } from '../transport/protocol.ts';
import type { Target } from '../references.ts';
import type { Offer } from '../transport/server.ts';
import type { Store } from './store.ts';
import type { Commit } from '../types.ts';

const SEARCH_DEPTHS = [32, 1024, WHOLE_HISTORY];

export class NoSuchCommit extends GitError {
  constructor(sha: string) {
    super(`no such commit: no branch or tag of the repository contains ${sha}; check the SHA, and push it`);
  }
}

/** Brings one commit into the store, without the files that it shares with `haves`. */
export async function download(
  offer: Offer,
  target: Target,
  haves: string[],
  store: Store,
  signal: AbortSignal,
): Promise<Commit> {
  try {
    await store.packs.add(await offer.download({ wants: [target.object], depth: 1, haves }, signal));
  } catch (error) {
    if (!(error instanceof Refused) || target.listed) throw error;
    await searchHistory(offer, target.commit, store, signal);
  }
  return (await store.adopt(target.commit)).commit;
}

/** By default Git over SSH sends only what a reference points at, so an older commit has to come with history. */
async function searchHistory(offer: Offer, sha: string, store: Store, signal: AbortSignal): Promise<void> {
  if (offer.capabilities.has('allow-reachable-sha1-in-want')) throw new NoSuchCommit(sha);
  const wants = branchesAndTags(offer);
  let objects = 0;
  for (const depth of wants.length > 0 ? SEARCH_DEPTHS : []) {
    const ids = await store.packs.add(await offer.download({ wants, depth, haves: [] }, signal));
    if (ids.includes(sha)) return;
    if (ids.length === objects) break;
    objects = ids.length;
  }
  throw new NoSuchCommit(sha);
}

/** While this is unchanged, a commit that was searched for in vain is still missing. */
export function historyDigest(listing: Listing): string {
  return digest(branchesAndTags(listing).join());
}

function branchesAndTags({ tips }: Listing): string[] {
  return [
    ...new Set([...tips].filter(([name]) => /^refs\/(heads|tags)\//.test(name)).map(([, tip]) => tip.object)),
  ];
}
