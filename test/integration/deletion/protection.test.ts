// The strictest protection wins: whoever declared it, on every path that deletes, and whatever else is wrong.
import { beforeAll, describe, expect, test } from 'vitest';
import { without } from '../../support/deletion.ts';
import {
  configMap,
  crd,
  eventually,
  filesOf,
  manifest,
  ref,
  secret,
  useCluster,
} from '../../support/index.ts';
import { createPruneScene, PROTECTIONS, PRUNE_DISABLED, withMetadata } from '../../support/pruning.ts';
import { createAccount, roleBinding, rule } from '../../support/tenancy.ts';

const cluster = useCluster();
cluster.runGittrack = cluster.callGittrack;
beforeAll(() => cluster.startController().then(() => undefined));

const STAY = configMap('stay');
const MARKS = [
  ...Object.entries(PROTECTIONS).map(([name, mark]) => [configMap(name), mark]),
  [secret('token'), PROTECTIONS.helm],
];
const UNMARKED = MARKS.map(([object]) => object);
const MARKED = MARKS.map(([object, mark]) => withMetadata(object, mark));
/** The same keys, with values that protect nothing. */
const ORDINARY = withMetadata(configMap('ordinary'), {
  labels: { 'kustomize.toolkit.fluxcd.io/prune': 'enabled' },
  annotations: { 'argocd.argoproj.io/sync-options': 'Prune=true,Validate=false' },
});

const markByHand = (scene, object, metadata) =>
  cluster.client.patch(scene.located(object), { metadata }, { fieldManager: 'kubectl-annotate' });

/** A second track, on a repository of its own, that declares objects which the first one has. */
async function declareAgain(scene, objects, fields = {}) {
  const repository = await cluster.createRepository(filesOf(objects));
  const second = await scene.createTrack({ name: 'second', repository, ...fields });
  await scene.waitClaim(second);
  return second;
}

describe.concurrent('each mark of gittrack, Helm, Flux and Argo CD', () => {
  async function markedTrack(where) {
    const objects = [...(where === 'in Git' ? MARKED : UNMARKED), ORDINARY];
    const scene = await createPruneScene(cluster, filesOf([...objects, STAY]));
    const track = await scene.startTrack({ prune: 'Always' });
    const [kept, ordinary] = [await scene.live(UNMARKED), await scene.live([ORDINARY])];
    if (where === 'by hand') for (const [object, mark] of MARKS) await markByHand(scene, object, mark);
    if (where === 'by a second track') await declareAgain(scene, MARKED);
    return { scene, track, kept, ordinary };
  }

  test.for(['in Git', 'by hand'])('set %s keeps its object from a prune, as diff says', async (where) => {
    const { scene, track, kept, ordinary } = await markedTrack(where);
    // diff learns of a mark from the child's status.
    await eventually(async () => {
      const children = await cluster.client.list(ref('GitTrackObject', scene.namespace));
      expect(children.filter(({ status }) => status.applied.protected)).toHaveLength(kept.length);
    });
    const revision = await scene.repository.commit(without([...UNMARKED, ORDINARY]));
    expect(await scene.diff(track)).toEqual({ release: scene.titles(kept), prune: scene.titles(ordinary) });
    await cluster.sync(track, revision);
    await scene.waitDeleted(ordinary);
    await scene.expectKept(kept);
    expect(Object.keys(await scene.uids('GitTrackObject'))).toEqual(['configmap-stay']);
  });

  test.for([
    ['in Git', 'Background'],
    ['by hand', 'Foreground'],
    ['by a second track', 'Background'],
  ])('set %s keeps its object from a %s delete of the track', async ([where, propagationPolicy]) => {
    const { scene, track, kept, ordinary } = await markedTrack(where);
    await scene.waitUnowned(kept);
    await cluster.client.delete(track, { propagationPolicy });
    await scene.waitDeleted(ordinary);
    await scene.expectKept(kept);
  });

  test.for(['its own', 'an inner'])(
    'set by hand while the controller is down keeps %s object from the prune that awaits its start',
    async (whose) => {
      const scene = await createPruneScene(cluster);
      const controller = await scene.startOwnController();
      const inner = scene.trackManifest({ name: 'inner', subPath: 'inner' });
      const objects = [...UNMARKED, ORDINARY];
      const dropped = whose === 'its own' ? objects : [inner];
      await scene.repository.commit({ ...filesOf([STAY, ...dropped], 'root'), ...filesOf(objects, 'inner') });
      const track = await scene.startTrack({ subPath: 'root', prune: 'Always' });
      const [kept, ordinary] = [await scene.live(UNMARKED), await scene.live([ORDINARY])];
      if (whose === 'an inner') await cluster.waitReady(inner);

      await controller.stop();
      for (const [object, mark] of MARKS) await markByHand(scene, object, mark);
      const revision = await scene.repository.commit(without(dropped, 'root'));
      await controller.start();
      await cluster.waitReady(track, revision);
      await scene.waitDeleted(ordinary);
      await scene.expectKept(kept);
    },
  );
});

