// The live resources of a track's children, and how each stands. `gittrack tree` reads the same once.
import { Label } from '../../../../api/v1alpha1/keys.ts';
import {
  type Child,
  groupKind,
  type LiveResource,
  servedKindOf,
  syncOf,
  type Track,
} from '../../../../controllers/engine/index.ts';
import { groupBy } from '../../../../internal/group-by.ts';
import { stringAt } from '../../../../internal/json.ts';
import { type Catalog, readCatalog } from '../../../../internal/kube/discovery.ts';
import { keyOf } from '../../../../internal/kube/meta.ts';
import type { ResourceType } from '../../../../internal/kube/objects.ts';
import { inParallel } from '../../../../internal/parallel.ts';
import { type ChildSync, liveSyncOf, readResource, UNREADABLE } from '../../../shared/reading/resources.ts';
import type { Context } from '../live/contexts.ts';
import type { Loader } from '../live/loader.ts';
import type { Listing, Session } from '../live/session.ts';
import type { Filter } from '../live/watches.ts';

export const REFRESH_MS = 30_000;
export const NOT_READ_YET = 'not read yet';
/** Past this many namespaces, one watch of the whole cluster serves a kind. */
const MOST_NAMESPACES = 3;
/** How many of the resources that no watch shows are asked for by name. */
const MOST_UNLISTED = 100;

export type ResourceState = LiveResource & ChildSync;

/** Gives the listing that has the objects of a namespace. */
export function listIn(
  session: Session,
  context: Context,
  type: ResourceType,
  namespaces: Set<string | undefined>,
  filter: Filter = {},
): (namespace: string | undefined) => Listing | undefined {
  const wide = namespaces.size > MOST_NAMESPACES ? session.list(context, type, filter) : undefined;
  if (wide && wide.obstacle?.kind !== 'forbidden') return () => wide;
  const listings = new Map(
    [...namespaces].map((namespace) => [namespace, session.list(context, type, { ...filter, namespace })]),
  );
  return (namespace) => listings.get(namespace);
}

export const versionOf = ({ child, live }: LiveResource) =>
  `${child.meta.resourceVersion}/${stringAt(live, 'metadata', 'resourceVersion') ?? ''}`;

const byKey = <T extends { child: Child }>(items: T[]) =>
  new Map(items.map((item) => [item.child.key, item]));

export class LiveResources {
  readonly #catalog: Loader<Catalog>;
  readonly #unlisted: Loader<Map<string, LiveResource>>;
  readonly #whileSuspended: Loader<Map<string, ChildSync>>;

  constructor(
    private readonly session: Session,
    private readonly context: Context,
  ) {
    this.#catalog = session.loader(REFRESH_MS);
    this.#unlisted = session.loader(REFRESH_MS);
    this.#whileSuspended = session.loader(REFRESH_MS);
  }

  catalog(): Catalog | undefined {
    const { context } = this;
    return (
      this.#catalog.read(async () => (context.catalog = await readCatalog(context.client))) ?? context.catalog
    );
  }

  of(track: Track, children: Child[]): ResourceState[] {
    const catalog = this.catalog();
    const unreadable = this.#catalog.obstacle?.message || NOT_READ_YET;
    if (!catalog) return children.map((child) => ({ child, unreadable, sync: syncOf(child) }));
    const resources = this.#withUnlisted(catalog, this.#watched(catalog, children));
    const syncs = track.spec.suspend ? this.#driftOf(catalog, track, resources) : undefined;
    return resources.map((resource) => ({
      sync: syncOf(resource.child),
      ...syncs?.get(resource.child.key),
      ...resource,
    }));
  }

  #watched(catalog: Catalog, children: Child[]): LiveResource[] {
    return groupBy(children, ({ identity }) => (identity ? groupKind(identity) : '')).flatMap((group) => {
      const [{ identity }] = group;
      const type = identity && servedKindOf(catalog, identity);
      if (!type) return group.map((child): LiveResource => ({ child, unreadable: UNREADABLE.notServed }));
      const namespaces = new Set(group.map(({ meta }) => meta.namespace));
      const listingIn = listIn(this.session, this.context, type, namespaces, {
        labelSelector: Label.managedBy,
      });
      return group.map((child): LiveResource => {
        const listing = listingIn(child.meta.namespace);
        const { kind, message } = listing?.obstacle ?? {};
        if (kind === 'loading') return { child, unreadable: NOT_READ_YET };
        if (kind) return { child, unreadable: kind === 'forbidden' ? UNREADABLE.forbidden : message };
        const live = child.identity && listing?.get(keyOf(child.identity))?.object;
        return { child, live, hasStatus: type.hasStatus };
      });
    });
  }

  /** A resource may lack our label, and someone who may not list a kind may still get one of it. */
  #withUnlisted(catalog: Catalog, resources: LiveResource[]): LiveResource[] {
    const unlisted = resources
      .filter(({ live, unreadable }) => !live && unreadable !== NOT_READ_YET)
      .slice(0, MOST_UNLISTED);
    const read = async () =>
      byKey(await inParallel(unlisted, ({ child }) => readResource(this.context.client, catalog, child)));
    const found = this.#unlisted.read(read, unlisted.map(versionOf).join());
    const asked = new Set(unlisted);
    return resources.map((resource) => {
      const { child } = resource;
      return asked.has(resource) ? { ...(found?.get(child.key) ?? resource), child } : resource;
    });
  }

  #driftOf(catalog: Catalog, track: Track, resources: LiveResource[]) {
    const known = resources.filter(({ unreadable }) => unreadable !== NOT_READ_YET);
    const read = async () =>
      byKey(await inParallel(known, (resource) => liveSyncOf(this.context.client, catalog, track, resource)));
    return this.#whileSuspended.read(read, known.map(versionOf).join());
  }
}
