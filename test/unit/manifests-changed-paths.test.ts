import { expect, test } from 'vitest';
import { changedPaths } from '../../internal/render/tree/changed-paths.ts';
import { isTouched } from '../../internal/render/delta.ts';
import { configMap, link, renderFiles, treeOf } from '../support/file-trees.ts';

const files = {
  'a/one.yaml': configMap('one'),
  'a/linked.yaml': link('../shared/x.yaml'),
  'ab/two.yaml': configMap('two'),
  'shared/x.yaml': configMap('x'),
};

test('names what was changed, added and removed, and lists no folder that is the same', async () => {
  const { 'ab/two.yaml': moved, ...rest } = files;
  const after = treeOf({ ...rest, 'a/one.yaml': configMap('one', 'new'), 'c/two.yaml': moved });
  expect((await changedPaths(treeOf(files), after)).sort()).toEqual(['a/one.yaml', 'ab', 'c']);
  expect(after.calls).toEqual({ list: 2, read: 0 });
});

test.each([
  ['a/new.yaml', true],
  ['a', true],
  ['shared/x.yaml', true],
  ['shared', true],
  ['ab/two.yaml', false],
  ['shared/y.yaml', false],
])('a change to %s touches the rendering of a: %s', async (path, touched) => {
  expect(isTouched(await renderFiles(files, { subPath: 'a' }), [path])).toBe(touched);
});
