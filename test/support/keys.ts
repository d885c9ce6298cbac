// Keys made by the real programs, and what they encrypt or sign.
import { spawn } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { json } from 'node:stream/consumers';
import { eventually } from '../../hack/eventually.ts';
import { terminate, tether } from '../../hack/processes/processes.ts';
import { folderWith, tool } from './charts.ts';
import { listen } from './network.ts';

/** The name of the file decides the format, as it does for sops. */
export async function sopsEncrypt(content, name: string, flags: string[], env = {}): Promise<string> {
  const cwd = folderWith({ [name]: content });
  return tool('sops', ['encrypt', ...flags, name], { cwd, env });
}

/** Stands in for Vault's transit engine, and does not encrypt. `tokens` has that of each decryption. */
export async function startTransitService() {
  const tokens = [];
  const server = http.createServer(async (request, response) => {
    const { plaintext, ciphertext } = await json(request);
    if (ciphertext) tokens.push(request.headers['x-vault-token']);
    response.end(
      JSON.stringify({ data: { ciphertext: `vault:v1:${plaintext}`, plaintext: ciphertext?.slice(9) } }),
    );
  });
  return { address: `http://127.0.0.1:${await listen(server)}`, tokens };
}

export async function ageKeys() {
  const key = await tool('age-keygen', []);
  const recipient = /age1\w+/.exec(key)[0];
  return {
    recipient,
    secret: { 'identity.agekey': key },
    encrypt: (content, name = 'file.yaml', ...flags) =>
      sopsEncrypt(content, name, ['--age', recipient, ...flags]),
  };
}

/** Stop it, since GnuPG needs an agent. `options` go before the key's type, as `--faked-system-time` does. */
export async function gpgKey(expiry = 'never', ...options: string[]) {
  const home = folderWith({});
  const env = { GNUPGHOME: home, PATH: process.env.PATH };
  const agent = tether(
    spawn('gpg-agent', ['--homedir', home, '--daemon', '--', 'sleep', '600'], { env, stdio: 'ignore' }),
  );
  const gpg = (...args) =>
    tool(
      'gpg',
      ['--batch', '--no-autostart', '--passphrase', '', '--pinentry-mode', 'loopback', ...options, ...args],
      { env },
    );
  await eventually(() =>
    gpg('--quick-generate-key', 'gittrack <gittrack@example.com>', 'future-default', 'default', expiry),
  );
  const fingerprint = /^fpr:+(\w+)/m.exec(await gpg('--list-keys', '--with-colons'))[1];
  const program = path.join(home, 'gpg');
  writeFileSync(program, `#!/bin/sh\nGNUPGHOME=${home} exec gpg ${options.join(' ')} "$@"\n`, {
    mode: 0o755,
  });
  return {
    env,
    fingerprint,
    publicKey: await gpg('--armor', '--export'),
    privateKey: await gpg('--armor', '--export-secret-keys'),
    /** For `git`, before its subcommand. */
    signing: ['-c', `gpg.program=${program}`, '-c', `user.signingKey=${fingerprint}`],
    // The agent ends by itself once the program that it runs, or its folder, is gone.
    stop: () => terminate(agent, 'SIGKILL').then(() => rmSync(home, { recursive: true, force: true })),
  };
}

export async function sshSigningKey(type = 'ed25519', ...flags: string[]) {
  const file = path.join(folderWith({}), 'key');
  await tool('ssh-keygen', ['-q', '-t', type, ...flags, '-N', '', '-f', file]);
  return {
    publicKey: readFileSync(`${file}.pub`, 'utf8'),
    signing: ['-c', 'gpg.format=ssh', '-c', `user.signingKey=${file}`],
  };
}

export async function commitSigned(repository, key, files): Promise<string> {
  for (const [name, text] of Object.entries(files)) {
    const file = path.join(repository.dir, name);
    mkdirSync(path.dirname(file), { recursive: true });
    if (text === null) rmSync(file);
    else writeFileSync(file, text);
  }
  await repository.git('add', '--all');
  await repository.git(
    ...key.signing,
    'commit',
    '--allow-empty',
    '-S',
    '-m',
    'Signed\n\nWith a body, and ümlauts.',
  );
  await repository.git('push', '--force', 'origin', 'HEAD');
  return repository.git('rev-parse', 'HEAD');
}
