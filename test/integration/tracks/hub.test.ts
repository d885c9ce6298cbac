// A hub and two targets. The hub has only the rights of HUB_RULES there, and it and `eu` enforce the admission policies.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { CONTROLLER_LABELS } from '../../../api/v1alpha1/installation.ts';
import { untilEstablished } from '../../../hack/control-plane/crds.ts';
import { createNamespaceIn, linkTo, register } from '../../support/fleet.ts';
import {
  conditionOf,
  configMap,
  eventually,
  filesOf,
  gitTrack,
  isWrite,
  manifest,
  ref,
  secret,
  service,
  useCluster,
  USERS,
} from '../../support/index.ts';
import { createPerson, installPolicies, mayUse } from '../../support/people.ts';
import { startReceiver } from '../../support/receivers.ts';
import { builtRelease, RELEASES, startRelease } from '../../support/releases.ts';

const BUILD_TIMEOUT_MS = 600_000;
const HUB = 'faros.pusher.com/hub';
const REVISION_AWAITED = 'faros.pusher.com/revision-awaited';
const PLACEMENT = 'faros.pusher.com/placement';

const [hub, eu, us] = [useCluster(), useCluster(), useCluster({ crds: 'none' })];
const allLinks = [];
let controller;

beforeAll(async () => {
  await Promise.all([hub, eu].map(installPolicies));
  [controller] = await Promise.all([hub, eu].map((cluster) => cluster.startController()));
}, 180_000);
afterAll(() => allLinks.forEach((link) => link.close()));

/** A namespace in all three, a repository, and both targets registered through lines that no other story uses. */
async function createScene(files = filesOf([configMap('web')])) {
  const [namespace, repository, toEu, toUs] = await Promise.all([
    createNamespaceIn(hub, eu, us),
    hub.createRepository(files),
    linkTo(eu),
    linkTo(us),
  ]);
  const links = { eu: toEu, us: toUs };
  allLinks.push(toEu, toUs);
  await Promise.all(['eu', 'us'].map((name) => register(hub, namespace, name, links[name])));
  return {
    namespace,
    repository,
    links,
    track: (secretName, fields = {}) =>
      hub.createTrack({
        namespace,
        repository,
        interval: '1s',
        cluster: secretName && { secretName },
        ...fields,
      }),
    named: (name, kind = 'ConfigMap') => ref(kind, namespace, name),
    gittrack: (...args) => hub.runGittrack([...args, '-n', namespace]),
  };
}

/** The same track in another cluster, where its UID and generation differ. */
const there = ({ kind, metadata }) => ref(kind, metadata.namespace, metadata.name);

const idOf = async ({ client }) =>
  (await client.get(ref('Namespace', undefined, 'kube-system'))).metadata.uid;
const notReady = (track, reason, message = /./) =>
  hub.waitCondition(track, 'Ready', { status: 'False', reason, message });
const valueIn = async (cluster, object) => (await cluster.client.get(object)).data.key;
const web = (key) => filesOf([configMap('web', { key })]);
const logged = (namespace, text) =>
  eventually(() => controller.lines.some((line) => line.includes(namespace) && line.includes(text)));

describe('with a target that runs 0.2.0', () => {
  let old;
  beforeAll(async () => {
    const { program, crds } = await builtRelease(RELEASES.find(({ version }) => version === '0.2.0').commit);
    await us.kubectl(['apply', '--server-side', '-f', crds]);
    await untilEstablished(us, ['-f', crds]);
    old = await startRelease(us, program);
    return () => old.stop();
  }, BUILD_TIMEOUT_MS);

  test('what it knows works, and a field that it would drop is not sent', async () => {
    const { repository, track, named, gittrack } = await createScene();
    const app = await track('us', { approval: 'Manual' });
    await notReady(app, 'AwaitingApproval');
    expect(await gittrack('approve', 'app', '--yes')).toMatchObject({ code: 0 });
    await hub.waitReady(app);

    await hub.client.patch(app, {
      spec: { approval: 'Automatic', follow: { tracks: [{ name: 'canary' }] } },
    });
    await notReady(app, 'ClusterRefused', /its gittrack is older, and does not know spec.follow: upgrade it/);
    expect((await us.client.get(there(app))).spec.approval).toBe('Manual');

    await hub.client.patch(app, { spec: { follow: null } });
    await hub.waitReady(app, await repository.commit(web('new')));
    expect(await valueIn(us, named('web'))).toBe('new');
  });
});

