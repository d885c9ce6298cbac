import { readdirSync, readFileSync } from 'node:fs';

function readProcess(pid: string) {
  try {
    const [, name, state, parent] = /\((.*)\) (\S) (\d+)/s.exec(readFileSync(`/proc/${pid}/stat`, 'utf8'));
    return state === 'Z' ? [] : { pid: Number(pid), parent: Number(parent), name };
  } catch (error) {
    // It ended meanwhile.
    if (['ENOENT', 'ESRCH'].includes(error.code)) return [];
    throw error;
  }
}

const processTable = () =>
  readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap(readProcess);

/** Notes the children that a process has now. The result names those of them that still run. */
export function childrenOf(parent: number): () => string[] {
  const pids = new Set(processTable().flatMap((entry) => (entry.parent === parent ? entry.pid : [])));
  return () => processTable().flatMap(({ pid, name }) => (pids.has(pid) ? name : []));
}
