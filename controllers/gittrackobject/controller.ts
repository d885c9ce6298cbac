// Decides which events wake which children.
import { Label, TrackAnnotation } from '../../api/v1alpha1/keys.ts';
import { jsonEqual } from '../../internal/json.ts';
import type { Priority, WorkQueue } from '../../internal/runtime/queue.ts';
import type { Context, Controller } from '../context.ts';
import { groupKind, NAMESPACE } from '../identity.ts';
import { ownerOf, type Child, type Track } from '../model.ts';
import { handlesChild } from '../scope.ts';
import { createWorkLoop, IDLE, type Outcome } from '../work-loop.ts';
import { Accounts } from './accounts.ts';
import { fieldsOf } from './announce.ts';
import { watchAutoscalers } from './autoscalers.ts';
import { DryRuns } from './dry-run.ts';
import { orphanResource } from './finalize.ts';
import { NewKinds } from './new-kinds.ts';
import { reconcile } from './reconcile.ts';
import type { Resource } from './resource.ts';
import { ChildState, type ChildContext } from './state.ts';
import type { Target } from './target.ts';
import { ResourceWatches } from './watches.ts';

const CHILDREN_AT_ONCE = 16;

/** Gathers a burst of new roles or kinds into one retry of the children that failed. */
const RETRY_GAP_MS = 1000;

/** What a refused child may have been missing. */
const isPrerequisite = ({ identity }: Target) =>
  identity.group === 'rbac.authorization.k8s.io' ||
  [NAMESPACE, 'ServiceAccount'].includes(groupKind(identity));

/** What of a track its children act on. */
const policyOf = (track: Track | undefined) =>
  track && [
    track.meta.generation,
    track.meta.deletionTimestamp ?? '',
    track.meta.labels?.[Label.shard] ?? '',
  ];

export class ChildController implements Controller {
  readonly #context: ChildContext;
  readonly #states = new Map<string, ChildState>();
  readonly #queue: WorkQueue;
  readonly #newKinds: NewKinds;
  #autoscalers: { stop(): void } | undefined;
  #retryTimer: NodeJS.Timeout | undefined;

