// Deliveries to one receiver: one request at a time, retried within bounds, and never awaited by whoever adds one.
import { Alarm, type Backoff, backoffDelay } from '../runtime/time.ts';
import { asDeliveryError, DeliveryError } from './request.ts';

const ATTEMPT_MS = 10_000;
const MOST_ATTEMPTS = 6;
const RETRY: Backoff = { firstMs: 1000, factor: 4, capMs: 300_000 };
const MOST_WAITING = 1000;
/** News that is older than this would mislead. It is also the longest that GitHub's rate limit lasts. */
const LONGEST_WAIT_MS = 3_600_000;

/** `skipped` is for a delivery that turns out not to concern the receiver. */
type Done = 'sent' | 'skipped';
export type Outcome = { result: Done } | { result: 'retried' | 'failed'; error: string; attempts: number };

export interface Delivery {
  /** Deliveries about one subject go out in order. A retry holds up no other subject. */
  subject: string;
  /** Whether it makes those about its subject worthless that still wait. */
  replaces: boolean;
  send(signal: AbortSignal): Promise<Done>;
  /** Called after each attempt, and when the delivery is dropped. */
  report(outcome: Outcome): void;
}

interface Entry extends Delivery {
  attempts: number;
  dueAt: number;
  expiresAt: number;
}

export class Outbox {
  #waiting: Entry[] = [];
  /** Retry-After is about the receiver, and not about one delivery. */
  #pausedUntil = 0;
  #running: Promise<void> | undefined;
  #isClosing = false;
  readonly #stop = new AbortController();
  readonly #alarm = new Alarm(this.#stop.signal);

  /** @param onIdle Called when it has nothing left to send or to remember. */
  constructor(private readonly onIdle: () => void) {}

  add(delivery: Delivery): void {
    if (delivery.replaces)
      this.#waiting = this.#waiting.filter(({ subject }) => subject !== delivery.subject);
    this.#waiting.push({ ...delivery, attempts: 0, dueAt: 0, expiresAt: Date.now() + LONGEST_WAIT_MS });
    const [oldest] = this.#waiting;
    if (oldest && this.#waiting.length > MOST_WAITING)
      this.#drop(oldest, `more than ${MOST_WAITING} notifications wait for this receiver`);
    this.#alarm.ring();
    this.#running ??= this.#run();
  }

  /** Gives all that waits one more attempt, unless the receiver has asked for a pause. */
  async close(): Promise<void> {
    this.#isClosing = true;
    this.#alarm.ring();
    await this.#running;
  }

  /** Ends the request in flight, and sends no other. */
  abort(): void {
    this.#stop.abort();
  }

  async #run(): Promise<void> {
    // Whoever adds a delivery pays for none of its work.
    await Promise.resolve();
    while (!this.#stop.signal.aborted) {
      const entry = this.#next();
      const waitMs = Math.max(this.#pausedUntil, this.#isClosing ? 0 : (entry?.dueAt ?? 0)) - Date.now();
      if (!entry && (waitMs <= 0 || this.#isClosing)) break;
      if (entry && Date.now() + Math.max(waitMs, 0) > entry.expiresAt)
        this.#drop(entry, 'it could not be sent within an hour');
      else if (entry && waitMs <= 0) await this.#attempt(entry);
      else if (entry && this.#isClosing) this.#drop(entry, 'the controller is stopping');
      else await this.#alarm.wait(waitMs);
    }
    this.#running = undefined;
    this.onIdle();
  }

  /** Of the first deliveries of all subjects, the one that is due soonest. */
  #next(): Entry | undefined {
    const seen = new Set<string>();
    const firsts = this.#waiting.filter(({ subject }) => !seen.has(subject) && seen.add(subject));
    return firsts.sort((a, b) => a.dueAt - b.dueAt)[0];
  }

  async #attempt(entry: Entry): Promise<void> {
    entry.attempts++;
    const result = await this.#send(entry);
    if (this.#stop.signal.aborted) return;
    if (typeof result === 'string') {
      this.#remove(entry);
      return entry.report({ result });
    }
    const { message, retry } = result;
    const { afterMs = 0 } = retry ?? {};
    this.#pausedUntil = Date.now() + Math.min(afterMs, LONGEST_WAIT_MS);
    if (!retry || entry.attempts === MOST_ATTEMPTS || afterMs > LONGEST_WAIT_MS || this.#isClosing)
      return this.#drop(entry, message);
    entry.dueAt = Date.now() + backoffDelay(RETRY, entry.attempts);
    entry.report({ result: 'retried', error: message, attempts: entry.attempts });
  }

  async #send(entry: Entry): Promise<Done | DeliveryError> {
    const deadline = new AbortController();
    const abort = () => deadline.abort();
    const timer = setTimeout(abort, ATTEMPT_MS);
    this.#stop.signal.addEventListener('abort', abort);
    try {
      return await entry.send(deadline.signal);
    } catch (error) {
      return deadline.signal.aborted
        ? new DeliveryError(`no answer within ${ATTEMPT_MS / 1000}s`, {})
        : asDeliveryError(error);
    } finally {
      clearTimeout(timer);
      this.#stop.signal.removeEventListener('abort', abort);
    }
  }

  #drop(entry: Entry, error: string): void {
    this.#remove(entry);
    entry.report({ result: 'failed', error, attempts: entry.attempts });
  }

  #remove(entry: Entry): void {
    this.#waiting = this.#waiting.filter((other) => other !== entry);
  }
}
