import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { appendFile, mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

const SSHD = '/usr/sbin/sshd';
const KEY_TYPES = ['ed25519', 'ecdsa', 'rsa'] as const;

type KeyType = (typeof KEY_TYPES)[number];
export type SshServer = Awaited<ReturnType<typeof startSshServer>>;

export async function sshKeygen(...args: string[]) {
  return (await promisify(execFile)('ssh-keygen', args)).stdout;
}

async function generateKey(file: string, type: KeyType, options: string[] = []) {
  const passphrase = options.includes('-N') ? [] : ['-N', ''];
  const size = type === 'rsa' ? ['-b', '2048'] : [];
  await sshKeygen('-q', '-t', type, '-C', '', '-f', file, ...size, ...passphrase, ...options);
  return {
    file,
    privateKey: await readFile(file, 'utf8'),
    publicKey: (await readFile(`${file}.pub`, 'utf8')).trim(),
  };
}

/**
 * OpenSSH on loopback, which lets the current user in with the keys from `createKey`. It serves any repository by
 * its path, such as the `bareDir` of one from hack/git-server.ts.
 */
export async function startSshServer() {
  if (!existsSync(SSHD)) throw new Error(`${SSHD} is missing: install OpenSSH's server (openssh-server)`);
  // Started by root, sshd insists on this folder, which is otherwise made by its service.
  if (process.getuid?.() === 0) await mkdir('/run/sshd', { recursive: true, mode: 0o755 });
  const root = await mkdtemp(join(tmpdir(), 'gittrack-ssh-'));
  const [ed25519, ecdsa, rsa] = await Promise.all(
    KEY_TYPES.map((type) => generateKey(join(root, type), type)),
  );
  const hostKeys = { ed25519, ecdsa, rsa };
  const authorizedKeys = join(root, 'authorized_keys');
  await writeFile(authorizedKeys, '');
  await writeFile(
    join(root, 'sshd_config'),
    [
      ...KEY_TYPES.map((type) => `HostKey ${hostKeys[type].file}`),
      `AuthorizedKeysFile ${authorizedKeys}`,
      `SetEnv HOME=${root} GIT_CONFIG_NOSYSTEM=1`,
      'StrictModes no',
      'PasswordAuthentication no',
      'KbdInteractiveAuthentication no',
      'PermitUserRC no',
      'DisableForwarding yes',
      'UsePAM no',
      'LogLevel QUIET',
    ].join('\n'),
  );

  // One sshd for each connection, as under inetd: the port is ours from the start, and no daemon can outlive us.
  const sessions = new Set<ChildProcess>();
  const listener = createServer({ pauseOnConnect: true, noDelay: true }, (socket) => {
    const sshd = spawn(SSHD, ['-i', '-e', '-f', join(root, 'sshd_config')], {
      stdio: [socket, socket, 'ignore'],
    });
    socket.destroy();
    sessions.add(sshd);
    sshd.on('exit', () => sessions.delete(sshd));
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  const { port } = listener.address() as AddressInfo;
  const { username } = userInfo();
  let keys = 0;

  return {
    port,
    hostKeys,
    /** A line for known_hosts. */
    knownHosts: (type: KeyType = 'ed25519') => `[127.0.0.1]:${port} ${hostKeys[type].publicKey}\n`,
    url: (path: string) => `ssh://${username}@127.0.0.1:${port}${path}`,
    openConnections: () => sessions.size,
    /** `keygen` holds more arguments for ssh-keygen. With `command`, the server runs that whatever is asked. */
    async createKey(
      type: KeyType = 'ed25519',
      { authorized = true, keygen = [] as string[], command = '' } = {},
    ) {
      const key = await generateKey(join(root, `client-${keys++}`), type, keygen);
      const options = command && `command="${command.replaceAll('"', '\\"')}" `;
      if (authorized) await appendFile(authorizedKeys, `${options}${key.publicKey}\n`);
      return key;
    },
    async stop() {
      listener.close();
      await Promise.all([...sessions].map((sshd) => sshd.kill() && once(sshd, 'exit')));
      await rm(root, { recursive: true, force: true });
    },
  };
}
