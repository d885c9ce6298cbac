import { expect, test } from 'vitest';
import { keepGenerated, mayHideChange } from '../../controllers/core/release/generated.ts';

const RULES = { certificates: true, podAnnotations: true };
const pem = (text) => `-----BEGIN CERTIFICATE-----\n${text}`;

/** Each case is the first run, the second, and what the cluster has. */
function kept(cases, { isLive = false, rules = RULES } = {}) {
  const entries = cases.map(([first, second, object]) => [
    { json: JSON.stringify(first), secondRun: JSON.stringify(second) },
    object && { object, isLive },
  ]);
  return JSON.parse(JSON.stringify([...keepGenerated(new Map(entries), rules).values()]));
}

test('only what differs between two runs is taken from the cluster', () => {
  expect(
    kept([
      [
        { a: 'r1', b: 'new' },
        { a: 'r2', b: 'new' },
        { a: 'r0', b: 'edited', c: 'forged' },
      ],
    ]),
  ).toEqual([{ a: 'r0', b: 'new' }]);
});

test('a field that only a look-up adds stays away, and a shuffled list keeps its order', () => {
  expect(kept([[{ volume: 'v', list: [1, 2, 3] }, { list: [1, 3, 2] }, { list: [2, 3, 1] }]])).toEqual([
    { list: [2, 3, 1] },
  ]);
});

test('of a live object, list items are found by name', () => {
  const env = (...values) => ({ env: values.map(([name, value]) => ({ name, value })) });
  expect(
    kept([[env(['a', 'r1']), env(['a', 'r2']), env(['injected', 'x'], ['a', 'r0'])]], { isLive: true }),
  ).toEqual([env(['a', 'r0'])]);
});

test('an object that is not written yet gets the password of one that is', () => {
  const [first, second, last] = ['password-1', 'password-2', 'password-0'];
  const secret = (value) => ({ data: btoa(value) });
  expect(
    kept([
      [secret(first), secret(second), secret(last)],
      [{ url: `db://${first}` }, { url: `db://${second}` }],
    ]),
  ).toEqual([secret(last), { url: `db://${last}` }]);
});

test('certificates are kept all together or not at all', () => {
  const certificate = [1, 2, 0].map((run) => ({ cert: pem(`leaf ${run}`), password: `password-${run}` }));
  const authority = [1, 2, 0].map((run) => ({ ca: pem(`ca ${run}`) }));
  expect(kept([certificate, authority])).toEqual([certificate[2], authority[2]]);
  expect(kept([certificate, authority.slice(0, 2)])).toEqual([
    { cert: pem('leaf 1'), password: 'password-0' },
    authority[0],
  ]);
});

test.for([
  ['user=old token=r0', true],
  ['user=new token=r0', false],
])('keeping "%s" hides a change: %s', ([text, hides]) => {
  const json = (value) => JSON.stringify({ value });
  expect(
    mayHideChange(
      { json: json('user=new token=r1'), secondRun: json('user=new token=r2') },
      { json: json(text) },
    ),
  ).toBe(hides);
});
