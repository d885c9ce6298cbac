// The deletion rules, crossed with each other on the pure plan.
import { describe, expect, test } from 'vitest';
import { readTrack, referenceTo } from '../../controllers/engine/model/model.ts';
import { marksOn } from '../../controllers/engine/model/lifetime/protection.ts';
import {
  BROKEN,
  childrenOf,
  decide,
  openOperations,
  rendering,
  trackNamed,
  unparsable,
} from '../support/decisions.ts';
import { items } from '../support/deletion.ts';
import { configMap, deployment, manifest, merge } from '../support/manifests.ts';

const [old, stay] = [configMap('old'), configMap('stay')];
const root = trackNamed('root');
const annotated = (annotations, metadata = {}) => ({ metadata: { annotations, ...metadata } });
const answering = (status, reason = '') => ({
  status: { conditions: [{ type: 'ObjectInSync', status, reason }] },
});
const SILENT = { status: { observedGeneration: -1 } };
const SYNCED = {
  observedGeneration: 1,
  revision: 'commit',

  conditions: ['FilesFetched', 'FilesParsed', 'ChildrenUpToDate'].map((type) => ({ type, status: 'True' })),
};
const KEEP = annotated({ 'helm.sh/resource-policy': 'keep' });
const DETACHED = { status: { applied: { digest: '', uid: '', fingerprint: '', protected: true } } };

const approving = (track, { pending }) =>
  readTrack(
    merge(
      { ...track, metadata: track.meta },
      { ...annotated({ 'faros.pusher.com/approve-prune': pending.id }), status: { pendingPrune: pending } },
    ),
  );

describe('the old goes only after the new works', () => {
  const next = configMap('next');
  const scene = ({ spec, child, ...rest } = {}) => {
    const track = trackNamed('root', { spec });
    const children = [...childrenOf(track, [old, stay]), ...(child ? childrenOf(track, [next], child) : [])];
    return { track, children, files: rendering([stay, next]), ...rest };
  };
  const health = (state) => ({ status: { health: { state } } });
  const wait = { wait: true };

  test.for([
    ['is not written', {}, 'answered', false],
    ['has not answered', { child: SILENT }, 'answered', false],
    ['has not answered for long', { child: SILENT, hasWaitedLong: true }, 'answered', true],
    ['has a refused child', { refusals: { 'shop//ConfigMap/next': 'no' } }, 'accepted', true],
    ['is refused', { child: answering('False', 'ErrorCreatingChild') }, 'accepted', true],
    ['is refused, under Always', { child: answering('False'), spec: { prune: 'Always' } }, 'accepted', true],
    ['waits for a deletion', { child: answering('Unknown', 'DeletionPending') }, 'accepted', true],
    ['is of an unknown kind', { files: rendering([stay, manifest('v1/Typo', 'next')]) }, 'accepted', true],
    ['is declared twice', { files: rendering([stay, next, next]) }, 'accepted', true],
    ['is rolling out, with wait', { child: health('Progressing'), spec: wait }, 'healthy', true],
    ['has failed, with wait', { child: health('Failed'), spec: wait }, 'healthy', true],
  ])('so it waits while that %s', async ([, changes, until, isOffered]) => {
    const given = scene(changes);
    const plan = await decide(given);
    expect(openOperations(plan)).not.toContain('prune old');
    expect([plan.pruneBarrier.until, plan.brake.state]).toEqual([until, isOffered ? 'held' : 'free']);
    if (isOffered)
      expect(openOperations(await decide({ ...given, track: approving(given.track, plan.brake) }))).toContain(
        'prune old',
      );
  });

  test.for([
    ['is accepted', { child: {} }],
    ['is rolling out, without wait', { child: health('Progressing') }],
    ['is healthy, with wait', { child: {}, spec: wait }],
    ['has drift that is only reported', { child: answering('False', 'DriftDetected') }],
  ])('and goes when that %s', async ([, changes]) => {
    expect(openOperations(await decide(scene(changes)))).toEqual(['prune old']);
  });

  test('and an approval of the brake alone does not get it past a later refusal', async () => {
    const files = rendering([next]);
    const children = (changes) => [...childrenOf(root, items(8)), ...childrenOf(root, [next], changes)];
    const { brake } = await decide({ track: root, files, children: children(SILENT) });
    const track = approving(root, brake);
    expect(openOperations(await decide({ track, files, children: children(SILENT) }))).toEqual([]);
    expect(openOperations(await decide({ track, files, children: children({}) }))).toHaveLength(8);
    const refused = await decide({ track, files, children: children(answering('False')) });
    expect([openOperations(refused), refused.brake.state]).toEqual([[], 'held']);
  });

  test('and an id from while it waited does not outlast the wait', async () => {
    const files = rendering([next]);
    const children = (changes) => [...childrenOf(root, items(8)), ...childrenOf(root, [next], changes)];
    const { brake } = await decide({ track: root, files, children: children(answering('False')) });
    const track = trackNamed('root', { status: { pendingPrune: brake.pending } });
    const after = await decide({ track, files, children: children({}) });
    expect([brake.pending.id, after.brake.pending.id]).toEqual([
      expect.stringMatching(/-early$/),
      expect.stringMatching(/^\w+$/),
    ]);
  });

  test.for([
    [
      'has not adopted it',
      {
        metadata: {
          ownerReferences: [],
          annotations: { 'faros.pusher.com/track': 'GitTrack/root', 'faros.pusher.com/released-to': 'b' },
        },
      },
      {},
      false,
    ],
    ['has it refused', answering('False'), {}, false],
    ['has files with errors', {}, { status: { conditions: [] } }, false],
    ['has only left drift alone', answering('False', 'DriftDetected'), {}, true],
    ['has applied it', {}, {}, true],
    ['waits for this track', answering('False'), { spec: { dependsOn: [{ name: 'root' }] } }, true],
  ])(
    'and an object that moved holds it back unless its new track works: that %s',
    async ([, child, changes, isPruned]) => {
      const b = trackNamed('b', merge({ status: SYNCED }, changes));
      const moved = childrenOf(b, [next], merge(annotated({ 'faros.pusher.com/awaited-by': 'root' }), child));
      const children = [...childrenOf(root, [old, stay]), ...moved];
      const plan = await decide({
        track: root,
        files: rendering([stay]),
        children,
        others: [[b, rendering([next])]],
      });
      expect(openOperations(plan)).toEqual(isPruned ? ['prune old'] : []);
    },
  );

  test('and a dependency holds back all but a hand-over', async () => {
    const given = scene({ spec: { dependsOn: [{ name: 'b' }] } });
    const plan = await decide({
      ...given,
      files: rendering([next]),
      others: [[trackNamed('b'), rendering([stay])]],
    });
    expect(openOperations(plan)).toEqual(['hand over stay']);
  });
});

