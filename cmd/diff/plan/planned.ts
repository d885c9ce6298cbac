// Calls the controller's own `planSync`, with what the command line knows.
import {
  type ClusterView,
  declare,
  type Declared,
  findNeighbours,
  type PlanInput,
  planSync,
  type SyncPlan,
  type Track,
} from '../../../controllers/engine/index.ts';
import type { Catalog } from '../../../internal/kube/discovery.ts';
import type { Rendering } from '../../../internal/render/types.ts';
import { digest } from '../../../internal/text.ts';
import type { Files } from '../tree/files.ts';

interface PlannedInput extends ClusterView {
  track: Track;
  files: Files;
  catalog: Catalog;
  /** The folder of another track that follows the same reference. */
  renderAs: (other: Track) => Promise<Rendering>;
}

export interface Planned {
  input: PlannedInput;
  declared: Declared;
  /** It takes every write for one that works. */
  plan: SyncPlan;
  planWith: (known: Pick<PlanInput, 'declared' | 'refusals' | 'arriving'>) => SyncPlan;
}

/** @param changed The ids of the Secrets whose values are known to change. */
export function declaredBy(
  track: Track,
  rendering: Rendering,
  { catalog, inventory, scope, files }: Omit<PlannedInput, 'renderAs' | 'track'>,
  changed: string[] = [],
): Declared {
  // Where the children are made up from another rendering, their digests of the values stay in this process.
  const valuesRevisionOf = (id: string, secret: string) =>
    files.recipe
      ? digest(secret)
      : ((changed.includes(id) ? undefined : inventory.childrenWithId(id)[0]?.spec.valuesRevision) ?? 'new');
  return declare({ track, rendering, catalog, scope, inventory, valuesRevisionOf });
}

export async function planOf(input: PlannedInput): Promise<Planned> {
  const { track, catalog, inventory, scope, files, renderAs } = input;
  const declared = declaredBy(track, files.rendering, input);
  const neighbourhood = await findNeighbours({ track, declared, inventory, renderAs });
  const planWith: Planned['planWith'] = (known) =>
    planSync({
      ...known,
      track,
      revision: files.revision ?? 'working tree',
      source: files.source,
      isRetry: false,
      neighbourhood,
      inventory,
      scope,
      catalog,
      now: Date.now(),
      fetchFailed: false,
      // What the controller would hold once its brief waits are over.
      hasWaitedLong: true,
    });
  return { input, declared, planWith, plan: planWith({ declared, refusals: new Map() }) };
}
