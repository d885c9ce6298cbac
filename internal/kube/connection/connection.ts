import { setMaxListeners } from 'node:events';
import type { OutgoingHttpHeaders } from 'node:http';
import { Route } from '../../net/route.ts';
import { certificatesIn, trustOnly, trustSystem, type ClientCertificate } from '../../net/trust.ts';
import { messageOf } from '../../text.ts';
import { impersonationHeaders, readCredentials, readPem, sendsCredentials } from './credentials.ts';
import { loadKubeconfig, type KubeconfigChoice, type LoadedKubeconfig } from './kubeconfig.ts';

const SHORTEST_LIFETIME_MS = 1000;

export interface Access {
  route: Route;
  authorization: string | undefined;
  /** The headers for the kubeconfig's `as` fields. */
  impersonation: OutgoingHttpHeaders;
  lifetimeMs: number;
}

function openRoute(
  { server, proxy, cluster }: LoadedKubeconfig,
  ca: string | undefined,
  client: ClientCertificate,
  signal: AbortSignal,
): Route {
  const authorities = certificatesIn(ca ?? '');
  if (ca !== undefined && authorities.length === 0)
    throw new Error("the kubeconfig's certificate-authority holds no PEM certificate");
  const insecure = cluster['insecure-skip-tls-verify'];
  const trust = (side: 'server' | 'proxy') => {
    try {
      // kubectl checks a proxy against the cluster's CA, and shows it the client certificate too.
      return insecure || (ca && side === 'server')
        ? trustOnly(authorities, client)
        : trustSystem(authorities, client);
    } catch (error) {
      throw new Error(
        `the client certificate and key are not a matching pair in PEM, with no passphrase (${messageOf(error)})`,
        { cause: error },
      );
    }
  };
  return new Route({
    server,
    proxy,
    trust,
    serverName: cluster['tls-server-name'],
    insecure,
    keepAlive: true,
    signal,
  });
}

/** A pool of sockets to the API server, and current credentials for it. */
export class Connection {
  readonly server: URL;
  readonly namespace: string;
  readonly #closed = new AbortController();
  #loaded: LoadedKubeconfig;
  #access: { promise: Promise<Access>; expires: number } | undefined;
  #pool: { route: Route; settings: string } | undefined;

  /** Unset where there is no file to read again. */
  readonly #choice: KubeconfigChoice | undefined;

  constructor(source: KubeconfigChoice | LoadedKubeconfig) {
    setMaxListeners(0, this.#closed.signal);
    this.#loaded = 'server' in source ? source : loadKubeconfig(source);
    this.server = this.#loaded.server;
    this.namespace = this.#loaded.namespace;
    // A later `kubectl config use-context` must not send another cluster's credentials to this server.
    this.#choice = 'server' in source ? undefined : { ...source, context: this.#loaded.context };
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
    if (!sendsCredentials(this.#loaded))
      throw new Error(
        "a user's credentials are not sent over plain HTTP: use an https:// server, or `kubectl proxy`",
      );
    if (this.#access?.promise !== access) return;
    this.#access = undefined;
    this.#reload();
  }

  close(): void {
    this.#closed.abort();
    this.#pool?.route.agent.destroy();
  }

  #reload(): void {
    const reloaded = this.#choice && loadKubeconfig(this.#choice);
    if (reloaded?.server.href === this.server.href) this.#loaded = reloaded;
  }

  async #authenticate(): Promise<Access> {
    // kubectl renews an auth-provider's token in the file.
    if (this.#loaded.user['auth-provider']) this.#reload();
    const loaded = this.#loaded;
    const { cluster, user } = loaded;
    const { signal } = this.#closed;
    const { authorization, lifetimeMs, ...client } = await readCredentials(loaded, signal);
    const ca =
      this.server.protocol === 'https:'
        ? await readPem(
            'certificate-authority',
            cluster['certificate-authority'],
            cluster['certificate-authority-data'],
          )
        : undefined;
    const settings = JSON.stringify([cluster, ca, client]);
    if (this.#pool?.settings !== settings)
      this.#pool = { route: openRoute(loaded, ca, client, signal), settings };
    return { route: this.#pool.route, authorization, impersonation: impersonationHeaders(user), lifetimeMs };
  }
}
