// One registered cluster: its Secret, the contact with it, and how that stands.
import { FleetAnnotation } from '../../api/v1alpha1/keys.ts';
import { jsonEqual, type JsonObject } from '../../internal/json.ts';
import { SECRETS } from '../../internal/kube/built-in.ts';
import { Client } from '../../internal/kube/client.ts';
import { ApiError, hasCode, isTransient } from '../../internal/kube/errors.ts';
import { Informer } from '../../internal/kube/informer.ts';
import { keyOf, type Meta, readMeta } from '../../internal/kube/meta.ts';
import type { User } from '../../internal/kube/users.ts';
import { wallClock } from '../../internal/runtime/clock.ts';
import type { Priority } from '../../internal/runtime/queue.ts';
import { Alarm, type Backoff, backoffDelay, jitter } from '../../internal/runtime/time.ts';
import { messageOf } from '../../internal/text.ts';
import {
  CloudLogins,
  kubeconfigIn,
  kubeconfigKeyOf,
  Principal,
  requireAllowedCluster,
  requireReach,
  type TargetView,
  type Track,
} from '../engine/index.ts';
import type { Context } from '../shared/context.ts';
import { Session } from './session.ts';

const CONFIRM_EVERY_MS = 10_000;
const RECONNECT: Backoff = { firstMs: 250, factor: 2, capMs: 15_000 };

type Fault = Extract<TargetView, { message: string }>;
export type Contact =
  | Exclude<TargetView, { state: 'connected' }>
  | (Extract<TargetView, { state: 'connected' }> & { session: Session; account: string });

interface TargetOptions {
  secret: { namespace: string; name: string };
  /** Of a track that names the Secret. Admission has checked that its author may use it. */
  principal: Principal;
  /** The hub's own id. */
  hubId: () => Promise<string>;
  /** With no key, all of the cluster's tracks are concerned. */
  wake: (key?: string, priority?: Priority) => void;
}

export class Target {
  readonly #secret: Informer<{ meta: Meta; object: JsonObject }>;
  readonly #stopped = new AbortController();
  readonly #alarm = new Alarm(this.#stopped.signal);
  #session: Session | undefined;
  #hubId = '';
  #fault: Fault | undefined;
  #lastContact: Date | undefined;

