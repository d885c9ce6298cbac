import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { Inventory } from '../../controllers/engine/model/inventory.ts';
import { RecordedTips } from '../../controllers/engine/model/revisions/recorded-tips.ts';
import { checkDirection, isPlainlyNewer } from '../../controllers/engine/render/direction.ts';
import {
  awaitedRecords,
  isOnlyRecord,
  mayRecordLater,
} from '../../controllers/engine/report/status/records.ts';
import { baseOfChanges } from '../../controllers/gittrack/source/changed-files.ts';
import { UnrecordedCommits } from '../../controllers/gittrack/source/fetch/unrecorded.ts';
import { Records } from '../../controllers/shared/memory/records.ts';
import { childrenOf, trackNamed } from '../support/decisions.ts';
import { manifest, merge } from '../support/manifests.ts';

const [OLD, NEW] = ['a'.repeat(40), 'b'.repeat(40)];
const condition = (type: string, status: string, message = '') => ({ type, status, reason: 'Any', message });

const statusAt = (revision: string) => ({
  observedGeneration: 1,
  revision,
  lastHealthyRevision: revision,
  conditions: [
    {
      ...condition('Ready', 'True', `1 object in sync at ${revision.slice(0, 7)}`),
      lastUpdateTime: `time of ${revision}`,
    },
  ],
  latestChange: { revision: OLD, fingerprint: 'same', state: 'Healthy' },
  history: [{ revision, fingerprint: 'same', outcome: 'Healthy', appliedAt: '2020-01-01T00:00:00Z' }],
});

/** `status` and the annotations are set as they are, past the schema. */
function atRest(name: string, { spec = {}, status = {}, annotations = {} } = {}) {
  return {
    ...trackNamed(name, { spec, metadata: { annotations } }),
    status: { ...statusAt(OLD), ...status },
  };
}

function inventoryOf(tracks, children = []) {
  const inventory = new Inventory(['GitTrack']);
  for (const track of tracks) inventory.replaceTrack(undefined, track);
  for (const child of children) inventory.replaceChild(undefined, child);
  return inventory;
}

const NOT_READY = { conditions: [condition('Ready', 'False')] };
const PROGRESSING = { latestChange: { state: 'Progressing' } };
const after = (...names: string[]) => ({ dependsOn: names.map((name) => ({ name })) });

test.for([
  ['is at rest', {}, true],
  ['is not Ready', { status: NOT_READY }, false],
  ['is asked to sync', { annotations: { 'faros.pusher.com/reconcile-requested-at': 'now' } }, false],
  ['is followed', { status: { evidence: { revisions: [] } } }, false],
  ['follows', { spec: { follow: { tracks: [{ name: 'other' }] } } }, false],
  ['is awaited on a hub', { annotations: { 'faros.pusher.com/revision-awaited': 'true' } }, false],
  ['is not healthy yet', { status: PROGRESSING }, true],
  ['has failing pods', { status: { latestChange: { state: 'Failed' } } }, true],
  ['is a healthy dependent', { spec: after('other') }, true],
  ['is a dependent, and not healthy yet', { spec: after('other'), status: PROGRESSING }, false],
  ['is pinned', { status: { pinnedTo: OLD } }, false],
  ['went back', { status: { wentBack: { reason: 'a force-push' } } }, false],
])('whether a track that %s may record later', ([, changes, expected]) => {
  expect(mayRecordLater(atRest('app', changes))).toBe(expected);
});

test.for([
  ['nothing else', {}, true],
  ['another change', { history: [{ revision: NEW, fingerprint: 'other', outcome: 'Healthy' }] }, false],
  ['another recipe', { history: [{ ...statusAt(NEW).history[0], recipe: 'other' }] }, false],
  ['a failure', NOT_READY, false],
  ['a step back', { wentBack: { reason: 'a force-push' } }, false],
  ['a tag', { tag: 'v2' }, false],
  ['an answer to a request', { lastHandledReconcileAt: 'now' }, false],
])('whether a new revision with %s is only a record', ([, changes, expected]) => {
  expect(isOnlyRecord(atRest('app'), { ...statusAt(NEW), ...changes })).toBe(expected);
});

describe('whose records are awaited', () => {
  const PRUNING = { conditions: [condition('ChildrenGarbageCollected', 'False', 'Waiting to delete')] };
  const HELD = { ...PRUNING, pendingPrune: { count: 5, objects: ['GitTrack shop/inner'] } };
  const inCluster = (secretName: string) => ({ spec: { cluster: { secretName } } });
  const waiting = { spec: after('middle'), status: NOT_READY };

  test.for([
    ['none, at rest', {}, []],
    ['none for a dependent at rest', { root: { spec: after('middle') } }, []],
    ['the whole chain of a dependent that waits', { root: waiting }, ['base', 'middle']],
    ['none for a suspended one', { root: merge(waiting, { spec: { suspend: true } }) }, []],
    ['none on another branch', { root: merge(waiting, { spec: { reference: 'next' } }) }, []],
    [
      'the chain of a dependent elsewhere',
      { inner: merge(inCluster('eu'), { spec: after('middle') }) },
      ['base', 'middle', 'root'],
    ],
    ['the inner tracks of an upstream', { root: { status: { evidence: {} } } }, ['inner']],
    ['the inner tracks of a root that prunes', { root: { status: PRUNING } }, ['inner']],
    ['the giver of an input', { inner: { status: { awaitedObject: { track: 'shop/root' } } } }, ['root']],
    ['the root of a track in another cluster', { inner: inCluster('eu') }, ['root']],
    [
      'the tracks in the cluster of one whose deletion is held',
      { root: { status: HELD }, inner: inCluster('eu'), beside: inCluster('eu'), far: inCluster('us') },
      ['beside', 'inner', 'root'],
    ],
  ])('%s', ([, changes, expected]) => {
    const all = { root: {}, inner: {}, base: {}, middle: { spec: after('base') }, ...changes };
    const tracks = Object.entries(all).map(([name, fields]) => atRest(name, fields));
    const children = childrenOf(tracks[0], [manifest('GitTrack', 'inner', { spec: tracks[1].spec })]);
    const awaited = awaitedRecords(inventoryOf(tracks, children), ({ spec }) => !spec.cluster);
    expect([...awaited].sort()).toEqual(expected.map((name) => `shop/${name}`));
  });
});

