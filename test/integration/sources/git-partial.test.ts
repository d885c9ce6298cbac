// Where the server offers filters, only the files that a render reads are downloaded.
import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { eventually } from '../../../hack/eventually.ts';
import { type GitServer, type Repository, startGitServer } from '../../../hack/git-server.ts';
import { GITEA_USER, startGitea } from '../../support/gitea.ts';
import { configMap, EVERYTHING, PADDING, start, useSources } from '../../support/sources.ts';
import { startSshServer } from '../../support/ssh-server.ts';

const shared = useSources();
let server: GitServer, repository: Repository;
let repositories = 0;

beforeAll(async () => {
  server = await startGitServer();
});
afterAll(() => server.stop());
beforeEach(async () => {
  Object.assign(server, { intercept: undefined, requests: [] });
  repository = await server.createRepository(`app-${repositories++}`);
});

/** Enough for a download to wait on disk. */
const VIDEO_BYTES = 1_200_000;
const VIDEO = { 'media/video.bin': randomBytes(VIDEO_BYTES) };
const large = (name: string, value?: string) => PADDING + configMap(name, value);
const upTo = (length: number) => Array.from({ length }, (_, index) => index);
const filesIn = (folder: string, count: number, content = large) =>
  Object.fromEntries(
    upTo(count).map((index) => [
      `${folder}/${index}.yaml`,
      content(`${folder.replaceAll('/', '-')}-${index}`),
    ]),
  );
const listOf = (count: number) =>
  upTo(count)
    .map((index) => `${index}.yaml`)
    .join(', ');
const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);

/** The downloads since the last call. */
const downloads = () => server.requests.splice(0).filter(({ method }) => method === 'POST');
const bytesOf = (requests) => sum(requests.map(({ bytes }) => bytes));

function open(started = shared) {
  const render = (snapshot, subPath: string, options = {}) =>
    started.sources.render(snapshot, { ...EVERYTHING, subPath, ...options });
  const namesIn = async (snapshot, subPath: string, options = {}) => {
    const { manifests, problems } = await render(snapshot, subPath, options);
    expect(problems).toEqual([]);
    return manifests.map(({ name }) => name);
  };
  const stored = async () => sum((await started.packs()).map(({ size }) => size));
  return { ...started, render, namesIn, stored };
}

/** Gives the requests for files, which alone have no depth, to `answer`. */
function onFiles(answer) {
  server.intercept = async (exchange) =>
    exchange.request.method === 'POST' && !(await exchange.request.body).includes('deepen')
      ? answer(exchange)
      : exchange.serve();
}
const result =
  (body: string) =>
  ({ response }) =>
    response.writeHead(200, { 'content-type': 'application/x-git-upload-pack-result' }).end(body);
const REFUSAL = result('0014ERR not our ref\n');

