import type { TreeEntry } from '../../../render/types.ts';
import { printable, truncate } from '../../../text.ts';
import { CorruptReply } from '../../errors.ts';
import type { Commit } from '../../remote.ts';

const ENTRY_TYPES = new Map<number, TreeEntry['type']>([
  [0o04, 'directory'],
  [0o10, 'file'],
  [0o12, 'symlink'],
  [0o16, 'submodule'],
]);

export interface StoredCommit {
  commit: Commit;
  tree: string;
  parents: string[];
}

export function parseCommit(sha: string, content: Buffer): StoredCommit {
  const text = content.toString();
  const [header = ''] = text.split('\n\n', 1);
  const tree = /^tree ([\da-f]{40})\n/.exec(header)?.[1];
  if (tree === undefined) throw new CorruptReply();
  const [subject = ''] = text.slice(header.length).trimStart().split('\n', 1);
  const author = /^author ([^<\n]*)/m.exec(header)?.[1] ?? '';
  const seconds = /^committer [^>\n]*> (\d{1,12}) /m.exec(header)?.[1] ?? 0;
  const short = (line: string) => truncate(printable(line.trim()), 200);
  return {
    tree,
    parents: header.match(/(?<=^parent )[\da-f]{40}$/gm) ?? [],
    commit: { sha, subject: short(subject), author: short(author), time: Number(seconds) * 1000 },
  };
}

/** About 25,000 entries, of all clones together. Each time it is reached, the pieces that were not used are forgotten. */
const REMEMBERED_BYTES = 2 ** 20;
const LARGE_FOLDER_BYTES = 8192;

/** The entries of pieces of large folders, by their bytes. A commit that changes one file leaves the other pieces. */
let pieces = { recent: new Map<string, TreeEntry[]>(), older: new Map<string, TreeEntry[]>(), bytes: 0 };

/** Each entry is an octal mode, a space, a name, a zero byte and 20 bytes of id. */
export function parseTree(content: Buffer): TreeEntry[] {
  if (content.length < LARGE_FOLDER_BYTES) return parseEntries(content);
  const entries: TreeEntry[] = [];
  for (let start = 0, end = 0; start < content.length;) {
    while (end < content.length && content[end] !== 0) end++;
    end += 21;
    // One id in 64 ends a piece, wherever it stands.
    if ((content[end - 1] ?? 0) >= 4 && end < content.length) continue;
    for (const entry of parsePiece(content.subarray(start, (start = end)))) entries.push(entry);
  }
  return entries;
}

function parsePiece(piece: Buffer): TreeEntry[] {
  const key = piece.toString('latin1');
  const recent = pieces.recent.get(key);
  if (recent) return recent;
  const entries = pieces.older.get(key) ?? parseEntries(piece);
  if (pieces.bytes > REMEMBERED_BYTES) pieces = { recent: new Map(), older: pieces.recent, bytes: 0 };
  pieces.recent.set(key, entries);
  pieces.bytes += piece.length;
  return entries;
}

function parseEntries(content: Buffer): TreeEntry[] {
  const entries: TreeEntry[] = [];
  for (let offset = 0; offset < content.length;) {
    const space = content.indexOf(0x20, offset);
    const end = content.indexOf(0, offset);
    const type = ENTRY_TYPES.get(parseInt(content.toString('latin1', offset, space), 8) >> 12);
    if (type === undefined || end < space || end + 21 > content.length) throw new CorruptReply();
    const name = content.toString('utf8', space + 1, end);
    offset = end + 21;
    // Git itself refuses to check these out, and a renderer may write the tree to disk.
    if (/^\.{0,2}$|\//.test(name)) continue;
    entries.push({ name, type, id: content.toString('hex', end + 1, offset) });
  }
  return entries;
}
