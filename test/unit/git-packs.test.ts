import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { gitEnvironment } from '../../hack/git-server.ts';
import { parseTree } from '../../internal/sources/git/store/objects.ts';
import { Packs } from '../../internal/sources/git/store/packs.ts';
import { inMemory, SMALL_BYTES, spool, withLoaded } from '../../internal/sources/spool.ts';
import { testFolder } from '../support/sources.ts';

const upTo = (length: number) => Array.from({ length }, (_, index) => index);
const arrive = (folder: string, megabytes: number, checkSize: (size: number) => void = () => undefined) =>
  spool(Readable.from(upTo(megabytes).map((index) => Buffer.alloc(SMALL_BYTES, index))), folder, checkSize);

test('large downloads wait on disk and are loaded one at a time, and a small one does not wait for them', async () => {
  const folder = testFolder();
  const downloads = await Promise.all(upTo(3).map(() => arrive(folder, 3)));
  expect(readdirSync(folder)).toHaveLength(3);
  const releases = [];
  const done = downloads.map((download) =>
    withLoaded(download, (bytes) => new Promise((resolve) => releases.push(() => resolve(bytes.at(-1))))),
  );
  for (const loaded of [1, 2, 3]) {
    await expect.poll(() => releases.length).toBeGreaterThanOrEqual(loaded);
    expect(await withLoaded(await arrive(folder, 1), ({ length }) => length)).toBe(SMALL_BYTES);
    expect(readdirSync(folder)).toHaveLength(3 - loaded);
    releases[loaded - 1]();
  }
  expect(await Promise.all(done)).toEqual([2, 2, 2]);
});

test('a download that fails leaves no file', async () => {
  const folder = testFolder();
  const refuse = (size: number) => void expect(size).toBeLessThan(3 * SMALL_BYTES);
  await expect(arrive(folder, 4, refuse)).rejects.toThrow();
  expect(readdirSync(folder)).toEqual([]);
});

/** A commit of the files, as Git packs it. */
function packed(files: Record<string, string>, ...options: string[]) {
  const cwd = testFolder();
  const git = (args: string[], input = '') =>
    execFileSync('git', args, { cwd, env: gitEnvironment(), input, maxBuffer: 2 ** 26 });
  git(['init', '--quiet', '--bare', '--template=']);
  const changes = Object.entries(files).map(
    ([name, text]) => `M 644 inline ${name}\ndata ${text.length}\n${text}\n`,
  );
  git(
    ['fast-import', '--quiet'],
    `commit refs/heads/main\ncommitter t <t@example.com> 1 +0000\ndata 0\n${changes.join('')}`,
  );
  const tree = git(['rev-parse', 'main^{tree}']).toString().trim();
  return {
    tree,
    pack: git(['pack-objects', '--revs', '--stdout', '--quiet', '--no-reuse-delta', ...options], 'main\n'),
  };
}

test.for([['--delta-base-offset'], []])(
  'a large pack (%s) is stored as small ones, from which every file is read, also after a repack',
  async (options) => {
    const texts = upTo(500).map(() => randomBytes(3000).toString('hex'));
    // Each is a delta on a file like it.
    const files = Object.fromEntries(
      upTo(1500).map((index) => [`é${index}.yaml`, `${texts[index % 500]}${index}`]),
    );
    const { tree, pack } = packed(files, ...options);
    const folder = testFolder();
    const sizes = () =>
      readdirSync(folder).flatMap((name) =>
        name.endsWith('.pack') ? statSync(join(folder, name)).size : [],
      );
    const packs = new Packs(folder);
    await packs.add(inMemory(pack));
    expect(sizes().length).toBeGreaterThan(1);
    expect(Math.max(...sizes())).toBeLessThan(pack.length * 0.8);

    const entries = parseTree((await packs.read(tree)).content);
    expect(entries.map(({ name }) => name)).toEqual(Object.keys(files).sort());
    const expectReadable = async (some: typeof entries) => {
      packs.close();
      for (const { name, id } of some) expect((await packs.read(id)).content.toString()).toBe(files[name]);
    };
    await expectReadable(entries);
    const kept = entries.filter((_, index) => index % 50 === 0);
    await packs.repack(() => Promise.resolve(new Set(kept.map(({ id }) => id))));
    expect(sizes()).toHaveLength(1);
    await expectReadable(kept);
    expect(packs.has(tree)).toBe(false);
  },
);
