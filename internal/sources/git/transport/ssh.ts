import { readFile } from 'node:fs/promises';
import { connect } from 'node:net';
import ssh2, { type ClientChannel, type ServerHostKeyAlgorithm } from 'ssh2';
import { type Endpoint, hostAddress } from '../../endpoint.ts';
import {
  codeOf,
  connectionError,
  CutOff,
  NoSuchRepository,
  SourceError,
  Unauthorized,
} from '../../errors.ts';
import type { Remote } from '../../remote.ts';
import { converted, type Spooled } from '../../spool.ts';
import type { OnStep } from '../../steps.ts';
import { KnownHost } from './known-hosts.ts';
import { fromPkcs8 } from './pkcs8.ts';
import { afterListing, FLUSH } from './protocol.ts';
import { readReply, type Receive, type Transport } from './transport.ts';

const HOST_KEY_ALGORITHMS: ServerHostKeyAlgorithm[] = [
  'ssh-ed25519',
  'ecdsa-sha2-nistp256',
  'ecdsa-sha2-nistp384',
  'ecdsa-sha2-nistp521',
  'rsa-sha2-512',
  'rsa-sha2-256',
  'ssh-rsa',
];
const COMMAND_NOT_FOUND = 127;

/** Runs git-upload-pack over SSH, on a new connection each time. */
export class SshTransport implements Transport {
  readonly #endpoint: Endpoint;
  readonly #privateKey: string;
  readonly #knownHosts: string;
  readonly #knownHostsFile: string | undefined;

  constructor(endpoint: Endpoint, { credentials }: Remote, knownHostsFile: string | undefined) {
    if (credentials?.type !== 'SSH') {
      throw new SourceError(
        'an SSH URL needs a private key; add a deployKey of type SSH, or use the HTTPS URL',
      );
    }
    this.#endpoint = endpoint;
    this.#privateKey = usableKey(credentials.privateKey);
    this.#knownHosts = credentials.knownHosts ?? '';
    this.#knownHostsFile = knownHostsFile;
  }

  advertise(signal: AbortSignal, onStep: OnStep): Promise<Buffer> {
    onStep('connecting');
    // A flush in place of a request tells the server that we want nothing.
    return this.#run(Buffer.from(FLUSH), signal, readReply, () => onStep('listing'));
  }

  async upload(request: Buffer, signal: AbortSignal, receive: Receive<Spooled>): Promise<Spooled> {
    return converted(await this.#run(request, signal, receive), afterListing);
  }

  async #run<T>(
    input: Buffer,
    signal: AbortSignal,
    receive: Receive<T>,
    onSignedIn?: () => void,
  ): Promise<T> {
    const known = new KnownHost(this.#endpoint, `${this.#knownHosts}\n${await this.#readKnownHostsFile()}`);
    signal.throwIfAborted();
    const { port, user, path } = this.#endpoint;
    // The socket is ours because ssh2 closes its own politely, which a hung server need never answer.
    const sock = connect({ host: hostAddress(this.#endpoint), port, noDelay: true });
    const abort = () => sock.destroy();
    signal.addEventListener('abort', abort);
    const client = new ssh2.Client();
    try {
      return await new Promise<T>((resolve, reject) => {
        // Once the command runs, its reply ends with the connection, and tells by itself whether it came whole.
        let isRunning = false;
        client.on('error', (error) => isRunning || reject(sshError(error)));
        sock.on('close', () => isRunning || reject(new CutOff()));
        client.on('ready', () => {
          onSignedIn?.();
          client.exec(`git-upload-pack ${quoted(path)}`, (error, channel) => {
            isRunning = !error;
            if (error) reject(noUploadPack());
            else receive(exchange(channel, input, signal)).then(resolve, reject);
          });
        });
        client.connect({
          sock,
          username: user || 'git',
          privateKey: this.#privateKey,
          readyTimeout: 0,
          algorithms: { serverHostKey: hostKeyAlgorithms(known) },
          hostVerifier: (key: Buffer) => {
            const objection = known.objection(key);
            if (objection) reject(objection);
            return objection === undefined;
          },
        });
      });
    } finally {
      signal.removeEventListener('abort', abort);
      client.end();
      sock.destroy();
    }
  }

  async #readKnownHostsFile(): Promise<string> {
    if (this.#knownHostsFile === undefined) return '';
    try {
      return await readFile(this.#knownHostsFile, 'utf8');
    } catch (error) {
      throw new SourceError(
        `cannot read the --ssh-known-hosts file ${this.#knownHostsFile} (${codeOf(error) ?? 'error'})`,
      );
    }
  }
}

async function* exchange(channel: ClientChannel, input: Buffer, signal: AbortSignal): AsyncIterable<Buffer> {
  const exit = new Promise<unknown>((resolve) => channel.once('exit', resolve).once('close', resolve));
  channel.stderr.resume();
  // Some servers take the end of input for a hang-up, so it is left open.
  channel.write(input);
  const reply: AsyncIterable<Buffer> = channel.iterator({ destroyOnReturn: false });
  let size = 0;
  for await (const chunk of reply) {
    size += chunk.length;
    yield chunk;
  }
  signal.throwIfAborted();
  if (size > 0) return;
  const status = await exit;
  if (typeof status !== 'number') throw new CutOff();
  throw status === COMMAND_NOT_FOUND || status === 0 ? noUploadPack() : new NoSuchRepository();
}

function noUploadPack(): SourceError {
  return new SourceError('the SSH server does not run git-upload-pack; check the user, host and port');
}

/** The server shows one key only: the first of these that it has. So the types that we know go first. */
function hostKeyAlgorithms(known: KnownHost): ServerHostKeyAlgorithm[] {
  const rank = (algorithm: string) => (known.hasKeyOfType(algorithm.replace(/^rsa-.*/, 'ssh-rsa')) ? 0 : 1);
  return HOST_KEY_ALGORITHMS.toSorted((a, b) => rank(a) - rank(b));
}

/** Quoted as Git does it, which is the only form that git-shell reads. */
function quoted(path: string): string {
  return `'${path.replace(/['!]/g, "'\\$&'")}'`;
}

function usableKey(saved: string): string {
  const key = fromPkcs8(`${saved.trim().replace(/[ \t\r]*\n[ \t]*/g, '\n')}\n`);
  const parsed: unknown = ssh2.utils.parseKey(key);
  if (/ENCRYPTED/.test(key) || (parsed instanceof Error && /passphrase/i.test(parsed.message))) {
    throw new SourceError(
      'the SSH key is protected by a passphrase; remove that with: ssh-keygen -p -N "" -f KEY',
    );
  }
  if (/^(ssh-|ecdsa-|-+ ?BEGIN [\w ]*PUBLIC KEY)/.test(key)) {
    throw new SourceError('the SSH key is a public key; put the private key in the Secret');
  }
  if (parsed === undefined || parsed instanceof Error) {
    throw new SourceError(
      "the SSH key cannot be read; it must be an ed25519, ECDSA or RSA private key, in OpenSSH's format or PEM",
    );
  }
  return key;
}

/** ssh2's own messages can quote the server. */
function sshError(error: Error & ssh2.ClientErrorExtensions): SourceError {
  if (error.level === 'client-socket') return connectionError(error);
  if (error.level === 'client-authentication') {
    return new Unauthorized(
      'the server rejected the SSH key; check the user in the URL, and add the public key to the repository',
    );
  }
  return new SourceError(
    'the SSH connection failed; check that the host and port are those of an SSH server',
  );
}
