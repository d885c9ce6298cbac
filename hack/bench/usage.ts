// What a process uses, from Linux's /proc.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';

const TICKS_PER_SECOND = 100;

export function memoryMb(pid: number, which: 'peak' | 'now'): number {
  const pattern = which === 'peak' ? /VmHWM:\s*(\d+)/ : /VmRSS:\s*(\d+)/;
  return (Number(pattern.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) * 1024) / 1e6;
}

export function cpuSeconds(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8')
    .replace(/^.*\) /s, '')
    .split(' ');
  return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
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
