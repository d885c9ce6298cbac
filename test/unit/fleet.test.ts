import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, expect, onTestFinished, test } from 'vitest';
import { kubeconfigIn, requireAllowedCluster } from '../../controllers/engine/apply/targets.ts';
import { holdsData } from '../../controllers/engine/model/lifetime/data.ts';
import { referenceTo } from '../../controllers/engine/model/model.ts';
import { requestOf } from '../../controllers/engine/model/requests.ts';
import { isAsSent, outgoingFor } from '../../controllers/engine/plan/fleet/outgoing.ts';
import { decideRemoteDeletion, whyNotOurs } from '../../controllers/engine/plan/fleet/ownership.ts';
import { mirroredStatus, staleStatus } from '../../controllers/engine/report/status/mirror.ts';
import { Inventory } from '../../controllers/engine/model/inventory.ts';
import { Pulse } from '../../controllers/remote/pulse.ts';
import { OldMirrors } from '../../controllers/shared/memory/old-mirrors.ts';
import { allowList } from '../../internal/sources/allowed.ts';
import { Client } from '../../internal/kube/client.ts';
import { Connection } from '../../internal/kube/connection/connection.ts';
import { conditionOf } from '../support/conditions.ts';
import { childrenOf, decide, rendering, trackNamed } from '../support/decisions.ts';
import { manifest, merge, secret } from '../support/manifests.ts';

const key = (name: string) => `faros.pusher.com/${name}`;
const annotated = (annotations) => ({
  metadata: {
    annotations: Object.fromEntries(Object.entries(annotations).map(([name, value]) => [key(name), value])),
  },
});
const onHub = (changes = {}) =>
  trackNamed(
    'app',
    merge({ ...annotated({ placement: 'hub/eu-id/eu' }), spec: { cluster: { secretName: 'eu' } } }, changes),
  );
const inTarget = (changes = {}, annotations = { hub: 'hub', 'hub-track': 'app' }) =>
  trackNamed('app', merge(merge(annotated(annotations), { metadata: { uid: 'there' } }), changes));

describe('a delete on the hub', () => {
  const connected = (changes) => ({
    state: 'connected',
    id: 'eu-id',
    hubId: 'hub',
    remote: inTarget(),
    ...changes,
  });
  /** Each with what a delete that the hub is sure of does. */
  const TARGETS = {
    'a cluster with the track': [connected({}), 'delete'],
    'a cluster that is deleting it': [
      connected({ remote: inTarget({ metadata: { deletionTimestamp: 'now' } }) }),
      'wait',
    ],
    'a cluster without it': [connected({ remote: undefined }), 'done'],
    'a cluster that has not answered yet': [{ state: 'connecting' }, 'wait'],
    'an unreachable cluster': [{ state: 'unreachable', isTransient: true }, 'wait'],
    'a refused login': [{ state: 'unreachable', isTransient: false }, 'wait'],
    'an unregistered cluster': [{ state: 'unregistered' }, 'leave'],
    'no cluster': [undefined, 'leave'],
    'another cluster with a track like it': [connected({ id: 'other' }), 'leave'],
    "another hub's track": [
      connected({ remote: inTarget({}, { hub: 'other', 'hub-track': 'app' }) }),
      'leave',
    ],
    'the track of a namesake on this hub': [
      connected({ remote: inTarget({}, { hub: 'hub', 'hub-track': 'old' }) }),
      'leave',
    ],
    "a track that is the cluster's own": [connected({ remote: inTarget({}, {}) }), 'leave'],
    'a track that this restored hub has not adopted': [connected({ hubId: 'new' }), 'leave'],
  };
  const DELETES = [
    { deletion: 'cascade', isDeleting: false, isSure: true },
    { deletion: 'cascade', isDeleting: true, isSure: true },
    { deletion: 'unknown', isDeleting: true, isSure: true },
    { deletion: 'unknown', isDeleting: false, isSure: false },
    { deletion: 'orphan', isDeleting: false, isSure: false },
    { deletion: 'orphan', isDeleting: true, isSure: false },
  ];

  test.for(Object.keys(TARGETS))('with %s', (name) => {
    const [target, whenSure] = TARGETS[name];
    for (const { deletion, isDeleting, isSure } of DELETES)
      for (const isSweptAlong of [false, true]) {
        const track = onHub({ status: { cluster: { name: 'eu', isDeleting } } });
        const { next } = decideRemoteDeletion({ track, deletion, isSweptAlong, target });
        expect(next, JSON.stringify({ deletion, isDeleting, isSweptAlong })).toBe(
          isSure && !isSweptAlong ? whenSure : 'leave',
        );
      }
  });
});

