// Follows one resource's health over time: whether it is stuck, why, and for how long.
import type { Applied, ChildHealth } from '../../../api/v1alpha1/child.ts';
import { parseDuration } from '../../../internal/duration.ts';
import type { Health } from '../../../internal/health/health.ts';
import { bindsOnFirstUse, type IntendedWait } from '../../../internal/health/intended-wait.ts';
import { type Cause, findCause } from '../../../internal/health/stuck.ts';
import { Client } from '../../../internal/kube/client.ts';
import { hasCode } from '../../../internal/kube/errors.ts';
import { instant } from '../../../internal/runtime/clock.ts';
import type { Child, Resource, Track } from '../../engine/index.ts';

/** A workload is stuck once it has got no further for this long, or for half of its track's timeout. */
const STUCK_MS = 30_000;
const SHORTEST_GAP_MS = 500;
const LONGEST_GAP_MS = 300_000;
const MOST_STATES = 10_000;

/** From when one manifest's resource is not healthy until it is. */
interface Episode {
  subject: string;
  /** Only a state that is not among these is progress: pods that crash bring the same ones again and again. */
  states: Set<string>;
  progressAt: number;
  lookedAt: number;
  /** Each look doubles the time until the next. */
  looks: number;
  cause: Cause | undefined;
  reported: ChildHealth | undefined;
  healthySince?: number | undefined;
  wait?: IntendedWait | undefined;
  /** The StorageClass that was found to bind a claim only once a pod uses it. */
  lazyClass?: string | undefined;
}

/** What one pass has seen. */
export interface Observation {
  child: Child;
  track: Track | undefined;
  applied: Applied | undefined;
  resource: Resource | undefined;
  account: string | undefined;
  /** One with the rights of that account. */
  client: () => Promise<Client>;
  /** For a StorageClass, which tenants may seldom read, and of which they are told nothing. */
  ownClient: Client;
}

const subjectOf = (applied: Applied | undefined) => [applied?.uid, applied?.digest].join();

export class HealthFollower {
  #episode: Episode | undefined;
  #dueAt = Infinity;

  /** How long until the health may change with no event. Each `follow` answers once. */
  takeDelay(): number | undefined {
    const dueAt = this.#dueAt;
    this.#dueAt = Infinity;
    return dueAt === Infinity ? undefined : Math.max(dueAt - instant(), 1);
  }

  /** Whether the resource is not healthy only because nothing is asked of it. */
  get isIdle(): boolean {
    return this.#episode?.wait === 'idle';
  }

