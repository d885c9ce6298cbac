import fc from 'fast-check';
import { expect, it } from 'vitest';
import { indexOf } from '../../internal/render/delta.ts';
import { render } from '../../internal/render/render.ts';
import { areTouched } from '../../internal/render/tree/paths-read.ts';
import { configMap, link, renderFiles, renderTree, submodule, treeOf } from '../support/file-trees.ts';
import { soak } from '../support/index.ts';

const files = Object.fromEntries(
  Array.from({ length: 100 }, (_, n) => [`app/${n % 10}/${n}.yaml`, configMap(`map-${n}`)]),
);
const options = { subPath: 'app', helm: { releaseName: 'demo', namespace: 'default' } };

it('returns the previous rendering itself, reading no file, when only unrelated things changed', async () => {
  const previous = await renderFiles(files, options);
  const tree = treeOf({ ...files, 'README.md': 'new' });
  expect(await renderTree(tree, { subPath: '/app/', helm: { kubeVersion: '1.35.0' } }, previous)).toBe(
    previous,
  );
  expect(tree.calls).toEqual({ list: 2, read: 0 });
});

it('reads and ships only the changed file, and keeps the very same objects for the rest', async () => {
  const previous = await renderFiles(files, options);
  const changed = { ...files, 'app/3/13.yaml': configMap('map-13', 'new') };
  const tree = treeOf(changed);
  const next = await renderTree(tree, options, previous);
  expect(tree.calls).toEqual({ list: 3, read: 1 });
  expect(next.manifests.filter((manifest) => !previous.manifests.includes(manifest))).toMatchObject([
    { name: 'map-13' },
  ]);
  expect(next.manifests).toHaveLength(100);
  const delta = await render(treeOf(changed), options, indexOf(previous));
  expect(JSON.stringify(delta).match(/"json"/g)).toHaveLength(1);
});

it('ships little of a large folder with few changes, and gives what a fresh render gives', async () => {
  const flat = Object.fromEntries(
    Array.from({ length: 1000 }, (_, n) => [`app/${n}.yaml`, configMap(`map-${n}`)]),
  );
  let previous = await renderFiles(flat, options);
  const changes = [
    () => (flat['app/500.yaml'] = configMap('changed')),
    () => (flat['app/0a.yaml'] = configMap('first')),
    () => delete flat['app/999.yaml'],
    () => (flat['app/7/below.yaml'] = configMap('below')),
    () => Object.assign(flat, { 'app/3a.yaml': link('../lib.yaml'), 'lib.yaml': configMap('one') }),
    () => (flat['lib.yaml'] = configMap('two')),
  ];
  for (const change of changes) {
    change();
    expect(JSON.stringify(await render(treeOf(flat), options, indexOf(previous))).length).toBeLessThan(
      17_000,
    );
    const next = await renderFiles(flat, options, previous);
    expect(next.manifests).toEqual((await renderFiles(flat, options)).manifests);
    expect(next.manifests.filter((manifest) => !previous.manifests.includes(manifest)).length).toBeLessThan(
      2,
    );
    previous = next;
  }
});

it('keeps a missing path as it was, until the path appears', async () => {
  const missing = await renderFiles({ a: '' }, options);
  expect(await renderFiles({ b: '' }, options, missing)).toBe(missing);
  expect((await renderFiles(files, options, missing)).manifests).toHaveLength(100);
});

it('gives, after any series of changes, what a fresh render gives', async () => {
  const path = fc.constantFrom(
    'app/a.yaml',
    'app/x/b.yaml',
    'app/x/c.yaml',
    'app/y.yaml',
    'lib/d.yaml',
    'lib/e/f.yaml',
  );
  const targets = ['../lib', '../../lib/d.yaml', '../lib/d.yaml', '../../lib/e', 'a.yaml', 'x', '../..'];
  const content = fc.constantFrom(
    configMap('a'),
    configMap('b'),
    'a: [',
    'a: 1',
    null,
    submodule,
    ...targets.map(link),
  );
  const settings = fc.constantFrom(
    options,
    options,
    options,
    { subPath: '' },
    { subPath: 'app/x' },
    {
      ...options,
      exclude: ['**/b.yaml'],
    },
  );
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.tuple(path, content, settings), { minLength: 20, maxLength: 30 }),
      async (changes) => {
        const current = {};
        let previous;
        for (const [name, file, chosen] of changes) {
          if (file === null) delete current[name];
          else current[name] = file;
          previous = await renderFiles(current, chosen, previous);
          const fresh = await renderFiles(current, chosen);
          // For a missing path, any folder above it serves.
          const paths =
            fresh.pathMissing && areTouched(previous.paths, [chosen.subPath]) ? previous.paths : fresh.paths;
          expect({ ...previous, memo: null }).toEqual({ ...fresh, paths, memo: null });
        }
      },
    ),
    { seed: 2, numRuns: soak ? 600 : 20 },
  );
});
