import type { TreeEntry } from '../types.ts';

/** A monorepo's root is listed by the render of every folder in it, and is sorted for the first alone. */
const listings = new WeakMap<readonly TreeEntry[], Listing>();

/** A folder's entries by name. It is no Map, which each change to a large folder would have to fill again. */
export class Listing {
  readonly #sorted: readonly TreeEntry[];

  private constructor(entries: readonly TreeEntry[]) {
    const isSorted = entries.every(({ name }, at) => at === 0 || (entries[at - 1]?.name ?? '') < name);
    // Of two entries with one name, the last counts.
    this.#sorted = isSorted
      ? entries
      : entries
          .toSorted((a, b) => (a.name === b.name ? 0 : a.name < b.name ? -1 : 1))
          .filter(({ name }, at, all) => all[at + 1]?.name !== name);
  }

  static of(entries: readonly TreeEntry[]): Listing {
    const listing = listings.get(entries) ?? new Listing(entries);
    listings.set(entries, listing);
    return listing;
  }

  values(): readonly TreeEntry[] {
    return this.#sorted;
  }

  get(name: string): TreeEntry | undefined {
    const found =
      this.#sorted[firstNotBelow(this.#sorted.length, (at) => (this.#sorted[at]?.name ?? '') < name)];
    return found?.name === name ? found : undefined;
  }

  has(name: string): boolean {
    return this.get(name) !== undefined;
  }
}

/** A binary search among positions, of which those that are below come first. */
export function firstNotBelow(length: number, isBelow: (position: number) => boolean): number {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isBelow(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}
