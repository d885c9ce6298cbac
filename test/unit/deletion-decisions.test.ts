import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { NO_NEIGHBOURS } from '../../controllers/engine/index.ts';
import { BROKEN, childrenOf, decide, rendering, trackNamed } from '../support/decisions.ts';
import { items } from '../support/deletion.ts';
import { configMap, manifest, service } from '../support/manifests.ts';

const a = trackNamed('a');
const b = trackNamed('b');
const elsewhere = trackNamed('b', { spec: { repository: 'https://example.com/other' } });
const [item, stay] = [configMap('item'), configMap('stay')];
const annotated = (annotations, metadata = {}) => ({ metadata: { annotations, ...metadata } });
const CLAIMED = annotated({ 'claim.faros.pusher.com/b': 'GitTrack/b' });
const RELEASED = annotated({ 'faros.pusher.com/released-to': 'a' }, { ownerReferences: [] });
const DELETING = { metadata: { deletionTimestamp: '2026-01-01T00:00:00Z' } };
const FATES = ['toHandOver', 'toDelete', 'toUnmanage', 'inDoubt', 'kept', 'undecided'];

describe('a plan', () => {
  const planFor = async (children) =>
    (await decide({ track: a, files: rendering([item]), children, others: [[b]] })).children;

  test.for([
    ['is missing', [], 'create'],
    ['differs', childrenOf(a, [configMap('item', { key: 'old' })]), 'update'],
    ['has no owner', childrenOf(b, [item], { metadata: { ownerReferences: [] } }), 'adopt'],
    ['is current', childrenOf(a, [item]), undefined],
    ['is current under another name', childrenOf(a, [item], { metadata: { name: 'old-name' } }), undefined],
  ])('for a child that %s', async ([, children, action]) => {
    const { writes, dropped } = await planFor(children);
    expect(writes.map((write) => write.action)).toEqual(action ? [action] : []);
    expect(dropped).toEqual([]);
  });

  test.for([
    ['another track owns', childrenOf(b, [item]), 'owned', 1],
    ['a deleted track owns', childrenOf(trackNamed('gone'), [item]), 'leaving', 0],
    ['is being deleted', childrenOf(a, [item], DELETING), 'leaving', 0],
    ['holds another identity', childrenOf(b, [stay], { metadata: { name: 'configmap-item' } }), 'taken', 0],
  ])('never writes a child that %s', async ([, children, cause, claims]) => {
    const result = await planFor(children);
    expect(result).toMatchObject({ writes: [], dropped: [], obstacles: [{ cause }] });
    expect(result.claims).toHaveLength(claims);
  });

  test("withdraws a claim, and never drops another track's child", async () => {
    const children = childrenOf(a, [item], CLAIMED);
    const result = await decide({ track: b, files: rendering([]), children, others: [[a]] });
    expect(result.children.dropped).toEqual([]);
    expect(result.phases).toMatchObject([
      { operations: [{ annotation: 'claim.faros.pusher.com/b', value: null }] },
    ]);
  });

  test('keeps a claim while the files that made it have errors', async () => {
    const children = childrenOf(a, [item], CLAIMED);
    expect(
      (await decide({ track: b, files: rendering([], BROKEN), children, others: [[a]] })).phases,
    ).toEqual([]);
  });
});

