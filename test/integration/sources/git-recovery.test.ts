import { spawnSync } from 'node:child_process';
import { cp, mkdir, readdir, readFile, rm, symlink, utimes, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { type GitServer, type Repository, startGitServer } from '../../../hack/git-server.ts';
import { IDLE_MS } from '../../../internal/sources/git/store/store.ts';
import { configMap, EVERYTHING, start, testFolder, WORKER_URL } from '../../support/sources.ts';

let server: GitServer, repository: Repository;

beforeAll(async () => {
  server = await startGitServer();
  repository = await server.createRepository('app');
  repository.filters = false;
  await repository.commit({ 'a.yaml': configMap('a'), 'b.yaml': configMap('b') });
});
afterAll(() => server.stop());

const indexOf = (pack: string) => pack.replace(/pack$/, 'idx');
const DAMAGES: ((pack: string) => Promise<unknown>)[] = [
  (pack) => rm(dirname(dirname(dirname(pack))), { recursive: true }),
  async (pack) => writeFile(pack, (await readFile(pack)).fill(7, 40, 60)),
  (pack) => writeFile(indexOf(pack), ''),
  // Makes the index give one file's content for the other.
  async (pack) => {
    const index = await readFile(indexOf(pack));
    const [ids, objects] = [1032, index.readUInt32BE(1028)];
    const offsetOf = async (file: string) => {
      const id = Buffer.from(await repository.git('rev-parse', `HEAD:${file}`), 'hex');
      return ids + objects * 24 + ((index.indexOf(id) - ids) / 20) * 4;
    };
    index.writeUInt32BE(index.readUInt32BE(await offsetOf('a.yaml')), await offsetOf('b.yaml'));
    await writeFile(indexOf(pack), index);
  },
];

test('a damaged clone never renders wrongly, and heals at the next fetch', async () => {
  await Promise.all(
    DAMAGES.map(async (damage) => {
      const { sources, fetch, values, packs } = await start();
      const snapshot = await fetch(repository);
      await damage((await packs()).at(-1).path);
      // The files are read again only after an idle time, which each render begins anew.
      const render = () => sources.render(snapshot, EVERYTHING).catch((error) => error.message);
      await expect.poll(render, { interval: IDLE_MS + 300, timeout: 20_000 }).toContain('clone is damaged');
      expect(await values(repository)).toEqual({ a: 'one', b: 'one' });
    }),
  );
});

async function faultyWorker(condition: string, fault: string) {
  const script = join(testFolder(), 'worker.mjs');
  await writeFile(
    script,
    `import { parentPort } from 'node:worker_threads';
     import ${JSON.stringify(WORKER_URL)};
     parentPort.on('message', ({ call }) => { if (${condition}) { ${fault} } });`,
  );
  return pathToFileURL(script);
}

test.for([
  ['throw new TypeError("canary")', 'crashed (TypeError)'],
  ['process.exit(3)', 'crashed (exit status 3)'],
  // Arrays of fractions, because the collector would scan any others again and again.
  ['for (const all = [], one = Array(1e6).fill(0.5); ; ) all.push(one.slice())', 'ran out of memory'],
])(
  'a render that does %s fails alone, and crashes the thread of the others only once',
  async ([fault, message]) => {
    const { sources, fetch, values, packs } = await start(
      {},
      await faultyWorker("call?.options?.subPath === 'fault'", fault),
    );
    const snapshot = await fetch(repository);
    const renderFault = () =>
      sources.render(snapshot, { ...EVERYTHING, subPath: 'fault' }).catch((error) => error.message);
    const [failure, rendering, fetched] = await Promise.all([
      renderFault(),
      sources.render(snapshot, EVERYTHING),
      values(repository),
    ]);
    expect(failure).toContain(message);
    expect(failure).not.toContain('canary');
    expect(rendering.manifests).toHaveLength(2);
    expect(fetched).toEqual({ a: 'one', b: 'one' });

    await expect.poll(packs, { timeout: 10_000 }).toHaveLength(1);
    const clone = await packs();
    expect(await renderFault()).toContain(message);
    await expect.poll(packs, { timeout: 10_000 }).toEqual(clone);
  },
);

test('a fetch that crashes fails alone, and what was fetched before it can still be rendered', async () => {
  const worker = await faultyWorker("call?.reference === 'fault'", 'process.exit(3)');
  const { sources, fetch, failure } = await start({}, worker);
  const snapshot = await fetch(repository);
  expect(await failure(repository, 'fault')).toMatch(/^cannot fetch .* crashed/);
  expect((await sources.render(snapshot, EVERYTHING)).manifests).toHaveLength(2);
  const requests = server.requests.length;
  expect(await failure(repository, 'fault')).toContain('crashed');
  expect((await sources.render(snapshot, EVERYTHING)).manifests).toHaveLength(2);
  expect(server.requests).toHaveLength(requests);
});

test('closing rejects the calls in progress and later ones, and leaves nothing on disk', async () => {
  const { sources, fetch, failure, directory } = await start();
  await fetch(repository);
  const [message] = await Promise.all([failure(repository), sources.close()]);
  expect(message).toContain('shutting down');
  expect(await failure(repository)).toContain('shutting down');
  expect(await readdir(directory)).toEqual([]);
});

test("a reused folder loses what dead processes left, and nothing that is another's", async () => {
  const { directory } = await start();
  const [live] = await readdir(directory);
  const marker = await readFile(join(directory, live, 'gittrack-owner'), 'utf8');
  const dead = marker.replace(/^\d+/, String(spawnSync('true').pid));
  const named = (digit: number) => `gittrack-clones-${String(digit).repeat(16)}`;
  async function folder(name: string, owner?: string, minutes = 0) {
    await mkdir(join(directory, name));
    const file = join(directory, name, owner ? 'gittrack-owner' : 'notes.txt');
    await writeFile(file, owner ?? 'mine');
    const time = new Date(Date.now() - minutes * 60_000);
    await utimes(file, time, time);
  }
  await folder(named(1), dead);
  await folder(named(2), '1 another-host', 11);
  await folder(named(3), dead.replace(' ', ' another-'), 5);
  await folder(named(4), undefined, 11);
  await cp(join(directory, named(1)), join(directory, 'backup'), { recursive: true });
  await symlink(join(directory, 'backup'), join(directory, named(5)));

  await (await start({ directory })).sources.close();
  expect((await readdir(directory)).sort()).toEqual(['backup', live, named(3), named(4), named(5)].sort());
});

test('a folder that cannot be written, or a bad pattern, is refused at the start', async () => {
  const directory = join(testFolder(), 'file');
  await writeFile(directory, '');
  await expect(start({ directory })).rejects.toThrow('give --repository-dir a writable folder');
  await expect(start({ allowedRepositories: ['ftp://host'] })).rejects.toThrow('is not a pattern');
});
