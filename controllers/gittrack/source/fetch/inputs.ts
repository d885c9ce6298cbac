// The controller's supplier. It answers from polls and watches, which wake the track when they have news.
import { Unverified } from '../../../../internal/sources/errors.ts';
import type { NamedCluster } from '../../../../internal/render/types.ts';
import { displayUrl } from '../../../../internal/sources/git/url.ts';
import type { Snapshot } from '../../../../internal/sources/types.ts';
import { truncate } from '../../../../internal/text.ts';
import {
  type ClusterQuery,
  type ClusterReference,
  type Origin,
  Principal,
  type Referenced,
  referenceKey,
  type Supplier,
  Unavailable,
  versionOfClusters,
} from '../../../engine/index.ts';
import { isSameLimit } from '../../../shared/watches/namespaces.ts';
import { type Poll, Polls, stateAfter } from './polls.ts';
import { ReferencedObjects } from '../../../shared/watches/referenced-objects.ts';
import { RegisteredClusters } from './registered-clusters.ts';

interface Followed<T> {
  read(): T | Unavailable;
  cancel(): void;
  /** Asks for a fetch. Until that has answered, the input is pending. */
  refresh?(): void;
  poll?: Poll;
  /** Stands for what the last render was given. */
  given?: string;
  answer?: T | undefined;
  isUsed: boolean;
}

type Answer = Snapshot | Referenced | NamedCluster[] | undefined;

function versionOf(answer: Answer | Unavailable): string {
  if (Array.isArray(answer)) return versionOfClusters(answer);
  if (answer instanceof Unavailable) return `${answer.state} ${answer.message}`;
  return answer && 'commit' in answer ? answer.commit.sha : (answer?.version ?? '');
}

function give<T extends Answer>(followed: Followed<T>): Promise<T> {
  const answer = followed.read();
  followed.given = versionOf(answer);
  followed.isUsed = true;
  followed.answer = answer instanceof Unavailable ? undefined : answer;
  return answer instanceof Unavailable ? Promise.reject(answer) : Promise.resolve(answer);
}

/** The inputs that one reader of files has asked for. It follows each until a round of renders does without it. */
export class Inputs {
  // The keys begin with the principal's namespace, since one reader renders the folders of several tracks.
  readonly #remotes = new Map<string, Followed<Snapshot>>();
  readonly #objects = new Map<string, Followed<Referenced | undefined>>();
  readonly #clusters = new Map<string, Followed<NamedCluster[]>>();

  constructor(
    private readonly context: {
      polls: Polls;
      referencedObjects: ReferencedObjects;
      registeredClusters: RegisteredClusters;
    },
    private readonly trackKey: string,
    private readonly intervalMs: () => number,
    private readonly options: { isPreview?: boolean } = {},
  ) {}

  /** Whether some input would now be answered otherwise. */
  get hasNews(): boolean {
    return this.#all().some((followed) => versionOf(followed.read()) !== followed.given);
  }

  /** What the present round has been given of the remote inputs. */
  get snapshots(): Snapshot[] {
    return [...this.#remotes.values()].flatMap(({ isUsed, answer }) => (isUsed && answer) || []);
  }

  for(principal: Principal): Supplier {
    return {
      snapshot: (origin) => this.#snapshot(principal, origin),
      referenced: (reference) => this.#referenced(principal, reference),
      clusters: (query) => this.#usableClusters(principal, query),
    };
  }

  #snapshot(principal: Principal, origin: Origin): Promise<Snapshot> {
    const key = JSON.stringify([principal.namespace, this.context.polls.originFor(principal, origin)]);
    const followed = this.#remotes.get(key) ?? this.#follow(principal, origin);
    this.#remotes.set(key, followed);
    return give(followed);
  }

  async #referenced(principal: Principal, reference: ClusterReference): Promise<Referenced | undefined> {
    const key = JSON.stringify([principal.namespace, referenceKey(reference)]);
    const followed = this.#objects.get(key) ?? {
      ...this.context.referencedObjects.subscribe(principal, this.trackKey, reference),
      isUsed: true,
    };
    this.#objects.set(key, followed);
    return give(followed);
  }

  #usableClusters(principal: Principal, query: ClusterQuery): Promise<NamedCluster[]> {
    const key = JSON.stringify([principal.account, query]);
    const followed = this.#clusters.get(key) ?? {
      ...this.context.registeredClusters.subscribe(principal, this.trackKey, query),
      isUsed: true,
    };
    this.#clusters.set(key, followed);
    return give(followed);
  }

  refresh(): void {
    for (const followed of this.#all()) followed.refresh?.();
  }

  /** Unlike with `refresh`, the last answers stand meanwhile. */
  fetchNow(urls: string[]): void {
    for (const { poll } of this.#remotes.values())
      if (poll && urls.includes(poll.origin.url)) poll.fetchNow();
  }

  /** Runs renders, and then stops following whatever they did not ask for. */
  async round<T>(renders: () => Promise<T>): Promise<T> {
    for (const followed of this.#all()) followed.isUsed = false;
    try {
      return await renders();
    } finally {
      this.#cancel(({ isUsed }) => !isUsed);
    }
  }

  stop(): void {
    this.#cancel(() => true);
  }

  #all(): Followed<Answer>[] {
    return [...this.#remotes.values(), ...this.#objects.values(), ...this.#clusters.values()];
  }

  #cancel(isOver: (followed: { isUsed: boolean }) => boolean): void {
    for (const map of [this.#remotes, this.#objects, this.#clusters])
      for (const [key, followed] of map) if (isOver(followed) && map.delete(key)) followed.cancel();
  }

  #follow(principal: Principal, origin: Origin): Followed<Snapshot> {
    const { trackKey } = this;
    const { polls } = this.context;
    const { poll, cancel } = polls.subscribe(origin, {
      principal,
      trackKey,
      intervalMs: this.intervalMs,
      ...this.options,
    });
    // What another track polls already is at most one interval old.
    let ticket = poll.hasAnswered(1) ? 1 : poll.request(trackKey);
    return {
      isUsed: true,
      poll,
      cancel,
      refresh: () => (ticket = poll.request(trackKey)),
      read() {
        const { failure, snapshot } = poll;
        if (!isSameLimit(poll.origin.limit, polls.originFor(principal, origin).limit))
          return new Unavailable('the allowed repositories have changed', 'pending');
        if (poll.hasAnswered(ticket) && failure)
          return Object.assign(new Unavailable(failure.message, stateAfter(failure)), {
            cause: failure.isUnverified && new Unverified(),
          });
        if (poll.hasAnswered(ticket) && snapshot) return snapshot;
        return new Unavailable(`fetching ${truncate(displayUrl(origin.url), 200)}`, 'pending');
      },
    };
  }
}
