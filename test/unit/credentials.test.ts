import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { TLSSocket } from 'node:tls';
import path from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { loopbackCertificate } from '../../hack/certificate.ts';
import { eventually } from '../../hack/eventually.ts';
import { temporaryFolder } from '../../hack/processes/processes.ts';
import { Connection } from '../../internal/kube/connection/connection.ts';

// Nothing here sends a request.
const SERVER = 'https://127.0.0.1:1';
const API_VERSION = 'client.authentication.k8s.io/v1';

let folder;
beforeEach(() => {
  folder = temporaryFolder('credentials');
  vi.useFakeTimers({ toFake: ['performance', 'Date'] });
});
afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
  return folder.remove();
});

const file = (name: string) => path.join(folder.path, name);
function write(name: string, text: string) {
  writeFileSync(file(name), text, { mode: 0o700 });
  return file(name);
}

function kubeconfig(user, cluster = {}) {
  const config = {
    clusters: [{ name: 'c', cluster: { server: SERVER, ...cluster } }],
    users: [{ name: 'u', user }],
    contexts: [{ name: 'x', context: { cluster: 'c', user: 'u' } }],
    'current-context': 'x',
  };
  return write('kubeconfig', JSON.stringify(config));
}

function withPlugin(script: string, exec = {}, cluster = {}) {
  write('plugin', `#!/bin/sh\ncd "$(dirname "$0")"\necho "$KUBERNETES_EXEC_INFO" >> runs\n${script}\n`);
  const user = { exec: { apiVersion: API_VERSION, command: './plugin', interactiveMode: 'Never', ...exec } };
  return new Connection({ kubeconfig: kubeconfig(user, cluster) });
}
const answer = (status) => write('answer', JSON.stringify({ status }));
const runs = () =>
  readFileSync(file('runs'), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
const tokenOf = async (connection) => (await connection.access()).authorization;

test('a token file is read again within a minute, before the server refuses anything', async () => {
  write('token', 'first\n');
  const connection = new Connection({ kubeconfig: kubeconfig({ tokenFile: 'token' }) });
  expect(await tokenOf(connection)).toBe('Bearer first');
  write('token', 'second\n');
  vi.advanceTimersByTime(60_001);
  expect(await tokenOf(connection)).toBe('Bearer second');
});

test('a plugin runs once for concurrent calls, and again when its token expires', async () => {
  answer({ token: 'first', expirationTimestamp: new Date(Date.now() + 10_000).toISOString() });
  const connection = withPlugin('cat answer');
  const many = async () => new Set(await Promise.all(Array.from({ length: 20 }, () => tokenOf(connection))));
  expect(await many()).toEqual(new Set(['Bearer first']));
  answer({ token: 'second' });
  vi.advanceTimersByTime(9000);
  expect(await many()).toEqual(new Set(['Bearer first']));
  vi.advanceTimersByTime(1001);
  expect(await many()).toEqual(new Set(['Bearer second']));
  vi.advanceTimersByTime(86_400_000);
  await many();
  expect(runs()).toHaveLength(2);
});

test('a plugin gets its arguments and environment, and the cluster only when it asks', async () => {
  const script = `printf '{"status":{"token":"%s"}}' "$1-$REGION"`;
  const exec = { args: ['a b'], env: [{ name: 'REGION', value: 'north' }] };
  const { cert: authority } = loopbackCertificate();
  const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'prod' } }];
  const cluster = { extensions, 'certificate-authority': write('ca.crt', authority) };
  expect(await tokenOf(withPlugin(script, exec, cluster))).toBe('Bearer a b-north');
  await withPlugin(script, { ...exec, provideClusterInfo: true }, cluster).access();

  const info = {
    server: SERVER,
    'certificate-authority-data': btoa(authority),
    config: { audience: 'prod' },
  };
  expect(runs()).toEqual([
    { apiVersion: API_VERSION, kind: 'ExecCredential', spec: { interactive: false } },
    { apiVersion: API_VERSION, kind: 'ExecCredential', spec: { interactive: false, cluster: info } },
  ]);
});

