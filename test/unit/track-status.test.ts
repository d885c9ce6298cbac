import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readTrack } from '../../controllers/engine/model/model.ts';
import { describeCommit, historyWith } from '../../controllers/engine/model/revisions/history.ts';
import { statusFor } from '../../controllers/engine/report/status/conditions.ts';

const done = { state: 'done' };
const allDone = { fetch: done, parse: done, children: done, resources: done, prune: done };
const [earlier, later] = [new Date('2026-01-01T00:00:00Z'), new Date('2026-01-02T00:00:00Z')];
const commit = (index) => ({
  sha: String(index).padStart(40, '0'),
  subject: `Change ${index}`,
  author: 'a',
  time: 0,
});

const trackWith = (status = {}) =>
  readTrack({
    metadata: { name: 'a', namespace: 'n', generation: 3 },
    spec: { repository: 'r', reference: 'main' },
    status,
  });
const condition = (status, type) => status.conditions.find((candidate) => candidate.type === type);

test('a track is exactly one of Ready, Reconciling and Stalled, and Ready only when no step is open', () => {
  const step = fc.constantFrom(
    done,
    { state: 'waiting', reason: 'Progressing', message: 'w' },
    { state: 'failed', reason: 'PruneHeld', message: 'f' },
  );
  const steps = fc.record({ fetch: step, parse: step, children: step, resources: step, prune: step });
  fc.assert(
    fc.property(steps, fc.boolean(), (steps, busy) => {
      const status = statusFor(trackWith(), { steps, busy }, earlier);
      const on = ['Ready', 'Reconciling', 'Stalled'].filter(
        (type) => condition(status, type).status === 'True',
      );
      const states = Object.values(steps).map(({ state }) => state);
      const expected = states.every((state) => state === 'done')
        ? 'Ready'
        : states.includes('failed') && !busy
          ? 'Stalled'
          : 'Reconciling';
      expect(on).toEqual([expected]);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('a step that was not reached is StatusUnknown', () => {
  const status = statusFor(
    trackWith(),
    { steps: { fetch: { state: 'failed', reason: 'ErrorFetchingFiles', message: 'no' } } },
    earlier,
  );
  expect(condition(status, 'FilesFetched')).toMatchObject({
    status: 'False',
    reason: 'ErrorFetchingFiles',
    message: 'no',
  });
  expect(condition(status, 'FilesParsed')).toMatchObject({ status: 'Unknown', reason: 'StatusUnknown' });
});

test('the same report later gives the same status, and a new message moves only the update time', () => {
  const report = { steps: allDone, summary: 'fine', applied: commit(1) };
  const first = statusFor(trackWith(), report, earlier);
  expect(statusFor(trackWith(first), report, later)).toEqual(first);
  expect(
    condition(statusFor(trackWith(first), { ...report, summary: 'finer' }, later), 'Ready'),
  ).toMatchObject({
    lastTransitionTime: '2026-01-01T00:00:00Z',
    lastUpdateTime: '2026-01-02T00:00:00Z',
  });
});

/** Each step is `objects outcome`, at a new commit. Returns the same for the history, newest first, with its commit. */
function historyAfter(...steps: string[]) {
  const history = steps.reduce((before, step, index) => {
    const [objects, outcome, isRollback] = step.split(' ');
    const attempt = {
      ...describeCommit(commit(index)),
      outcome,
      fingerprint: `${index}/${objects}`,
      isRollback,
    };
    return historyWith(before, attempt, earlier);
  }, []);
  return history.map(
    ({ subject, fingerprint, outcome }) => `${subject.slice(7)} ${fingerprint.split('/')[1]} ${outcome}`,
  );
}

test('the history says how each revision ended', () => {
  expect(
    historyAfter('a Progressing', 'b Progressing', 'b Healthy', 'c Failed', 'c Failed', 'b Healthy back'),
  ).toEqual([
    '5 b Healthy',
    '4 c RolledBack',
    '3 c RolledBack',
    '2 b Healthy',
    '1 b Healthy',
    '0 a Superseded',
  ]);
  expect(describeCommit({ ...commit(1), author: '\u001b[2J' }).author).toBe('\\u001b[2J');
});

test('the history keeps ten revisions: the last healthy one, and those that changed something', () => {
  const numbers = (history) => history.map((entry) => parseInt(entry));
  const failures = Array.from({ length: 11 }, (_, index) => `f${index} Failed`);
  expect(numbers(historyAfter('a Healthy', ...failures))).toEqual([11, 10, 9, 8, 7, 6, 5, 4, 3, 0]);
  expect(numbers(historyAfter('a Healthy', ...Array(12).fill('b Healthy')))).toEqual([
    12, 11, 10, 9, 8, 7, 6, 5, 1, 0,
  ]);
});
