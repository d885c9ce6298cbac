// Reads the receivers' Secrets, and keeps an outbox for each receiver that has something waiting.
import { isTransient } from '../../../internal/kube/errors.ts';
import { find } from '../../../internal/kube/objects.ts';
import { type Delivery, Outbox } from '../../../internal/notify/outbox.ts';
import { DeliveryError, type SendOptions } from '../../../internal/notify/request.ts';
import type { Access } from '../../../internal/notify/types.ts';
import type { AllowList } from '../../../internal/sources/allowed.ts';
import { messageOf } from '../../../internal/text.ts';
import type { Track } from '../../engine/model/model.ts';
import type { Receiver } from '../../engine/report/notify/receivers.ts';
import { gitHubAppIn } from '../../engine/model/spec/logins.ts';
import { type ClusterReference, referenceKey } from '../../engine/model/spec/references.ts';
import { SECRETS } from '../../engine/render/remote.ts';
import { readReferenced } from '../../engine/render/supplier.ts';
import type { Context } from '../../shared/context.ts';

/** One read serves a burst, such as the statuses of 300 tracks on one commit. */
const REUSE_MS = 1000;

export interface Parcel extends Pick<Delivery, 'subject' | 'replaces'> {
  /** Parcels with the same value here share an outbox. */
  destination: string;
  receiver: Receiver;
  /** The track that gets the event if it fails. */
  track: Track;
  send(options: SendOptions): ReturnType<Delivery['send']>;
}

export class Deliveries {
  readonly #outboxes = new Map<string, Outbox>();
  readonly #reads = new Map<string, Promise<Access>>();

  constructor(
    private readonly context: Context,
    private readonly allows: AllowList,
    private readonly signal: AbortSignal,
  ) {
    signal.addEventListener('abort', () => this.#outboxes.forEach((outbox) => outbox.abort()));
  }

  /** What the receiver's Secret holds now. It rejects with a DeliveryError. */
  accessTo({ secret }: Receiver): Promise<Access> {
    const key = referenceKey(secret);
    const known = this.#reads.get(key);
    if (known) return known;
    const read = this.#read(secret);
    const forget = () => this.#reads.delete(key);
    this.#reads.set(key, read);
    read.then(() => setTimeout(forget, REUSE_MS).unref(), forget);
    return read;
  }

  add(parcel: Parcel): void {
    if (this.signal.aborted) return;
    const { destination, receiver, track, subject, replaces } = parcel;
    const outbox = this.#outboxes.get(destination) ?? new Outbox(() => this.#outboxes.delete(destination));
    const allows = receiver.isDefault ? undefined : this.allows;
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

  async #read(secret: ClusterReference): Promise<Access> {
    const object = await find(this.context.client, SECRETS, secret).catch((error: unknown) => {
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