describe('an inner track', () => {
  const declare = (name, spec = {}) =>
    manifest('GitTrack', name, { spec: { ...root.spec, subPath: name, ...spec } });

  /** The track that `parent` made of the manifest, its child there, and its own children. */
  function inner(parent, name, objects, { spec = {}, status = SYNCED, changes = {} } = {}) {
    const [child] = childrenOf(parent, [declare(name, spec)]);
    const metadata = { ownerReferences: [referenceTo(child)] };
    const track = trackNamed(name, { metadata, spec: { subPath: name, ...spec }, status });
    return {
      track,
      other: [track, rendering(objects)],
      children: [child, ...childrenOf(track, objects, changes)],
    };
  }
  const sceneOf = (inners, declared, rest = {}) => ({
    track: root,
    files: rendering([stay, ...declared]),
    children: [...childrenOf(root, [stay]), ...inners.flatMap(({ children }) => children)],
    others: inners.map(({ other }) => other),
    ...rest,
  });
  const claim = manifest('PersistentVolumeClaim', 'data');

  test.for([
    ['30 objects', items(30), {}, 'it removes 31 of 32 objects'],
    ['a volume claim', [claim], {}, 'it includes PersistentVolumeClaim shop/data'],
    ['prune: Never', items(1), { spec: { prune: 'Never' } }, expect.stringContaining('prune: Never')],
    ['few objects', items(3), {}, undefined],
    ['30 protected objects', items(30), { changes: DETACHED }, undefined],
  ])('with %s weighs as they do', async ([, objects, options, danger]) => {
    const plan = await decide(sceneOf([inner(root, 'infra', objects, options)], []));
    expect(plan.brake.danger).toEqual(danger);
    expect(openOperations(plan)).toEqual(danger ? [] : ['prune infra']);
  });

  test('weighs as its descendants at any depth, against those of the tracks that stay', async () => {
    const middle = inner(root, 'middle', []);
    const pruned = [middle, inner(middle.track, 'leaf', items(10))];
    expect((await decide(sceneOf(pruned, []))).brake.pending).toMatchObject({ count: 12, total: 13 });
    const large = inner(root, 'large', items(40).slice(10));
    expect((await decide(sceneOf([...pruned, large], [declare('large')]))).brake.state).toBe('free');
  });

  test('that is renamed hands all over first, and needs no approval', async () => {
    const objects = [claim, ...items(8)];
    const infra = inner(root, 'infra', objects);
    const renamed = [declare('renamed')];
    const planned = await decide(sceneOf([infra], renamed, { folders: { renamed: rendering(objects) } }));
    expect([openOperations(planned), planned.brake.state]).toEqual([['create renamed'], 'free']);

    const created = inner(root, 'renamed', []);
    const moving = await decide(
      sceneOf([infra, { ...created, other: [created.track, rendering(objects)] }], renamed),
    );
    expect(openOperations(moving)).toEqual(objects.map(({ metadata }) => `hand over ${metadata.name}`));

    const moved = [{ ...infra, children: infra.children.slice(0, 1) }, inner(root, 'renamed', objects)];
    expect(openOperations(await decide(sceneOf(moved, renamed)))).toEqual(['prune infra']);
  });

  test.for([
    ['has a typo in its path', {}, rendering([], { ...BROKEN, pathMissing: true })],
    ['cannot be built', {}, rendering([], BROKEN)],
    ['has not read another repository yet', { repository: 'https://example.com/other' }, undefined],
  ])('stays while its replacement %s', async ([, spec, folder]) => {
    const created = inner(root, 'renamed', [], { spec, status: {} });
    const inners = [inner(root, 'infra', items(2)), { ...created, other: [created.track, folder] }];
    expect(openOperations(await decide(sceneOf(inners, [declare('renamed', spec)])))).toEqual([]);
  });

  test('stays while an object of its replacement is refused', async () => {
    const renamed = inner(root, 'renamed', [configMap('next')], { changes: answering('False') });
    expect(
      openOperations(await decide(sceneOf([inner(root, 'infra', [old]), renamed], [declare('renamed')]))),
    ).toEqual([]);
  });

  test.for([
    ['is still fetching', { ...SYNCED, conditions: [] }, {}, old, []],
    ['has left its claims', SYNCED, {}, old, ['prune old']],
    [
      'is a tenant that never synced',
      {},
      { serviceAccountName: 'tenant' },
      manifest('RoleBinding', 'old'),
      ['prune old'],
    ],
  ])(
    "on another repository that %s decides on the root's prune",
    async ([, status, changes, object, operations]) => {
      const spec = { repository: 'https://example.com/other', ...changes };
      const scene = sceneOf([inner(root, 'far', [], { spec, status })], [declare('far', spec)]);
      const children = [...scene.children, ...childrenOf(root, [object])];
      expect(openOperations(await decide({ ...scene, children }))).toEqual(operations);
    },
  );

  test('that gains an object after the approval is held again', async () => {
    const scene = (objects) => sceneOf([inner(root, 'infra', objects)], []);
    const track = approving(root, (await decide(scene(items(8)))).brake);
    const { brake } = await decide({ ...scene(items(8)), track });
    const underWay = { ...track, status: { approvedPrune: brake.mark } };
    expect((await decide({ ...scene(items(8)), track: underWay })).brake.state).toBe('approved');
    expect((await decide({ ...scene([...items(8), claim]), track: underWay })).brake.state).toBe('held');
  });

  test('that is the root itself is held under any policy, and handed nothing', async () => {
    const [own] = childrenOf(root, [declare('root')]);
    const track = trackNamed('root', {
      metadata: { ownerReferences: [referenceTo(own)] },
      spec: { prune: 'Always' },
    });
    const plan = await decide({
      track,
      files: rendering([stay]),
      children: [own, ...childrenOf(track, [stay])],
    });
    expect([openOperations(plan), plan.brake.danger]).toEqual([[], 'it includes this track itself']);
    expect(plan.brake.pending.objects).toEqual(['GitTrack shop/root', 'ConfigMap shop/stay']);
  });

  test('is handed nothing of the root when it goes too', async () => {
    const infra = inner(root, 'infra', []);
    const scene = sceneOf([{ ...infra, other: [infra.track, rendering([old])] }], []);
    const plan = await decide({ ...scene, children: [...scene.children, ...childrenOf(root, [old])] });
    expect(openOperations(plan)).toEqual(['prune infra', 'prune old']);
  });

  test('hands nothing to one that goes with it', async () => {
    const twin = inner(root, 'twin', []);
    const inners = [inner(root, 'infra', [old]), { ...twin, other: [twin.track, rendering([old])] }];
    expect(openOperations(await decide(sceneOf(inners, [])))).toEqual(['prune infra', 'prune twin']);
  });

  test('that its child does not own loses nothing to whoever declared it', async () => {
    const infra = inner(root, 'infra', [old]);
    const foreign = trackNamed('infra', { spec: { subPath: 'infra' } });
    const plan = await decide(sceneOf([{ ...infra, other: [foreign, rendering([old])] }], [old]));
    expect(plan.prune.toDelete).toMatchObject([{ descendants: [], moves: [] }]);
  });

  test('waits until a protected descendant is detached', async () => {
    const applied = merge(DETACHED, { status: { applied: { protected: false } } });
    const plan = await decide(sceneOf([inner(root, 'infra', [merge(old, KEEP)], { changes: applied })], []));
    expect([openOperations(plan), plan.pruneBarrier.reason]).toEqual([
      [],
      expect.stringContaining('not detached'),
    ]);
  });

  test('that is new gets what the root drops in the same commit', async () => {
    const scene = sceneOf([], [declare('new')], { folders: { new: rendering([old]) } });
    const plan = await decide({ ...scene, children: childrenOf(root, [stay, old]) });
    expect(plan.prune).toMatchObject({ toDelete: [], toHandOver: [{ newOwner: { uid: undefined } }] });
  });
});

