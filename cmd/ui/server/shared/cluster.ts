import { API_VERSION } from '../../../../api/v1alpha1/keys.ts';
import { KINDS } from '../../../../api/v1alpha1/kinds.ts';
import { trackName } from '../../../../controllers/engine/index.ts';
import { Client } from '../../../../internal/kube/client.ts';
import type { Connection } from '../../../../internal/kube/connection/connection.ts';
import { EventRecorder } from '../../../../internal/kube/events.ts';
import type { User } from '../../../../internal/kube/users.ts';
import { remembered } from '../../../../internal/remember.ts';
import type { Log } from '../../../../internal/runtime/log.ts';
import { digest } from '../../../../internal/text.ts';
import { AS_AGENT } from '../../../shared/cluster.ts';
import type { Previewer } from '../../previews/preview.ts';
import { CachedLists } from '../live/cached-lists.ts';
import type { Context } from '../live/contexts.ts';
import { type Watch, Watches } from '../live/watches.ts';
import { ANSWER_MS, REFUSAL_MS, UserRights } from './rights.ts';
import { type RecentReads, SharedReads } from './shared-reads.ts';
import { UserWatches, type Viewer } from './user-watches.ts';

/** An action reads nothing that is shared, since it must go by the cluster as it is now. */
export type Purpose = 'action' | 'screen' | 'open screen';

/** A cluster that all users share. Its connection's account lists tracks, writes events and impersonates. */
export class SharedCluster {
  readonly #watches: Watches;
  readonly #tracks = new Map<string, Watch>();
  readonly #recent: RecentReads = new Map();
  readonly #users = new Map<string, { client: Client; rights: UserRights; seenAt: number }>();
  readonly #events: EventRecorder<'DashboardAction'>;
  readonly #sweep = setInterval(() => this.#forgetOld(), REFUSAL_MS).unref();

  constructor(
    private readonly name: string,
    private readonly connection: Connection,
    private readonly previewerFor: (user: User) => Previewer,
    private readonly log: Log,
  ) {
    const own = new Client(connection, AS_AGENT);
    this.#watches = new Watches(own);
    this.#events = new EventRecorder(own, 'gittrack-dashboard', API_VERSION, log);
    for (const type of [KINDS.GitTrack, KINDS.ClusterGitTrack]) {
      const watch = this.#watches.of(type, {}, () => new CachedLists(connection, AS_AGENT));
      // It runs with no page open too, for a quick first view.
      watch.listen(() => undefined);
      this.#tracks.set(type.plural, watch);
    }
  }

  /** The user's access to this cluster, for one request. */
  contextFor(person: User, purpose: Purpose): Context {
    const options = { ...AS_AGENT, person };
    const user = remembered(this.#users, digest(JSON.stringify(person)), () => {
      const client = new Client(this.connection, options);
      return { client, rights: new UserRights(client), seenAt: 0 };
    });
    user.seenAt = performance.now();
    const refusalMs = purpose === 'open screen' ? REFUSAL_MS : ANSWER_MS;
    const viewer: Viewer = { client: user.client, may: (question) => user.rights.may(question, refusalMs) };
    return {
      name: this.name,
      client: purpose === 'action' ? user.client : new SharedReads(options, viewer, this.#recent),
      namespace: this.connection.namespace,
      flags: {},
      watches: new UserWatches(this.#watches, this.#tracks, viewer),
      preview: this.previewerFor(person),
      record: (track, action, done) => {
        this.log.info(done, { user: person.name, action, cluster: this.name, track: trackName(track) });
        this.#events.record(track, 'Normal', 'DashboardAction', `${person.name}: ${done}`);
      },
    };
  }

  async close(): Promise<void> {
    clearInterval(this.#sweep);
    this.#watches.stop();
    await this.#events.flush();
    this.connection.close();
  }

  #forgetOld(): void {
    for (const [key, { rights, seenAt }] of this.#users)
      if (performance.now() - seenAt > REFUSAL_MS) this.#users.delete(key);
      else rights.forgetOld();
  }
}
