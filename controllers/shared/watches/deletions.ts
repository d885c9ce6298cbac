import { listAt, stringAt, type JsonObject } from '../../../internal/json.ts';

/** What a delete asked for its dependents. */
export type DeleteKind = 'orphan' | 'cascade' | 'unknown';

/**
 * Notes how each track and child was deleted. The `orphan` finalizer can come and go within milliseconds,
 * so this sees every state from the watch, not just the one that a reconcile finds.
 */
export class Deletions {
  readonly #byUid = new Map<string, DeleteKind>();

  see(object: JsonObject, how: 'listed' | 'watched' | 'deleted'): void {
    const uid = stringAt(object, 'metadata', 'uid');
    if (!uid || how === 'deleted' || !stringAt(object, 'metadata', 'deletionTimestamp')) return;
    const finalizers = listAt(object, 'metadata', 'finalizers');
    if (finalizers.includes('orphan')) this.#byUid.set(uid, 'orphan');
    else if (this.#byUid.has(uid)) return;
    // The watch skips no state, so its first one without the finalizer proves that there never was one.
    else
      this.#byUid.set(
        uid,
        how === 'watched' || finalizers.includes('foregroundDeletion') ? 'cascade' : 'unknown',
      );
  }

  /** Undefined until the watch has told of the delete. */
  of(uid: string): DeleteKind | undefined {
    return this.#byUid.get(uid);
  }

  forget(uid: string): void {
    this.#byUid.delete(uid);
  }
}
