import { expect, test } from 'vitest';
import { layOut } from '../../cmd/ui/page/parts/graph-layout.ts';
import { rootCausesIn } from '../../cmd/ui/server/views/dependencies.ts';
import { toWire } from '../../cmd/ui/server/wire.ts';
import { readTrack } from '../../controllers/engine/model/model.ts';

import { decisionsOf, displayStateOf } from '../../controllers/engine/report/views/display-state.ts';
import { describeDrift, driftOf } from '../../controllers/engine/model/resource/drift.ts';
import { afterReason, firstFew } from '../../internal/text.ts';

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

test('no word is said twice', () => {
  expect(firstFew(['a', 'b', 'c', 'd'], 3, ', and ')).toBe('a, and b, and c, and 1 more');
  expect(afterReason('RolledBack', 'Rolled back to aaaaaaa')).toBe('RolledBack to aaaaaaa');
  expect(afterReason('PruneHeld', 'Holding it')).toBe('PruneHeld: Holding it');
});

test('a field that was removed is not credited to whoever changed another', () => {
  const managedFields = [{ manager: 'editor', operation: 'Update', fieldsV1: { 'f:data': { 'f:a': {} } } }];
  const live = { metadata: { managedFields }, data: { a: '1' } };
  const told = (...fields) => describeDrift(driftOf(live, fields, new Date()));
  expect([told('/data/a'), told('/data/a', '/data/b')]).toEqual([
    'a change to /data/a by editor',
    'a change to /data/a by editor, and to /data/b',
  ]);
});

test.for([
  [true, { key: 'other/base', ref: undefined }],
  [false, { key: 'other/base', ref: { context: 'one', namespace: 'other', name: 'base' } }],
])('a dependency that is not listed is missing only if it would be listed (%s)', ([isListed, cause]) => {
  const blocked = track(
    { Ready: 'False DependencyNotReady blocked' },
    {},
    { dependsOn: [{ namespace: 'other', name: 'base' }] },
  );
  const root = {
    ...blocked,
    kind: 'ClusterGitTrack',
    key: 'app',
    meta: { ...blocked.meta, namespace: undefined },
  };
  const visible = { tracks: [root], hasClusterTracks: true, namespaces: isListed ? undefined : ['shop'] };
  expect(rootCausesIn({ name: 'one' }, visible)(root)).toEqual(cause);
});
