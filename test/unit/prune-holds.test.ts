// What the brake holds, what the status then says, and what an approval releases.
import { describe, expect, test } from 'vitest';
import { Inventory } from '../../controllers/engine/model/inventory.ts';
import { dataStatusOf, guardsData } from '../../controllers/engine/model/lifetime/data.ts';
import { allDeletedBy } from '../../controllers/engine/plan/prune/prune.ts';
import { HOLDS_DATA } from '../support/data.ts';
import { childrenOf, rendering, trackNamed } from '../support/decisions.ts';
import { items } from '../support/deletion.ts';
import { configMap, crd, manifest } from '../support/manifests.ts';
import {
  afterApproval,
  approving,
  clusterTrackNamed,
  innerTrack,
  notReady,
  pass,
  prunes,
  READY,
} from '../support/passes.ts';
import { PRUNE_DISABLED, volumeClaim, withMetadata } from '../support/pruning.ts';

const app = trackNamed('app');
const STAY = configMap('stay');

const dropping = (track, dropped, staying = [STAY]) => ({
  track,
  files: rendering(staying),
  children: childrenOf(track, [...dropped, ...staying]),
});

test.for([
  ['Guarded', 5, 6],
  ['Always', 7, 7],
])('%s prunes %i of %i objects with no approval', async ([prune, amount, total]) => {
  const [dropped, staying] = [items(amount), items(total).slice(amount)];
  const { operations, track } = await pass(
    dropping(trackNamed('app', { spec: { prune } }), dropped, staying),
  );
  expect(operations).toEqual(prunes(dropped));
  expect((await pass(dropping(track, [], staying))).ready).toMatchObject(READY);
});

describe('Guarded', () => {
  test.for([crd('Precious'), manifest('PersistentVolume', 'precious'), volumeClaim('precious')])(
    'holds a prune that includes a $kind',
    async (object) => {
      const { ready, pending, operations } = await pass(
        dropping(clusterTrackNamed('app'), [object, ...items(1)], items(3).slice(1)),
      );
      const message = new RegExp(`it includes ${object.kind} .*annotate clustergittrack app --overwrite`);
      expect(ready).toMatchObject(notReady('PruneHeld', message));
      expect([pending.count, operations]).toEqual([2, []]);
    },
  );

  test.for([
    ['a topic', manifest('kafka.strimzi.io/v1/KafkaTopic', 'orders')],
    ['an object that Git marks', withMetadata(configMap('state'), HOLDS_DATA)],
  ])('guards %s as data, and prunes it once approved', async ([, object]) => {
    const scene = dropping(app, [object]);
    const inventory = new Inventory(['GitTrack']);
    inventory.replaceTrack(undefined, app);
    // These two make the child reconciler leave the resource with no owner.
    expect(dataStatusOf(scene.children[0], inventory, [], undefined)).toEqual({});
    expect(guardsData(scene.children[0], inventory)).toBe(true);

    const held = await pass(scene);
    expect([held.ready, held.operations]).toMatchObject([notReady('PruneHeld'), []]);
    expect(held.pending.reason).toBe(
      `it includes ${object.kind} shop/${object.metadata.name} (which holds data)`,
    );
    expect(await afterApproval(scene, held)).toEqual(prunes([object]));
  });

  test('names a lone held object once', async () => {
    const message = /^Holding the deletion of 1 object, because it includes PersistentVolumeClaim \S+\. /;
    expect((await pass(dropping(app, [volumeClaim('data')]))).ready).toMatchObject(
      notReady('PruneHeld', message),
    );
  });

  test('holds an empty result, lists the first 50, and ends the hold when the files are restored', async () => {
    const held = await pass(dropping(app, items(52), []));
    expect([held.ready, held.operations]).toMatchObject([notReady('PruneHeld'), []]);
    expect(held.pending).toMatchObject({ count: 52, reason: 'the path declares nothing' });
    expect(held.pending.objects).toHaveLength(50);
    const restored = await pass(dropping(held.track, [], items(52)));
    expect(restored).toMatchObject({ ready: READY, pending: undefined, operations: [] });
  });

  test('does not take an approval that came after the files were restored for the next drop', async () => {
    const first = await pass(dropping(app, items(1), []));
    const restored = await pass(dropping(first.track, [], items(1)));
    expect([first.ready, restored.ready]).toMatchObject([notReady('PruneHeld'), READY]);
    const second = await pass(dropping(approving(restored.track, first.pending), items(1), []));
    for (const held of [second, await pass(dropping(second.track, items(1), []))]) {
      expect(held).toMatchObject({ ready: notReady('PruneHeld'), operations: [] });
      expect(held.pending.id).not.toBe(first.pending.id);
    }
  });
});

