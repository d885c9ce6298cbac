import { randomBytes } from 'node:crypto';
import pLimit from 'p-limit';
import type { Log } from '../runtime/log.ts';
import { messageOf, printable, truncate } from '../text.ts';
import { EVENTS } from './built-in.ts';
import type { Client } from './client.ts';
import type { Meta } from './meta.ts';
import { create } from './objects.ts';

/** Past this backlog events are dropped: the log and the status say the same. */
const MOST_PENDING = 200;

/** Sends Kubernetes Events in the background. Callers send one only for news, so none are merged. */
export class EventRecorder<Reason extends string> {
  readonly #limit = pLimit(2);
  readonly #pending = new Set<Promise<unknown>>();

  constructor(
    private readonly client: Client,
    private readonly component: string,
    private readonly apiVersion: string,
    private readonly log: Log,
  ) {}

  record(
    subject: { kind: string; meta: Meta },
    type: 'Normal' | 'Warning',
    reason: Reason,
    message: string,
  ): void {
    if (this.#pending.size >= MOST_PENDING) return;
    const { name, namespace, uid } = subject.meta;
    const now = new Date().toISOString();
    const event = {
      apiVersion: 'v1',
      kind: 'Event',
      metadata: {
        name: `${name.slice(0, 200).replace(/[.-]+$/, '')}.${randomBytes(8).toString('hex')}`,
        namespace: namespace ?? 'default',
      },
      involvedObject: { apiVersion: this.apiVersion, kind: subject.kind, name, namespace, uid },
      type,
      reason,
      message: truncate(printable(message), 1024),
      source: { component: this.component },
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
    };
    const sent = this.#limit(() => create(this.client, EVENTS, event))
      .catch((error: unknown) => this.log.debug(`Cannot record an event: ${messageOf(error)}`))
      .finally(() => this.#pending.delete(sent));
    this.#pending.add(sent);
  }

  async flush(): Promise<void> {
    await Promise.all(this.#pending);
  }
}