describe.concurrent('a protection that a second track declares', () => {
  test('keeps a Namespace and its content when the first track is deleted', async () => {
    const scene = await createPruneScene(cluster);
    const shared = manifest('Namespace', `${scene.namespace}-shared`);
    await scene.repository.commit(filesOf([shared]));
    const first = await scene.startTrack(scene.clusterWide('first'));
    const content = await cluster.client.create(configMap({ namespace: shared.metadata.name, name: 'data' }));
    const kept = [...(await scene.live([shared])), content];
    const second = await declareAgain(scene, [withMetadata(shared, PRUNE_DISABLED)], scene.clusterWide('b'));

    await scene.waitUnowned([shared]);
    await cluster.client.delete(first);
    await cluster.waitReady(second);
    await scene.expectKept(kept);
  });

  test('ends when that track no longer declares it', async () => {
    const scene = await createPruneScene(cluster, filesOf([configMap('shared')]));
    const first = await scene.startTrack();
    const second = await declareAgain(scene, [withMetadata(configMap('shared'), PRUNE_DISABLED)]);
    await scene.waitUnowned([configMap('shared')]);
    await cluster.client.delete(second);
    await scene.waitManagedBy(first, configMap('shared'));
  });

  test.for(['drops it', 'is deleted'])(
    "does not keep a RoleBinding for a tenant, when the platform's track %s",
    async (how) => {
      const scene = await createPruneScene(cluster);
      const account = { namespace: scene.namespace, name: 'deployer' };
      await createAccount(cluster, account, [rule(['configmaps'])]);
      const binding = roleBinding('admins', 'admin', account, 'ClusterRole');
      await scene.repository.commit(filesOf([binding, configMap('shared'), STAY]));
      const platform = await scene.startTrack(scene.clusterWide());
      const revoked = await scene.live([binding]);
      const wanted = [binding, configMap('shared')].map((object) => withMetadata(object, PRUNE_DISABLED));
      await declareAgain(scene, wanted, { serviceAccountName: 'deployer' });
      // The ConfigMap shows that the tenant's declarations have been heard.
      await scene.waitUnowned([configMap('shared')]);

      if (how === 'drops it') await scene.push(platform, without([binding]));
      else await cluster.client.delete(platform);
      await scene.waitDeleted(revoked);
    },
  );
});

describe.concurrent('a protection holds while the manifest has', () => {
  const annotated = (key, value) => (object) =>
    withMetadata(object, { annotations: { [`faros.pusher.com/${key}`]: value } });
  const FAULTS = {
    'a bad update strategy': annotated('update-strategy', 'replace'),
    'a bad list of ignored fields': annotated('ignore-fields', 'no-pointer'),
    'a field that the server refuses': (object) => ({ ...object, dataz: {} }),
  };

  test.for(Object.keys(FAULTS))('%s', async (fault) => {
    const objects = [configMap('by-hand'), secret('by-hand'), configMap('in-git')];
    const scene = await createPruneScene(cluster, filesOf([...objects, ORDINARY]));
    const track = await scene.startTrack();
    const [kept, ordinary] = [await scene.live(objects), await scene.live([ORDINARY])];
    const next = objects.with(2, withMetadata(objects[2], PRUNE_DISABLED));
    await scene.push(track, filesOf(next.map(FAULTS[fault])));
    await cluster.waitCondition(track, 'Ready', { reason: 'ObjectsNotInSync' });
    for (const object of objects.slice(0, 2)) await markByHand(scene, object, PRUNE_DISABLED);

    await scene.waitUnowned(kept);
    await cluster.client.delete(track);
    await scene.waitDeleted(ordinary);
    await scene.expectKept(kept);
  });
});

