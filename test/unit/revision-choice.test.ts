import { describe, expect, test } from 'vitest';
import { Inventory } from '../../controllers/engine/model/inventory.ts';
import { keyOfWanted } from '../../controllers/engine/plan/revision/choice.ts';
import { chooseRevision } from '../../controllers/engine/plan/revision/choose.ts';
import { foreseeChoice } from '../../controllers/engine/plan/revision/foresee.ts';
import { reportOnEarlier } from '../../controllers/engine/report/status/choice-report.ts';
import { statusFor } from '../../controllers/engine/report/status/conditions.ts';
import { whyNotNewest } from '../../controllers/engine/report/views/choice.ts';
import { childrenOf, decide, declared, rendering, trackNamed, unparsable } from '../support/decisions.ts';
import { configMap, merge, secret } from '../support/manifests.ts';

const settings = (key) => [configMap('settings', { key })];
const withSecret = (password) => [secret('login', { password })];

/** What each commit declares. One in capitals differs from its namesake only in a comment. */
const COMMITS = {
  old: settings('old'),
  OLD: settings('old'),
  bad: settings('bad'),
  BAD: settings('bad'),
  new: settings('new'),
  broken: settings('new'),
  login: withSecret('one'),
  comment: withSecret('one'),
  rotated: withSecret('two'),
};
const fingerprintOf = (name) => `${name}/${name.toLowerCase()}`;
const record = (revision) => ({ revision, recipe: 'recipe' });
const entry = (name, outcome) => ({
  ...record(name),
  subject: '',
  author: '',
  appliedAt: '2030-01-01T00:00:00Z',
  outcome,
  fingerprint: fingerprintOf(name),
});
const annotated = (name, value) => ({ metadata: { annotations: { [`faros.pusher.com/${name}`]: value } } });
const accepted = (name, more = {}) => ({
  status: { acceptedSync: { ...record(name), id: name, fingerprint: fingerprintOf(name), ...more } },
});
const rolledBackFrom = (name) => ({
  spec: { rollback: 'OnFailure' },
  status: {
    rollback: {
      id: 'id',
      failed: { revision: name, fingerprint: fingerprintOf(name), lastSeen: record(name) },
      reason: '',
      to: record('old'),
    },
  },
});

const AT_REST = { status: { revision: 'old', history: [entry('old', 'Healthy')] } };
const MANUAL = { spec: { approval: 'Manual' } };
const VALIDATING = { spec: { validation: 'All' } };
const WINDOWS = { spec: { windows: [{ kind: 'Deny', schedule: '* * * * *', duration: '1h' }] } };
const PINNED = annotated('pin', 'old recipe');
const ROLLED_BACK = rolledBackFrom('bad');
const FAILING = {
  spec: { rollback: 'OnFailure' },
  status: { revision: 'bad', history: [entry('bad', 'Failed'), entry('old', 'Healthy')] },
};
const LOST_INPUT = {
  spec: { substitute: { from: [{ kind: 'ConfigMap', name: 'values', optional: true }] } },
  status: { inputs: [{ kind: 'ConfigMap', name: 'shop/values', revision: '1' }] },
};
const SUSPENDED = { spec: { suspend: true } };
const FORCED = { closed: { at: undefined }, request: 'now (forced by ada)' };
const CLOSED = { closed: { at: undefined } };
const FETCHING = { is: 'fetching' };
const UNREADABLE = { is: 'unreadable', problem: 'Git is down' };
const REFUSED = { is: 'refused', problem: 'it is not signed' };

async function candidate(track, name) {
  const files = rendering(COMMITS[name], name === 'broken' ? unparsable('{') : {});
  const children = childrenOf(track, COMMITS[track.status.revision] ?? []);
  const plan = await decide({ track, files, children, revision: name });
  return {
    is: 'rendered',
    commit: { sha: name, subject: '', author: '' },
    recipe: { id: 'recipe' },
    fingerprint: fingerprintOf(name),
    declared: declared(track, files),
    source: {},
    fetch: { state: 'done' },
    plan: () => plan,
  };
}

const trackOf = (parts) =>
  trackNamed(
    'app',
    parts.reduce((all, part) => merge(all, part), AT_REST),
  );

