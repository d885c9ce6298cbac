/** Each key that is not there costs a search of all the rest. Past this many, a Set is cheaper. */
const MOST_MISSES = 32;

/** The keys of the render before. A render asks for them in their order, so one with few changes never splits them. */
export class KnownKeys {
  #position = 0;
  #misses = 0;
  #all: Set<string> | undefined;

  constructor(private readonly keys = '') {}

  has(key: string): boolean {
    if (this.#all) return this.#all.has(key);
    const found = this.keys.indexOf(key, this.#position);
    if (found !== -1) this.#position = found;
    else if (++this.#misses > MOST_MISSES) this.#all = new Set(this.keys.split(' '));
    return found !== -1;
  }
}
