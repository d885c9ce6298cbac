import { TooLarge } from './transport/transport.ts';

const REMEMBERED = 256;

/** The downloads that were refused as too large. A key names content, so a second try would end the same way. */
export class Oversized {
  readonly #errors = new Map<string, TooLarge>();

  throwIfKnown(key: string): void {
    const error = this.#errors.get(key);
    if (error) throw error;
  }

  async unlessKnown<T>(key: string, download: () => Promise<T>): Promise<T> {
    this.throwIfKnown(key);
    try {
      return await download();
    } catch (error) {
      if (error instanceof TooLarge) this.#errors.set(key, error);
      for (const old of [...this.#errors.keys()].slice(0, -REMEMBERED)) this.#errors.delete(old);
      throw error;
    }
  }
}
