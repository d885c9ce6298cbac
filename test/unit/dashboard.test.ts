import { describe, expect, test } from 'vitest';
import { layOut } from '../../cmd/ui/page/parts/graph-layout.ts';
import { toWire } from '../../cmd/ui/server/wire.ts';
import { readTrack } from '../../controllers/engine/model/model.ts';
import { phasesOf } from '../../controllers/engine/report/views/phases.ts';
import { decisionsOf, displayStateOf } from '../../controllers/engine/report/views/display-state.ts';

test.for([
  ['https://token@example.com/a', 'https://(hidden)@example.com/a'],
  ['at "postgres://app:hunter2@db/app"\n', 'at "postgres://(hidden)@db/app"\n'],
  ['https://app:hunter@2@example.com/a', 'https://(hidden)@example.com/a'],
  ['ssh://git:hunter2@example.com/a', 'ssh://(hidden)@example.com/a'],
  ['ssh://git@example.com/a', 'ssh://git@example.com/a'],
  ['oci://example.com:5000/a@sha256:0', 'oci://example.com:5000/a@sha256:0'],
  ['https://example.com\nteam@example.com', 'https://example.com\nteam@example.com'],
  ['a\\\u202eb', 'a\\\\u202eb'],
])('the page gets %j as %j', ([text, sent]) => expect(JSON.parse(toWire({ text }))).toEqual({ text: sent }));

test('dependencies are drawn whatever their names, and with cycles and edges that skip a column', () => {
  const ids = ['constructor', '12', 'a/b', 'self'];
  const pairs = ['constructor 12', '12 a/b', 'constructor a/b', 'a/b 12', 'self self'];
  const edges = pairs.map((pair) => pair.split(' ')).map(([from, to]) => ({ from, to }));
  const { places, paths } = layOut(ids, edges, false);
  expect(new Set([...places.values()].map(({ x, y }) => `${x},${y}`)).size).toBe(4);
  expect(paths).toEqual(pairs.map(() => expect.stringMatching(/^M[-\d. Ch]+$/)));
});

/** A condition is `status reason message`. */
function track(conditions, status = {}, spec = {}) {
  const all = {
    FilesFetched: 'True',
    FilesParsed: 'True',
    ChildrenUpToDate: 'True',
    ChildrenGarbageCollected: 'True',
    ...conditions,
  };
  return readTrack({
    metadata: { name: 'app', namespace: 'shop', generation: 1 },
    spec: { repository: 'https://example.com/a', reference: 'main', ...spec },
    status: {
      observedGeneration: 1,
      conditions: Object.entries(all).map(([type, text]) => {
        const [status, reason, ...words] = text.split(' ');
        return { type, status, reason, message: words.join(' ') };
      }),
      ...status,
    },
  });
}

describe('the phases of a sync', () => {
  const leaf = (wave, health = 'Healthy', sync = 'InSync') => ({
    kind: 'Job',
    name: 'a',
    wave,
    sync: { state: sync },
    health: { state: health },
  });
  const hooks = (...states) => ({
    hookRun: {
      ...{ id: '', finished: false, event: 'Upgrade', source: '', digest: '', objectsDigest: '' },
      hooks: ['PreSync', 'PostSync', 'SyncFail'].map((phase, index) => ({
        name: 'a',
        phase,
        state: states[index],
      })),
    },
  });
  const held = {
    ChildrenUpToDate: 'Unknown StatusUnknown Not applying yet',
    ChildrenGarbageCollected: 'Unknown',
  };
  const firstSync = { followsHealth: true, objectsDiscovered: 3, objectsApplied: 1 };
  const unknown = {
    FilesParsed: 'Unknown',
    ChildrenUpToDate: 'Unknown',
    ChildrenGarbageCollected: 'Unknown',
  };

  test.for([
    [
      'a failed fetch',
      track({ ...unknown, FilesFetched: 'False Error no' }),
      [],
      'Fetch Failed, Render Not begun, Apply Not begun, Prune Not begun',
    ],
    [
      'a dependency',
      track({ ...unknown, Ready: 'False DependencyNotReady no' }),
      [leaf(0)],
      'Dependencies Blocked, Render Not begun, Apply Not begun, Prune Not begun',
    ],
    ['a refused object', track({}), [leaf(0, 'Missing', 'Failed')], 'Apply Failed'],
    [
      'a failed hook',
      track(held, hooks('Failed', 'Pending', 'Running')),
      [leaf(0)],
      'PreSync hooks Failed, Apply Not begun, PostSync hooks Not begun, Prune Not begun, SyncFail hooks Running',
    ],
    [
      'a first wave',
      track(held, firstSync),
      [leaf(-1, 'Failed')],
      'Wave -1 Failed, Later waves Not begun, Prune Not begun',
    ],
    [
      'a middle wave',
      track(held),
      [leaf(10), leaf(2, 'Progressing'), leaf(1)],
      'Wave 2 Running, Wave 10 Not begun, Prune Not begun',
    ],
    ['a wave that broke after the sync', track({}), [leaf(0, 'Failed'), leaf(1)], ''],
    [
      'health',
      track({ Healthy: 'False WaitingForHealth no' }, {}, { wait: true }),
      [leaf(0)],
      'Health Running',
    ],
  ])('what is not done with %s', ([, live, leaves, open]) => {
    const phases = phasesOf(live, leaves).filter(({ state }) => state !== 'Done');
    expect(phases.map(({ name, state }) => `${name} ${state}`).join(', ')).toBe(open);
  });
});

test('a track that has rolled itself back waits for a person, and one that fails besides is Failed', () => {
  const failed = { revision: 'b'.repeat(40), fingerprint: '', lastSeen: { revision: '' } };
  const rollback = { id: '1', failed, reason: 'a hook failed', to: { revision: 'a'.repeat(40) } };
  const withReady = (Ready) => track({ Ready, Stalled: 'True' }, { rollback }, { rollback: 'OnFailure' });
  const [back, broken] = [
    withReady('False RolledBack Back. Push a fix'),
    withReady('False ErrorFetchingFiles no'),
  ];
  expect([displayStateOf(back), displayStateOf(broken)]).toEqual(['Waiting', 'Failed']);
  expect(decisionsOf(broken)).toEqual([
    {
      title: 'Rolled back',
      text: 'Back at aaaaaaa, because bbbbbbb failed: a hook failed',
      action: 'resume',
    },
  ]);
});
