// Reads the controller's own plan for a sync, and does none of it.

import { describe } from '../../controllers/core/model/identity.ts';
import type { Inventory } from '../../controllers/core/model/inventory.ts';
import { titleOf, type Child, type Track } from '../../controllers/core/model/model.ts';
import { followSameReference } from '../../controllers/core/model/origin.ts';
import { accountOf, type Scope } from '../../controllers/core/model/scope.ts';
import type { ChildComparison } from '../../controllers/core/plan/children.ts';
import { aboutObject, declare, type Declared } from '../../controllers/core/plan/declare.ts';
import type { Desired } from '../../controllers/core/plan/desired.ts';
import { planSync, type PlanInput, type SyncPlan } from '../../controllers/core/plan/plan.ts';
import { stuckAt } from '../../controllers/core/prune/descendants.ts';
import { doubtAboutFiles } from '../../controllers/core/prune/doubts.ts';
import { findNeighbours } from '../../controllers/core/prune/neighbours.ts';
import { protectionAround } from '../../controllers/core/prune/protection.ts';
import { preview, Refusal, writerFor, type Previewer } from '../../controllers/gittrackobject/index.ts';
import type { Client } from '../../internal/kube/client.ts';
import type { Catalog } from '../../internal/kube/discovery.ts';
import { firstFew } from '../../internal/text.ts';
import { inParallel } from '../shared/cluster.ts';
import { changesToDropped } from './dropped.ts';
import type { Files } from './files.ts';
import type { Findings } from './findings.ts';

interface Input {
  client: Client;
  track: Track;
  catalog: Catalog;
  inventory: Inventory;
  scope: Scope;
  files: Files;
}

/** A declared object that the track has, or is about to get. */
interface Candidate {
  desired: Desired;
  /** Its child already says what Git says. */
  settled?: boolean;
  child?: Child;
  /** How the track comes by it, if that is news. */
  arrival?: string;
}

async function declaredBy(track: Track, { catalog, inventory, scope, files }: Input): Promise<Declared> {
  const valuesRevisionOf = (id: string) => inventory.childrenWithId(id)[0]?.spec.valuesRevision ?? 'new';
  return declare({ track, rendering: await files.renderAs(track), catalog, scope, valuesRevisionOf });
}

/** An object that these very files move here from another track is no conflict: that track will hand it over. */
async function sortObstacles(
  { children, prune }: SyncPlan,
  input: Input,
  found: Findings,
): Promise<Candidate[]> {
  const declarations = new Map<Track, Declared>();
  const fromInnerTracks = new Set(prune.toDelete.flatMap(({ moves }) => moves.map(({ child }) => child)));
  const isDroppedBy = async (owner: Track, child: Child) => {
    if (!followSameReference(owner, input.track)) return false;
    const theirs = declarations.get(owner) ?? (await declaredBy(owner, input));
    declarations.set(owner, theirs);
    return (
      !theirs.objects.has(child.id ?? '') && !doubtAboutFiles(child, { declared: theirs, fetchFailed: false })
    );
  };
  const arriving: Candidate[] = [];
  for (const { desired, child, cause, message } of children.obstacles) {
    const owner = cause === 'owned' ? input.inventory.trackOf(child) : undefined;
    if (owner && (fromInnerTracks.has(child) || (await isDroppedBy(owner, child))))
      arriving.push({ desired, child, arrival: `handed over by ${titleOf(owner)}` });
    else if (
      cause === 'leaving' &&
      stuckAt(child, input.inventory).some((one) => children.restored.includes(one))
    )
      arriving.push({ desired, child, arrival: 'its deletion is called off' });
    else found.errors.push(aboutObject(desired, message).message);
  }
  return arriving;
}

function candidatesIn({ writes, settled }: ChildComparison): Candidate[] {
  return [
    ...settled.map((pair) => ({ ...pair, settled: true })),
    ...writes.map((write) =>
      write.action === 'create'
        ? { desired: write.desired, arrival: 'it exists, and no track has it' }
        : { ...write, arrival: write.action === 'adopt' ? 'no track has it' : undefined },
    ),
  ];
}

/** No child tells whether a Secret's values have changed in Git, so only the applied commit vouches for them. */
function leavesDrift({ track, files }: Input, { desired, settled = false }: Candidate): boolean {
  const unchanged = settled && (desired.secret === undefined || files.revision === track.status.revision);
  return track.spec.driftPolicy === 'Report' && unchanged;
}

/** Returns why objects were refused, by their ids. */
async function changesToDeclared(
  candidates: Candidate[],
  plan: ChildComparison,
  input: Input,
  found: Findings,
) {
  const refusals = new Map<string, string>();
  const { client, catalog, scope, track } = input;
  const previewer: Previewer = {
    client,
    writer: await writerFor(client, accountOf(scope, track)),
    catalog,
    shard: scope.shard,
    coming: new Set(plan.writes.map(({ desired }) => desired.identity.name)),
  };
  const drifted: string[] = [];
  await inParallel(candidates, async (candidate) => {
    const { desired, child, settled = false, arrival } = candidate;
    const about = { identity: desired.identity, file: desired.manifest.file };
    try {
      const result = await preview(previewer, desired, {
        child,
        settled,
        protection: child && protectionAround(child, input),
      });
      if (result && leavesDrift(input, candidate)) drifted.push(describe(desired.identity));
      else if (arrival && result?.action !== 'create') {
        const action = result?.action === 'recreate' ? 'recreate' : 'adopt';
        found.changes.push({
          ...about,
          ...result,
          action,
          note: [arrival, result?.note].filter(Boolean).join('; '),
        });
      } else if (result) found.changes.push({ ...about, ...result });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      refusals.set(desired.id, error.message);
      found.errors.push(aboutObject(desired, error.message).message);
    }
  });
  if (drifted.length > 0)
    found.notes.push(`driftPolicy is Report, so the drift of ${firstFew(drifted.sort())} is left as it is`);
  return refusals;
}

export async function changesOf(input: Input): Promise<Findings & Pick<Files, 'revision'>> {
  const { track, catalog, inventory, scope, files } = input;
  const declared = await declaredBy(track, input);
  const neighbourhood = await findNeighbours({ track, declared, inventory, renderAs: files.renderAs });
  const revision = files.revision ?? 'working tree';
  const planWith = (known: Pick<PlanInput, 'refusals' | 'arriving'>) =>
    planSync({
      ...known,
      track,
      revision,
      declared,
      neighbourhood,
      inventory,
      scope,
      catalog,
      fetchFailed: false,
      // What the controller would hold once its brief waits are over.
      hasWaitedLong: true,
    });
  const plan = planWith({ refusals: new Map() });

  const found: Findings = {
    changes: [],
    errors: [...declared.errors, ...declared.unknownKinds].map(({ message }) => message),
    notes: declared.outOfScope.map(({ message }) => `ignoring ${message}`),
  };
  if (track.spec.suspend) found.notes.push('the track is suspended, so nothing changes until it is resumed');
  const arriving = await sortObstacles(plan, input, found);
  const refusals = await changesToDeclared(
    [...candidatesIn(plan.children), ...arriving],
    plan.children,
    input,
    found,
  );
  found.changes.sort((a, b) => describe(a.identity).localeCompare(describe(b.identity), 'en'));
  found.errors.sort();
  // The prune depends on how the writes go, which the dry runs have just shown.
  await changesToDropped(
    planWith({ refusals, arriving: new Set(arriving.map(({ desired }) => desired.id)) }),
    input,
    found,
  );
  return { ...found, revision: files.revision };
}