test("a plugin's new client certificate gets new connections", async () => {
  const connection = withPlugin('cat answer');
  for (const { cert, key } of [loopbackCertificate(), loopbackCertificate()]) {
    answer({ clientCertificateData: cert, clientKeyData: key });
    const access = connection.access();
    const { secureContext } = (await access).route.agent.options;
    const socket = new TLSSocket(new Socket(), { secureContext });
    expect(socket.getX509Certificate().toString()).toBe(cert);
    socket.destroy();
    connection.refused(access);
  }
});

test('a plugin that is missing or prints nonsense is named, and its output never quoted', async () => {
  const missing = withPlugin('', { command: './absent', installHint: 'Get it from your cloud.' });
  await expect(missing.access()).rejects.toThrow(
    /absent failed: it is not installed\. Get it from your cloud\./,
  );
  await expect(withPlugin('echo hunter2').access()).rejects.toThrow(
    /plugin failed: it printed no ExecCredential[\w ,]+$/,
  );
  await expect(withPlugin('echo hunter2; exit 3').access()).rejects.not.toThrow(/hunter2/);
});

test('a plugin that hangs is given up after 30 s, or when the connection closes', async () => {
  vi.useRealTimers();
  const connection = withPlugin('exec sleep 600');
  const closed = expect(connection.access()).rejects.toThrow(/aborted/);
  await eventually(() => existsSync(file('runs')));
  connection.close();
  await closed;

  vi.useFakeTimers({ toFake: ['setTimeout'] });
  const late = expect(withPlugin('exec sleep 600').access()).rejects.toThrow(/no answer in 30s/);
  await vi.advanceTimersByTimeAsync(30_000);
  await late;
});

test('KUBECONFIG may list missing and empty files, and the first that sets a thing wins', async () => {
  const first = write('first', JSON.stringify({ users: [{ name: 'u', user: { token: 'first' } }] }));
  const files = [file('absent'), write('empty', ''), first, kubeconfig({ tokenFile: 'second' })];
  vi.stubEnv('KUBECONFIG', files.join(path.delimiter));
  expect(await tokenOf(new Connection({}))).toBe('Bearer first');
});

test.each([
  ['bad YAML', () => write('bad', 'users:\n- user: {token: hunter2\n'), /bad YAML at line \d\): fix it/],
  [
    'a plugin with no command',
    () => kubeconfig({ exec: { args: ['hunter2'] } }),
    /exec\.command is not valid/,
  ],
  ['a server that is no URL', () => kubeconfig({}, { server: 'tcp://127.0.0.1:1' }), /has no valid server/],
  ['nothing', () => write('empty', ''), /no current context/],
])('a kubeconfig with %s is refused in a sentence that quotes no credential', (_name, make, message) => {
  const connect = () => new Connection({ kubeconfig: make() });
  expect(connect).toThrow(message);
  expect(connect).not.toThrow(/hunter2/);
});

test('over plain HTTP a token is sent only with insecure-skip-tls-verify, and a refusal says why none was', async () => {
  const connect = (cluster) =>
    new Connection({ kubeconfig: kubeconfig({ token: 'a' }, { server: 'http://127.0.0.1:1', ...cluster }) });
  expect(await tokenOf(connect({ 'insecure-skip-tls-verify': true }))).toBe('Bearer a');
  const connection = connect({});
  expect(await tokenOf(connection)).toBeUndefined();
  expect(() => connection.refused(connection.access())).toThrow(/not sent over plain HTTP/);
});

test("the library's `token-file` is read as `tokenFile`", async () => {
  const user = { 'token-file': write('token', 'a') };
  expect(await tokenOf(new Connection({ kubeconfig: kubeconfig(user) }))).toBe('Bearer a');
});

test('a user that one file has twice is refused', () => {
  const config = JSON.parse(readFileSync(kubeconfig({ token: 'a' }), 'utf8'));
  const twice = write('twice', JSON.stringify({ ...config, users: [...config.users, ...config.users] }));
  expect(() => new Connection({ kubeconfig: twice })).toThrow(/user "u" .* is there twice/);
});
