import { AS_US } from '../../../api/v1alpha1/keys.ts';
import { KINDS } from '../../../api/v1alpha1/kinds.ts';
import { at, type JsonObject } from '../../../internal/json.ts';
import { readMeta } from '../../../internal/kube/meta.ts';
import { patch, replaceStatus } from '../../../internal/kube/objects.ts';
import type { Owner } from '../../engine/index.ts';
import type { Context } from '../context.ts';
import { Fence, guardedByOwner } from './fence.ts';

/** One track or child as last seen or written. All writes to it go through here, so each is based on the one before. */
export class Handle<T extends Owner> {
  readonly fence: Fence;
  #current: T;

  constructor(
    private readonly context: Pick<Context, 'client' | 'caches' | 'fenceMs'>,
    owner: T,
  ) {
    this.fence = new Fence(context.client, context.caches, context.fenceMs);
    this.#current = owner;
  }

  get current(): T {
    return this.#current;
  }

  /** Each pass begins with what the cache shows. */
  see(owner: T): void {
    this.#current = owner;
  }

  /** After this, references to it may be attached. */
  async raiseFence(): Promise<void> {
    this.#current = { ...this.#current, meta: await this.fence.raise(this.#current) };
  }

  /** Proves by a live read that it has the same spec, and is not being deleted. The cache may not show that yet. */
  async confirm(): Promise<void> {
    await this.fence.confirm(this.#current);
  }

  async writeStatus(status: T['status']): Promise<void> {
    const { kind, meta } = this.#current;
    const written = await this.#write(replaceStatus(this.context.client, KINDS[kind], kind, meta, status));
    // An older CRD drops these in silence, and with no record each pass would run the hooks again.
    const lost = ['hookRun', 'release', 'pinnedTo', 'data'].find(
      (field) => at(status, field) && !at(written, 'status', field),
    );
    if (lost)
      throw new Error(
        `the CRDs are older than the controller, and have no status.${lost}: update them with \`gittrack install\``,
      );
    this.#current = { ...this.#current, status };
  }

  /** Null removes the annotation. */
  annotate(key: string, value: string | null): Promise<void> {
    return this.patch({ metadata: { annotations: { [key]: value } } });
  }

  async patch(change: JsonObject): Promise<void> {
    const { kind, meta } = this.#current;
    await this.#write(patch(this.context.client, KINDS[kind], meta, change, AS_US));
  }

  async #write(request: Promise<JsonObject>): Promise<JsonObject> {
    const written = await guardedByOwner(request);
    this.context.caches.remember(this.#current.kind, written);
    this.#current = { ...this.#current, meta: readMeta(written) };
    return written;
  }
}
