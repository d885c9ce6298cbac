// What is news in a status, and what becomes one message.
import { describe, expect, test } from 'vitest';
import { readTrack } from '../../controllers/engine/model/model.ts';
import { commitStatusOf } from '../../controllers/engine/report/notify/commit-statuses.ts';
import { groupNotices, Outages } from '../../controllers/engine/report/notify/grouping.ts';
import { messageOfGroup } from '../../controllers/engine/report/notify/message.ts';
import { noticesOf } from '../../controllers/engine/report/notify/notices.ts';
import { receiversOf } from '../../controllers/engine/report/notify/receivers.ts';
import { withUnresolvedFailures } from '../../controllers/engine/report/status/unresolved.ts';
import { GitHosts } from '../../controllers/manager/notify/git-hosts.ts';
import { startReceiver } from '../support/receivers.ts';

const [A, B] = ['a', 'b'].map((letter) => letter.repeat(40));
const change = (revision: string, state: string, fingerprint = `${revision}/${revision}`) => ({
  latestChange: { revision, subject: 'Change it', author: 'Ada', fingerprint, state },
});
const conditions = (reason: string, isStalled: boolean, message = reason, fetched = {}) => ({
  conditions: [
    { type: 'Ready', status: reason === 'Synced' ? 'True' : 'False', reason, message },
    { type: 'Stalled', status: isStalled ? 'True' : 'False', reason, message },
    { type: 'FilesFetched', status: 'True', ...fetched },
  ],
});
const [ready, busy] = [conditions('Synced', false), conditions('Progressing', false)];
const failed = (reason: string, message?: string) => conditions(reason, true, message);
const pendingSync = (waitsFor: string, id = '1') => ({
  pendingSync: { id, waitsFor, revision: B, subject: '', author: '', summary: '1 change', changes: ['a'] },
});
const HEALTHY = { ...ready, ...change(A, 'Healthy'), revision: A };

function trackWith(status, name = 'web', spec = {}) {
  return readTrack({
    metadata: { name, namespace: 'shop', uid: name, generation: 1, resourceVersion: '1' },
    spec: { repository: `https://git.example.com/org/${name}`, reference: 'main', ...spec },
    status: { observedGeneration: 1, ...status },
  });
}

/** Each status after the first is written over the one before. Returns the pairs. */
function writes(first, changes, name?) {
  let track = trackWith(first, name);
  return changes.map((fields) => {
    const before = track;
    track = trackWith(withUnresolvedFailures({ ...before.status, ...fields }), name);
    return [before, track];
  });
}
const noticesIn = (pairs) => pairs.flatMap(([before, track]) => noticesOf(before, track));

test.for([
  [
    'a good change',
    HEALTHY,
    [{ ...busy, ...change(B, 'Progressing') }, { ...ready, ...change(B, 'Healthy') }, { revision: 'c' }],
    ['Success Synced'],
  ],
  [
    'a rollout that keeps failing in other words',
    HEALTHY,
    [
      { ...failed('Unhealthy'), ...change(B, 'Failed') },
      busy,
      failed('HealthTimeout'),
      change(B, 'Failed', `comment/${B}`),
    ],
    ['Failure Unhealthy'],
  ],
  [
    'a fix that fails too',
    { ...HEALTHY, ...change('0', 'Healthy') },
    [{ ...failed('Unhealthy'), ...change(A, 'Failed') }, change(B, 'Failed')],
    ['Failure Unhealthy', 'Failure Unhealthy'],
  ],
  [
    'a failure that an outage hides for a while',
    HEALTHY,
    [
      failed('Unhealthy'),
      failed('ErrorFetchingFiles'),
      failed('Unhealthy'),
      busy,
      ready,
      failed('Unhealthy'),
    ],
    ['Failure Unhealthy', 'Failure ErrorFetchingFiles', 'Recovery Synced', 'Failure Unhealthy'],
  ],
  [
    'a fix that waits at each gate',
    HEALTHY,
    [failed('Unhealthy'), { ...change(B, 'Pending'), ...pendingSync('Approval') }, {}, pendingSync('Window')],
    ['Failure Unhealthy', 'Hold AwaitingApproval', 'Hold OutsideWindow'],
  ],
  [
    'a refusal by validation',
    HEALTHY,
    [{ ...failed('ValidationFailed'), ...pendingSync('Validation') }],
    ['Hold ValidationFailed'],
  ],
  [
    'a pin',
    HEALTHY,
    [{ ...conditions('Pinned', false), pinnedTo: `${B} key` }, {}, { ...ready, pinnedTo: undefined }],
    ['Rollback Pinned', 'Recovery Synced'],
  ],
  ['an upgrade of a Ready track', { ...ready, revision: A }, [change(A, 'Healthy')], []],
  ['an upgrade of a failed track', { ...failed('Unhealthy'), revision: A }, [change(A, 'Failed'), {}], []],
])('the news of %s', ([, first, changes, expected]) =>
  expect(noticesIn(writes(first, changes)).map(({ event, reason }) => `${event} ${reason}`)).toEqual(
    expected,
  ),
);

