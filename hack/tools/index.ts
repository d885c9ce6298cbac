/** Fetches the programs that the tests, the demo and the benchmark run. It needs no root. */
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, realpath, rename, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import path from 'node:path';
import { digest, messageOf } from '../../internal/text.ts';
import { findOnPath, output, temporaryFolder } from '../processes/processes.ts';
import { download, type Progress } from './download.ts';
import { PACKAGE_MANAGERS, type PackageManager } from './package-managers.ts';
import { RELEASES, type Release, type Tool } from './releases.ts';
import { launcherOf, programIn } from './unpacked.ts';

interface ToolOptions {
  progress?: Progress;
  env?: NodeJS.ProcessEnv;
  releases?: Record<Tool, Release>;
  managers?: PackageManager[];
}

interface Installation extends Required<Omit<ToolOptions, 'managers'>> {
  cache: string;
  /** On the file system of the cache, so that a program enters it whole, by a rename. */
  staging: string;
}

const lacking = (folder: string, tools: readonly Tool[]) =>
  tools.filter((tool) => !existsSync(path.join(folder, tool)));

/**
 * A folder that holds `tools`: the one named in GITTRACK_BINARIES, or else a cache that is filled
 * by a package manager or, failing that, from the projects' own downloads.
 */
export async function toolsFolder(tools: readonly Tool[], options: ToolOptions = {}): Promise<string> {
  const {
    env = process.env,
    releases = RELEASES,
    progress = console.error,
    managers = PACKAGE_MANAGERS,
  } = options;
  if (env.GITTRACK_BINARIES) {
    const folder = path.resolve(env.GITTRACK_BINARIES);
    const missing = lacking(folder, tools).join(', ');
    if (!missing) return folder;
    throw new Error(`GITTRACK_BINARIES is ${folder}, which lacks ${missing}. Complete it, or unset it.`);
  }

  const caches = env.XDG_CACHE_HOME || path.join(homedir(), '.cache');
  const cache = path.join(caches, 'gittrack', `tools-${digest(JSON.stringify(releases)).slice(0, 8)}`);
  if (lacking(cache, tools).length === 0) return cache;

  await mkdir(cache, { recursive: true });
  const staging = temporaryFolder('staging', path.dirname(cache));
  const installation = { env, releases, progress, cache, staging: staging.path };
  try {
    for (const manager of managers.filter(({ program }) => findOnPath(program, env))) {
      // Apart, because all that is unpacked for a program that needs libraries stays in the cache.
      for (const needsLibraries of [false, true]) {
        const wanted = lacking(cache, tools).filter(
          (tool) =>
            releases[tool][manager.packages] && needsLibraries === Boolean(releases[tool].needsLibraries),
        );
        if (wanted.length > 0) await installPackages(manager, wanted, installation);
      }
    }
    for (const tool of lacking(cache, tools)) await installDownload(tool, installation);
  } finally {
    await staging.remove();
  }
  progress(`Installed in ${cache}`);
  return cache;
}

async function admit(tool: Tool, program: string, { cache, staging, releases }: Installation): Promise<void> {
  // It runs away from where it was unpacked, as it will from the cache.
  const candidate = path.join(staging, tool);
  await rename(await realpath(program), candidate);
  const { checkArgs } = releases[tool];
  if (checkArgs) await output(candidate, checkArgs);
  await rename(candidate, path.join(cache, tool));
}

async function admitWithLibraries(
  tools: Tool[],
  unpacked: string,
  installation: Installation,
): Promise<void> {
  const root = await mkdtemp(path.join(installation.cache, 'packages-'));
  await rename(unpacked, root);
  for (const tool of tools) {
    const launcher = path.join(installation.staging, tool);
    await writeFile(launcher, launcherOf(root, tool), { mode: 0o755 });
    await admit(tool, launcher, installation);
  }
}

async function installPackages(manager: PackageManager, tools: Tool[], installation: Installation) {
  const { env, releases, progress, staging } = installation;
  const packages = [...new Set(tools.flatMap((tool) => releases[tool][manager.packages] ?? []))];
  const target = path.join(await mkdtemp(path.join(staging, 'unpacked-')), 'root');
  progress(`Fetching with ${manager.program} (only this once):\n  ${packages.join('\n  ')}`);
  const ticker = setInterval(() => progress('  still fetching…'), 10_000);
  try {
    await manager.unpack(packages, { target, cache: path.join(staging, manager.program) }, env);
    if (tools.some((tool) => releases[tool].needsLibraries))
      await admitWithLibraries(tools, target, installation);
    else for (const tool of tools) await admit(tool, programIn(target, tool), installation);
  } catch (error) {
    progress(messageOf(error));
  } finally {
    clearInterval(ticker);
  }
}

async function installDownload(tool: Tool, installation: Installation): Promise<void> {
  const { releases, progress, staging } = installation;
  const advice = 'Install micromamba, or name a folder that holds the programs in GITTRACK_BINARIES.';
  if (process.platform !== 'linux' && /^(etcd|kube-)/.test(tool)) {
    throw new Error(`Kubernetes publishes its servers for Linux only. ${advice}`);
  }
  const release = releases[tool].download;
  if (!release) throw new Error(`Could not install ${tool}: no package manager gave it. ${advice}`);
  try {
    const folder = path.join(staging, `${tool}-download`);
    await mkdir(folder);
    await admit(tool, await download(release, folder, progress), installation);
  } catch (error) {
    throw new Error(`Could not install ${tool}: ${messageOf(error)}. ${advice}`, { cause: error });
  }
}
