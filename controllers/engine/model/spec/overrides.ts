// What a track's spec says about single objects.
import type { TrackSpec } from '../../../../api/v1alpha1/track.ts';
import type { HealthCheck } from '../../../../internal/health/expressions.ts';
import { parsePointer } from '../../../../internal/json-path.ts';
import { groupOf } from '../../../../internal/kube/meta.ts';
import { matchesWildcards } from '../../../../internal/text.ts';
import { groupKind, type Identity, SECRET } from '../identity.ts';
import type { Track } from '../model.ts';

type IgnoreTarget = NonNullable<NonNullable<TrackSpec['ignoreFields']>[number]['target']>;

function isTargeted(identity: Identity, { name = '*', ...exact }: IgnoreTarget): boolean {
  const fields = ['group', 'kind', 'namespace'] as const;
  return (
    fields.every((field) => (exact[field] ?? identity[field]) === identity[field]) &&
    matchesWildcards(name, identity.name)
  );
}

export function ignoredFieldsOf({ spec }: Track, identity: Identity): string[] | undefined {
  const pointers = spec.ignoreFields?.flatMap(({ target = {}, paths }) =>
    isTargeted(identity, target) ? paths : [],
  );
  return pointers?.length ? [...new Set(pointers)].sort() : undefined;
}

/** Undefined for a pointer that is none, or that names what makes the object itself. */
export function ignorablePath(pointer: string): string[] | undefined {
  return /^\/(apiVersion|kind|metadata(?!\/(labels|annotations)\/).*)$/.test(pointer)
    ? undefined
    : parsePointer(pointer);
}

/** The track's rule, or else the cluster's. A Secret has none, since a rule could spell out its values. */
export function healthCheckOf(
  track: Track | undefined,
  identity: Identity | undefined,
  ofCluster: HealthCheck | undefined,
): HealthCheck | undefined {
  if (!identity || groupKind(identity) === SECRET) return undefined;
  const ofGroup = track?.spec.healthChecks?.filter(
    ({ apiVersion }) => groupOf(apiVersion) === identity.group,
  );
  return (
    ofGroup?.find(({ kind }) => kind === identity.kind) ?? ofGroup?.find(({ kind }) => !kind) ?? ofCluster
  );
}
