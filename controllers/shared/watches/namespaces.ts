// The Namespaces, for the limit that an administrator has put on each one's repositories.
import { ALLOWED_REPOSITORIES_ANNOTATION } from '../../../api/v1alpha1/keys.ts';
import { jsonEqual, type JsonObject } from '../../../internal/json.ts';
import { NAMESPACES } from '../../../internal/kube/built-in.ts';
import { Client } from '../../../internal/kube/client.ts';
import { hasCode } from '../../../internal/kube/errors.ts';
import { Informer } from '../../../internal/kube/informer.ts';
import { type Meta, readMeta } from '../../../internal/kube/meta.ts';
import { find } from '../../../internal/kube/objects.ts';
import type { Log } from '../../../internal/runtime/log.ts';
import { sleep } from '../../../internal/runtime/time.ts';
import { allowList } from '../../../internal/sources/allowed.ts';
import type { UrlLimit } from '../../../internal/sources/remote.ts';
import { messageOf, truncate } from '../../../internal/text.ts';

const MOST_PATTERNS = 100;
const READ_EVERY_MS = 10_000;
const READ_AFTER_REFUSAL_MS = 60_000;

/** It names no namespace, so that those with the same patterns share their polls and clones. */
const name = `the Namespace's annotation ${ALLOWED_REPOSITORIES_ANNOTATION}`;
const allowingNothing = (advice: string): UrlLimit => ({ patterns: [], name, advice });
const UNKNOWN = allowingNothing('the Namespace has not been read yet');

/** A text that is not valid allows nothing. */
export function parseLimit(text: string): UrlLimit {
  const patterns = text.split(/[\s,]+/).filter(Boolean);
  try {
    if (patterns.length > MOST_PATTERNS) throw new Error(`it has more than ${MOST_PATTERNS} patterns`);
    allowList(patterns, 'it is not valid');
    return { patterns, name, advice: 'ask an administrator of the cluster to add a pattern for it there' };
  } catch (error) {
    return allowingNothing(
      `ask an administrator of the cluster to correct it, since ${truncate(messageOf(error), 300)}`,
    );
  }
}

export const isSameLimit = (a: UrlLimit | undefined, b: UrlLimit | undefined) =>
  JSON.stringify(a) === JSON.stringify(b);

interface Namespace {
  meta: Meta;
  limit: UrlLimit | undefined;
}

function readNamespace(object: JsonObject): Namespace {
  const { annotations, ...meta } = readMeta(object);
  const text = annotations?.[ALLOWED_REPOSITORIES_ANNOTATION];
  return { meta, limit: text === undefined ? undefined : parseLimit(text) };
}

export class Namespaces {
  /** Told when a Namespace comes, changes or goes. */
  readonly listeners: ((name: string, hasNewLimit: boolean) => void)[] = [];
  readonly #limits = new Map<string, UrlLimit | undefined>();
  readonly #stop = new AbortController();
  /** A controller that may not read them goes on with the limits that it knows. */
  #refusal: string | undefined;
  #warns = false;

  constructor(
    private readonly client: Client,
    private readonly log: Log,
  ) {}

  get #isForbidden(): boolean {
    return this.#refusal !== undefined;
  }

  /** Not before the controller is at work, since one that cannot start has one thing to say. */
  warnOfRefusals(): void {
    this.#warns = true;
    if (this.#refusal !== undefined)
      this.log.warn(
        `Cannot read Namespaces, so ${ALLOWED_REPOSITORIES_ANNOTATION} is not seen: ${this.#refusal}`,
      );
  }

  /** A track may be seen before its Namespace is, and must then wait. */
  knows(namespace: string | undefined): boolean {
    return namespace === undefined || this.#limits.has(namespace) || this.#isForbidden;
  }

  limitOf(namespace: string | undefined): UrlLimit | undefined {
    return this.knows(namespace) ? this.#limits.get(namespace ?? '') : UNKNOWN;
  }

  /** Resolves at the first answer or refusal. It goes on until it is stopped. */
  start(only: string | undefined): Promise<void> {
    return new Promise(
      (resolve) => void (only === undefined ? this.#watchAll(resolve) : this.#poll(only, resolve)),
    );
  }

  stop(): void {
    this.#stop.abort();
  }

  #watchAll(onAnswer: () => void): Promise<void> {
    const informer: Informer<Namespace> = new Informer(this.client, {
      type: NAMESPACES,
      metadataOnly: true,
      read: readNamespace,
      onChange: (before, after) => this.#set((after ?? before)?.meta.name ?? '', after),
      onState: () => {
        this.#noteFailure(informer.failure);
        if (informer.synced || this.#isForbidden) onAnswer();
      },
    });
    this.#stop.signal.addEventListener('abort', () => informer.stop());
    return informer.run();
  }

  /** A Role can grant the right to get its own Namespace, but not to watch it. */
  async #poll(name: string, onAnswer: () => void): Promise<void> {
    let last: JsonObject | undefined;
    while (!this.#stop.signal.aborted) {
      try {
        const object = await find(this.client, NAMESPACES, { name });
        if (!jsonEqual(object, last)) this.#set(name, object && readNamespace(object));
        last = object;
        this.#noteFailure(undefined);
        onAnswer();
      } catch (error) {
        this.#noteFailure(error);
        if (this.#isForbidden) onAnswer();
      }
      await sleep(this.#isForbidden ? READ_AFTER_REFUSAL_MS : READ_EVERY_MS, this.#stop.signal);
    }
  }

  #set(name: string, namespace: Namespace | undefined): void {
    const before = this.limitOf(name);
    if (namespace) this.#limits.set(name, namespace.limit);
    else this.#limits.delete(name);
    for (const listener of this.listeners) listener(name, !isSameLimit(before, this.limitOf(name)));
  }

  #noteFailure(failure: unknown): void {
    if (!failure) this.#refusal = undefined;
    if (!hasCode(failure, 403) || this.#isForbidden) return;
    this.#refusal = failure.message;
    if (this.#warns) this.warnOfRefusals();
  }
}
