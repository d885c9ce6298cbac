import { redact } from '../../../internal/redact.ts';

/** What there is to say about one unit. */
export class Notes {
  readonly #faults = new Set<string>();
  readonly #remarks = new Set<string>();

  get converted(): boolean {
    return this.#faults.size === 0;
  }

  /** Something behaves in another way, but the same objects are deployed. */
  add(text: string): void {
    this.#remarks.add(text);
  }

  /** The track would deploy something else, or not work. */
  fault(text: string): void {
    this.#faults.add(text);
  }

  /** The faults come first. A message about a URL or a path may quote a variable's value. */
  list(secrets: Iterable<string> = []): string[] {
    const hidden = [...secrets];
    return [...this.#faults, ...this.#remarks].map((text) => redact(text, hidden));
  }
}
