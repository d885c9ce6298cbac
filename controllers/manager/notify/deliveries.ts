// Reads the receivers' Secrets, and keeps an outbox for each receiver that has something waiting.
import { isTransient } from '../../../internal/kube/errors.ts';
import { type Delivery, Outbox } from '../../../internal/notify/outbox.ts';
import { DeliveryError, type SendOptions } from '../../../internal/notify/request.ts';
import type { Access } from '../../../internal/notify/types.ts';
import { messageOf } from '../../../internal/text.ts';
import {
  type ClusterReference,
  gitHubAppIn,
  isStored,
  Principal,
  readFor,
  readReferenced,
  type Receiver,
  receiversOf,
  referenceKey,
  requireReach,
  type Track,
} from '../../engine/index.ts';
import type { Context } from '../../shared/context.ts';
import type { NotifySettings } from '../settings.ts';

/** One read serves a burst, such as the statuses of 300 tracks on one commit. */
const REUSE_MS = 1000;

/** With the principal for whom its Secret is read. */
export type Addressee = Receiver & { principal: Principal };

export interface Parcel extends Pick<Delivery, 'subject' | 'replaces'> {
  /** Parcels with the same value here share an outbox. */
  destination: string;
  receiver: Addressee;
  /** The track that gets the event if it fails. */
  track: Track;
  send(options: SendOptions): ReturnType<Delivery['send']>;
}

export class Deliveries {
  readonly #outboxes = new Map<string, Outbox>();
  readonly #reads = new Map<string, Promise<Access>>();

  constructor(
    private readonly context: Context,
    private readonly settings: NotifySettings,
    private readonly signal: AbortSignal,
  ) {
    signal.addEventListener('abort', () => this.#outboxes.forEach((outbox) => outbox.abort()));
  }

  receiversOf(track: Track): Addressee[] {
    if (!isStored(track)) return [];
    const { defaults, operator } = this.settings;
    const own = Principal.ofTrack(track, this.context.scope);
    return receiversOf(track, defaults).map((one) => ({ ...one, principal: one.isDefault ? operator : own }));
  }

  /** What the receiver's Secret holds now. It rejects with a DeliveryError. */
  async accessTo({ secret, principal }: Addressee): Promise<Access> {
    // It may come from the read of another principal.
    requireReach(principal, secret);
    const key = referenceKey(secret);
    const known = this.#reads.get(key);
    if (known) return known;
    const read = this.#read(principal, secret);
    const forget = () => this.#reads.delete(key);
    this.#reads.set(key, read);
    read.then(() => setTimeout(forget, REUSE_MS).unref(), forget);
    return read;
  }

  add(parcel: Parcel): void {
    if (this.signal.aborted) return;
    const { destination, receiver, track, subject, replaces } = parcel;
    const outbox = this.#outboxes.get(destination) ?? new Outbox(() => this.#outboxes.delete(destination));
    const allows = receiver.isDefault ? undefined : this.settings.allows;
    this.#outboxes.set(destination, outbox);
    outbox.add({
      subject,
      replaces,
      send: async (signal) => parcel.send({ access: await this.accessTo(receiver), allows, signal }),
      report: (outcome) => this.context.emit({ type: 'Notified', track, receiver, outcome }),
    });
  }

  async close(): Promise<void> {
    await Promise.all([...this.#outboxes.values()].map((outbox) => outbox.close()));
  }

  async #read(principal: Principal, secret: ClusterReference): Promise<Access> {
    const object = await readFor(principal, this.context.client, secret).catch((error: unknown) => {
      throw new DeliveryError(
        `cannot read the Secret: ${messageOf(error)}`,
        isTransient(error) ? {} : undefined,
      );
    });
    // A commit may bring the Secret together with the track that names it.
    if (!object) throw new DeliveryError('the Secret does not exist: create it', {});
    const data: Record<string, string | undefined> = readReferenced(secret, object).data;
    const { githubAppPrivateKey: privateKey } = data;
    try {
      return {
        url: data.url?.trim() || undefined,
        token: data.token?.trim() || undefined,
        app: privateKey ? gitHubAppIn(data, privateKey, 'Secret') : undefined,
        caCertificate: data['ca.crt'],
      };
    } catch (error) {
      throw new DeliveryError(messageOf(error));
    }
  }
}
