// Decides which events wake which children, and how urgently.
import { Label, TrackAnnotation } from '../../../api/v1alpha1/keys.ts';
import { jsonEqual } from '../../../internal/json.ts';
import type { Priority, WorkQueue } from '../../../internal/runtime/queue.ts';
import {
  type Child,
  claimsOn,
  groupKind,
  handedTo,
  identityOfTrack,
  idOf,
  isJob,
  isMarkedAsData,
  NAMESPACE,
  ownerOf,
  type Resource,
  showsProtection,
  type Target,
  type Track,
  tracksConcernedWith,
} from '../../engine/index.ts';
import type { Caches } from '../../shared/watches/caches.ts';
import type { ChildState } from '../state.ts';

/** Gathers a burst of new roles or accounts into one retry of the children that failed. */
const RETRY_GAP_MS = 1000;

/** What a refused child may have been missing. */
const isPrerequisite = ({ identity }: Target) =>
  identity.group === 'rbac.authorization.k8s.io' ||
  [NAMESPACE, 'ServiceAccount'].includes(groupKind(identity));

const isProtectedByClaim = (child: Child | undefined) =>
  child && claimsOn(child).some(({ protects }) => protects);

/** The track whose policy decides on the child's data, if it has any. */
const dataHolderOf = (child: Child | undefined) =>
  child?.status.data && (ownerOf(child)?.uid ?? handedTo(child) ?? '');

/** What of a track its children act on. */
const policyOf = (track: Track | undefined) =>
  track && [
    track.meta.generation,
    track.meta.deletionTimestamp ?? '',
    track.meta.labels?.[Label.shard] ?? '',
    track.status.followsHealth ?? false,
  ];

const syncRequestOf = ({ meta }: Track) => meta.annotations?.[TrackAnnotation.reconcileRequestedAt];

/** What of a resource can call for a write. */
const marksOf = ({ fingerprint, valuesDigest, pruneMark, meta }: Resource) =>
  JSON.stringify([
    fingerprint,
    valuesDigest,
    pruneMark,
    isMarkedAsData(meta.annotations),
    meta.ownerReferences,
    meta.deletionTimestamp,
  ]);

const healthIn = ({ health, workload, intendedWait, storageClass, trackConditions }: Resource) =>
  JSON.stringify([health, workload, intendedWait, storageClass, trackConditions]);

/** Undefined for a change that cannot matter, as most changes of status are. */
function urgencyOf(state: ChildState, before: Resource, after: Resource | undefined): Priority | undefined {
  if (state.child.meta.deletionTimestamp) return 'background';
  if (!after || marksOf(before) !== marksOf(after)) return 'urgent';
  const healthChanged = healthIn(before) !== healthIn(after);
  const hasRolledOut = state.child.status.hasOldPods && !after.isRollingOut;
  return state.failures.problem || state.status.isDeferred || healthChanged || hasRolledOut
    ? 'background'
    : undefined;
}

