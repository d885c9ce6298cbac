import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { run, type RunOptions } from '../../hack/processes/processes.ts';

export function builtProgram(): string {
  const program = fileURLToPath(new URL('../../dist/gittrack.js', import.meta.url));
  if (!existsSync(program))
    throw new Error(`${program} is missing: the build failed, as printed at the start.`);
  return program;
}

/** Fewer threads and page faults make each start cheaper. A flag of V8's would void Node's own code cache. */
const BUSY_MACHINE_NODE = {
  NODE_OPTIONS: '--v8-pool-size=1',
  GLIBC_TUNABLES:
    'glibc.malloc.arena_max=1:glibc.malloc.top_pad=16777216:glibc.malloc.mmap_threshold=33554432',
};

/** Nothing of the user's: no kubeconfig, proxy, in-cluster address or colour setting. */
export function programEnvironment(env = {}) {
  const { PATH, TMPDIR, KUBECONFIG } = process.env;
  return { PATH, TMPDIR, KUBECONFIG, ...BUSY_MACHINE_NODE, ...env };
}

/** Runs the built program to its end, with no cluster, and returns `{ code, stdout, stderr }`. */
export function runGittrack(args: string[], options: RunOptions = {}) {
  return run(process.execPath, [builtProgram(), ...args], {
    ...options,
    env: programEnvironment(options.env),
  });
}
