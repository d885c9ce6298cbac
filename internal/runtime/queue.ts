import type { Pace } from './pace.ts';
import { type SlotLimits, Slots } from './slots.ts';
import { startTimer } from './time.ts';

/** `urgent` goes ahead of everything. Groups take turns, and within a group `normal` goes before `background`. */
export type Priority = 'urgent' | 'normal' | 'background';
const RANK = { urgent: 0, normal: 1, background: 2 };

/** Work that never waits for I/O would otherwise keep the event loop from answering probes. */
const SLICE_MS = 10;

export interface QueueOptions {
  limits: SlotLimits;
  /** Unset where the work is more than a few requests. */
  pace?: Pace | undefined;
  /** Must not reject. */
  run: (key: string, priority: Priority) => Promise<void>;
  groupOf?: (key: string) => string;
}

/** The keys of one group that wait for the same slots. Those of `first` go before those of `later`. */
interface Lane {
  name: string;
  group: string;
  slots: Slots;
  first: Set<string>;
  later: Set<string>;
}

/** Holds each key once, and never runs one key twice at the same time. It runs nothing until started. */
export class WorkQueue {
  readonly #waiting = new Map<string, { priority: Priority; place?: Set<string> }>();
  readonly #lanes = new Map<string, Lane>();
  /** The lanes that have yet to ask for their next slot. */
  readonly #toAsk = new Set<Lane>();
  readonly #running = new Map<string, Promise<void>>();
  readonly #timers = new Map<string, { due: number; timer: NodeJS.Timeout }>();
  readonly #slots: Slots;
  /** Urgent work never waits for a slow request of another kind. */
  readonly #urgentSlots: Slots;
  #state: 'new' | 'started' | 'stopped' = 'new';
  #turnScheduled = false;
  #asking = false;
  #sliceEnd = 0;

  constructor(private readonly options: QueueOptions) {
    this.#slots = new Slots(options.limits, options.pace);
    this.#urgentSlots = new Slots(options.limits, options.pace);
  }

  get length(): number {
    return this.#waiting.size;
  }

  isRunning(key: string): boolean {
    return this.#running.has(key);
  }

  add(key: string, priority: Priority = 'normal'): void {
    const queued = this.#waiting.get(key);
    if (this.#state === 'stopped' || (queued && RANK[queued.priority] <= RANK[priority])) return;
    queued?.place?.delete(key);
    this.#waiting.set(key, {
      priority,
      place: this.#running.has(key) ? undefined : this.#lineUp(key, priority),
    });
    this.#scheduleTurn();
  }

  /** Of several delays for one key, the earliest wins. A run cancels it: the run decides what comes next. */
  addAfter(key: string, ms: number, priority: Priority = 'normal'): void {
    const due = performance.now() + ms;
    if (this.#state === 'stopped' || (this.#timers.get(key)?.due ?? Infinity) <= due) return;
    this.#cancelTimer(key);
    const timer = startTimer(Math.ceil(ms), () => {
      this.#timers.delete(key);
      this.add(key, priority);
    });
    this.#timers.set(key, { due, timer });
  }

  start(): void {
    if (this.#state === 'new') this.#state = 'started';
    this.#scheduleTurn();
  }

  /** Drops what waits, and resolves when what runs has ended. */
  async stop(): Promise<void> {
    this.#state = 'stopped';
    for (const key of this.#timers.keys()) this.#cancelTimer(key);
    await Promise.all(this.#running.values());
  }

  #cancelTimer(key: string): void {
    clearTimeout(this.#timers.get(key)?.timer);
    this.#timers.delete(key);
  }

  /** Returns the set that the key now waits in. */
  #lineUp(key: string, priority: Priority): Set<string> {
    const group = this.options.groupOf?.(key) ?? '';
    const isUrgent = priority === 'urgent';
    const name = `${isUrgent ? '!' : ' '}${group}`;
    let lane = this.#lanes.get(name);
    if (!lane) {
      const slots = isUrgent ? this.#urgentSlots : this.#slots;
      lane = { name, group, slots, first: new Set(), later: new Set() };
      this.#lanes.set(name, lane);
      this.#toAsk.add(lane);
    }
    return lane[priority === 'background' ? 'later' : 'first'].add(key);
  }

  #scheduleTurn(): void {
    if (this.#turnScheduled) return;
    this.#turnScheduled = true;
    setImmediate(() => {
      this.#turnScheduled = false;
      this.#sliceEnd = performance.now() + SLICE_MS;
      this.#askForSlots();
    });
  }

  #askForSlots(): void {
    if (this.#asking || this.#state !== 'started') return;
    this.#asking = true;
    const ask = (lane: Lane) => {
      this.#toAsk.delete(lane);
      lane.slots.request(lane.group, () => this.#start(lane));
    };
    for (const lane of this.#toAsk) if (lane.slots === this.#urgentSlots && this.#hasTime()) ask(lane);
    for (const lane of this.#toAsk) if (this.#hasTime()) ask(lane);
    this.#asking = false;
  }

  /** Where the slice is over, this arranges for the next. */
  #hasTime(): boolean {
    const hasTime = performance.now() <= this.#sliceEnd;
    if (!hasTime) this.#scheduleTurn();
    return hasTime;
  }

  /** The key is chosen only now, so that what came while the slots were full is not left behind. */
  #start(lane: Lane): Promise<void> | undefined {
    const [key] = lane.first.size > 0 ? lane.first : lane.later;
    const mayStart = key !== undefined && this.#state === 'started' && this.#hasTime();
    if (mayStart) for (const keys of [lane.first, lane.later]) keys.delete(key);
    if (lane.first.size + lane.later.size > 0) this.#toAsk.add(lane);
    else this.#lanes.delete(lane.name);
    if (!mayStart) return undefined;
    const { priority = 'normal' } = this.#waiting.get(key) ?? {};
    this.#waiting.delete(key);
    this.#cancelTimer(key);
    // The key must count as running before its work begins, since that work may add it again.
    const run = Promise.resolve()
      .then(() => this.options.run(key, priority))
      .finally(() => this.#finished(key));
    this.#running.set(key, run);
    this.#askForSlots();
    return run;
  }

  #finished(key: string): void {
    this.#running.delete(key);
    const again = this.#waiting.get(key);
    if (again) again.place = this.#lineUp(key, again.priority);
    this.#askForSlots();
  }
}
