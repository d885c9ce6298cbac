import { randomBytes } from 'node:crypto';
import { execFileSync } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { gitEnvironment, type GitServer, type Repository, startGitServer } from '../../../hack/git-server.ts';
import { soak } from '../../support/index.ts';
import { configMap, EVERYTHING, start, useSources } from '../../support/sources.ts';

const shared = useSources();
let server: GitServer;
let repository: Repository;
let repositories = 0;

beforeAll(async () => {
  server = await startGitServer();
});
afterAll(() => server.stop());
beforeEach(async () => {
  server.intercept = undefined;
  repository = await server.createRepository(`app-${repositories++}`);
});

const push = (value: string, message?: string) =>
  repository.commit({ 'a.yaml': configMap('a', value) }, message);
const ballast = (files: number) =>
  Object.fromEntries(Array.from({ length: files }, (_, i) => [`ballast/${i}.bin`, randomBytes(1000)]));

async function requestsOf(work: () => Promise<unknown>) {
  const from = server.requests.length;
  await work();
  return server.requests.slice(from);
}

/** Adds commits to main on the server, each of which changes a.yaml. */
function addHistory(commits: number) {
  const data = (text: string) => `data ${text.length}\n${text}\n`;
  const stream = Array.from(
    { length: commits },
    (_, i) =>
      `commit refs/heads/main\ncommitter t <t@example.com> ${1e9 + i} +0000\n${data('step')}` +
      `${i === 0 ? 'from refs/heads/main^0\n' : ''}M 644 inline a.yaml\n${data(configMap('a', `v${i}`))}`,
  );
  execFileSync('git', ['fast-import', '--quiet'], {
    cwd: repository.bareDir,
    env: gitEnvironment(),
    input: stream.join(''),
  });
}
const onServer = (...args: string[]) => repository.git('--git-dir', repository.bareDir, ...args);

describe('references', () => {
  test('every form of reference gives its commit', async () => {
    const { sha, values } = shared;
    const first = await push('one');
    const second = await push('two');
    await repository.git('tag', 'light');
    await repository.git('tag', '-a', '-m', 'release', 'v1.0.0');
    await repository.git('push', 'origin', '--tags', 'HEAD:refs/pull/1/head', 'HEAD:refs/heads/team/ü');
    const tip = await push('three');

    expect(await values(repository, 'v1.0.0')).toEqual({ a: 'two' });
    for (const reference of [
      'main',
      'refs/heads/main',
      'refs/remotes/origin/main',
      'HEAD',
      tip.toUpperCase(),
    ]) {
      expect(await sha(repository, reference), reference).toBe(tip);
    }
    for (const reference of ['light', 'refs/tags/v1.0.0', 'refs/pull/1/head', 'team/ü', second]) {
      expect(await sha(repository, reference), reference).toBe(second);
    }
    expect(await values(repository, first)).toEqual({ a: 'one' });
  });

  test('a commit comes with its subject, author and time, safe to print', async () => {
    const { fetch } = shared;
    const sha = await push('one', 'Scale \u001b[31mweb\n\nBecause.');
    const time = Number(await repository.git('log', '-1', '--format=%ct')) * 1000;
    expect((await fetch(repository)).commit).toEqual({
      sha,
      subject: 'Scale \\u001b[31mweb',
      author: 'gittrack',
      time,
    });
  });

  test('each way for a reference to be wrong has its own message', async () => {
    const { failure, sha } = shared;
    expect(await failure(repository)).toContain('the repository is empty');
    const tip = await push('one');
    await repository.git('tag', 'folder', 'HEAD^{tree}');
    await repository.git('push', 'origin', 'HEAD:refs/heads/both', 'HEAD:refs/tags/both', 'folder');

    expect(await failure(repository, 'master')).toBe(
      `cannot fetch ${repository.url}: no such reference: the repository has no branch or tag "master"`,
    );
    expect(await failure(repository, 'both')).toContain('write refs/heads/both or refs/tags/both');
    expect(await failure(repository, tip.slice(0, 8))).toContain('all 40 characters');
    expect(await failure(repository, 'f'.repeat(40))).toContain('no such commit');
    expect(await failure(repository, 'folder')).toContain('points at a tree, not at a commit');
    expect(await sha(repository, 'refs/tags/both')).toBe(tip);
    expect(await failure(repository, 'folder')).toContain('points at a tree, not at a commit');
  });

  test('a branch named like a SHA does not redirect a pinned commit', async () => {
    const { values } = shared;
    const pinned = await push('one');
    await push('two');
    await repository.git('push', 'origin', `HEAD:refs/heads/${pinned}`);
    expect(await values(repository, pinned)).toEqual({ a: 'one' });
  });

  test('force-pushes are followed, backwards and to unrelated history', async () => {
    const { values } = shared;
    await push('one');
    await push('two');
    expect(await values(repository)).toEqual({ a: 'two' });
    await repository.git('push', '--force', 'origin', 'HEAD~1:main');
    expect(await values(repository)).toEqual({ a: 'one' });

    await repository.git('update-ref', '-d', 'HEAD');
    await push('three');
    await onServer('gc', '--prune=now');
    expect(await values(repository)).toEqual({ a: 'three' });
  });

  test('branch x can be replaced by x/y', async () => {
    const { values, failure } = shared;
    await repository.git('checkout', '-b', 'x');
    await push('one');
    expect(await values(repository, 'x')).toEqual({ a: 'one' });
    await repository.git('push', 'origin', ':x');
    await repository.git('branch', '-m', 'x/y');
    await push('two');
    expect(await values(repository, 'x/y')).toEqual({ a: 'two' });
    expect(await failure(repository, 'x')).toContain('no such reference');
  });

  test('a file name that Windows forbids does not make its folder unreadable', async () => {
    const { values } = shared;
    await repository.commit({ 'dev\\x2d1.mount': '', 'a.yaml': configMap('a') });
    expect(await values(repository)).toEqual({ a: 'one' });
  });
});

