import { describe, expect, test, vi } from 'vitest';
import { readAddress, whyNotRelayed } from '../../cmd/ui/relay/requests.ts';
import { LOADING } from '../../cmd/ui/server/live/obstacles.ts';
import { Session } from '../../cmd/ui/server/live/session.ts';
import { userOf } from '../../cmd/ui/server/login/claims.ts';
import { LEASE_MS } from '../../cmd/ui/server/login/routes.ts';
import { LentClient } from '../../cmd/ui/server/shared/lent-client.ts';
import { ANSWER_MS } from '../../cmd/ui/server/shared/rights.ts';
import { questionFor, SharedReads } from '../../cmd/ui/server/shared/shared-reads.ts';
import { linkTo } from '../../controllers/engine/index.ts';
import { ApiError } from '../../internal/kube/errors.ts';
import { discordBody, slackBody, teamsBody } from '../../internal/notify/chat-formats.ts';
import { statusRequest } from '../../internal/notify/status-requests.ts';

describe('claims', () => {
  const RULES = { usernameClaim: 'email', groupsClaim: 'groups', prefix: 'oidc:', groups: [] };
  const userWith = (claims, rules) =>
    userOf({ email: 'a@b.c', email_verified: true, ...claims }, { ...RULES, ...rules });
  const many = Array.from({ length: 1001 }, (_, index) => `g${index}`);

  test.for([
    [{}, {}, 'oidc:a@b.c', []],
    [{ groups: 'one', email_verified: 'true' }, {}, 'oidc:a@b.c', ['oidc:one']],
    [{ groups: ['b', 'a', 'b', '', 'admins ', 'x\ny'] }, {}, 'oidc:a@b.c', ['oidc:a', 'oidc:b']],
    [{ groups: [' system:masters'] }, { prefix: '' }, 'a@b.c', []],
    [{ groups: many }, { groups: ['oidc:g7'] }, 'oidc:a@b.c', ['oidc:g7']],
    [
      { sub: '7', email_verified: false, roles: ['r'] },
      { usernameClaim: 'sub', groupsClaim: 'roles' },
      'oidc:7',
      ['oidc:r'],
    ],
  ])('give a user (%#)', ([claims, rules, name, groups]) =>
    expect(userWith(claims, rules)).toEqual({ name, groups }),
  );

  test.for([
    [{ email_verified: undefined }, {}, 'not verified'],
    [{ email_verified: 'false' }, {}, 'not verified'],
    [{ email: undefined }, {}, 'no usable name'],
    [{ email: 'a@b.c ' }, {}, 'no usable name'],
    [{ email: 'a'.repeat(512) }, {}, 'no usable name'],
    [{ email: 'system:admin' }, {}, 'reserved'],
    [{ email: 'tem:admin' }, { prefix: 'sys' }, 'reserved'],
    [{ groups: ['system:masters'] }, { prefix: '' }, 'reserved'],
    [{ groups: [{ name: 'a' }] }, {}, 'not a list of names'],
    [{ groups: many }, {}, '1001 groups are too many'],
  ])('are refused (%#)', ([claims, rules, why]) => expect(() => userWith(claims, rules)).toThrow(why));
});

test('a stream and the oldest answer that it may take end within a minute', () =>
  expect(LEASE_MS + ANSWER_MS).toBeLessThan(60_000));

test.for([
  ['/api/v1/namespaces/a/secrets/b', ['get', '', 'secrets', 'a', 'b']],
  ['/apis/apps/v1/namespaces/a/deployments', ['list', 'apps', 'deployments', 'a', undefined]],
  ['/apis/g.io/v1/roles/a%3Ab', ['get', 'g.io', 'roles', undefined, 'a:b']],
  ['/api/v1/namespaces/a', ['get', '', 'namespaces', undefined, 'a']],
  ['/api/v1/namespaces/a/pods/b/log', []],
  ['/apis/apps/v1', []],
])('a shared read of %s takes the right %j', ([path, right]) =>
  expect(Object.values(questionFor(path) ?? {})).toEqual(right),
);

test('a shared watch goes on as another user, and names none in its refusal', async () => {
  const client = new LentClient(undefined, {});
  const refused = () => ({ open: () => Promise.reject(new ApiError('User "ada" cannot watch', 403)) });
  const request = { method: 'GET', path: '/', query: { watch: 'true' } };
  client.lend(refused());
  await expect(client.open(request)).rejects.toThrow(/^The dashboard cannot watch this for you\.$/);
  client.lend({ open: () => Promise.resolve('events') });
  client.lend(refused());
  expect(await client.open(request)).toBe('events');
});

