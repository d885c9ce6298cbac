import { canonicalJson, type JsonObject, numberAt, objectAt, stringAt } from '../json.ts';
import type { Log } from '../runtime/log.ts';
import { jitter, sleep } from '../runtime/time.ts';
import { messageOf } from '../text.ts';
import { LEASES } from './built-in.ts';
import type { Client } from './client.ts';
import { hasCode } from './errors.ts';
import { readMeta } from './meta.ts';
import { create, find, objectPath, patch } from './objects.ts';

export const LEASE_SECONDS = 15;
/** How long after sending a successful renewal the leader may write. The rest of the lease lets writes land. */
const WRITE_WINDOW_MS = 10_000;
const RENEW_MS = 2000;
const POLL_MS = 1000;
const ATTEMPT_MS = 5000;
const RESIGN_MS = 3000;

const microTime = () => new Date().toISOString().replace('Z', '000Z');

/**
 * Leader election on a Lease. Expiry is judged by how long this process has seen the Lease unchanged,
 * on its own monotonic clock, so the clocks of the machines need not agree.
 */
export class Election {
  #mayWriteUntil = 0;
  #observed = { record: '', holder: '', expiry: 0 };

  constructor(
    private readonly client: Client,
    private readonly lease: { namespace: string; name: string; labels: Record<string, string> },
    private readonly identity: string,
    private readonly log: Log,
  ) {}

  get isLeader(): boolean {
    return performance.now() < this.#mayWriteUntil;
  }

  /** Resolves when this process leads or the signal aborts. It rejects when the Lease is forbidden. */
  async acquire(signal: AbortSignal): Promise<void> {
    let said = '';
    while (!signal.aborted) {
      const news = await this.#attempt(this.#clientFor(ATTEMPT_MS)).then(
        (holder) => ({ level: 'info' as const, text: `Standing by: ${holder} leads` }),
        (error: unknown) => {
          if (hasCode(error, 403, 404, 422)) throw this.#refusal(error);
          if (hasCode(error, 409) || signal.aborted) return undefined;
          return { level: 'warn' as const, text: `Cannot ask for the Lease: ${messageOf(error)}` };
        },
      );
      if (this.isLeader) return;
      if (news && news.text !== said) this.log[news.level]((said = news.text));
      await sleep(jitter(POLL_MS), signal);
    }
  }

  /** Renews until the signal aborts, or resolves earlier when the lead is lost. */
  async hold(signal: AbortSignal): Promise<void> {
    const left = () => this.#mayWriteUntil - performance.now();
    for (;;) {
      await sleep(Math.min(RENEW_MS, left()), signal);
      if (signal.aborted || left() <= 0) return;
      // Renewals overlap, so that neither a slow server nor one dead connection costs the lead.
      this.#renew(this.client.with({ signal })).catch((error: unknown) => {
        if (!signal.aborted && this.isLeader) this.log.warn(`Cannot renew the Lease: ${messageOf(error)}`);
      });
    }
  }

  /**
   * Lets a standby take over at once. Call it only when this process has stopped writing. A lead that was lost is
   * left to expire, which gives the writes that were cut off their time to land.
   */
  async resign(): Promise<void> {
    if (!this.isLeader) return;
    this.#mayWriteUntil = 0;
    await this.#setIfOurs(this.#clientFor(RESIGN_MS), 'holderIdentity', '').catch((error: unknown) =>
      this.log.warn(`Cannot release the Lease, so it must expire: ${messageOf(error)}`),
    );
  }

  /** Guarded by the holder, not the resourceVersion, which a renewal whose answer was lost has changed. */
  #setIfOurs(client: Client, field: string, value: string): Promise<JsonObject> {
    return client.send({
      method: 'PATCH',
      path: objectPath(LEASES, this.lease),
      headers: { 'content-type': 'application/json-patch+json' },
      body: canonicalJson([
        { op: 'test', path: '/spec/holderIdentity', value: this.identity },
        { op: 'add', path: `/spec/${field}`, value },
      ]),
    });
  }

  async #renew(client: Client): Promise<void> {
    const began = performance.now();
    try {
      await this.#setIfOurs(client, 'renewTime', microTime());
      if (this.isLeader) this.#mayWriteUntil = Math.max(this.#mayWriteUntil, began + WRITE_WINDOW_MS);
    } catch (error) {
      // The Lease was deleted, or names another holder.
      if (!hasCode(error, 404, 422) || !this.isLeader) throw error;
      await this.#attempt(client);
    }
  }

  #clientFor(ms: number): Client {
    return this.client.with({ signal: AbortSignal.timeout(Math.ceil(ms)) });
  }

  #refusal(error: Error): Error {
    const { namespace, name } = this.lease;
    return new Error(
      `Cannot use the Lease ${namespace}/${name} (${error.message}): grant get, create and patch on leases, or change --leader-election-namespace.`,
    );
  }

  #observe(spec: JsonObject): void {
    const record = canonicalJson(spec);
    if (record === this.#observed.record) return;
    const expiry = performance.now() + (numberAt(spec, 'leaseDurationSeconds') ?? LEASE_SECONDS) * 1000;
    this.#observed = { record, holder: stringAt(spec, 'holderIdentity') ?? '', expiry };
  }

  /** Takes or renews the Lease if it can, and returns the holder. */
  async #attempt(client: Client): Promise<string> {
    const current = await find(client, LEASES, this.lease);
    const spec = objectAt(current, 'spec');
    // The holder of a Lease that someone deleted still writes, so what was last seen of it stands.
    if (current) this.#observe(spec);
    const { holder, expiry } = this.#observed;
    const ours = holder === this.identity;
    if (holder && !ours && performance.now() < expiry) {
      this.#mayWriteUntil = 0;
      return holder;
    }
    const next = {
      holderIdentity: this.identity,
      leaseDurationSeconds: LEASE_SECONDS,
      renewTime: microTime(),
      ...(!ours && {
        acquireTime: microTime(),
        leaseTransitions: (numberAt(spec, 'leaseTransitions') ?? -1) + 1,
      }),
    };
    const began = performance.now();
    await (current
      ? patch(client, LEASES, readMeta(current), {
          metadata: { labels: this.lease.labels },
          spec: next,
        })
      : create(client, LEASES, {
          apiVersion: LEASES.apiVersion,
          kind: 'Lease',
          metadata: this.lease,
          spec: next,
        }));
    this.#observe(next);
    this.#mayWriteUntil = began + WRITE_WINDOW_MS;
    return this.identity;
  }
}
