// Version 0 of Git's fetch protocol, which every server speaks: see gitprotocol-pack(5).
// isomorphic-git's own fetch lists the references a second time, cannot be aborted, and with `depth` downloads
// every file again.
import { hash } from 'node:crypto';
import { CorruptReply, CutOff, Refused, SourceError, Unauthorized } from '../../errors.ts';

export interface Tip {
  /** What the reference points at: a commit, or an annotated tag. */
  object: string;
  commit: string;
}

export interface Listing {
  tips: Map<string, Tip>;
  capabilities: Set<string>;
}

export interface PackRequest {
  wants: string[];
  /** How many commits of history to send. Unset where the wants are files. */
  depth?: number;
  /** Commits of which the clone has every folder, but no history. */
  haves: string[];
  /** Which files to leave out: see --filter in git-rev-list(1). */
  filter?: string;
}

export const FLUSH = '0000';
/** What `git fetch --unshallow` asks for. */
export const WHOLE_HISTORY = 0x7fffffff;

/** With `deepen`, Git leaves out the files of our `have` commits only if the pack may be thin. */
const CAPABILITIES = ['multi_ack_detailed', 'side-band-64k', 'thin-pack', 'ofs-delta', 'no-progress'];
const BAND = { pack: 1, error: 3 };

/** The payload of each packet, and undefined for a flush. */
function* packets(reply: Buffer): Generator<Buffer | undefined> {
  for (let offset = 0; offset < reply.length;) {
    const header = reply.toString('latin1', offset, offset + 4);
    if (!/^[\da-f]+$/i.test(header)) throw new CorruptReply();
    const length = parseInt(header, 16);
    if (offset + Math.max(length, 4) > reply.length) throw new CutOff();
    if (length > 0 && length < 4) throw new CorruptReply();
    yield length === 0 ? undefined : reply.subarray(offset + 4, offset + length);
    offset += Math.max(length, 4);
  }
}

function packet(line: string): string {
  return `${(line.length + 5).toString(16).padStart(4, '0')}${line}\n`;
}

export function parseListing(reply: Buffer): Listing {
  const listing: Listing = { tips: new Map(), capabilities: new Set() };
  // Over HTTP a line that names the service comes first, with a flush of its own.
  let inPreamble = false;
  for (const payload of packets(reply)) {
    if (!payload && !inPreamble) return listing;
    const [line = '', capabilities] = payload?.toString().replace(/\n$/, '').split('\0') ?? [];
    inPreamble = line.startsWith('# service=');
    if (capabilities !== undefined) listing.capabilities = new Set(capabilities.split(' '));
    if (listing.capabilities.has('object-format=sha256')) {
      throw new SourceError('the repository uses SHA-256 object ids, which are not supported');
    }
    if (payload && !inPreamble) addTip(listing.tips, line);
  }
  // A list without its end might lack the very branch or tag that was asked for.
  throw new CutOff();
}

/** Over SSH every answer starts with the list of references again. */
export function afterListing(reply: Buffer): Buffer {
  let offset = 0;
  for (const payload of packets(reply)) {
    offset += 4 + (payload?.length ?? 0);
    if (!payload) return reply.subarray(offset);
  }
  throw new CutOff();
}

function addTip(tips: Map<string, Tip>, line: string): void {
  if (line.startsWith('ERR ')) {
    throw new Unauthorized('the server refused to list the repository; check the URL and the credentials');
  }
  if (line.startsWith('shallow ') || line === 'version 1') return;
  const [, id, name, peeled] = /^([\da-f]{40}) ([^ ^]+)(\^\{\})?$/.exec(line) ?? [];
  if (id === undefined || name === undefined) throw new CorruptReply();
  const object = peeled ? tips.get(name)?.object : id;
  if (object !== undefined) tips.set(name, { object, commit: id });
}

export function packRequest(
  capabilities: Listing['capabilities'],
  { wants, depth, haves, filter }: PackRequest,
): Buffer {
  if (!capabilities.has('side-band-64k') && !capabilities.has('side-band')) {
    throw new SourceError('the server lacks the side-band capability of the Git protocol; upgrade it');
  }
  const chosen = CAPABILITIES.filter((name) => capabilities.has(name));
  if (!capabilities.has('side-band-64k')) chosen.push('side-band');
  if (filter) chosen.push('filter');
  const shallow = capabilities.has('shallow') && depth !== undefined;
  const first = wants.map((id, index) => (index === 0 ? `want ${id} ${chosen.join(' ')}` : `want ${id}`));
  if (shallow) first.push(...haves.map((id) => `shallow ${id}`), `deepen ${depth}`);
  if (filter) first.push(`filter ${filter}`);
  // A server without shallow clones would conclude from a `have` that we hold its history too.
  const second = [...(shallow ? haves : []).map((id) => `have ${id}`), 'done'];
  return Buffer.from(first.map(packet).join('') + FLUSH + second.map(packet).join(''));
}

/** The pack in the server's answer, whole and with the right checksum. It takes the answer's own memory. */
export function parsePack(reply: Buffer): Buffer {
  // Git before 2.22 hangs up without a word on a commit that it will not send.
  if (reply.length === 0) throw new Refused();
  let size = 0;
  for (const payload of packets(reply)) {
    if (!payload) {
      if (size > 0) return checked(reply.subarray(0, size));
    } else if (payload[0] === BAND.pack) {
      size += payload.copy(reply, size, 1);
    } else if (payload[0] === BAND.error) {
      throw new SourceError('the server failed while it packed the commit; see the log of the Git server');
    } else if (payload.toString('latin1', 0, 4) === 'ERR ') {
      throw new Refused();
    }
  }
  throw new CutOff();
}

function checked(pack: Buffer): Buffer {
  const intact =
    pack.length >= 32 && hash('sha1', pack.subarray(0, -20), 'buffer').equals(pack.subarray(-20));
  if (!intact) throw new CorruptReply();
  return pack;
}
