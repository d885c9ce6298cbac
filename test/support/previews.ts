// Checkouts for `gittrack diff --base`, and what it says of them.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { gitEnvironment } from '../../hack/git-server.ts';
import { output } from '../../hack/processes/processes.ts';
import { folderWith } from './charts.ts';
import { toYaml } from './manifests.ts';
import { gitTrack } from './tracks.ts';
import { callGittrack } from './warm-program.ts';

/** Nothing listens on port 1, so a fetch fails at once. */
export const UNREACHABLE = 'http://127.0.0.1:1';
export const REPOSITORY = `${UNREACHABLE}/org/deploy.git`;

/** A GitTrack of the namespace `shop` on the folder of its name. */
export const trackOn = (name: string, spec = {}) =>
  gitTrack({ name, namespace: 'shop', repository: REPOSITORY, subPath: name, ...spec });

/** The file of a root track, and those of the tracks that it declares. */
export function treeOf(...tracks) {
  return {
    'root.yaml': toYaml(trackOn('root', { subPath: 'tracks' })),
    ...Object.fromEntries(tracks.map((track) => [`tracks/${track.metadata.name}.yaml`, toYaml(track)])),
  };
}

/** The output of `-o json`, with `actions` such as `prune ConfigMap a`, sorted. */
export function reportIn({ code, stdout, stderr }) {
  expect(stdout, stderr).not.toBe('');
  const report = JSON.parse(stdout);
  const actions = report.changes.map(({ action, kind, name }) => `${action} ${kind} ${name}`).sort();
  return { ...report, code, actions, said: stdout + stderr };
}

/** Its one commit has `files`, and its working tree `changes` too. Null removes a file or folder. */
export async function checkoutWith(files, changes = {}, origin = REPOSITORY) {
  const dir = folderWith(files);
  const git = async (...args: string[]) =>
    (await output('git', args, { cwd: dir, env: gitEnvironment() })).trim();
  const script =
    'git init -qb main --template= && git add -A && git commit -qm base && git remote add origin "$0"';
  await output('sh', ['-c', script, origin], { cwd: dir, env: gitEnvironment() });
  function write(more) {
    for (const [name, content] of Object.entries(more)) {
      const file = path.join(dir, name);
      if (content === null) rmSync(file, { recursive: true });
      else {
        mkdirSync(path.dirname(file), { recursive: true });
        writeFileSync(file, content);
      }
    }
  }
  write(changes);
  const diff = (...args: string[]) => callGittrack(['diff', '--base', 'main', ...args], { cwd: dir });
  return {
    dir,
    git,
    write,
    diff,
    report: async (...args: string[]) => reportIn(await diff(...args, '-o', 'json')),
  };
}

export const reportOn = async (files, changes, ...args: string[]) =>
  (await checkoutWith(files, changes)).report(...args);