describe('the line', () => {
  beforeEach(() => void vi.useFakeTimers());
  afterEach(() => void vi.useRealTimers());

  /** Every track gets in line, and writes as soon as it has its turn. */
  function lineOf(size: number, changes = {}) {
    const tracks = Array.from({ length: size }, (_, index) => atRest(`t${index}`, changes[`t${index}`]));
    const records = new Records(inventoryOf(tracks), {});
    const turns: string[] = [];
    records.listeners.push((key) => (turns.push(key.replace('shop/', '')), records.settle(key)));
    return { records, tracks, turns, waiting: tracks.filter((track) => records.putInLine(track)).length };
  }

  test('up to 100 tracks never wait', () => {
    expect([lineOf(100).waiting, lineOf(101).waiting]).toEqual([0, 101]);
  });

  test('eight record in a second, and a later commit costs none its place', () => {
    const { records, tracks, turns } = lineOf(200);
    vi.advanceTimersByTime(10_000);
    expect(turns).toHaveLength(80);
    for (const track of tracks) records.putInLine(track);
    vi.advanceTimersByTime(15_000);
    expect(turns).toEqual(tracks.map(({ meta }) => meta.name));
  });

  test('a turn takes the dependencies along, and pays for them', () => {
    const { turns } = lineOf(200, { t0: { spec: after('t198', 't199') } });
    vi.advanceTimersByTime(500);
    expect(turns).toEqual(['t0', 't198', 't199', 't1']);
  });

  test('an awaited track goes first, at no cost', () => {
    const { turns } = lineOf(200, { t5: { spec: after('t199'), status: NOT_READY } });
    vi.advanceTimersByTime(125);
    expect(turns).toEqual(['t199', 't0']);
  });

  test('a track leaves it while a dependency is stuck', () => {
    const { records, tracks } = lineOf(200, {
      t0: { spec: after('t2') },
      t1: { spec: after('t3') },
      t3: { status: NOT_READY },
    });
    for (const track of tracks.slice(0, 2)) records.awaitDependencies(track);
    expect([records.isInLine('shop/t0'), records.isInLine('shop/t1')]).toEqual([true, false]);
  });
});

test('a commit that was passed with no record is not taken for a new one, whatever its time', () => {
  const [unrecorded, commit] = [new UnrecordedCommits(), { sha: NEW, time: 2 }];
  const later = atRest('app', { status: statusAt('c'.repeat(40)) });
  expect(isPlainlyNewer(unrecorded.addTo(later), commit, 1)).toBe(true);
  unrecorded.note(atRest('app'), commit);
  expect(isPlainlyNewer(unrecorded.addTo(later), commit, 1)).toBe(false);
});

test('a commit is not compared with itself for want of a record', () => {
  const [unrecorded, later] = [new UnrecordedCommits(), 'c'.repeat(40)];
  unrecorded.note(atRest('app'), { sha: NEW, time: 2 });
  const track = unrecorded.addTo(atRest('app'));
  expect([baseOfChanges(track, NEW), baseOfChanges(track, later)]).toEqual([undefined, NEW]);
});

describe('after a restart', () => {
  const url = 'https://example.com/org/repo.git';
  function at(name: string, revision: string, seconds: number, changes = {}) {
    const time = new Date(seconds * 1000).toISOString();
    const references = [
      { kind: 'Git', name: url, reference: changes.spec?.reference ?? 'main', revision, time },
    ];
    return atRest(name, merge({ status: { ...statusAt(revision), resolved: { references } } }, changes));
  }

  test.for([
    ['is ahead', at('first', NEW, 3), NEW],
    ['is behind', at('first', NEW, 0), undefined],
    ['is level', at('first', OLD, 1), undefined],
    ['is suspended', at('first', NEW, 3, { spec: { suspend: true } }), undefined],
    ['has another branch', at('first', NEW, 3, { spec: { reference: 'next' } }), undefined],
  ])('what is learnt from a track that %s', ([, other, expected]) => {
    expect(new RecordedTips([other]).aheadOf(at('app', OLD, 1))?.sha).toBe(expected);
  });

  test('a step back from the furthest commit seen is noticed, and that commit counts for nothing else', async () => {
    const [unrecorded, stored] = [new UnrecordedCommits(), at('app', OLD, 1)];
    const commit = { sha: 'c'.repeat(40), time: 2000 };
    unrecorded.noteSeen(stored, { sha: NEW, time: 3000 });
    unrecorded.noteSeen(stored, commit);
    const track = unrecorded.addTo(stored);
    const sources = { isBehind: (_, tip) => Promise.resolve(tip.sha === NEW) };
    const reason = await checkDirection(sources, track, [{ remote: { url }, reference: 'main', commit }]);
    expect(reason).toContain('went back from bbbbbbb to ccccccc');
    expect(baseOfChanges(track, commit.sha)).toBe(OLD);
    expect(unrecorded.addTo(at('app', NEW, 3)).seen).toBeUndefined();
  });
});
