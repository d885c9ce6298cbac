// `gittrack ui --serve`: two replicas behind a proxy that ends TLS, a real provider, two teams and an approver.
import { randomUUID } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { Hono } from 'hono';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import * as z from 'zod';
import { SealedCookie } from '../../../cmd/ui/server/login/cookies.ts';
import { startNode, WORKLOAD_CONTROLLERS } from '../../../hack/control-plane/node.ts';
import { startBrowser } from '../../../hack/processes/browser.ts';
import {
  bind,
  DASHBOARD_USER,
  previewToken,
  startSharedDashboard,
} from '../../../hack/sign-on/shared-dashboard.ts';
import { Visitor } from '../../../hack/sign-on/visitor.ts';
import { chartFiles } from '../../support/charts.ts';
import { button, expectAccessible, shows } from '../../support/dashboard.ts';
import {
  Client,
  configMap,
  deployment,
  eventually,
  filesOf,
  manifest,
  ref,
  reservePort,
  secret,
  useCluster,
} from '../../support/index.ts';
import { expectNoneOf } from '../../support/leaks.ts';
import { installPolicies } from '../../support/people.ts';
import { startReceiver } from '../../support/receivers.ts';
import { following } from '../../support/stages.ts';
import { rule } from '../../support/tenancy.ts';

const cluster = useCluster({ controllers: WORKLOAD_CONTROLLERS });
const SECRETS = {
  git: 'password-for-git',
  first: 'first-secret-value',
  second: 'second-secret-value',
  variable: 'value-of-a-variable',
};
const SHOP = ['shop', 'shop-dev', 'shop-test'];
const people = new Map<string, object>([
  ['ada', { groups: ['shop'] }],
  ['bob', { groups: ['équipe-bank'] }],
  ['grace', { groups: ['approvers'] }],
  ['moved', { groups: ['shop'] }],
  ['revoked', {}],
  ['leaver', { groups: ['shop'] }],
  ['narrow', {}],
  ['auditor', { groups: ['auditors'] }],
  ['busy', {}],
  ['nobody', {}],
  ['joiner', { groups: [...Array.from({ length: 400 }, () => randomUUID()), 'shop'] }],
  ['unverified', { email_verified: false, groups: ['shop'] }],
  ['master', { groups: ['system:masters'] }],
]);
let dashboard, browser, node, chat, revocable, previews;
const stops = [];
const shop = {};

const trackRef = (namespace: string, name = 'app') => ({ context: 'in-cluster', namespace, name });
const signIn = (name: string) => new Visitor(dashboard.origin).signIn(name);
/** As if that was 20 s ago, which halves the wait for the next check of the login. */
async function signInEarlier(name: string) {
  const visitor = await signIn(name);
  const cookie = new SealedCookie('gittrack', z.any(), dashboard.cookieKey, dashboard.origin);
  const app = new Hono().get('/', async (c) => {
    const login = await cookie.read(c);
    await cookie.write(c, { ...login, confirmedAt: login.confirmedAt - 20_000 }, 3_600_000);
    return c.body(null);
  });
  const { headers } = await app.request('/', { headers: { cookie: visitor.cookieHeader } });
  visitor.keep(headers.getSetCookie());
  return visitor;
}
const post = async (visitor, route, body = {}, headers = {}) =>
  (await visitor.send(route, { body, headers })).destroy().statusCode;
const shopFiles = (version: string, password: string) =>
  filesOf(
    [
      configMap('settings', { version, token: `${version}-\${TOKEN}` }),
      secret('login', { password }),
      deployment('web'),
    ],
    'app',
  );

/** The first frame for which `holds` is true, after all is loaded. */
async function frame(visitor, query, holds = () => true) {
  let last;
  for await (last of visitor.lines(query, AbortSignal.timeout(150_000))) {
    visitor.received += last;
    const found = JSON.parse(last);
    if (!found.isLoading && !last.includes('"kind":"loading"') && holds(found)) return found;
  }
  throw new Error(`No such frame came. The last was ${last}`);
}
const namesIn = ({ view }) => view[0].tracks.map(({ ref }) => `${ref.namespace}/${ref.name}`).sort();