describe('what is downloaded', () => {
  test('of a large repository, the folders and one request of files; of a small change, one request', async () => {
    const { fetch, namesIn } = open();
    // Long names make the folders as large as those of thousands of files.
    const others = upTo(1200).map(() => [`other/${randomBytes(120).toString('hex')}.yaml`, randomBytes(500)]);
    await repository.commit({
      ...Object.fromEntries(others),
      ...filesIn('app', 20, configMap),
      ...filesIn('app/deep', 20, configMap),
    });
    expect(await namesIn(await fetch(repository), 'app')).toHaveLength(40);
    const first = downloads();
    expect(first).toHaveLength(2);
    expect(bytesOf(first)).toBeLessThan(250_000);

    await repository.commit({ 'app/0.yaml': configMap('changed'), ...VIDEO });
    expect(await namesIn(await fetch(repository), 'app')).toContain('changed');
    expect(downloads().map(({ bytes }) => bytes < 1000)).toEqual([true]);
  });

  test('a small repository brings its small files at once', async () => {
    const { fetch, namesIn } = open();
    await repository.commit({ ...filesIn('a', 2, configMap), ...filesIn('b', 2, configMap), ...VIDEO });
    const snapshot = await fetch(repository);
    expect(bytesOf(downloads())).toBeLessThan(2000);
    for (const folder of ['a', 'b']) expect(await namesIn(snapshot, folder)).toHaveLength(2);
    expect(downloads()).toEqual([]);
  });

  test('a change that comes as a delta on a file which was never downloaded, or among too many others, is fetched when it is read', async () => {
    const { fetch, namesIn } = open();
    const comment = `# ${randomBytes(2000).toString('hex')}\n`;
    const noise = () => Object.fromEntries(upTo(40).map((index) => [`noise/${index}`, randomBytes(60_000)]));
    await repository.commit({ ...noise(), 'app/a.yaml': comment + configMap('one') });
    await fetch(repository);
    await repository.commit({ 'app/a.yaml': comment + configMap('two') });
    expect(await namesIn(await fetch(repository), 'app')).toEqual(['two']);
    await repository.commit({ ...noise(), 'app/a.yaml': comment + configMap('three') });
    expect(await namesIn(await fetch(repository), 'app')).toEqual(['three']);
  });

  const CHART = 'apiVersion: v2\nname: app\nversion: 1.0.0\n';
  test.for([
    [
      'plain files',
      1,
      { ...filesIn('app', 5), ...filesIn('app/deep', 5), 'app/skip.yaml': VIDEO['media/video.bin'] },
      { exclude: ['skip.yaml'] },
    ],
    ['a chart', 1, { 'app/Chart.yaml': PADDING + CHART, ...filesIn('app/templates', 10) }, {}],
    [
      'an implicit kustomization',
      1,
      { ...filesIn('app', 5), ...filesIn('app/deep', 5) },
      { renderer: 'Kustomize' },
    ],
    [
      'an overlay of two bases',
      3,
      {
        'app/kustomization.yaml': `${PADDING}resources: [../one, ../two]\n`,
        'one/kustomization.yaml': `${PADDING}resources: [${listOf(5)}]\n`,
        'two/kustomization.yaml': `${PADDING}resources: [${listOf(5)}] # two\n`,
        'two/unused.yaml': VIDEO['media/video.bin'],
        ...filesIn('one', 5),
        ...filesIn('two', 5),
      },
      {},
    ],
    [
      "a generator's files",
      1,
      filesIn('app', 10, (name) => `${PADDING}name: ${name}\n`),
      {
        generate: {
          files: ['*.yaml'],
          template: {
            apiVersion: 'faros.pusher.com/v1alpha1',
            kind: 'GitTrack',
            metadata: { name: '${name}' },
            spec: { repository: 'https://example.com/a', reference: 'main' },
          },
        },
      },
    ],
  ])('%s takes %d requests', async ([, requests, files, options]) => {
    const { fetch, namesIn } = open();
    await repository.commit({ ...files, ...VIDEO });
    const snapshot = await fetch(repository);
    downloads();
    expect(await namesIn(snapshot, 'app', options)).toHaveLength(10);
    const made = downloads();
    expect(made).toHaveLength(requests);
    expect(bytesOf(made)).toBeLessThan(20_000);
  });

  test('the targets of links come together, and so do the folders of tracks that render at once', async () => {
    const { fetch, namesIn } = open();
    await repository.commit(
      Object.assign({}, ...upTo(20).map((index) => filesIn(`team${index}`, 1)), filesIn('shared', 5)),
    );
    await repository.git(
      '-c',
      `alias.link=!mkdir app && ln -s ${upTo(5)
        .map((index) => `../shared/${index}.yaml`)
        .join(' ')} app`,
      'link',
    );
    await repository.commit({});
    const snapshot = await fetch(repository);
    downloads();
    expect(await namesIn(snapshot, 'app')).toHaveLength(5);
    expect(downloads()).toHaveLength(1);
    await Promise.all(upTo(20).map((index) => namesIn(snapshot, `team${index}`)));
    expect(downloads().length).toBeLessThan(10);
  });
});

describe('a file that does not come', () => {
  test('fails the render, whatever the renderer, and spoils no later one', async () => {
    const { fetch, render, namesIn } = open();
    await repository.commit({
      ...filesIn('app', 2),
      'overlay/kustomization.yaml': 'resources: [../app/0.yaml]\n',
    });
    const snapshot = await fetch(repository);
    for (const [answer, message] of [
      [({ response }) => response.writeHead(503).end(), 'HTTP 503'],
      [({ response }) => response.writeHead(401).end(), 'asks for credentials'],
      [result('0008NAK\n'), 'cut off'],
    ]) {
      onFiles(answer);
      for (const folder of ['app', 'overlay'])
        await expect(render(snapshot, folder)).rejects.toThrow(
          new RegExp(`^cannot fetch ${repository.url}: .*${message}`),
        );
    }
    server.intercept = undefined;
    expect(await namesIn(snapshot, 'app')).toHaveLength(2);
  });

  test('from a hung server times out, and the next render does not wait again', async () => {
    const { fetch, render } = open(await start({ fetchTimeoutMs: 1500 }));
    await repository.commit(filesIn('app', 1));
    const snapshot = await eventually(() => fetch(repository));
    let hung = 0;
    onFiles(() => hung++);
    for (let pass = 0; pass < 2; pass++)
      await expect(render(snapshot, 'app')).rejects.toThrow('timed out after 1.5s');
    expect(hung).toBeLessThan(2);
  });

  test('because a force-push has removed it fails the render', async () => {
    const { fetch, render, namesIn } = open();
    await repository.commit({ 'app/a.yaml': large('old'), ...VIDEO });
    const snapshot = await fetch(repository);
    await repository.git('update-ref', '-d', 'HEAD');
    await repository.commit({ 'app/a.yaml': large('new') });
    await repository.git('--git-dir', repository.bareDir, 'gc', '--prune=now');
    await expect(render(snapshot, 'app')).rejects.toThrow('the server refused');
    expect(await namesIn(await fetch(repository), 'app')).toEqual(['new']);
    expect(bytesOf(downloads())).toBeLessThan(VIDEO_BYTES);
  });

  test("is never taken from another login's clone", async () => {
    const { fetch, render, namesIn } = open();
    await repository.commit(filesIn('app', 1));
    const as = (userPassword: string) => {
      repository.auth = userPassword;
      return fetch({ url: repository.url, credentials: { type: 'HTTPBasicAuth', userPassword } });
    };
    const revoked = await as('guest:one');
    expect(await namesIn(await as('team:two'), 'app')).toHaveLength(1);
    await expect(render(revoked, 'app')).rejects.toThrow('rejected the credentials');
  });
});