describe('protection', () => {
  const FLUX = 'kustomize.toolkit.fluxcd.io/prune';
  const ARGO = 'argocd.argoproj.io/sync-options';

  test.for([
    [{ annotations: { 'faros.pusher.com/prune': 'disabeld' } }, true],
    [{ annotations: { 'helm.sh/resource-policy': ' Keep' } }, true],
    [{ annotations: { 'helm.sh/resource-policy': 'delete' } }, false],
    [{ annotations: { [FLUX]: 'disabled' } }, true],
    [{ labels: { [FLUX]: 'Disabled' } }, true],
    [{ labels: { [FLUX]: 'enabled' } }, false],
    [{ annotations: { [ARGO]: 'Replace=true, Prune=false' } }, true],
    [{ annotations: { [ARGO]: 'Delete=false' } }, true],
    [{ annotations: { [ARGO]: 'PruneLast=false,Validate=false' } }, false],
  ])('by %j is %s', async ([metadata, protects]) => {
    const object = merge(old, { metadata });
    expect(marksOn(object)).toHaveLength(Number(protects));
    const plan = await decide({
      track: root,
      files: rendering([stay]),
      children: childrenOf(root, [stay, object]),
    });
    expect(openOperations(plan)).toEqual([protects ? 'release old' : 'prune old']);
  });

  describe('in a Namespace', () => {
    const track = trackNamed('root', {
      metadata: { namespace: undefined },
      spec: { prune: 'Always', defaultNamespace: 'shop' },
    });
    const namespace = childrenOf(track, [manifest('Namespace', 'shop')]);

    test('keeps the Namespace, which is released first', async () => {
      const children = [...namespace, ...childrenOf(track, [old], DETACHED)];
      expect(openOperations(await decide({ track, files: rendering([]), children }))).toEqual([
        'release shop',
      ]);
    });

    test.for([
      ['was never applied', namespace, childrenOf(track, [merge(old, KEEP)])],
      [
        'has been released',
        childrenOf(
          track,
          [manifest('Namespace', 'shop')],
          annotated({
            'faros.pusher.com/protected-content': JSON.stringify([
              { group: '', kind: 'ConfigMap', namespace: 'shop', name: 'old' },
            ]),
          }),
        ),
        [],
      ],
    ])('keeps the Namespace though the object %s', async ([, container, content]) => {
      const children = [...container, ...content];
      expect(openOperations(await decide({ track, files: rendering([]), children }))).toEqual([
        'release shop',
      ]);
    });

    test('is no approval to delete what Git still declares there', async () => {
      const { brake } = await decide({
        track,
        files: rendering([stay]),
        children: [...namespace, ...childrenOf(track, [stay])],
      });
      expect(brake.pending).toMatchObject({ objects: ['Namespace shop', 'ConfigMap shop/stay'] });
    });
  });
});