test("one user's read serves another only with the right to it", async () => {
  const path = '/api/v1/namespaces/a/secrets/b';
  const recent = new Map([
    [JSON.stringify([path, undefined, undefined]), Promise.resolve({ kind: 'Secret' })],
  ]);
  const readWith = (may) => new SharedReads({}, { client: {}, may }, recent).send({ method: 'GET', path });
  expect(await readWith(async ({ name }) => name === 'b')).toEqual({ kind: 'Secret' });
  await expect(readWith(async ({ name }) => name === 'other')).rejects.toThrow('You may not get secrets');
});

test.for([
  [LOADING, { obstacle: LOADING }],
  [{ kind: 'forbidden' }, { view: { obstacle: { kind: 'forbidden' } } }],
])('a slow renewal leaves the page its view, unless a right is lost (%#)', async ([answer, first]) => {
  let ms = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => (ms += 5000));
  const session = new Session([], new AbortController().signal);
  const frames = session.frames(() => session.list({ watches: { open: () => answer } }, {}, {}), true);
  const { value } = await frames.next().finally(() => clock.mockRestore());
  expect(value).toMatchObject(first);
});

describe('links', () => {
  const site = { dashboardUrl: 'https://d.example.com', clusterName: 'prod' };
  const [pendingSync, pendingPrune] = [{ id: 'a', waitsFor: 'Approval' }, { id: 'b' }];

  test.for([
    ['shop', {}, undefined, 'shop/web'],
    [undefined, {}, undefined, '_/web'],
    ['shop', { pendingSync: { waitsFor: 'Window' } }, undefined, 'shop/web'],
    ['shop', { pendingPrune }, undefined, 'shop/web?action=approve-prune'],
    ['shop', { pendingSync, pendingPrune }, undefined, 'shop/web?action=approve'],
    ['shop', { pendingSync, pendingPrune }, 'PruneHeld', 'shop/web?action=approve-prune'],
  ])('lead to the track, or to the plan that waits (%#)', ([namespace, status, reason, path]) => {
    const track = { meta: { namespace, name: 'web' }, status };
    expect(linkTo(track, site, reason)).toBe(`https://d.example.com/tracks/prod/${path}`);
    expect(linkTo(track, {}, reason)).toBeUndefined();
  });

  const link = 'https://d.example.com/tracks/prod/shop/web?action=approve';

  test('are in each chat', () => {
    const message = { title: 't', tone: 'waiting', facts: [], commands: [], link };
    expect(slackBody(message).blocks.at(-1).text.text).toBe(`<${link}|Open in the dashboard>`);
    expect(teamsBody(message).attachments[0].content.actions).toMatchObject([
      { type: 'Action.OpenUrl', url: link },
    ]);
    expect(discordBody(message).embeds[0].url).toBe(link);
  });

  test.for([
    ['GitHub', 'target_url'],
    ['GitLab', 'target_url'],
    ['Gitea', 'target_url'],
    ['Bitbucket', 'url'],
    ['AzureDevOps', 'targetUrl'],
  ])('are in the commit status of %s, unless too long', ([type, field]) => {
    const repository = { server: new URL('https://git.example.com'), path: ['a', 'b'] };
    const sent = (link) =>
      statusRequest(
        type,
        repository,
        { sha: 'a', context: 'c', state: 'waiting', description: '', link },
        't',
      ).body[field];
    expect(sent(link)).toBe(link);
    expect(sent(link.padEnd(256, 'x'))).toBe(sent(undefined));
  });
});

describe('what the hub passes on to a target', () => {
  const shop = '/api/v1/namespaces/shop';
  const isRelayed = (request: string) => {
    const [method, path] = request.split(' ');
    return !whyNotRelayed(method, readAddress(`/clusters/fleet/eu/id${path}`).path);
  };

  test.for([
    'GET /apis',
    'GET /apis/apps/v1',
    'GET /apis/apps/v1/deployments?watch=true',
    'GET /apis/rbac.authorization.k8s.io/v1/clusterroles/a%3Ab',
    'GET /apis/example.com/v1/namespaces/shop/secrets',
    `GET ${shop}`,
    `GET ${shop}/pods/web/log`,
    'POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
  ])('%s', (request) => expect(isRelayed(request)).toBe(true));

  test.for([
    `POST ${shop}/pods`,
    `DELETE ${shop}/pods/web`,
    `PATCH ${shop}/pods/web`,
    `GET ${shop}/pods/web/exec`,
    `GET ${shop}/pods/web%2Fexec`,
    `GET ${shop}/services/web/proxy`,
    `GET ${shop}/services/web/log`,
    `GET ${shop}/secrets`,
    `GET ${shop}/secrets/login`,
    `GET ${shop}/%73ecrets`,
    `GET ${shop}/pods/../secrets`,
    'GET /api/v1/secrets',
    'GET /api/v1/watch/secrets',
    'GET /api/v1/nodes/one/proxy',
    'GET /metrics',
  ])('not %s', (request) => expect(isRelayed(request)).toBe(false));
});