describe.concurrent('a protected resource that needs recreate is reported, and stays', () => {
  const frozen = (build, value) => ({
    ...build(
      { name: 'frozen', annotations: { 'faros.pusher.com/update-strategy': 'recreate' } },
      { key: value },
    ),
    immutable: true,
  });
  const REPORTED = { status: 'False', reason: 'ObjectsNotInSync', message: /protected/ };

  test.for([
    ['ConfigMap', 'own', configMap],
    ['Secret', 'helm', secret],
  ])('a %s with the %s mark set by hand, until that is removed', async ([, mark, build]) => {
    const scene = await createPruneScene(cluster, filesOf([frozen(build, 'one')]));
    const track = await scene.startTrack();
    const before = await scene.live([build('frozen')]);
    await markByHand(scene, build('frozen'), PROTECTIONS[mark]);

    const revision = await scene.repository.commit(filesOf([frozen(build, 'two')]));
    expect(await scene.diff(track)).toEqual({});
    await cluster.requestSync(track);
    await cluster.waitCondition(track, 'Ready', REPORTED);
    await scene.expectKept(before);

    const [key] = Object.keys(PROTECTIONS[mark].annotations);
    await markByHand(scene, build('frozen'), { annotations: { [key]: null } });
    await cluster.waitReady(track, revision);
    await scene.waitDeleted(before);
  });

  test.for(['the same commit', 'a second track'])('one that %s protects', async (who) => {
    const scene = await createPruneScene(cluster, filesOf([frozen(configMap, 'one')]));
    const track = await scene.startTrack();
    const before = await scene.live([configMap('frozen')]);
    const safe = withMetadata(frozen(configMap, 'two'), PRUNE_DISABLED);
    if (who === 'a second track') await declareAgain(scene, [safe]);
    await scene.push(track, filesOf([who === 'a second track' ? frozen(configMap, 'two') : safe]));
    await cluster.waitCondition(track, 'Ready', REPORTED);
    await scene.expectKept(before);
  });
});

describe.concurrent('a prune leaves, no longer managed,', () => {
  const CONTAINERS = {
    Namespace: ({ namespace }) => [
      manifest('Namespace', `${namespace}-data`),
      configMap({ namespace: `${namespace}-data`, name: 'precious' }),
    ],
    CustomResourceDefinition: ({ namespace }) => [
      crd('Vault', { group: `${namespace}.example.com` }),
      manifest(`${namespace}.example.com/v1/Vault`, 'precious'),
    ],
  };

  test.for([
    ['Namespace', 'another track manages'],
    ['CustomResourceDefinition', 'the same commit drops'],
  ])('a %s that holds a protected resource which %s', async ([kind, how]) => {
    const scene = await createPruneScene(cluster);
    const [container, content] = CONTAINERS[kind](scene);
    const safe = withMetadata(content, PRUNE_DISABLED);
    const isApart = how === 'another track manages';
    const dropped = isApart ? [container] : [container, safe];
    await scene.repository.commit({ ...filesOf([...dropped, STAY], 'a'), ...filesOf([safe], 'b') });
    const track = await scene.startTrack({ ...scene.clusterWide('a'), subPath: 'a', prune: 'Always' });
    if (isApart) await scene.startTrack({ ...scene.clusterWide('b'), subPath: 'b' });
    const kept = await scene.live([container, safe]);

    const revision = await scene.repository.commit(without(dropped, 'a'));
    expect(await scene.diff(track)).toEqual({ release: scene.titles(dropped) });
    await cluster.sync(track, revision);
    const children = await cluster.client.list(ref('ClusterGitTrackObject'));
    expect(children.map(({ spec }) => spec.name)).not.toContain(container.metadata.name);
    await scene.expectKept(kept);
  });
});
