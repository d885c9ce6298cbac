import { existsSync } from 'node:fs';
import { mkdir, realpath, rename } from 'node:fs/promises';
import { homedir } from 'node:os';
import path from 'node:path';
import { digest, messageOf } from '../../internal/text.ts';
import { output, temporaryFolder } from '../processes.ts';
import { download, type Progress } from './download.ts';
import { RELEASES, type Release, type Tool } from './releases.ts';

interface ToolOptions {
  progress?: Progress;
  env?: NodeJS.ProcessEnv;
  releases?: Record<Tool, Release>;
}

interface Installation extends Required<ToolOptions> {
  cache: string;
  /** On the file system of the cache, so that a program enters it whole, by a rename. */
  staging: string;
}

const lacking = (folder: string, tools: readonly Tool[]) =>
  tools.filter((tool) => !existsSync(path.join(folder, tool)));

/**
 * A folder that holds `tools`: the one named in GITTRACK_BINARIES, or else a cache that is filled
 * from conda-forge or, failing that, from the projects' own downloads.
 */
export async function toolsFolder(tools: readonly Tool[], options: ToolOptions = {}): Promise<string> {
  const { env = process.env, releases = RELEASES, progress = console.error } = options;
  if (env.GITTRACK_BINARIES) {
    const folder = path.resolve(env.GITTRACK_BINARIES);
    const missing = lacking(folder, tools).join(', ');
    if (!missing) return folder;
    throw new Error(`GITTRACK_BINARIES is ${folder}, which lacks ${missing}. Complete it, or unset it.`);
  }

  const pins = digest(JSON.stringify(Object.values(releases).map(({ conda, url }) => [conda, url])));
  const caches = env.XDG_CACHE_HOME || path.join(homedir(), '.cache');
  const cache = path.join(caches, 'gittrack', `tools-${pins.slice(0, 8)}`);
  if (lacking(cache, tools).length === 0) return cache;

  await mkdir(cache, { recursive: true });
  const staging = temporaryFolder('staging', path.dirname(cache));
  const installation = { env, releases, progress, cache, staging: staging.path };
  try {
    for (const manager of ['micromamba', 'mamba', 'conda']) {
      await installFromConda(manager, lacking(cache, tools), installation);
    }
    for (const tool of lacking(cache, tools)) await installFromRelease(tool, installation);
  } finally {
    await staging.remove();
  }
  progress(`Installed in ${cache}`);
  return cache;
}

async function admit(tool: Tool, program: string, { cache, staging, releases }: Installation): Promise<void> {
  // It runs away from conda's libraries, as it will from the cache.
  const candidate = path.join(staging, tool);
  await rename(await realpath(program), candidate);
  await output(candidate, releases[tool].versionArgs);
  await rename(candidate, path.join(cache, tool));
}

async function installFromConda(manager: string, tools: Tool[], installation: Installation): Promise<void> {
  const { env, releases, progress, staging } = installation;
  const onPath = env.PATH?.split(path.delimiter).some((folder) => existsSync(path.join(folder, manager)));
  if (tools.length === 0 || !onPath) return;

  const packages = [...new Set(tools.map((tool) => releases[tool].conda))];
  const prefix = path.join(staging, manager);
  const args = ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '-c', 'conda-forge'];
  // With a package cache of its own, it shares nothing with another installation under way.
  const own = { CONDA_PKGS_DIRS: path.join(staging, 'packages'), CONDA_REGISTER_ENVS: 'false' };
  progress(`Installing from conda-forge with ${manager} (only this once):\n  ${packages.join('\n  ')}`);
  const ticker = setInterval(() => progress('  still installing…'), 10_000);
  try {
    await output(manager, [...args, ...packages], { env: { ...env, ...own } });
    for (const tool of tools) await admit(tool, path.join(prefix, 'bin', tool), installation);
  } catch (error) {
    progress(messageOf(error));
  } finally {
    clearInterval(ticker);
  }
}

async function installFromRelease(tool: Tool, installation: Installation): Promise<void> {
  const { releases, progress, staging } = installation;
  const advice = 'Install micromamba, or name a folder that holds the programs in GITTRACK_BINARIES.';
  if (process.platform !== 'linux' && /^(etcd|kube-)/.test(tool)) {
    throw new Error(`Kubernetes publishes its servers for Linux only. ${advice}`);
  }
  try {
    const folder = path.join(staging, `${tool}-download`);
    await mkdir(folder);
    await admit(tool, await download(releases[tool], folder, progress), installation);
  } catch (error) {
    throw new Error(`Could not install ${tool}: ${messageOf(error)}. ${advice}`, { cause: error });
  }
}
