// What a fault in the files, or another track's interest, spares from a prune, and what the status then says.
import { describe, expect, test } from 'vitest';
import { childrenFrom, childrenOf, rendering, trackNamed } from '../support/decisions.ts';
import { items } from '../support/deletion.ts';
import { renderFiles } from '../support/file-trees.ts';
import { configMap, deployment, filesOf, manifest, secret, toYaml } from '../support/manifests.ts';
import {
  afterApproval,
  changed,
  clusterTrackNamed,
  notReady,
  pass,
  prunes,
  READY,
} from '../support/passes.ts';

const ALWAYS = { spec: { prune: 'Always' } };
const [a, b] = ['a', 'b'].map((name) => trackNamed(name, ALWAYS));
const STAY = configMap('stay');

const blocked = (doubt = /./) => ({
  status: 'False',
  message: expect.stringMatching(new RegExp(`^Not deleting .*${doubt.source}`)),
});

describe('doubt never prunes, even with Always', () => {
  const overwritten = (object) => () =>
    renderFiles({ ...filesOf(items(2)), 'configmap-item-00.yaml': toYaml(object) });

  test.for([
    ['an object that is declared twice', overwritten(configMap('item-01')), /files have errors/],
    ['an unknown kind', overwritten(manifest('v1/ConfigMapp', 'item-00')), /unknown kinds/],
    [
      'a path that does not exist',
      () => renderFiles(filesOf(items(2)), { subPath: 'typo' }),
      /path does not exist/,
    ],
  ])('%s', async ([, render, doubt]) => {
    const children = childrenFrom(a, await renderFiles(filesOf(items(2))));
    const { collected, operations, track } = await pass({ track: a, files: await render(), children });
    expect([collected, operations]).toMatchObject([blocked(doubt), []]);

    const files = await renderFiles(filesOf(items(2).slice(1)));
    const mended = await pass({ track, files, children });
    expect(mended.operations).toEqual(['prune item-00']);
    expect((await pass({ track: mended.track, files, children: children.slice(1) })).ready).toMatchObject(
      READY,
    );
  });

  test('an unknown kind spares its namesake, and makes the rest wait for an approval', async () => {
    const children = childrenOf(a, [STAY, configMap('typo'), configMap('unrelated')]);
    const scene = { track: a, files: rendering([STAY, manifest('v1/ConfigMapp', 'typo')]), children };
    const held = await pass(scene);
    expect(held).toMatchObject({
      pending: { count: 1, objects: ['ConfigMap shop/unrelated'] },
      operations: [],
    });
    expect(await afterApproval(scene, held)).toEqual(['prune unrelated']);

    const left = children.slice(0, 2);
    const { collected, operations, track } = await pass({ ...scene, track: held.track, children: left });
    expect([collected, operations]).toMatchObject([blocked(), []]);
    const mended = await pass({ track, files: rendering([STAY, configMap('typo')]), children: left });
    expect(mended).toMatchObject({ ready: READY, operations: [] });
  });
});

describe('a plain file that does not parse', () => {
  const volumes = [{ name: 'files', secret: { secretName: 'mounted' } }];
  const WHOLE = { 'broken.yaml': toYaml(deployment('web', { template: { spec: { volumes } } })) };
  const BROKEN = { 'broken.yaml': 'metadata: {name: mentioned}\nkey: [unclosed\n' };
  const suspects = [configMap('mentioned'), secret('mounted')];
  // The text holds `mention`, but not as a word.
  const unrelated = [configMap('mention'), configMap('unrelated')];

  /** The track `a` drops objects, while `owner` has the file. */
  async function sceneWith(owner, file, dropped) {
    const filesIn = (track, files) =>
      renderFiles({ ...(track === a && filesOf([STAY])), ...(track === owner && files) });
    const children = [
      ...childrenOf(a, dropped),
      ...childrenFrom(a, await filesIn(a, WHOLE)),
      ...childrenFrom(b, await filesIn(b, WHOLE)),
    ];
    return { track: a, files: await filesIn(a, file), children, others: [[b, await filesIn(b, file)]] };
  }

  test.for([
    ['its own', a, ['ConfigMap shop/mention', 'ConfigMap shop/unrelated']],
    ["another track's", b, undefined],
  ])('in %s folder spares only what it declared or names', async ([, owner, toApprove]) => {
    const scene = await sceneWith(owner, BROKEN, [...suspects, ...unrelated]);
    const first = await pass(scene);
    expect(first.pending?.objects).toEqual(toApprove);
    expect(first.operations).toEqual(toApprove ? [] : prunes(unrelated));
    if (toApprove) expect(await afterApproval(scene, first)).toEqual(prunes(unrelated));

    const rest = await pass(await sceneWith(owner, BROKEN, suspects));
    expect(rest).toMatchObject({ collected: blocked(), operations: [] });
    expect((await pass(await sceneWith(owner, WHOLE, suspects))).operations).toEqual(prunes(suspects));
    expect((await pass(await sceneWith(owner, WHOLE, []))).ready).toMatchObject(READY);
  });

  test("in another track's folder leaves a track Ready that prunes nothing which it names", async () => {
    const track = trackNamed('a');
    const scene = { ...(await sceneWith(b, BROKEN, unrelated)), track };
    expect((await pass(scene)).operations).toEqual(prunes(unrelated));
    expect((await pass({ ...(await sceneWith(b, BROKEN, [])), track })).ready).toMatchObject(READY);
    const other = await pass({ track: b, files: await renderFiles(BROKEN), children: [] });
    expect(other.ready).toMatchObject(notReady('ErrorParsingFiles'));
  });
});

