// The present problems of a track, each under a subject, so that it is announced when it begins and not again.
import { conditionOf, type ConditionType, type TrackReason } from '../../../../api/v1alpha1/conditions.ts';
import type { TrackStatus } from '../../../../api/v1alpha1/track-status.ts';
import { count, firstFew } from '../../../../internal/text.ts';
import type { Remark } from '../../model/declared/declare.ts';
import { tidy, type StatusReport } from './conditions.ts';
import { ignoredEntry, ignoredNote } from './report.ts';
import { ifOpen, type OpenStep, type Step } from '../../model/steps.ts';

export type TrackProblemKind =
  | 'invalid spec'
  | 'waiting'
  | 'sync held'
  | 'validation failed'
  | 'rolled back'
  | 'fetch failed'
  | 'fetch keeps failing'
  | 'files'
  | 'unknown kinds'
  | 'objects ignored'
  | 'conflict'
  | 'prune held'
  | 'prune waiting'
  | 'prune blocked'
  | 'deletion refused'
  | 'hook failed'
  | 'hook timeout'
  | 'health timeout';

export interface TrackProblem {
  kind: TrackProblemKind;
  message: string;
  /** While this stays the same, the problem is no news. */
  fingerprint: string;
  /** Whether the stored status shows it already, as after a restart. */
  isStored: boolean;
}

const HOLD_KINDS: Partial<Record<TrackReason, TrackProblemKind>> = {
  AwaitingApproval: 'sync held',
  OutsideWindow: 'sync held',
  ValidationFailed: 'validation failed',
  RolledBack: 'rolled back',
  Pinned: 'rolled back',
};

const PRUNE_KINDS: Partial<Record<TrackReason, TrackProblemKind>> = {
  PruneHeld: 'prune held',
  PruneWaiting: 'prune waiting',
  PruneBlocked: 'prune blocked',
  DeletionPending: 'deletion refused',
};

const ORDER_KINDS: Partial<Record<TrackReason, TrackProblemKind>> = {
  HookFailed: 'hook failed',
  HookTimeout: 'hook timeout',
  HealthTimeout: 'health timeout',
};

/** By subject. Those of a single child are announced where they happen. */
export function problemsIn(
  { steps, remarks, fields }: StatusReport,
  stored: TrackStatus,
): Record<string, TrackProblem | undefined> {
  const { hold, fetch, parse, order, prune, health } = steps;
  const ofStep = (
    step: Step | undefined,
    type: ConditionType,
    kindOf: (step: OpenStep) => TrackProblemKind | false | undefined,
  ) => {
    const open = ifOpen(step);
    const kind = open && kindOf(open);
    if (!open || !kind) return undefined;
    const { message } = open;
    return {
      kind,
      message,
      fingerprint: kind + message,
      isStored: conditionOf(stored, type)?.message === tidy(message),
    };
  };
  const ofRemarks = (list: Remark[] = [], kind: TrackProblemKind, message: string) => {
    const isListed = ([key, value]: [string, string]) => stored.ignoredFiles?.[key] === value;
    const isStored = list.slice(0, 5).map(ignoredEntry).every(isListed);
    return list.length > 0 ? { kind, message, fingerprint: message, isStored } : undefined;
  };
  const listing = (verb: string, list: Remark[] = [], shown: number) =>
    `Cannot ${verb} ${count(list.length, 'object')}: ${firstFew(
      list.map(({ message }) => message),
      shown,
      '; ',
    )}`;

  const pending = fields?.pendingPrune;
  const ofPrune = ofStep(prune, 'ChildrenGarbageCollected', ({ state, reason }) =>
    state === 'failed' ? PRUNE_KINDS[reason] : reason === 'PruneWaiting' && pending && 'prune waiting',
  );
  // What a hold waits for changes with each object that becomes healthy, but it is one hold.
  const isHold = ofPrune?.kind === 'prune held' || ofPrune?.kind === 'prune waiting';
  const timeout = ofStep(health, 'Healthy', ({ reason }) => reason === 'HealthTimeout' && 'health timeout');
  const ofHold = ofStep(
    hold,
    'Ready',
    ({ state, reason }) => HOLD_KINDS[reason] ?? (state === 'failed' ? 'invalid spec' : 'waiting'),
  );
  const waiting = ({ pendingSync }: TrackStatus = {}) =>
    `${pendingSync?.id ?? ''} ${pendingSync?.waitsFor ?? ''}`;
  const ofOrder = ofStep(order, 'Ready', ({ reason }) => ORDER_KINDS[reason]);
  return {
    // A commit elsewhere changes the message of a hold, but it is one hold.
    hold:
      ofHold?.kind === 'sync held'
        ? { ...ofHold, fingerprint: waiting(fields), isStored: waiting(fields) === waiting(stored) }
        : ofHold && {
            ...ofHold,
            isStored: conditionOf(stored, 'Ready')?.message?.includes(tidy(ofHold.message)) ?? false,
          },
    fetch: ofStep(
      fetch,
      'FilesFetched',
      ({ state, reason }) =>
        reason === 'ErrorFetchingFiles' && (state === 'failed' ? 'fetch keeps failing' : 'fetch failed'),
    ),
    parse: ofStep(parse, 'FilesParsed', () => 'files'),
    order: ofOrder && {
      ...ofOrder,
      fingerprint: ofOrder.kind === 'hook failed' ? ofOrder.fingerprint : ofOrder.kind,
      isStored: conditionOf(stored, 'Ready')?.reason === ifOpen(order)?.reason,
    },
    unknown: ofRemarks(remarks?.unknownKinds, 'unknown kinds', listing('apply', remarks?.unknownKinds, 5)),
    ignored: ofRemarks(remarks?.outOfScope, 'objects ignored', ignoredNote(remarks?.outOfScope ?? []) ?? ''),
    conflicts: ofRemarks(remarks?.conflicts, 'conflict', listing('manage', remarks?.conflicts, 3)),
    prune: isHold
      ? {
          ...ofPrune,
          fingerprint: ofPrune.kind + (pending?.id ?? ''),
          isStored: stored.pendingPrune?.id === pending?.id,
        }
      : ofPrune,
    // The list shrinks with each object that becomes healthy, but the time ran out once.
    health: timeout && {
      ...timeout,
      fingerprint: timeout.kind,
      isStored: conditionOf(stored, 'Healthy')?.reason === 'HealthTimeout',
    },
  };
}
