// The old goes only after the new works: what the status says meanwhile, and what ends the wait.
import { describe, expect, test } from 'vitest';
import { childrenOf, rendering, trackNamed } from '../support/decisions.ts';
import { renderFiles } from '../support/file-trees.ts';
import { configMap, deployment, service } from '../support/manifests.ts';
import { afterApproval, approving, notReady, pass, READY } from '../support/passes.ts';

const STAY = configMap('stay');
const REFUSED = {
  status: {
    conditions: [{ type: 'ObjectInSync', status: 'False', reason: 'ErrorCreatingChild', message: 'no' }],
  },
};
const ROLLING_OUT = { status: { health: { state: 'Progressing' } } };

/** The track has dropped `old` for `next`, whose child has these `changes`. */
const replacing = (track, old, next, changes, staying = [STAY]) => ({
  track,
  files: rendering([...staying, next]),
  children: [...childrenOf(track, [...old, ...staying]), ...childrenOf(track, [next], changes)],
});

async function expectWaiting(scene, reason: string, title: string) {
  const held = await pass(scene);
  expect(held).toMatchObject({
    ready: notReady(reason),
    collected: { message: expect.stringMatching(/^Waiting to delete/) },
    pending: { count: 1, objects: [title] },
    operations: [],
  });
  return held;
}

const renamed = (track) => replacing(track, [service('shop')], service('shop.v2'), REFUSED);
const web = deployment('web', {
  template: { spec: { volumes: [{ name: 'v', configMap: { name: 'new' } }] } },
});
const rollout = (track, changes) => replacing(track, [configMap('old')], web, changes, [configMap('new')]);

describe('while a write is refused', () => {
  test.for(['Guarded', 'Always'])(
    'a Service with an invalid new name stays under %s, until the annotation approves',
    async (prune) => {
      const scene = renamed(trackNamed('app', { spec: { prune } }));
      const held = await expectWaiting(scene, 'ObjectsNotInSync', 'Service shop/shop');
      expect(held.pending.reason).toContain('shop.v2');
      const approved = await pass({ ...scene, track: approving(held.track, held.pending) });
      expect(approved).toMatchObject({ operations: ['prune shop'], pending: undefined });
    },
  );

  test('the ConfigMap that the live pods mount stays, until the Deployment is mended', async () => {
    const held = await expectWaiting(
      rollout(trackNamed('app'), REFUSED),
      'ObjectsNotInSync',
      'ConfigMap shop/old',
    );
    expect(held.pending.reason).toMatch(/Deployment \S*web/);
    const { operations, track } = await pass(rollout(held.track, {}));
    expect(operations).toEqual(['prune old']);
    expect((await pass(replacing(track, [], web, {}, [configMap('new')]))).ready).toMatchObject(READY);
  });

  test('a revert of the commit ends the wait, and loses nothing', async () => {
    const scene = renamed(trackNamed('app'));
    const held = await expectWaiting(scene, 'ObjectsNotInSync', 'Service shop/shop');
    const files = rendering([STAY, service('shop')]);
    const { operations, track } = await pass({ ...scene, track: held.track, files });
    expect(operations).toEqual(['prune shop.v2']);
    const children = scene.children.slice(0, -1);
    expect(await pass({ track, files, children })).toMatchObject({ ready: READY, operations: [] });
  });

  test('an approval releases only the objects that were shown', async () => {
    const scene = renamed(trackNamed('app', { spec: { prune: 'Always' } }));
    const held = await expectWaiting(scene, 'ObjectsNotInSync', 'Service shop/shop');
    const { operations, track } = await pass({ ...scene, track: approving(held.track, held.pending) });
    expect(operations).toEqual(['prune shop']);
    const later = replacing(track, [STAY], service('shop.v2'), REFUSED, []);
    await expectWaiting(later, 'ObjectsNotInSync', 'ConfigMap shop/stay');
  });
});

describe('while a rollout has only begun, under wait,', () => {
  test.for([
    ['before', 'Always', false, 'WaitingForHealth'],
    ['after', 'Guarded', true, 'HealthTimeout'],
  ])('only an approval releases the prune, %s the end of the timeout', async ([, prune, overdue, reason]) => {
    const scene = { ...rollout(trackNamed('app', { spec: { wait: true, prune } }), ROLLING_OUT), overdue };
    const held = await expectWaiting(scene, reason, 'ConfigMap shop/old');
    expect(await afterApproval(scene, held)).toEqual(['prune old']);
  });
});

test("a prune waits while any of the track's files has an error, and can be approved early", async () => {
  const track = trackNamed('app', { spec: { prune: 'Always' } });
  const files = await renderFiles({ 'all.yaml': JSON.stringify(STAY), 'postgres.yaml': 'kind: [unclosed' });
  const scene = { track, files, children: childrenOf(track, [STAY, configMap('mysql')]) };
  const held = await expectWaiting(scene, 'ErrorParsingFiles', 'ConfigMap shop/mysql');
  expect(held.pending.reason).toBe('postgres.yaml is not valid');
  expect(await afterApproval(scene, held)).toEqual(['prune mysql']);
});
