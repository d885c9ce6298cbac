// Repositories that are too large for a working copy to be quick.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { pipeline } from 'node:stream/promises';
import { gitEnvironment, type Repository } from '../../git-server.ts';
import type { Rig } from '../rig.ts';

export type Contents = Iterable<[path: string, content: string | Buffer]>;

/** Adds a commit to main on the server. The working copy knows nothing of it. */
export async function commitOnServer({ bareDir }: Repository, ...groups: Contents[]): Promise<void> {
  // A server keeps large files packed. Loose, they would be compared and compressed again for each download.
  const env = gitEnvironment({ 'core.compression': '0', 'fastimport.unpackLimit': '8' });
  const git = spawn('git', ['fast-import', '--quiet', '--depth=0'], {
    cwd: bareDir,
    env,
    stdio: ['pipe', 'ignore', 'inherit'],
  });
  const ended = once(git, 'exit');
  function* commands() {
    yield 'commit refs/heads/main\ncommitter gittrack <gittrack@example.com> 1700000000 +0000\ndata 0\nfrom refs/heads/main^0\n';
    for (const files of groups)
      for (const [path, content] of files)
        yield* [`M 644 inline ${path}\ndata ${Buffer.byteLength(content)}\n`, content];
  }
  await pipeline(commands, git.stdin);
  await ended;
  if (git.exitCode !== 0) throw new Error('git fast-import failed');
}

export function* generated(count: number, file: (index: number) => [string, string | Buffer]): Contents {
  for (let index = 0; index < count; index++) yield file(index);
}

/** The megabytes that the Git server sends from now on. */
export function downloadedMb({ git }: Rig): () => number {
  const from = git.requests.length;
  return () => git.requests.slice(from).reduce((sum, { bytes }) => sum + bytes, 0) / 1e6;
}