const prune = { pendingPrune: { id: '1', count: 1, total: 2, reason: 'it is large', objects: ['a'] } };
test.for([
  ['an upgrade', { ...ready, revision: A }, [change(A, 'Healthy')], []],
  ['a chart', {}, [{ ...ready, ...change('1.0.0@sha256:abc', 'Healthy') }], []],
  [
    'a failure in other words',
    HEALTHY,
    [{ ...failed('Unhealthy', 'one'), ...change(B, 'Failed') }, failed('Unhealthy', 'two')],
    ['one'],
  ],
  [
    'a change that passes each gate',
    HEALTHY,
    [
      { ...change(B, 'Pending'), ...pendingSync('Approval') },
      pendingSync('Window'),
      { ...change(B, 'Healthy'), ...prune },
      { pendingPrune: undefined },
    ],
    [
      'Waiting for approval',
      'Waiting for a window',
      'Deployed, but a deletion waits for approval',
      'Deployed',
    ],
  ],
  [
    'a change with an object of another namespace',
    HEALTHY,
    [{ ...change(B, 'Healthy'), objectsIgnored: 1 }],
    ['Deployed, with 1 object ignored'],
  ],
])('the commit statuses of %s', ([, first, changes, expected]) =>
  expect(
    writes(first, changes).flatMap(([before, track]) => commitStatusOf(before, track)?.description ?? []),
  ).toEqual(expected),
);

test("GitLab's job ends where it began, though the reference has changed since", async () => {
  const [host, parcels] = [await startReceiver(), []];
  const receiversOf = () => [{ type: 'GitLab', secret: { name: 'own' } }];
  const gitHosts = new GitHosts({}, { receiversOf, add: (parcel) => parcels.push(parcel) });
  const tracks = [
    ['main', change(A, 'Healthy')],
    ['main', change(B, 'Progressing')],
    ['release', change(B, 'Healthy')],
    ['release', change(A, 'Progressing')],
  ].map(([reference, latest]) =>
    trackWith({ ...HEALTHY, ...latest }, 'web', { repository: `${host.url}/org/web`, reference }),
  );
  tracks.slice(1).forEach((track, index) => gitHosts.onStatus(tracks[index], track));
  for (const { send } of parcels)
    await send({ access: { token: 't' }, signal: new AbortController().signal });
  expect(host.requests.map(({ body }) => `${body.state} ${body.ref}`)).toEqual([
    'running main',
    'success main',
    'running release',
  ]);
});

test.for([
  [undefined, 'Slack default, GitHub default'],
  [[], ''],
  [[{ type: 'Teams', secretName: 'own' }], 'Teams own, GitHub default'],
  [[{ type: 'Gitea', secretName: 'own' }], 'Gitea own, Slack default'],
])('a track with the receivers %j tells: %s', ([notify, expected]) => {
  const defaults = ['Slack', 'GitHub'].map((type) => ({ type, secret: { name: 'default' } }));
  const receivers = receiversOf(trackWith({}, 'web', { notify }), defaults);
  expect(receivers.map(({ type, secret }) => `${type} ${secret.name}`).join(', ')).toBe(expected);
});

describe('one cause', () => {
  const everything = () => true;
  const names = Array.from({ length: 300 }, (_, index) => `app-${index}`);
  function outageOf(name: string, fault = 'cannot reach the server', first = HEALTHY) {
    const message = `cannot fetch https://git.example.com/org/${name}: ${fault}`;
    return noticesIn(
      writes(
        first,
        [conditions('ErrorFetchingFiles', true, message, { status: 'False', message }), ready],
        name,
      ),
    );
  }

  test('behind 300 tracks is one short message', () => {
    const notices = names.flatMap((name) =>
      noticesIn(
        writes(HEALTHY, [{ ...failed('Unhealthy', name.repeat(200)), ...change(B, 'Failed') }], name),
      ),
    );
    const groups = groupNotices(notices, everything);
    expect(groups).toHaveLength(1);
    const { title, facts, commands, payload } = messageOfGroup(groups[0], undefined, '');
    expect([title, payload.tracks.length, commands.length, commands.at(-1)]).toEqual([
      'Failed: 300 tracks',
      300,
      6,
      'gittrack status -A',
    ]);
    expect(facts.map(({ name }) => name)).toEqual(['Tracks', 'Commit', 'Author', 'Cause', 'Cause', 'Cause']);
    expect(facts.filter(({ value }) => value.length > 600)).toEqual([]);
  });

  test('is told by the first track to poll, and another cause or a later time is told again', () => {
    const outages = new Outages();
    const isTold = (notice, seconds: number) =>
      outages.admit('channel', groupNotices([notice], everything)[0], seconds * 1000);
    expect(names.filter((name, index) => isTold(outageOf(name)[0], index / 10))).toEqual(['app-0']);
    expect(isTold(outageOf('other', 'no such repository')[0], 31)).toBe(true);
    expect(isTold(outageOf('new', undefined, {})[0], 32)).toBe(true);
    expect(names.filter((name, index) => isTold(outageOf(name)[1], 40 + index / 10))).toEqual(['app-0']);
    expect([
      isTold(outageOf('x')[0], 80),
      isTold(outageOf('y')[0], 90),
      isTold(outageOf('z')[0], 400),
    ]).toEqual([true, false, true]);
  });

  test('names the tracks that suffer from it, which get no message of their own, also when they come later', () => {
    const [db, root] = ['db', 'root'].flatMap((name) =>
      noticesIn(writes(HEALTHY, [failed('HookFailed')], name)),
    );
    const echo = { ...root, behind: [{ track: db.track, event: 'Failure' }] };
    expect(groupNotices([db, echo], everything)).toEqual([{ notices: [db], affected: [root.track] }]);
    expect(groupNotices([echo], everything)).toEqual([]);
  });

  test('leaves the channel with the latest state of each track', () => {
    const notices = [
      ...noticesIn(
        writes(
          { ...HEALTHY, unresolvedFailures: [{ stage: 'Apply', id: '' }] },
          [ready, failed('Unhealthy')],
          'a',
        ),
      ),
      ...noticesIn(writes(HEALTHY, [failed('HookFailed'), ready], 'b')),
    ];
    expect(
      groupNotices(notices, everything).map(({ notices }) =>
        notices.map(({ event, track }) => `${event} ${track.meta.name}`).join(),
      ),
    ).toEqual(['Failure a', 'Failure b', 'Recovery b']);
  });
});
