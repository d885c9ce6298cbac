// A Secret's child names the point at which its values last changed, so that it changes exactly when they do.
import { conditionOf } from '../../../../api/v1alpha1/conditions.ts';
import type { TrackInput } from '../../../../api/v1alpha1/track-status.ts';
import { jsonEqual } from '../../../../internal/json.ts';
import { Client } from '../../../../internal/kube/client.ts';
import { inParallel } from '../../../../internal/parallel.ts';
import {
  causeOfDifference,
  type Child,
  type Declared,
  type DeclareInput,
  type Desired,
  hasApplied,
  hasValues,
  Principal,
  readFor,
  renderedFrom,
  specDigest,
  staysBehind,
  type Track,
  Unavailable,
} from '../../../engine/index.ts';
import type { Context } from '../../../shared/context.ts';
import type { AppliedRevision } from './applied-revision.ts';

interface Point {
  principal: Principal;
  track: Track;
  revision: string;
  inputs: TrackInput[] | undefined;
  /** What this process declared last. */
  previous: Declared | undefined;
  /** Whether the history has exactly this: the same source, with the same points for its Secrets. */
  isRecorded: (declared: Declared) => boolean;
  renderApplied: () => Promise<AppliedRevision | undefined>;
}

/** After a restart, only the status can tell without a request that nothing has changed. */
function isAsStored({ track, revision, inputs }: Point, stored: string): boolean {
  const { hookRun, followsHealth } = track.status;
  if (track.recorded ? !hasApplied(track, revision) : staysBehind(track)) return false;
  // A hook or a wave may hold up the Secret's next values, and the old child must not get them.
  if ((hookRun ?? followsHealth) && conditionOf(track.status, 'ChildrenUpToDate')?.status !== 'True')
    return false;
  const sameSpec = hasApplied(track, revision) || stored.split('/')[1] === String(track.meta.generation);
  return track.status.revision === revision && sameSpec && jsonEqual(track.status.inputs, inputs);
}

const desiredIn = (declared: Declared | undefined, id: string) =>
  declared?.objects.get(id) ?? declared?.hooks.find((hook) => hook.id === id);

/** Whether the Secret's child stands for these values already, going by the cluster. */
async function isUnchanged(client: Client, point: Point, desired: Desired, child: Child): Promise<boolean> {
  const { namespace = '', name } = desired.identity;
  const live =
    (await readFor(point.principal, client, { kind: 'Secret', namespace, name }).catch(() => undefined)) ??
    {};
  if (live.metadata && hasValues(live, desired, child)) return true;
  // Under Revert, an edit by hand is overwritten either way.
  if (point.track.spec.driftPolicy !== 'Report' || child.status.applied?.digest !== specDigest(child.spec))
    return false;
  const cause = causeOfDifference(live, desired, child);
  if (cause === 'manifest') return false;
  const applied = await point.renderApplied();
  const before = desiredIn(applied?.declared, desired.id)?.secret;
  if (before === undefined) return cause === 'edit';
  return (
    before === desired.secret && (cause === 'edit' || jsonEqual(applied?.inputs, point.track.status.inputs))
  );
}

/** A manifest with a wrong annotation counts as changed, and its child then reports that. */
function unlessPending(error: unknown): false {
  if (error instanceof Unavailable) throw error;
  return false;
}

/** Calls `declareWith` with the revision of each Secret's values, and a second time if the cluster had to be asked. */
export async function declareWithValues(
  { client, caches, declarations }: Pick<Context, 'client' | 'caches' | 'declarations'>,
  point: Point,
  declareWith: (valuesRevisionOf: DeclareInput['valuesRevisionOf']) => Declared,
): Promise<Declared> {
  const now = renderedFrom(point.track, point.revision, point.inputs);
  const inDoubt = new Set<string>();
  const confirmed = new Set<string>();
  const valuesRevisionOf = (id: string, secret: string, losesPassword = false): string => {
    const known = desiredIn(point.previous, id);
    const last = known?.spec.valuesRevision;
    if (known?.secret === secret && last) return last;
    const [child] = caches.inventory.childrenWithId(id);
    if (child?.spec.valuesRevision && declarations.behind(child)?.secret === secret)
      return child.spec.valuesRevision;
    // A chart can give other values for the same inputs, as when the cluster serves a new API.
    const [base, times = 0] =
      (last ?? (losesPassword ? child?.spec.valuesRevision : undefined))?.split('#') ?? [];
    if (base === now) return `${now}#${Number(times) + 1}`;
    const stored = known || losesPassword ? undefined : child?.spec.valuesRevision;
    if (stored && (confirmed.has(id) || isAsStored(point, stored))) return stored;
    if (stored) inDoubt.add(id);
    return now;
  };

  const declared = declareWith(valuesRevisionOf);
  if (inDoubt.size === 0) return declared;
  for (const id of inDoubt) confirmed.add(id);
  const asStored = declareWith(valuesRevisionOf);
  if (point.isRecorded(asStored)) return asStored;

  confirmed.clear();
  const confirm = async (id: string) => {
    const desired = desiredIn(declared, id);
    const [child] = caches.inventory.childrenWithId(id);
    if (desired && child && (await isUnchanged(client, point, desired, child).catch(unlessPending)))
      confirmed.add(id);
  };
  await inParallel([...inDoubt], confirm, 4);
  return confirmed.size > 0 ? declareWith(valuesRevisionOf) : declared;
}
