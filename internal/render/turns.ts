// Fetching, indexing and rendering share one thread. Each piece of work gives way between its steps.
import { setImmediate as nextRound, setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';

const TURN_MS = 5;
/** Work that has computed for longer than this goes behind all that has not. */
const LIGHT_MS = 200;
/** Only a step that cannot be cut, such as the parsing of one large document, makes a turn this long. */
const LONG_TURN_MS = 25;
/** How long after its last sign of life a call is taken to need the thread again soon. */
const ACTIVE_MS = 250;
const RECHECK_MS = 10;

/** One piece of heavy work goes on in each round of the event loop, however many there are. */
const heavyWork = pLimit(1);
/** Since when the thread has been computing. Unset once the event loop has come round. */
let computingSince: number | undefined;
let lastActivity = -Infinity;
let gapEnds = 0;

/** Says that a call has arrived, or has come a step further. */
export function noteActivity(): void {
  lastActivity = performance.now();
}

function startComputing(): number {
  if (computingSince === undefined) setImmediate(() => (computingSince = undefined));
  return (computingSince = performance.now());
}

/** The turns of one piece of work. */
export class Turns {
  #usedMs = 0;
  /** How long it has waited for others. */
  waitedMs = 0;

  /** Call it before and after each step. It returns at once until the turn is over. */
  async giveWay(): Promise<void> {
    const now = performance.now();
    const turnMs = now - (computingSince ?? startComputing());
    if (turnMs < TURN_MS) return;
    this.#usedMs += turnMs;
    await (this.#usedMs < LIGHT_MS ? nextRound() : waitBehindOthers(now, turnMs));
    this.waitedMs += startComputing() - now;
  }
}

/**
 * A fetch takes dozens of rounds of the event loop, and would wait for a long turn in each. So while other calls are
 * active, a long turn is followed by a gap of the same length, in which no heavy work goes on.
 */
function waitBehindOthers(now: number, turnMs: number): Promise<void> {
  const isLong = turnMs > LONG_TURN_MS;
  if (isLong) gapEnds = now + turnMs;
  const othersAreActive = () => lastActivity > now - turnMs - ACTIVE_MS;
  return heavyWork(async () => {
    await nextRound();
    while (performance.now() < gapEnds && othersAreActive()) await sleep(RECHECK_MS);
  });
}
