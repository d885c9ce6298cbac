// What keeps `gittrack ui` to its user and Secrets out of the browser, and how it meets several clusters and outages.
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startNode, WORKLOAD_CONTROLLERS } from '../../../hack/control-plane/node.ts';
import { startDashboard } from '../../../hack/processes/dashboard-process.ts';
import { startApiProxy } from '../../support/api-proxy.ts';
import { newApp, syncedApp } from '../../support/app.ts';
import { settings } from '../../support/revisions.ts';
import {
  button,
  CONTEXT,
  expectAccessible,
  link,
  runDashboard,
  shows,
  trackPath,
  useBrowser,
  useDashboard,
} from '../../support/dashboard.ts';
import { latch } from '../../support/latch.ts';
import {
  configMap,
  deployment,
  eventually,
  filesOf,
  gitTrack,
  manifest,
  reservePort,
  secret,
  useCluster,
} from '../../support/index.ts';
import { expectNoneOf } from '../../support/leaks.ts';
import { builtProgram, programEnvironment } from '../../support/program.ts';

const cluster = useCluster({ controllers: WORKLOAD_CONTROLLERS });
const open = useBrowser();
const shared = useDashboard(cluster);
const MARKUP = '<img src=x onerror=alert(1)><b>bold</b>';
const VALUES = {
  inGit: 'value-from-git',
  newer: 'newer-value-from-git',
  variable: 'value-of-a-variable',
  inUrl: 'password-in-url',
};
let node;

beforeAll(async () => {
  await cluster.startController();
  node = await startNode(cluster, {
    crashes: () => false,
    logOf: (image) => [MARKUP, image, `given ${VALUES.inGit}`],
  });
});
afterAll(() => node?.stop());

/** fetch would not send another Host. */
async function send(url: string, headers, body?) {
  const defined = Object.fromEntries(Object.entries(headers).filter(([, value]) => value !== undefined));
  const request = http.request(url, {
    method: body === undefined ? 'GET' : 'POST',
    headers: defined,
    agent: false,
  });
  const [response] = await once(request.end(body), 'response');
  response.destroy();
  return response;
}

