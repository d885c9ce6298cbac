// Reads the controller's own plan for a sync, and does none of it.

import { describe, identityOf, idOf, NAMESPACE } from '../../controllers/core/model/identity.ts';
import type { Inventory } from '../../controllers/core/model/inventory.ts';
import { type Child, titleOf, type Track } from '../../controllers/core/model/model.ts';
import { followSameReference } from '../../controllers/core/model/origin.ts';
import { accountOf, type Scope } from '../../controllers/core/model/scope.ts';
import type { ChildComparison } from '../../controllers/core/plan/children.ts';
import { aboutObject, declare, type Declared } from '../../controllers/core/plan/declare.ts';
import type { Desired } from '../../controllers/core/plan/desired.ts';
import { type PlanInput, planSync, type SyncPlan } from '../../controllers/core/plan/plan.ts';
import { stuckAt } from '../../controllers/core/prune/descendants.ts';
import { doubtAboutFiles } from '../../controllers/core/prune/doubts.ts';
import { findNeighbours } from '../../controllers/core/prune/neighbours.ts';
import { protectionAround } from '../../controllers/core/prune/protection.ts';
import { preview, type Previewer, Refusal, writerFor } from '../../controllers/gittrackobject/index.ts';
import { jsonEqual } from '../../internal/json.ts';
import type { Client } from '../../internal/kube/client.ts';
import type { Catalog } from '../../internal/kube/discovery.ts';
import type { Rendering } from '../../internal/render/types.ts';
import { firstFew } from '../../internal/text.ts';
import { inParallel } from '../shared/cluster.ts';
import { changesToDropped } from './dropped.ts';
import type { Files } from './files.ts';
import { type Findings, hiddenIn } from './findings.ts';
import { changesByHooks, missingNamespaces, noteOnWaves } from './order.ts';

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

/** @param changed The ids of the Secrets whose values are known to change. */
function declaredBy(
  track: Track,
  rendering: Rendering,
  { catalog, inventory, scope }: Input,
  changed: string[] = [],
): Declared {
  const valuesRevisionOf = (id: string) =>
    (changed.includes(id) ? undefined : inventory.childrenWithId(id)[0]?.spec.valuesRevision) ?? 'new';
  return declare({ track, rendering, catalog, scope, valuesRevisionOf });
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
    const theirs = declarations.get(owner) ?? declaredBy(owner, await input.files.renderAs(owner), input);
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

/** No child tells whether a Secret's values have changed, so only the applied commit and inputs vouch for them. */
const hasAppliedSource = ({ track: { status }, files }: Input) =>
  files.revision === status.revision && jsonEqual(files.source.inputs, status.inputs);

function leavesDrift(input: Input, { desired, settled = false }: Candidate): boolean {
  const unchanged = settled && (desired.secret === undefined || hasAppliedSource(input));
  return input.track.spec.driftPolicy === 'Report' && unchanged;
}

/** Returns why objects were refused, by their ids. */
async function changesToDeclared(candidates: Candidate[], coming: string[], input: Input, found: Findings) {
  const refusals = new Map<string, string>();
  const { client, catalog, scope, track } = input;
  const previewer: Previewer = {
    client,
    writer: await writerFor(client, accountOf(scope, track)),
    catalog,
    shard: scope.shard,
    coming: new Set(coming),
  };
  const drifted: string[] = [];
  await inParallel(candidates, async (candidate) => {
    const { desired, child, settled = false, arrival } = candidate;
    const about = {
      identity: desired.identity,
      file: desired.manifest.file,
      hidden: hiddenIn(child, desired.manifest),
    };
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
  const declared = declaredBy(track, files.rendering, input);
  const neighbourhood = await findNeighbours({ track, declared, inventory, renderAs: files.renderAs });
  const revision = files.revision ?? 'working tree';
  const planWith = (known: Pick<PlanInput, 'declared' | 'refusals' | 'arriving'>) =>
    planSync({
      ...known,
      track,
      revision,
      source: files.source,
      isRetry: false,
      neighbourhood,
      inventory,
      scope,
      catalog,
      fetchFailed: false,
      // What the controller would hold once its brief waits are over.
      hasWaitedLong: true,
    });
  const plan = planWith({ declared, refusals: new Map() });

  const found: Findings = {
    changes: [],
    errors: [...declared.errors, ...declared.unknownKinds].map(({ message }) => message),
    notes: declared.outOfScope.map(({ message }) => `ignoring ${message}`),
  };
  if (track.spec.suspend) found.notes.push('the track is suspended, so nothing changes until it is resumed');
  const arriving = await sortObstacles(plan, input, found);
  const namespaces = await missingNamespaces(input.client, track, plan);
  for (const name of namespaces)
    found.changes.push({
      action: 'create',
      identity: identityOf('v1', NAMESPACE, undefined, name),
      file: undefined,
      note: 'by spec.createNamespace',
    });
  const coming = [
    ...namespaces,
    ...[...plan.children.writes, ...plan.order.steps].map(({ desired }) => desired.identity.name),
  ];
  const refusals = await changesToDeclared(
    [...candidatesIn(plan.children), ...arriving],
    coming,
    input,
    found,
  );
  found.changes.sort((a, b) => describe(a.identity).localeCompare(describe(b.identity), 'en'));
  found.errors.sort();
  // The hooks and the prune depend on how the writes go, which the dry runs have just shown.
  const changed = found.changes
    .filter(({ action }) => action === 'update' && !hasAppliedSource(input))
    .map(({ identity }) => idOf(identity));
  const informed = planWith({
    declared: declaredBy(track, files.rendering, input, changed),
    refusals,
    arriving: new Set(arriving.map(({ desired }) => desired.id)),
  });
  await changesToDropped(informed, input, found);
  found.changes.push(...changesByHooks(informed));
  found.notes.push(...noteOnWaves(informed));
  return { ...found, revision: files.revision };
}