describe('the prune of an inner track', () => {
  async function expectHeldUntilApproved(scene, going: string[]) {
    const held = await pass(scene);
    expect(held).toMatchObject({ ready: notReady('PruneHeld'), operations: [] });
    expect(held.pending).toMatchObject({ count: going.length, objects: going });
    const { plan, operations, track } = await pass({ ...scene, track: approving(held.track, held.pending) });
    expect(operations).toEqual([`prune ${scene.children[0].spec.name}`]);
    expect(allDeletedBy(plan.prune.toDelete)).toHaveLength(going.length);
    expect((await pass(dropping(track, []))).ready).toMatchObject(READY);
    return held.pending;
  }

  test.for([
    ['is suspended', { suspend: true }],
    ['has approval: Manual', { approval: 'Manual' }],
    ['is outside its windows', { windows: [{ kind: 'Deny', schedule: '* * * * *', duration: '1h' }] }],
  ])('waits for approval, two tracks down and under Always, if that %s', async ([why, spec]) => {
    const root = trackNamed('root', { spec: { prune: 'Always' } });
    const middle = innerTrack(root, 'middle');
    const leaf = innerTrack(middle.track, 'leaf', { spec });
    const scene = {
      track: root,
      files: rendering([STAY]),
      children: [middle.child, leaf.child, ...childrenOf(leaf.track, items(2)), ...childrenOf(root, [STAY])],
      others: [[middle.track], [leaf.track, rendering(items(2))]],
    };
    const { reason } = await expectHeldUntilApproved(scene, [
      'GitTrack shop/leaf',
      'GitTrack shop/middle',
      'ConfigMap shop/item-00',
      'ConfigMap shop/item-01',
    ]);
    expect(reason).toBe(`it includes the objects of GitTrack shop/leaf, which ${why}`);
  });

  test('is held under Guarded when it says prune: Never', async () => {
    const inner = innerTrack(app, 'inner', { spec: { prune: 'Never' } });
    const scene = {
      track: app,
      files: rendering([STAY]),
      children: [inner.child, ...childrenOf(inner.track, items(1)), ...childrenOf(app, [STAY])],
      others: [[inner.track, rendering(items(1))]],
    };
    await expectHeldUntilApproved(scene, ['GitTrack shop/inner', 'ConfigMap shop/item-00']);
  });
});

test('a Namespace is released with the protected resource in it that the same commit drops', async () => {
  const track = clusterTrackNamed('app', { prune: 'Always' });
  const safe = withMetadata(configMap({ namespace: 'data', name: 'precious' }), PRUNE_DISABLED);
  const first = await pass(dropping(track, [manifest('Namespace', 'data'), safe]));
  expect(first.plan.prune.toUnmanage.map(({ child }) => child.spec.name).sort()).toEqual([
    'data',
    'precious',
  ]);
  expect(first.operations).toEqual(['release data']);
  const second = await pass(dropping(first.track, [safe]));
  expect(second.operations).toEqual(['release precious']);
  expect((await pass(dropping(second.track, []))).ready).toMatchObject(READY);
});
