import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { readFile, symlink, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { type GitServer, type Repository, startGitServer } from '../../../hack/git-server.ts';
import { fromPkcs8 } from '../../../internal/sources/git/transport/pkcs8.ts';
import { configMap, start, testFolder, useSources } from '../../support/sources.ts';
import { sshKeygen, type SshServer, startSshServer } from '../../support/ssh-server.ts';

const shared = useSources();
let git: GitServer, ssh: SshServer, repository: Repository;
let key: Awaited<ReturnType<SshServer['createKey']>>;
let firstCommit: string;

beforeAll(async () => {
  [git, ssh] = await Promise.all([startGitServer(), startSshServer()]);
  [repository, key] = await Promise.all([git.createRepository('app'), ssh.createKey()]);
  firstCommit = await repository.commit({ 'a.yaml': configMap('a', 'old') });
  await repository.commit({ 'a.yaml': configMap('a') });
});
afterAll(() => Promise.all([git.stop(), ssh.stop()]));

const remote = ({
  url = ssh.url(repository.bareDir),
  privateKey = key.privateKey,
  knownHosts = ssh.knownHosts(),
} = {}) => ({ url, credentials: { type: 'SSH', privateKey, knownHosts } }) as const;

describe('keys', () => {
  test.for(['ed25519', 'ecdsa', 'rsa'] as const)(
    '%s works as the key and as the only known host key',
    async (type) => {
      const { values } = shared;
      const { privateKey } = await ssh.createKey(type);
      expect(await values(remote({ privateKey, knownHosts: ssh.knownHosts(type) }))).toEqual({ a: 'one' });
    },
  );

  test('a key works in PEM format, with CRLF, and without its final newline', async () => {
    const { values } = shared;
    const pem = await ssh.createKey('ecdsa', { keygen: ['-m', 'PEM'] });
    for (const { privateKey } of [key, pem]) {
      expect(await values(remote({ privateKey: privateKey.trim().replaceAll('\n', '\r\n') }))).toEqual({
        a: 'one',
      });
    }
  });

  test.for(['ed25519', 'ec', 'rsa'] as const)(
    'an %s key works in PKCS#8, as Flux writes it',
    async (type) => {
      const { values } = shared;
      const pair = generateKeyPairSync(type as 'ec', { namedCurve: 'P-384', modulusLength: 2048 });
      const privateKey = pair.privateKey.export({ format: 'pem', type: 'pkcs8' }).toString();
      const file = join(testFolder(), 'key');
      await writeFile(file, fromPkcs8(privateKey), { mode: 0o600 });
      await ssh.authorize(await sshKeygen('-y', '-f', file));
      expect(await values(remote({ privateKey }))).toEqual({ a: 'one' });
    },
  );

  test('each unusable key has its own message', async () => {
    const { failure } = shared;
    const stranger = await ssh.createKey('ed25519', { authorized: false });
    const locked = await ssh.createKey('ed25519', { keygen: ['-N', 'secret', '-a', '1'] });
    expect(await failure(remote({ privateKey: stranger.privateKey }))).toContain('rejected the SSH key');
    expect(await failure(remote({ privateKey: locked.privateKey }))).toContain('protected by a passphrase');
    expect(await failure(remote({ privateKey: key.publicKey }))).toContain('is a public key');
    expect(await failure(remote({ privateKey: key.privateKey.slice(0, 200) }))).toContain('cannot be read');
    expect(await failure({ url: remote().url })).toContain('needs a private key');
  });
});

describe('host keys', () => {
  test('an unknown, changed or revoked key is refused, with its fingerprint and the fix', async () => {
    const { failure } = shared;
    const [, fingerprint] = (await sshKeygen('-l', '-f', ssh.hostKeys.ed25519.file)).split(' ');
    const unknown = await failure(remote({ knownHosts: `127.0.0.1 ${ssh.hostKeys.ed25519.publicKey}` }));
    expect(unknown).toContain(`the host key ${fingerprint} is unknown`);
    expect(unknown).toContain(`ssh-keyscan -p ${ssh.port} 127.0.0.1`);
    expect(await failure(remote({ knownHosts: `[127.0.0.1]:${ssh.port} ${key.publicKey}` }))).toContain(
      `has changed to ${fingerprint}`,
    );
    expect(
      await failure(remote({ knownHosts: `${ssh.knownHosts()}@revoked ${ssh.knownHosts()}` })),
    ).toContain(`${fingerprint} is marked @revoked`);
  });

  test('the known hosts file is read at each connection, and may be hashed', async () => {
    const knownHostsFile = join(testFolder(), 'known_hosts');
    const { failure, values } = await start({ knownHostsFile });
    expect(await failure(remote({ knownHosts: '' }))).toContain('cannot read the --ssh-known-hosts file');
    await writeFile(knownHostsFile, ssh.knownHosts());
    await sshKeygen('-H', '-f', knownHostsFile);
    expect(await readFile(knownHostsFile, 'utf8')).toMatch(/^\|1\|/);
    expect(await values(remote({ knownHosts: '' }))).toEqual({ a: 'one' });
  });
});

describe('repositories', () => {
  test('pushes and annotated tags are followed, with no .git in the URL, and no connection stays open', async () => {
    const { values, failure } = shared;
    const own = await git.createRepository('moving');
    const moving = remote({ url: ssh.url(own.bareDir.replace(/\.git$/, '')) });
    expect(await failure(moving)).toContain('the repository is empty');
    await own.commit({ 'a.yaml': configMap('a') });
    await own.git('tag', '-a', '-m', 'release', 'v1');
    await own.git('push', 'origin', 'v1');
    await own.commit({ 'a.yaml': configMap('a', 'two') });
    expect(await values(moving, 'v1')).toEqual({ a: 'one' });
    expect(await values(moving)).toEqual({ a: 'two' });
    await expect.poll(ssh.openConnections, { timeout: 10_000 }).toBe(0);
  });

  test('a commit that is no tip is found although the server refuses it, and a missing one is sought once', async () => {
    const { values, failure, packs } = await start();
    expect(await values(remote(), firstCommit)).toEqual({ a: 'old' });
    expect(await failure(remote(), 'f'.repeat(40))).toContain('no such commit');
    const searched = await packs();
    expect(await failure(remote(), 'f'.repeat(40))).toContain('no such commit');
    expect(await packs()).toEqual(searched);
  });

  test("a path is never read by the server's shell", async () => {
    const { values } = shared;
    const folder = testFolder();
    const path = join(folder, "it's $HOME `true`; *!.git");
    await symlink(repository.bareDir, path);
    expect(await values(remote({ url: ssh.url(encodeURI(path)) }))).toEqual({ a: 'one' });
  });

  test("what the server's command says is never quoted", async () => {
    const { failure } = shared;
    const { privateKey } = await ssh.createKey('ed25519', { command: 'echo canary >&2; exit 1' });
    expect(await failure(remote({ privateKey }))).toMatch(/: no such repository; (?!.*canary)/);
    const chatty = await ssh.createKey('ed25519', { command: 'echo canary' });
    expect(await failure(remote({ privateKey: chatty.privateKey }))).toMatch(/is corrupt; (?!.*canary)/);
  });

  test('an abort closes the connection to a command that hangs', async () => {
    const { failure } = shared;
    const started = join(testFolder(), 'started');
    const { privateKey } = await ssh.createKey('ed25519', { command: `cat > ${started}; true` });
    const controller = new AbortController();
    const failed = failure(remote({ privateKey }), 'main', controller.signal);
    await expect.poll(() => existsSync(started), { timeout: 10_000 }).toBe(true);
    controller.abort();
    await failed;
    await expect.poll(ssh.openConnections, { timeout: 10_000 }).toBe(0);
  });

  test('a server that hangs up, or is gone, is reported', async () => {
    const { failure } = shared;
    const listener = createServer((socket: Socket) =>
      socket
        .on('error', () => undefined)
        .resume()
        .end(),
    );
    onTestFinished(() => void listener.close());
    await once(listener.listen(0, '127.0.0.1'), 'listening');
    const url = `ssh://git@127.0.0.1:${(listener.address() as AddressInfo).port}/app`;
    expect(await failure(remote({ url }))).toContain('the SSH connection failed');
    await once(listener.close(), 'close');
    expect(await failure(remote({ url }))).toContain('cannot reach the server (ECONNREFUSED)');
  });
});
