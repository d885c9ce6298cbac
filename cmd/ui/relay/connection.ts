import { createSecureContext } from 'node:tls';

import { stringAt, tryParseJson } from '../../../internal/json.ts';
import { type Access, Connection } from '../../../internal/kube/connection/connection.ts';
import { clusterSchema, userSchema } from '../../../internal/kube/connection/schema.ts';
import { ApiError } from '../../../internal/kube/errors.ts';
import { headersFor, type User } from '../../../internal/kube/users.ts';
import { Route } from '../../../internal/net/route.ts';
import { messageOf } from '../../../internal/text.ts';
import { askControllers, type Controllers, tokenFor } from '../previews/from-controller.ts';
import { prefixOf, type Registration } from './requests.ts';

const PATIENCE_MS = 10_000;

/** Another cluster's API server, as the hub's controller stands in for it. */
export class RelayConnection extends Connection {
  #way: { origin: string; route: Route } | undefined;

  constructor(
    private readonly controllers: Controllers,
    private readonly registration: Registration,
  ) {
    const server = new URL(prefixOf(registration), 'http://gittrack-controller');
    const { namespace } = registration;
    super({
      context: undefined,
      server,
      proxy: undefined,
      cluster: clusterSchema.parse({}),
      user: userSchema.parse({}),
      namespace,
    });
  }

  /** Finds the controller that has the cluster now. It rejects with the reason if that will not read for the user. */
  async admit(user: User): Promise<void> {
    const asking = { path: this.server.pathname, headers: headersFor(user), patienceMs: PATIENCE_MS };
    const title = `the tracks of ${this.registration.name}`;
    const { host, port, status, answer } = await askControllers(this.controllers, asking, title).catch(
      (error: unknown) => {
        throw new ApiError(messageOf(error), 0);
      },
    );
    const refusal = stringAt(tryParseJson(answer), 'message');
    if (status !== 200)
      throw new ApiError(
        refusal ?? 'the controller passes no reads on: run the same version of both',
        status ?? 0,
      );
    const server = new URL(`http://${host.includes(':') ? `[${host}]` : host}:${port}`);
    if (this.#way?.origin === server.origin) return;
    this.#way?.route.agent.destroy();
    const { signal } = new AbortController();
    const route = new Route({
      server,
      proxy: undefined,
      trust: () => createSecureContext(),
      keepAlive: true,
      signal,
    });
    this.#way = { origin: server.origin, route };
  }

  override async access(): Promise<Access> {
    const authorization = `Bearer ${await tokenFor(this.controllers)}`;
    if (!this.#way) throw new Error('no controller has answered yet');
    return { route: this.#way.route, authorization, impersonation: {}, lifetimeMs: 0 };
  }

  override refused(): void {
    // The token is read anew for each request.
  }

  override close(): void {
    this.#way?.route.agent.destroy();
  }
}
