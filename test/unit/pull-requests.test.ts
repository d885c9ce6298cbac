// Lists pull requests from stand-ins for the Git hosts. notify-gitea.test.ts has a real one.
import { generateKeyPairSync } from 'node:crypto';
import { expect, test } from 'vitest';
import { readTrack, specProblem } from '../../controllers/engine/index.ts';
import { mountOf, pullRequestsInput } from '../../internal/render/tree/mounts.ts';
import { limitFinder } from '../../internal/sources/allowed.ts';
import { Downloads } from '../../internal/sources/download/downloads.ts';
import { pullRequestsDriver } from '../../internal/sources/pull-requests/driver.ts';
import { BITBUCKET_CLOUD_HOST } from '../../internal/sources/pull-requests/hosts.ts';
import { listPullRequests, withWholeShas } from '../../internal/sources/pull-requests/listing.ts';
import { objectsOf, problemsOf, renderFiles } from '../support/file-trees.ts';
import { startReceiver } from '../support/receivers.ts';
import { testFolder } from '../support/sources.ts';

const SHA = 'ab'.repeat(20);
const request = (number: number, more = {}) => ({
  number,
  title: 'A title',
  branch: `try/${number}`,
  labels: ['preview'],
  from: 1,
  sha: SHA,
  ...more,
});
const many = (length: number) => Array.from({ length }, (_, index) => request(index + 1));
const named = (labels: string[]) => labels.map((name) => ({ name }));
const page = (all, query, size = 50) => all.slice((query.get('page') - 1) * size, query.get('page') * size);

const asGitHub = ({ number, title, branch, labels, from, sha }) => ({
  number,
  title,
  labels: named(labels),
  head: { ref: branch, label: branch, sha, repo: from && { id: from } },
  base: { ref: 'main', repo: { id: 1 } },
});

/** For each host: the repository's path, that of its list, the header with the token, and a page of the list. */
const HOSTS = {
  GitHub: [
    'o/r',
    '/api/v3/repos/o/r/pulls',
    'Bearer t0ken',
    (all, query) => ({ body: page(all, query).map(asGitHub) }),
  ],
  // A server may give smaller pages than were asked for.
  Gitea: [
    'o/r',
    '/api/v1/repos/o/r/pulls',
    'token t0ken',
    (all, query) => ({ body: page(all, query, 20).map(asGitHub), headers: { 'x-total-count': all.length } }),
  ],
  GitLab: [
    'g/s/r',
    '/api/v4/projects/g%2Fs%2Fr/merge_requests',
    'Bearer t0ken',
    (all, query) => ({
      body: page(all, query).map(({ number, branch, from, ...same }) => ({
        ...same,
        iid: number,
        source_branch: branch,
        target_branch: 'main',
        source_project_id: from,
        target_project_id: 1,
      })),
    }),
  ],
  Bitbucket: [
    'scm/p/r',
    '/rest/api/latest/projects/p/repos/r/pull-requests',
    'Bearer t0ken',
    (all, query) => ({
      body: {
        isLastPage: Number(query.get('start')) + 25 >= all.length,
        values: all
          .slice(query.get('start'))
          .slice(0, 25)
          .map(({ number, title, branch, from, sha }) => ({
            id: number,
            title,
            fromRef: { displayId: branch, latestCommit: sha, repository: { id: from ?? 9 } },
            toRef: { displayId: 'main', repository: { id: 1 } },
          })),
      },
    }),
  ],
  AzureDevOps: [
    'o/p/_git/r',
    '/o/p/_apis/git/repositories/r/pullrequests',
    `Basic ${btoa(':t0ken')}`,
    (all, query) => ({
      body: {
        value: all
          .slice(query.get('$skip'))
          .slice(0, 50)
          .map(({ number, title, branch, labels, from, sha }) => ({
            pullRequestId: number,
            title,
            labels: named(labels),
            sourceRefName: `refs/heads/${branch}`,
            targetRefName: 'refs/heads/main',
            lastMergeSourceCommit: { commitId: sha },
            forkSource: from === 1 ? undefined : {},
          })),
      },
    }),
  ],
};