test.for([
  ['one that it sent', 'hub', inTarget({ spec: { subPath: 'old' } }), undefined],
  ['one that it sent before its restore', 'restored', inTarget(), undefined],
  ['one that its restored copy has adopted', 'hub', inTarget({}, { hub: 'restored' }), /another hub/],
  ['one of no hub with the same source', 'hub', inTarget({}, {}), undefined],
  ['one of no hub with another folder', 'hub', inTarget({ spec: { subPath: 'other' } }, {}), /other objects/],
  [
    'one that goes on to a third cluster',
    'hub',
    inTarget({ spec: { cluster: { secretName: 'us' } } }, {}),
    /not sent/,
  ],
  [
    'an inner track',
    'hub',
    inTarget({ metadata: { labels: { [key('managed-by')]: 'gittrack' } } }, {}),
    /declares/,
  ],
])('whether a hub may write %s', ([, hubId, remote, why]) => {
  expect(whyNotOurs(onHub(), remote, hubId)).toEqual(why && expect.stringMatching(why));
});

describe('what goes out', () => {
  const outgoing = (track, remote) =>
    outgoingFor({ track, remote, hubId: 'hub', account: 'account', told: {} });
  /** The track in the target after the write. */
  function sent(track, remote?) {
    const { spec, annotations } = outgoing(track, remote);
    return trackNamed('app', { metadata: { uid: 'there', annotations }, spec });
  }
  const changed = ({ meta, spec }, changes) => trackNamed('app', merge({ metadata: meta, spec }, changes));

  test('is sent once', () => {
    const track = onHub(
      annotated({ pin: 'abc (by ada)', 'changed-by': '1 (by ada)', 'reconcile-requested-at': 'now' }),
    );
    const remote = sent(track);
    expect(isAsSent(remote, outgoing(track, remote))).toBe(true);
    expect(remote.spec).toMatchObject({ notify: [] });
    expect(remote.spec.cluster).toBeUndefined();
  });

  test("names the person only with the hub's account, and only for what that account did", () => {
    const remote = sent(onHub(annotated({ 'approve-sync': 'id (by ada (by eve) &pin.for=x)' })));
    expect(remote.meta.annotations[key('approve-sync')]).toBe('id');
    expect(requestOf(remote, 'approveSync').user).toBe('ada (by eve) &pin.for=x through account');
    expect(requestOf(changed(remote, annotated({ 'approve-sync': 'id (by bob)' })), 'approveSync').user).toBe(
      'bob',
    );
    expect(
      requestOf(changed(remote, annotated({ 'approve-sync': 'other' })), 'approveSync').user,
    ).toBeUndefined();
    const relayed = remote.meta.annotations[key('relayed')].replace('(by account)', '(by eve)');
    expect(requestOf(changed(remote, annotated({ relayed })), 'approveSync').user).toMatch(/ through eve$/);
  });

  test('forces no sync and runs no delete hook in a cluster that gets the track later', () => {
    const track = onHub(
      annotated({ 'reconcile-requested-at': 'now (forced by ada)', 'run-delete-hooks': 'app/now' }),
    );
    const { annotations } = sent(track, sent(track)).meta;
    expect([annotations[key('reconcile-requested-at')], annotations[key('run-delete-hooks')]]).toEqual([
      'now',
      undefined,
    ]);
    expect(sent(track, sent(onHub())).meta.annotations).toMatchObject({
      [key('reconcile-requested-at')]: 'now (forced by account)',
      [key('run-delete-hooks')]: 'there/now',
    });
  });

  test("ends the hub's own pin and suspension, and not those that were made in the target", () => {
    const hold = merge(annotated({ pin: 'abc' }), { spec: { suspend: true } });
    const stateOf = ({ meta, spec }) => [meta.annotations[key('pin')], spec.suspend];
    expect(stateOf(sent(onHub(), sent(onHub(hold))))).toEqual([undefined, undefined]);
    expect(stateOf(sent(onHub(), changed(sent(onHub()), hold)))).toEqual(['abc', true]);
    expect(sent(onHub(hold), changed(sent(onHub(hold)), { spec: { suspend: false } })).spec.suspend).toBe(
      true,
    );
  });
});