describe('a file that does not parse', () => {
  const inFile = (file) => annotated({ 'faros.pusher.com/file': file });
  const user = deployment('web', {
    template: { spec: { volumes: [{ name: 'v', configMap: { name: 'old' } }] } },
  });

  test.for([
    ['what it last declared', 'x: [', childrenOf(root, [old], inFile('broken.yaml')), false],
    ['what it names', 'name: old\nx: [', childrenOf(root, [old]), false],
    ['what a longer name of it begins with', 'name: old-v2\nx: [', childrenOf(root, [old]), false],
    [
      'what its objects still use',
      'x: [',
      [...childrenOf(root, [old]), ...childrenOf(root, [user], inFile('broken.yaml'))],
      false,
    ],
    ['nothing else, which only waits', 'name: golden\nx: [', childrenOf(root, [old]), true],
  ])('spares %s', async ([, text, dropped, isPruned]) => {
    const children = [...childrenOf(root, [stay]), ...dropped];
    const plan = await decide({ track: root, files: rendering([stay], unparsable(text)), children });
    expect(openOperations(plan)).toEqual([]);
    expect(plan.brake.pending?.objects).toEqual(isPruned ? ['ConfigMap shop/old'] : undefined);
  });

  test.for([
    ['name: old', []],
    ['name: other', ['prune old']],
  ])('of another track, with the text %s, leaves %j', async ([text, operations]) => {
    const others = [[trackNamed('b'), rendering([], unparsable(text))]];
    const plan = await decide({
      track: root,
      files: rendering([stay]),
      children: childrenOf(root, [stay, old]),
      others,
    });
    expect(openOperations(plan)).toEqual(operations);
  });
});