/** @param interfere May answer in the host's place. */
async function hostWith(type: string, all, { interfere = undefined, allowed = [], remote = {} } = {}) {
  const [path, , , answer] = HOSTS[type];
  const host = await startReceiver((incoming) => {
    const url = new URL(incoming.url, host.url);
    return interfere?.(url) ?? answer(all, url.searchParams);
  });
  const url = `${host.url}/${path}`;
  const driver = pullRequestsDriver(
    { url, credentials: { type: 'Bearer', token: 't0ken' }, ...remote },
    limitFinder(
      allowed.map((pattern) => pattern.replace('HOST', host.url)),
      undefined,
    ),
    new Downloads(testFolder()),
  );
  const fetch = () => driver.fetch(type, new AbortController().signal, () => undefined);
  const template = {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: '${name}' },
    data: { all: '${number} ${branch} ${branchSlug} ${targetBranch} ${sha}', title: '${title}' },
  };
  const render = async (pullRequests = {}, generate = {}, more = {}) =>
    driver.withTree((await fetch()).sha, (tree) =>
      renderFiles(
        { 'README.md': '' },
        {
          repository: url,
          generate: { pullRequests: { type, ...pullRequests }, template, ...generate },
          surroundings: { mounted: new Map([[mountOf(pullRequestsInput({ type }, url)), { ...tree, url }]]) },
          ...more,
        },
      ),
    );
  const names = async (...args) => (await render(...args)).manifests.map(({ name }) => name);
  return { ...host, fetch, render, names };
}

test.each(Object.keys(HOSTS))('%s lists all pages, and no fork gets a track', async (type) => {
  const host = await hostWith(type, [...many(60), request(61, { from: 2 }), request(62, { from: null })]);
  const objects = objectsOf(await host.render());
  expect(objects.map(({ metadata }) => metadata.name)).toEqual(many(60).map(({ number }) => `pr-${number}`));
  expect(objects[0].data).toEqual({ all: `1 try/1 try-1 main ${SHA}`, title: 'A title' });
  const [, route, authorization] = HOSTS[type];
  for (const { url, headers } of host.requests)
    expect([url.split('?')[0], headers.authorization]).toEqual([route, authorization]);
  if (type !== 'Bitbucket') expect(await host.names({ labels: ['preview'], forks: true })).toHaveLength(62);
});

test("Bitbucket Cloud's short SHAs are each looked up once", async () => {
  const end = (name, uuid) => ({
    branch: { name },
    commit: { hash: SHA.slice(0, 12) },
    repository: { uuid },
  });
  const one = (id, uuid) => ({ id, title: 't', source: end('try', uuid), destination: end('main', 'own') });
  const routes = [];
  const get = async (route: string) => {
    routes.push(route);
    const list = route.endsWith('page=1')
      ? { values: [one(1, 'fork')], next: 'more' }
      : { values: [one(2, 'own')] };
    return { text: JSON.stringify(route.startsWith('commit/') ? { hash: SHA } : list), headers: {} };
  };
  const list = async (before?) =>
    withWholeShas(await listPullRequests(BITBUCKET_CLOUD_HOST, get, before), get, before);
  expect(await list(await list())).toMatchObject([{ number: 2, sha: SHA, branch: 'try', isFork: false }]);
  expect(routes.filter((route) => route.startsWith('commit/'))).toEqual([
    `commit/${SHA.slice(0, 12)}?fields=hash`,
  ]);
});