describe('the mirrored status', () => {
  const at = (seconds: number) => new Date(Date.UTC(2030, 0, 1, 0, 0, seconds));
  const conditions = ['Ready', 'Healthy'].map((type) => ({ type, status: 'True', message: 'fine' }));
  const mirror = (track, generation, observedGeneration, now = at(0)) =>
    mirroredStatus({
      track,
      clusterId: 'eu-id',
      now,
      remote: inTarget({ metadata: { generation }, status: { observedGeneration, conditions } }),
    });

  test.for([
    { there: [9, 9], stored: 2, expected: 3 },
    { there: [3, 3], stored: undefined, expected: 3 },
    { there: [4, 3], stored: 2, expected: 2 },
    { there: [4, 3], stored: 3, expected: 2 },
  ])(
    "is about the hub's generation 3 only if it is about the target's: %j",
    ({ there, stored, expected }) => {
      const track = onHub({ metadata: { generation: 3 }, status: { observedGeneration: stored } });
      expect(mirror(track, ...there).observedGeneration).toBe(expected);
    },
  );

  test('stays as it is at rest, is stale at once in an outage, and stalls only when that lasts', () => {
    const status = mirror(onHub(), 1, 1);
    expect(mirror(onHub({ status }), 1, 1, at(50))).toEqual(status);
    const outage = { state: 'unreachable', message: 'no route', isTransient: true, lastContact: at(100) };
    const stale = staleStatus(onHub({ status }), outage, at(101));
    const flags = (status) =>
      ['Ready', 'Healthy', 'Stalled'].map((type) => conditionOf({ status }, type).status);
    expect([stale.cluster.staleSince, ...flags(stale)]).toEqual([
      '2030-01-01T00:01:40Z',
      'False',
      'Unknown',
      'False',
    ]);
    expect(staleStatus(onHub({ status: stale }), outage, at(120))).toEqual(stale);
    const lasting = staleStatus(onHub({ status: stale }), { ...outage, lastContact: undefined }, at(131));
    expect(flags(lasting)).toEqual(['False', 'Unknown', 'True']);
    expect(lasting.unresolvedFailures).toMatchObject([{ stage: 'Cluster' }]);
    expect(mirror(onHub({ status: lasting }), 1, 1).unresolvedFailures).toBeUndefined();
  });
});

test.for([
  ['with no Lease', [{}, {}], false],
  ['that renews', [{ 'gittrack-system': 0 }, { 'gittrack-system': 60 }], false],
  ['that has stopped', [{ 'gittrack-system': 0 }, { 'gittrack-system': 0 }], true],
  ['that had stopped before the first look', [{}, { 'gittrack-system': -500 }], true],
  ['whose clock is behind', [{ 'gittrack-system': -500 }, { 'gittrack-system': -440 }], false],
  ['whose clock was ahead', [{ 'gittrack-system': 500 }, { 'gittrack-system': 500 }], true],
  ['that has stopped in another namespace', [{ tools: 0 }, { tools: 0 }], true],
  ["that has stopped while another tenant's runs", [{}, { 'gittrack-system': 0, blog: 60 }], true],
  ["that serves only the track's namespace", [{}, { 'gittrack-system': 0, shop: 60 }], false],
])('a minute later, a controller %s', ([, looks, isSilent]) => {
  const pulse = new Pulse('shop');
  const [, silence] = looks.map((renewals, index) => {
    const leases = Object.entries(renewals).map(([namespace, seconds]) => ({
      metadata: { namespace, name: 'gittrack', uid: namespace },
      spec: { renewTime: new Date(1e12 + seconds * 1000).toISOString() },
    }));
    return pulse.silenceIn(leases, 1e12 + index * 60_000);
  });
  expect(silence !== undefined).toBe(isSilent);
});

