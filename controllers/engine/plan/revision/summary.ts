// What a plan would change, in the words of `status.pendingSync`.
import type { PendingSync } from '../../../../api/v1alpha1/revisions.ts';
import { printable, truncate } from '../../../../internal/text.ts';
import type { Declared } from '../../model/declared/declare.ts';
import { type Desired, generatedFields } from '../../model/declared/desired.ts';
import { describe } from '../../model/identity.ts';
import { claimsLostBy } from '../../model/lifetime/scaling.ts';
import { type Child, resourceName } from '../../model/model.ts';
import { changesResource, type Write } from '../children.ts';
import type { SyncPlan } from '../plan.ts';
import { type Departure, departuresIn } from '../prune/departures.ts';
import { allDeletedBy } from '../prune/prune.ts';

const VERBS = ['delete', 'replace', 'release', 'hand over', 'create', 'adopt', 'update', 'run'] as const;
const LISTED = 50;

export const hooksToRun = ({ order }: SyncPlan) =>
  order.steps.filter(({ status }) => status.state === 'Pending' && status.phase !== 'SyncFail');

/** What a doubt spares now goes once that ends, with no further question. A missing path never prunes. */
export function childrenToDelete({ prune }: SyncPlan, { rendering }: Declared): Child[] {
  return [
    ...allDeletedBy(prune.toDelete),
    ...(rendering.pathMissing ? [] : prune.inDoubt.map(({ child }) => child)),
  ];
}

/** Undefined when the plan changes nothing. */
export function summaryOf(
  plan: SyncPlan,
  declared: Declared,
): Pick<PendingSync, 'summary' | 'changes' | 'deletions'> | undefined {
  const { children, prune } = plan;
  const writes = children.writes.filter(changesResource);
  const ofDesired = ({ desired }: { desired: Desired }) => describe(desired.identity);
  const written = (action: Write['action']) =>
    writes.filter((write) => write.action === action).map(ofDesired);
  const departing = (action: Departure['action']) =>
    departuresIn(prune).flatMap((one) => (one.action === action ? resourceName(one.child) : []));
  const names = {
    delete: [
      ...childrenToDelete(plan, declared).map(resourceName),
      ...writes.flatMap((write) => ('child' in write ? claimsLostBy(write.desired, write.child) : [])),
    ],
    replace: writes.flatMap(({ desired: { manifest, identity } }) =>
      manifest.replaces ? `${generatedFields(manifest.replaces)} of ${describe(identity)}` : [],
    ),
    release: departing('release'),
    'hand over': departing('hand over'),
    create: [
      ...written('create'),
      ...declared.unknownKinds.flatMap(({ identity }) => (identity ? describe(identity) : [])),
    ],
    adopt: [...written('adopt'), ...children.obstacles.map(ofDesired)],
    update: written('update'),
    run: hooksToRun(plan).map(({ status }) => `${status.phase} hook ${status.name}`),
  };
  const verbs = VERBS.filter((verb) => names[verb].length > 0);
  if (verbs.length === 0) return undefined;
  return {
    summary: verbs.map((verb) => `${names[verb].length} to ${verb}`).join(', '),
    deletions: names.delete.length || undefined,
    changes: verbs
      .flatMap((verb) => names[verb].sort().map((name) => `${verb} ${name}`))
      .slice(0, LISTED)
      .map((line) => truncate(printable(line), 200)),
  };
}
