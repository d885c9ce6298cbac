import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { output } from '../../hack/processes/processes.ts';
import { builtProgram, programEnvironment } from './program.ts';
/** A checkout to run `gittrack migrate` in, and ways to read what it wrote. */
export function migration(cluster, repository, tool: string, ...fixed: string[]) {
  const args = (more) => ['migrate', tool, '--repository', repository.url, ...fixed, ...more];
  const run = (...more) => cluster.callGittrack(args(more), { cwd: repository.dir });
  const folder = path.join(repository.dir, 'gittrack');
  return {
    folder,
    args,
    run,
    units: async (...more) => JSON.parse((await run('--dry-run', '-o', 'json', ...more)).stdout).units,
    /** By path. */
    files: () =>
      Object.fromEntries(
        readdirSync(folder, { recursive: true })
          .filter((name) => name.endsWith('.yaml'))
          .sort()
          .map((name) => [name, readFileSync(path.join(folder, name), 'utf8')]),
      ),
    /** Runs the commands that the output lists under a title. */
    async follow(stdout: string, title: string, KUBECONFIG = cluster.kubeconfig) {
      const section = stdout.slice(stdout.indexOf(`\n${title}\n`)).split('\n\n')[0];
      const commands = [...section.matchAll(/^ {2}((?:kubectl|gittrack) .*)/gm)].map(([, command]) =>
        command.replace(/^gittrack/, `node ${builtProgram()}`),
      );
      expect(commands).not.toEqual([]);
      await output('sh', ['-ec', commands.join('\n')], {
        env: programEnvironment({ KUBECONFIG, HOME: cluster.dir }),
      });
    },
  };
}