export class WakeUps {
  #retryTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly caches: Caches,
    private readonly states: ReadonlyMap<string, ChildState>,
    private readonly failing: ReadonlySet<string>,
    private readonly queue: WorkQueue,
  ) {}

  onChild(before: Child | undefined, after: Child | undefined): void {
    const child = after ?? before;
    if (!child) return;
    const { uid } = child.meta;
    const state = this.states.get(child.key);
    if (state?.child.meta.uid === uid && this.caches.deletions.of(uid) === 'orphan')
      state.attachment.noteOrphanDelete();
    const changed = before?.meta.generation !== after?.meta.generation;
    // Either has a reference to take off before the garbage collector can act on it.
    const isUrgent =
      state?.attachment.isOrphaned || (isProtectedByClaim(after) && !isProtectedByClaim(before));
    this.queue.add(child.key, isUrgent ? 'urgent' : changed ? 'normal' : 'background');
    const statusChanged = before?.status.applied?.protected !== after?.status.applied?.protected;
    for (const side of [before, after])
      if (side?.status.data) this.#wakeChildOf(this.caches.inventory.trackOf(side));
    const dataChanged = dataHolderOf(before) !== dataHolderOf(after);
    if (
      statusChanged ||
      dataChanged ||
      (changed && [before, after].some((side) => side && showsProtection(side)))
    )
      this.#wakeContainersOf(child);
  }

  /** An inner track holds data while it owns some. */
  #wakeChildOf(track: Track | undefined): void {
    if (track) this.onDataBelow(idOf(identityOfTrack(track)));
  }

  /** The data that the resource would take along has changed. */
  onDataBelow(id: string): void {
    for (const { key } of this.caches.inventory.childrenWithId(id)) this.queue.add(key);
  }

  /** A Namespace or CRD is protected, or guarded, for as long as something in it is. */
  #wakeContainersOf({ identity }: Child): void {
    const namespace = { group: '', kind: NAMESPACE, namespace: undefined, name: identity?.namespace ?? '' };
    for (const { key } of this.caches.inventory.childrenWithId(idOf(namespace))) this.queue.add(key);
    if (!identity?.group.includes('.')) return;
    const crds = this.caches.inventory.childrenOfKind({
      group: 'apiextensions.k8s.io',
      kind: 'CustomResourceDefinition',
    });
    for (const crd of crds) if (crd.identity?.name.endsWith(`.${identity.group}`)) this.queue.add(crd.key);
  }

  onTrack(before: Track | undefined, after: Track | undefined): void {
    const track = after ?? before;
    const requested = before && after && syncRequestOf(before) !== syncRequestOf(after);
    const changed = !jsonEqual(policyOf(before), policyOf(after));
    if (requested)
      this.#retryWhere(({ child }) => {
        const newest = this.caches.inventory.children.get(child.key) ?? child;
        return tracksConcernedWith(newest).includes(after.meta.uid);
      });
    if (!track || !changed) return;
    this.#wakeChildOf(track);
    if (before && after && before.spec.prune !== after.spec.prune)
      for (const child of this.caches.inventory.dataOwnedBy(track.meta.uid)) this.#wakeContainersOf(child);
    for (const { key } of this.caches.inventory.childrenConcerning(track)) {
      const state = this.states.get(key);
      // The track may be gone before the child's turn comes.
      if (state && ownerOf(state.child)?.uid === track.meta.uid) state.drift.seeTrack(track);
      this.queue.add(key, 'background');
    }
  }

  onCaughtUp(track: Track): void {
    for (const { key } of this.caches.inventory.childrenConcerning(track)) this.queue.add(key, 'background');
  }

  /** Secrets get their values, and children that waited for their track's word get it. */
  onDeclared(track: Track): void {
    for (const { key, spec } of this.caches.inventory.childrenConcerning(track)) {
      if (spec.valuesRevision !== undefined || this.failing.has(key)) this.queue.add(key, 'background');
    }
  }

  onResource(before: Resource | undefined, after: Resource | undefined, witnessed: boolean): void {
    for (const { key } of this.caches.inventory.childrenWithId((after ?? before)?.id ?? '')) {
      const state = this.states.get(key);
      if (!state) continue;
      // With a short TTL, a Job is gone before its child's turn comes.
      if (before && (isJob(state.child.identity) || state.child.spec.hook))
        state.record.noteJob(after ?? before, !after && witnessed);
      // The first list of a kind, and the answer to a write of our own, are no sign of drift.
      const priority = !before || this.queue.isRunning(key) ? 'background' : urgencyOf(state, before, after);
      if (priority) this.queue.add(key, priority);
    }
  }

  /** The resource has no autoscaler, or none any more, so the replicas in Git count. */
  onUnscaled(id: string): void {
    for (const { key } of this.caches.inventory.childrenWithId(id)) {
      this.states.get(key)?.record.noteReplicasChecked(false);
      this.queue.add(key);
    }
  }

  onApplied(target: Target): void {
    if (!isPrerequisite(target)) return;
    this.#retryTimer ??= setTimeout(() => {
      this.#retryTimer = undefined;
      this.#retryWhere(({ failures }) => failures.problem?.isAboutRights);
    }, RETRY_GAP_MS);
  }

  onCatalogChange(): void {
    this.#retryWhere(() => true);
  }

  onResync(): void {
    for (const key of this.caches.inventory.children.keys()) this.queue.add(key, 'background');
    // Someone may have put a deleted resource back without our label, where no watch sees it.
    this.#retryWhere(
      ({ failures, drift }) =>
        failures.problem?.reason === 'DriftDetected' && drift.last?.fields.length === 0,
    );
  }

  stop(): void {
    clearTimeout(this.#retryTimer);
  }

  #retryWhere(isDue: (state: ChildState) => unknown): void {
    for (const key of this.failing) {
      const state = this.states.get(key);
      if (!state || !isDue(state)) continue;
      state.failures.retryNow();
      this.queue.add(key, 'background');
    }
  }
}