/** Answers what the machine needs from `world`. Returns the choice, and the needs in their order. */
async function run(parts, newest, world = {}) {
  const { refusals = [], lastedMs = 60_000, revisions = {}, closed, request } = world;
  const track = trackOf(parts);
  const input = {
    track,
    inventory: new Inventory(['GitTrack']),
    recorded: new Map(),
    lastedMs: {},
    closed: () => closed,
    request,
  };
  for (const needs = []; needs.length < 10;) {
    const next = chooseRevision(input);
    if (!next.need) return { choice: next, needs, track, input };
    if (next.need === 'newest revision') {
      input.newest = typeof newest === 'string' ? await candidate(track, newest) : newest;
      continue;
    }
    const name = next.record?.revision;
    needs.push(name ?? next.timer ?? next.need);
    if (next.need === 'dry runs') input.validation = { refusals, isFresh: true };
    else if (next.need === 'timer') input.lastedMs[next.timer] = lastedMs;
    else input.recorded.set(keyOfWanted(next), revisions[name] ?? (await candidate(track, name)));
  }
  throw new Error('It asks without end.');
}

function inWords({ state, waitsFor, pendingSync, earlierRevision: earlier }) {
  const why = [state, waitsFor ?? pendingSync?.waitsFor].filter(Boolean).join(' for ');
  return earlier ? `${why}: ${earlier.record.revision}, ${earlier.role}, ${earlier.is}` : why;
}

/** Each row has the parts of a track, its newest revision, the world, the choice, and what that needed. */
const table = (rows) =>
  test.for(rows.map(([name, ...row]) => ({ name, row })))('$name', async ({ row }) => {
    const [parts, newest, world, expected, expectedNeeds] = row;
    const { choice, needs } = await run(parts, newest, world);
    expect([inWords(choice), needs]).toEqual([expected, expectedNeeds]);
  });

const AT_OLD = 'old, in force, ready';
const BACK = 'old, rollback, ready';

// prettier-ignore
describe('with no gate', () => table([
  ['the newest goes ahead, and needs nothing', [], 'new', {}, 'newest', []],
  ['a fetch is awaited', [], FETCHING, {}, 'undecided for newest revision', []],
  ['a failed fetch changes nothing', [], UNREADABLE, {}, 'undecided for newest revision', []],
  ['a refused revision leaves the last in force', [], REFUSED, {}, `newest unusable: ${AT_OLD}`, ['old']],
  ['a lost input may come back', [LOST_INPUT], 'new', { lastedMs: 0 }, 'undecided for loss', ['loss']],
  ['a lost input needs approval, and stops the earlier revision too', [LOST_INPUT], 'new', {}, 'held for Approval: old, in force, unusable', ['loss', 'old']],
]));

// prettier-ignore
describe('a pin', () => table([
  ['comes before the gates and a rollback', [PINNED, MANUAL, VALIDATING, ROLLED_BACK], 'new', {}, `pinned: ${BACK}`, ['old']],
  ['does not wait for the newest', [PINNED], FETCHING, {}, `pinned: ${BACK}`, ['old']],
  ['waits for its revision', [PINNED], 'new', { revisions: { old: FETCHING } }, 'pinned: old, rollback, fetching', ['old']],
  ['changes nothing when its revision is lost', [PINNED], 'new', { revisions: { old: UNREADABLE } }, 'pinned: old, rollback, unusable', ['old']],
  ['applies no part of a revision with errors', [annotated('pin', 'broken')], 'new', {}, 'pinned: broken, rollback, unusable', ['broken']],
  ['lets no changed input past a gate', [PINNED, MANUAL, accepted('old', { fingerprint: 'other/other' })], 'new', {}, 'pinned: old, rollback, not admitted', ['old']],
  ["keeps a rollback's rules after its end", [MANUAL, accepted('old', { isRollback: true })], 'new', {}, `held for Approval: ${BACK}`, ['old']],
]));