describe('cost', () => {
  test('a poll that finds nothing new lists the references once and does no more', async () => {
    const { fetch } = shared;
    await push('one');
    await fetch(repository);
    expect((await requestsOf(() => fetch(repository))).map(({ method }) => method)).toEqual(['GET']);
  });

  test('200 fetches at once share their listings and one download', async () => {
    repository.filters = false;
    const { sha } = shared;
    const tip = await push('one');
    const requests = await requestsOf(async () => {
      expect(new Set(await Promise.all(Array.from({ length: 200 }, () => sha(repository))))).toEqual(
        new Set([tip]),
      );
    });
    expect(requests.filter(({ method }) => method === 'POST')).toHaveLength(1);
    expect(requests.length).toBeLessThan(10);
  });

  test('a fetch never takes its answer from a listing that began before it', async () => {
    const { sha } = shared;
    const old = await push('one');
    let release: (() => void) | undefined;
    server.intercept = ({ serve }) => {
      server.intercept = undefined;
      return serve(async function* (body) {
        const chunks = [];
        for await (const chunk of body) chunks.push(chunk);
        await new Promise<void>((resolve) => (release = resolve));
        yield* chunks;
      });
    };
    const early = sha(repository);
    await expect.poll(() => release).toBeDefined();
    const tip = await push('two');
    const late = sha(repository);
    // Calls reach the worker in order, so once this is answered the late fetch is waiting there.
    await sha({ url: `${server.url}/absent` }).catch(() => undefined);
    release?.();
    expect([await early, await late]).toEqual([old, tip]);
  });

  test.for([true, false])(
    'neither a long history nor unchanged files are downloaded (filters: %s)',
    async (filters) => {
      repository.filters = filters;
      const { values } = shared;
      await repository.commit(ballast(200));
      // Even the shorter history is many times what the limit leaves beside the ballast.
      const commits = soak ? 20_000 : 2000;
      addHistory(commits);
      const clone = await requestsOf(async () =>
        expect(await values(repository)).toEqual({ a: `v${commits - 1}` }),
      );
      expect(clone.reduce((sum, { bytes }) => sum + bytes, 0)).toBeLessThan(240_000);

      addHistory(1000);
      const [, update] = await requestsOf(async () =>
        expect(await values(repository)).toEqual({ a: 'v999' }),
      );
      expect(update.bytes).toBeLessThan(1000);
    },
  );

  test('disk use stays flat over many pushes, nothing is downloaded twice, and a commit outlives the repack that follows it, or all if it is kept', async () => {
    const { sources, fetch, packs } = await start();
    await repository.commit({ ...ballast(20), 'b.yaml': configMap('b') });
    const pinned = await fetch(repository, await push('one'));
    addHistory(140);
    const commits = (await onServer('rev-list', '--reverse', 'main')).split('\n');
    let earlier = await fetch(repository);
    await writeFile(`${repository.bareDir}/refs/heads/main`, `${commits.at(-140)}\n`);
    const kept = await fetch(repository);
    sources.retain([], [kept]);
    const from = server.requests.length;
    for (const commit of commits.slice(1)) {
      await writeFile(`${repository.bareDir}/refs/heads/main`, `${commit}\n`);
      const snapshot = await fetch(repository);
      expect((await sources.render(earlier, EVERYTHING)).manifests).toHaveLength(2);
      earlier = snapshot;
    }
    await expect.poll(async () => (await packs()).length).toBeLessThan(80);
    expect((await sources.render(pinned, EVERYTHING)).manifests[0].json).toContain('one');
    expect((await sources.render(kept, EVERYTHING)).manifests[0].json).toContain('v0');
    expect(Math.max(...server.requests.slice(from).map(({ bytes }) => bytes))).toBeLessThan(2000);
  });

  test('a large file stays readable while its changes come as deltas on deltas', async () => {
    const { values } = shared;
    const padding = `# ${randomBytes(20_000).toString('hex')}\n`;
    for (let version = 0; version < 20; version++) {
      await repository.commit({ 'a.yaml': padding + configMap('a', `v${version}`) });
      expect(await values(repository)).toEqual({ a: `v${version}` });
    }
  });

  test('a file that returns to an old version, as a delta on its own descendant, stays readable', async () => {
    const { values } = shared;
    const padding = `# ${randomBytes(500).toString('hex')}\n`;
    for (const value of ['a', 'b', 'c', 'd', 'e', 'a', 'b']) {
      await repository.commit({ 'a.yaml': padding + configMap('a', value) });
      expect(await values(repository)).toEqual({ a: value });
    }
  });
});

