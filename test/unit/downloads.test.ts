import { gzipSync } from 'node:zlib';
import { dump } from 'js-yaml';
import { Header } from 'tar';
import { describe, expect, test } from 'vitest';
import { Budget } from '../../internal/render/budget.ts';
import { parseRemoteTarget } from '../../internal/render/kustomize/remote.ts';
import { pack, unpack } from '../../internal/render/tree/archive.ts';
import { releasesIn } from '../../internal/sources/download/chart-index.ts';

describe('an index', () => {
  const release = (name, version) => ({
    annotations: { changes: 'web:\n- version: 9' },
    name,
    version,
    urls: [`${name}.tgz`],
  });
  const entries = {
    db: [release('db', '3.0.0')],
    web: [release('web', '1.10'), release('web', '1.0.0')],
    'web.ui': [release('web.ui', '2.0.0')],
  };
  const index = { apiVersion: 'v1', entries, generated: 'today' };

  test.for([
    dump(index, { noArrayIndent: true }),
    dump(index, { indent: 4, forceQuotes: true }),
    `\ufeff---\n# comment\n${dump(index)}`.replaceAll('\n', '\r\n'),
    JSON.stringify(index),
    `entries: ${JSON.stringify(entries)}`,
  ])('is read in any layout: %$', async (text) => {
    const versionsOf = async (name) =>
      (await releasesIn(Buffer.from(text), name)).map(({ version }) => version);
    expect(await Promise.all(['web', 'web.ui', 'db', 'we'].map(versionsOf))).toEqual([
      ['1.10', '1.0.0'],
      ['2.0.0'],
      ['3.0.0'],
      [],
    ]);
  });

  test('may have anchors, in the same chart, in another and outside the entries', async () => {
    const text = `urls: &urls [a.tgz]
entries:
  base:
  - &base {urls: *urls, version: 0.1.0}
  broken: [
  db: &db
  - &first
    <<: *base
    version: 1.0.0
  - {<<: *first, version: 2.0}
  same: *db
  web:
  - {version: 4.0.0, urls: &own [a.tgz]}
  - {version: 3.0.0, urls: *own}
  - *first
`;
    const read = async (name) => [
      ...new Set(
        (await releasesIn(Buffer.from(text), name)).map(({ version, urls }) => `${version} ${urls}`),
      ),
    ];
    expect(await read('web')).toEqual(['4.0.0 a.tgz', '3.0.0 a.tgz', '1.0.0 a.tgz']);
    expect(await read('same')).toEqual(['1.0.0 a.tgz', '2 a.tgz']);
    await expect(read('broken')).rejects.toThrow('index.yaml cannot be read: invalid YAML');
  });

  test("is not parsed beyond the chart's own lines", async () => {
    expect(await releasesIn(Buffer.from(dump(index).replace('name: db', 'name: [')), 'web')).toHaveLength(2);
  });
});

describe('an archive', () => {
  function archiveOf(...entries) {
    const blocks = entries.flatMap(({ size = 0, ...entry }) => {
      const header = new Header({ type: 'File', size, ...entry });
      header.encode();
      return [header.block, Buffer.alloc(Math.min(Math.ceil(size / 512) * 512, 1024))];
    });
    return gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)]));
  }

  test('is read as it was packed, long names too', async () => {
    const files = new Map([
      ['Chart.yaml', Buffer.from('a')],
      [`${'deep/'.repeat(60)}ü.yaml`, Buffer.alloc(70_000, 1)],
      ['empty', Buffer.alloc(0)],
    ]);
    const unpacked = await unpack(pack(files), new Budget(), 'chart');
    expect(new Map([...unpacked].map(([name, { bytes }]) => [name, bytes]))).toEqual(files);
  });

  test.for([
    [archiveOf({ path: 'a/../../x' }), /holds \.\./],
    [archiveOf({ path: '/etc/x' }), /absolute/],
    [archiveOf({ path: 'a/x', type: 'SymbolicLink', linkpath: '/etc' }), /a link or a device/],
    [archiveOf({ path: 'a/x', size: 2 ** 30 }), /larger than 32 MiB/],
    [archiveOf({ path: 'a/x', size: 5000 }), /damaged/],
    [archiveOf({ path: 'a/x', size: 900 }).subarray(0, 60), /damaged/],
    [Buffer.from('<html>'.repeat(200)), /damaged/],
  ])('is refused: %$', async ([archive, message]) => {
    await expect(unpack(archive, new Budget(), 'chart')).rejects.toThrow(message);
  });
});

test.for([
  ['https://h.example/org/repo//a/b?ref=v1&timeout=9', 'git https://h.example/org/repo v1 a/b'],
  ['https://h.example/org/sub/repo.git/a?version=v1', 'git https://h.example/org/sub/repo.git v1 a'],
  ['github.com/org/repo/a/b', 'git https://github.com/org/repo HEAD a/b'],
  ['https://github.com/org/repo', 'git https://github.com/org/repo HEAD '],
  ['git::ssh://git@h.example:22/org/repo//a', 'git ssh://git@h.example:22/org/repo HEAD a'],
  ['git@h.example:org/repo.git//a?ref=main', 'git git@h.example:org/repo.git main a'],
  ['https://dev.azure.com/o/p/_git/repo/a', 'git https://dev.azure.com/o/p/_git/repo HEAD a'],
  [
    'https://github.com/org/repo/releases/download/v1/all.yaml',
    'file https://github.com/org/repo/releases/download/v1/all.yaml  all.yaml',
  ],
  ['https://h.example/install?format=yaml', 'file https://h.example/install?format=yaml  install'],
])('a kustomization reads %s', ([target, expected]) => {
  const {
    input: { type, url, reference },
    path,
  } = parseRemoteTarget(target, true);
  expect([type, url, reference, path].join(' ')).toBe(expected);
});