describe('with current targets', () => {
  beforeAll(async () => {
    await us.installCrds();
    await us.startController();
  }, 180_000);

  // These would disturb other stories, and so run alone, before there are many tracks to poll and to restart.
  test('a cluster where gittrack has stopped is stale, and still takes a suspension', async () => {
    const { namespace, links, track } = await createScene();
    const app = await track('eu', { interval: '1h' });
    await hub.waitReady(app);
    // The controller there has no Lease, so this one stands for it. Every hub's account in `eu` would see it.
    const lease = (renewTime) => ({
      apiVersion: 'coordination.k8s.io/v1',
      kind: 'Lease',
      metadata: { namespace, name: 'gittrack', labels: CONTROLLER_LABELS },
      spec: { renewTime },
    });
    await eu.client.apply(lease('2020-01-01T00:00:00.000000Z'));
    const reconnect = () => register(hub, namespace, 'eu', { kubeconfig: (links.eu.kubeconfig += '\n') });
    await reconnect();
    const { status } = await notReady(app, 'ClusterUnreachable', /gittrack has stopped in the cluster eu/);
    expect([status.cluster.staleSince, conditionOf({ status }, 'Healthy').status]).toEqual([
      '2020-01-01T00:00:00Z',
      'Unknown',
    ]);
    await hub.client.patch(app, { spec: { suspend: true } });
    await eventually(async () => expect((await eu.client.get(there(app))).spec.suspend).toBe(true));
    await eu.client.delete(lease());
    await reconnect();
    expect((await notReady(app, 'Suspended')).status.cluster.staleSince).toBeUndefined();
  });

  test('a track runs in its cluster, with no write at rest, and goes on while the hub is dead', async () => {
    const { links, namespace, repository, track, named } = await createScene();
    const app = await track('eu');
    const { status } = await hub.waitReady(app);
    expect(status).toMatchObject({
      objectsInSync: 1,
      cluster: { name: 'eu', id: await idOf(eu), mirroredAt: expect.any(String) },
    });
    expect(await hub.client.list(ref('GitTrackObject', namespace))).toEqual([]);
    expect(await controller.metrics('gittrack_ready', { namespace })).toMatchObject([{ value: 1 }]);

    // An edit there is undone, and makes the generations of the two sides differ.
    await eu.client.patch(there(app), { spec: { timeout: '1h' } });
    await eventually(async () => expect((await eu.client.get(there(app))).spec.timeout).toBe('5m'));
    await hub.sync(app);
    await hub.waitCondition(app, 'Healthy', { status: 'True' });
    await eu.waitUnfenced(there(app));

    const requests = [hub.audit(USERS.controller), eu.audit(links.eu.user)];
    await controller.restart();
    await eventually(() =>
      requests[1]().some(({ verb, namespace: its }) => verb === 'list' && its === namespace),
    );
    await hub.expectQuiet({ namespace, ms: 1000 });
    expect(
      requests.flatMap((read) => read()).filter((entry) => entry.namespace === namespace && isWrite(entry)),
    ).toEqual([]);

    await controller.kill();
    const revision = await repository.commit(web('new'));
    await eu.waitReady(there(app), revision);
    await eu.client.patch(named('web'), { data: { key: 'by hand' } });
    await eventually(async () => expect(await valueIn(eu, named('web'))).toBe('new'));
    await eu.client.patch(there(app), { spec: { suspend: true } });
    await controller.start();
    await notReady(app, 'Suspended', /That was done in the cluster eu, so resume it there/);
    expect(controller.errors(namespace)).toEqual([]);
  });

  test('a delete waits for its cluster, also across a restart, and keeps data. One that is given up deletes nothing', async () => {
    const claim = manifest('PersistentVolumeClaim', 'data', {
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    });
    const { links, namespace, track, named, gittrack } = await createScene({
      ...filesOf([configMap('a'), claim], 'a'),
      ...Object.fromEntries(
        ['b', 'c', 'd'].flatMap((name) => Object.entries(filesOf([configMap(name)], name))),
      ),
    });
    const tracks = await Promise.all(
      ['a', 'b', 'c', 'd'].map((name) => track('eu', { name, subPath: name, interval: '1h' })),
    );
    const [deleted, givenUp, orphaned, unseen] = await Promise.all(tracks.map((one) => hub.waitReady(one)));

    links.eu.cut();
    await hub.kubectl(['delete', 'gittrack', 'c', '-n', namespace, '--cascade=orphan']);
    for (const one of [deleted, givenUp]) {
      await hub.client.delete(one);
      await notReady(one, 'ClusterUnreachable', /The delete waits for it. To give up.* --keep/);
    }
    await controller.kill();
    expect(await gittrack('delete', 'b', '--keep')).toMatchObject({ code: 0 });
    await hub.client.delete(unseen);
    links.eu.mend();
    await controller.start();

    await Promise.all(tracks.map((one) => hub.waitGone(one)));
    await Promise.all([named('a'), there(deleted)].map((one) => eu.waitGone(one)));
    expect(
      (await eu.client.get(named('data', 'PersistentVolumeClaim'))).metadata.deletionTimestamp,
    ).toBeUndefined();
    for (const one of [givenUp, orphaned, unseen]) await eu.sync(there(one));
    await logged(namespace, 'the controller was not watching');
  });

  test.concurrent(
    "actions reach the target under the person's name, and only the hub notifies",
    async ({ onTestFinished }) => {
      const { links, namespace, repository, track, named } = await createScene();
      const hook = await startReceiver(undefined, onTestFinished);
      for (const { client } of [hub, eu])
        await client.create(secret({ namespace, name: 'hook' }, { url: hook.url, token: 'token' }));
      const ada = await createPerson(hub, namespace, 'ada', ['gittrack-author', 'gittrack-approver']);
      const run = async (...args) => expect(await ada.gittrack(...args)).toMatchObject({ code: 0 });
      const by = `by ${ada.user} through ${links.eu.user}`;
      const never = [{ kind: 'Deny', schedule: '* * * * *', duration: '1h' }];
      const app = await track('eu', {
        approval: 'Manual',
        notify: [{ type: 'Webhook', secretName: 'hook', on: ['Approval'] }],
      });
      await notReady(app, 'AwaitingApproval');
      await run('approve', 'app', '--yes');
      const { status } = await hub.waitReady(app);
      expect(status.history[0].note).toBe(`approved ${by}`);
      await eventually(() => hook.requests.length > 0);

      await hub.client.patch(app, { spec: { approval: 'Automatic', windows: never } });
      await hub.waitReady(app);
      const second = await repository.commit(web('second'));
      await notReady(app, 'OutsideWindow');
      await run('sync', 'app', '--force');
      expect((await hub.waitReady(app, second)).status.history[0].note).toContain(by);

      await run('suspend', 'app');
      await notReady(app, 'Suspended', new RegExp(`^Suspended ${by}`));
      await run('resume', 'app');
      await hub.waitReady(app);
      const pin = `${status.revision} ${status.history[0].recipe} (by ${ada.user})`;
      await ada.client.patch(there(app), { metadata: { annotations: { 'faros.pusher.com/pin': pin } } });
      await notReady(app, 'Pinned');
      await eventually(async () => expect((await hub.client.get(app)).status.history[0].note).toContain(by));
      await eventually(async () => expect(await valueIn(eu, named('web'))).toBe('value'));

      expect((await eu.client.get(there(app))).spec.notify).toEqual([]);
      expect(hook.requests.filter(({ text }) => text.includes('SyncApproved'))).toHaveLength(1);
    },
  );

  test.concurrent(
    'a bad release stops in the first ring, and a cluster that is cut off in a rollout holds it up until it returns',
    async () => {
      const { links, namespace, repository, track, named, gittrack } = await createScene();
      const follow = (name, soak) => ({ follow: { tracks: [{ name }], soak } });
      const canary = await track('us', { name: 'canary' });
      const production = await track('eu', { name: 'production', ...follow('canary', '1s') });
      // The last ring is the hub itself.
      const last = await track(undefined, { name: 'last', ...follow('production') });
      const { revision: first } = (await hub.waitReady(last)).status;

      await repository.commit({ ...web('bad'), ...filesOf([service('web', { ports: [{ port: 0 }] })]) });
      await notReady(canary, 'ObjectsNotInSync');
      await hub.waitCondition(production, 'Ready', {
        message: /is not promoted, because it failed in .*canary/,
      });
      expect(await valueIn(eu, named('web'))).toBe('value');

      links.eu.cut();
      const { status } = await notReady(
        production,
        'ClusterUnreachable',
        /Nothing is deleted, and the rest of this status is as of 2/,
      );
      expect(status).toMatchObject({ revision: first, cluster: { staleSince: expect.any(String) } });
      expect(conditionOf({ status }, 'Healthy').status).toBe('Unknown');
      const fix = await repository.commit({ ...web('fixed'), ...filesOf([service('web')]) });
      await hub.waitReady(canary, fix);
      await hub.waitCondition(last, 'Ready', {
        message: /production is in a cluster that cannot be reached/,
      });
      expect([await valueIn(eu, named('web')), await valueIn(hub, named('web'))]).toEqual(['value', 'value']);

      links.eu.mend();
      await hub.waitReady(last, fix);
      expect((await hub.waitReady(production, fix)).status.cluster.staleSince).toBeUndefined();

      const byHand = await repository.commit({
        ...web('urgent'),
        ...filesOf([service('web', { ports: [{ port: 0 }] })]),
      });
      await notReady(canary, 'ObjectsNotInSync');
      await hub.waitCondition(production, 'Ready', { message: /is not promoted/ });
      expect(await gittrack('promote', 'production', byHand, '--yes')).toMatchObject({ code: 0 });
      await eventually(async () => expect(await valueIn(eu, named('web'))).toBe('urgent'));
      await eventually(async () =>
        expect((await eu.client.get(there(production))).status.follow.current.basis).toMatch(
          /^promoted by \S+, past/,
        ),
      );
      expect(controller.errors(namespace)).toEqual([]);
    },
  );

  test.concurrent(
    'dependsOn holds a commit in one cluster until another has it, and a hung cluster slows no other',
    async () => {
      const { links, namespace, repository, track, named } = await createScene();
      const app = await track('us', { dependsOn: [{ name: 'db' }] });
      await notReady(app, 'DependencyNotReady', /db, which does not exist/);
      const db = await track('eu', { name: 'db', approval: 'Manual' });
      const approve = async () => {
        const { id } = (await notReady(db, 'AwaitingApproval')).status.pendingSync;
        await notReady(app, 'DependencyNotReady', /a change waits for approval/);
        await hub.client.patch(db, { metadata: { annotations: { 'faros.pusher.com/approve-sync': id } } });
      };
      await approve();
      await hub.waitReady(app);
      await eventually(async () => REVISION_AWAITED in (await eu.client.get(there(db))).metadata.annotations);

      links.us.hang();
      await hub.client.patch(app, { spec: { timeout: '1h' } });
      await hub.client.patch(db, { spec: { approval: 'Automatic' } });
      const revision = await repository.commit(web('new'));
      await hub.waitReady(db, revision);
      await us.waitCondition(there(app), 'Ready', {
        message: new RegExp(`${namespace}/db, which has not applied`),
      });
      expect(await valueIn(us, named('web'))).toBe('value');
      links.us.mend();
      await hub.waitReady(app, revision);
    },
  );

  test.concurrent(
    'followers in two clusters take turns, and one that is cut off keeps its turn',
    async () => {
      const { links, repository, track, named } = await createScene();
      const follow = { tracks: [{ name: 'canary' }], maxConcurrent: 1 };
      await track(undefined, { name: 'canary' });
      const first = await hub.waitReady(await track('eu', { name: 'a', follow }));
      const second = await hub.waitReady(await track('us', { name: 'b', follow }));
      links.eu.cut();
      const revision = await repository.commit(web('new'));
      await hub.waitCondition(second, 'Ready', { message: /waits for its turn.*a \(unreachable\)/ });
      expect(await valueIn(us, named('web'))).toBe('value');
      links.eu.mend();
      await Promise.all([first, second].map((one) => hub.waitReady(one, revision)));
    },
  );

  test.concurrent(
    'copySecrets sends what the track names, for an author who may read it, and overwrites nothing else',
    async () => {
      const { namespace, track, named } = await createScene(filesOf([configMap('web', { key: '${word}' })]));
      await hub.client.create(secret({ namespace, name: 'words' }, { word: 'first-word' }));
      await eu.client.create(secret({ namespace, name: 'words' }, { word: 'their-own' }));
      const fields = {
        substitute: { from: [{ kind: 'Secret', name: 'words' }] },
        cluster: { secretName: 'eu', copySecrets: true },
      };

      const bob = await createPerson(
        hub,
        namespace,
        'bob',
        ['gittrack-author'],
        [mayUse('secrets', 'eu', 'words'), mayUse('defaultaccounts')],
      );
      const asBob = (changes) =>
        bob.client.create(
          gitTrack({
            namespace,
            name: 'bobs',
            repository: 'https://127.0.0.1/none',
            suspend: true,
            ...fields,
            ...changes,
          }),
        );
      await expect(asBob({})).rejects.toThrow(/grant the verb get on secrets\/words/);
      await expect(asBob({ cluster: { secretName: 'us' } })).rejects.toThrow(
        /grant the verb use on secrets\/us/,
      );
      await asBob({ cluster: { secretName: 'eu', copySecrets: true }, substitute: undefined });

      const app = await track('eu', fields);
      await notReady(app, 'ClusterRefused', /words already, with other values/);
      await eu.client.delete(named('words', 'Secret'));
      await hub.sync(app);
      expect(await valueIn(eu, named('web'))).toBe('first-word');
      await hub.client.patch(named('words', 'Secret'), { data: { word: btoa('second-word') } });
      await eventually(async () => expect(await valueIn(eu, named('web'))).toBe('second-word'));
      expect(controller.lines.join()).not.toMatch(/(first|second)-word/);
    },
  );

  test.concurrent(
    'a track that moves between clusters, or whose Secret does, leaves its resources in each and says so',
    async () => {
      const { links, namespace, track, named } = await createScene();
      const app = await track(undefined);
      await hub.waitReady(app);
      const uidIn = async ({ client }) => (await client.get(named('web'))).metadata.uid;
      const uids = [await uidIn(hub)];
      const noted = (message) => hub.waitCondition(app, 'Ready', { status: 'True', message });

      await hub.client.patch(app, { spec: { cluster: { secretName: 'eu' } } });
      await noted(/Nothing was deleted in this cluster/);
      expect(
        (await hub.client.get(named('configmap-web', 'GitTrackObject'))).metadata.ownerReferences,
      ).toBeUndefined();
      uids.push(await uidIn(eu));

      await register(hub, namespace, 'eu', links.us);
      await noted(new RegExp(`the cluster that was eu \\(id ${await idOf(eu)}\\)`));
      uids.push(await uidIn(us));

      await register(hub, namespace, 'eu', { kubeconfig: links.us.kubeconfig.replace(/"token":"/, '$&x') });
      await hub.waitCondition(app, 'Stalled', {
        status: 'True',
        message: /the login in the Secret .* failed/,
      });

      await hub.client.patch(app, { spec: { cluster: null } });
      const { status, metadata } = await noted(new RegExp(`id ${await idOf(us)}`));
      expect([status.cluster, metadata.annotations?.[PLACEMENT]]).toEqual([undefined, undefined]);
      expect(status.leftBehind.map(({ id }) => id)).toEqual([await idOf(us), await idOf(eu)]);

      // It adopts what it had left there. Once that cluster is unregistered, not even a delete reaches it.
      await hub.client.patch(app, { spec: { cluster: { secretName: 'us' } } });
      await hub.waitReady(app);
      await hub.client.delete(named('us', 'Secret'));
      await notReady(app, 'ClusterUnreachable', /does not exist/);
      await hub.client.delete(app);
      await hub.waitGone(app);
      for (const target of [eu, us]) await target.sync(there(app));
      expect(await Promise.all([hub, eu, us].map(uidIn))).toEqual(uids);
    },
  );

  test.concurrent(
    'a second hub leaves a track alone, but a restored one adopts it, and the first stands down',
    async () => {
      const { links, namespace, repository, track, named } = await createScene();
      const app = await hub.waitReady(await track('eu'));
      await register(us, namespace, 'eu', links.eu);
      const rival = await us.createTrack({
        namespace,
        repository,
        subPath: 'other',
        cluster: { secretName: 'eu' },
      });
      await us.waitCondition(rival, 'Stalled', {
        reason: 'ClusterRefused',
        message: /belongs to another hub/,
      });
      await us.client.delete(rival);
      await us.waitGone(rival);

      const { name, annotations, finalizers } = app.metadata;
      const restored = await us.client.create(
        manifest('GitTrack', { namespace, name, annotations, finalizers }, { spec: app.spec }),
      );
      await us.waitReady(restored);
      await notReady(app, 'ClusterRefused', /belongs to another hub/);
      await hub.client.delete(app);
      await hub.waitGone(app);
      const { metadata } = await eu.client.get(there(app));
      expect([metadata.annotations[HUB], metadata.deletionTimestamp]).toEqual([await idOf(us), undefined]);
      expect(await valueIn(eu, named('web'))).toBe('value');
    },
  );

  test.concurrent(
    "a root's prune counts what it deletes in other clusters and waits for a person, and a rename deletes nothing",
    async () => {
      const { namespace, repository, track, named, gittrack } = await createScene({
        ...filesOf([configMap('a'), configMap('b'), configMap('moves'), configMap('goes')], 'shop'),
        ...filesOf([configMap('c')], 'blog'),
      });
      const inner = (name, subPath) =>
        filesOf(
          [gitTrack({ namespace, name, repository, subPath, interval: '1s', cluster: { secretName: 'eu' } })],
          'tracks',
        );
      const without = (files) => Object.fromEntries(Object.keys(files).map((file) => [file, null]));
      await repository.commit({ ...inner('shop', 'shop'), ...inner('blog', 'blog') });
      const root = await track(undefined, { name: 'root', subPath: 'tracks' });
      for (const name of ['shop', 'blog']) await hub.waitReady(await hub.waitFor(named(name, 'GitTrack')));
      const { uid } = (await eu.client.get(named('c'))).metadata;

      // The target sees this commit first, and knows no track that wants `moves`.
      const moved = await eu.client.get(named('moves'));
      await hub.client.patch(root, { spec: { suspend: true } });
      await notReady(root, 'Suspended');
      await repository.commit({
        ...without(filesOf([configMap('moves'), configMap('goes')], 'shop')),
        ...filesOf([configMap('moves')], 'cart'),
        ...inner('cart', 'cart'),
      });
      await notReady(named('shop', 'GitTrack'), 'PruneWaiting', /a root on the hub is not at this commit/);
      await hub.client.patch(root, { spec: { suspend: false } });
      await eu.waitGone(named('goes'));
      await hub.waitReady(await hub.waitFor(named('cart', 'GitTrack')));
      expect((await eu.client.get(named('moves'))).metadata.uid).toBe(moved.metadata.uid);

      await repository.commit({ ...without(inner('blog', 'blog')), ...inner('news', 'blog') });
      await notReady(await hub.waitFor(named('news', 'GitTrack')), 'ErrorUpdatingChildren');
      await hub.waitCondition(root, 'Ready', {
        message: /objects of .*blog may be moving to .*news/,
      });
      // The id changes once the new track's child has answered.
      await eventually(async () =>
        expect((await hub.client.get(root)).status.pendingPrune.id).not.toMatch(/-early$/),
      );
      expect(await gittrack('approve', 'root', '--yes')).toMatchObject({ code: 0 });
      await hub.waitGone(named('blog', 'GitTrack'));
      await hub.waitReady(named('news', 'GitTrack'));
      expect((await eu.client.get(named('c'))).metadata.uid).toBe(uid);

      await repository.commit(without(inner('shop', 'shop')));
      const { status } = await notReady(root, 'PruneHeld', /it deletes 2 objects in eu/);
      expect(status.pendingPrune).toMatchObject({ count: 3, total: 7 });
      expect(await gittrack('approve', 'root', '--yes')).toMatchObject({ code: 0 });
      await eu.waitGone(named('a'));
      await hub.waitReady(root);

      // The hub's namespace takes its tracks along, and nothing in another cluster.
      await hub.client.delete(ref('Namespace', undefined, namespace));
      await hub.waitGone(named('news', 'GitTrack'));
      await eu.sync(named('news', 'GitTrack'));
    },
  );

  test.concurrent('an object that moves to a new track of another root stays', async () => {
    const { namespace, repository, track, named } = await createScene({
      ...filesOf([configMap('a'), configMap('b'), configMap('moves'), configMap('goes')], 'shop'),
      ...filesOf([configMap('c')], 'blog'),
    });
    const inner = (name, folder) =>
      filesOf(
        [
          gitTrack({
            namespace,
            name,
            repository,
            subPath: name,
            interval: '1s',
            cluster: { secretName: 'eu' },
          }),
        ],
        folder,
      );
    await repository.commit({ ...inner('shop', 'first'), ...inner('blog', 'second') });
    await track(undefined, { name: 'first', subPath: 'first' });
    const second = await track(undefined, { name: 'second', subPath: 'second' });
    for (const name of ['shop', 'blog']) await hub.waitReady(await hub.waitFor(named(name, 'GitTrack')));
    const { uid } = (await eu.client.get(named('moves'))).metadata;

    // The second root sends no new track while its dependency is missing.
    const gone = Object.keys(filesOf([configMap('moves'), configMap('goes')], 'shop'));
    await hub.client.patch(second, { spec: { dependsOn: [{ name: 'missing' }] } });
    await notReady(second, 'DependencyNotReady');
    await repository.commit({
      ...Object.fromEntries(gone.map((name) => [name, null])),
      ...filesOf([configMap('moves')], 'cart'),
      ...inner('cart', 'second'),
    });
    const revision = (
      await notReady(named('shop', 'GitTrack'), 'PruneWaiting', /a root on the hub is not at/)
    ).status.revision;
    await hub.waitReady(named('first', 'GitTrack'), revision);
    // A round trip to the target, which would take along a word to prune.
    await hub.requestSync(named('shop', 'GitTrack'));
    await notReady(named('shop', 'GitTrack'), 'PruneWaiting');
    await hub.client.patch(second, { spec: { dependsOn: null } });
    await eu.waitGone(named('goes'));
    await hub.waitReady(await hub.waitFor(named('cart', 'GitTrack')));
    expect((await eu.client.get(named('moves'))).metadata.uid).toBe(uid);
  });

  // This one leaves `us` without a CRD, and so comes last.
  test("a ClusterGitTrack is sent too, and stays in its cluster when the hub's CRD is deleted", async () => {
    const { links, namespace, repository, named } = await createScene();
    await register(us, namespace, 'eu', links.eu);
    const cluster = { secretName: 'eu', secretNamespace: namespace };
    const app = await us.createTrack({ name: namespace, repository, defaultNamespace: namespace, cluster });
    await us.waitReady(app);
    await us.kubectl(['delete', 'crd', 'clustergittracks.faros.pusher.com']);
    await eu.sync(there(app));
    expect(await valueIn(eu, named('web'))).toBe('value');
  });
});
