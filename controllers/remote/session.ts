import { setMaxListeners } from 'node:events';
import { CONTROLLER_SELECTOR, leaseName } from '../../api/v1alpha1/installation.ts';
import { KINDS, type TrackKind } from '../../api/v1alpha1/kinds.ts';
import { type JsonObject, stringAt } from '../../internal/json.ts';
import { LEASES, SELF_REVIEWS } from '../../internal/kube/built-in.ts';
import type { Client } from '../../internal/kube/client.ts';
import { Connection } from '../../internal/kube/connection/connection.ts';
import type { LoadedKubeconfig } from '../../internal/kube/connection/kubeconfig.ts';
import { ApiError, ifForbidden } from '../../internal/kube/errors.ts';
import { Informer } from '../../internal/kube/informer.ts';
import { create, listAll } from '../../internal/kube/objects.ts';
import type { User } from '../../internal/kube/users.ts';
import { wallClock } from '../../internal/runtime/clock.ts';
import type { Priority } from '../../internal/runtime/queue.ts';
import { clusterIdOf, isReady, readTrack, type Track } from '../engine/index.ts';
import { Pulse, type Silence } from './pulse.ts';

const ANSWER_WITHIN_MS = 10_000;
const OUR_LEASES = {
  labelSelector: CONTROLLER_SELECTOR,
  fieldSelector: `metadata.name=${leaseName(undefined)}`,
};

export interface SessionOptions {
  /** The hub's own. */
  client: Client;
  /** The only one whose GitTracks can name this cluster's Secret. */
  namespace: string;
  onTrack: (key: string, priority: Priority) => void;
  /** A watch has been filled, has failed, or works again. */
  onWatchState: () => void;
}

/** One unbroken contact with one cluster. It ends at the first doubt, and with it all requests and all that was cached. */
export class Session {
  readonly client: Client;
  /** Set once the cluster has answered. `account` is the hub's user name there. */
  identity: { id: string; account: string } | undefined;
  /** Set while gittrack does not run there. */
  silence: Silence | undefined;
  /** The hub's version of each Secret that the cluster is known to have. */
  readonly copied = new Map<string, string>();
  readonly #informers = new Map<TrackKind, Informer<Track>>();
  #canImpersonate = false;
  readonly #ended = new AbortController();
  readonly #pulse: Pulse;

  constructor(
    kubeconfig: LoadedKubeconfig,
    private readonly options: SessionOptions,
  ) {
    this.#pulse = new Pulse(options.namespace);
    setMaxListeners(0, this.#ended.signal);
    this.client = options.client.forCluster(new Connection(kubeconfig), this.#ended.signal);
  }

  get hasEnded(): boolean {
    return this.#ended.signal.aborted;
  }

  /** Rejects unless the cluster answers in time, and is still the same. A watch alone would notice neither. */
  async confirm({ takesPulse = false } = {}): Promise<void> {
    const late = AbortSignal.timeout(ANSWER_WITHIN_MS);
    const client = this.client.with({ signal: late });
    try {
      const id = await clusterIdOf(client);
      if (this.identity && this.identity.id !== id)
        throw new ApiError('another cluster now answers there', 0);
      if (takesPulse) {
        const leases = await listAll(client, LEASES, OUR_LEASES).catch(ifForbidden([]));
        this.silence = this.#pulse.silenceIn(leases, wallClock().getTime());
      }
      this.identity ??= { id, account: await accountOf(client) };
    } catch (error) {
      throw late.aborted ? new ApiError(`it gave no answer within ${ANSWER_WITHIN_MS / 1000}s`, 0) : error;
    }
    for (const informer of this.#informers.values()) informer.retryNow();
  }

  /** A proxy that dropped the headers would give everyone the hub's own rights, so the cluster is asked who it sees. */
  async clientAs(person: User): Promise<Client> {
    const client = this.client.with({ person });
    this.#canImpersonate ||= (await accountOf(client)) === person.name;
    if (!this.#canImpersonate)
      throw new ApiError('the cluster, or a proxy before it, ignores impersonation', 403);
    return client;
  }

  /** Each kind is watched from its first use, so an account that is confined to a namespace serves GitTracks. */
  tracks(kind: TrackKind): Informer<Track> {
    const known = this.#informers.get(kind);
    if (known) return known;
    const { namespace, onTrack, onWatchState } = this.options;
    const informer = new Informer<Track>(this.client, {
      type: KINDS[kind],
      namespace,
      read: readTrack,
      // A commit gives every track a new status, and a failure must not wait behind those.
      onChange: (before, after) =>
        onTrack(
          (after ?? before)?.key ?? '',
          before && after && isReady(before) && isReady(after) ? 'background' : 'normal',
        ),
      onState: onWatchState,
    });
    this.#informers.set(kind, informer);
    void informer.run();
    return informer;
  }

  remember(kind: TrackKind, written: JsonObject): Track {
    return this.tracks(kind).remember(written);
  }

  end(): void {
    this.#ended.abort();
    for (const informer of this.#informers.values()) informer.stop();
    this.client.connection.close();
  }
}

async function accountOf(client: Client): Promise<string> {
  return stringAt(await create(client, SELF_REVIEWS, {}), 'status', 'userInfo', 'username') ?? '';
}
