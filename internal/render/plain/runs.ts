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

function runAt(all: readonly TreeEntry[], start: number, first: TreeEntry): Run {
  const earlier = earlierRuns.get(first);
  if (earlier?.entries.every((entry, at) => entry === all[start + at])) return earlier;
  const entries: TreeEntry[] = [];
  let isEnded = false;
  for (let entry; !isEnded && (entry = all[start + entries.length]); isEnded = endsRun(entry))
    entries.push(entry);
  const run = { entries, id: digest(JSON.stringify(entries)) };
  // The last run of a folder may go on in the next commit.
  if (isEnded) earlierRuns.set(first, run);
  return run;
}

export function runsOf(all: readonly TreeEntry[]): Run[] {
  const runs: Run[] = [];
  for (let start = 0, first; (first = all[start]);) {
    const run = runAt(all, start, first);
    runs.push(run);
    start += run.entries.length;
  }
  return runs;
}
