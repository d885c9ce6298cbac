import { Label } from '../../../api/v1alpha1/keys.ts';
import type { ChildKind, TrackKind } from '../../../api/v1alpha1/kinds.ts';
import type { Catalog, ServedKind } from '../../../internal/kube/discovery.ts';
import { groupOf } from '../../../internal/kube/meta.ts';
import type { Identity } from './identity.ts';
import { trackKindOf, type Child, type Track } from './model.ts';

/** The part of the cluster that one controller handles. */
export interface Scope {
  namespace: string | undefined;
  gitTracks: boolean;
  clusterGitTracks: 'IncludeNamespaced' | 'ExcludeNamespaced' | 'Disabled';
  shard: string | undefined;
  /** Each as `<plural>.<apiVersion>`. */
  ignoredResources: string[];
  defaultServiceAccount: string | undefined;
}

export function trackKinds(scope: Scope): TrackKind[] {
  const kinds: TrackKind[] = scope.gitTracks ? ['GitTrack'] : [];
  return scope.clusterGitTracks === 'Disabled' ? kinds : [...kinds, 'ClusterGitTrack'];
}

/** The kinds of child that this controller writes for a kind of track. */
export function childKindsOf(scope: Scope, kind: TrackKind): ChildKind[] {
  if (!trackKinds(scope).includes(kind)) return [];
  if (kind === 'GitTrack') return ['GitTrackObject'];
  return scope.clusterGitTracks === 'IncludeNamespaced'
    ? ['ClusterGitTrackObject', 'GitTrackObject']
    : ['ClusterGitTrackObject'];
}

export function childKinds(scope: Scope): ChildKind[] {
  return [...new Set(trackKinds(scope).flatMap((kind) => childKindsOf(scope, kind)))];
}

/** Whether the object's shard is this controller's. The caches hold only the kinds that it handles. */
export function inShard(scope: Scope, { meta }: Track | Child): boolean {
  return (meta.labels?.[Label.shard] || undefined) === scope.shard;
}

/** A child goes with its track. Without one, it stays with the controllers of the track that last wrote it. */
export function handlesChild(scope: Scope, child: Child, owner: Track | undefined): boolean {
  const origin = trackKindOf(child);
  // A GitTrack never had the right to a cluster-scoped child, which therefore counts as nobody's.
  const isForeign =
    origin !== undefined &&
    !(origin === 'GitTrack' && child.kind === 'ClusterGitTrackObject') &&
    !childKindsOf(scope, origin).includes(child.kind);
  return !isForeign && inShard(scope, owner ?? child);
}

export function ignoresType(
  scope: Scope,
  { plural, apiVersion }: Pick<ServedKind, 'plural' | 'apiVersion'>,
): boolean {
  return scope.ignoredResources.includes(`${plural}.${apiVersion}`);
}

/** Whether a flag ignores the resource's kind, in any of its versions. */
export function ignoresKind(scope: Scope, { kinds }: Catalog, { group, kind }: Identity): boolean {
  return (
    scope.ignoredResources.length > 0 &&
    kinds.some((type) => type.kind === kind && groupOf(type.apiVersion) === group && ignoresType(scope, type))
  );
}

/** `namespace/name` of the account that applies a track's resources. Undefined for the controller's own rights. */
export function accountOf(scope: Scope, { kind, meta, spec }: Track): string | undefined {
  const name = spec.serviceAccountName ?? (kind === 'GitTrack' ? scope.defaultServiceAccount : undefined);
  return name && `${meta.namespace ?? spec.serviceAccountNamespace ?? ''}/${name}`;
}
