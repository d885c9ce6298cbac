// What to ask the server for, to get a commit or some of its files.
import { digest } from '../../../text.ts';
import { Refused, SourceError } from '../../errors.ts';
import type { OnStep } from '../../steps.ts';
import type { Target } from '../references.ts';
import { type Listing, type PackRequest, WHOLE_HISTORY } from '../transport/protocol.ts';
import type { Offer } from '../transport/server.ts';
import { SIZE_LIMIT, TooLarge } from '../transport/transport.ts';
import type { Store } from './store.ts';

const SEARCH_DEPTHS = [32, 1024, WHOLE_HISTORY];
const ONLY_COMMITS = { depth: 1024, filter: 'tree:0' };
/** Without a filter, each commit comes with its files. */
const FEW_COMMITS = { depth: 32 };
const NO_FILES = 'blob:none';
/** Small files come unasked while that costs less than a request for each folder would. */
const SMALL_FILES = { filter: 'blob:limit=65536', mostBytes: 2 * 2 ** 20 };
/** The folders of about 4,000 files. */
const SMALL_REPOSITORY_BYTES = 128 * 1024;
/** A request of 500 kB, where proxies commonly allow 1 MB. */
const WANTS_PER_REQUEST = 10_000;

export class NoSuchCommit extends SourceError {
  constructor(sha: string) {
    super(`no such commit: no branch or tag of the repository contains ${sha}; check the SHA, and push it`);
  }
}

export interface Transfer {
  download: Offer['download'];
  store: Store;
  signal: AbortSignal;
  onStep: OnStep;
}

/** Whether files that a download leaves out can be asked for later. */
export function offersFilters({ capabilities }: Listing): boolean {
  return capabilities.has('filter') && capabilities.has('allow-reachable-sha1-in-want');
}

async function addPack(
  { download, store, signal, onStep }: Transfer,
  request: PackRequest,
  limit = SIZE_LIMIT,
) {
  onStep('downloading');
  const pack = await download(request, { signal, directory: store.directory, limit });
  onStep('indexing');
  if (request.filter) store.isPartial = true;
  return { bytes: pack.size, objects: await store.packs.add(pack) };
}

/** Brings one commit into the store, without what it shares with `haves`. Only with `mayFilter` are files left out. */
export async function downloadCommit(
  transfer: Transfer,
  listing: Listing,
  target: Target,
  { haves, mayFilter }: { haves: string[]; mayFilter: boolean },
): Promise<void> {
  const request = { wants: [target.object], depth: 1, haves };
  try {
    if (!(mayFilter && (await addFiltered(transfer, request)))) await addPack(transfer, request);
  } catch (error) {
    if (!(error instanceof Refused) || target.listed) throw error;
    await searchHistory(transfer, listing, target.commit);
  }
  if (target.object !== target.commit) transfer.store.tags.set(target.object, target.commit);
  await transfer.store.adopt(target.commit);
}

/** False when the server refuses, which it may do for each kind of filter. */
async function addFiltered(transfer: Transfer, request: PackRequest): Promise<boolean> {
  const isFirst = request.haves.length === 0;
  if (!isFirst && (await addWithSmallFiles(transfer, request))) return true;
  try {
    const { bytes } = await addPack(transfer, { ...request, filter: NO_FILES });
    if (isFirst && bytes <= SMALL_REPOSITORY_BYTES) await addWithSmallFiles(transfer, request);
    return true;
  } catch (error) {
    if (error instanceof Refused) return false;
    throw error;
  }
}

async function addWithSmallFiles(transfer: Transfer, request: PackRequest): Promise<boolean> {
  try {
    await addPack(transfer, { ...request, filter: SMALL_FILES.filter }, SMALL_FILES.mostBytes);
    return true;
  } catch (error) {
    if (error instanceof Refused || error instanceof TooLarge) return false;
    throw error;
  }
}

/** With no `have`, since the server would leave out each file that such a commit holds. */
export async function downloadFiles(transfer: Transfer, ids: string[]): Promise<void> {
  for (let start = 0; start < ids.length; start += WANTS_PER_REQUEST)
    await addPack(transfer, { wants: ids.slice(start, start + WANTS_PER_REQUEST), haves: [] });
}

/** For a server that offers filters, and then sends no file by its id. */
export async function downloadAllFiles(transfer: Transfer, sha: string): Promise<void> {
  await addPack(transfer, { wants: [sha], depth: 1, haves: [] });
}

/** The commit and its nearest ancestors. False where the server refuses them, or they are too large. */
export async function downloadHistory(transfer: Transfer, listing: Listing, sha: string): Promise<boolean> {
  for (const extent of offersFilters(listing) ? [ONLY_COMMITS, FEW_COMMITS] : [FEW_COMMITS]) {
    try {
      await addPack(transfer, { wants: [sha], haves: [], ...extent });
      return true;
    } catch (error) {
      if (!(error instanceof Refused || error instanceof TooLarge)) throw error;
    }
  }
  return false;
}

/** By default Git over SSH sends only what a reference points at, so an older commit has to come with history. */
async function searchHistory(transfer: Transfer, listing: Listing, sha: string): Promise<void> {
  if (listing.capabilities.has('allow-reachable-sha1-in-want')) throw new NoSuchCommit(sha);
  const wants = branchesAndTags(listing);
  let before = 0;
  for (const depth of wants.length > 0 ? SEARCH_DEPTHS : []) {
    const { objects } = await addPack(transfer, { wants, depth, haves: [] });
    if (transfer.store.packs.has(sha)) return;
    if (objects === before) break;
    before = objects;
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