describe('a dropped child', () => {
  async function fateOf({ object = item, changes, track = a, ...rest }) {
    const children = childrenOf(track, [object], changes);
    const result = await decide({ track, files: rendering([stay]), children, ...rest });
    return FATES.filter((fate) => result.prune[fate].length > 0).join();
  }
  const binding = manifest('RoleBinding', 'item');
  const tenant = trackNamed('b', { spec: { serviceAccountName: 'tenant' } });
  const spelt = trackNamed('b', {
    spec: { repository: 'git@EXAMPLE.com:org/repo', reference: 'refs/remotes/origin/main' },
  });
  const clusterWide = trackNamed('b', { metadata: { namespace: undefined } });
  const neighbour = trackNamed('b', { metadata: { namespace: 'other' } });
  const missing = rendering([], { ...BROKEN, pathMissing: true });
  const typo = manifest('v1/ConfigMapp', 'item');
  const taker = [[b, rendering([item])]];

  test.for([
    ['toDelete', 'nothing speaks against it', {}],
    ['kept', 'the policy is Never', { track: trackNamed('a', { spec: { prune: 'Never' } }) }],
    ['kept', 'a flag ignores its kind', { scope: { ignoredResources: ['configmaps.v1'] } }],
    [
      'kept',
      'its manifest names another namespace',
      { files: rendering([configMap({ name: 'item', namespace: 'typo' })]) },
    ],
    ['inDoubt', 'the fetch failed', { fetchFailed: true }],
    ['inDoubt', 'a file has errors', { files: rendering([stay], BROKEN) }],
    ['inDoubt', 'a kind is unknown', { files: rendering([typo]) }],
    ['inDoubt', 'the path is missing', { files: missing }],
    ['inDoubt', 'its API is down', { object: binding, unavailable: ['rbac.authorization.k8s.io/v1'] }],
    ['toDelete', 'another API is down', { unavailable: ['metrics.k8s.io/v1beta1'] }],
    [
      'toUnmanage',
      'its manifest disables pruning',
      { object: configMap({ name: 'item', annotations: { 'faros.pusher.com/prune': 'disabled' } }) },
    ],
    [
      'toUnmanage',
      'its data was edited',
      { changes: { spec: { data: btoa(JSON.stringify(configMap('other'))) } } },
    ],
    ['toDelete', 'it was handed over, and then dropped', { changes: RELEASED }],
    ['toHandOver', 'a track on the same reference declares it', { others: taker }],
    ['toHandOver', 'that track spells its source differently', { others: [[spelt, rendering([item])]] }],
    ['toHandOver', 'it was the last file', { files: missing, others: taker }],
    ['toHandOver', 'a track of another repository claims it', { changes: CLAIMED, others: [[elsewhere]] }],
    ['toHandOver', 'a claimant has errors', { changes: CLAIMED, others: [[b, rendering([], BROKEN)]] }],
    ['inDoubt', 'it may not have left, having errors', { files: rendering([], BROKEN), others: taker }],
    ['toDelete', 'the same commit ends the claim', { changes: CLAIMED, others: [[b, rendering([])]] }],
    ['toDelete', 'its claimant is gone', { changes: CLAIMED }],
    ['toDelete', 'the taker is being deleted', { others: [[trackNamed('b', DELETING), rendering([item])]] }],
    ['toDelete', 'the taker could not own it', { others: [[neighbour, rendering([item], BROKEN)]] }],
    ['inDoubt', 'another track has errors', { others: [[b, rendering([], BROKEN)]] }],
    ['toDelete', 'another track has no folder', { others: [[b, missing]] }],
    ['inDoubt', 'it moved with a typo in its kind', { others: [[b, rendering([typo])]] }],
    ['inDoubt', 'it moved to where it has no namespace', { others: [[clusterWide, rendering([item])]] }],
    ['toDelete', 'another kind shares its name', { others: [[b, rendering([service('item')])]] }],
    [
      'toDelete',
      'a tenant wants to keep a binding',
      { object: binding, others: [[tenant, rendering([binding])]] },
    ],
    [
      'toDelete',
      "a tenant's errors would delay a revocation",
      { object: binding, others: [[tenant, rendering([], BROKEN)]] },
    ],
    ['toHandOver', 'a tenant takes anything else', { others: [[tenant, rendering([item])]] }],
  ])('is %s when %s', async ([fate, , scene]) => expect(await fateOf(scene)).toBe(fate));

  test('has exactly one fate, and is deleted only if nobody declares it and nothing is in doubt', async () => {
    const pool = items(8);
    const some = fc.subarray(pool);
    const rarely = fc.constantFrom(false, false, false, true);
    const scenes = fc.record({
      had: some,
      mine: some,
      theirs: some,
      doubts: fc.tuple(rarely, rarely, rarely),
    });
    const property = fc.asyncProperty(scenes, async ({ had, mine, theirs, doubts }) => {
      const [fetchFailed, myErrors, theirErrors] = doubts;
      const result = await decide({
        track: a,
        children: childrenOf(a, had),
        files: rendering(mine, myErrors ? BROKEN : {}),
        others: [[b, rendering(theirs, theirErrors ? BROKEN : {})]],
        fetchFailed,
      });
      const names = (objects) => objects.map(({ metadata }) => metadata.name);
      const namesIn = (fate) => result.prune[fate].map((entry) => (entry.child ?? entry).spec.name);
      const dropped = had.filter((object) => !mine.includes(object));
      expect(FATES.flatMap(namesIn).sort()).toEqual(names(dropped));
      const unwanted = dropped.filter((object) => !theirs.includes(object));
      expect(namesIn('toDelete')).toEqual(doubts.includes(true) ? [] : names(unwanted));
    });
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });
});

