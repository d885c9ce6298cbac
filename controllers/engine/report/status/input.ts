import type { ChildHealth } from '../../../../api/v1alpha1/child.ts';
import type { Declared } from '../../model/declared/declare.ts';
import type { Child, Track } from '../../model/model.ts';
import type { Change } from '../../model/revisions/history.ts';
import type { SourceFields } from '../../model/revisions/provenance.ts';
import type { Step } from '../../model/steps.ts';
import type { SyncPlan } from '../../plan/plan.ts';

/** All that a track's status derives from. */
export interface StatusInput extends Change {
  track: Track;
  source: SourceFields;
  declared: Declared;
  plan: SyncPlan;
  /** How the latest fetch went, and the sync request that it answers. */
  fetch: Step;
  token: string | undefined;
  /** Why an operation was refused, by its `operationKey`. */
  refusals: ReadonlyMap<string, string>;
  /** Whether every write of the revision has been tried. */
  hasTriedAll: boolean;
  /** Whether spec.timeout has passed since the wait for health began. */
  overdue: boolean;
  /** The same since the wait for the present hook or wave began. */
  orderOverdue: boolean;
  /** For the children whose status does not have their health. */
  liveHealthOf: (child: Child) => ChildHealth | undefined;
}
