import { digest } from '../../../text.ts';
import { Refused, SourceError } from '../../errors.ts';
import type { Commit } from '../../remote.ts';
import type { OnStep } from '../../steps.ts';
import type { Target } from '../references.ts';
import { type Listing, type PackRequest, WHOLE_HISTORY } from '../transport/protocol.ts';
import type { Offer } from '../transport/server.ts';
import type { Store } from './store.ts';

const SEARCH_DEPTHS = [32, 1024, WHOLE_HISTORY];

export class NoSuchCommit extends SourceError {
  constructor(sha: string) {
    super(`no such commit: no branch or tag of the repository contains ${sha}; check the SHA, and push it`);
  }
}

interface Transfer {
  offer: Offer;
  store: Store;
  signal: AbortSignal;
  onStep: OnStep;
}

/** Returns the ids of the pack's objects. */
async function addPack({ offer, store, signal, onStep }: Transfer, request: PackRequest): Promise<string[]> {
  onStep('downloading');
  const pack = await offer.download(request, signal);
  onStep('indexing');
  return store.packs.add(pack);
}

/** Brings one commit into the store, without the files that it shares with `haves`. */
export async function download(transfer: Transfer, target: Target, haves: string[]): Promise<Commit> {
  try {
    await addPack(transfer, { wants: [target.object], depth: 1, haves });
  } catch (error) {
    if (!(error instanceof Refused) || target.listed) throw error;
    await searchHistory(transfer, target.commit);
  }
  if (target.object !== target.commit) transfer.store.tags.add(target.object);
  return (await transfer.store.adopt(target.commit)).commit;
}

/** By default Git over SSH sends only what a reference points at, so an older commit has to come with history. */
async function searchHistory(transfer: Transfer, sha: string): Promise<void> {
  const { offer } = transfer;
  if (offer.capabilities.has('allow-reachable-sha1-in-want')) throw new NoSuchCommit(sha);
  const wants = branchesAndTags(offer);
  let objects = 0;
  for (const depth of wants.length > 0 ? SEARCH_DEPTHS : []) {
    const ids = await addPack(transfer, { wants, depth, haves: [] });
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
