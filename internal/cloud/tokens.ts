import type { Expiring, Subject } from './types.ts';

const RENEW_AT = 0.8;
/** A token holds the rights of its time, so even one that lasts for hours is renewed after this. */
const LONGEST_REUSE_MS = 3_600_000;
/** What must be left of a token for a download. */
const MARGIN_MS = 60_000;
/** After a refusal, a token of at least this age is replaced. A younger one would only be refused again. */
const DOUBT_AFTER_MS = 60_000;

interface Kept<T> extends Expiring<T> {
  subject: string;
  since: number;
  renewAt: number;
}

const stores = new Set<Map<string, Kept<unknown>>>();

/** Tokens of one type. All who have the same subject share one, and the request for the next. */
export class Tokens<T> {
  readonly #kept = new Map<string, Kept<T>>();
  readonly #requests = new Map<string, Promise<Expiring<T>>>();

  constructor() {
    stores.add(this.#kept);
  }

  get(subject: Subject, purpose: string, request: () => Promise<Expiring<T>>): Promise<Expiring<T>> {
    const key = JSON.stringify([subject.key, purpose]);
    const known = this.#kept.get(key);
    if (known && Date.now() < known.renewAt) return Promise.resolve(known);
    const renewal =
      this.#requests.get(key) ?? this.#renew(key, subject, request).finally(() => this.#requests.delete(key));
    this.#requests.set(key, renewal);
    return renewal.catch((error: unknown) => {
      // An outage of the token service stops nothing while the last token is good.
      if (known && Date.now() < known.expires - MARGIN_MS) return known;
      throw error;
    });
  }

  async #renew(key: string, subject: Subject, request: () => Promise<Expiring<T>>): Promise<Expiring<T>> {
    const since = Date.now();
    for (const [other, { expires }] of this.#kept) if (expires < since) this.#kept.delete(other);
    const token = await request();
    const renewAt = since + Math.min((token.expires - since) * RENEW_AT, LONGEST_REUSE_MS);
    this.#kept.set(key, { ...token, subject: subject.key, since, renewAt });
    return token;
  }
}

/** For when a host has refused the subject: its session may be revoked, or its token older than a grant. */
export function renewSoon(subjectKey: string): void {
  for (const store of stores)
    for (const kept of store.values())
      if (kept.subject === subjectKey) kept.renewAt = Math.min(kept.renewAt, kept.since + DOUBT_AFTER_MS);
}