test.for([
  [{ follow: { tracks: [{ name: 'app' }] } }, true],
  [{ dependsOn: [{ name: 'app' }] }, true],
  [{ follow: { tracks: [{ name: 'other' }] } }, false],
  [{}, false],
])('after a start, %j waits for a mirrored status to be renewed: %s', ([spec, waits]) => {
  const [inventory, track] = [new Inventory(['GitTrack']), trackNamed('next', { spec })];
  const upstream = onHub({ status: { cluster: { name: 'eu' } } });
  for (const one of [upstream, track]) inventory.replaceTrack(undefined, one);
  const old = new OldMirrors(inventory, {});
  expect(old.bearOn(track)).toBe(waits);
  old.forget(upstream.key);
  expect(old.bearOn(track)).toBe(false);
});

describe("a cluster's Secret", () => {
  const kubeconfig = (cluster = {}, user = { token: 'hidden-token' }) =>
    JSON.stringify({
      clusters: [{ name: 'c', cluster: { server: 'https://127.0.0.1:1', ...cluster } }],
      users: [{ name: 'u', user }],
      contexts: [{ name: 'x', context: { cluster: 'c', user: 'u' } }],
      'current-context': 'x',
    });
  const logins = { forCluster: async (...asked) => ({ value: JSON.stringify(asked), expires: 0 }) };
  const load = (data, labels = { [key('cluster')]: '' }, name = 'eu') =>
    kubeconfigIn(secret({ namespace: 'shop', name, labels }, data), logins);
  const cloud = { provider: 'AWS', serviceAccountName: 'hub', clusterName: 'eu-1' };

  test.for([
    [{ kubeconfig: kubeconfig({}, { exec: { command: 'program' } }) }, /has exec, and may run no program/],
    [{ kubeconfig: kubeconfig({}, { 'auth-provider': { name: 'gcp' } }) }, /may run no program/],
    [{ kubeconfig: kubeconfig({}, { tokenFile: 'token' }) }, /has tokenFile, and may read no file/],
    [{ kubeconfig: kubeconfig({}, { 'token-file': 'token' }) }, /may read no file/],
    [
      { kubeconfig: kubeconfig({}, { 'client-certificate': 'a', 'client-key-data': 'YQ==' }) },
      /may read no file/,
    ],
    [
      { kubeconfig: kubeconfig({}, { 'client-certificate-data': 'YQ==', 'client-key': 'b' }) },
      /may read no file/,
    ],
    [{ kubeconfig: kubeconfig({ 'certificate-authority': 'ca' }) }, /may read no file/],
    [{ kubeconfig: kubeconfig({ server: 'http://127.0.0.1:1' }) }, /without TLS/],
    [
      { kubeconfig: 'token: "hidden-token' },
      /^Cannot read the kubeconfig in the Secret shop\/eu \(bad YAML at line \d+\): fix it.$/,
    ],
    [{ value: kubeconfig() }, /has no key kubeconfig/],
    [{ kubeconfig: kubeconfig(), ...cloud, provider: 'aws' }, /unknown provider/],
    [{ kubeconfig: kubeconfig(), provider: 'GCP' }, /no serviceAccountName/],
    [{ kubeconfig: kubeconfig({ 'proxy-url': 'http://127.0.0.1:2' }), ...cloud }, /may not have proxy-url/],
    [{ kubeconfig: kubeconfig({ 'insecure-skip-tls-verify': true }), ...cloud }, /may not have insecure/],
  ])('is refused, case %#', ([data, message]) => {
    expect(() => load(data)).toThrow(message);
  });

  test.for([
    [{}, undefined],
    [{ server: 'https://127.0.0.1:2' }, /--allowed-clusters does not allow 127.0.0.1:2/],
    [{ 'proxy-url': 'http://127.0.0.1:3' }, /does not allow 127.0.0.1:3/],
    [{ 'proxy-url': 'socks5://127.0.0.1:3' }, /does not allow 127.0.0.1:3/],
  ])('leads only where the operator allows: %j', ([cluster, refusal]) => {
    const check = () =>
      requireAllowedCluster(load({ kubeconfig: kubeconfig(cluster) }), allowList(['https://127.0.0.1:1']));
    if (refusal) expect(check).toThrow(refusal);
    else expect(check).not.toThrow();
  });

  test.for([
    [{ kind: 'Status', message: 'for all to read' }, 'for all to read'],
    [{ message: 'private' }, 'the API server answered 403'],
  ])('gets the words of no server but an API server: %j', async ([body, message]) => {
    const server = createServer((_, response) => response.writeHead(403).end(JSON.stringify(body)));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const url = new URL(`http://127.0.0.1:${server.address().port}`);
    const connection = new Connection({
      ...load({ kubeconfig: kubeconfig() }),
      server: url,
      proxy: undefined,
    });
    onTestFinished(() => [connection, server].forEach((one) => one.close()));
    const client = new Client(connection, { userAgent: 'test' }).forCluster(
      connection,
      new AbortController().signal,
    );
    await expect(client.send({ method: 'GET', path: '/api' })).rejects.toThrow(message);
  });

  test("needs the label, unless it is Cluster API's kubeconfig", () => {
    const labels = { 'cluster.x-k8s.io/cluster-name': 'eu' };
    expect(load({ value: kubeconfig() }, labels, 'eu-kubeconfig').user.token).toBe('hidden-token');
    expect(() => load({ value: kubeconfig() }, labels, 'eu-ca')).toThrow(/registers no cluster/);
    expect(() => load({ kubeconfig: kubeconfig() }, {})).toThrow(/registers no cluster/);
  });

  test("logs in with the cloud identity of an account in the Secret's namespace", async () => {
    const connection = new Connection(load({ kubeconfig: kubeconfig(), ...cloud }));
    const { authorization } = await connection.access();
    connection.close();
    expect(JSON.parse(authorization.replace('Bearer ', ''))).toEqual([
      { provider: 'AWS', account: { namespace: 'shop', name: 'hub' } },
      { server: 'https://127.0.0.1:1/', name: 'eu-1' },
    ]);
  });
});

