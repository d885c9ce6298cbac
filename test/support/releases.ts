// Earlier releases, built from this repository's history, for the upgrade test.
import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, rename } from 'node:fs/promises';
import { homedir } from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { eventually } from '../../hack/eventually.ts';
import { reservePort } from '../../hack/processes/ports.ts';
import {
  isRunning,
  output,
  run,
  temporaryFolder,
  terminate,
  tether,
} from '../../hack/processes/processes.ts';
import { programEnvironment } from './program.ts';

/** Add each release here, and the upgrade test starts from it too. */
export const RELEASES = [
  { version: '0.1.0', commit: 'bacdd86711d63042bad072964a6848528dcfb1bd' },
  { version: '0.2.0', commit: '71b490b22b102db16f2cbc80776d3110bcee6413' },
];

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

async function build(commit: string, folder: string) {
  if ((await run('git', ['cat-file', '-e', `${commit}^{commit}`], { cwd: ROOT })).code !== 0) {
    throw new Error(
      `The upgrade test builds the release ${commit}, which is not in this checkout's history. ` +
        'In a shallow clone, run `git fetch --unshallow`.',
    );
  }
  await mkdir(path.dirname(folder), { recursive: true });
  // The build enters the cache whole, by a rename, so that an interrupted one is never used.
  const staging = temporaryFolder('staging', path.dirname(folder));
  try {
    const [archive, cwd] = [path.join(staging.path, 'source.tar'), path.join(staging.path, 'source')];
    await output('git', ['archive', '--prefix=source/', `--output=${archive}`, commit], { cwd: ROOT });
    await output('tar', ['-xf', archive], { cwd: staging.path });
    await output('npm', ['ci', '--include=dev', '--ignore-scripts', '--prefer-offline', '--no-audit'], {
      cwd,
    });
    await output('npm', ['run', 'build'], { cwd });
    await rename(cwd, folder).catch((error) => {
      // Another run may have been quicker.
      if (!existsSync(folder)) throw error;
    });
  } finally {
    await staging.remove();
  }
}

/** The release's program and its folder of CRDs. The first call builds it, with the packages of its own lock file. */
export async function builtRelease(commit: string) {
  const caches = process.env.XDG_CACHE_HOME || path.join(homedir(), '.cache');
  const folder = path.join(caches, 'gittrack', `release-${commit}`);
  if (!existsSync(folder)) await build(commit, folder);
  return { program: path.join(folder, 'dist/gittrack.js'), crds: path.join(folder, 'config/crds') };
}

/** Runs a release's controller, and waits until it is ready. */
export async function startRelease(cluster, program: string) {
  const ports = await Promise.all([reservePort(), reservePort()]);
  const [health, metrics] = ports.map(({ number }) => `127.0.0.1:${number}`);
  const flags = [
    `--health-probe-bind-address=${health}`,
    `--metrics-bind-address=${metrics}`,
    '--attach-fence=2s',
  ];
  const child = tether(
    spawn(process.execPath, [program, 'controller', ...flags], {
      env: programEnvironment({ KUBECONFIG: cluster.controllerKubeconfig, TMPDIR: cluster.dir }),
      stdio: ['ignore', 'ignore', 'inherit'],
    }),
  );
  child.on('close', () => ports.forEach((port) => port.release()));
  await eventually(async () => !isRunning(child) || (await fetch(`http://${health}/readyz`)).ok);
  if (!isRunning(child)) throw new Error(`${program} exited with ${child.exitCode}`);
  return { metricsUrl: `http://${metrics}/metrics`, stop: () => terminate(child, 'SIGTERM') };
}
