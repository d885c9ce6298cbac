import { jsonEqual } from '../../internal/json.ts';
import { wallClock } from '../../internal/runtime/clock.ts';
import { type Child, childStatusFor, type SyncOutcome } from '../engine/index.ts';
import type { Handle } from '../shared/loop/handle.ts';
import type { ClusterHealthChecks } from '../shared/watches/health-checks.ts';
import type { DriftHistory } from './drift/history.ts';
import type { AppliedRecord } from './observe/record.ts';

export class ChildStatusWriter {
  #isDeferred = false;

  constructor(
    private readonly handle: Handle<Child>,
    private readonly record: AppliedRecord,
    private readonly drift: DriftHistory,
    private readonly healthChecks: ClusterHealthChecks,
  ) {}

  /** Whether a status waits for the child's next turn. */
  get isDeferred(): boolean {
    return this.#isDeferred;
  }

  /** Writes the status if it changed. With `mayWait`, it first gives way once to other children's resources. */
  async write(outcome: SyncOutcome, { withHealth = false, mayWait = false } = {}): Promise<void> {
    const child = this.handle.current;
    const { applied, data, isRollingOut, jobResult: result } = this.record;
    const healthCheck = this.healthChecks.of(child.identity);
    const status = childStatusFor(
      {
        child,
        outcome,
        withHealth,
        healthCheck,
        applied,
        data,
        isRollingOut,
        result,
        lastDrift: this.drift.last,
      },
      wallClock(),
    );
    const differs = !jsonEqual(status, child.status);
    this.#isDeferred = differs && mayWait && !this.#isDeferred;
    if (differs && !this.#isDeferred) await this.handle.writeStatus(status);
  }
}
