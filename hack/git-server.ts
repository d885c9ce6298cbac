import { spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import http, { type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import https from 'node:https';
import { devNull } from 'node:os';
import path from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { loopbackCertificate } from './certificate.ts';
import { output, shellQuoted, temporaryFolder } from './processes/processes.ts';

/** Contents by path. Null deletes a file or a folder. */
export type Files = Record<string, string | Buffer | null>;

export interface Repository {
  url: string;
  /** A working copy on branch main, whose `origin` is `bareDir`. */
  dir: string;
  /** The repository that is served. */
  bareDir: string;
  /** `user:password` that requests must carry, if any. May be changed at any time. */
  auth: string | undefined;
  /** Whether the server offers to leave files out, as GitHub does. It does at first, and this may be changed too. */
  filters: boolean;
  /** Commits in the working copy, force-pushes its branch and returns the SHA. */
  commit(files: Files, message?: string): Promise<string>;
  /** Runs git in the working copy and returns its trimmed output. Tags and the like need a `push origin`. */
  git(...args: string[]): Promise<string>;
}

interface GitRequest {
  method: string;
  /** With the query: `/app.git/info/refs?service=git-upload-pack`. */
  url: string;
  repository: string | undefined;
  headers: IncomingHttpHeaders;
  /** What a fetch asks for. Empty for any other request, whose body an interceptor may read itself. */
  body: Promise<Buffer>;
  /** Set once Git, or the check of credentials, has answered. */
  status?: number;
  /** Size of the body that Git has produced so far. */
  bytes: number;
}

export interface Exchange {
  request: GitRequest;
  /** For an answer of the interceptor's own: a redirect, a login page. */
  response: ServerResponse;
  /** Answers as usual. `alter` may change or delay the body, and cuts the connection if it throws. */
  serve: (alter?: (body: AsyncIterable<Buffer>) => AsyncIterable<Buffer>) => Promise<void>;
}

export interface GitServer {
  url: string;
  /** With `tls`, the certificate to trust, as PEM. */
  ca: string | undefined;
  requests: GitRequest[];
  /** While set, it gets every request. One that it neither serves nor answers hangs. */
  intercept: ((exchange: Exchange) => unknown) | undefined;
  /** The repository is empty until its first commit. Its URL works with and without `.git`. */
  createRepository(name: string, options?: { auth?: string }): Promise<Repository>;
  stop(): Promise<void>;
}

const FETCH = '/git-upload-pack';
const ROUTE = /^\/(.+?)(?:\.git)?\/(?:info\/refs\?service=)?git-((?:upload|receive)-pack)$/;
const MAIN = 'refs/heads/main';
const GIT_SETTINGS = Object.entries({
  'user.name': 'gittrack',
  'user.email': 'gittrack@example.com',
  'core.fsync': 'none',
  'core.excludesFile': devNull,
  'core.attributesFile': devNull,
  'gc.auto': '0',
  'maintenance.auto': 'false',
  'receive.autoGc': 'false',
  'uploadpack.allowAnySHA1InWant': 'true',
});

/** An environment in which git sees neither the user's configuration nor the repository of a calling hook. */
export function gitEnvironment(more: Record<string, string> = {}): NodeJS.ProcessEnv {
  const settings = [...GIT_SETTINGS, ...Object.entries(more)];
  const env: NodeJS.ProcessEnv = {
    PATH: process.env.PATH,
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_CONFIG_GLOBAL: devNull,
    GIT_TERMINAL_PROMPT: '0',
    GIT_CONFIG_COUNT: String(settings.length),
  };
  settings.forEach(([key, value], index) => {
    env[`GIT_CONFIG_KEY_${index}`] = key;
    env[`GIT_CONFIG_VALUE_${index}`] = value;
  });
  return env;
}

async function runGit(cwd: string, args: string[]): Promise<string> {
  return (await output('git', args, { cwd, env: gitEnvironment() })).trim();
}

/** Through one shell, which starts a process for much less than Node does. Returns the output of them all. */
async function runGitCommands(cwd: string, commands: string[][]): Promise<string> {
  const script = commands.map((args) => `git ${args.map(shellQuoted).join(' ')}`).join(' && ');
  return (await output('sh', ['-c', script], { cwd, env: gitEnvironment() })).trim();
}

/** Synchronous, because that is several times faster for thousands of small files. */
function writeFiles(dir: string, files: Files): void {
  const entries = Object.entries(files).map(([name, content]) => ({ file: path.join(dir, name), content }));
  for (const { file, content } of entries) {
    if (!file.startsWith(dir + path.sep)) throw new Error(`${file} is outside the repository`);
    if (content === null) rmSync(file, { recursive: true, force: true });
  }
  for (const { file, content } of entries) {
    if (content === null) continue;
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(file, content);
  }
}

/** What `git init` writes, without its processes: the tests make thousands of repositories. */
function initGitFolder(folder: string, config: string): void {
  for (const part of ['objects/info', 'objects/pack', 'refs/heads', 'refs/tags'])
    mkdirSync(path.join(folder, part), { recursive: true });
  writeFiles(folder, { HEAD: `ref: ${MAIN}\n`, config });
}

/** What a force-push of main leaves on the server, if all objects are loose. A push runs six processes. */
function linkMain(gitDir: string, bareDir: string): string {
  for (const file of readdirSync(path.join(gitDir, 'objects'), { recursive: true, encoding: 'utf8' })) {
    const target = path.join(bareDir, 'objects', file);
    if (existsSync(target)) continue;
    if (file.includes('/')) linkSync(path.join(gitDir, 'objects', file), target);
    else mkdirSync(target);
  }
  const revision = readFileSync(path.join(gitDir, MAIN), 'utf8');
  writeFileSync(path.join(bareDir, `${MAIN}.lock`), revision);
  renameSync(path.join(bareDir, `${MAIN}.lock`), path.join(bareDir, MAIN));
  return revision.trim();
}

function initRepository(root: string, name: string, url: string): Repository {
  const bareDir = path.join(root, 'served', `${name}.git`);
  const dir = path.join(root, 'work', name);
  /** Whether the working copy has only main, and only loose objects. */
  let isPlain = true;
  function git(...args: string[]) {
    isPlain = false;
    return runGit(dir, args);
  }
  initGitFolder(bareDir, '[core]\nbare = true\n');
  initGitFolder(
    path.join(dir, '.git'),
    `[remote "origin"]\nurl = ${JSON.stringify(bareDir)}\nfetch = +refs/heads/*:refs/remotes/origin/*\n`,
  );
  async function commit(files: Files, message = 'Update manifests') {
    writeFiles(dir, files);
    // Above the threshold, git writes one pack in place of a file for each object.
    const bulk = Object.keys(files).length > 100 ? ['-c', 'core.bigFileThreshold=1'] : [];
    const commands = [
      [...bulk, 'add', '--all', '--force'],
      ['commit', '--quiet', '--allow-empty', '--message', message],
    ];
    isPlain &&= bulk.length === 0;
    if (!isPlain)
      return runGitCommands(dir, [
        ...commands,
        ['push', '--quiet', '--force', 'origin', 'HEAD'],
        ['rev-parse', 'HEAD'],
      ]);
    await runGitCommands(dir, commands);
    return linkMain(path.join(dir, '.git'), bareDir);
  }
  return { url, dir, bareDir, auth: undefined, filters: true, commit, git };
}

/** The body of a reply. A list of references begins with the name of its service. */
async function* replyBody(reply: AsyncIterable<Buffer>, request: GitRequest, service: string) {
  const title = `# service=git-${service}\n`;
  const length = (title.length + 4).toString(16).padStart(4, '0');
  let start = Buffer.from(request.method === 'GET' ? `${length}${title}0000` : '');
  for await (const chunk of reply) {
    request.bytes += start.length + chunk.length;
    yield Buffer.concat([start, chunk]);
    start = Buffer.alloc(0);
  }
}

/** As `git http-backend` runs it, which would cost two more processes for each request. */
function runService(service: string, { method, headers }: GitRequest, { bareDir, filters }: Repository) {
  const args = [service, '--stateless-rpc', ...(method === 'GET' ? ['--advertise-refs'] : []), bareDir];
  const backend = spawn('git', args, {
    stdio: ['pipe', 'pipe', 'ignore'],
    env: {
      ...gitEnvironment({ 'uploadpack.allowFilter': String(filters) }),
      GIT_PROTOCOL: headers['git-protocol']?.toString(),
    },
  });
  backend.on('error', (error) => backend.stdout.destroy(error));
  return backend;
}

/** Serves repositories on loopback by Git's smart HTTP protocol, for fetches and pushes. */
export async function startGitServer(options: { tls?: boolean } = {}): Promise<GitServer> {
  const folder = temporaryFolder('git');
  const root = folder.path;
  const repositories = new Map<string, Repository>();
  const certificate = options.tls ? loopbackCertificate() : undefined;
  const listener = certificate ? https.createServer(certificate, handle) : http.createServer(handle);
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  const address = listener.address();
  if (address === null || typeof address === 'string') throw new Error('The Git server has no port');

  function handle(incoming: IncomingMessage, response: ServerResponse) {
    const { method = 'GET', url: target = '/', headers } = incoming;
    const url = new URL(server.url + target);
    const [, name, service = ''] = ROUTE.exec(url.pathname + url.search) ?? [];
    const empty = Buffer.alloc(0);
    const body = url.pathname.endsWith(FETCH) ? buffer(incoming).catch(() => empty) : Promise.resolve(empty);
    const request: GitRequest = { method, url: target, repository: name, headers, body, bytes: 0 };
    server.requests.push(request);

    async function serve(alter = (body: AsyncIterable<Buffer>) => body) {
      const repository = repositories.get(name ?? '');
      const { auth } = repository ?? {};
      const allowed = !auth || headers.authorization === `Basic ${Buffer.from(auth).toString('base64')}`;
      if (!repository || !allowed) {
        request.status = repository ? 401 : 404;
        response.writeHead(request.status, repository && { 'WWW-Authenticate': 'Basic realm="git"' }).end();
        return;
      }
      const input = url.pathname.endsWith(FETCH) ? Readable.from([await body]) : incoming;
      const backend = runService(service, request, repository);
      const plain: Readable = headers['content-encoding'] === 'gzip' ? input.pipe(createGunzip()) : input;
      // The backend may answer, and exit, without reading its input.
      plain
        .on('error', () => backend.kill())
        .pipe(backend.stdin)
        .on('error', () => plain.resume());
      request.status = 200;
      const type = method === 'GET' ? 'advertisement' : 'result';
      response.setHeader('content-type', `application/x-git-${service}-${type}`);
      try {
        await pipeline(alter(replyBody(backend.stdout, request, service)), response);
      } catch {
        // The client left or the interceptor threw. Either way the connection is closed.
        backend.stdin.destroy();
        backend.stdout.destroy();
        backend.kill();
      }
    }
    if (server.intercept) server.intercept({ request, response, serve });
    else void serve();
  }

  const server: GitServer = {
    url: `${certificate ? 'https' : 'http'}://127.0.0.1:${address.port}`,
    ca: certificate?.cert,
    requests: [],
    intercept: undefined,
    createRepository(name, { auth } = {}) {
      if (repositories.has(name)) throw new Error(`Repository ${name} exists already`);
      const repository = initRepository(root, name, `${server.url}/${name}.git`);
      repository.auth = auth;
      repositories.set(name, repository);
      return Promise.resolve(repository);
    },
    async stop() {
      listener.close();
      listener.closeAllConnections();
      await folder.remove();
    },
  };
  return server;
}
