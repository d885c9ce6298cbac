import fc from 'fast-check';
import { expect, test } from 'vitest';
import { keepGenerated } from '../../controllers/engine/render/release/generated.ts';

const RULES = { certificates: true, podAnnotations: true };
const pem = (text) => `-----BEGIN CERTIFICATE-----\n${text}`;

/** Each case is the first run, the second, and what the cluster has. */
function kept(cases, { rules = RULES, kind = 'ConfigMap', ...baseline } = {}) {
  const entries = cases.map(([first, second, object]) => [
    { kind, json: JSON.stringify(first), secondRun: JSON.stringify(second) },
    object && { object, isLive: false, ...baseline },
  ]);
  return JSON.parse(
    JSON.stringify([...keepGenerated(new Map(entries), rules).values()].map(({ object }) => object)),
  );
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

const [NOW, AGAIN, OLD] = ['Nn7wQx2LpVb4aaaa', 'Ag4inRt8KmZcbbbb', 'Ol9dHy3JsEf6cccc'];
const textKept = (now: string, old: string, [a, b, c] = [NOW, AGAIN, OLD]) =>
  kept([[now, now, old].map((text, run) => ({ text: text.replaceAll('$P', () => [a, b, c][run]) }))])[0].text;

test.for([
  ['host=old pw=$P', 'host=newer pw=$P'],
  ['$P@one', '$P@two'],
  ['db://ann:$P@one', 'db://bob:$P@two'],
  ['pw=$P debug=true', 'pw=$P'],
  ['pw=$P', 'pw=$P debug=true'],
  ['a: 1\npw: "$P"\nb: 2\n', 'b: 3\nc: 4\npw: "$P"\n'],
  ['pw=$P\n', 'pw=$P\nagain=$P\n'],
  ['pw=$P', 'password: "$P"'],
])('from %j to %j, the password stays and the rest follows', ([old, now]) => {
  expect(textKept(now, old)).toBe(now.replaceAll('$P', OLD));
});

test('a password of another length stays beside text that changes', () => {
  expect(textKept('db://app:$P@two', 'db://app:$P@one', [NOW, AGAIN, 'short%2F'])).toBe(
    'db://app:short%2F@two',
  );
});

test('a password stays when the chart gives its passwords another form', () => {
  expect(textKept('Aa1!$P', '$P')).toBe(OLD);
});

test('a new generated part does not take the value of the one that was there', () => {
  const text = (password, token) => ({ text: `token=${token}\npassword=${password}\n` });
  expect(
    kept([[text(NOW, 'T1aaaaaaaaaa'), text(AGAIN, 'T2bbbbbbbbbb'), { text: `password=${OLD}\n` }]]),
  ).toEqual([text(OLD, 'T1aaaaaaaaaa')]);
});

test('a password with punctuation stays whole, also where two runs agree in its first or last character', () => {
  const edge = fc.constantFrom('#', '"', 'a', ' ');
  const password = fc
    .tuple(edge, fc.noBias(fc.string({ minLength: 18, maxLength: 18 })), edge)
    .map((pieces) => pieces.join(''));
  const check = fc.property(fc.tuple(password, password, password), (passwords) => {
    const text = (host) => `host=${host} password=$P\nport=1`;
    for (const host of ['old', 'newer'])
      expect(textKept(text(host), text('old'), passwords)).toBe(text(host).replace('$P', () => passwords[2]));
  });
  fc.assert(check, { seed: 1, numRuns: 200 });
});

test('an upgrade renews dates, annotations and certificates, and keeps passwords and keys of their own', () => {
  const runs = (make) => [1, 2, 0].map(make);
  const map = runs((run) => ({
    metadata: { annotations: { roll: `roll${run}` } },
    data: {
      at: `202${run}-0${run + 1}-01`,
      token: `token${run}`,
      both: `${pem(`ca${run}`)}\n-----END CERTIFICATE-----\npassword: p${run}`,
    },
  }));
  expect(kept([map], { isUpgraded: true })).toEqual([
    { ...map[0], data: { ...map[0].data, token: 'token0', both: map[0].data.both.replace('p1', 'p0') } },
  ]);
  const key = runs((run) => ({ data: { key: btoa(`-----BEGIN PRIVATE KEY-----\nkey${run}`) } }));
  expect(kept([key], { isUpgraded: true, kind: 'Secret' })).toEqual([key[2]]);
});

test('a salted hash stays with a generated password, and otherwise follows at an upgrade', () => {
  const hashes = [1, 2, 0].map((run) => ({ auth: `admin:$2a$10$${String(run).repeat(53)}` }));
  const passwords = [NOW, AGAIN, OLD].map((password) => ({ password }));
  expect(kept([hashes], { isUpgraded: true })).toEqual([hashes[0]]);
  expect(kept([hashes, passwords], { isUpgraded: true })).toEqual([hashes[2], passwords[2]]);
});
