import type { Applied, ChildStatus } from '../../../api/v1alpha1/child.ts';
import type { Health } from '../../../internal/health/health.ts';
import {
  type Child,
  isJob,
  isProtected,
  type Resource,
  type Target,
  valuesPair,
} from '../../engine/index.ts';

/** What waits for the Job must not go ahead on a guess. */
export const UNSEEN_END: Health = {
  state: 'Failed',
  message: 'the Job is gone, and the controller did not see how it ended',
};

/** What is known to hold of a child's resource. While the watch shows nothing else, no request is needed. */
export class AppliedRecord {
  #applied: Applied | undefined;
  #data: ChildStatus['data'];
  #isRollingOut: boolean | undefined;
  #valuesVerified: string | undefined;
  #replicasChecked = false;
  #jobEnd: Health | 'interrupted' | undefined;
  readonly #childCreatedAt: string;

  constructor({ meta, identity, spec, status: { applied, data, health } }: Child) {
    this.#applied = applied;
    this.#data = data;
    this.#childCreatedAt = meta.creationTimestamp ?? '';
    this.#jobEnd = (isJob(identity) || spec.hook) && health?.state !== 'Progressing' ? health : undefined;
  }

  get applied(): Applied | undefined {
    return this.#applied;
  }

  get data(): ChildStatus['data'] {
    return this.#data;
  }

  /** Undefined until this process has seen the resource. */
  get isRollingOut(): boolean | undefined {
    return this.#isRollingOut;
  }

  /** A Secret's live and declared values, as digests, when the server last agreed that they match. */
  get valuesVerified(): string | undefined {
    return this.#valuesVerified;
  }

  /** Whether a request has shown that replicas other than Git's are right, as a webhook's may be. */
  get replicasChecked(): boolean {
    return this.#replicasChecked;
  }

  /** How the applied Job or hook ended. */
  get jobResult(): Health | undefined {
    return this.#jobEnd === 'interrupted' ? undefined : this.#jobEnd;
  }

  /** Whether the applied Job was deleted before it ended. */
  get jobWasInterrupted(): boolean {
    return this.#jobEnd === 'interrupted';
  }

  /** The resource is as the target asks. */
  noteInSync(target: Target, account: string | undefined, resource: Resource): void {
    const { meta, fingerprint } = resource;
    this.noteRollout(resource);
    const isKept = isProtected(target, resource) || undefined;
    const adopted = (meta.creationTimestamp ?? '') < this.#childCreatedAt || undefined;
    this.#applied = {
      digest: target.digest,
      account,
      uid: meta.uid,
      fingerprint,
      protected: isKept,
      adopted,
    };
  }

  /** Takes the server's answer as what the manifest comes to, with whatever defaults and webhooks made of it. */
  noteWritten(target: Target, account: string | undefined, resource: Resource): void {
    this.noteInSync(target, account, resource);
    this.#valuesVerified = valuesPair(target, resource);
    this.#jobEnd = resource.result;
  }

  /** The resource is protected, and has no reference to the child. */
  noteDetached(): void {
    this.#applied &&= { ...this.#applied, protected: true };
  }

  /** The resource has its reference, though it is not as the target asks. */
  noteAttached(): void {
    this.#applied &&= { ...this.#applied, protected: undefined };
  }

  noteData(data: ChildStatus['data']): void {
    this.#data = data;
  }

  noteRollout(resource: Resource | undefined): void {
    this.#isRollingOut = resource?.isRollingOut ?? false;
  }

  noteReplicasChecked(checked: boolean): void {
    this.#replicasChecked = checked;
  }

  /** @param wasDeleted Whether the watch showed its deletion as it happened, with no state skipped. */
  noteJob({ meta, result }: Resource, wasDeleted = false): void {
    if (meta.uid === this.#applied?.uid) this.#jobEnd = result ?? (wasDeleted ? 'interrupted' : this.#jobEnd);
  }

  /** The hook is gone, and nobody has seen it end. */
  noteHookLost(): Health {
    return (this.#jobEnd = this.jobResult ?? { state: 'Failed', message: 'it was deleted before it ended' });
  }

  /** The Job has had its run, and is gone. Returns how it ended. */
  noteJobExpired(): Health {
    return (this.#jobEnd = this.jobResult ?? UNSEEN_END);
  }
}
