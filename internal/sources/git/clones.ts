import { allowList } from './allowed.ts';
import { Clone } from './clone.ts';
import { remoteKey } from './remote-key.ts';
import { type Access, Server } from './transport/server.ts';
import type { GitSettings, Remote } from './types.ts';

interface Entry {
  clone: Clone;
  users: number;
  wanted: boolean;
}

/** One clone for each remote. Nothing is shared between them, so no credentials open more than the server allows. */
export class Clones {
  readonly #entries = new Map<string, Entry>();
  readonly #access: Access;
  readonly #directory: string;

  constructor(settings: GitSettings, directory: string) {
    this.#access = {
      allows: allowList(settings.allowedRepositories),
      knownHostsFile: settings.knownHostsFile,
    };
    this.#directory = directory;
  }

  async use<T>(remote: Remote, work: (clone: Clone) => Promise<T>): Promise<T> {
    const key = remoteKey(remote);
    const entry = this.#entries.get(key) ?? {
      clone: new Clone(new Server(remote, this.#access), this.#directory),
      users: 0,
      wanted: true,
    };
    this.#entries.set(key, entry);
    entry.wanted = true;
    entry.users++;
    try {
      return await work(entry.clone);
    } finally {
      entry.users--;
      this.#removeIfUnwanted(key, entry);
    }
  }

  /** Removes every other clone, each as soon as nobody uses it. */
  retain(keys: ReadonlySet<string>): void {
    for (const [key, entry] of this.#entries) {
      entry.wanted = keys.has(key);
      this.#removeIfUnwanted(key, entry);
    }
  }

  #removeIfUnwanted(key: string, entry: Entry): void {
    if (entry.wanted || entry.users > 0) return;
    this.#entries.delete(key);
    entry.clone.remove();
  }
}
