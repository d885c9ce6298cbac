import fc from 'fast-check';

/** The same values on every run, so that a failure can be run again. */
export function seeded<T>(arbitrary: fc.Arbitrary<T>, count: number, seed = 1): T[] {
  return fc.sample(arbitrary, { seed, numRuns: count, unbiased: true });
}

/** A seeded, endless supply of whole numbers from 0 to `max`. */
export function dice(max: number, seed: number): () => number {
  const rolls = seeded(fc.nat(max), 1000, seed);
  let next = 0;
  return () => rolls[next++ % rolls.length];
}
