import { readFile } from 'node:fs/promises';
import { Agent, type OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { loadKubeconfig, type KubeconfigChoice, type LoadedKubeconfig } from './kubeconfig.ts';

const CREDENTIALS_LIFETIME_MS = 60_000;
const IDLE_SOCKET_MS = 30_000;

export interface Access {
  agent: Agent;
  headers: OutgoingHttpHeaders;
  auth: string | null | undefined;
}

/** A pool of sockets to the API server, and current credentials for it. */
export class Connection {
  readonly server: URL;
  readonly namespace: string;
  #loaded: LoadedKubeconfig;
  #access: { promise: Promise<Access>; expires: number } | undefined;
  #pool: { agent: Agent; certificates: string } | undefined;

  constructor(private readonly choice: KubeconfigChoice) {
    this.#loaded = loadKubeconfig(choice);
    this.server = new URL(this.#loaded.server);
    this.namespace = this.#loaded.namespace;
    // A later `kubectl config use-context` must not send another cluster's credentials to this server.
    this.choice = { ...choice, context: this.#loaded.config.currentContext };
  }

  /** Concurrent callers share one answer, so an exec plugin runs once for all of them. */
  access(): Promise<Access> {
    if (!this.#access || this.#access.expires < performance.now()) {
      const access = { promise: this.#authenticate(), expires: performance.now() + CREDENTIALS_LIFETIME_MS };
      access.promise.catch(() => (access.expires = performance.now() + 1000));
      this.#access = access;
    }
    return this.#access.promise;
  }

  /** Forgets credentials that the server refused, along with the library's cache of an exec plugin's answer. */
  refused(access: Promise<Access>): void {
    if (this.#access?.promise !== access) return;
    this.#access = undefined;
    const reloaded = loadKubeconfig(this.choice);
    if (reloaded.server === this.#loaded.server) this.#loaded = reloaded;
  }

  close(): void {
    this.#pool?.agent.destroy();
  }

  async #authenticate(): Promise<Access> {
    const { config, tokenFile } = this.#loaded;
    const headers: OutgoingHttpHeaders = {};
    const options: RequestOptions = { headers };
    await config.applyToHTTPSOptions(options);
    if (tokenFile) headers.Authorization = `Bearer ${(await readFile(tokenFile, 'utf8')).trim()}`;

    const certificates = `${String(options.cert)}${String(options.ca)}`;
    if (this.#pool?.certificates !== certificates) {
      if (!(options.agent instanceof Agent))
        throw new Error('The kubeconfig gives no way to reach the server.');
      // The library's agent knows the certificates and the proxy, but would shake hands for each request.
      const agent = Object.assign(options.agent, { keepAlive: true });
      agent.on('free', (socket: { setTimeout(ms: number): void }) => socket.setTimeout(IDLE_SOCKET_MS));
      this.#pool = { agent, certificates };
    }
    return { agent: this.#pool.agent, headers, auth: options.auth };
  }
}
