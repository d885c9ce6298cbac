import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { API_VERSION, ChildAnnotation } from '../../api/v1alpha1/keys.ts';
import { hasRecordedInputs, readChild, readTrack, Unavailable } from '../../controllers/engine/index.ts';
import { isAtRest } from '../../controllers/gittrack/source/restart/at-rest.ts';
import { FirstRenders } from '../../controllers/gittrack/source/restart/first-renders.ts';
import { areTouched, pathsRead } from '../../internal/render/tree/paths-read.ts';
import { Repository } from '../../internal/render/tree/repository.ts';
import { configMap, link, renderFiles, treeOf } from '../support/file-trees.ts';

describe('the line of first renders', () => {
  beforeEach(() => void vi.useFakeTimers());
  afterEach(() => void vi.useRealTimers());
  const tick = (ms: number) => vi.advanceTimersByTimeAsync(ms);

  /** Each render takes 100 ms. */
  function setUp(guesses: Record<string, string>, awaited: string[] = []) {
    const rendered = [];
    const pass = (key: string) =>
      line.during(key, async () => {
        if (await line.defers(key, () => Promise.resolve(guesses[key]))) return;
        rendered.push(key);
        await new Promise((resolve) => setTimeout(resolve, 100));
      });
    const line = new FirstRenders(
      (key) => void pass(key),
      () => new Set(awaited),
    );
    line.start(Object.keys(guesses));
    for (const key of Object.keys(guesses)) void pass(key);
    return { line, pass, rendered };
  }

  test('begins once it is quiet, gives one turn at a time, and none while an input is pending', async () => {
    const { rendered } = setUp({ a: 'unchanged', p: 'pending', b: 'unchanged', c: 'changed' });
    await tick(550);
    expect(rendered).toEqual(['c']);
    await tick(100);
    expect(rendered).toEqual(['c', 'a']);
    await tick(60_000);
    expect(rendered).toEqual(['c', 'a', 'b']);
  });

  test('lets news, a track that is waited for and a new track pass', async () => {
    const guesses = { a: 'unchanged', b: 'unchanged', c: 'unchanged' };
    const { line, pass, rendered } = setUp(guesses);
    await tick(10);
    guesses.b = 'changed';
    line.hurry('c');
    line.hurry('c');
    for (const key of ['new', 'b']) void pass(key);
    await tick(60_000);
    expect(rendered).toEqual(['c', 'new', 'b', 'a']);
  });

  test('gives the next turn to a track whose record is awaited', async () => {
    const { rendered } = setUp({ a: 'unchanged', b: 'unchanged', c: 'unchanged' }, ['elsewhere', 'c']);
    await tick(60_000);
    expect(rendered).toEqual(['c', 'a', 'b']);
  });

  test('begins also beside a pass that never ends, and not after a stop', async () => {
    const [busy, stopped] = [setUp({ a: 'unchanged' }), setUp({ a: 'unchanged' })];
    void busy.line.during('hung', () => new Promise(() => undefined));
    stopped.line.stop();
    await tick(11_000);
    expect([busy.rendered, stopped.rendered]).toEqual([['a'], []]);
  });
});

const is = (type: string, status = 'True') => ({ type, status, reason: 'Any' });
const trackWith = ({ annotations = {}, spec = {}, status = {} }) =>
  readTrack({
    kind: 'GitTrack',
    metadata: { namespace: 'shop', name: 'web', uid: 'web', generation: 1, annotations },
    spec: { repository: 'https://example.com/web', reference: 'main', ...spec },
    status: { observedGeneration: 1, conditions: [is('Ready')], objectsApplied: 1, ...status },
  });
const OWNER = { apiVersion: API_VERSION, kind: 'GitTrack', name: 'web', uid: 'web', controller: true };
const childWith = (generation = 1, inSync = 'True', metadata = {}) =>
  readChild({
    kind: 'GitTrackObject',
    metadata: { namespace: 'shop', name: 'configmap-a', generation, ownerReferences: [OWNER], ...metadata },
    spec: { kind: 'ConfigMap', name: 'a', data: '' },
    status: { observedGeneration: 1, conditions: [is('ObjectInSync', inSync)] },
  });
const annotated = (name: string, value = 'x') => ({ annotations: { [`faros.pusher.com/${name}`]: value } });
const CLAIMED = { annotations: { [`${ChildAnnotation.claimPrefix}other`]: 'GitTrack/other' } };
const HANDED = { annotations: { [ChildAnnotation.handedTo]: 'web' }, ownerReferences: [] };
const HEALTHY = { conditions: [is('Ready'), is('Healthy')] };

