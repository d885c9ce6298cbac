import { BaseSequencer } from 'vitest/node';

/** These take long for their size, which is all that vitest goes by on a fresh checkout. */
const LONGEST = [
  'faults',
  'data',
  'deletes',
  'faults-model',
  'packaging',
  'upgrade',
  'faults-public',
  'git-fetch',
  'availability',
  'orphan-races',
  'passed-on-secrets',
  'demo',
];

function rank({ moduleId }) {
  const index = LONGEST.findIndex((name) => moduleId.endsWith(`/${name}.test.ts`));
  return index < 0 ? LONGEST.length : index;
}

/** Starts the longest files first, so that none of them runs alone at the end. */
export class LongestFirst extends BaseSequencer {
  async sort(files) {
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}
