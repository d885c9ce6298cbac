// What is said and remembered about other people's changes.
import type { Drift } from '../../../../api/v1alpha1/child.ts';
import { timestamp } from '../../../../api/v1alpha1/conditions.ts';
import { ChildAnnotation } from '../../../../api/v1alpha1/keys.ts';
import type { TrackSpec } from '../../../../api/v1alpha1/track.ts';
import type { JsonObject } from '../../../../internal/json.ts';
import { firstFew, printable, truncate } from '../../../../internal/text.ts';
import { handedTo } from '../claims.ts';
import { type Child, ownerOf, type Track, trackKindOf } from '../model.ts';
import { lastWriterOf } from './ownership.ts';

export function deletionDrift(now: Date): Drift {
  return { time: timestamp(now), fields: [], reverted: true };
}

export function driftOf(live: JsonObject, fields: string[], now: Date): Drift {
  const shown = fields.slice(0, 10);
  const writerOf = (pointers: string[]) => printable(lastWriterOf(live, pointers) ?? '');
  const managers = shown.map((field) => writerOf([field]));
  const manager = writerOf(fields);
  return {
    time: timestamp(now),
    fields: shown.map((field) => truncate(printable(field), 200)),
    manager: manager || undefined,
    ...(managers.some((other) => other !== manager) && { managers }),
    reverted: true,
  };
}

export interface Edit {
  manager: string | undefined;
  /** Empty where the resource was deleted. */
  fields: string[];
}

/** The changed fields, by who changed them. */
export function editsIn({ fields, manager, managers }: Drift): Edit[] {
  if (!managers) return [{ manager, fields }];
  return [...new Set(managers)].map((one) => ({
    manager: one || undefined,
    fields: fields.filter((_, index) => managers[index] === one),
  }));
}

export function describeDrift(drift: Drift): string {
  const edits = editsIn(drift).map(
    ({ manager, fields }) => `to ${firstFew(fields)}${manager ? ` by ${manager}` : ''}`,
  );
  return drift.fields.length > 0 ? `a change ${edits.join(', and ')}` : 'a deletion';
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
