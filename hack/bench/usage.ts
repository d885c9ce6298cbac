// What a process uses, from Linux's /proc.
import { readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import path from 'node:path';

const TICKS_PER_SECOND = 100;
const SAMPLE_MS = 25;

export function memoryMb(pid: number, which: 'peak' | 'now'): number {
  const pattern = which === 'peak' ? /VmHWM:\s*(\d+)/ : /VmRSS:\s*(\d+)/;
  return (Number(pattern.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) * 1024) / 1e6;
}

/** The resident sets of a process and its children, added up. */
function familyMb(pid: number): number {
  const orNothing = (read: () => number) => {
    try {
      return read() || 0;
    } catch {
      // It has ended since it was listed.
      return 0;
    }
  };
  const childrenOf = (thread: string) =>
    (readFileSync(`/proc/${pid}/task/${thread}/children`, 'utf8').match(/\d+/g) ?? []).map(Number);
  // Between fork and exec, a child shows all of its parent's pages as its own.
  const own = readlinkSync(`/proc/${pid}/exe`);
  const sizeOf = (child: number) => (readlinkSync(`/proc/${child}/exe`) === own ? 0 : memoryMb(child, 'now'));
  const ofThread = (thread: string) =>
    childrenOf(thread).reduce((sum, child) => sum + orNothing(() => sizeOf(child)), 0);
  return readdirSync(`/proc/${pid}/task`).reduce(
    (sum, thread) => sum + orNothing(() => ofThread(thread)),
    memoryMb(pid, 'now'),
  );
}

/** The most memory that the processes and their children were seen to have together during `work`. */
export async function familyPeakMb(pids: number | number[], work: () => Promise<void>): Promise<number> {
  let peak = 0;
  const sample = () => [pids].flat().reduce((sum, pid) => sum + familyMb(pid), 0);
  const timer = setInterval(() => (peak = Math.max(peak, sample())), SAMPLE_MS);
  await work().finally(() => clearInterval(timer));
  return peak;
}

/** @param whose `children` counts those that have ended. */
export function cpuSeconds(pid: number, whose: 'own' | 'children' = 'own'): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8')
    .replace(/^.*\) /s, '')
    .split(' ');
  const user = whose === 'own' ? 11 : 13;
  return (Number(fields[user]) + Number(fields[user + 1])) / TICKS_PER_SECOND;
}

/** The size of the clones under a controller's temporary folder. */
export function clonesMb(folder: string): number {
  const clones = readdirSync(folder).filter((name) => name.startsWith('gittrack-clones-'));
  const files = clones.flatMap((name) =>
    readdirSync(path.join(folder, name), { recursive: true, encoding: 'utf8' }).map((file) =>
      path.join(folder, name, file),
    ),
  );
  return files.reduce((sum, file) => sum + (statSync(file, { throwIfNoEntry: false })?.size ?? 0), 0) / 1e6;
}