/** @param who A name, or a visitor who is signed in. */
async function openAs(who: string | Visitor, address: string, onTestFinished) {
  const context = await browser.newContext({
    ignoreHTTPSErrors: true,
    viewport: { width: 1380, height: 900 },
  });
  context.setDefaultTimeout(150_000);
  const page = await context.newPage();
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  onTestFinished(async ({ task }) => {
    if (task.result?.state === 'fail') console.error(await page.locator('body').innerText());
    await context.close();
    expect(faults).toEqual([]);
  });
  if (who instanceof Visitor)
    await context.addCookies(
      [...who.cookies].map(([name, value]) => ({ name, value, url: dashboard.origin })),
    );
  await page.goto(new URL(address, dashboard.origin).href, { waitUntil: 'commit' });
  if (who instanceof Visitor) return page;
  await page.getByLabel('Name').fill(who);
  await button(page, 'Continue').click();
  return page;
}

beforeAll(async () => {
  previews = await Promise.all([0, 1].map(async () => `127.0.0.1:${(await reservePort()).number}`));
  await installPolicies(cluster);
  [dashboard, browser, chat, node] = await Promise.all([
    startSharedDashboard(cluster, people, previews),
    startBrowser(),
    startReceiver(undefined, (stop) => stops.push(stop)),
    startNode(cluster, { crashes: () => false, logOf: () => ['a line of the log'] }),
  ]);
  // The first is of another shard, and has none of these tracks.
  await Promise.all(
    previews.map((address, index) =>
      cluster.startController({
        args: [
          `--preview-bind-address=${address}`,
          index ? `--dashboard-url=${dashboard.origin}` : '--shard=other',
        ],
      }),
    ),
  );

  const { client } = cluster;
  for (const name of [...SHOP, 'bank']) await client.create(manifest('Namespace', name));
  const read = ['get', 'list', 'watch'];
  await client.create(
    manifest('ClusterRole', 'reader', {
      rules: [rule(['configmaps', 'deployments', 'replicasets', 'pods', 'pods/log', 'events'], read)],
    }),
  );
  await client.create(
    manifest('ClusterRole', 'one-track', {
      rules: [{ ...rule(['gittracks'], ['get']), resourceNames: ['app'] }],
    }),
  );
  for (const role of ['gittrack-author', 'reader']) {
    for (const namespace of SHOP) await bind(cluster, 'Group', 'oidc:shop', role, namespace);
    await bind(cluster, 'Group', 'oidc:équipe-bank', role, 'bank');
  }
  await bind(cluster, 'Group', 'oidc:approvers', 'gittrack-approver');
  await bind(cluster, 'User', 'oidc:narrow@example.com', 'one-track', 'shop');
  revocable = await bind(cluster, 'User', 'oidc:revoked@example.com', 'gittrack-viewer', 'bank');

  const repository = await cluster.createRepository(
    {
      ...shopFiles('one', SECRETS.first),
      ...filesOf([configMap('plain')], 'plain'),
      ...filesOf([configMap('bank-ledger')], 'bank'),
    },
    { auth: `git:${SECRETS.git}` },
  );
  const deployKey = { secretName: 'git', key: 'login', type: 'HTTPBasicAuth' };
  for (const namespace of [...SHOP, 'bank'])
    await client.create(secret({ namespace, name: 'git' }, { login: `git:${SECRETS.git}` }));
  await client.create(secret({ namespace: 'shop', name: 'variables' }, { TOKEN: SECRETS.variable }));
  await client.create(secret({ namespace: 'shop', name: 'chat' }, { url: chat.url, token: 'signing-key' }));
  const create = (namespace, name, subPath, spec = {}) =>
    cluster.createTrack({ namespace, name, repository, subPath, deployKey, interval: '1h', ...spec });
  const tracks = await Promise.all([
    create('shop', 'app', 'app', {
      substitute: { from: [{ kind: 'Secret', name: 'variables' }] },
      notify: [{ type: 'Webhook', secretName: 'chat' }],
    }),
    create('shop-dev', 'app', 'plain'),
    create('shop-test', 'app', 'plain', { follow: { tracks: [{ name: 'app', namespace: 'shop-dev' }] } }),
    create('bank', 'bank-core', 'bank'),
  ]);
  await Promise.all(tracks.map((track) => cluster.waitReady(track)));
  Object.assign(shop, { repository, track: tracks[0] });
});
afterAll(async () => {
  await Promise.all([browser?.close(), dashboard?.stop(), node?.stop()]);
  for (const stop of stops) stop();
});

