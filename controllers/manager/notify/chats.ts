// Gathers notices for a moment, so that those with one cause leave as one message.
import { randomUUID } from 'node:crypto';
import { timestamp } from '../../../api/v1alpha1/conditions.ts';
import type { NotifyEvent } from '../../../api/v1alpha1/receivers.ts';
import { groupBy } from '../../../internal/group-by.ts';
import { sendMessage } from '../../../internal/notify/chat.ts';
import { inParallel } from '../../../internal/parallel.ts';
import { instant, wallClock } from '../../../internal/runtime/clock.ts';
import { digest, messageOf } from '../../../internal/text.ts';
import {
  blockedNotices,
  changeIn,
  groupNotices,
  inShard,
  isChat,
  isGoodNews,
  messageOfGroup,
  type Notice,
  noticesOf,
  Outages,
  type Receiver,
  receiverKey,
  type Track,
  withInnerCause,
} from '../../engine/index.ts';
import type { Context } from '../../shared/context.ts';
import type { NotifySettings } from '../settings.ts';
import type { Addressee, Deliveries } from './deliveries.ts';

/** The notices leave when none has come for a while, or else when the first has waited long enough. */
const QUIET_MS = 2000;
const LONGEST_MS = 15_000;
const READS_AT_ONCE = 4;

interface Batch {
  notices: Notice[];
  /** The tracks whose news may block others, or that may be blocked. */
  news: Set<string>;
  began: number;
}

export class Chats {
  readonly #outages = new Outages();
  #batch: Batch | undefined;
  #timer: NodeJS.Timeout | undefined;
  /** Batches leave in order, although each waits for its Secrets. */
  #dispatched = Promise.resolve();

  constructor(
    private readonly context: Context,
    private readonly settings: NotifySettings,
    private readonly deliveries: Deliveries,
  ) {}

  onStatus(before: Track, track: Track): void {
    const notices = noticesOf(before, track);
    const isHeard = this.#receiversOf(track).length > 0;
    // The trouble of a track that tells nobody may still block one that does.
    const mayBlock = notices.some((notice) => !isGoodNews(notice));
    const mayBeBlocked = isHeard && changeIn(before, track)?.state === 'Pending';
    const wanted = notices.filter(({ event }) => this.#receiversOf(track, event).length > 0);
    if (wanted.length === 0 && !mayBlock && !mayBeBlocked) return;

    const withCauses = wanted.map((notice) => withInnerCause(notice, this.context.caches.inventory));
    this.#gather(withCauses, mayBlock || mayBeBlocked ? track.key : undefined);
  }

  onDataKept(track: Track, cause: string): void {
    this.#gather([
      { event: 'Hold', track, reason: 'DataKept', cause, commit: undefined, sharedCause: 'DataKept' },
    ]);
  }

  #gather(notices: Notice[], news?: string): void {
    const batch = (this.#batch ??= { notices: [], news: new Set(), began: instant() });
    batch.notices.push(...notices);
    if (news) batch.news.add(news);
    clearTimeout(this.#timer);
    const leftMs = batch.began + LONGEST_MS - instant();
    this.#timer = setTimeout(() => void this.flush(), Math.min(QUIET_MS, leftMs)).unref();
  }

  /** Resolves when all that was gathered is in the outboxes. */
  flush(): Promise<void> {
    const { caches, scope, log } = this.context;
    const batch = this.#batch;
    this.#batch = undefined;
    clearTimeout(this.#timer);
    if (!batch) return this.#dispatched;
    const blocked = blockedNotices(batch.news, caches.inventory).filter(({ track }) => inShard(scope, track));
    return (this.#dispatched = this.#dispatched
      .then(() => this.#dispatch([...batch.notices, ...blocked]))
      .catch((error: unknown) => log.error(`Cannot prepare notifications: ${messageOf(error)}`)));
  }

  #receiversOf(track: Track, event?: NotifyEvent) {
    return this.deliveries
      .receiversOf(track)
      .filter(isChat)
      .filter(({ on }) => !event || on.includes(event));
  }

  async #dispatch(notices: Notice[]): Promise<void> {
    const named = notices
      .flatMap((notice) => [notice, ...(notice.behind ?? [])])
      .flatMap(({ track, event }) => this.#receiversOf(track, event));
    const channelOf = await this.#channelsOf(named);
    const addressed = notices.flatMap((notice) =>
      this.#receiversOf(notice.track, notice.event).map((receiver) => ({ notice, receiver })),
    );
    for (const entries of groupBy(addressed, ({ receiver }) => channelOf(receiver))) {
      const channel = channelOf(entries[0].receiver);
      const hears = (track: Track, event: NotifyEvent) =>
        this.#receiversOf(track, event).some((receiver) => channelOf(receiver) === channel);
      const receivers = new Map(entries.map(({ notice, receiver }) => [notice, receiver]));
      for (const group of groupNotices([...receivers.keys()], hears)) {
        const [first] = group.notices;
        const receiver = receivers.get(first);
        if (!receiver || !this.#outages.admit(channel, group, instant())) continue;
        const { clusterName, dashboardUrl } = this.settings;
        const message = messageOfGroup(group, clusterName, timestamp(wallClock()), dashboardUrl);
        const id = randomUUID();
        this.deliveries.add({
          destination: channel,
          receiver,
          track: first.track,
          subject: channel,
          replaces: false,
          send: (options) => sendMessage(receiver.type, message, id, options).then(() => 'sent'),
        });
      }
    }
  }

  /** Each namespace has a Secret of its own, so only their content tells that two receivers are one channel. */
  async #channelsOf(receivers: Addressee[]): Promise<(receiver: Receiver) => string> {
    const channels = new Map<string, string>();
    const identify = async ([receiver]: [Addressee, ...Addressee[]]) => {
      // Its delivery reads it again, and tells what is wrong.
      const access = await this.deliveries.accessTo(receiver).catch(() => undefined);
      if (access?.url)
        channels.set(
          receiverKey(receiver),
          digest(JSON.stringify([receiver.type, receiver.isDefault, access])),
        );
    };
    await inParallel(groupBy(receivers, receiverKey), identify, READS_AT_ONCE);
    return (receiver) => channels.get(receiverKey(receiver)) ?? receiverKey(receiver);
  }
}
