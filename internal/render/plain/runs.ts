// A large folder is reused in runs of entries, so that one change to it costs about as much as in a small one.
import { digest } from '../../text.ts';
import type { TreeEntry } from '../types.ts';

/** On average. */
export const RUN_LENGTH = 64;

interface Run {
  entries: readonly TreeEntry[];
  /** Equal for runs with equal entries. */
  id: string;
}

/** By their first entry. A Git tree gives the very same objects for most of what has not changed. */
const earlierRuns = new WeakMap<TreeEntry, Run>();

/** The names decide where a run ends, so a new file shifts no other run. */
function endsRun({ name }: TreeEntry): boolean {
  let hash = 0;
  for (let at = 0; at < name.length; at++) hash = Math.imul(hash ^ name.charCodeAt(at), 0x9e3779b1);
  return hash >>> 0 < 2 ** 32 / RUN_LENGTH;
}

export function runsOf(all: readonly TreeEntry[]): Run[] {
  const runs: Run[] = [];
  let start = 0;
  all.forEach((last, at) => {
    if (!endsRun(last) && at < all.length - 1) return;
    const entries = all.slice(start, (start = at + 1));
    const first = entries[0] ?? last;
    const earlier = earlierRuns.get(first);
    const isSame =
      earlier?.entries.length === entries.length &&
      earlier.entries.every((entry, index) => entry === entries[index]);
    const run = isSame ? earlier : { entries, id: digest(JSON.stringify(entries)) };
    earlierRuns.set(first, run);
    runs.push(run);
  });
  return runs;
}