// It waits for the next check of each login, so all else runs meanwhile.
test.concurrent(
  'an open page follows lost rights, a lost group and an ended login',
  async ({ onTestFinished }) => {
    const [page, stays] = await Promise.all([
      openAs(await signInEarlier('leaver'), '/', onTestFinished),
      openAs(
        await signInEarlier('bob'),
        '/tracks/in-cluster/bank/bank-core/diff?action=suspend',
        onTestFinished,
      ),
    ]);
    const [moved, revoked, copy] = await Promise.all(['moved', 'revoked', 'ada'].map(signInEarlier));
    await shows(page.locator('tbody'), 'shop-dev');
    await shows(stays.getByRole('dialog'), 'Until the track is resumed');
    await shows(stays.locator('main'), 'No difference from');
    const asked = [];
    stays.on('request', (request) => asked.push(new URL(request.url()).pathname));
    const renewed = stays.waitForResponse((response) => response.url().endsWith('?renewal') && response.ok());

    const loses = async (visitor, query, isShown, takeAway) => {
      let taken;
      return frame(visitor, query, (found) => {
        if (isShown(found)) taken ??= takeAway();
        return taken && !isShown(found);
      });
    };
    people.delete('leaver');
    const [overview, track] = await Promise.all([
      loses(
        moved,
        { view: 'overview' },
        (found) => namesIn(found).length > 0,
        () => people.set('moved', {}),
      ),
      loses(
        revoked,
        { view: 'track', track: trackRef('bank', 'bank-core') },
        ({ view }) => view,
        () => cluster.client.delete(revocable),
      ),
    ]);
    expect(overview.view[0].namespaces).toEqual([]);
    expect(track.obstacle.kind).toBe('forbidden');
    await page.getByRole('heading', { name: 'You are signed out' }).waitFor();
    await expectAccessible(page);
    await eventually(async () => (await post(copy, '/api/watch', { view: 'overview' })) === 401);

    // After a renewal the page is live, and has kept its dialog.
    await renewed;
    await cluster.client.patch(ref('GitTrack', 'bank', 'bank-core'), { spec: { suspend: true } });
    await stays.locator('button', { hasText: 'Resume' }).waitFor();
    await shows(stays.getByRole('dialog'), 'Until the track is resumed');
    expect(asked).not.toContain('/api/plan');
  },
);

