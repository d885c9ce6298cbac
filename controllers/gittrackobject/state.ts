import type { Child, Stored } from '../engine/index.ts';
import type { Context } from '../shared/context.ts';
import { Handle } from '../shared/loop/handle.ts';
import { Attachment } from './apply/attachment.ts';
import { DriftHistory } from './drift/history.ts';
import { ChildFailures } from './failures.ts';
import { HealthFollower } from './observe/health.ts';
import { AppliedRecord } from './observe/record.ts';
import { ChildStatusWriter } from './status.ts';

/**
 * What the reconciler remembers of one child. Each part keeps its own data. They begin from the child's status, and may
 * run ahead of it.
 */
export class ChildState {
  readonly handle: Handle<Stored<Child>>;
  readonly record: AppliedRecord;
  readonly drift: DriftHistory;
  readonly failures: ChildFailures;
  readonly attachment = new Attachment();
  readonly health = new HealthFollower();
  readonly status: ChildStatusWriter;

  constructor(context: Context, child: Stored<Child>, failing: Set<string>) {
    this.handle = new Handle(context, child);
    this.record = new AppliedRecord(child);
    this.drift = new DriftHistory(this.handle);
    this.failures = new ChildFailures(context, this.handle, failing);
    this.status = new ChildStatusWriter(this.handle, this.record, this.drift, context.healthChecks);
  }

  get child(): Stored<Child> {
    return this.handle.current;
  }
}
