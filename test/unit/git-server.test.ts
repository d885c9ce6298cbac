import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { gitEnvironment, startGitServer } from '../../hack/git-server.ts';

const REFS = '/info/refs?service=git-upload-pack';

async function setUp(options?) {
  const server = await startGitServer(options);
  const dir = mkdtempSync(path.join(tmpdir(), 'gittrack-test-'));
  onTestFinished(async () => {
    await server.stop();
    rmSync(dir, { recursive: true });
  });
  const git = (...args) => promisify(execFile)('git', args, { cwd: dir, env: gitEnvironment() });
  const repository = await server.createRepository('org/app');
  await repository.commit({ 'a.yaml': 'a', 'sub/b.yaml': 'b' });
  return { server, repository, dir, git };
}

test('git clones what was committed, with or without .git, and can push', async () => {
  const { server, repository, dir, git } = await setUp();
  const many = Object.fromEntries(Array.from({ length: 500 }, (_, i) => [`many/${i}.yaml`, `n: ${i}`]));
  const sha = await repository.commit({ ...many, 'a.yaml': Buffer.from('new'), sub: null });
  await git('clone', repository.url.replace(/\.git$/, ''), '.');
  expect((await git('rev-parse', 'HEAD')).stdout.trim()).toBe(sha);
  expect(readdirSync(dir).sort()).toEqual(['.git', 'a.yaml', 'many']);
  expect(readFileSync(path.join(dir, 'many/499.yaml'), 'utf8')).toBe('n: 499');
  expect(server.requests[0]).toMatchObject({ method: 'GET', repository: 'org/app', status: 200 });
  await git('push', 'origin', 'HEAD:other');
  expect(await repository.git('ls-remote', 'origin', 'other')).toContain(sha);
});

test('a private repository needs its password, and an unknown one is not found', async () => {
  const { server, repository } = await setUp();
  repository.auth = 'user:pass:word';
  const status = async (url, auth) =>
    (await fetch(url + REFS, { headers: { authorization: `Basic ${btoa(auth)}` } })).status;
  expect(await status(repository.url, 'user:wrong')).toBe(401);
  expect(await status(repository.url, 'user:pass:word')).toBe(200);
  expect(await status(`${server.url}/other.git`, '')).toBe(404);
});

test('with TLS, only a client that trusts the certificate connects', async () => {
  const { server, repository, dir, git } = await setUp({ tls: true });
  writeFileSync(path.join(dir, 'ca.crt'), server.ca);
  await expect(git('ls-remote', repository.url)).rejects.toThrow(/certificate/);
  expect((await git('-c', 'http.sslCAInfo=ca.crt', 'ls-remote', repository.url)).stdout).toContain('main');
});

test('an interceptor can hang, redirect, corrupt and cut a reply', async () => {
  const { server, repository } = await setUp();
  const get = async (options?) => (await fetch(repository.url + REFS, options)).text();
  server.intercept = () => {};
  await expect(get({ signal: AbortSignal.timeout(100) })).rejects.toThrow(/timeout/);
  server.intercept = ({ response }) => response.writeHead(301, { location: '/elsewhere' }).end();
  expect((await fetch(repository.url + REFS, { redirect: 'manual' })).status).toBe(301);
  server.intercept = ({ serve }) =>
    serve(async function* (body) {
      for await (const chunk of body) yield Buffer.from(chunk.toString().toUpperCase());
    });
  expect(await get()).toContain('REFS/HEADS/MAIN');
  server.intercept = ({ serve }) =>
    serve(async function* (body) {
      yield* body;
      throw new Error('cut');
    });
  await expect(get()).rejects.toThrow();
  server.intercept = undefined;
  expect(await get()).toContain('refs/heads/main');
});