// prettier-ignore
describe('the gates', () => table([
  ['hold a change', [MANUAL], 'new', {}, `held for Approval: ${AT_OLD}`, ['old']],
  ['hold a first sync', [MANUAL, { status: { revision: '', history: [] } }], 'new', {}, 'held for Approval', []],
  ['pass a comment', [MANUAL, VALIDATING, WINDOWS], 'OLD', CLOSED, 'newest', []],
  ['let an accepted change finish', [MANUAL, WINDOWS, accepted('new')], 'new', CLOSED, 'newest', []],
  ['hold files with errors', [WINDOWS], 'broken', {}, `held for Validation: ${AT_OLD}`, ['old']],
  ['pass what the cluster accepts', [VALIDATING], 'new', {}, 'newest', ['dry runs']],
  ['validate before approval', [VALIDATING, MANUAL], 'new', { refusals: ['no'] }, `held for Validation: ${AT_OLD}`, ['dry runs', 'old']],
  ['ask for approval before a window', [MANUAL, WINDOWS], 'new', CLOSED, `held for Approval: ${AT_OLD}`, ['old']],
  ['wait for a window', [WINDOWS], 'new', CLOSED, `held for Window: ${AT_OLD}`, ['old']],
  ['pass in a window', [WINDOWS], 'new', {}, 'newest', []],
]));

// prettier-ignore
describe('a rollback', () => table([
  ['waits until the failure has lasted', [FAILING], 'bad', { lastedMs: 0 }, 'newest', ['failure']],
  ['then begins', [FAILING], 'bad', {}, `rolled back: ${BACK}`, ['failure', 'old']],
  ['is not asked for by default', [FAILING, { spec: { rollback: 'Never' } }], 'bad', {}, 'newest', []],
  ['gives way to a newer commit', [FAILING], 'new', {}, 'newest', []],
  ['waits for the healthy revision', [FAILING], 'bad', { revisions: { old: FETCHING } }, 'undecided for recorded revision', ['failure', 'old']],
  ['does not begin without it', [FAILING], 'bad', { revisions: { old: UNREADABLE } }, 'newest', ['failure', 'old']],
  ['begins behind a gate', [FAILING, MANUAL], 'new', {}, `held for Approval: ${BACK}`, ['bad', 'failure', 'old']],
  ['outlasts a comment', [ROLLED_BACK], 'BAD', {}, `rolled back: ${BACK}`, ['old']],
  ['outlasts files with errors', [ROLLED_BACK], 'broken', {}, `rolled back: ${BACK}`, ['old']],
  ['outlasts a failed fetch', [ROLLED_BACK], UNREADABLE, {}, `rolled back: ${BACK}`, ['old']],
  ['outlasts a fix that waits', [ROLLED_BACK, MANUAL], 'new', {}, `held for Approval: ${BACK}`, ['old']],
  ['outlasts a comment beside a Secret', [rolledBackFrom('login')], 'comment', {}, `rolled back: ${BACK}`, ['login', 'old']],
  ["ends with a Secret's new value", [rolledBackFrom('login')], 'rotated', {}, 'newest', ['login']],
  ['ends with a fix', [ROLLED_BACK], 'new', {}, 'newest', []],
  ['ends on request', [ROLLED_BACK, annotated('end-rollback', 'id')], 'bad', {}, 'newest', []],
]));

// prettier-ignore
describe('a forced sync', () => table([
  ['passes the windows', [WINDOWS], 'new', FORCED, 'newest', []],
  ['is not any sync', [WINDOWS], 'new', { ...CLOSED, request: 'now' }, `held for Window: ${AT_OLD}`, ['old']],
  ['is no approval', [WINDOWS, MANUAL], 'new', FORCED, `held for Approval: ${AT_OLD}`, ['old']],
  ['is validated', [WINDOWS, VALIDATING], 'new', { ...FORCED, refusals: ['no'] }, `held for Validation: ${AT_OLD}`, ['dry runs', 'old']],
  ['does not accept a lost input', [WINDOWS, LOST_INPUT], 'new', FORCED, 'held for Approval: old, in force, unusable', ['loss', 'old']],
  ['ends no pin', [WINDOWS, PINNED], 'new', FORCED, `pinned: ${BACK}`, ['old']],
  ['ends no rollback', [WINDOWS, ROLLED_BACK], 'bad', FORCED, `rolled back: ${BACK}`, ['old']],
]));

test('a sync is recorded as forced only where it has overridden a window', async () => {
  const acceptedIn = async (world) => (await run([WINDOWS], 'new', world)).choice.acceptedSync;
  expect(await acceptedIn(FORCED)).toMatchObject({ isForced: true });
  expect((await acceptedIn({ request: FORCED.request })).isForced).toBeUndefined();
});

