// Paces the statuses that only record a commit, so that a push costs no write for each track that it does not touch.
import type { TrackStatus } from '../../../api/v1alpha1/track-status.ts';
import { startTimer } from '../../../internal/runtime/time.ts';
import {
  awaitedRecords,
  inShard,
  type Inventory,
  isBlockedByDependency,
  isOnlyRecord,
  mayRecordLater,
  RecordedTips,
  runsElsewhere,
  type Scope,
  type Track,
  withDependencies,
} from '../../engine/index.ts';

/** With no more tracks than this, none waits. */
const FEW_TRACKS = 100;
/** Each tick pays for one record. */
const TICK_MS = 125;
/** Those that others wait for are free, but must not crowd out the tracks that the commit touches. */
const AWAITED_PER_TICK = 16;

/** The line of the tracks that owe a record. A restart loses nothing: each track's first pass finds what it owes. */
export class Records {
  /** Called when a track's turn has come. Its pass then records whichever commit is the newest. */
  readonly listeners: ((key: string) => void)[] = [];
  readonly tipsAtStart: RecordedTips;
  /** Oldest first. A track that is there already keeps its place. */
  readonly #line = new Set<string>();
  /** A turn lasts until the record is written. */
  readonly #turns = new Set<string>();
  #unpaid = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly inventory: Inventory,
    private readonly scope: Scope,
  ) {
    this.tipsAtStart = new RecordedTips(inventory.tracks.size > FEW_TRACKS ? inventory.tracks.values() : []);
  }

  isInLine(key: string): boolean {
    return this.#line.has(key);
  }

  /** The keys of the tracks that get their turns at once. */
  awaited(): Set<string> {
    return awaitedRecords(this.inventory, (track) => inShard(this.scope, track) && !runsElsewhere(track));
  }

  /** Puts the track in line, unless it is to record at once. Returns whether it did. */
  putInLine(track: Track): boolean {
    if (this.inventory.tracks.size <= FEW_TRACKS || this.#turns.has(track.key) || !mayRecordLater(track))
      return false;
    this.#line.add(track.key);
    this.#tickSoon();
    return true;
  }

  /** Returns whether this status is to wait for the track's turn. Otherwise it must be written, and then settled. */
  putOff(track: Track, next: TrackStatus): boolean {
    return isOnlyRecord(track, next) && this.putInLine(track);
  }

  /**
   * For a track that can record only after its dependencies. Its turn is also theirs. Behind one that is stuck it holds
   * no turn, or all such tracks would write at the same moment.
   */
  awaitDependencies(track: Track): void {
    if (isBlockedByDependency(track, this.inventory)) this.settle(track.key);
    else this.putInLine(track);
  }

  /** The track owes nothing any more. */
  settle(key: string): void {
    this.#line.delete(key);
    this.#turns.delete(key);
  }

  #tickSoon(): void {
    if (this.#timer || this.#line.size === 0) return;
    this.#timer = startTimer(TICK_MS, () => this.#tick()).unref();
  }

  #tick(): void {
    this.#timer = undefined;
    const inLine = (keys: Set<string>) => [...this.#line].filter((key) => keys.has(key));
    const awaited = new Set([...this.awaited(), ...withDependencies(this.#turns, this.inventory)]);
    this.#giveTurns(inLine(awaited).slice(0, AWAITED_PER_TICK));
    const [first] = this.#line;
    if (this.#unpaid === 0 && first !== undefined) {
      // A turn is of use only once the dependencies have the same commit.
      const keys = inLine(withDependencies([first], this.inventory));
      this.#giveTurns(keys);
      this.#unpaid = keys.length;
    }
    this.#unpaid = Math.max(this.#unpaid - 1, 0);
    this.#tickSoon();
  }

  #giveTurns(keys: string[]): void {
    for (const key of keys) {
      this.#line.delete(key);
      this.#turns.add(key);
      for (const listener of this.listeners) listener(key);
    }
  }
}
