/** What there is to say about one unit. */
export class Notes {
  readonly #texts = new Set<string>();
  converted = true;

  /** Something behaves in another way, but the same objects are deployed. */
  add(text: string): void {
    this.#texts.add(text);
  }

  /** The track would deploy something else, or not work. */
  fault(text: string): void {
    this.add(text);
    this.converted = false;
  }

  list(): string[] {
    return [...this.#texts];
  }
}
