import { TOO_MANY_OBJECTS } from './delta.ts';
import { LIMITS, MIB } from './limits.ts';
import { Fault, TransientFault } from './notices.ts';
import { Turns } from './turns.ts';

/** What one render has used of its limits. Past one, it throws a Fault that ends the render. */
export class Budget {
  #entries = 0;
  #objects = 0;
  #read = 0;
  #written = 0;
  readonly #turns = new Turns();
  #deadline = 0;

  constructor() {
    this.restartClock();
  }

  /** Time spent waiting for a tool or a download is not time spent reading. */
  restartClock(): void {
    this.#deadline = this.#now() + LIMITS.renderSeconds * 1000;
  }

  /** Lets the other work of this thread run. */
  yield(): Promise<void> {
    return this.#turns.giveWay();
  }

  /** Yields, unless the time is up. */
  async pause(): Promise<void> {
    if (this.#now() > this.#deadline) {
      throw new TransientFault(`reading the files took more than ${LIMITS.renderSeconds} s`);
    }
    await this.yield();
  }

  /** Counts a file or folder. */
  count(): void {
    if (++this.#entries > LIMITS.entries) {
      throw new Fault(`there are more than ${LIMITS.entries} files and folders; choose a narrower path`);
    }
  }

  async visit(): Promise<void> {
    this.count();
    await this.pause();
  }

  read(bytes: number): void {
    this.#read += bytes;
    this.#checkSize(this.#read);
  }

  /** Counts an object or a notice: a file of a million faulty documents is as heavy as one of objects. */
  async declare(bytes: number): Promise<void> {
    if (++this.#objects > LIMITS.objects) throw new Fault(TOO_MANY_OBJECTS);
    this.#written += bytes;
    this.#checkSize(this.#written);
    await this.pause();
  }

  /** The clock stands still during the turns of others. */
  #now(): number {
    return performance.now() - this.#turns.waitedMs;
  }

  #checkSize(bytes: number): void {
    if (bytes <= LIMITS.renderBytes) return;
    throw new Fault(
      `the files hold more than ${LIMITS.renderBytes / MIB} MiB; split them among several paths`,
    );
  }
}
