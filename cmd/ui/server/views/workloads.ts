// The ReplicaSets, Jobs and Pods below a track's resources.
import { groupKind, type LiveResource } from '../../../../controllers/engine/index.ts';
import { groupBy } from '../../../../internal/group-by.ts';
import { at, type JsonObject, stringAt } from '../../../../internal/json.ts';
import { JOBS, PODS, REPLICA_SETS } from '../../../../internal/kube/built-in.ts';
import { controllerOf, readMeta } from '../../../../internal/kube/meta.ts';
import type { Obstacle } from '../../protocol/views.ts';
import type { Context } from '../live/contexts.ts';
import type { Session } from '../live/session.ts';
import type { Item } from '../live/watches.ts';
import { listIn } from './live-resources.ts';

/** From a CronJob to its Job to its Pod. It also ends a circle of owner references. */
const DEPTH = 2;

export interface Descendant extends Item {
  below: Descendant[];
}

const makesJobs = ({ live }: LiveResource) => at(live, 'spec', 'jobTemplate') !== undefined;
export const makesPods = (resource: LiveResource) =>
  makesJobs(resource) || at(resource.live, 'spec', 'template', 'spec', 'containers') !== undefined;

/** A Deployment keeps ten of these. */
const isRetired = ({ object, below }: Descendant) =>
  object.kind === 'ReplicaSet' && at(object, 'spec', 'replicas') === 0 && below.length === 0;

export class Workloads {
  /** Why some may be missing. */
  readonly obstacle: Obstacle | undefined;
  readonly #byOwner: Map<string, Item[]>;

  constructor(session: Session, context: Context, resources: LiveResource[]) {
    const owners = resources.filter(makesPods);
    const listings = [PODS, REPLICA_SETS, JOBS].flatMap((type) => {
      const concerned = type === JOBS ? owners.filter(makesJobs) : owners;
      const namespaces = new Set(concerned.flatMap(({ child }) => child.meta.namespace ?? []));
      return [...new Set([...namespaces].map(listIn(session, context, type, namespaces)))];
    });
    this.obstacle = listings.find((listing) => listing?.obstacle)?.obstacle;
    const ownerOf = ({ meta }: Item) => controllerOf(meta)?.uid ?? '';
    const items = listings.flatMap((listing) => listing?.items() ?? []).filter(ownerOf);
    this.#byOwner = new Map(groupBy(items, ownerOf).map((group) => [ownerOf(group[0]), group]));
  }

  /** The newest first. */
  below(owner: JsonObject | undefined, depth = DEPTH): Descendant[] {
    const items = depth > 0 ? this.#byOwner.get(stringAt(owner, 'metadata', 'uid') ?? '') : undefined;
    return (items ?? [])
      .map((item) => ({ ...item, below: this.below(item.object, depth - 1) }))
      .filter((descendant) => !isRetired(descendant))
      .sort(
        ({ meta: a }, { meta: b }) =>
          (b.creationTimestamp ?? '').localeCompare(a.creationTimestamp ?? '') ||
          a.name.localeCompare(b.name),
      );
  }

  allBelow(owner: JsonObject | undefined): Item[] {
    const flat = (descendant: Descendant): Item[] => [descendant, ...descendant.below.flatMap(flat)];
    return this.below(owner).flatMap(flat);
  }

  /** A resource that is a Pod is its own. */
  podsOf({ child: { identity }, live }: LiveResource): Item[] {
    if (live && identity && groupKind(identity) === 'Pod') return [{ meta: readMeta(live), object: live }];
    return this.allBelow(live).filter(({ object }) => object.kind === 'Pod');
  }
}
