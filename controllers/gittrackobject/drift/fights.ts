// Slows down the reverts of a change that keeps coming back, which would otherwise be a write loop.
import type { Drift } from '../../../api/v1alpha1/child.ts';
import { ResourceAnnotation } from '../../../api/v1alpha1/keys.ts';
import { instant, msUntil } from '../../../internal/runtime/clock.ts';
import { type Backoff, backoffDelay } from '../../../internal/runtime/time.ts';
import { describeDrift, isContent, Problem, type Resource } from '../../engine/index.ts';

/** This many reverts in a row are at once. kubectl, and a writer that left no trace, are more likely a person. */
const FREE_REVERTS = { controller: 5, person: 20 };
const FIGHT: Backoff = { firstMs: 2000, factor: 4, capMs: 300_000 };
const PEACE_MS = 60_000;
/** How long a slowed revert must last before the fight is no longer reported. */
const SETTLE_MS = 5000;

/** Each is counted apart, so that a fight with a controller delays the undoing of no edit or deletion. */
function frontOf(drifted: Resource | undefined): 'gone' | 'edited by hand' | 'changed' {
  if (!drifted) return 'gone';
  return drifted.editedByHand ? 'edited by hand' : 'changed';
}

/** The recent reverts of one resource. Each method takes the resource as the cache showed it drifted. */
export class Fights {
  readonly #runs = new Map<string, { count: number; nextAt: number; drift: Drift }>();
  #settledAt = 0;

  noteRevert(drifted: Resource | undefined, drift: Drift): void {
    const now = instant();
    const run = this.#runs.get(frontOf(drifted));
    const count = run && now - run.nextAt < PEACE_MS ? run.count + 1 : 1;
    const free = FREE_REVERTS[(drift.manager?.startsWith('kubectl') ?? true) ? 'person' : 'controller'];
    const delay = count < free ? 0 : backoffDelay(FIGHT, count - free + 1);
    this.#runs.set(frontOf(drifted), { count, nextAt: now + delay, drift });
    this.#settledAt = now + SETTLE_MS;
  }

  /** How long the other side may still be expected to answer the last revert. */
  unsettledMs(): number {
    return msUntil(this.#settledAt);
  }

  /** How long the next revert must wait, and what to say meanwhile. */
  delay(drifted: Resource | undefined): { ms: number; problem: Problem } | undefined {
    const run = this.#runs.get(frontOf(drifted));
    const ms = (run?.nextAt ?? 0) - instant();
    if (!run || ms <= 0) return undefined;
    const advice = run.drift.fields.some(isContent)
      ? `remove the field from Git, or list it in the annotation ${ResourceAnnotation.ignoreFields}`
      : 'find what does it, and make it stop';
    const message = `${describeDrift(run.drift)} keeps coming back, so reverts are slowed down: ${advice}`;
    return { ms, problem: new Problem('FieldContested', message) };
  }
}
