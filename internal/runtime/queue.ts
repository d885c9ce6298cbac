import { Slots, type SlotLimits } from './slots.ts';
import { startTimer } from './time.ts';

/** `urgent` goes ahead of everything. Groups take turns, and within a group `normal` goes before `background`. */
export type Priority = 'urgent' | 'normal' | 'background';
const RANK = { urgent: 0, normal: 1, background: 2 };

/** Work that never waits for I/O would otherwise keep the event loop from answering probes. */
const SLICE_MS = 10;

export interface QueueOptions {
  limits: SlotLimits;
  /** Must not reject. */
  run: (key: string, priority: Priority) => Promise<void>;
  groupOf?: (key: string) => string;
}

interface Lanes {
  normal: Set<string>;
  background: Set<string>;
}

interface Turn {
  key: string;
  /** Urgent work counts against no group's share. */
  group?: string;
}

/** Holds each key once, and never runs one key twice at the same time. It runs nothing until started. */
export class WorkQueue {
  readonly #waiting = new Map<string, { priority: Priority; lane?: Set<string> }>();
  readonly #urgent = new Set<string>();
  readonly #groups = new Map<string, Lanes>();
  readonly #running = new Map<string, { run: Promise<void>; group: string | undefined }>();
  readonly #timers = new Map<string, { due: number; timer: NodeJS.Timeout }>();
  readonly #slots: Slots;
  /** Urgent work never waits for a slow request of another kind. */
  readonly #urgentSlots: Slots;
  #state: 'new' | 'started' | 'stopped' = 'new';
  #turnScheduled = false;
  #sliceEnd = 0;

  constructor(private readonly options: QueueOptions) {
    this.#slots = new Slots(options.limits);
    this.#urgentSlots = new Slots(options.limits);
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
    queued?.lane?.delete(key);
    const lane = this.#running.has(key) ? undefined : this.#laneOf(key, priority).add(key);
    this.#waiting.set(key, { priority, lane });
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
    await Promise.all([...this.#running.values()].map(({ run }) => run));
  }

  #cancelTimer(key: string): void {
    clearTimeout(this.#timers.get(key)?.timer);
    this.#timers.delete(key);
  }

  #laneOf(key: string, priority: Priority): Set<string> {
    if (priority === 'urgent') return this.#urgent;
    const group = this.options.groupOf?.(key) ?? '';
    const lanes = this.#groups.get(group) ?? { normal: new Set(), background: new Set() };
    this.#groups.set(group, lanes);
    return lanes[priority];
  }

  #hasItsShare(group: string): boolean {
    const { share } = this.options.limits;
    return (
      this.#running.size >= share &&
      [...this.#running.values()].filter((job) => job.group === group).length >= share
    );
  }

  #nextUrgent(): Turn | undefined {
    for (const key of this.#urgent) return { key };
    return undefined;
  }

  #nextInTurn(): Turn | undefined {
    for (const [group, lanes] of this.#groups) {
      if (this.#hasItsShare(group)) continue;
      this.#groups.delete(group);
      for (const key of lanes.normal.size > 0 ? lanes.normal : lanes.background) {
        this.#groups.set(group, lanes);
        return { key, group };
      }
    }
    return undefined;
  }

  #scheduleTurn(): void {
    if (this.#turnScheduled) return;
    this.#turnScheduled = true;
    setImmediate(() => {
      this.#turnScheduled = false;
      this.#sliceEnd = performance.now() + SLICE_MS;
      this.#dispatch();
    });
  }

  #dispatch(): void {
    if (this.#urgent.size > 0) this.#urgentSlots.request(this.#startUrgent);
    if (this.#groups.size > 0) this.#slots.request(this.#startOther);
  }

  readonly #startUrgent = () => this.#start(() => this.#nextUrgent());
  readonly #startOther = () => this.#start(() => this.#nextInTurn());

  /** The key is chosen only now, so that what came while the slots were full is not left behind. */
  #start(next: () => Turn | undefined): Promise<void> | undefined {
    if (this.#state !== 'started') return undefined;
    if (performance.now() > this.#sliceEnd) {
      this.#scheduleTurn();
      return undefined;
    }
    const { key, group } = next() ?? {};
    if (key === undefined) return undefined;
    const { lane, priority = 'normal' } = this.#waiting.get(key) ?? {};
    lane?.delete(key);
    this.#waiting.delete(key);
    this.#cancelTimer(key);
    // The key must count as running before its work begins, since that work may add it again.
    const run = Promise.resolve()
      .then(() => this.options.run(key, priority))
      .finally(() => this.#finished(key));
    this.#running.set(key, { run, group });
    this.#dispatch();
    return run;
  }

  #finished(key: string): void {
    this.#running.delete(key);
    const again = this.#waiting.get(key);
    if (again) again.lane = this.#laneOf(key, again.priority).add(key);
    this.#dispatch();
  }
}
