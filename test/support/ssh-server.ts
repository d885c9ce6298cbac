import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFile, mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { findOnPath } from '../../hack/processes/processes.ts';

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
  const program = findOnPath('sshd');
  if (!program) throw new Error('sshd is missing: it could not be fetched, as printed at the start.');
  // Started by root, sshd insists on an empty folder, which its service would make. Debian's build has the second.
  if (process.getuid?.() === 0)
    for (const folder of ['/var/empty', '/run/sshd']) await mkdir(folder, { recursive: true, mode: 0o755 });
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
      `SetEnv HOME=${root} GIT_CONFIG_NOSYSTEM=1 "PATH=${process.env.PATH}"`,
      'StrictModes no',
      'PasswordAuthentication no',
      'KbdInteractiveAuthentication no',
      'PermitUserRC no',
      'DisableForwarding yes',
      'UsePAM no',
      'LogLevel QUIET',
    ].join('\n'),
  );

  // The machine need not have the account `sshd`, and the user's own shell and its start-up files stay out of it.
  const { username, uid, gid } = userInfo();
  const users = { NSS_WRAPPER_PASSWD: join(root, 'passwd'), NSS_WRAPPER_GROUP: join(root, 'group') };
  await writeFile(
    users.NSS_WRAPPER_PASSWD,
    `${username}:x:${uid}:${gid}::${root}:/bin/sh\nsshd:x:65533:65533::/var/empty:/bin/false\n`,
  );
  await writeFile(users.NSS_WRAPPER_GROUP, `${username}:x:${gid}:\n`);

  // One sshd for each connection, as under inetd: the port is ours from the start, and no daemon can outlive us.
  const sessions = new Set<ChildProcess>();
  const listener = createServer({ pauseOnConnect: true, noDelay: true }, (socket) => {
    const sshd = spawn(program, ['-i', '-e', '-f', join(root, 'sshd_config')], {
      env: users,
      stdio: [socket, socket, 'ignore'],
    });
    socket.destroy();
    sessions.add(sshd);
    sshd.on('exit', () => sessions.delete(sshd));
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  const { port } = listener.address() as AddressInfo;
  let keys = 0;

  return {
    port,
    hostKeys,
    /** A line for known_hosts. */
    knownHosts: (type: KeyType = 'ed25519') => `[127.0.0.1]:${port} ${hostKeys[type].publicKey}\n`,
    url: (path: string) => `ssh://${username}@127.0.0.1:${port}${path}`,
    openConnections: () => sessions.size,
    authorize: (publicKey: string) => appendFile(authorizedKeys, `${publicKey}\n`),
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
