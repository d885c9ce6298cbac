import { API_VERSION } from '../../../../api/v1alpha1/keys.ts';
import { KINDS } from '../../../../api/v1alpha1/kinds.ts';
import { clusterSecretOf, trackName } from '../../../../controllers/engine/index.ts';
import { Client } from '../../../../internal/kube/client.ts';
import type { Connection } from '../../../../internal/kube/connection/connection.ts';
import { EventRecorder } from '../../../../internal/kube/events.ts';
import type { User } from '../../../../internal/kube/users.ts';
import { remembered } from '../../../../internal/remember.ts';
import type { Log } from '../../../../internal/runtime/log.ts';
import { AS_AGENT } from '../../../shared/access/cluster.ts';
import { reachedCluster } from '../../../shared/access/targets.ts';
import { controllerPreviewer, type Controllers } from '../../previews/from-controller.ts';
import { RelayConnection } from '../../relay/connection.ts';
import { prefixOf } from '../../relay/requests.ts';
import { CachedLists } from '../live/cached-lists.ts';
import { type Context, inTarget } from '../live/contexts.ts';
import { REFUSAL_MS } from './rights.ts';
import { type Purpose, Sharing } from './sharing.ts';

/** A cluster that all users share. Its connection's account lists tracks, writes events and impersonates. */
export class SharedCluster {
  readonly #own: Sharing;
  /** Those that someone has looked into lately. */
  readonly #targets = new Map<string, Sharing<RelayConnection>>();
  readonly #events: EventRecorder<'DashboardAction'>;
  readonly #sweep = setInterval(() => this.#forgetOld(), REFUSAL_MS).unref();

  constructor(
    private readonly name: string,
    private readonly connection: Connection,
    private readonly controllers: Controllers,
    private readonly log: Log,
  ) {
    this.#own = new Sharing(connection);
    this.#events = new EventRecorder(
      new Client(connection, AS_AGENT),
      'gittrack-dashboard',
      API_VERSION,
      log,
    );
    for (const type of [KINDS.GitTrack, KINDS.ClusterGitTrack]) {
      const watch = this.#own.watches.of(type, {}, () => new CachedLists(connection, AS_AGENT));
      // It runs with no page open too, for a quick first view.
      watch.listen(() => undefined);
      this.#own.tracks.set(type.plural, watch);
    }
  }

  /** The user's access to this cluster, for one request. */
  contextFor(person: User, purpose: Purpose): Context {
    const context: Context = {
      name: this.name,
      ...this.#own.accessFor(person, purpose),
      namespace: this.connection.namespace,
      flags: {},
      preview: controllerPreviewer(this.controllers, person),
      target: async (track) => {
        const { name, id } = reachedCluster(track);
        const registration = { namespace: clusterSecretOf(track)?.namespace ?? '', name, id };
        const target = remembered(
          this.#targets,
          prefixOf(registration),
          () => new Sharing(new RelayConnection(this.controllers, registration)),
        );
        const access = target.accessFor(person, purpose);
        await target.connection.admit(person);
        return inTarget(context, { name, ...access });
      },
      record: (track, action, done) => {
        this.log.info(done, { user: person.name, action, cluster: this.name, track: trackName(track) });
        this.#events.record(track, 'Normal', 'DashboardAction', `${person.name}: ${done}`);
      },
    };
    return context;
  }

  async close(): Promise<void> {
    clearInterval(this.#sweep);
    for (const target of this.#targets.values()) target.close();
    this.#own.watches.stop();
    await this.#events.flush();
    this.connection.close();
  }

  #forgetOld(): void {
    this.#own.forgetOld();
    for (const [key, target] of this.#targets) {
      target.forgetOld();
      if (target.hasUsers) continue;
      target.close();
      this.#targets.delete(key);
    }
  }
}
