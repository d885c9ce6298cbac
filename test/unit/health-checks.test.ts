import { expect, test } from 'vitest';
import { healthCheckOf } from '../../controllers/engine/model/spec/overrides.ts';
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
])('%j by %j is %s', ([status, check, state]) =>
  expect(healthOf(object(status), { check }).state).toBe(state),
);

test.for([
  [{ list: Array(200).fill(1) }, 'status.list.all(a, status.list.all(b, status.list.all(c, a == c)))'],
  [{ text: 'a'.repeat(3000) }, "status.text.replace('a', status.text) == ''"],
  [{ text: 'a'.repeat(3000) }, "status.text.split('').join(status.text) == ''"],
])('a rule that costs too much fails: %$', ([status, current]) => {
  expect(healthOf(object(status), { check: { current } })).toMatchObject({
    state: 'Failed',
    message: expect.stringMatching(/costs too much/),
  });
});

test.for([
  ['1 + 1', /true or false/],
  ["status.a.matches('(')", /^current: .*missing closing \)/],
  ["status.all(a, matches(a, 'a(?=b)'))", /unsupported Perl syntax/],
  ["'a'.matches(1)", /\.matches\(int\)/],
  ['status.a.shout()', /shout/],
  ['[1].map(a, a + a).size() > 0', /\+ is not allowed/],
  ['cel.bind(a, 1, a == 1)', /bind is not allowed/],
  [Array(300).fill('true').join(' && '), /maxAstNodes/],
])('the rule %$ is refused', ([current, message]) => expect(faultIn({ current })).toMatch(message));

const STATUS = {
  phase: 'ONLINE',
  text: `${'a'.repeat(60)}!`,
  zones: ['a', 'b'],
  copies: 2,
  pattern: '(hunter2',
};

test.for([
  "status.phase.matches('(?i)^online$')",
  "status.zones.all(zone, zone.matches('^[[:alpha:]]\\\\z')) && matches(status.phase, r'^\\p{Lu}+$')",
  "!status.text.matches('^(a+)+$')",
  "'v1.22'.find('[0-9]+') == '1' && 'v1.22'.findAll('[0-9]+') == ['1', '22'] && 'v1.22'.findAll('[0-9]', 2).size() == 2",
  "'a😀b'.charAt(2) == 'b' && 'a'.charAt(1) == '' && 'a😀b'.reverse() == 'b😀a'",
  "'a-a-a'.replace('a', '$&') == '$&-$&-$&' && 'a-a-a'.replace('a', 'b', 2) == 'b-b-a' && 'ab'.replace('', '_') == '_a_b_'",
  "status.zones.join(', ') == 'a, b' && ['a', 'b'].join() == 'ab'",
  "'%s has %d, 100%%'.format([status.zones, status.copies]) == '[a, b] has 2, 100%'",
  "'%.2f %e %X %b'.format([status.copies, dyn(1500.0), dyn(255), dyn(5)]) == '2.00 1.500000e+03 FF 101'",
  `strings.quote('a"b') == '"a\\\\"b"'`,
  "base64.encode(b'hi') == 'aGk=' && base64.decode('aGk=') == b'hi'",
  "sets.contains(status.zones, ['b']) && !sets.contains(status.zones, ['b', 'c']) && sets.contains([], [])",
  "sets.equivalent(status.zones, ['b', 'a', 'b']) && !sets.equivalent(status.zones, ['a'])",
  'sets.intersects([status.copies], [2.0]) && sets.intersects([[1]], [[1], [2]]) && !sets.intersects(status.zones, [1])',
])('%s holds', (current) => {
  expect(faultIn({ current })).toBeUndefined();
  expect(healthOf(object(STATUS), { check: { current } })).toEqual({ state: 'Healthy', message: '' });
});

test.for([
  ['status.phase > 1', 'no such overload in status.phase > 1'],
  ['status.phase.matches(status.pattern)', 'a regular expression is not valid'],
  ['int(status.pattern) == 1', 'int conversion error in int(status.pattern)'],
  ["status.phase.charAt(9) == ''", 'a function got a wrong value'],
  ['status.phase', 'it gives neither true nor false'],
])('%s says that it cannot be evaluated, and quotes no value', ([failed, why]) => {
  expect(healthOf(object(STATUS), { check: { failed, current: 'true' } })).toEqual({
    state: 'Progressing',
    message: `the expression failed of its health check cannot be evaluated: ${why}`,
  });
});

test("a rule for the kind goes before one for the group, and the track's before the cluster's", () => {
  const [forGroup, forKind] = [undefined, 'A'].map((kind) => ({ apiVersion: 'example.com/v2', kind }));
  const track = { spec: { healthChecks: [forGroup, forKind, { apiVersion: 'v1' }] } };
  const ofCluster = { current: 'true' };
  const ruleFor = (group, kind) => healthCheckOf(track, { group, kind }, ofCluster);
  expect(ruleFor('example.com', 'A')).toBe(forKind);
  expect(ruleFor('example.com', 'B')).toBe(forGroup);
  expect(ruleFor('example.org', 'A')).toBe(ofCluster);
  expect(ruleFor('', 'Secret')).toBeUndefined();
});
