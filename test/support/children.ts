import { execFileSync } from 'node:child_process';

function processTable() {
  return execFileSync('ps', ['-A', '-o', 'pid=,ppid=,stat=,comm='], { encoding: 'utf8' })
    .trim()
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , state]) => !state.startsWith('Z'))
    .map(([pid, parent, , name]) => ({ pid: Number(pid), parent: Number(parent), name }));
}

/** Notes the children that a process has now. The result names those of them that still run. */
export function childrenOf(parent: number): () => string[] {
  const pids = new Set(processTable().flatMap((entry) => (entry.parent === parent ? entry.pid : [])));
  return () => processTable().flatMap(({ pid, name }) => (pids.has(pid) ? name : []));
}
