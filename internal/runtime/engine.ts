import { setFlagsFromString } from 'node:v8';

/** Tunes V8 for a long-lived process that mostly waits. */
export function tuneEngine(): void {
  // By default the heap may grow fourfold between collections, where the machine has the memory.
  setFlagsFromString('--heap-growing-percent=30');
  // Node 20 optimises so eagerly that compiling takes a third of a first sync's processor time.
  // Later versions have a cheaper compiler in between, and no such flag.
  if (process.versions.node.startsWith('20.')) setFlagsFromString('--interrupt-budget=500000');
}
