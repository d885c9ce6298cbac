// Reads the controller's own plan for one track's sync, and does none of it.
import {
  aboutObject,
  type Child,
  type ChildComparison,
  claimsLostBy,
  describe,
  type Desired,
  generatedFields,
  hooksToRun,
  identityOf,
  idOf,
  type Inventory,
  NAMESPACE,
  Problem,
  protectionAround,
  stuckAt,
  type SyncPlan,
  titleOf,
} from '../../../controllers/engine/index.ts';
import { jsonEqual } from '../../../internal/json.ts';
import { inParallel } from '../../../internal/parallel.ts';
import { firstFew } from '../../../internal/text.ts';
import { type Findings, hiddenIn } from '../findings.ts';
import { addChoice } from './choice.ts';
import type { Counterpart, Preview } from './counterpart.ts';
import { changesToDropped } from './dropped.ts';
import { changesByHooks, missingNamespaces, noteOnWaves } from './order.ts';
import { declaredBy, type Planned } from './planned.ts';

/** What the plans of all the tracks have in common. */
export interface Shared {
  /** The children that their tracks let go of, in one way or another. */
  outgoing: ReadonlySet<Child>;
  /** The names of the objects that the same change creates or changes. It grows with each track. */
  coming: Set<string>;
  /** The namespaces that some track declares, or is known to make. */
  namespaces: Set<string>;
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

const isCalledOff = (child: Child, inventory: Inventory, { restored }: ChildComparison) =>
  stuckAt(child, inventory).some((one) => restored.includes(one));

/** An object that these very files move here from another track is no conflict: that track will hand it over. */
function sortObstacles({ input, plan }: Planned, { outgoing }: Shared, found: Findings): Candidate[] {
  const arriving: Candidate[] = [];
  for (const { desired, child, cause, message } of plan.children.obstacles) {
    const owner = cause === 'owned' ? input.inventory.trackOf(child) : undefined;
    if (owner && outgoing.has(child))
      arriving.push({ desired, child, arrival: `handed over by ${titleOf(owner)}` });
    else if (cause === 'leaving' && isCalledOff(child, input.inventory, plan.children))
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
export const hasAppliedSource = ({ track: { status }, files }: Pick<Planned['input'], 'track' | 'files'>) =>
  files.revision === status.revision && jsonEqual(files.source.inputs, status.inputs);

function leavesDrift(input: Planned['input'], { desired, settled = false }: Candidate): boolean {
  const unchanged = settled && (desired.secret === undefined || hasAppliedSource(input));
  // A rendering with no cluster is compared with another, which has no drift.
  return input.track.spec.driftPolicy === 'Report' && unchanged && !input.files.recipe;
}

/** Says what the update costs, which its diff does not show. */
function withLosses(preview: Preview | undefined, { desired, child }: Candidate): Preview | undefined {
  const [{ replaces }, claims] = [desired.manifest, claimsLostBy(desired, child)];
  const notes = [
    preview?.note,
    replaces && `it replaces ${generatedFields(replaces)}`,
    claims.length > 0 && `it deletes ${firstFew(claims)}`,
  ];
  return preview && { ...preview, note: notes.filter(Boolean).join('; ') || undefined };
}

/** Returns why objects were refused, by their ids. */
async function changesToDeclared(
  candidates: Candidate[],
  { input }: Planned,
  counterpart: Counterpart,
  found: Findings,
) {
  const refusals = new Map<string, string>();
  const drifted: string[] = [];
  await inParallel(candidates, async (candidate) => {
    const { desired, child, settled = false, arrival } = candidate;
    const about = {
      identity: desired.identity,
      file: desired.manifest.file,
      hidden: hiddenIn(child, desired.manifest),
    };
    try {
      const protection = child && protectionAround(child, input);
      const result = withLosses(
        await counterpart.preview(desired, { child, settled, protection }),
        candidate,
      );
      if (result && leavesDrift(input, candidate)) drifted.push(describe(desired.identity));
      else if (arrival && result?.action !== 'create') {
        const action = result?.action === 'recreate' ? 'recreate' : 'adopt';
        const note = [arrival, result?.note].filter(Boolean).join('; ');
        found.changes.push({ ...about, ...result, action, note });
      } else if (result) found.changes.push({ ...about, ...result });
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      refusals.set(desired.id, error.message);
      found.errors.push(aboutObject(desired, error.message).message);
    }
  });
  if (drifted.length > 0)
    found.notes.push(`driftPolicy is Report, so the drift of ${firstFew(drifted.sort())} is left as it is`);
  return refusals;
}

/** Why hooks could not start. One that can is no difference, and shows as a run. */
async function refusalsOfHooks(
  plan: SyncPlan,
  { input }: Planned,
  counterpart: Counterpart,
): Promise<string[]> {
  const writes = new Map(
    hooksToRun(plan).flatMap(({ write }) => (write ? [[write.desired.id, write] as const] : [])),
  );
  const refusals = await inParallel([...writes.values()], async (write) => {
    const child = 'child' in write ? write.child : undefined;
    const known = { child, settled: false, protection: child && protectionAround(child, input) };
    return counterpart.preview(write.desired, known).then(
      () => [],
      (error: unknown) => {
        if (!(error instanceof Problem)) throw error;
        return aboutObject(write.desired, error.message).message;
      },
    );
  });
  return refusals.flat();
}

export async function changesOf(
  planned: Planned,
  counterpart: Counterpart,
  shared: Shared,
): Promise<Findings> {
  const { input, declared, plan } = planned;
  const { track, files } = input;
  const found: Findings = {
    changes: [],
    errors: [...declared.errors, ...declared.unknownKinds].map(({ message }) => message),
    notes: declared.outOfScope.map(({ message }) => `ignoring ${message}`),
  };
  if (plan.dependencyWait?.state === 'failed') found.errors.push(plan.dependencyWait.message);
  const arriving = sortObstacles(planned, shared, found);
  const hasNamespace = async (name: string) => shared.namespaces.has(name) || counterpart.hasNamespace(name);
  for (const name of await missingNamespaces(hasNamespace, track, plan)) {
    const identity = identityOf('v1', NAMESPACE, undefined, name);
    found.changes.push({ action: 'create', identity, file: undefined, note: 'by spec.createNamespace' });
    shared.namespaces.add(name);
    shared.coming.add(name);
  }
  const candidates = [...candidatesIn(plan.children), ...arriving];
  const refusals = await changesToDeclared(candidates, planned, counterpart, found);
  found.changes.sort((a, b) => describe(a.identity).localeCompare(describe(b.identity), 'en'));
  found.errors.sort();
  // The hooks and the prune depend on how the writes go, which the previews have just shown.
  const changed = found.changes
    .filter(({ action }) => action === 'update' && !hasAppliedSource(input))
    .map(({ identity }) => idOf(identity));
  const changesValues = changed.some((id) => declared.objects.get(id)?.secret !== undefined);
  const asChanged = changesValues ? declaredBy(track, files.rendering, input, changed) : declared;
  const informed = planned.planWith({
    declared: asChanged,
    refusals,
    arriving: new Set(arriving.map(({ desired }) => desired.id)),
  });
  found.errors.push(...(await refusalsOfHooks(informed, planned, counterpart)));
  await changesToDropped(informed, counterpart, found);
  found.changes.push(...changesByHooks(informed));
  found.notes.push(...noteOnWaves(informed));
  // Whoever asks about a recorded revision has made the choice.
  if (!track.recorded) addChoice({ input, declared: asChanged, plan: informed }, shared.outgoing, found);
  return found;
}