  /** Adds to the health that the resource shows. */
  async follow(seen: Observation, live: Health): Promise<ChildHealth> {
    const { child, track, resource } = seen;
    const timeoutMs = parseDuration(track?.spec.timeout ?? '');
    if (timeoutMs === undefined) return live;
    const stuckMs = Math.max(Math.min(STUCK_MS, timeoutMs / 2), SHORTEST_GAP_MS);
    const subject = subjectOf(seen.applied);
    if (this.#episode?.subject !== subject) this.#episode = undefined;
    if (live.state === 'Healthy') return this.#untilItLasts(stuckMs) ?? live;

    const now = instant();
    const episode = (this.#episode ??= episodeFor(child, subject, live, now));
    episode.healthySince = undefined;
    if (!episode.states.has(live.message) && episode.states.size < MOST_STATES) {
      episode.states.add(live.message);
      Object.assign(episode, { progressAt: now, looks: 0, lookedAt: episode.cause ? episode.lookedAt : now });
    }
    const mayBeLazy = () =>
      resource?.storageClass !== undefined && resource.storageClass !== episode.lazyClass;
    const hasEnded = resource?.result !== undefined;
    const nextLookAt = () =>
      (resource?.workload && !hasEnded) || mayBeLazy()
        ? episode.lookedAt + Math.min(stuckMs * 2 ** episode.looks, LONGEST_GAP_MS)
        : Infinity;
    if (mayBeLazy() && now >= nextLookAt()) episode.lazyClass = await lazyClassOf(seen);
    noteWait(episode, resource, now);
    // A hook has the timeout of its run.
    const hasNoLimit = live.state === 'Failed' || child.spec.hook !== undefined || episode.wait !== undefined;
    const overdueAt = hasNoLimit ? Infinity : episode.progressAt + timeoutMs;
    const isOverdue = now >= overdueAt;
    // What is told of a failure has its cause from the start.
    const turnsWorse =
      live.state === 'Failed'
        ? episode.reported?.state !== 'Failed'
        : isOverdue && episode.reported?.reason !== 'HealthTimeout';
    if (resource && (turnsWorse || now >= nextLookAt())) {
      episode.cause = await causeOf(seen, resource, episode.cause);
      Object.assign(episode, { lookedAt: instant(), looks: episode.looks + 1 });
    }
    this.#dueAt = Math.min(nextLookAt(), isOverdue ? Infinity : overdueAt);
    return (episode.reported = withCause(live, episode.cause, isOverdue));
  }

  /** A container that crashes is ready for a moment after each restart. */
  #untilItLasts(ms: number): ChildHealth | undefined {
    const episode = this.#episode;
    const now = instant();
    const endsAt = episode?.cause?.isCrash ? (episode.healthySince ??= now) + ms : now;
    if (now < endsAt) this.#dueAt = endsAt;
    else this.#episode = undefined;
    return this.#episode?.reported;
  }
}

/** After a restart, it goes on from what the child's status says. */
function episodeFor({ status }: Child, subject: string, live: Health, now: number): Episode {
  const stored = subjectOf(status.applied) === subject ? status.health : undefined;
  return {
    subject,
    states: new Set([live.message]),
    progressAt: stored?.reason === 'HealthTimeout' ? -Infinity : now,
    lookedAt: now,
    looks: 0,
    cause: stored?.cause ? { text: stored.cause, isFault: stored.reason !== undefined } : undefined,
    reported: stored,
  };
}

/** The timeout runs from the end of a wait that was intended. */
function noteWait(episode: Episode, resource: Resource | undefined, now: number): void {
  const isUnused = resource?.storageClass !== undefined && resource.storageClass === episode.lazyClass;
  const wait = isUnused ? 'idle' : resource?.intendedWait;
  if (wait ?? episode.wait) episode.progressAt = now;
  // A Job that has got to work is past what held it up.
  if (wait && !resource?.workload) episode.cause = undefined;
  episode.wait = wait;
}

async function lazyClassOf({ ownClient, resource }: Observation): Promise<string | undefined> {
  const name = resource?.storageClass;
  return name && (await bindsOnFirstUse(ownClient, name).catch(() => false)) ? name : undefined;
}

/** The pods are read with the track's rights. A request that fails leaves the last cause. */
async function causeOf(
  { account, client }: Observation,
  { meta, workload }: Resource,
  last: Cause | undefined,
): Promise<Cause | undefined> {
  if (!workload) return undefined;
  try {
    return await findCause(await client(), meta, workload);
  } catch (error) {
    if (!hasCode(error, 403)) return last;
    const who = account ? `the ServiceAccount ${account}` : 'the controller';
    return { text: `the cause is unknown, because ${who} may not list pods`, isFault: false };
  }
}

function withCause({ state, message }: Health, cause: Cause | undefined, isOverdue: boolean): ChildHealth {
  const reason = isOverdue
    ? 'HealthTimeout'
    : cause?.isFault && state !== 'Failed'
      ? 'PodsFailing'
      : undefined;
  if (!cause || message.includes(cause.text)) return { state, message, reason, cause: cause?.text };
  // The count of pods moves with each crash, and would cost a write each time.
  const isAlone = cause.isFault && state !== 'Failed';
  return { state, message: isAlone ? cause.text : `${message}, ${cause.text}`, reason, cause: cause.text };
}