describe("a root's prune of a track in another cluster", () => {
  const declared = (name: string, secretName: string) =>
    manifest(
      'GitTrack',
      { namespace: 'shop', name },
      { spec: { repository: 'https://example.com/other.git', reference: 'main', cluster: { secretName } } },
    );
  const generate = { clusters: {}, template: {} };
  const always = { prune: 'Always' };

  test.for([
    ['by default', {}, {}, 'it deletes 2 objects in eu'],
    ['with its data', {}, { spec: always }, 'it deletes 2 objects in eu, and any data among them'],
    ['that was never sent', {}, annotated({ placement: '' }), undefined],
    ['under prune: Always', always, {}, undefined],
    ['that never prunes', always, { spec: { prune: 'Never' } }, /prune: Never/],
    ['that is suspended', always, { spec: { suspend: true } }, /is suspended/],
    [
      'that is out of reach',
      always,
      { status: { cluster: { name: 'eu', staleSince: 'then' } } },
      /cannot be counted/,
    ],
    ["that is not a generator's last there", { ...always, generate }, {}, undefined],
    [
      "that is a generator's last there",
      { ...always, generate },
      { spec: { cluster: { secretName: 'us' } } },
      /no track for us any more/,
    ],
  ])('%s', async ([, spec, changes, danger]) => {
    const root = trackNamed('root', { spec });
    const [dropped, stays] = childrenOf(root, [declared('app', 'eu'), declared('stays', 'eu')]);
    const owned = { metadata: { ownerReferences: [referenceTo(dropped)] }, status: { objectsApplied: 2 } };
    const { brake } = await decide({
      track: root,
      files: rendering([declared('stays', 'eu')]),
      children: [dropped, stays],
      others: [[onHub(merge(owned, changes)), rendering([])]],
    });
    expect(brake.danger).toEqual(danger instanceof RegExp ? expect.stringMatching(danger) : danger);
  });
});

test.for([
  [{ cluster: { secretName: 'eu' }, prune: 'Always' }, true],
  [{ cluster: { secretName: 'eu' } }, false],
  [{ prune: 'Always' }, false],
])('an inner track with %j counts as data, which no cascade of its root reaches: %s', ([spec, expected]) => {
  const [child] = childrenOf(trackNamed('root'), [
    manifest('GitTrack', { namespace: 'shop', name: 'app' }, { spec }),
  ]);
  expect(holdsData(child)).toBe(expected);
});
