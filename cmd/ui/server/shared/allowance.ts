import { HTTPException } from 'hono/http-exception';

/** How many of one thing each user may have at a time, so that nobody uses up what all share. */
export class Allowance {
  readonly #taken = new Map<string, number>();

  constructor(
    private readonly most: number,
    private readonly things: string,
  ) {}

  /**
   * Returns the function that gives it back, to be called once.
   * @param user Undefined on the local dashboard, which has no limit.
   */
  take(user: string | undefined): () => void {
    if (user === undefined) return () => undefined;
    if (this.#taken.get(user) === this.most)
      throw new HTTPException(429, { message: `You have ${this.most} ${this.things}, which is the limit.` });
    this.#add(user, 1);
    return () => this.#add(user, -1);
  }

  #add(user: string, step: number): void {
    const taken = (this.#taken.get(user) ?? 0) + step;
    if (taken > 0) this.#taken.set(user, taken);
    else this.#taken.delete(user);
  }
}
