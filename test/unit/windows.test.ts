import fc from 'fast-check';
import { expect, test } from 'vitest';
import { nextOpening, windowsProblem } from '../../controllers/engine/model/spec/windows.ts';
import { seeded } from '../support/seeds.ts';

const opening = (windows, now: string) => {
  const at = nextOpening(windows, Date.parse(now));
  return at && new Date(at).toISOString().replace('.000', '');
};
const OFFICE = { kind: 'Allow', schedule: '0 9 * * 1-5', duration: '8h', timeZone: 'Europe/Berlin' };

test.for([
  ['2026-03-27T08:00:00Z', [], '2026-03-27T08:00:00Z'],
  ['2026-03-27T15:59:59.500Z', [], '2026-03-27T15:59:59.500Z'],
  // Summer time begins on that weekend.
  ['2026-03-27T16:00:00Z', [], '2026-03-30T07:00:00Z'],
  [
    '2026-12-23T17:00:00Z',
    [{ kind: 'Deny', schedule: '0 0 24 12 *', duration: '108h' }],
    '2026-12-28T12:00:00Z',
  ],
  ['2026-12-23T17:00:00Z', [{ kind: 'Deny', schedule: '* * * * *', duration: '1h' }], undefined],
])('at %s, with %j, office hours open at %s', ([now, more, expected]) => {
  expect(opening([OFFICE, ...more], now)).toBe(expected);
});

test('the next opening is the first minute that no Deny window covers and an Allow window does', () => {
  const window = fc.record({
    kind: fc.constantFrom('Allow', 'Deny'),
    minute: fc.nat(59),
    hours: fc.uniqueArray(fc.nat(23), { minLength: 1, maxLength: 3 }),
    length: fc.integer({ min: 1, max: 400 }),
  });
  for (const [windows, start] of seeded(
    fc.tuple(fc.array(window, { maxLength: 4 }), fc.integer({ min: 10_000, max: 20_000 })),
    150,
  )) {
    const covers =
      (at) =>
      ({ minute, hours, length }) =>
        hours.some((hour) => (at - hour * 60 - minute) % 1440 < length);
    const [allow, deny] = ['Allow', 'Deny'].map((wanted) => windows.filter(({ kind }) => kind === wanted));
    const expected = Array.from({ length: 1441 }, (_, index) => start + index).find(
      (at) => !deny.some(covers(at)) && (allow.length === 0 || allow.some(covers(at))),
    );
    const written = windows.map(({ kind, minute, hours, length }) => ({
      kind,
      schedule: `${minute} ${hours.join()} * * *`,
      duration: `${length}m`,
    }));
    expect(nextOpening(written, start * 60_000), JSON.stringify(written)).toBe(expected && expected * 60_000);
  }
});

test.for(['0 0 30 2 *', '* * * * * *', '2030-01-01T00:00:00', 'soon'])(
  'the schedule %s is refused',
  (schedule) => {
    expect(windowsProblem({ spec: { windows: [OFFICE, { ...OFFICE, schedule }] } })).toMatch(
      /^spec.windows\[1\].schedule/,
    );
  },
);
