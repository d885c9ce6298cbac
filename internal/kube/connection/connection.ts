import { readFile } from 'node:fs/promises';
import { Agent, type OutgoingHttpHeaders } from 'node:http';
import { Agent as TlsAgent, type RequestOptions } from 'node:https';
import { createSecureContext } from 'node:tls';
import { runExecPlugin } from './exec-plugin.ts';
import { loadKubeconfig, type KubeconfigChoice, type LoadedKubeconfig } from './kubeconfig.ts';

/** How often token and certificate files are read again. The kubelet rotates a token long before it expires. */
const FILE_LIFETIME_MS = 60_000;
const SHORTEST_LIFETIME_MS = 1000;
const IDLE_SOCKET_MS = 30_000;

export interface Access {
  agent: Agent;
  headers: OutgoingHttpHeaders;
  auth: string | null | undefined;
  lifetimeMs: number;
}

function serverOf({ cluster: { name, server } }: LoadedKubeconfig): URL {
  if (/^https?:\/\//.test(server) && URL.canParse(server)) return new URL(server);
  throw new Error(`The kubeconfig's cluster "${name}" has no valid server: write it as https://host:port.`);
}

/** The library's own agent knows every kind of proxy, but would shake hands for each request. */
function pooledAgent(options: RequestOptions, server: URL, proxyUrl: string | undefined): Agent {
  const { ca, cert, key, servername, rejectUnauthorized = true } = options;
  if (!(options.agent instanceof Agent)) throw new Error('The kubeconfig gives no way to reach the server.');
  // Given the certificates themselves, an agent parses them for each socket and copies them for each request.
  const agent =
    server.protocol === 'https:' && !proxyUrl
      ? new TlsAgent({
          secureContext: createSecureContext({ ca, cert, key }),
          servername,
          rejectUnauthorized,
        })
      : options.agent;
  agent.on('free', (socket: { setTimeout(ms: number): void }) => socket.setTimeout(IDLE_SOCKET_MS));
  return Object.assign(agent, { keepAlive: true });
}

/** A pool of sockets to the API server, and current credentials for it. */
export class Connection {
  readonly server: URL;
  readonly namespace: string;
  readonly #closed = new AbortController();
  #loaded: LoadedKubeconfig;
  #access: { promise: Promise<Access>; expires: number } | undefined;
  #pool: { agent: Agent; certificates: string } | undefined;

  constructor(private readonly choice: KubeconfigChoice) {
    this.#loaded = loadKubeconfig(choice);
    this.server = serverOf(this.#loaded);
    this.namespace = this.#loaded.namespace;
    // A later `kubectl config use-context` must not send another cluster's credentials to this server.
    this.choice = { ...choice, context: this.#loaded.config.currentContext };
  }

  /** Concurrent callers share one answer, so an exec plugin runs once for all of them. */
  access(): Promise<Access> {
    if (!this.#access || this.#access.expires < performance.now()) {
      const access = { promise: this.#authenticate(), expires: Infinity };
      const keepFor = (ms: number) =>
        (access.expires = performance.now() + Math.max(ms, SHORTEST_LIFETIME_MS));
      access.promise.then(
        ({ lifetimeMs }) => keepFor(lifetimeMs),
        () => keepFor(0),
      );
      this.#access = access;
    }
    return this.#access.promise;
  }

  /** Forgets credentials that the server refused, and looks for new ones in the kubeconfig. */
  refused(access: Promise<Access>): void {
    if (this.#access?.promise !== access) return;
    this.#access = undefined;
    const reloaded = loadKubeconfig(this.choice);
    if (reloaded.cluster.server === this.#loaded.cluster.server) this.#loaded = reloaded;
  }

  close(): void {
    this.#closed.abort();
    this.#pool?.agent.destroy();
  }

  async #authenticate(): Promise<Access> {
    const { config, cluster, tokenFile, exec } = this.#loaded;
    const credential = exec && (await runExecPlugin(exec, cluster, this.#closed.signal));
    const headers: OutgoingHttpHeaders = {};
    const options: RequestOptions = {
      headers,
      cert: credential?.clientCertificateData,
      key: credential?.clientKeyData,
    };
    await config.applyToHTTPSOptions(options);
    const token = tokenFile ? (await readFile(tokenFile, 'utf8')).trim() : credential?.token;
    if (token) headers.Authorization = `Bearer ${token}`;

    const certificates = `${String(options.cert)}${String(options.ca)}`;
    if (this.#pool?.certificates !== certificates) {
      this.#pool = { agent: pooledAgent(options, this.server, cluster.proxyUrl), certificates };
    }
    // A plugin's answer with no expiry holds until the server refuses it.
    const expiry = Date.parse(credential?.expirationTimestamp ?? '') || Infinity;
    const lifetimeMs = credential ? expiry - Date.now() : FILE_LIFETIME_MS;
    return { agent: this.#pool.agent, headers, auth: options.auth, lifetimeMs };
  }
}
