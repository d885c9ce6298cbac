import { mkdir, readdir } from 'node:fs/promises';
import path from 'node:path';
import { output, run } from '../processes/processes.ts';

/** Unpacks packages, and what they depend on, into a folder. It needs no root, and changes nothing elsewhere. */
export interface PackageManager {
  program: string;
  /** The field of a Release that names its packages. */
  packages: 'conda' | 'apt';
  unpack(
    packages: string[],
    folders: { target: string; cache: string },
    env: NodeJS.ProcessEnv,
  ): Promise<void>;
}

function conda(program: string): PackageManager {
  return {
    program,
    packages: 'conda',
    async unpack(packages, { target, cache }, env) {
      const args = [
        'create',
        '--yes',
        '--quiet',
        '--prefix',
        target,
        '--override-channels',
        '-c',
        'conda-forge',
      ];
      // With a package cache of its own, it shares nothing with another installation under way.
      const own = { CONDA_PKGS_DIRS: cache, CONDA_REGISTER_ENVS: 'false' };
      await output(program, [...args, ...packages], { env: { ...env, ...own } });
    },
  };
}

const apt: PackageManager = {
  program: 'apt-get',
  packages: 'apt',
  async unpack(packages, { target, cache }, env) {
    const [lists, archives] = [path.join(cache, 'lists'), path.join(target, 'archives')];
    for (const folder of [lists, archives]) await mkdir(path.join(folder, 'partial'), { recursive: true });
    const settings = [
      `Dir::State::Lists=${lists}`,
      `Dir::Cache=${cache}`,
      `Dir::Cache::Archives=${archives}`,
      'Debug::NoLocking=true',
    ].flatMap((setting) => ['-o', setting]);
    // It fails if any source does. Whether the others suffice shows in the next step.
    await run('apt-get', [...settings, 'update'], { env });

    const names = [];
    for (const choices of packages) {
      const known = await output('apt-cache', [...settings, 'madison', ...choices.split('|')], { env });
      const name = /\S+/.exec(known)?.[0];
      if (!name) throw new Error(`apt knows no package ${choices}`);
      names.push(name);
    }
    const flags = ['--download-only', '--reinstall', '--no-install-recommends', '--yes'];
    await output('apt-get', [...settings, 'install', ...flags, ...names], { env });
    for (const file of (await readdir(archives)).filter((name) => name.endsWith('.deb')))
      await output('dpkg-deb', ['--extract', path.join(archives, file), target], { env });
  },
};

export const PACKAGE_MANAGERS = [conda('micromamba'), conda('mamba'), conda('conda'), apt];
