import { expect, test } from 'vitest';
import { holdOn } from '../../controllers/engine/plan/revision/holds.ts';
import { trackNamed } from '../support/decisions.ts';

const NOON = Date.parse('2030-01-01T12:00:00Z');
const from = (kind, hour) => ({ windows: [{ kind, schedule: `0 ${hour} * * *`, duration: '2h' }] });
const recorded = { revision: 'a' };
const rollback = {
  id: 'id',
  failed: { revision: 'b', fingerprint: '', lastSeen: recorded },
  reason: '',
  to: recorded,
};
const rolledBack = { spec: { rollback: 'OnFailure' }, status: { rollback } };
const pendingPrune = { id: 'id', count: 1, total: 1, reason: '', objects: [] };

test.for([
  [{}, undefined],
  [{ spec: from('Allow', 11) }, undefined],
  [{ spec: from('Allow', 20) }, 'is outside its windows'],
  [{ spec: from('Deny', 20) }, undefined],
  [{ spec: from('Deny', 11) }, 'is outside its windows'],
  [{ spec: from('Deny', 99) }, 'is outside its windows'],
  [rolledBack, 'is rolled back'],
  [{ ...rolledBack, metadata: { annotations: { 'faros.pusher.com/end-rollback': 'id' } } }, undefined],
  [{ status: { pendingPrune } }, 'holds a deletion of its own'],
])('the deletion of an inner track with %j is held because it: %s', ([fields, hold]) => {
  expect(holdOn(trackNamed('inner', fields), NOON)).toBe(hold);
});
