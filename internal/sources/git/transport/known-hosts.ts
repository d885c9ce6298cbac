import { createHmac, hash } from 'node:crypto';
import { matchesWildcards } from '../../../text.ts';
import { type Endpoint, hostAddress } from '../../endpoint.ts';
import { SourceError } from '../../errors.ts';

interface Entry {
  type: string;
  key: Buffer;
  revoked: boolean;
}

/** What known_hosts text, in the format of sshd(8), says about one host. */
export class KnownHost {
  readonly #endpoint: Endpoint;
  readonly #entries: Entry[] = [];

  constructor(endpoint: Endpoint, knownHosts: string) {
    this.#endpoint = endpoint;
    const address = hostAddress(endpoint);
    const name = endpoint.port === 22 ? address : `[${address}]:${endpoint.port}`;
    for (const line of knownHosts.split('\n')) {
      const fields = line.trim().split(/\s+/);
      const marker = fields[0]?.startsWith('@') ? fields.shift() : undefined;
      const [hosts = '', type, key] = fields;
      if (hosts.startsWith('#') || type === undefined || key === undefined) continue;
      if ((marker === undefined || marker === '@revoked') && matches(hosts, name)) {
        this.#entries.push({ type, key: Buffer.from(key, 'base64'), revoked: marker !== undefined });
      }
    }
  }

  hasKeyOfType(type: string): boolean {
    return this.#entries.some((entry) => entry.type === type && !entry.revoked);
  }

  /** Why the key is not to be trusted, or undefined if it is. */
  objection(key: Buffer): SourceError | undefined {
    const same = this.#entries.filter((entry) => entry.key.equals(key));
    const fingerprint = `SHA256:${hash('sha256', key, 'base64').replace(/=+$/, '')}`;
    if (same.some((entry) => entry.revoked)) {
      return new SourceError(
        `the host key ${fingerprint} is marked @revoked in known_hosts; the server needs a new key`,
      );
    }
    if (same.length > 0) return undefined;
    const { port } = this.#endpoint;
    const scan = `ssh-keyscan ${port === 22 ? '' : `-p ${port} `}${hostAddress(this.#endpoint)}`;
    const fix = `put the output of "${scan}" under the key known_hosts in the credentials Secret, or in the --ssh-known-hosts file`;
    return new SourceError(
      this.#entries.some((entry) => !entry.revoked)
        ? `the host key has changed to ${fingerprint}, which may be an attack; if the server's owner confirms it, ${fix}`
        : `the host key ${fingerprint} is unknown; check that fingerprint, then ${fix}`,
    );
  }
}

function matches(hosts: string, name: string): boolean {
  if (hosts.startsWith('|1|')) {
    const [salt = '', expected] = hosts.slice(3).split('|');
    return createHmac('sha1', Buffer.from(salt, 'base64')).update(name).digest('base64') === expected;
  }
  const matching = hosts
    .toLowerCase()
    .split(',')
    .filter((pattern) => matchesWildcards(pattern.replace(/^!/, '').replace(/^\[(.*)\]:22$/, '$1'), name));
  return matching.length > 0 && !matching.some((pattern) => pattern.startsWith('!'));
}
