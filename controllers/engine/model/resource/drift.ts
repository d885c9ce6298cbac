// What is said and remembered about other people's changes.
import type { Drift } from '../../../../api/v1alpha1/child.ts';
import { timestamp } from '../../../../api/v1alpha1/conditions.ts';
import { ChildAnnotation } from '../../../../api/v1alpha1/keys.ts';
import type { TrackSpec } from '../../../../api/v1alpha1/track.ts';
import type { JsonObject } from '../../../../internal/json.ts';
import { firstFew, printable, truncate } from '../../../../internal/text.ts';
import { handedTo } from '../claims.ts';
import { ownerOf, trackKindOf, type Child, type Track } from '../model.ts';
import { lastWriterOf } from './ownership.ts';

export function deletionDrift(now: Date): Drift {
  return { time: timestamp(now), fields: [], reverted: true };
}

export function driftOf(live: JsonObject, fields: string[], now: Date): Drift {
  const manager = lastWriterOf(live, fields);
  const shown = fields.slice(0, 10).map((field) => truncate(printable(field), 200));
  return {
    time: timestamp(now),
    fields: shown,
    manager: manager && printable(manager),
    reverted: true,
  };
}

export function describeDrift({ fields, manager }: Drift): string {
  return fields.length === 0
    ? 'a deletion'
    : `a change to ${firstFew(fields)}${manager ? ` by ${manager}` : ''}`;
}

/** The value of the annotation by which a child remembers its track's drift policy. */
export const policyToRemember = ({ spec }: Track) => (spec.driftPolicy === 'Report' ? 'Report' : null);

/** Whether an orphan delete has taken the child's track. One that a track handed over has not lost it. */
export const isOrphan = (child: Child) =>
  !ownerOf(child) && trackKindOf(child) !== undefined && !handedTo(child);

/** A child that has lost its track goes on with the policy that it had. If nobody saw that, the track may have been suspended. */
export function driftPolicyOf(child: Child, track: Track | undefined): TrackSpec['driftPolicy'] {
  const remembered = child.meta.annotations?.[ChildAnnotation.driftPolicy];
  const isReported = remembered ? remembered === 'Report' : isOrphan(child);
  return track?.spec.driftPolicy ?? (isReported ? 'Report' : 'Revert');
}
