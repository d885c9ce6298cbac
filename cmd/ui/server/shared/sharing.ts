import { Client } from '../../../../internal/kube/client.ts';
import type { Connection } from '../../../../internal/kube/connection/connection.ts';
import type { User } from '../../../../internal/kube/users.ts';
import { remembered } from '../../../../internal/remember.ts';
import { digest } from '../../../../internal/text.ts';
import { AS_AGENT } from '../../../shared/access/cluster.ts';
import type { Context } from '../live/contexts.ts';
import { type Watch, Watches } from '../live/watches.ts';
import { ANSWER_MS, REFUSAL_MS, UserRights } from './rights.ts';
import { type RecentReads, SharedReads } from './shared-reads.ts';
import { UserWatches, type Viewer } from './user-watches.ts';

/** An action reads nothing that is shared, since it must go by the cluster as it is now. */
export type Purpose = 'action' | 'screen' | 'open screen';

/** What the users of one cluster share of it, and the rights by which each gets their part. */
export class Sharing<Way extends Connection = Connection> {
  readonly watches: Watches;
  /** The dashboard's own watch of each kind of track, by its plural. It has none in a target. */
  readonly tracks = new Map<string, Watch>();
  readonly #recent: RecentReads = new Map();
  readonly #users = new Map<string, { client: Client; rights: UserRights; seenAt: number }>();

  constructor(readonly connection: Way) {
    this.watches = new Watches(new Client(connection, AS_AGENT));
  }

  get hasUsers(): boolean {
    return this.#users.size > 0;
  }

  accessFor(person: User, purpose: Purpose): Pick<Context, 'client' | 'watches'> {
    const options = { ...AS_AGENT, person };
    const user = remembered(this.#users, digest(JSON.stringify(person)), () => {
      const client = new Client(this.connection, options);
      return { client, rights: new UserRights(client), seenAt: 0 };
    });
    user.seenAt = performance.now();
    const refusalMs = purpose === 'open screen' ? REFUSAL_MS : ANSWER_MS;
    const viewer: Viewer = { client: user.client, may: (question) => user.rights.may(question, refusalMs) };
    return {
      client: purpose === 'action' ? user.client : new SharedReads(options, viewer, this.#recent),
      watches: new UserWatches(this.watches, this.tracks, viewer),
    };
  }

  forgetOld(): void {
    for (const [key, { rights, seenAt }] of this.#users)
      if (performance.now() - seenAt > REFUSAL_MS) this.#users.delete(key);
      else rights.forgetOld();
  }

  close(): void {
    this.watches.stop();
    this.connection.close();
  }
}
