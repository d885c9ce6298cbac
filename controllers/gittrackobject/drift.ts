// What is said and remembered about other people's changes.
import type { Drift } from '../../api/v1alpha1/child.ts';
import { timestamp } from '../../api/v1alpha1/conditions.ts';
import { ResourceAnnotation } from '../../api/v1alpha1/keys.ts';
import type { JsonObject } from '../../internal/json.ts';
import { backoffDelay, type Backoff } from '../../internal/runtime/time.ts';
import { firstFew, printable, truncate } from '../../internal/text.ts';
import { lastWriterOf } from './ownership.ts';
import { Problem } from './problem.ts';
import type { ChildState } from './state.ts';

/** This many reverts are at once. More, each soon after the last, are a fight with another controller. */
const FREE_REVERTS = 5;
const FIGHT: Backoff = { firstMs: 2000, factor: 4, capMs: 300_000 };
const PEACE_MS = 60_000;

/** With no live object, the drift is a deletion. */
export function driftOf(live: JsonObject | undefined, fields: string[], reverted: boolean): Drift {
  const manager = live && lastWriterOf(live, fields);
  const shown = fields.slice(0, 10).map((field) => truncate(printable(field), 200));
  return { time: timestamp(new Date()), fields: shown, manager: manager && printable(manager), reverted };
}

export function describeDrift({ fields, manager }: Drift): string {
  return fields.length === 0
    ? 'a deletion'
    : `a change to ${firstFew(fields)}${manager ? ` by ${manager}` : ''}`;
}

/** Under the Report policy. */
export function leaveDrift(state: ChildState, drift: Drift): Problem {
  const known =
    state.lastDrift?.reverted === false && describeDrift(state.lastDrift) === describeDrift(drift);
  if (!known) state.lastDrift = drift;
  return new Problem(
    'DriftDetected',
    `${describeDrift(drift)} is left alone, because the track's driftPolicy is Report`,
  );
}

const delayAfter = (count: number) =>
  count < FREE_REVERTS ? 0 : backoffDelay(FIGHT, count - FREE_REVERTS + 1);

export function noteRevert(state: ChildState, drift: Drift): void {
  state.lastDrift = drift;
  // A person at a keyboard is no fight, and expects each edit to be undone at once.
  if (drift.manager?.startsWith('kubectl')) return;
  const now = performance.now();
  const count = state.reverts && now - state.reverts.nextAt < PEACE_MS ? state.reverts.count + 1 : 1;
  state.reverts = { count, nextAt: now + delayAfter(count) };
}

/** How long the next revert must wait, and what to say meanwhile. */
export function fightDelay({ reverts, lastDrift }: ChildState): { ms: number; problem: Problem } | undefined {
  const ms = (reverts?.nextAt ?? 0) - performance.now();
  if (ms <= 0 || !lastDrift) return undefined;
  const advice =
    lastDrift.fields.length > 0
      ? `remove the field from Git, or list it in the annotation ${ResourceAnnotation.ignoreFields}`
      : 'find what deletes it';
  return {
    ms,
    problem: new Problem(
      'FieldContested',
      `${describeDrift(lastDrift)} keeps coming back, so reverts are slowed down: ${advice}`,
    ),
  };
}
