// What the choice of revision is made from, and the states that it can come to.
import type { AcceptedSync, RecordedRevision, RollbackStatus } from '../../../../api/v1alpha1/revisions.ts';
import type { Declared } from '../../model/declared/declare.ts';
import type { Inventory } from '../../model/inventory.ts';
import type { Recorded, Track } from '../../model/model.ts';
import type { Change } from '../../model/revisions/history.ts';
import { pinValue } from '../../model/revisions/pin.ts';
import type { SourceFields } from '../../model/revisions/provenance.ts';
import type { Step } from '../../model/steps.ts';
import type { ClaimChange } from '../children.ts';
import type { Following } from '../follow/decide.ts';
import type { SyncPlan } from '../plan.ts';
import type { ClosedGate, GateInput } from './admit.ts';
import type { CarriedHold } from './holds.ts';

/** A commit that has been fetched and rendered. */
export interface RenderedChange extends Change {
  declared: Declared;
  source: SourceFields;
  /** How the latest fetch went. */
  fetch: Step;
  /** For an earlier revision, why the inputs of today do not go with it. */
  mismatch?: string | undefined;
  /** For an earlier or a promoted revision, what is different about the track. */
  asRecorded?: Pick<Track, 'spec' | 'recorded' | 'promotion'> | undefined;
}

/** The plan is a function, since a track with no gate and no failure needs none for its choice. */
export type RenderedCandidate = RenderedChange & { is: 'rendered'; plan: () => SyncPlan };

/** With `refused`, the source is in reach, but what it offers is unverified or a lower version. */
export type RevisionCandidate =
  RenderedCandidate | { is: 'fetching' } | { is: 'unreadable' | 'refused'; problem: string };

/** A revision that the status records, and what it is wanted for. */
export interface WantedRevision {
  record: RecordedRevision;
  role: Recorded['role'];
}

export const keyOfWanted = ({ record, role }: WantedRevision) => `${role} ${pinValue(record)}`;

export const TIMERS = ['failure', 'loss'] as const;
export type Timer = (typeof TIMERS)[number];

export interface ChoiceInput extends Pick<GateInput, 'track' | 'request' | 'validation'> {
  inventory: Inventory;
  /** A function, since the windows of an invalid spec cannot be worked out. */
  closed: () => GateInput['closed'];
  /** For a preview, the hold of a track that the same change drops. The inventory does not show that hand-over yet. */
  inheritedHold?: CarriedHold | undefined;
  /** Set for a follower. */
  following: Following | undefined;
  /** Unset until it is asked for. */
  newest: RevisionCandidate | undefined;
  /** The revisions that were asked for, by `keyOfWanted`. */
  recorded: Pick<ReadonlyMap<string, RevisionCandidate>, 'get'>;
  /** How long the timers that were asked for have run. */
  lastedMs: Partial<Record<Timer, number>>;
}

/** What must be added to the input before there is a choice. */
export type Need =
  | { need: 'newest revision' }
  | ({ need: 'revision' } & WantedRevision)
  | { need: 'dry runs'; change: RenderedCandidate }
  /** The timer begins anew with another change. */
  | { need: 'timer'; timer: Timer; fingerprint: string };

export const candidateFor = ({ recorded }: ChoiceInput, wanted: WantedRevision): RevisionCandidate | Need =>
  recorded.get(keyOfWanted(wanted)) ?? { need: 'revision', ...wanted };

interface Choice {
  /** Why a rollback that is due cannot begin. */
  note?: string;
  /** When time alone may change the choice. */
  retryMs?: number | undefined;
}

/** Nothing is done until there is news of this. */
export interface Undecided extends Choice {
  state: 'undecided';
  waitsFor: 'newest revision' | 'recorded revision' | 'loss' | 'other tracks';
}

/** Nothing is even fetched. */
export type Halted = Choice & ({ state: 'suspended' } | { state: 'invalid'; problem: string });

/** The track takes the place of another, and must first store that one's hold. */
export interface Renamed extends Choice {
  state: 'renamed';
  hold: CarriedHold;
}

export interface Newest extends Choice {
  state: 'newest';
  acceptedSync: AcceptedSync | undefined;
}

/** A rollback ends only when another revision goes ahead, and so can outlast a gate. */
export interface Held extends ClosedGate {
  state: 'held';
  loss: string | undefined;
  rollback: RollbackStatus | undefined;
}

/** The states in which a track stays behind its newest revision. */
export type Behind = Choice & {
  /** Those of the newest revision, so that no other track deletes what is moving here. */
  claims?: ClaimChange[];
} & (
    | { state: 'awaiting hand-over'; hold: CarriedHold }
    | { state: 'awaiting promotion' }
    | { state: 'pinned'; pin: RecordedRevision }
    | { state: 'rolled back'; rollback: RollbackStatus }
    | Held
    | { state: 'newest unusable' }
  );

/** What a track that stays behind goes on with. It is executed only when `ready`. */
export type EarlierRevision = WantedRevision &
  (
    | { is: 'fetching' }
    | { is: 'unusable'; obstacle: string }
    /** It now comes to something that has passed no gate. */
    | { is: 'not admitted' }
    | { is: 'ready'; acceptedSync: AcceptedSync | undefined }
  );

/** There is no earlier revision while the first sync waits. */
export type StayingBehind = Behind & { earlierRevision: EarlierRevision | undefined };

export type RevisionChoice = Halted | Undecided | Renamed | Newest | StayingBehind;