describe('the brake', () => {
  const pool = items(10);
  const brakeOf = async ({ status, approval, keep = 2, children = childrenOf(a, pool), ...rest } = {}) => {
    const annotations = approval && { 'faros.pusher.com/approve-prune': approval };
    const track = trackNamed('a', { status, metadata: { annotations } });
    return (await decide({ track, files: rendering(pool.slice(0, keep)), children, ...rest })).brake;
  };
  async function approved(scene = {}) {
    const { pending } = await brakeOf(scene);
    const { mark } = await brakeOf({ ...scene, status: { pendingPrune: pending }, approval: pending.id });
    return { status: { approvedPrune: mark }, approval: pending.id };
  }

  test('holds exactly an empty result, more than 5 and more than half, and what holds data', async () => {
    const count = fc.integer({ min: 0, max: 12 });
    const policies = fc.constantFrom('Guarded', 'Guarded', 'Always', 'Never');
    const property = fc.asyncProperty(
      count,
      count,
      fc.nat(3),
      fc.boolean(),
      policies,
      async (dropped, staying, added, precious, prune) => {
        const track = trackNamed('a', { spec: { prune } });
        const all = items(dropped + staying + added);
        const had = [
          ...all.slice(0, dropped + staying),
          ...(precious ? [manifest('PersistentVolumeClaim', 'data')] : []),
        ];
        const { brake } = await decide({
          track,
          children: childrenOf(track, had),
          files: rendering(all.slice(dropped)),
        });
        const dangerous =
          precious || (dropped > 0 && staying + added === 0) || (dropped > 5 && dropped > staying);
        expect(brake.state).toBe(prune === 'Guarded' && dangerous ? 'held' : 'free');
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });

  test('gives the same id again when the status that held it was not written', async () => {
    expect((await brakeOf()).pending.id).toBe((await brakeOf()).pending.id);
  });

  test('takes no approval in advance', async () => {
    const { id } = (await brakeOf()).pending;
    const { pending } = await brakeOf({ approval: id });
    expect((await brakeOf({ approval: id, status: { pendingPrune: pending } })).state).toBe('held');
  });

  test('lets an approved prune go on with what is left of it, but not at another commit', async () => {
    const scene = { ...(await approved()), children: childrenOf(a, pool.slice(0, 9)) };
    expect((await brakeOf(scene)).state).toBe('approved');
    expect((await brakeOf({ ...scene, revision: 'next' })).state).toBe('held');
  });

  test('keeps an approval of children that have no owner, for as long as their deletion fails', async () => {
    const children = childrenOf(a, pool, RELEASED);
    expect((await brakeOf({ ...(await approved({ children })), children })).state).toBe('approved');
  });

  test('does not stretch an approval over children that were spared, or handed over since', async () => {
    const children = childrenOf(a, [...pool, service('s')]);
    const sparing = { children, scope: { ignoredResources: ['services.v1'] } };
    const approval = await approved(sparing);
    expect((await brakeOf({ ...approval, ...sparing })).state).toBe('approved');
    expect((await brakeOf({ ...approval, children })).state).toBe('held');
    const handed = [...children, ...childrenOf(a, [item], RELEASED)];
    expect((await brakeOf({ ...approval, ...sparing, children: handed })).state).toBe('held');
  });
});

test('what a commit adds before the other folders are read does not dilute its deletion', async () => {
  const all = items(20);
  const files = rendering(all.slice(6));
  const before = childrenOf(a, all.slice(0, 8));
  const { sizeBeforeDoubt } = await decide({
    track: a,
    files,
    children: before,
    neighbourhood: NO_NEIGHBOURS,
  });
  const track = trackNamed('a', { status: { sizeBeforeDoubt } });
  const { brake } = await decide({ track, files, children: childrenOf(a, all) });
  expect(brake).toMatchObject({ state: 'held', danger: 'it removes 6 of 8 objects' });
});
