import { expect, test } from 'vitest';
import { statusViolations } from '../support/conditions.ts';

const STEPS = ['FilesFetched', 'FilesParsed', 'ChildrenUpToDate', 'ChildrenGarbageCollected'];
const TIME = '2026-01-01T00:00:00Z';

/** A Ready track but for `changes`, in which a condition is a status, some of its fields, or null. */
function track(changes = {}, fields = {}) {
  const steps = Object.fromEntries(STEPS.map((type) => [type, 'True']));
  const conditions = Object.entries({
    Ready: 'True',
    Reconciling: 'False',
    Stalled: 'False',
    ...steps,
    ...changes,
  })
    .filter(([, change]) => change !== null)
    .map(([type, change]) => ({
      ...{
        type,
        status: 'False',
        reason: 'Reason',
        message: 'why',
        lastUpdateTime: TIME,
        lastTransitionTime: TIME,
      },
      ...(typeof change === 'string' ? { status: change } : change),
    }));
  const counts = { objectsDiscovered: 3, objectsApplied: 2, objectsInSync: 2 };
  return {
    metadata: { generation: 2 },
    status: { conditions, revision: 'a'.repeat(40), observedGeneration: 2, ...counts, ...fields },
  };
}

const working = { Ready: 'False', Reconciling: 'True' };

test.each([
  ['no status', { metadata: { generation: 1 } }],
  ['the default status', { metadata: { generation: 1 }, status: { observedGeneration: -1 } }],
  ['Ready', track()],
  ['Ready and Healthy', track({ Healthy: 'True' })],
  ['Reconciling', track(working, { objectsInSync: 0, revision: undefined, observedGeneration: 1 })],
  ['Stalled', track({ Ready: 'False', Stalled: 'True', FilesParsed: 'False' }, { pendingPrune: {} })],
  ['suspended', track({ Ready: { reason: 'Suspended' } })],
])('the checker accepts a track that is consistent: %s', (_name, consistent) => {
  expect(statusViolations(consistent)).toEqual([]);
});

test.each([
  ['Ready is missing', track({ Ready: null })],
  ['Reconciling is missing', track({ Ready: 'Unknown', Reconciling: null })],
  ['Stalled is missing', track({ ...working, Stalled: null })],
  ['Stalled appears twice', track({ Other: { type: 'Stalled' } })],
  ['Stalled has no reason', track({ Stalled: { reason: '' } })],
  ['Stalled has no lastUpdateTime', track({ Stalled: { lastUpdateTime: undefined } })],
  ['Stalled has no lastTransitionTime', track({ Stalled: { lastTransitionTime: undefined } })],
  ['Reconciling and Stalled are both True', track({ ...working, Stalled: 'True' })],
  ['Ready, but Reconciling is not False', track({ Reconciling: 'True' })],
  ['Ready, but Stalled is not False', track({ Stalled: 'Unknown' })],
  ...STEPS.map((type) => [`Ready, but ${type} is not True`, track({ [type]: null })]),
  ['Ready, but it waits for health', track({ Healthy: { status: 'False', reason: 'WaitingForHealth' } })],
  ['Ready, but revision is no full SHA', track({}, { revision: 'abc1234' })],
  ['Ready, but objectsInSync differs from objectsApplied', track({}, { objectsInSync: 1 })],
  ['Ready, but a prune is pending', track({}, { pendingPrune: { id: 'x' } })],
  ['not Ready, with no message', track({ ...working, Ready: { message: '' } })],
  ['not Ready, but neither Reconciling nor Stalled', track({ Ready: 'False' })],
  ['objectsInSync exceeds objectsApplied', track(working, { objectsInSync: 3 })],
  ['objectsApplied exceeds objectsDiscovered', track({}, { objectsDiscovered: 1 })],
  ['observedGeneration is in the future', track({}, { observedGeneration: 3 })],
  ['the status has 64 KB or more', track({}, { ignoredFiles: { a: 'é'.repeat(33_000) } })],
])('the checker finds that %s', (violation, inconsistent) => {
  expect(statusViolations(inconsistent)).toEqual([violation]);
});
