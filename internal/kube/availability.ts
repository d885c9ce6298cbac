import { secondsSince } from '../runtime/clock.ts';
import type { Log } from '../runtime/log.ts';

/** How long requests may get nowhere before the server is asked, and how long it then has to answer. */
const PATIENCE_MS = 3000;

interface AvailabilityOptions {
  server: string;
  log: Log;
  /** The status of one cheap request: 0 if it failed, and undefined if nothing came in time. */
  ping: (limitMs: number) => Promise<number | undefined>;
  /** The server answers after a request had failed, so it may have been restarted. */
  onReturn: () => void;
}

/**
 * Logs once that the API server is silent or only answers 429, and once that it is back. Either would otherwise show
 * only when some request gives up. While requests get answers, it sends none of its own.
 */
export class Availability {
  #waiting = 0;
  #answers = 0;
  #throttled = false;
  #failed = false;
  #stopped = false;
  #timer: NodeJS.Timeout | undefined;
  #reported: { since: number } | undefined;

  constructor(private readonly options: AvailabilityOptions) {}

  onRequest(): void {
    if (!this.#isInDoubt()) this.#timer?.refresh();
    this.#waiting++;
    this.#timer ??= setTimeout(() => void this.#check(), PATIENCE_MS).unref();
  }

  /** Called once for each request. The code is 0 when it ended with no answer. */
  onResponse(code: number): void {
    this.#waiting--;
    if (code === 0) this.#failed = true;
    else if (code === 429) this.#throttled = true;
    else this.#onAnswer();
  }

  stop(): void {
    this.#stopped = true;
  }

  #isInDoubt(): boolean {
    return this.#waiting > 0 || this.#throttled || this.#reported !== undefined;
  }

  #onAnswer(): void {
    const { log, onReturn } = this.options;
    this.#answers++;
    this.#throttled = false;
    this.#timer?.refresh();
    if (this.#reported)
      log.info('The API server answers again', { duration: secondsSince(this.#reported.since) });
    this.#reported = undefined;
    if (this.#failed) onReturn();
    this.#failed = false;
  }

  /** One request may hang behind a webhook, and a new kind answers 429 at first. A ping tells these from an outage. */
  async #check(): Promise<void> {
    const { server, ping } = this.options;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.#stopped || !this.#isInDoubt()) return;
    const [answers, since] = [this.#answers, performance.now() - PATIENCE_MS];
    const code = await ping(PATIENCE_MS);
    if (this.#answers !== answers) return;
    if (code === undefined)
      this.#report(
        `The API server at ${server} does not answer, so nothing is synced: check it and the network`,
        since,
      );
    if (code === 429)
      this.#report(
        `The API server at ${server} only answers 429 (too many requests), so nothing is synced: check its load, and the FlowSchema that covers the controller`,
        since,
      );
  }

  #report(fault: string, since: number): void {
    if (this.#stopped || this.#reported) return;
    this.options.log.warn(fault);
    this.#reported = { since };
  }
}
