import { RECEIVER_TYPES } from '../../../api/v1alpha1/receivers.ts';
import type { Context } from '../../shared/context.ts';
import type { SyncEvent } from '../../shared/events/events.ts';
import { messageFor } from '../../shared/events/messages.ts';
import type { NotifySettings } from '../settings.ts';
import { Chats } from './chats.ts';
import { Deliveries } from './deliveries.ts';
import { GitHosts } from './git-hosts.ts';

/** The sink that tells people. It only queues, so no receiver can delay a sync. */
export class Notifier {
  readonly #deliveries: Deliveries;
  readonly #chats: Chats;
  readonly #gitHosts: GitHosts;

  /** @param signal Ends the requests in flight. */
  constructor(
    private readonly context: Context,
    settings: NotifySettings,
    signal: AbortSignal,
  ) {
    this.#deliveries = new Deliveries(context, settings, signal);
    this.#chats = new Chats(context, settings, this.#deliveries);
    this.#gitHosts = new GitHosts(settings, this.#deliveries);
    // `increase()` cannot see the first failure of a series that begins at 1.
    for (const type of RECEIVER_TYPES) context.metrics.notifications.inc({ type, result: 'failed' }, 0);
  }

  see(event: SyncEvent): void {
    if (event.type === 'StatusWritten') {
      this.#chats.onStatus(event.before, event.track);
      this.#gitHosts.onStatus(event.before, event.track);
    } else if (event.type === 'DataKept') this.#chats.onDataKept(event.track, messageFor(event));
    else if (event.type === 'TrackForgotten') {
      const { kind, meta } = event.track;
      this.#gitHosts.onForgotten(event.track, this.context.caches.inventory.isGone({ kind, uid: meta.uid }));
    }
  }

  /** The next leader will not find what waits here to be news, so it is sent now. */
  async close(): Promise<void> {
    await this.#chats.flush();
    await this.#deliveries.close();
  }
}
