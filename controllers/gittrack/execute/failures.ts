import { isWrite, type Operation, operationKey, type SyncPlan } from '../../engine/index.ts';
import { type Failure, type Fault, nextFailure, waitMs } from '../../shared/loop/failure.ts';

/** What the request is based on. When this changes, an earlier failure no longer delays it. */
function inputOf(operation: Operation): string {
  const version = 'child' in operation ? operation.child.meta.resourceVersion : '';
  return `${operation.action}/${version}/${isWrite(operation) ? operation.desired.spec.data : ''}`;
}

/** The failed operations of one track, and when to try each again. */
export class OperationFailures {
  readonly #byKey = new Map<string, Failure>();

  /** The failures that are worth showing, by `operationKey`. */
  refusals(): Map<string, string> {
    return new Map([...this.#byKey].flatMap(([key, { firm, message }]) => (firm ? [[key, message]] : [])));
  }

  /** Whether each write that the plan has left is one that failed. */
  hasTriedAll({ children }: SyncPlan): boolean {
    return children.writes.every((write) => this.#byKey.get(operationKey(write))?.input === inputOf(write));
  }

  isDue(operation: Operation): boolean {
    const failure = this.#byKey.get(operationKey(operation));
    return !failure || waitMs(failure, inputOf(operation)) === 0;
  }

  /** How long until each of these is due, if it has failed. */
  retryDelays(operations: Operation[]): number[] {
    return operations.flatMap((operation) => {
      const failure = this.#byKey.get(operationKey(operation));
      return failure ? waitMs(failure, inputOf(operation)) : [];
    });
  }

  record(operation: Operation, fault: Fault, tookMs: number): Failure {
    const key = operationKey(operation);
    const failure = nextFailure(this.#byKey.get(key), { ...fault, input: inputOf(operation) }, tookMs);
    this.#byKey.set(key, failure);
    return failure;
  }

  clear(operation: Operation): void {
    this.#byKey.delete(operationKey(operation));
  }

  /** Forgets the failures of operations that the plan no longer has. */
  keepOnly({ phases }: SyncPlan): void {
    if (this.#byKey.size === 0) return;
    const wanted = new Set(phases.flatMap(({ operations }) => operations.map(operationKey)));
    for (const key of this.#byKey.keys()) if (!wanted.has(key)) this.#byKey.delete(key);
  }

  /** Ends the wait of all failures, or of those in one namespace. Returns whether there were any. */
  retryNow(namespace?: string): boolean {
    const due = [...this.#byKey].filter(
      ([key]) => namespace === undefined || key.startsWith(`${namespace}/`),
    );
    for (const [, failure] of due) failure.retryAt = 0;
    return due.length > 0;
  }
}