describe('servers', () => {
  test('one that sends no file by its id, or allows no filter after all, sends whole commits', async () => {
    for (const refuses of [(body) => !body.includes('deepen'), (body) => body.includes('filter blob')]) {
      const { fetch, namesIn } = open(await start());
      server.intercept = async (exchange) =>
        exchange.request.method === 'POST' && refuses(await exchange.request.body)
          ? REFUSAL(exchange)
          : exchange.serve();
      for (const name of ['one', 'two']) {
        await repository.commit({ 'app/a.yaml': large(name), ...VIDEO });
        downloads();
        expect(await namesIn(await fetch(repository), 'app')).toEqual([name]);
      }
      expect(bytesOf(downloads())).toBeLessThan(2000);
    }
  });

  test('one may begin and cease to offer filters', async () => {
    const { fetch, namesIn } = open();
    for (const [index, filters] of [true, false, true].entries()) {
      repository.filters = filters;
      await repository.commit({
        [`app/${index}.yaml`]: large(`app${index}`),
        [`late${index}/a.yaml`]: large(`late${index}`),
      });
      const snapshot = await fetch(repository);
      expect(await namesIn(snapshot, 'app')).toHaveLength(index + 1);
      if (index > 0) expect(await namesIn(snapshot, `late${index - 1}`)).toHaveLength(1);
    }
  });

  /** Follows two commits, and says whether the file that nothing reads has come. */
  async function bringsVideo(remote, publish: () => Promise<unknown> = () => Promise.resolve()) {
    const { fetch, namesIn, stored } = open(await start());
    for (const name of ['one', 'two']) {
      await repository.commit({
        ...filesIn('app', 2),
        'app/a.yaml': large(name),
        'app/b.yaml': configMap(`small-${name}`),
        ...VIDEO,
      });
      await publish();
      expect(await namesIn(await fetch(remote), 'app')).toEqual(['app-0', 'app-1', name, `small-${name}`]);
    }
    return (await stored()) > VIDEO_BYTES;
  }

  test('Git over SSH, which by default offers neither filters nor files by their ids', async () => {
    const ssh = await startSshServer();
    onTestFinished(() => ssh.stop());
    const { privateKey } = await ssh.createKey();
    const remote = {
      url: ssh.url(repository.bareDir),
      credentials: { type: 'SSH', privateKey, knownHosts: ssh.knownHosts() },
    };
    const allow = (what: string) =>
      repository.git('--git-dir', repository.bareDir, 'config', `uploadpack.${what}`, 'true');
    expect(await bringsVideo(remote)).toBe(true);
    await allow('allowFilter');
    expect(await bringsVideo(remote)).toBe(true);
    await allow('allowReachableSHA1InWant');
    expect(await bringsVideo(remote)).toBe(false);
  });

  test.for([false, true])('Gitea with DISABLE_PARTIAL_CLONE = %s', async (isDisabled) => {
    const gitea = await startGitea(`[git]\nDISABLE_PARTIAL_CLONE = ${isDisabled}`);
    const { clone_url: url } = await gitea.api('user/repos', { name: 'deploy', private: true });
    const userPassword = `${GITEA_USER}:${gitea.token}`;
    const push = () => repository.git('push', url.replace('//', `//${userPassword}@`), 'main');
    expect(await bringsVideo({ url, credentials: { type: 'HTTPBasicAuth', userPassword } }, push)).toBe(
      isDisabled,
    );
  });
});
