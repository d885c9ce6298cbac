// The attach fence: a finalizer that an owner carries while references to it are new to the garbage collector.
//
// Guarantee: no reference is attached to an owner that can vanish before the controller has detached it again.
// Assumptions: the API server refuses a new finalizer on an object being deleted, and the collector knows of a
// reference within the fence's duration. See docs/internals/safe-deletion.md.
import { AS_US, FENCE_FINALIZER } from '../../../api/v1alpha1/keys.ts';
import { KINDS } from '../../../api/v1alpha1/kinds.ts';
import type { JsonObject } from '../../../internal/json.ts';
import { type Client, DEADLINE_MS } from '../../../internal/kube/client.ts';
import { isOutcomeUnknown, isStale } from '../../../internal/kube/errors.ts';
import { hasFinalizer, type Meta, readMeta } from '../../../internal/kube/meta.ts';
import { find, patch } from '../../../internal/kube/objects.ts';
import { instant, instantIn, msUntil } from '../../../internal/runtime/clock.ts';
import type { Owner } from '../../engine/index.ts';
import type { Caches } from '../watches/caches.ts';

/** A fence that another process raised: the server drops a dead client's requests, but not in an instant. */
const INHERITED_WRITES_MS = 5000;

/** The track or child changed or went since it was read. That is no error: its watch brings the news. */
export class OwnerChanged extends Error {}

/** For a write to a track or child, guarded by its resourceVersion. */
export async function guardedByOwner<T>(write: Promise<T>): Promise<T> {
  try {
    return await write;
  } catch (error) {
    throw isStale(error) ? new OwnerChanged() : error;
  }
}

export const isFenced = ({ meta }: Owner) => hasFinalizer(meta, FENCE_FINALIZER);

/** The fence of one track or child. Each method takes the owner as last seen. */
export class Fence {
  #liftAt: number | undefined;
  #writesLandBy = 0;

  constructor(
    private readonly client: Client,
    private readonly caches: Caches,
    private readonly durationMs: number,
  ) {}

  /** Proves by a live read that the owner is the same, with the same spec, and not being deleted. */
  async confirm(owner: Owner): Promise<Meta> {
    const live = await find(this.client, KINDS[owner.kind], owner.meta);
    const meta = live && readMeta(live);
    const same = meta?.uid === owner.meta.uid && meta.generation === owner.meta.generation;
    if (!same || meta.deletionTimestamp) throw new OwnerChanged();
    return meta;
  }

  /** After this, references to the owner may be attached. Returns the owner's new metadata. */
  async raise(owner: Owner): Promise<Meta> {
    if (isFenced(owner)) {
      this.#noticeInherited();
      const meta = await this.confirm(owner);
      if (!hasFinalizer(meta, FENCE_FINALIZER)) throw new OwnerChanged();
      return meta;
    }
    if (owner.meta.deletionTimestamp) throw new OwnerChanged();
    this.#liftAt = instantIn(this.durationMs);
    return readMeta(await this.#setFinalizers(owner, [...(owner.meta.finalizers ?? []), FENCE_FINALIZER]));
  }

  /** Runs a write that adds a reference to the owner. */
  async attach<T>(write: Promise<T>): Promise<T> {
    try {
      const result = await write;
      this.#liftAt = instantIn(this.durationMs);
      return result;
    } catch (error) {
      if (isOutcomeUnknown(error)) {
        this.#liftAt = instantIn(this.durationMs);
        this.#writesLandBy = instantIn(Math.min(DEADLINE_MS, this.durationMs));
      }
      throw error;
    }
  }

  /** How long a write of unknown outcome may still land. */
  unsettledMs(): number {
    this.#noticeInherited();
    return msUntil(this.#writesLandBy);
  }

  /** Lifts the fence if its time is up. Otherwise it returns how long is left. */
  async liftWhenDue(owner: Owner): Promise<number | undefined> {
    if (!isFenced(owner)) return undefined;
    const leftMs = this.#noticeInherited() - instant();
    if (leftMs > 0) return leftMs;
    await this.lift(owner);
    return undefined;
  }

  async lift(owner: Owner): Promise<void> {
    await this.#setFinalizers(owner, owner.meta.finalizers?.filter((name) => name !== FENCE_FINALIZER) ?? []);
    this.#liftAt = undefined;
  }

  /** The time of the last attach is not stored, so after a restart the full duration begins again. */
  #noticeInherited(): number {
    if (this.#liftAt === undefined) {
      this.#liftAt = instantIn(this.durationMs);
      this.#writesLandBy = instantIn(Math.min(INHERITED_WRITES_MS, this.durationMs));
    }
    return this.#liftAt;
  }

  async #setFinalizers({ kind, meta }: Owner, finalizers: string[]): Promise<JsonObject> {
    const written = await guardedByOwner(
      patch(this.client, KINDS[kind], meta, { metadata: { finalizers } }, AS_US),
    );
    this.caches.remember(kind, written);
    return written;
  }
}
