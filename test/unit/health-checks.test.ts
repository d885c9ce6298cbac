import { expect, test } from 'vitest';
import { faultIn } from '../../internal/health/expressions.ts';
import { healthOf } from '../../internal/health/health.ts';

const object = (status) => ({ apiVersion: 'example.com/v1', kind: 'A', metadata: { generation: 2 }, status });
const READY =
  "status.conditions.filter(c, c.type == 'Ready').all(c, c.status == 'True' && c.observedGeneration == metadata.generation)";

test.for([
  [{ conditions: [{ type: 'Ready', status: 'True', observedGeneration: 2 }] }, { current: READY }, 'Healthy'],
  [
    { conditions: [{ type: 'Ready', status: 'True', observedGeneration: 1 }] },
    { current: READY },
    'Progressing',
  ],
  [{ observedGeneration: 1 }, { current: 'true' }, 'Progressing'],
  [{ a: 1.5 }, { inProgress: 'status.a > 1', failed: 'true', current: 'true' }, 'Progressing'],
  [{ a: 1 }, { failed: 'status.missing', current: 'status.?a.orValue(0) == 1' }, 'Healthy'],
  [{}, { failed: '!has(status.a)', current: 'true' }, 'Failed'],
])('%j by %j is %s', ([status, check, state]) => expect(healthOf(object(status), check).state).toBe(state));

test.for([
  [{ list: Array(200).fill(1) }, 'status.list.all(a, status.list.all(b, status.list.all(c, a == c)))'],
  [{ text: `${'a'.repeat(60)}!` }, "status.text.matches('^(a+)+$')"],
])('a rule that costs too much fails: %$', ([status, current]) => {
  expect(healthOf(object(status), { current })).toMatchObject({
    state: 'Failed',
    message: expect.stringMatching(/costs too much/),
  });
});

test.for([
  ['1 + 1', /true or false/],
  ['[1].map(a, a + a).size() > 0', /\+ is not allowed/],
  ['cel.bind(a, 1, a == 1)', /bind is not allowed/],
  [Array(300).fill('true').join(' && '), /maxAstNodes/],
])('the rule %$ is refused', ([current, message]) => expect(faultIn({ current })).toMatch(message));
