import { setImmediate } from 'node:timers/promises';
import { TOO_MANY_OBJECTS } from './delta.ts';
import { LIMITS, MIB } from './limits.ts';
import { Fault, TransientFault } from './notices.ts';

const TURN_MS = 5;

/** What one render has used of its limits. Past one, it throws a Fault that ends the render. */
export class Budget {
  #entries = 0;
  #objects = 0;
  #read = 0;
  #written = 0;
  #turnStarted = performance.now();
  #deadline = 0;

  constructor() {
    this.restartClock();
  }

  /** Time spent waiting for a tool is not time spent reading. */
  restartClock(): void {
    this.#deadline = performance.now() + LIMITS.renderSeconds * 1000;
  }

  /** Lets the other renders of this thread run. */
  async yield(): Promise<void> {
    if (performance.now() - this.#turnStarted < TURN_MS) return;
    await setImmediate();
    this.#turnStarted = performance.now();
  }

  /** Yields, unless the time is up. */
  async pause(): Promise<void> {
    if (performance.now() > this.#deadline) {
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

  #checkSize(bytes: number): void {
    if (bytes <= LIMITS.renderBytes) return;
    throw new Fault(
      `the files hold more than ${LIMITS.renderBytes / MIB} MiB; split them among several paths`,
    );
  }
}
