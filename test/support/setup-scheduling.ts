// Dozens of processes trade small messages on two cores, and switching between them is a large part of the cost.
// Every process of the run inherits these settings. They need no privilege, and without them the run is only slower.
import { writeFileSync } from 'node:fs';
import { output } from '../../hack/processes/processes.ts';
import { messageOf } from '../../internal/text.ts';

/** How late a timer may fire. With Linux's 50 µs, the monitor thread of each busy Go program keeps waking. */
const TIMER_SLACK_NS = 2_000_000;

export async function setup() {
  try {
    // Synchronous, because only the main thread may set its own.
    writeFileSync('/proc/self/timerslack_ns', String(TIMER_SLACK_NS));
    // A batch process that wakes waits for its turn, and so finds several messages where it would have found one.
    await output('chrt', ['--batch', '--pid', '0', String(process.pid)]);
  } catch (error) {
    console.warn(`The tests will take longer, as their scheduling could not be set: ${messageOf(error)}`);
  }
}