  constructor(
    private readonly context: Context,
    private readonly options: TargetOptions,
  ) {
    const { namespace, name } = options.secret;
    requireReach(options.principal, { kind: 'Secret', namespace, name });
    const contentOf = (secret?: { meta: Meta; object: JsonObject }) =>
      secret && [kubeconfigKeyOf(secret.meta) ?? '', secret.object.data ?? {}];
    this.#secret = new Informer(context.client, {
      type: SECRETS,
      namespace,
      fieldSelector: `metadata.name=${name}`,
      read: (object) => ({ meta: readMeta(object), object }),
      onChange: (before, after) => {
        if (jsonEqual(contentOf(before), contentOf(after))) return;
        this.#endSession();
        this.#fault = undefined;
        this.#alarm.ring();
      },
      onState: () => this.#alarm.ring(),
    });
    void this.#secret.run();
    void this.#run();
  }

  /** What is known of the cluster, and of this track in it. */
  contactFor({ kind, key }: Track): Contact {
    if (this.#fault) return this.#fault;
    const session = this.#session;
    if (!session?.identity || session.identity.id === this.#hubId) return { state: 'connecting' };
    const tracks = session.tracks(kind);
    if (hasCode(tracks.failure, 404))
      return this.#unreachable(new Error(`it has no ${kind}s: install gittrack there`));
    if (tracks.failure) return this.#unreachable(tracks.failure);
    return tracks.synced
      ? { state: 'connected', ...session.identity, hubId: this.#hubId, session, remote: tracks.get(key) }
      : { state: 'connecting' };
  }

  /** A client that is this person in the cluster with this id. It rejects unless the registration allows that. */
  async clientAs(person: User, id: string): Promise<Client> {
    const { secret } = this.options;
    const annotations = this.#secret.get(keyOf(secret))?.meta.annotations;
    const session = this.#session;
    if (this.#fault || !session?.identity)
      throw new ApiError(
        `the hub cannot reach the cluster ${secret.name}: ${this.#fault?.message ?? 'it is connecting'}`,
        503,
      );
    if (annotations?.[FleetAnnotation.sharedDashboard] !== 'true')
      throw new ApiError(
        `the cluster ${secret.name} is not registered for the shared dashboard. An administrator can allow it with \`gittrack cluster add ${secret.name} --shared-dashboard\``,
        403,
      );
    if (session.identity.id !== id) throw new ApiError(`${secret.name} is now another cluster`, 409);
    return session.clientAs(person);
  }

  /** For when a request has cast doubt on the contact. */
  confirmSoon(): void {
    this.#alarm.ring();
  }

  /** Someone in the cluster may have changed or deleted the copies of Secrets. */
  forgetCopies(): void {
    this.#session?.copied.clear();
  }

  stop(): void {
    this.#stopped.abort();
    this.#secret.stop();
    this.#endSession();
  }

  async #run(): Promise<void> {
    for (let failures = 0; !this.#stopped.signal.aborted;) {
      await this.#confirm();
      failures = this.#fault ? failures + 1 : 0;
      await this.#alarm.wait(failures > 0 ? backoffDelay(RECONNECT, failures) : jitter(CONFIRM_EVERY_MS));
    }
  }

  async #confirm(): Promise<void> {
    const title = `the Secret ${keyOf(this.options.secret)}`;
    const { synced, failure } = this.#secret;
    if (!synced)
      return (
        failure && this.#setFault(this.#unreachable(new Error(`cannot read ${title}: ${failure.message}`)))
      );
    const secret = this.#secret.get(keyOf(this.options.secret));
    if (!secret) return this.#setFault({ state: 'unregistered', message: `${title} does not exist` });
    let session: Session | undefined;
    try {
      session = this.#session ??= this.#open(secret.object);
      const [isNew, wasSilent] = [!session.identity, Boolean(session.silence)];
      this.#hubId = await this.options.hubId();
      await session.confirm({ takesPulse: true });
      if (session.hasEnded) return;
      if (session.identity?.id === this.#hubId)
        throw new Error('it is this very cluster: remove spec.cluster');
      this.#lastContact = wallClock();
      if (isNew) this.#setFault(undefined);
      else if (wasSilent !== Boolean(session.silence)) this.options.wake();
    } catch (error) {
      if (session?.hasEnded) return;
      this.#endSession();
      const isRegistered = kubeconfigKeyOf(secret.meta) !== undefined;
      this.#setFault(
        isRegistered ? this.#unreachable(error) : { state: 'unregistered', message: messageOf(error) },
      );
    }
  }

  #open(secret: JsonObject): Session {
    const { wake } = this.options;
    const kubeconfig = kubeconfigIn(secret, CloudLogins.of(this.options.principal, this.context));
    requireAllowedCluster(kubeconfig, this.context.allowsCluster);
    return new Session(kubeconfig, {
      client: this.context.client,
      namespace: this.options.secret.namespace,
      onTrack: wake,
      onWatchState: () => {
        this.confirmSoon();
        wake();
      },
    });
  }

  #unreachable(error: unknown): Fault {
    const isRefused = hasCode(error, 401);
    const message = isRefused
      ? `the login in the Secret ${keyOf(this.options.secret)} failed: ${error.message}`
      : messageOf(error).replace(/^cannot reach the API server at /, '');
    return {
      state: 'unreachable',
      message,
      isTransient: isTransient(error) && !isRefused,
      lastContact: this.#lastContact,
    };
  }

  #setFault(fault: Fault | undefined): void {
    const before = this.#fault;
    const isPassing = (one: Fault | undefined) => one?.state === 'unreachable' && one.isTransient;
    // One outage has many wordings, and each would cost a write for every track.
    if (fault && (fault.message === before?.message || (isPassing(fault) && isPassing(before)))) return;
    this.#fault = fault;
    const fields = { cluster: keyOf(this.options.secret) };
    if (fault) this.context.log.warn(`Cannot reach the cluster: ${fault.message}`, fields);
    else this.context.log.info('Connected to the cluster', fields);
    this.options.wake();
  }

  #endSession(): void {
    this.#session?.end();
    this.#session = undefined;
  }
}
