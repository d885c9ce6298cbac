// The requests that a track sends about children.
import { firstFew } from '../../../internal/text.ts';
import { describe } from '../model/identity.ts';
import { type Child, resourceName } from '../model/model.ts';
import type { Deletion } from './prune/prune.ts';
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
  /** Owns a child as it is: a kept one that another track did not declare after all, or that of a hook which is not due. */
  | { action: 'take back'; child: Child }
  /** Turns a deletion that is stuck into an orphan delete, because Git declares the object again. */
  | { action: 'restore'; child: Child }
  | { action: 'release'; child: Child; protection: string }
  | { action: 'prune'; child: Child; deletion: Deletion }
  /** Deletes the child of a hook that has had its run, or of an object before the PostDelete hooks. */
  | { action: 'clean up'; child: Child; deletion: Deletion };

export type Action = Operation['action'];

export const isWrite = (operation: Operation): operation is Write => 'desired' in operation;

/** Set for the write that starts a hook. */
export const hookPhaseOf = (operation: Operation) =>
  isWrite(operation) ? operation.desired.spec.hook?.phase : undefined;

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

export interface Phase {
  name:
    | 'claim'
    | 'hand over'
    | 'restore'
    | 'hook'
    | 'clean up'
    | 'apply'
    | 'empty inner tracks'
    | 'release'
    | 'prune';
  operations: Operation[];
  /** Undefined when the phase may start. */
  barrier: Barrier | undefined;
}

/** Why a phase may not start yet. */
export interface Barrier {
  until:
    | 'dependencies'
    | 'answered'
    | 'accepted'
    | 'healthy'
    | 'hooks'
    | 'inner tracks'
    | 'handed over'
    | 'approved'
    | 'deleted';
  /** In words that follow "because". */
  reason: string;
  /** It is expected to open in moments, and so is nothing to offer an approval for. */
  brief: boolean;
  /** It waits for another track that needs a person, so this track's status has no other failure to show. */
  isStuck?: boolean;
}

export const phase = (name: Phase['name'], operations: Operation[], barrier?: Barrier): Phase => ({
  name,
  operations,
  barrier,
});

/** Undefined when there are no names. */
export function barrier(
  until: Barrier['until'],
  names: string[],
  state: string,
  brief = false,
): Barrier | undefined {
  const reason = `${firstFew(names)} ${names.length === 1 ? 'is' : 'are'} ${state}`;
  return names.length > 0 ? { until, reason, brief } : undefined;
}
