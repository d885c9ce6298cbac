// What is not healthy because it is meant to wait, and so is never overdue.
import { at, type JsonObject, numberAt, stringAt } from '../json.ts';
import { STORAGE_CLASSES } from '../kube/built-in.ts';
import type { Client } from '../kube/client.ts';
import { find } from '../kube/objects.ts';
import { type Health, UNOBSERVED } from './rule.ts';

/** What is `idle` has nothing left to do. What is `open-ended` has, and may take any time over it. */
export type IntendedWait = 'idle' | 'open-ended';

export function isJobAtWork(job: JsonObject): boolean {
  const [active = 0, ready = 0] = ['active', 'ready'].map((field) => numberAt(job, 'status', field));
  return active > 0 && ready >= active;
}

const isWaiting = (object: JsonObject, health: Health) =>
  health.state === 'Progressing' && health !== UNOBSERVED && !at(object, 'metadata', 'deletionTimestamp');

export function intendedWaitOf(object: JsonObject, health: Health): IntendedWait | undefined {
  if (!isWaiting(object, health)) return undefined;
  const isHalted = ['suspend', 'paused'].some((field) => at(object, 'spec', field) === true);
  if (object.apiVersion === 'batch/v1' && object.kind === 'Job')
    return isHalted ? 'idle' : isJobAtWork(object) ? 'open-ended' : undefined;
  // A canary that has stopped at one of its steps, until its time is up or a person promotes it.
  const isAtStep = /^(Paused|WaitingPromotion)$/.test(stringAt(object, 'status', 'phase') ?? '');
  return isHalted || isAtStep ? 'open-ended' : undefined;
}

/** The StorageClass of an unbound claim, until the scheduler has picked a node for a pod that uses it. */
export function classOfUnusedClaim(object: JsonObject, health: Health): string | undefined {
  const isClaim = object.apiVersion === 'v1' && object.kind === 'PersistentVolumeClaim';
  const isUnused =
    isClaim &&
    isWaiting(object, health) &&
    !at(object, 'spec', 'volumeName') &&
    !at(object, 'metadata', 'annotations', 'volume.kubernetes.io/selected-node');
  return (isUnused && stringAt(object, 'spec', 'storageClassName')) || undefined;
}

export async function bindsOnFirstUse(client: Client, name: string): Promise<boolean> {
  return (await find(client, STORAGE_CLASSES, { name }))?.volumeBindingMode === 'WaitForFirstConsumer';
}
