// Asks the controller's own rules what a sync would do, and does none of it.

import { aboutObject, declare, type Declared } from '../../controllers/core/plan/declare.ts';
import type { Desired } from '../../controllers/core/plan/desired.ts';
import { plan as planChildren, type Obstacle, type Plan } from '../../controllers/core/plan/children.ts';
import { judge, type Verdict } from '../../controllers/core/prune/prune.ts';
import { findSuccessors, followSameReference } from '../../controllers/core/prune/new-owners.ts';
import { decodeData } from '../../controllers/core/model/child-data.ts';
import { describe, type Identity } from '../../controllers/core/model/identity.ts';
import type { Inventory } from '../../controllers/core/model/inventory.ts';
import { resourceName, type Child, type Track } from '../../controllers/core/model/model.ts';
import { accountOf, type Scope } from '../../controllers/core/model/scope.ts';
import type { JsonObject } from '../../internal/json.ts';
import type { Client } from '../../internal/kube/client.ts';
import type { Catalog } from '../../internal/kube/discovery.ts';
import { find } from '../../internal/kube/objects.ts';
import { count, firstFew } from '../../internal/text.ts';
import { inParallel } from '../shared/cluster.ts';
import { servedKindOf } from '../shared/kinds.ts';
import { ifForbidden, titleOf } from '../shared/tracks.ts';
import { fileOf } from '../shared/states.ts';
import type { Files } from './files.ts';
import { preview, Refusal, writerFor, type Previewer } from '../../controllers/gittrackobject/preview.ts';

export interface Change {
  action: 'create' | 'update' | 'recreate' | 'adopt' | 'hand over' | 'release' | 'prune' | 'hold';
  identity: Identity;
  file: string | undefined;
  note?: string | undefined;
  /** With a Secret's values still in them. */
  before?: JsonObject | undefined;
  after?: JsonObject | undefined;
}

interface Findings {
  changes: Change[];
  errors: string[];
  notes: string[];
}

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
async function sortObstacles(obstacles: Obstacle[], input: Input, found: Findings): Promise<Candidate[]> {
  const declarations = new Map<Track, Declared>();
  const arriving: Candidate[] = [];
  for (const { desired, child, cause, message } of obstacles) {
    const owner = cause === 'owned' ? input.inventory.trackOf(child) : undefined;
    if (owner && followSameReference(owner, input.track)) {
      const theirs = declarations.get(owner) ?? (await declaredBy(owner, input));
      declarations.set(owner, theirs);
      if (!theirs.objects.has(desired.id) && (theirs.errors.length === 0 || theirs.rendering.pathMissing)) {
        arriving.push({ desired, child, arrival: `handed over by ${titleOf(owner)}` });
        continue;
      }
    }
    found.errors.push(aboutObject(desired, message).message);
  }
  return arriving;
}

function candidatesIn({ writes, settled }: Plan): Candidate[] {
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

async function changesToDeclared(candidates: Candidate[], plan: Plan, input: Input, found: Findings) {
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
      const result = await preview(previewer, desired, { child, settled });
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
      found.errors.push(aboutObject(desired, error.message).message);
    }
  });
  if (drifted.length > 0)
    found.notes.push(`driftPolicy is Report, so the drift of ${firstFew(drifted.sort())} is left as it is`);
}

/** What a prune would take away. For someone who may not read the resource, its last manifest stands in. */
async function liveSideOf(
  { client, catalog }: Input,
  child: Child,
): Promise<Pick<Change, 'before' | 'note'>> {
  const lastManifest = decodeData(child.spec.data);
  const type = child.identity && servedKindOf(catalog, child.identity);
  if (!child.identity || !type) return { before: lastManifest };
  const before = await find(client, type, child.identity).catch(ifForbidden(lastManifest));
  return before ? { before } : { note: 'it does not exist, so only its child is deleted' };
}

async function changesToDropped(verdict: Verdict, input: Input, found: Findings): Promise<void> {
  const { inventory } = input;
  const add = (child: Child, change: Omit<Change, 'identity' | 'file'>) => {
    if (child.identity) found.changes.push({ identity: child.identity, file: fileOf(child), ...change });
  };
  const { brake, kept, blocked } = verdict;
  for (const { child, heir } of verdict.handOver) {
    const track = inventory.trackWithUid(heir);
    add(child, { action: 'hand over', note: `to ${track ? titleOf(track) : 'another track'}` });
  }
  for (const child of verdict.released)
    add(child, { action: 'release', note: 'it stays, and is no longer managed' });
  const action = brake.state === 'held' ? 'hold' : 'prune';
  const sides = await inParallel(verdict.doomed, (child) => liveSideOf(input, child));
  verdict.doomed.forEach((child, index) => add(child, { action, ...sides[index] }));
  if (brake.state === 'held')
    found.notes.push(
      `the deletion of ${count(brake.pending.count, 'object')} would wait for approval, because ${brake.pending.reason}`,
    );
  if (kept.length > 0)
    found.notes.push(
      `keeping ${count(kept.length, 'object')} that Git no longer declares: ${firstFew(kept.map(resourceName))}`,
    );
  for (const doubt of new Set(blocked.map(({ doubt }) => doubt))) {
    const names = blocked.filter((entry) => entry.doubt === doubt).map(({ child }) => resourceName(child));
    found.errors.push(`not deleting ${firstFew(names)}, because ${doubt}`);
  }
}

export async function changesOf(input: Input): Promise<Findings & Pick<Files, 'revision'>> {
  const { track, catalog, inventory, scope, files } = input;
  const declared = await declaredBy(track, input);
  const plan = planChildren(track, declared.objects, inventory);
  const successors = await findSuccessors(track, plan.dropped, inventory, files.renderAs);
  const revision = files.revision ?? 'working tree';
  const verdict = judge({ track, revision, fetchFailed: false, declared, plan, successors, scope, catalog });

  const found: Findings = {
    changes: [],
    errors: [...declared.errors, ...declared.unknownKinds].map(({ message }) => message),
    notes: declared.outOfScope.map(({ message }) => `ignoring ${message}`),
  };
  if (track.spec.suspend) found.notes.push('the track is suspended, so nothing changes until it is resumed');
  const arriving = await sortObstacles(plan.obstacles, input, found);
  await changesToDeclared([...candidatesIn(plan), ...arriving], plan, input, found);
  found.changes.sort((a, b) => describe(a.identity).localeCompare(describe(b.identity), 'en'));
  found.errors.sort();
  await changesToDropped(verdict, input, found);
  return { ...found, revision: files.revision };
}