describe('a hand-over', () => {
  const dropping = (track, object, changes, rest) =>
    decide({
      track,
      files: rendering([stay]),
      children: [...childrenOf(track, [stay]), ...childrenOf(track, [object], changes)],
      ...rest,
    });

  test("is not owed to a tenant's claim on a binding, where another controller handles the tenant", async () => {
    const track = trackNamed('root', {
      metadata: { namespace: undefined },
      spec: { defaultNamespace: 'shop' },
    });
    const tenant = trackNamed('b', { spec: { repository: 'https://example.com/other' } });
    const claimed = annotated({ 'claim.faros.pusher.com/b': 'GitTrack/b/protected' });
    const rest = { others: [[tenant]], scope: { gitTracks: false } };
    expect(openOperations(await dropping(track, manifest('RoleBinding', 'old'), claimed, rest))).toEqual([
      'prune old',
    ]);
    expect(openOperations(await dropping(track, old, claimed, rest))).toEqual(['hand over old']);
  });

  test.for([
    ['refs/tags/v1', 'prune old'],
    ['v1', 'hand over old'],
  ])('from the branch v1 to a track on %s: %s', async ([reference, operation]) => {
    const track = trackNamed('root', { spec: { reference: 'refs/heads/v1' } });
    const others = [[trackNamed('b', { spec: { reference } }), rendering([old])]];
    expect(openOperations(await dropping(track, old, {}, { others }))).toEqual([operation]);
  });

  test('of what the new owner never declared goes back, or waits for approval', async () => {
    const handed = annotated(
      { 'faros.pusher.com/released-to': 'root', 'faros.pusher.com/track': 'GitTrack/b' },
      { ownerReferences: [] },
    );
    const track = trackNamed('root', { spec: { prune: 'Always' } });
    const back = await dropping(track, old, handed, { others: [[trackNamed('b'), rendering([])]] });
    expect(back.prune.toHandOver).toMatchObject([{ newOwner: { uid: 'b' } }]);
    expect((await dropping(track, old, handed)).brake.state).toBe('held');
  });

  test.for([
    ['newly declares it', rendering([old]), rendering([]), 'held'],
    ['declared it before', rendering([old]), rendering([old]), 'free'],
    [
      'declares it in another namespace',
      rendering([configMap({ name: 'old', namespace: 'x' })]),
      undefined,
      'free',
    ],
  ])('to a track out of sight, where a changed file %s', async ([, now, before, state]) => {
    expect((await dropping(root, old, {}, { changedFiles: [{ now, before }] })).brake.state).toBe(state);
  });
});
