import { SHORTEST_VALUE } from '../../../internal/render/tools/scrub.ts';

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

  /** A message about a URL or a path may quote a variable's value. */
  list(secrets: Iterable<string> = []): string[] {
    const hidden = [...secrets].filter(({ length }) => length >= SHORTEST_VALUE);
    return [...this.#texts].map((text) =>
      hidden.reduce((rest, secret) => rest.replaceAll(secret, '***'), text),
    );
  }
}