test('an invalid spec comes before a suspension, and its windows are not worked out', () => {
  const track = trackOf([
    SUSPENDED,
    { spec: { windows: [{ kind: 'Deny', schedule: 'x', duration: '1h' }] } },
  ]);
  expect(foreseeChoice(track, { now: 0 }).state).toBe('invalid');
});

describe('in every combination', () => {
  const FEATURES = Object.entries({
    SUSPENDED,
    PINNED,
    ROLLED_BACK,
    VALIDATING,
    MANUAL,
    WINDOWS,
    LOST_INPUT,
  });
  const COMBINATIONS = Array.from({ length: 2 ** FEATURES.length }, (_, bits) =>
    FEATURES.filter((_, index) => bits & (1 << index)),
  );

  /** The first rule that applies decides. */
  function expected(has, newest, { refusals, request }) {
    if (has('SUSPENDED')) return 'suspended';
    if (has('PINNED')) return 'pinned';
    if (has('ROLLED_BACK') && newest === 'bad') return 'rolled back';
    if (has('VALIDATING') && refusals) return 'Validation';
    if (has('MANUAL') || has('LOST_INPUT')) return 'Approval';
    return has('WINDOWS') && !request ? 'Window' : 'newest';
  }

  test.for([
    { name: 'a change', newest: 'new', world: {} },
    { name: 'the change that failed', newest: 'bad', world: {} },
    { name: 'a change that the cluster refuses', newest: 'new', world: { refusals: ['no'] } },
    { name: 'a forced change', newest: 'new', world: { request: FORCED.request } },
  ])('$name meets the rules in their order, in a preview too', async ({ newest, world }) => {
    for (const features of COMBINATIONS) {
      const has = (name) => features.some(([other]) => other === name);
      const parts = features.map(([, part]) => part);
      const about = features.map(([name]) => name).join();
      const { choice, track, input } = await run(parts, newest, { ...world, ...(has('WINDOWS') && CLOSED) });
      expect(choice.pendingSync?.waitsFor ?? choice.state, about).toBe(expected(has, newest, world));
      expect(input.newest === undefined, about).toBe(has('SUSPENDED'));
      if (world.request) continue;
      const foreseen = foreseeChoice(track, { newest: input.newest, refusals: world.refusals, now: 1e12 });
      expect(whyNotNewest(foreseen), about).toEqual(whyNotNewest(choice));
      expect(whyNotNewest(choice).length === 0, about).toBe(choice.state === 'newest');
    }
  });
});

test.for([
  [[PINNED], 'new', /^Pinned to old$/, 'resume'],
  [[ROLLED_BACK, { status: { rollback: { reason: 'it broke' } } }], 'bad', /failed: it broke$/, 'resume'],
  [[MANUAL], 'new', /waits for approval$/, 'approve'],
  [[WINDOWS], 'new', /waits for a window/, 'sync'],
])('the status has the cause apart from the advice: %#', async ([parts, newest, cause, command]) => {
  const { choice, track } = await run(parts, newest, parts.includes(WINDOWS) ? CLOSED : {});
  const report = reportOnEarlier(track, { steps: {} }, choice, { steps: {}, recipes: [] });
  expect(statusFor(track, report, new Date()).details).toEqual([
    expect.stringMatching(cause),
    expect.stringContaining(`gittrack ${command} app`),
  ]);
});

test('an approval releases the change that it names, and no other', async () => {
  const { id } = (await run([MANUAL], 'new')).choice.pendingSync;
  const approved = [MANUAL, annotated('approve-sync', id)];
  expect((await run(approved, 'new')).choice).toMatchObject({ state: 'newest', acceptedSync: { id } });
  expect((await run(approved, 'bad')).choice.state).toBe('held');
});

test('a rollback that is due later, or cannot begin, says so', async () => {
  expect((await run([FAILING], 'bad', { lastedMs: 1000 })).choice.retryMs).toBe(4000);
  expect((await run([FAILING], 'bad', { revisions: { old: UNREADABLE } })).choice.note).toBe(
    'Cannot roll back to old: Git is down',
  );
});
