import { expect, test } from 'vitest';
import { historyWith } from '../../controllers/engine/model/revisions/history.ts';
import { rollbackFor } from '../../controllers/engine/plan/revision/rollback.ts';
import { groupNotices } from '../../controllers/engine/report/notify/grouping.ts';
import { noticesOf } from '../../controllers/engine/report/notify/notices.ts';
import { withUnresolvedFailures } from '../../controllers/engine/report/status/unresolved.ts';
import { statusFor } from '../../controllers/engine/report/status/conditions.ts';
import { displayStateOf } from '../../controllers/engine/report/views/display-state.ts';
import { trackNamed } from '../support/decisions.ts';

const APPLIED_AT = '2026-01-01T00:00:00Z';
const after = (seconds: number) => new Date(Date.parse(APPLIED_AT) + seconds * 1000);
const entry = (revision, outcome) => ({ revision, outcome, fingerprint: revision, appliedAt: APPLIED_AT });
const READY = { type: 'Ready', status: 'True', reason: 'Synced' };

function trackWith(status, spec = {}) {
  const track = trackNamed('app', { spec });
  return { ...track, status: { observedGeneration: track.meta.generation, ...status } };
}

test.for([
  ['its own pods fail soon', ['b'], 60, 'Progressing'],
  ['they fail after the timeout', ['b'], 301, 'Healthy'],
  ['those of an earlier change fail', ['a'], 60, 'Healthy'],
])('a healthy revision, when %s', ([, revisions, seconds, outcome]) => {
  const attempt = { ...entry('b', 'Progressing'), failingPods: { revisions, withinMs: 300_000 } };
  expect(historyWith([entry('b', 'Healthy')], attempt, after(seconds))[0].outcome).toBe(outcome);
});

test.for([
  ['Healthy', 'Healthy', 'b'],
  ['Failed', 'Applied', undefined],
])(
  'an upgrade that finds a track %s calls healthy only what it has checked, and rolls nothing back',
  ([found, outcome, lastHealthy]) => {
    const history = [entry('b', 'Healthy'), entry('a', 'Healthy')];
    const track = trackWith({ conditions: [READY], history }, { rollback: 'OnFailure' });
    const status = statusFor(track, { steps: {}, attempt: entry('b', found) }, after(60));
    expect(status.history.map(({ outcome }) => outcome)).toEqual([outcome, 'Applied']);
    expect(status.lastHealthyRevision).toBe(lastHealthy);
    expect(rollbackFor({ ...track, status }, { fingerprint: 'b' })).toBeUndefined();
  },
);

test.for([
  ['Healthy', 'a'],
  ['Applied', undefined],
])('a commit that is not healthy in time, after one that is %s, returns to %s', ([outcome, to]) => {
  const history = [{ ...entry('b', 'Failed'), isSynced: true }, entry('a', outcome)];
  const track = trackWith({ history }, { rollback: 'OnFailure' });
  const change = { commit: { sha: 'b' }, recipe: { id: 'r' }, fingerprint: 'b' };
  expect(rollbackFor(track, change)?.to.revision).toBe(to);
});

test.for([
  ['Healthy', 3],
  ['Applied', 1],
])('three tracks that were %s, and fail each in its own way, make %i messages', ([outcome, amount]) => {
  const notices = ['a', 'b', 'c'].flatMap((name) => {
    const before = { ...trackNamed(name), status: { conditions: [READY], history: [entry(name, outcome)] } };
    const conditions = [READY, { type: 'Healthy', status: 'False', reason: 'PodsFailing', message: name }];
    return noticesOf(before, { ...before, status: withUnresolvedFailures({ ...before.status, conditions }) });
  });
  expect(groupNotices(notices, () => true)).toHaveLength(amount);
});

test.for([
  ['True', 'Healthy', 'Ready'],
  ['Unknown', 'WaitingForHealth', 'Progressing'],
  ['False', 'PodsFailing', 'Failed'],
  ['False', 'HealthTimeout', 'Failed'],
])('a Ready track whose Healthy is %s (%s) shows as %s', ([status, reason, shown]) =>
  expect(displayStateOf(trackWith({ conditions: [READY, { type: 'Healthy', status, reason }] }))).toBe(shown),
);