describe('the server', () => {
  test.for([
    ['no token', { authorization: undefined }, 401],
    ['another token', { authorization: 'Bearer other' }, 401],
    ['another Origin', { origin: 'http://127.0.0.1:1' }, 403],
    ['no Origin', { origin: undefined }, 403],
    ['another Host', { host: 'other.example', origin: 'http://other.example' }, 403],
  ])('refuses a request with %s', async ([, changes, code]) => {
    const { api } = shared;
    const codeOf = async (route, headers) =>
      (await send(`${api.origin}/api/${route}`, headers, '{"view":"overview"}')).statusCode;
    expect(await codeOf('watch', api.headers)).toBe(200);
    for (const route of ['watch', 'diff', 'plan', 'confirm'])
      expect(await codeOf(route, { ...api.headers, ...changes })).toBe(code);
  });

  test('is no proxy to the API server, and says what is wrong with a request', async () => {
    const { api } = shared;
    for (const route of ['/api/v1/secrets', '/api/v1/namespaces/default/secrets'])
      expect((await send(api.origin + route, api.headers)).statusCode).toBe(404);
    const track = { context: CONTEXT, namespace: 'default', name: 'app' };
    for (const [route, body, error] of [
      ['watch', { view: 'secrets' }, /not valid \(view/],
      [
        'watch',
        { view: 'track', track: { ...track, name: '../secrets' } },
        /name: it is not a Kubernetes name/,
      ],
      [
        'watch',
        { view: 'track', track: { ...track, context: 'other' } },
        /not started with the context other/,
      ],
      ['plan', { track, action: 'delete' }, /not valid \(action/],
      ['confirm', { track, action: 'sync' }, /not valid \(plan/],
      ['plan', { track, action: 'x'.repeat(20_000) }, /may have 16384 bytes/],
    ])
      expect((await api.ask(route, body)).error).toMatch(error);
  });

  test('opens the browser with no token in its arguments, and leaves no file behind', async () => {
    const folder = mkdtempSync(path.join(cluster.dir, 'opener-'));
    writeFileSync(path.join(folder, 'xdg-open'), `#!/bin/sh\nprintf %s "$*" > ${folder}/arguments\n`, {
      mode: 0o755,
    });
    const dashboard = await startDashboard(
      programEnvironment({ KUBECONFIG: cluster.kubeconfig, PATH: folder }),
      [],
    );
    onTestFinished(() => dashboard.stop());
    const file = await eventually(() => readFileSync(path.join(folder, 'arguments'), 'utf8') || false);
    expect(statSync(file).mode & 0o077).toBe(0);

    const page = await open({ address: new URL(dashboard.address).origin });
    await shows(page.locator('main'), /no valid token Open the whole address/);
    page.removeAllListeners('response');
    await page.goto(`file://${file}`, { waitUntil: 'commit' });
    await page.getByRole('heading', { name: 'Tracks', exact: true }).waitFor();
    expect(page.url()).not.toContain('token');
    await dashboard.stop();
    expect([dashboard.child.exitCode, existsSync(file)]).toEqual([0, false]);
  });

  test('says so, and ends, when its port is taken or a context is unknown', async () => {
    const { port } = new URL(shared.address);
    for (const [flags, complaint] of [
      [['--port', port], /the port is in use.*--port/],
      [['--context', CONTEXT, '--context', 'other'], /no usable context "other"/],
    ])
      expect(await cluster.runGittrack(['ui', '--no-open', ...flags])).toMatchObject({
        code: 1,
        stdout: '',
        stderr: expect.stringMatching(complaint),
      });
  });

  test('is in no file that the controller loads', () => {
    const folder = path.dirname(builtProgram());
    const loadedBy = (start: RegExp) => {
      const files = new Set([start.exec(readFileSync(builtProgram(), 'utf8').replaceAll('\\\n', ''))[0]]);
      let loaded = '';
      for (const file of files) {
        const code = readFileSync(path.join(folder, file), 'utf8').replaceAll('\\\n', '');
        loaded += code;
        for (const [, chunk] of code.matchAll(/\b(?:import|from)\s*\(?\s*"\.\/([^"]*)"/g)) files.add(chunk);
      }
      return loaded;
    };
    for (const mark of ['secureHeaders', '/api/watch']) {
      expect(loadedBy(/\bui-\w+\.js/).includes(mark), mark).toBe(true);
      expect(loadedBy(/\bcontroller-\w+\.js/).includes(mark), mark).toBe(false);
    }
  });
});

describe('the page', () => {
  test('may run no other script, make no markup of text, and load nothing from another server', async () => {
    const page = await open(shared);
    const requests = [];
    const other = http.createServer((request, response) => (requests.push(request.url), response.end()));
    await once(other.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void other.close());
    const refused = await page.evaluate(async (url) => {
      const fails = (attempt) =>
        Promise.resolve()
          .then(attempt)
          .then(
            () => false,
            () => true,
          );
      const load = (tag) =>
        new Promise((onload, onerror) =>
          document.body.append(Object.assign(document.createElement(tag), { onload, onerror, src: url })),
        );
      return Promise.all(
        [
          () => (document.createElement('p').innerHTML = '<b>'),
          () => load('script'),
          () => load('img'),
          () => fetch(url, { mode: 'no-cors' }),
        ].map(fails),
      );
    }, `http://127.0.0.1:${other.address().port}/`);
    expect([refused, requests]).toEqual([[true, true, true, true], []]);
    expect((await send(page.url(), {})).headers['content-security-policy']).toContain(
      "frame-ancestors 'none'",
    );
  });

  test('shows text from Git and the cluster as text', async () => {
    const app = await syncedApp(cluster, [deployment('web')]);
    await app.repository.commit(
      { '<i>.yaml': filesOf([settings(MARKUP)])['configmap-settings.yaml'] },
      MARKUP,
    );
    await cluster.sync(app.track);
    const page = await open(await runDashboard(cluster.kubeconfig, '-n', app.namespace));
    const showsAsText = async (text) => {
      await shows(page.locator('main'), text);
      expect(await page.locator('main :is(img, b, i)').count()).toBe(0);
    };
    await showsAsText(MARKUP);
    await link(page, /\/app/).click();
    await link(page, /settings ConfigMap/).click();
    await link(page, 'Manifest').click();
    await showsAsText(RegExp(`File <i>.yaml.*key: ${MARKUP.replace(/[()]/g, '\\$&')}`));
    await link(page, /\/app/).click();
    await link(page, /web-\S+ Pod Healthy/).click();
    await showsAsText(`${MARKUP} example.com/app:1`);
    node.write('left \u202e right');
    await showsAsText('left \\u202e right');
  });

  test('gets no value of a Secret and no credential, in any view, diff, plan, event or log', async () => {
    const app = await newApp(cluster);
    const { namespace, repository } = app;
    await app.create(secret('variables', { tag: VALUES.variable }));
    const containers = [
      { name: 'main', image: 'example.com/app:${tag}', envFrom: [{ secretRef: { name: 'login' } }] },
    ];
    const inner = gitTrack({
      name: 'inner',
      namespace,
      suspend: true,
      repository: `http://127.0.0.1:1/a?token=${VALUES.inUrl}`,
    });
    const objects = (password) => [
      secret('login', { password }),
      deployment('web', { template: { spec: { containers } } }),
      configMap('database', {
        url: `postgres://app:${VALUES.inUrl}@database/app`,
        password: '${tag}',
        length: `${password.length}`,
      }),
      inner,
    ];
    await app.start(objects(VALUES.inGit), {
      interval: '1h',
      substitute: { from: [{ kind: 'Secret', name: 'variables' }] },
    });
    await app.ready();
    const web = await app.get('Deployment', 'web');
    const involvedObject = { kind: 'Deployment', namespace, name: 'web', uid: web.metadata.uid };
    await app.create(
      manifest('Event', 'pulled', { involvedObject, reason: 'Pulled', message: `Pulled ${VALUES.variable}` }),
    );
    await app.create(
      manifest('Event', 'probed', { involvedObject, reason: 'Unhealthy', message: `Got ${VALUES.inGit}` }),
    );
    await repository.commit(filesOf(objects(VALUES.newer)));

    const { api } = await runDashboard(cluster.kubeconfig, '-n', namespace);
    const track = { context: CONTEXT, namespace, name: 'app' };
    const { changes } = await api.ask('diff', { track });
    expect(changes.find(({ object }) => object.startsWith('Secret')).lines).toContain(
      '+  password: (hidden, new)',
    );
    expect((await api.ask('plan', { track, action: 'sync' })).comparison.changes).toHaveLength(2);
    await cluster.client.patch(app.track, { spec: { suspend: true } });
    await app.notReady({ reason: 'Suspended' });
    await cluster.client.patch(app.ref('ConfigMap', 'database'), { data: { password: 'by-hand' } });
    await cluster.client.patch(app.ref('Secret', 'login'), { stringData: { extra: VALUES.newer } });

    await api.frame({ view: 'overview' }, ({ view }) => view[0].tracks.length === 2);
    await api.frame({ view: 'track', track: { ...track, name: 'inner' } });
    const { rows } = (await api.frame({ view: 'track', track }, ({ view }) => view.resources.isComplete)).view
      .resources;
    expect(rows).toHaveLength(4);
    const isRead = ({ view }) => !view.diff.obstacle && !view.events.obstacle && !view.pods.obstacle;
    const views = {};
    for (const { name, child } of rows)
      views[name] = (await api.frame({ view: 'resource', track, child }, isRead)).view;
    expect(views.login.manifest).toContain('kind: Secret');
    expect(views.database.diff.lines).toContain('+  password: (hidden, new)');
    expect(views.web.events.rows.map(({ message }) => message)).toContain('Pulled (hidden)');
    const log = {
      view: 'logs',
      track,
      child: views.web.row.child,
      pod: views.web.pods.rows[0].name,
      container: 'main',
      previous: false,
    };
    await api.frame(log, ({ view }) => view.lines.length === 3);

    expectNoneOf(api.received, ...Object.values(VALUES), cluster.client.access.token);
    expect(api.received).toContain('given (hidden)');
  });

  test('says what to check while the cluster is slow to list, and then shows the tracks', async () => {
    const app = await syncedApp(cluster, [settings('one')]);
    const proxy = await startApiProxy(cluster);
    onTestFinished(() => proxy.stop());
    const lists = latch();
    proxy.intercept = async ({ request, forward }) => {
      if (request.verb === 'list') await lists.opened;
      await forward();
    };
    const page = await open(await runDashboard(proxy.kubeconfig, '-n', app.namespace));
    await shows(page.locator('main'), /Reading the cluster….*check that kubectl reaches it/);
    await expectAccessible(page);
    lists.open();
    await shows(page.locator('tbody'), 'Ready');
  });

  test('says when the network has fallen silent, and then shows what it missed', async () => {
    const app = await syncedApp(cluster, [settings('one')]);
    const proxy = await startApiProxy(cluster);
    onTestFinished(() => proxy.stop());
    let network = 'first';
    proxy.intercept = ({ forward }) => {
      const openedOn = network;
      return network === 'none' ? undefined : forward({ onEvent: () => network === openedOn });
    };
    const page = await open(await runDashboard(proxy.kubeconfig, '-n', app.namespace));
    await shows(page.locator('tbody'), 'Ready');
    network = 'none';
    await cluster.client.patch(app.track, { spec: { suspend: true } });
    await shows(page.locator('body'), /Not live .*the API server does not answer/);
    await link(page, /\/app/).click();
    await shows(page.locator('body'), /Not live .*The cluster does not answer/);
    await page.goBack();
    network = 'second';
    await shows(page.locator('body'), /Live .*\/app Suspended/);
  });

  test('says when gittrack ui hangs or has stopped, and goes on with the address of the next run', async () => {
    const app = await syncedApp(cluster, [settings('one')]);
    const port = await reservePort();
    onTestFinished(() => port.release());
    const start = () => runDashboard(cluster.kubeconfig, `--port=${port.number}`);
    const first = await start();
    const page = await open(first, trackPath(app.namespace));
    await shows(page.locator('header'), 'Live');
    await shows(page.locator('main'), 'settings ConfigMap');
    await button(page, 'Sync').waitFor();
    first.child.kill('SIGSTOP');
    try {
      await shows(page.locator('header'), 'Not live');
      await link(page, 'Dependencies').click();
      await page.goBack();
      await button(page, 'Sync').waitFor();
      expect(await page.locator('header').innerText()).toContain('Not live');
    } finally {
      first.child.kill('SIGCONT');
    }
    await shows(page.locator('header'), 'Live');
    await first.stop();
    await shows(page.locator('body'), /Not live The connection to gittrack ui is lost.*settings ConfigMap/);
    await expectAccessible(page);
    const { address } = await start();
    await shows(page.locator('main'), 'no valid token');
    await page.evaluate((hash) => (location.hash = hash), new URL(address).hash);
    await shows(page.locator('body'), /Live .*settings ConfigMap/);
  });
});

describe('with a second cluster', () => {
  const second = useCluster({ crds: 'none' });

  test('it notices the installation, shows both side by side, and recovers from an outage of one', async () => {
    const app = await syncedApp(cluster, [settings('one')]);
    const { namespace, repository } = app;
    const older = await repository.git('rev-parse', 'HEAD');
    const newer = (await app.sync([settings('two')])).status.revision;
    const renamed = path.join(second.dir, 'production');
    writeFileSync(renamed, readFileSync(second.kubeconfig, 'utf8').replaceAll(CONTEXT, 'eu/production'));
    const flags = ['-n', namespace, '--context', CONTEXT, '--context', 'eu/production'];
    const page = await open(await runDashboard([cluster.kubeconfig, renamed].join(path.delimiter), ...flags));
    const main = page.locator('main');
    await shows(main, /eu\/production: gittrack is not installed .* Run gittrack install.*\/app Ready/);

    await second.installCrds();
    await shows(main, /There are no tracks in the namespace \S+ of eu\/production.*Not here/);
    await second.client.create(manifest('Namespace', namespace));
    const controller = await second.startController();
    const track = await second.createTrack({ namespace, repository, reference: older });
    await shows(main, RegExp(`/app differs Ready ${newer.slice(0, 7)} .* Ready ${older.slice(0, 7)}`));
    await expectAccessible(page);

    await controller.kill();
    await second.apiServer.stop();
    await shows(page.getByRole('alert'), 'The connection to eu/production is lost');
    await shows(main, older.slice(0, 7));
    await second.apiServer.start();
    await second.client.patch(track, { spec: { interval: '2m' } });
    await shows(main, 'No controller has seen this spec yet');
    await shows(page.locator('header'), /eu\/production Live$/);
    await link(page, /in eu\/production/).click();
    await shows(main, /^Tracks in eu\/production .*settings ConfigMap/);
  });
});
