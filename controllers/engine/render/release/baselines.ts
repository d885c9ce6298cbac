// Reads what a chart's objects were last given, from their children, and for a Secret from the cluster.
import { ChildAnnotation } from '../../../../api/v1alpha1/keys.ts';
import type { ReleaseStatus } from '../../../../api/v1alpha1/track-status.ts';
import { hasCode, isTransient } from '../../../../internal/kube/errors.ts';
import { find } from '../../../../internal/kube/objects.ts';
import type { Manifest } from '../../../../internal/render/types.ts';
import { messageOf } from '../../../../internal/text.ts';
import { decodeDataOrEmpty } from '../../model/child-data.ts';
import { belongsTo } from '../../model/claims.ts';
import { declaredObject } from '../../model/declared/desired.ts';
import { describe, groupKind, idOf, SECRET, servedKindOf } from '../../model/identity.ts';
import { type Child, fileOf, mayOwn, type Track } from '../../model/model.ts';
import { explainRefusal } from '../../model/refusals/explain.ts';
import { specDigest } from '../../model/resource/target.ts';
import { identityFor } from '../../model/spec/render-options.ts';
import type { ClusterAccess } from '../lookups.ts';
import { Unavailable } from '../supplier.ts';
import { type Baseline, hasRandomName } from './generated.ts';

/** The release in which the child got its generated values. */
export function releaseOf(child: Child | undefined): number | undefined {
  const number = child?.meta.annotations?.[ChildAnnotation.generatedIn];
  return number === undefined ? undefined : Number(number);
}

/** Made-up children, where a preview has no cluster to read. */
export interface SimulatedCluster extends Pick<ClusterAccess, 'catalog' | 'inventory'> {
  /** The whole manifests of the Secrets, by their ids. */
  secrets: ReadonlyMap<string, string>;
}

export class Baselines {
  /** The children that an object with a random name may be, each until one has taken it. */
  #unclaimed: Set<Child> | undefined;

  constructor(
    private readonly cluster: ClusterAccess | SimulatedCluster,
    private readonly track: Track,
    private readonly release: ReleaseStatus,
    private readonly manifests: Manifest[],
  ) {}

  childOf(manifest: Manifest): Child | undefined {
    const [child] = this.cluster.inventory.childrenWithId(
      idOf(identityFor(manifest, this.track, this.cluster.catalog)),
    );
    return child && mayOwn(this.track, child.meta.namespace) ? child : undefined;
  }

  isInScope(manifest: Manifest): boolean {
    return mayOwn(this.track, identityFor(manifest, this.track, this.cluster.catalog).namespace);
  }

  /** It rejects with Unavailable when a read fails: a value that cannot be read must not be made anew. */
  async read(manifest: Manifest): Promise<(Baseline & { child: Child | undefined }) | undefined> {
    const { release, track } = this;
    const child = this.childOf(manifest) ?? this.#childWithRandomName(manifest);
    if ('secrets' in this.cluster) {
      const secret = this.cluster.secrets.get(child?.id ?? '');
      return child && { object: declaredObject({ secret, spec: child.spec }), isLive: false, child };
    }
    // A Secret may have outlived its track.
    if (!child && manifest.kind !== SECRET && (!release.isLive || manifest.isHook)) return undefined;
    const identity = child?.identity ?? identityFor(manifest, track, this.cluster.catalog);
    if (child && groupKind(identity) !== SECRET)
      return { object: decodeDataOrEmpty(child.spec.data), isLive: false, child };

    const type = servedKindOf(this.cluster.catalog, identity);
    if (!type || !mayOwn(track, identity.namespace) || type.namespaced !== (identity.namespace !== undefined))
      return undefined;
    const { client, principal } = this.cluster;
    // An account that has applied the Secret has seen it in the server's answer, with or without the right to get it.
    const hasApplied =
      child?.status.applied && child.status.applied.account === principal.account && belongsTo(child, track);

    const object = await find(hasApplied ? client : principal.clientFrom(client), type, identity)
      .catch(async (error: unknown) => {
        // An account may create a Secret without the right to get it.
        if (!hasCode(error, 403) || (await find(client, type, identity))) throw error;
        return undefined;
      })
      .catch((error: unknown) => {
        const cause = explainRefusal(messageOf(error));
        throw new Unavailable(
          `cannot read ${describe(identity)} to keep the values that the chart generated: ${cause}`,
          isTransient(error) ? 'waiting' : 'failed',
          true,
        );
      });
    // A child that was restored from a backup has no status.
    const applied = child?.status.applied?.digest;
    const mayBeStale =
      child &&
      release.isUpgrade &&
      applied !== specDigest(child.spec) &&
      (applied !== undefined || !release.isLive);
    return object && { object, isLive: true, mayBeStale, child };
  }

  #childWithRandomName(manifest: Manifest): Child | undefined {
    if (!hasRandomName(manifest)) return undefined;
    if (!this.#unclaimed) {
      const named = new Set(this.manifests.map((other) => this.childOf(other)));
      this.#unclaimed = new Set(
        this.cluster.inventory
          .childrenOwnedBy(this.track.meta.uid)
          .filter((child) => !named.has(child) && !child.meta.deletionTimestamp),
      );
    }
    const generatedIn = (child: Child) => releaseOf(child) ?? 0;
    const [child] = [...this.#unclaimed]
      .filter((other) => fileOf(other) === manifest.file && other.spec.kind === manifest.kind)
      .sort((a, b) => generatedIn(b) - generatedIn(a) || (a.key < b.key ? -1 : 1));
    if (child) this.#unclaimed.delete(child);
    return child;
  }
}