test.for([
  ['is Ready', {}, true],
  ['has a new spec', { status: { observedGeneration: 0 } }, false],
  ['is not Ready', { status: { conditions: [is('Ready', 'False')] } }, false],
  ['is asked to sync', annotated('reconcile-requested-at'), false],
  [
    'was asked before',
    { ...annotated('reconcile-requested-at'), status: { lastHandledReconcileAt: 'x' } },
    true,
  ],
  ['has only heard of a push', annotated('reconcile-requested-at', 'x (push)'), true],
  ['is to be pinned', annotated('pin'), false],
  ['was pinned', { status: { pinnedTo: 'x' } }, false],
  ['is to run its delete hooks', annotated('run-delete-hooks'), false],
  ['may roll back, and is not healthy', { spec: { rollback: 'OnFailure' } }, false],
  ['may roll back, and is healthy', { spec: { rollback: 'OnFailure' }, status: HEALTHY }, true],
  ['gives evidence', { status: { evidence: { source: 'x', revisions: [] } } }, false],
  ['has a child that another claims', { children: [childWith(1, 'True', CLAIMED)] }, false],
  ['was handed a child', { children: [childWith(1, 'True', HANDED)] }, false],
  ['has lost a child', { children: [] }, false],
  ['has a child that was edited', { children: [childWith(2)] }, false],
  ['has a child that fails', { children: [childWith(1, 'False')] }, false],
])('a track that %s', ([, { children = [childWith()], ...track }, atRest]) => {
  expect(isAtRest(trackWith(track), children)).toBe(atRest);
});

describe('the recorded inputs', () => {
  const spec = {
    substitute: { from: ['a', 'b'].map((name) => ({ kind: 'ConfigMap', name, optional: true })) },
  };
  const recorded = { kind: 'ConfigMap', name: 'shop/a', revision: '1' };
  const pending = new Unavailable('reading', 'pending');
  const compare = (versions, inputs = [recorded]) =>
    hasRecordedInputs(
      {
        snapshot: () => Promise.reject(new Error('nothing may be fetched')),
        referenced: ({ name }) =>
          versions[name] === pending
            ? Promise.reject(pending)
            : Promise.resolve(versions[name] && { version: versions[name] }),
      },
      trackWith({ spec, status: { inputs } }),
    ).catch(({ state }) => state);

  test.for([
    [{ a: '1' }, true],
    [{ a: '2' }, false],
    [{}, false],
    [{ a: '1', b: '1' }, false],
    [{ a: '1', b: pending }, 'pending'],
    [{ a: pending, b: '1' }, false],
  ])('against %o: %s', async ([versions, same]) => {
    expect(await compare(versions)).toBe(same);
  });

  test('lead to no URL that the recipe lacks', async () => {
    const file = { kind: 'File', name: 'https://example.com/a.yaml', revision: '1' };
    expect(await compare({ a: '1' }, [recorded, file])).toBe(false);
  });
});

describe('the paths that a render has read', () => {
  const files = {
    'a/one.yaml': configMap('one'),
    'a/linked.yaml': link('../shared/x.yaml'),
    'a/folder': link('../common'),
    'ab/two.yaml': configMap('two'),
    'common/three.yaml': configMap('three'),
    'shared/x.yaml': configMap('x'),
  };

  test.for([
    ['a', ['a', 'common', 'shared/x.yaml']],
    ['ab/two.yaml', ['ab/two.yaml']],
    ['', ['.']],
  ])('of %j are %j', async ([subPath, paths]) => {
    expect((await renderFiles(files, { subPath })).paths).toEqual(paths);
  });

  test.for([
    ['a', 'a/new.yaml', true],
    ['a/one.yaml', 'a', true],
    ['.', 'a', true],
    ['a', 'ab', false],
  ])('%s is touched by a change to %s: %s', ([path, changed, isTouched]) => {
    expect(areTouched([path], [changed])).toBe(isTouched);
  });

  async function afterLocating(tree, paths: string[]) {
    const repository = new Repository(treeOf(tree), undefined);
    for (const path of paths) await repository.locate(path);
    return pathsRead(repository);
  }

  test('name a link that led to a folder', async () => {
    const paths = await afterLocating(files, ['a/folder', 'common/three.yaml']);
    expect(paths).toEqual(['a/folder', 'common/three.yaml']);
  });

  test('name only the folder of a text that was tried as a path', async () => {
    const paths = await afterLocating(files, ['a/pass/word: x', 'ab', 'ab/two.yaml']);
    expect(paths).toEqual(['a', 'ab/two.yaml']);
  });

  test.for([
    ['bases/a/', ['bases/a', 'values.yaml']],
    ['', ['.']],
  ])('are their folder where %j has too many', async ([folder, expected]) => {
    const paths = Array.from({ length: 50 }, (_, index) => folder + String(index).padEnd(100, 'x'));
    paths.push('values.yaml');
    expect(await afterLocating(Object.fromEntries(paths.map((path) => [path, ''])), paths)).toEqual(expected);
  });
});