test('labels and branches choose, other sources combine, and a title stays text', async () => {
  const title = '${secret} "\n\x1b[2J- a: b';
  const host = await hostWith('GitHub', [
    request(1, { labels: ['preview', 'big'], title }),
    request(2),
    request(3, { labels: [], branch: 'fix' }),
  ]);
  expect(await host.names({ labels: ['preview', 'big'] })).toEqual(['pr-1']);
  expect(await host.names({ branches: ['try/*'] }, {}, { exclude: ['try/1'] })).toEqual(['pr-2']);
  expect(await host.names({ branches: ['fix'] }, { list: [{ name: 'eu' }, { name: 'us' }] })).toEqual([
    'pr-3-eu',
    'pr-3-us',
  ]);
  const [{ data }] = objectsOf(
    await host.render({}, {}, { substitute: { values: { secret: 'value' }, from: [] } }),
  );
  expect(data.title).toMatch(/^\$\{secret\} "\P{Cc}*- a: b$/u);
});

test('a request that closes between two pages costs no other its preview', async () => {
  const all = many(60);
  let closes = false;
  const interfere = (url: URL) =>
    void (closes && url.searchParams.get('page') === '2' && ((closes = false), all.shift()));
  const host = await hostWith('GitHub', all, { interfere });
  for (const left of [59, 58]) {
    closes = true;
    expect(await host.names()).toEqual(
      many(60)
        .slice(-left)
        .map(({ number }) => `pr-${number}`),
    );
  }
});

test.each([
  ['a failing second page', { status: 500 }, /HTTP 500/],
  ['a refused token', { status: 404 }, /names a token/],
  ['a redirect', { status: 302, headers: { location: '/elsewhere' } }, /redirects are not followed/],
  [
    'an answer of another form',
    { body: { message: 't0ken' } },
    /^the answer is not a list of pull requests; (?!.*t0ken)/,
  ],
  ['fewer than the host counts', { body: [], headers: { 'x-total-count': 60 } }, /counts more/],
  ['pages without end', { body: many(50).map(asGitHub) }, /more than 2000/],
])('%s fails the listing', async (_, answer, message) => {
  const host = await hostWith('GitHub', many(60), {
    interfere: (url) => (url.searchParams.get('page') === '1' ? undefined : answer),
  });
  await expect(host.fetch()).rejects.toThrow(message);
});

test('a request with no commit keeps its last one, or fails the render', async () => {
  const all = [request(1)];
  const host = await hostWith('GitLab', all);
  await host.fetch();
  all[0].sha = null;
  expect(objectsOf(await host.render())[0].data.all).toContain(SHA);
  expect(problemsOf(await (await hostWith('GitLab', all)).render())).toMatch(
    /no commit for the pull request 1/,
  );
});

test('after a rate limit, the host is left alone for as long as it asks', async () => {
  const host = await hostWith('GitHub', [], {
    interfere: () => ({ status: 403, headers: { 'retry-after': '600' } }),
  });
  for (let time = 0; time < 2; time++) await expect(host.fetch()).rejects.toThrow(/rate limit/);
  expect(host.requests).toHaveLength(1);
});

test('the allow-list holds for the repository, and for a server that the Secret names', async () => {
  const other = await startReceiver();
  for (const more of [
    { allowed: ['HOST/other/*'] },
    { allowed: ['HOST/o/*'], remote: { server: other.url } },
  ]) {
    const host = await hostWith('GitHub', [], more);
    await expect(host.fetch()).rejects.toThrow(/--allowed-repositories does not allow/);
    expect([host.requests, other.requests]).toEqual([[], []]);
  }
  expect(await (await hostWith('Bitbucket', many(1), { allowed: ['HOST/scm/p/*'] })).names()).toEqual([
    'pr-1',
  ]);
});

test('a GitHub App asks only to read pull requests', async () => {
  const privateKey = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({
    type: 'pkcs1',
    format: 'pem',
  });
  const host = await hostWith('GitHub', many(1), {
    remote: { credentials: { type: 'GitHubApp', appId: '1', installationId: '2', privateKey } },
    interfere: ({ pathname }) =>
      pathname.endsWith('access_tokens') ? { body: { token: 'of-app' } } : undefined,
  });
  expect(await host.names()).toEqual(['pr-1']);
  expect(host.requests).toMatchObject([
    { body: { permissions: { pull_requests: 'read' } } },
    { headers: { authorization: 'Bearer of-app' } },
  ]);
});

test.each([
  [{ type: 'Bitbucket', labels: ['preview'] }, /Bitbucket has no labels/],
  [{ type: 'GitHub', forks: true }, /forks needs labels/],
  [{ type: 'GitHub', secretName: 'a', secretNamespace: 'other' }, /its own namespace/],
])('the spec %j is refused', (pullRequests, message) => {
  const spec = {
    repository: 'https://git.example.com/o/r',
    reference: 'main',
    generate: { pullRequests, template: {} },
  };
  const track = readTrack({ kind: 'GitTrack', metadata: { name: 'a', namespace: 'shop' }, spec });
  expect(specProblem(track)).toMatch(message);
});
