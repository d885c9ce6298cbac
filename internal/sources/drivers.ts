import { limitFinder } from './allowed.ts';
import { directoryDriver } from './directory.ts';
import type { Driver } from './driver.ts';
import { checkoutDriver } from './git/checkout.ts';
import { Clone } from './git/clone.ts';
import { Server } from './git/transport/server.ts';
import { remoteKey, type Retained } from './remote-key.ts';
import type { GitSettings, Remote } from './remote.ts';

interface Entry {
  opened: Promise<Driver>;
  /** Set once it is open. Until then it has nothing to keep or to remove. */
  driver?: Driver;
  /** The driver's own copy, in which a renewed token replaces the last. */
  remote: Remote;
  users: number;
  wanted: boolean;
}

async function driverFor(remote: Remote, settings: GitSettings, directory: string): Promise<Driver> {
  const { allowedRepositories, knownHostsFile, fetchTimeoutMs } = settings;
  const access = {
    findLimit: limitFinder(allowedRepositories, remote.limit),
    knownHostsFile,
    fetchTimeoutMs,
  };
  if (remote.type === undefined)
    return new Clone(new Server(remote, access), directory, access.fetchTimeoutMs);
  if (remote.type === 'directory') return directoryDriver(remote.url);
  if (remote.type === 'checkout') return checkoutDriver(remote.url, directory);
  // With their libraries they take several MB, which a controller that reads only Git can do without.
  return (await import('./download-drivers.ts')).downloadDriver(remote, access, directory);
}

/** One driver for each remote. Nothing is shared between them, so no credentials open more than the server allows. */
export class Drivers {
  readonly #entries = new Map<string, Entry>();

  constructor(
    private readonly settings: GitSettings,
    private readonly directory: string,
  ) {}

  async use<T>(remote: Remote, work: (driver: Driver) => Promise<T>): Promise<T> {
    const key = remoteKey(remote);
    const entry = this.#entries.get(key) ?? this.#open({ ...remote });
    this.#entries.set(key, entry);
    entry.wanted = true;
    entry.users++;
    try {
      return await work((entry.driver ??= await entry.opened));
    } finally {
      entry.users--;
      this.#removeIfUnwanted(key, entry);
    }
  }

  /** For a fetch, which brings the newest token. What reads an earlier fetch may still hold an expired one. */
  renew(remote: Remote): void {
    const entry = this.#entries.get(remoteKey(remote));
    if (entry) entry.remote.credentials = remote.credentials;
  }

  #open(remote: Remote): Entry {
    return { opened: driverFor(remote, this.settings, this.directory), remote, users: 0, wanted: true };
  }

  /** Removes every other clone, each as soon as nobody uses it. */
  retain(keys: Retained): void {
    for (const [key, entry] of this.#entries) {
      entry.wanted = keys.has(key);
      entry.driver?.keep?.(keys.get(key) ?? new Set());
      this.#removeIfUnwanted(key, entry);
    }
  }

  #removeIfUnwanted(key: string, entry: Entry): void {
    if (entry.wanted || entry.users > 0) return;
    this.#entries.delete(key);
    entry.driver?.remove();
  }
}
