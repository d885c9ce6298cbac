// The requests that a track sends about children.
import { describe } from '../model/identity.ts';
import { resourceName, type Child } from '../model/model.ts';
import type { Deletion } from '../prune/prune.ts';
import type { ClaimChange, Write } from './children.ts';

export type Operation =
  | Write
  | ClaimChange
  | {
      action: 'hand over';
      child: Child;
      to: string;
      title: string;
      /** Its owner, which is about to be pruned, still declares it. */
      isTaken: boolean;
      /** The track has more to delete, which the object may use until its new owner has applied it. */
      isAwaited: boolean;
    }
  /** Owns a kept child again, which came back from a track that did not declare it after all. */
  | { action: 'take back'; child: Child }
  /** Turns a deletion that is stuck into an orphan delete, because Git declares the object again. */
  | { action: 'restore'; child: Child }
  | { action: 'release'; child: Child; protection: string }
  | { action: 'prune'; child: Child; deletion: Deletion };

export type Action = Operation['action'];

export const isWrite = (operation: Operation): operation is Write => 'desired' in operation;

/** What an operation's failure is remembered under. */
export function operationKey(operation: Operation): string {
  if (isWrite(operation)) return operation.desired.id;
  // A claim is the one operation that a plan may have beside another on the same child.
  return operation.action === 'claim' ? `${operation.child.key} claim` : operation.child.key;
}

/** The resource that the operation is about, for people. */
export function subjectOf(operation: Operation): string {
  return isWrite(operation) ? describe(operation.desired.identity) : resourceName(operation.child);
}
