// A real Gitea on loopback, with one user. It ends with its test.
import { execFile, spawn } from 'node:child_process';
import { chownSync, copyFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { onTestFailed, onTestFinished } from 'vitest';
import { eventually } from '../../hack/eventually.ts';
import { reservePort } from '../../hack/processes/ports.ts';
import { findOnPath, output, temporaryFolder, terminate, tether } from '../../hack/processes/processes.ts';

export const GITEA_USER = 'ada';

const settings = (folder: string, port: number, user: string, more: string) => `
RUN_USER = ${user}
WORK_PATH = ${folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[oauth2]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
${more}
`;

/** Gitea refuses to run as root. Root gives it to `nobody`, with a copy of the program, whose cache that may not read. */
async function accountFor(folder: string) {
  const installed = findOnPath('gitea');
  if (!installed) throw new Error('gitea could not be fetched, and is not on the PATH');
  if (process.getuid() !== 0) return { program: installed, user: (await output('id', ['-un'])).trim() };
  const [uid, gid] = await Promise.all(
    ['-u', '-g'].map(async (id) => Number(await output('id', [id, 'nobody']))),
  );
  const program = path.join(folder, 'gitea');
  copyFileSync(installed, program);
  chownSync(folder, uid, gid);
  return { program, user: 'nobody', uid, gid };
}

/** @param more Further sections of app.ini. */
export async function startGitea(more = '') {
  const [folder, port] = [temporaryFolder('gitea'), await reservePort()];
  const { program, user, uid, gid } = await accountFor(folder.path);
  const config = path.join(folder.path, 'app.ini');
  writeFileSync(config, settings(folder.path, port.number, user, more));
  if (uid) chownSync(config, uid, gid);
  const env = { PATH: process.env.PATH, HOME: folder.path, USER: user, GITEA_WORK_DIR: folder.path };
  const options = { uid, gid, env, cwd: folder.path };

  const server = tether(spawn(program, ['web', '--config', config], options));
  let log = '';
  for (const stream of [server.stdout, server.stderr]) stream.on('data', (text) => (log += text));
  onTestFailed(() => console.error(`Log of Gitea:\n${log}`));
  onTestFinished(async () => {
    await terminate(server, 'SIGKILL');
    port.release();
    await folder.remove();
  });
  const url = `http://127.0.0.1:${port.number}`;
  const exited = new AbortController();
  server.on('exit', () => exited.abort(new Error('Gitea exited')));
  await eventually(async () => (await fetch(`${url}/api/v1/version`)).ok, { signal: exited.signal });

  const { stdout } = await promisify(execFile)(
    program,
    ['admin', 'user', 'create', '--config', config, '--username', GITEA_USER, '--email', 'ada@example.com']
      .concat(['--random-password', '--must-change-password=false'])
      .concat([
        '--access-token',
        '--access-token-scopes',
        'write:repository,write:user,write:issue,write:organization',
      ]),
    options,
  );
  const token = /\b[\da-f]{40}\b/.exec(stdout)[0];

  async function api(route: string, body?: object, method = body ? 'POST' : 'GET') {
    const response = await fetch(`${url}/api/v1/${route}`, {
      method,
      headers: { authorization: `token ${token}`, 'content-type': 'application/json' },
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`${route}: HTTP ${response.status} ${await response.text()}`);
    return response.json();
  }
  return { url, token, api };
}
