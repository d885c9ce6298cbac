// What is said and remembered about other people's changes.
import type { Drift } from '../../../api/v1alpha1/child.ts';
import { timestamp } from '../../../api/v1alpha1/conditions.ts';
import type { JsonObject } from '../../../internal/json.ts';
import { firstFew, printable, truncate } from '../../../internal/text.ts';
import { answerOf } from '../../core/model/model.ts';
import { lastWriterOf } from '../../core/resource/ownership.ts';
import { Problem } from '../../core/resource/problem.ts';
import type { ChildState } from '../state.ts';

export function deletionDrift(): Drift {
  return { time: timestamp(new Date()), fields: [], reverted: true };
}

export function driftOf(live: JsonObject, fields: string[]): Drift {
  const manager = lastWriterOf(live, fields);
  const shown = fields.slice(0, 10).map((field) => truncate(printable(field), 200));
  return {
    time: timestamp(new Date()),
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

/** Under the Report policy. Drift that is being reported already keeps its time, also across a restart. */
export function leaveDrift(state: ChildState, drift: Drift): Problem {
  const message = `${describeDrift(drift)} is left alone, because the track's driftPolicy is Report`;
  const standing = state.trouble?.problem.message ?? answerOf(state.child)?.message;
  if (standing !== message) state.lastDrift = { ...drift, reverted: false };
  return new Problem('DriftDetected', message);
}