describe.concurrent('meanwhile', () => {
  describe.sequential('the sign-in', () => {
    test.for([
      ['unverified', 'has not verified the address'],
      ['master', 'system:masters is reserved'],
    ])('refuses %s', async ([name, why]) => {
      await expect(signIn(name)).rejects.toThrow(why);
    });

    test('fits many groups, in cookies that tell nothing and that any replica takes', async () => {
      const visitor = new Visitor(dashboard.origin);
      const { headers } = (await visitor.send(await visitor.authorize('joiner'))).resume();
      const cookies = headers['set-cookie'].filter((line) => /^__Host-gittrack-\d/.test(line));
      expect(cookies.length).toBeGreaterThan(2);
      for (const line of cookies) {
        expect(line).toMatch(/; Path=\/; HttpOnly; Secure; SameSite=Lax$/);
        expect(line.length).toBeLessThan(4096);
      }
      expect(namesIn(await frame(visitor, { view: 'overview' }))).toHaveLength(3);

      const name = '__Host-gittrack-1';
      visitor.cookies.set(name, [...visitor.cookies.get(name)].reverse().join(''));
      expect(await post(visitor, '/api/watch', { view: 'overview' })).toBe(401);
    });

    test.for(['watch', 'diff', 'plan', 'confirm'])('is needed for /api/%s', async (route) => {
      expect(await post(new Visitor(dashboard.origin), `/api/${route}`)).toBe(401);
    });

    test('ends only in the browser that began it', async () => {
      const callback = await new Visitor(dashboard.origin).authorize('ada');
      const other = new Visitor(dashboard.origin);
      await other.authorize('bob');
      expect(await text(await other.send(callback))).toContain('did not begin in this browser');
      expect(await post(other, '/api/watch', { view: 'overview' })).toBe(401);
    });

    test.for([
      ['state', 'state'],
      ['nonce', 'nonce'],
      ['code_challenge', 'invalid_grant'],
    ])('fails with another %s', async ([parameter, why]) => {
      const visitor = new Visitor(dashboard.origin);
      const url = new URL((await visitor.send('/auth/sign-in')).resume().headers.location);
      const value = url.searchParams.get(parameter);
      url.searchParams.set(parameter, value.slice(0, -4) + 'AAAA');
      expect(await text(await visitor.send(await visitor.authorize('ada', url.href)))).toMatch(
        new RegExp(`The sign-in failed: .*${why}`),
      );
    });

    test.for([
      ['/dependencies?q=a', '/dependencies?q=a'],
      ['https://127.0.0.1:1/', '/'],
      ['//127.0.0.1:1/', '/'],
      ['/\\127.0.0.1:1/', '/'],
    ])('leads from %s to %s', async ([next, path]) => {
      const visitor = new Visitor(dashboard.origin);
      const callback = await visitor.authorize('ada', `/auth/sign-in?next=${encodeURIComponent(next)}`);
      expect((await visitor.send(callback)).resume().headers.location).toBe(dashboard.origin + path);
    });

    test.for(['/api/confirm', '/api/watch', '/auth/refresh', '/auth/sign-out'])(
      'gives another site nothing at %s',
      async (route) => {
        expect(await post(await signIn('ada'), route, {}, { origin: 'https://127.0.0.1:1' })).toBe(403);
      },
    );

    test('ends with a sign-out, for a copy of the cookie too', async () => {
      const [visitor, copy] = [await signIn('ada'), new Visitor(dashboard.origin)];
      copy.cookies = new Map(visitor.cookies);
      expect(await post(visitor, '/auth/sign-out')).toBe(200);
      expect(await post(visitor, '/api/watch', { view: 'overview' })).toBe(401);
      await eventually(async () => (await post(copy, '/auth/refresh')) === 401);
    });
  });

  describe.sequential('rights', () => {
    const resource = (name: string) => ({ track: trackRef('shop'), child: { namespace: 'shop', name } });

    test("each sees their own namespaces, and nothing of another team's", async () => {
      const [ada, bob, grace, nobody] = await Promise.all(['ada', 'bob', 'grace', 'nobody'].map(signIn));
      const overviews = await Promise.all(
        [ada, bob, grace, nobody].map((one) => frame(one, { view: 'overview' })),
      );
      const ofShop = ['shop-dev/app', 'shop-test/app', 'shop/app'];
      expect(overviews.map(namesIn)).toEqual([ofShop, ['bank/bank-core'], ['bank/bank-core', ...ofShop], []]);
      await frame(ada, { view: 'dependencies' });
      const pipelines = await Promise.all([ada, bob, nobody].map((one) => frame(one, { view: 'pipelines' })));
      expect(pipelines.map(({ view }) => view[0].pipelines.length)).toEqual([1, 0, 0]);
      expect(ada.received + nobody.received).not.toContain('bank');
      expect(bob.received + nobody.received).not.toContain('shop');
    });

    test('what one user has open gives another nothing', async () => {
      const [ada, bob, grace, narrow] = await Promise.all(['ada', 'bob', 'grace', 'narrow'].map(signIn));
      const [track, web] = [
        { view: 'track', track: trackRef('shop') },
        { view: 'resource', ...resource('deployment-web') },
      ];
      const { view } = await frame(ada, web, ({ view }) => view.pods.rows.length > 0);
      const pod = view.pods.rows[0];
      const logs = { ...web, view: 'logs', pod: pod.name, container: pod.containers[0], previous: false };
      await frame(ada, logs, ({ view }) => view?.lines.includes('a line of the log'));
      await frame(ada, track, ({ view }) => view.events.rows.length > 0);

      for (const query of [track, web, logs, { view: 'track', track: trackRef('shop', 'missing') }])
        expect(await frame(bob, query)).toMatchObject({ obstacle: { kind: 'forbidden' } });
      expect((await bob.ask('diff', { track: trackRef('shop') })).error).toContain('forbidden');

      // An approver reads tracks and children, and no more.
      const forbidden = { obstacle: { kind: 'forbidden' } };
      expect((await frame(grace, web)).view).toMatchObject({
        diff: forbidden,
        events: { ...forbidden, rows: [] },
        pods: { ...forbidden, rows: [] },
      });
      expect(await frame(grace, logs)).toMatchObject(forbidden);
      expect(grace.received).not.toContain(pod.name);

      // A role for one track by name gives neither its children, nor its diff, nor another track.
      expect((await frame(narrow, track)).view.resources).toMatchObject({ ...forbidden, rows: [] });
      expect((await narrow.ask('diff', { track: trackRef('shop') })).error).toContain(
        'you may not list the children',
      );
      expect(await frame(narrow, { view: 'track', track: trackRef('shop-dev') })).toMatchObject(forbidden);
    });

    test("the dashboard's account reads no Secret, and impersonates no service account", async () => {
      const token = await cluster.serviceAccountToken('gittrack-system', 'gittrack-dashboard');
      const own = new Client({ server: cluster.server, ca: cluster.ca, token });
      await expect(own.get(ref('Secret', 'shop', 'git'))).rejects.toThrow('forbidden');
      const review = await cluster.client.request(
        'POST',
        '/apis/authorization.k8s.io/v1/subjectaccessreviews',
        {
          body: {
            spec: {
              user: DASHBOARD_USER,
              resourceAttributes: { verb: 'impersonate', resource: 'serviceaccounts' },
            },
          },
        },
      );
      expect(review.status.allowed).toBe(false);
    });

    test('the controller gives a preview only to the dashboard, for a person and a recorded revision', async () => {
      const user = { name: 'oidc:grace@example.com', groups: ['oidc:approvers'] };
      const request = { user, track: { namespace: 'shop-dev', name: 'app' }, subject: { of: 'newest' } };
      const ask = async (token, changes = {}, address = previews[1]) =>
        (
          await fetch(`http://${address}`, {
            method: 'POST',
            headers: { authorization: `Bearer ${token}` },
            body: JSON.stringify({ ...request, ...changes }),
          })
        ).status;
      const own = await previewToken(cluster, 'gittrack-system', 'gittrack-dashboard');
      expect({
        own: await ask(own),
        otherShard: await ask(own, {}, previews[0]),
        noToken: await ask(''),
        otherAudience: await ask(await cluster.serviceAccountToken('gittrack-system', 'gittrack-dashboard')),
        otherAccount: await ask(await previewToken(cluster, 'default', 'probe')),
        systemName: await ask(own, { user: { ...user, groups: ['system:masters'] } }),
        ownAddress: await ask(own, { track: { ...request.track, repository: shop.repository.url } }),
        ownRevision: await ask(own, { subject: { of: 'rollback', pin: 'a'.repeat(40) } }),
      }).toEqual({
        own: 200,
        otherShard: 421,
        noToken: 401,
        otherAudience: 401,
        otherAccount: 403,
        systemName: 400,
        ownAddress: 400,
        ownRevision: 422,
      });
    });

    test('an author with no Git access sees the diff, and the approver follows a link to release it', async ({
      onTestFinished,
    }) => {
      const { repository, track } = shop;
      const gated = await cluster.client.patch(track, { spec: { approval: 'Manual' } });
      await cluster.waitReady(gated);
      const revision = await repository.commit(shopFiles('two', SECRETS.second));
      const ada = await signIn('ada');
      const { changes } = await ada.ask('diff', { track: trackRef('shop') });
      expect(changes.map(({ action, object }) => `${action} ${object}`)).toEqual([
        'update ConfigMap shop/settings',
        'update Secret shop/login',
      ]);
      expect(changes[0].lines).toContain('+  version: two');

      const act = async (visitor, action) => {
        const request = { track: trackRef('shop'), action };
        const plan = await visitor.ask('plan', request);
        return visitor.ask('confirm', { ...request, plan: plan.id ?? 'none' });
      };
      expect(await act(ada, 'sync')).toHaveProperty('done');
      await cluster.waitCondition(track, 'Ready', { reason: 'AwaitingApproval' });
      expect((await act(ada, 'approve')).error).toContain('You may not approve');

      let link;
      await eventually(() =>
        Boolean(
          (link = chat.requests
            .flatMap(({ body }) => body.tracks)
            .find(({ reason }) => reason === 'AwaitingApproval')?.link),
        ),
      );
      const ofAuthor = (await openAs('ada', link, onTestFinished)).getByRole('dialog');
      await shows(ofAuthor, /You may not approve.*version: two/s);
      expect(await ofAuthor.getByRole('button').allInnerTexts()).toEqual(['Close']);
      const page = await openAs('grace', link, onTestFinished);
      await shows(page.getByRole('dialog'), 'version: two');
      const shown = await page.content();
      await button(page, `Apply ${revision.slice(0, 7)}`).click();
      const { metadata } = await cluster.waitReady(track, revision);
      expect(Object.values(metadata.annotations).join()).toContain('(by oidc:grace@example.com)');
      await eventually(async () =>
        expect(
          (await cluster.client.list(ref('Event', 'shop')))
            .filter(({ reason }) => reason === 'DashboardAction')
            .map(({ message }) => message.split(' ', 2).join(' '))
            .sort(),
        ).toEqual(['oidc:ada@example.com: Asked', 'oidc:grace@example.com: Approved']),
      );

      const grace = await signIn('grace');
      await bind(cluster, 'User', 'oidc:grace@example.com', 'gittrack-editor', 'shop');
      const to = (await frame(grace, { view: 'track', track: trackRef('shop') })).view.history.at(-1).pin;
      await eventually(async () => {
        const { comparison } = await grace.ask('plan', { track: trackRef('shop'), action: 'rollback', to });
        expect(comparison.changes[0].lines).toContain('+  version: one');
      });
      expectNoneOf(
        [shown, ada.received, grace.received, ...dashboard.lines].join(),
        ...Object.values(SECRETS),
      );

      await page.goto(dashboard.origin);
      await shows(page.locator('header'), 'oidc:grace@example.com');
      await expectAccessible(page);
      await button(page, 'Sign out').click();
      await button(page, 'Sign out everywhere').click();
      await page.getByText('Goodbye').waitFor();
      await page.goto(dashboard.origin, { waitUntil: 'commit' });
      await page.getByLabel('Name').waitFor();
    });

    test('a group that may get one ClusterGitTrack sees that one, and nothing around it', async () => {
      const rules = [{ ...rule(['clustergittracks'], ['get']), resourceNames: ['open'] }];
      await cluster.client.create(manifest('ClusterRole', 'one-cluster-track', { rules }));
      await bind(cluster, 'Group', 'oidc:auditors', 'one-cluster-track');
      const spec = { repository: shop.repository.url, reference: 'main', suspend: true };
      for (const name of ['open', 'closed'])
        await cluster.client.create(manifest('ClusterGitTrack', name, { spec }));
      const [auditor, track] = [await signIn('auditor'), { context: 'in-cluster', name: 'open' }];
      const forbidden = { obstacle: { kind: 'forbidden' }, rows: [] };
      expect((await frame(auditor, { view: 'track', track }, ({ view }) => view)).view).toMatchObject({
        resources: forbidden,
        events: forbidden,
      });
      expect(namesIn(await frame(auditor, { view: 'overview' }))).toEqual([]);
      await frame(auditor, { view: 'dependencies' });
      expect(auditor.received).not.toMatch(/closed|shop|bank/);
      expect(await frame(auditor, { view: 'track', track: { ...track, name: 'closed' } })).toMatchObject({
        obstacle: forbidden.obstacle,
      });
    });

    test('a user has 20 streams at most, and gets them back by closing them', async () => {
      const [busy, other] = await Promise.all(['busy', 'nobody'].map(signIn));
      const body = { view: 'overview' };
      const open = [];
      try {
        // After a stall the login may be due, and its streams over.
        await eventually(async () => {
          await post(busy, '/auth/refresh');
          // Each replica counts for itself.
          const more = await Promise.all(Array.from({ length: 41 }, () => busy.send('/api/watch', { body })));
          open.push(...more);
          expect(more.map(({ statusCode }) => statusCode)).toContain(429);
        });
        expect((await frame(other, body)).view).toBeDefined();
      } finally {
        for (const response of open) response.destroy();
      }
      await eventually(() => frame(busy, body).then(({ view }) => expect(view).toBeDefined()));
    });

    test("a chart's diff and a promotion hide its Secrets, and render no commit of the user's choice", async () => {
      const name = '{{ .Release.Name }}';
      const chart = (version: string) =>
        chartFiles('web', {
          settings: configMap(name, { version, token: `${version}-{{ .Values.token }}` }),
          login: manifest('Secret', name, { stringData: { password: '{{ randAlphaNum 20 }}' } }),
        });
      const [repository, namespace] = await Promise.all([
        cluster.createRepository(chart('one')),
        cluster.createNamespace(),
      ]);
      await cluster.client.create(secret({ namespace, name: 'values' }, { token: SECRETS.variable }));
      const helm = { valuesFrom: [{ kind: 'Secret', name: 'values', key: 'token', targetPath: 'token' }] };
      const spec = { namespace, repository, helm, interval: '1h' };
      const [staging, production] = await Promise.all([
        cluster.createTrack({ ...spec, name: 'staging' }),
        cluster.createTrack({ ...spec, name: 'production', ...following('staging', { soak: '1h' }) }),
      ]);
      await cluster.waitReady(staging);
      await cluster.waitCondition(production, 'Ready', { message: /soaks in/ });

      const grace = await signIn('grace');
      const request = { track: trackRef(namespace, 'production'), action: 'promote' };
      const { comparison } = await grace.ask('plan', request);
      expect(comparison.changes.map(({ action, object }) => `${action} ${object}`).sort()).toEqual([
        `create ConfigMap ${namespace}/production`,
        `create Secret ${namespace}/production`,
      ]);

      await repository.commit(chart('two'));
      expect(await grace.ask('diff', { track: trackRef(namespace, 'staging') })).toMatchObject({
        changes: [
          { object: `ConfigMap ${namespace}/staging`, lines: expect.arrayContaining(['+  version: two']) },
        ],
      });
      const { data } = await cluster.client.get(ref('Secret', namespace, 'staging'));
      expectNoneOf(grace.received, SECRETS.variable, atob(data.password));
      expect((await grace.ask('plan', { ...request, to: 'a'.repeat(40) })).error).toContain(
        'promotes only what an upstream shows',
      );
    });

    test('the plan to resume shows a commit that the controller has not fetched, with what another track takes over', async () => {
      const repository = await cluster.createRepository({
        ...filesOf([configMap('dropped'), configMap('moved'), configMap('kept')], 'a'),
        ...filesOf([configMap('other')], 'b'),
      });
      const namespace = await cluster.createNamespace();
      await bind(cluster, 'Group', 'oidc:approvers', 'gittrack-editor', namespace);
      const tracks = await Promise.all(
        ['a', 'b'].map((name) =>
          cluster.createTrack({ namespace, name, repository, subPath: name, interval: '1h' }),
        ),
      );
      await Promise.all(tracks.map((track) => cluster.waitReady(track)));
      const suspended = await cluster.client.patch(tracks[0], { spec: { suspend: true } });
      await cluster.waitCondition(suspended, 'Ready', { status: 'False', reason: 'Suspended' });
      await repository.commit({
        ...Object.fromEntries(
          Object.keys(filesOf([configMap('dropped'), configMap('moved')], 'a')).map((file) => [file, null]),
        ),
        ...filesOf([configMap('moved')], 'b'),
      });
      const plan = await (
        await signIn('grace')
      ).ask('plan', { track: trackRef(namespace, 'a'), action: 'resume' });
      expect(plan.comparison.changes.map(({ action, object }) => `${action} ${object}`).sort()).toEqual([
        `hand over ConfigMap ${namespace}/moved`,
        `prune ConfigMap ${namespace}/dropped`,
      ]);
    });
  });
});
