// The deadlines run on a paused clock, which is moved on once the worker is in the step.
import { writeFileSync } from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { Worker } from 'node:worker_threads';
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { startGitServer } from '../../../hack/git-server.ts';
import { startSources } from '../../../internal/sources/client.ts';
import { whyFetchIsSlow, whyRenderIsSlow } from '../../../internal/sources/steps.ts';
import { listen } from '../../support/network.ts';
import { configMap, EVERYTHING, start, testFolder, WORKER_URL } from '../../support/sources.ts';

let server, repository;
beforeAll(async () => {
  server = await startGitServer();
  repository = await server.createRepository('app');
  await repository.commit({ 'a.yaml': configMap('a'), 'kustomization.yaml': 'resources: [a.yaml]\n' });
});
afterAll(() => server.stop());
afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
  server.intercept = undefined;
});

/** Lets the time run out as soon as the worker has reported the step. */
function expireAt(step: string) {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const { emit } = Object.getPrototypeOf(Worker.prototype);
  vi.spyOn(Worker.prototype, 'emit').mockImplementation(function (event, message) {
    const result = emit.call(this, event, message);
    if (message?.step === step) vi.advanceTimersByTime(20_000);
    return result;
  });
}

test.for([
  ['listing', 'waiting for the list of references; the connection is open'],
  ['downloading', 'downloading; check the server'],
  ['indexing', 'indexing the download, which is complete; give the controller more CPU'],
])('a fetch that runs out of time while %s says so', async ([step, words]) => {
  const { failure } = await start();
  expireAt(step);
  expect(await failure(repository)).toContain(`timed out after 20s while ${words}`);
});

test('a thread that is not computing ends by itself, and is not terminated in mid-step', async () => {
  const { sources, fetch } = await start();
  await fetch(repository);
  const emit = vi.spyOn(Worker.prototype, 'emit');
  vi.spyOn(Worker.prototype, 'terminate').mockImplementation(() => Promise.resolve(0));
  await sources.close();
  await vi.waitFor(() => expect(emit).toHaveBeenCalledWith('exit', 0), 60_000);
});

test('a handshake that hangs counts as connecting', async () => {
  const { failure } = await start();
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const port = await listen(
    net.createServer((socket) =>
      socket.once('data', () => setImmediate(() => vi.advanceTimersByTime(20_000))),
    ),
  );
  expect(await failure({ url: `https://127.0.0.1:${port}/app.git` })).toContain(
    'while connecting to the server',
  );
});

test('a slow render is logged once, with its path', async () => {
  const log = { warn: vi.fn() };
  const sources = startSources(
    { fetchTimeoutMs: 20_000, allowedRepositories: [], directory: testFolder() },
    WORKER_URL,
    log,
  );
  onTestFinished(() => sources.close());
  const snapshot = await sources.fetch({ url: repository.url }, 'main', new AbortController().signal);
  expireAt('rendering');
  for (let round = 0; round < 2; round++) await sources.render(snapshot, EVERYTHING);
  expect(log.warn.mock.calls).toEqual([
    [expect.stringContaining('A render is slow'), { repository: repository.url, path: '.' }],
  ]);
});

test('a thread that computes is told from one that waits', async () => {
  const worker = path.join(testFolder(), 'worker.mjs');
  // It takes up each call, and never ends a render.
  writeFileSync(
    worker,
    `import { parentPort } from 'node:worker_threads';
     parentPort.on('message', ({ id, call }) => {
       if (call) parentPort.postMessage({ id, step: call.type === 'render' ? 'rendering' : 'downloading' });
       while (call?.type === 'render');
     });`,
  );
  const { sources, failure } = await start({ fetchTimeoutMs: 300 }, worker);
  await expect.poll(() => failure(repository), { timeout: 60_000 }).toContain('while downloading');
  sources.render({ remote: { url: repository.url }, commit: { sha: '' } }, EVERYTHING).catch(() => undefined);
  await expect.poll(() => failure(repository), { timeout: 60_000 }).toContain('was busy parsing other files');
});

test("a commit is fetched and rendered between two of another repository's large files, not after them all", async () => {
  const { sources, fetch, values } = await start({ fetchTimeoutMs: 120_000 });
  const [heavy, small] = [await server.createRepository('heavy'), await server.createRepository('small')];
  const document = `items:\n${'- { name: a, type: b }\n'.repeat(30_000)}`;
  await heavy.commit(
    Object.fromEntries(Array.from({ length: 12 }, (_, n) => [`${n}.yaml`, `${document}n: ${n}\n`])),
  );
  await small.commit({ 'a.yaml': configMap('a') });
  heavy.filters = false;
  const parsed = sources.render(await fetch(heavy), EVERYTHING).then(() => 'the large files', String);
  expect(await Promise.race([parsed, values(small)])).toEqual({ a: 'one' });
});

test('the network is blamed only while the thread is free to read from it', () => {
  const downloading = { step: 'downloading', others: ['rendering'] };
  expect(whyFetchIsSlow({ ...downloading, busy: true })).toContain('busy parsing other files');
  expect(whyFetchIsSlow({ ...downloading, busy: false })).toContain('check the server');
  expect(whyRenderIsSlow({ step: 'rendering', busy: true })).toContain('parsing the files');
  expect(whyRenderIsSlow({ step: 'rendering', busy: false })).toContain('kustomize, helm, sops or jsonnet');
});
