// Runs the child reconciler, and holds what it remembers of each child.
import type { WorkQueue } from '../../internal/runtime/queue.ts';
import { Accounts, DryRuns, handlesChild, isStored, ownerOf } from '../engine/index.ts';
import type { Context, Controller } from '../shared/context.ts';
import { childFields } from '../shared/events/log-sink.ts';
import { createWorkLoop, IDLE, type Outcome } from '../shared/loop/work-loop.ts';
import { orphanResource } from './apply/finalize.ts';
import type { ChildContext } from './context.ts';
import { HungWebhooks } from './hung-webhooks.ts';
import { Autoscalers } from './observe/autoscalers.ts';
import { NewKinds } from './observe/new-kinds.ts';
import { WakeUps } from './observe/wake-ups.ts';
import { ResourceWatches } from './observe/watches.ts';
import { reconcile } from './reconcile.ts';
import { ChildState } from './state.ts';

const CHILDREN_AT_ONCE = { quick: 4, most: 48, share: 16, reserve: 144 };

export class ChildController implements Controller {
  readonly #context: ChildContext;
  readonly #states = new Map<string, ChildState>();
  readonly #failing = new Set<string>();
  readonly #queue: WorkQueue;
  readonly #wakeUps: WakeUps;
  readonly #newKinds: NewKinds;

  constructor(context: Context) {
    const { children } = context.caches.inventory;
    this.#queue = createWorkLoop(context, {
      name: 'gittrackobject-controller',
      limits: CHILDREN_AT_ONCE,
      pace: context.pace,
      reconcile: (key) => this.#reconcile(key),
      groupOf: (key) => {
        const child = children.get(key);
        return (child && ownerOf(child)?.uid) ?? '';
      },
      fieldsOf: (key) => {
        const child = children.get(key);
        return child ? childFields(child, context.caches.inventory.trackOf(child)) : { object: key };
      },
    });
    const wakeUps = (this.#wakeUps = new WakeUps(context.caches, this.#states, this.#failing, this.#queue));
    this.#newKinds = new NewKinds(context.fenceMs);
    this.#newKinds.see(context.discovery.catalog);
    this.#context = {
      ...context,
      accounts: new Accounts(context.client),
      autoscalers: new Autoscalers(context, (id) => wakeUps.onUnscaled(id)),
      dryRuns: new DryRuns(context.log),
      hungWebhooks: new HungWebhooks(context.client),
      watches: new ResourceWatches(context, {
        onChange: (before, after, witnessed) => wakeUps.onResource(before, after, witnessed),
        onState: (key) => this.#queue.add(key),
      }),
      isNewKind: ({ type }) => this.#newKinds.includes(type),
      onApplied: (target) => wakeUps.onApplied(target),
      hasBacklog: () => this.#queue.length > 0,
    };
  }

  start(): void {
    const { caches, dataOwners, declarations, resumptions } = this.#context;
    dataOwners.listeners.push((id) => this.#wakeUps.onDataBelow(id));
    resumptions.listeners.push((track) => this.#wakeUps.onCaughtUp(track));
    caches.childListeners.push((before, after) => this.#wakeUps.onChild(before, after));
    caches.trackListeners.push((before, after) => this.#wakeUps.onTrack(before, after));
    declarations.listeners.push((track) => this.#wakeUps.onDeclared(track));
    this.#context.healthChecks.listeners.push(() => this.resync());
    this.resync();
    this.#queue.start();
  }

  resync(): void {
    this.#wakeUps.onResync();
  }

  onCatalogChange(): void {
    this.#newKinds.see(this.#context.discovery.catalog);
    this.#context.watches.retryFailed();
    this.#wakeUps.onCatalogChange();
  }

  async stop(): Promise<void> {
    this.#wakeUps.stop();
    await this.#queue.stop();
    this.#context.watches.stop();
    this.#context.autoscalers.stop();
  }

  async #reconcile(key: string): Promise<Outcome> {
    const { caches, scope, watches } = this.#context;
    const found = caches.inventory.children.get(key);
    const child =
      found && isStored(found) && handlesChild(scope, found, caches.inventory.trackOf(found))
        ? found
        : undefined;
    const known = this.#states.get(key);
    if (known && known.child.meta.uid !== child?.meta.uid) {
      // A child with no fence is gone at once, and the collector may have missed a reference that was brand new.
      if (known.attachment.needsOrphaning) await orphanResource(this.#context, known);
      this.#states.delete(key);
      this.#failing.delete(key);
      this.#context.liveHealths.forget(known.child);
      if (child) return { next: 'again', afterMs: 0, priority: 'normal' };
    }
    if (!child) {
      watches.stopUsing(key);
      return IDLE;
    }
    const state = known ?? new ChildState(this.#context, child, this.#failing);
    this.#states.set(key, state);
    state.handle.see(child);
    return reconcile(this.#context, state);
  }
}