describe('an object that another track may want', () => {
  const item = configMap('item');
  const dropping = (track, others, children = childrenOf(track, [item])) => ({
    track,
    files: rendering([STAY]),
    children: [...childrenOf(track, [STAY]), ...children],
    others,
  });

  test.for([
    ['has an unknown kind', manifest('v1/ConfigMapp', 'item'), /an unknown kind/],
    ['lacks the namespace that a ClusterGitTrack needs', item, /no namespace/],
  ])('stays while the moved file %s, and is then handed over', async ([, moved, message]) => {
    const taker = clusterTrackNamed('taker', { defaultNamespace: undefined });
    const { ready, operations, track } = await pass(dropping(trackNamed('a'), [[taker, rendering([moved])]]));
    expect([ready, operations]).toMatchObject([notReady('PruneBlocked', message), []]);
    const mended = await pass(
      dropping(track, [[taker, rendering([configMap({ namespace: 'shop', name: 'item' })])]]),
    );
    expect(mended.operations).toEqual(['hand over item']);
    expect(mended.plan.prune.toHandOver).toMatchObject([{ newOwner: { uid: 'taker' } }]);
  });

  test("is not given to a tag's track for a move on the branch of that name", async () => {
    const onBranch = trackNamed('a', { spec: { reference: 'refs/heads/main', prune: 'Never' } });
    const onTag = trackNamed('b', { spec: { reference: 'refs/tags/main' } });
    const { ready, plan } = await pass(dropping(onBranch, [[onTag, rendering([item])]]));
    expect([ready, plan.phases]).toMatchObject([READY, []]);
  });

  test('goes back from a track that never declared it, and the first track then prunes it', async () => {
    const first = trackNamed('first');
    const handedTo = (uid) =>
      childrenOf(first, [item], {
        metadata: { ownerReferences: [], annotations: { 'faros.pusher.com/released-to': uid } },
      });
    const second = changed(b, { spec: { repository: 'https://example.com/other' } });
    const back = await pass({
      track: second,
      files: rendering([]),
      children: handedTo('b'),
      others: [[first]],
    });
    expect(back.operations).toEqual(['hand over item']);
    expect(back.plan.prune.toHandOver).toMatchObject([{ newOwner: { uid: 'first' } }]);
    const { operations, track } = await pass(dropping(first, [[second]], handedTo('first')));
    expect(operations).toEqual(['prune item']);
    expect((await pass(dropping(track, [[second]], []))).ready).toMatchObject(READY);
  });

  test('is revoked past the claim of a tenant that names its account, with --gittrack-mode=Disabled', async () => {
    const platform = clusterTrackNamed('platform');
    const tenant = changed(b, {
      spec: { repository: 'https://example.com/other', serviceAccountName: 'deployer' },
    });
    const claimed = childrenOf(platform, [manifest('RoleBinding', 'admins')], {
      metadata: { annotations: { 'claim.faros.pusher.com/b': 'GitTrack/b' } },
    });
    const scope = { gitTracks: false };
    const { operations, track } = await pass({ ...dropping(platform, [[tenant]], claimed), scope });
    expect(operations).toEqual(['prune admins']);
    expect((await pass({ ...dropping(track, [[tenant]], []), scope })).ready).toMatchObject(READY);
  });
});