describe('clones', () => {
  test('a commit in one clone is never served to a remote with other credentials', async () => {
    const { sources, fetch, failure } = shared;
    repository.auth = 'team:secret';
    const sha = await push('one');
    const { url } = repository;
    const snapshot = await fetch({
      url,
      credentials: { type: 'HTTPBasicAuth', userPassword: 'team:secret' },
    });

    for (const remote of [
      { url },
      { url, credentials: { type: 'HTTPBasicAuth', userPassword: 'team:guess' } } as const,
    ]) {
      expect(await failure(remote, sha)).toContain('HTTP 401');
      await expect(sources.render({ ...snapshot, remote }, EVERYTHING)).rejects.toThrow('damaged or gone');
    }
    repository.auth = 'team:rotated';
    expect(await failure(snapshot.remote, sha)).toContain('rejected the credentials');
  });

  test('the clones of remotes that are not retained are removed', async () => {
    repository.filters = false;
    const { sources, fetch, packs } = await start();
    await push('one');
    const kept = await fetch(repository);
    await fetch({ url: `${repository.url}/` });
    expect(await packs()).toHaveLength(2);
    sources.retain([{ url: repository.url }]);
    await expect.poll(packs).toHaveLength(1);
    expect((await sources.render(kept, EVERYTHING)).manifests).toHaveLength(1);
  });

  test('a render in progress outlives the removal of its clone', async () => {
    const { sources, fetch, packs } = await start();
    await repository.commit(
      Object.fromEntries(Array.from({ length: 300 }, (_, i) => [`${i}.yaml`, configMap(`c${i}`)])),
    );
    const rendering = sources.render(await fetch(repository), EVERYTHING);
    sources.retain([]);
    expect((await rendering).manifests).toHaveLength(300);
    await expect.poll(packs).toEqual([]);
  });

  test('a render returns the previous rendering when its files did not change', async () => {
    const { sources, fetch } = shared;
    const options = { ...EVERYTHING, subPath: 'web' };
    await repository.commit({ 'web/a.yaml': configMap('a'), 'web/b.yaml': configMap('b') });
    const first = await sources.render(await fetch(repository), options);
    await repository.commit({ 'other/c.yaml': configMap('c') });
    expect(await sources.render(await fetch(repository), options, first)).toBe(first);
    await repository.commit({ 'web/b.yaml': configMap('b', 'two') });
    const second = await sources.render(await fetch(repository), options, first);
    expect(second.manifests[0]).toBe(first.manifests[0]);
    expect(second.manifests[1].json).toContain('two');
  });
});