  constructor(context: Context) {
    const { children } = context.caches.inventory;
    this.#newKinds = new NewKinds(context.fenceMs);
    this.#newKinds.see(context.discovery.catalog);
    this.#context = {
      ...context,
      accounts: new Accounts(context.client),
      dryRuns: new DryRuns(context.log),
      watches: new ResourceWatches(context, {
        onChange: (before, after, witnessed) => this.#onResource(before, after, witnessed),
        onState: (key) => this.#queue.add(key),
      }),
      isNewKind: ({ type }) => this.#newKinds.includes(type),
      watchAutoscalers: () => this.#watchAutoscalers(),
      onApplied: (target) => {
        if (isPrerequisite(target)) this.#retryRefusedSoon();
      },
      hasBacklog: () => this.#queue.length > 0,
    };
    this.#queue = createWorkLoop(context, {
      name: 'gittrackobject-controller',
      concurrency: CHILDREN_AT_ONCE,
      reconcile: (key) => this.#reconcile(key),
      groupOf: (key) => {
        const child = children.get(key);
        return (child && ownerOf(child)?.uid) ?? '';
      },
      fieldsOf: (key) => {
        const child = children.get(key);
        return child ? fieldsOf(context, child) : { object: key };
      },
    });
  }

  start(): void {
    const { caches, declarations } = this.#context;
    caches.childListeners.push((before, after) => this.#onChild(before, after));
    caches.trackListeners.push((before, after) => this.#onTrack(before, after));
    declarations.listeners.push((track) => this.#onDeclared(track));
    this.resync();
    this.#queue.start();
  }

  resync(): void {
    for (const key of this.#context.caches.inventory.children.keys()) this.#queue.add(key, 'background');
  }

  onCatalogChange(): void {
    this.#newKinds.see(this.#context.discovery.catalog);
    this.#context.watches.retryFailed();
    for (const state of this.#states.values()) if (state.trouble) this.#retry(state);
  }

  async stop(): Promise<void> {
    clearTimeout(this.#retryTimer);
    await this.#queue.stop();
    this.#context.watches.stop();
    this.#autoscalers?.stop();
  }

  async #reconcile(key: string): Promise<Outcome> {
    const { caches, scope, watches } = this.#context;
    const found = caches.inventory.children.get(key);
    const child = found && handlesChild(scope, found, caches.inventory.trackOf(found)) ? found : undefined;
    const known = this.#states.get(key);
    if (known && known.child.meta.uid !== child?.meta.uid) {
      // A child with no fence is gone at once, and the collector may have missed a reference that was brand new.
      if (known.orphaned && known.hasAttached) await orphanResource(this.#context, known);
      this.#states.delete(key);
      if (child) return { next: 'again', afterMs: 0, priority: 'normal' };
    }
    if (!child) {
      watches.release(key);
      return IDLE;
    }
    const state = known ?? new ChildState(this.#context, child);
    this.#states.set(key, state);
    state.child = child;
    return reconcile(this.#context, state);
  }

  #onChild(before: Child | undefined, after: Child | undefined): void {
    const child = after ?? before;
    if (!child) return;
    const state = this.#states.get(child.key);
    if (
      state?.child.meta.uid === child.meta.uid &&
      this.#context.caches.deletions.of(child.meta.uid) === 'orphan'
    ) {
      state.orphaned = true;
    }
    const changed = before?.meta.generation !== after?.meta.generation;
    this.#queue.add(child.key, state?.orphaned ? 'urgent' : changed ? 'normal' : 'background');
  }

  #onTrack(before: Track | undefined, after: Track | undefined): void {
    const track = after ?? before;
    const token = (side: Track | undefined) => side?.meta.annotations?.[TrackAnnotation.reconcileRequestedAt];
    const requested = before && after && token(before) !== token(after);
    const changed = !jsonEqual(policyOf(before), policyOf(after));
    if (!track || !(requested || changed)) return;
    for (const { key } of this.#context.caches.inventory.childrenConcerning(track)) {
      const state = this.#states.get(key);
      if (requested && state?.trouble) this.#retry(state);
      else if (changed) this.#queue.add(key, 'background');
    }
  }

  /** Secrets get their values, and children that waited for their track's word get it. */
  #onDeclared(track: Track): void {
    for (const { key, spec } of this.#context.caches.inventory.childrenConcerning(track)) {
      if (spec.valuesRevision !== undefined || this.#states.get(key)?.trouble)
        this.#queue.add(key, 'background');
    }
  }

  #onResource(before: Resource | undefined, after: Resource | undefined, witnessed: boolean): void {
    const { inventory } = this.#context.caches;
    for (const child of inventory.childrenWithId((after ?? before)?.id ?? '')) {
      const state = this.#states.get(child.key);
      if (!state) continue;
      if (before && before.meta.uid === state.applied?.uid && child.spec.kind === 'Job') {
        state.jobEnd = (after ?? before).result ?? (!after && witnessed ? 'interrupted' : state.jobEnd);
      }
      const priority = this.#urgencyOf(state, before, after);
      if (priority) this.#queue.add(child.key, priority);
    }
  }

  /** Undefined for a change that cannot matter, as most changes of status are. */
  #urgencyOf(
    state: ChildState,
    before: Resource | undefined,
    after: Resource | undefined,
  ): Priority | undefined {
    const { child, trouble } = state;
    // The first list of a kind, and the answer to a write of our own, are no sign of drift.
    if (!before || this.#queue.isRunning(child.key) || child.meta.deletionTimestamp) return 'background';
    const marks = ({ fingerprint, valuesDigest, pruneMark, meta }: Resource) =>
      JSON.stringify([fingerprint, valuesDigest, pruneMark, meta.ownerReferences, meta.deletionTimestamp]);
    if (!after || marks(before) !== marks(after)) return 'urgent';
    const reportsHealth = child.status.health !== undefined || after.result !== undefined;
    return trouble ||
      state.statusDeferred ||
      (reportsHealth && !jsonEqual({ ...before.health }, { ...after.health }))
      ? 'background'
      : undefined;
  }

  #retry(state: ChildState): void {
    if (state.trouble) state.trouble.failure.retryAt = 0;
    this.#queue.add(state.child.key, 'background');
  }

  #retryRefusedSoon(): void {
    this.#retryTimer ??= setTimeout(() => {
      this.#retryTimer = undefined;
      for (const state of this.#states.values()) if (state.trouble?.problem.isAboutRights) this.#retry(state);
    }, RETRY_GAP_MS);
  }

  #watchAutoscalers(): void {
    if (this.#autoscalers) return;
    const { client, scope, caches } = this.#context;
    const informer = watchAutoscalers(client, scope.namespace, (id) => {
      for (const { key } of caches.inventory.childrenWithId(id)) {
        const state = this.#states.get(key);
        if (state) state.suspect = true;
        this.#queue.add(key);
      }
    });
    this.#autoscalers = informer;
    void informer.run();
  }
}
