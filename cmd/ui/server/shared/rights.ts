// What a user may read, as the API server's authorizer says. All pages of one user share the answers.
import pLimit from 'p-limit';

import type { Client } from '../../../../internal/kube/client.ts';
import { isAllowed } from '../../../../internal/kube/objects.ts';
import { remembered } from '../../../../internal/remember.ts';

// Not an interface, which would not count as JSON.
export type Question = Record<'verb' | 'group' | 'resource', string> &
  Record<'namespace' | 'name', string | undefined>;

/** A stream keeps its answers until it ends. This and the longest stream add up to less than a minute. */
export const ANSWER_MS = 15_000;
/** Most answers about other teams' namespaces are refusals, so a page that stays open takes older ones. */
export const REFUSAL_MS = 120_000;

interface Answer {
  askedAt: number;
  isAllowed: Promise<boolean>;
  isRefused?: boolean;
}

export class UserRights {
  readonly #answers = new Map<string, Answer>();
  readonly #inTurn = pLimit(16);

  /** @param client It impersonates the user. */
  constructor(private readonly client: Client) {}

  may(question: Question, refusalMs = ANSWER_MS): Promise<boolean> {
    const key = JSON.stringify(question);
    const known = this.#answers.get(key);
    if (known && performance.now() - known.askedAt > (known.isRefused ? refusalMs : ANSWER_MS))
      this.#answers.delete(key);
    return remembered(this.#answers, key, () => this.#ask(key, question)).isAllowed;
  }

  forgetOld(): void {
    for (const [key, { askedAt }] of this.#answers)
      if (performance.now() - askedAt > REFUSAL_MS) this.#answers.delete(key);
  }

  #ask(key: string, question: Question): Answer {
    const answer: Answer = {
      askedAt: performance.now(),
      isAllowed: this.#inTurn(() => isAllowed(this.client, question)),
    };
    answer.isAllowed.then(
      (allowed) => (answer.isRefused = !allowed),
      () => this.#answers.delete(key),
    );
    return answer;
  }
}

export function refusalOf({ verb, resource, namespace }: Question): string {
  return `You may not ${verb} ${resource} ${namespace ? `in the namespace ${namespace}` : 'in the whole cluster'}.`;
}
