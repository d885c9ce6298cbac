import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import { text } from 'node:stream/consumers';
import { setImmediate } from 'node:timers/promises';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { createPushHandler } from '../../internal/webhook/handler.ts';

const SECRET = 'correct horse';
const SIGNING_KEY = Buffer.alloc(32, 7);
const SIGNING_TOKEN = `whsec_${SIGNING_KEY.toString('base64')}`;
const HTTPS = 'https://git.example.com/org/app.git';
const SSH = 'git@git.example.com:org/app.git';
const MIB = 1024 * 1024;
const FORM = { 'Content-Type': 'application/x-www-form-urlencoded' };

const hubPayload = JSON.stringify({ pusher: 'Zoë 🚀', repository: { clone_url: HTTPS, ssh_url: SSH } });
const labPayload = (extra = {}) =>
  JSON.stringify({ project: { git_http_url: HTTPS, git_ssh_url: SSH }, ...extra });
const sign = (body, key) => createHmac('sha256', key).update(body).digest('hex');

const github = ({ key = SECRET, event = 'push', body = hubPayload, headers = {} } = {}) => ({
  body,
  headers: { 'X-GitHub-Event': event, 'X-Hub-Signature-256': `sha256=${sign(body, key)}`, ...headers },
});
const gitea = ({ key = SECRET, event = 'push', body = hubPayload, headers = {} } = {}) => ({
  body,
  headers: {
    'X-Gitea-Event': event,
    'X-GitHub-Event': event,
    'X-Gitea-Signature': sign(body, key),
    ...headers,
  },
});
const gitlab = ({ key = SECRET, event = 'Push Hook', body = labPayload(), headers = {} } = {}) => ({
  body,
  headers: { 'X-Gitlab-Event': event, 'X-Gitlab-Token': Buffer.from(key).toString('latin1'), ...headers },
});
const bitbucket = ({
  key = SECRET,
  event = 'repo:refs_changed',
  body = JSON.stringify({ repository: { links: { clone: [{ href: HTTPS }, { href: SSH }] } } }),
  headers = {},
} = {}) => ({
  body,
  headers: { 'X-Event-Key': event, 'X-Hub-Signature': `sha256=${sign(body, key)}`, ...headers },
});
const azureDevOps = ({
  key = SECRET,
  event = 'git.push',
  body = JSON.stringify({ eventType: event, resource: { repository: { remoteUrl: HTTPS, sshUrl: SSH } } }),
  headers = {},
} = {}) => ({
  body,
  headers: { Authorization: `Basic ${Buffer.from(`anyone:${key}`).toString('base64')}`, ...headers },
});
const generic = ({
  key = SECRET,
  body = JSON.stringify({ repository: [HTTPS, SSH] }),
  headers = {},
} = {}) => ({
  body,
  headers: { 'X-Signature': `sha256=${sign(body, key)}`, ...headers },
});
function signedGitlab(key = SIGNING_KEY) {
  const body = labPayload();
  const timestamp = Math.floor(Date.now() / 1000);
  const signature = createHmac('sha256', key).update(`id-1.${timestamp}.${body}`).digest('base64');
  const signing = {
    'webhook-id': 'id-1',
    'webhook-timestamp': timestamp,
    'webhook-signature': `v1,old v1,${signature}`,
  };
  return { body, headers: { 'X-Gitlab-Event': 'Push Hook', ...signing } };
}

let server, secret, pushes, rejections, arrivals;

beforeEach(async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date', 'performance'] });
  secret = async () => SECRET;
  [pushes, rejections, arrivals] = [[], [], []];
  server = http.createServer(
    createPushHandler({
      secret: () => secret(),
      onPush: (urls) => pushes.push(urls),
      // Bound to this test's list, since a cut connection is reported after its test has ended.
      onRejected: rejections.push.bind(rejections),
    }),
  );
  server.on('request', (request) => arrivals.push(request));
  await once(server.listen(0, '127.0.0.1'), 'listening');
});

afterEach(async () => {
  server.closeAllConnections();
  await once(server.close(), 'close');
  vi.useRealTimers();
});

/** vi.waitFor would move the fake clock. */
async function until(condition) {
  while (!condition()) await setImmediate();
}

function open({ headers, method = 'POST', path = '/any/path' }) {
  const request = http.request({
    host: '127.0.0.1',
    port: server.address().port,
    path,
    method,
    headers,
  });
  const answer = new Promise((resolve) => {
    request.on('error', (error) => resolve({ error }));
    request.on('response', async (response) => {
      resolve({ status: response.statusCode, headers: response.headers, text: await text(response) });
    });
  });
  return { request, answer };
}

function post(delivery) {
  const { request, answer } = open(delivery);
  request.end(Buffer.from(delivery.body ?? ''));
  return answer;
}

const statusOf = async (delivery) => (await post(delivery)).status;

/** Starts an upload that never ends, and waits until the server has its bytes. */
async function stall(bytes = 1) {
  const index = arrivals.length;
  const upload = open(generic());
  upload.request.write(Buffer.alloc(bytes));
  await until(() => arrivals[index]?.socket.bytesRead > bytes);
  return upload;
}

test("Bitbucket Cloud's push names the repository by its page", async () => {
  const html = { href: 'https://bitbucket.org/org/app' };
  const body = JSON.stringify({ repository: { links: { html } } });
  expect([await statusOf(bitbucket({ event: 'repo:push', body })), pushes]).toEqual([202, [[html.href]]]);
});

test('an event about a pull request counts as a push to its repository', async () => {
  const toRef = { repository: { links: { clone: [{ href: HTTPS }, { href: SSH }] } } };
  const events = [
    github({ event: 'pull_request' }),
    gitea({ event: 'pull_request' }),
    gitlab({ event: 'Merge Request Hook' }),
    gitlab({ event: 'System Hook', body: labPayload({ object_kind: 'merge_request' }) }),
    bitbucket({ event: 'pullrequest:rejected' }),
    bitbucket({ event: 'pr:opened', body: JSON.stringify({ pullRequest: { toRef } }) }),
    azureDevOps({ event: 'git.pullrequest.updated' }),
  ];
  for (const event of events) await post(event);
  expect(pushes).toEqual(events.map(() => [HTTPS, SSH]));
});

test('other events of Bitbucket and Azure DevOps are no push', async () => {
  for (const other of [bitbucket({ event: 'pr:comment:added' }), azureDevOps({ event: 'build.complete' })])
    expect([await statusOf(other), pushes]).toEqual([200, []]);
});

describe.each(Object.entries({ github, gitea, gitlab, bitbucket, azureDevOps, generic }))(
  '%s',
  (_name, sender) => {
    test('a push yields the URLs of its repository', async () => {
      expect(await statusOf(sender())).toBe(202);
      expect([pushes, rejections]).toEqual([[[HTTPS, SSH]], []]);
    });

    test('another secret is refused before the body is parsed', async () => {
      expect(await statusOf(sender({ key: 'wrong' }))).toBe(401);
      expect(await statusOf(sender({ key: `${SECRET}x`, body: '{' }))).toBe(401);
      expect(pushes).toEqual([]);
      expect(rejections).toEqual(Array(2).fill(expect.stringContaining('does not match the secret')));
    });

    test('an empty secret refuses even a sender that uses it', async () => {
      for (const empty of ['', '\n']) {
        secret = async () => empty;
        expect([401, 503]).toContain(await statusOf(sender({ key: '' })));
      }
      expect(pushes).toEqual([]);
    });

    test('a secret beyond ASCII works, and its trailing newline is ignored', async () => {
      secret = async () => 'pässwörd-秘密\r\n';
      expect(await statusOf(sender({ key: 'pässwörd-秘密' }))).toBe(202);
    });

    test.each(['<marker>', 'null', '[]', '{"repository":7,"project":{"git_ssh_url":{}}}'])(
      'the signed payload %s is refused and not echoed',
      async (body) => {
        const answer = await post(sender({ body }));
        expect(answer.status).toBe(400);
        expect(JSON.stringify([answer, rejections])).not.toContain(body.slice(0, 8));
        expect(pushes).toEqual([]);
      },
    );
  },
);

describe('senders', () => {
  test("GitHub's published example verifies", async () => {
    secret = async () => "It's a Secret to Everybody";
    const headers = {
      'X-Hub-Signature-256': 'sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17',
    };
    expect(await statusOf(github({ event: 'ping', body: 'Hello, World!', headers }))).toBe(200);
  });

  test.each([
    [
      'a GitHub form',
      github({ body: new URLSearchParams({ payload: hubPayload }).toString(), headers: FORM }),
    ],
    ['JSON that curl labels as a form', generic({ headers: FORM })],
    ['a GitLab tag', gitlab({ event: 'Tag Push Hook' })],
    [
      'a GitLab system hook',
      gitlab({ event: 'System Hook', body: labPayload({ event_name: 'repository_update' }) }),
    ],
    ['a GitLab token beside a signature for someone else', gitlab({ headers: signedGitlab().headers })],
  ])('%s is a push', async (_name, delivery) => {
    expect(await statusOf(delivery)).toBe(202);
    expect(pushes).toEqual([[HTTPS, SSH]]);
  });

  test('a generic sender may name one URL', async () => {
    await post(generic({ body: JSON.stringify({ repository: SSH }) }));
    expect(pushes).toEqual([[SSH]]);
  });

  test.each([
    [github, { event: 'ping' }],
    [gitea, { event: 'issues' }],
    [gitlab, { event: 'Issue Hook' }],
    [gitlab, { event: 'System Hook', body: labPayload({ event_name: 'project_create' }) }],
  ])('other events are verified, then ignored (%#)', async (sender, options) => {
    expect(await statusOf(sender(options))).toBe(200);
    expect(await statusOf(sender({ ...options, key: 'wrong' }))).toBe(401);
    expect(pushes).toEqual([]);
  });

  test.each([
    [401, 'unknown sender', { body: hubPayload, headers: {} }],
    [
      401,
      'X-Hub-Signature-256 is missing',
      { headers: { 'X-GitHub-Event': 'push', 'X-Hub-Signature': 'sha1=00' } },
    ],
    [401, 'X-Gitlab-Token is missing', { headers: { 'X-Gitlab-Event': 'Push Hook' } }],
    [401, 'does not match', { ...github(), body: `${hubPayload} ` }],
    [401, 'does not match', generic({ headers: { 'X-Signature': 'sha256=' } })],
    [405, 'only POST', { ...github(), method: 'PUT' }],
    [415, 'application/json', gitea({ headers: FORM })],
    [400, 'more than 16', generic({ body: JSON.stringify({ repository: [...'abcdefghijklmnopq'] }) })],
    [400, 'longer than 2048', generic({ body: JSON.stringify({ repository: 'x'.repeat(2049) }) })],
  ])('%i names its cause: %s', async (status, cause, delivery) => {
    expect(await post(delivery)).toMatchObject({ status, text: expect.stringContaining(cause) });
    expect([pushes, rejections]).toEqual([[], [expect.stringContaining(cause)]]);
  });

  test('a GitLab signing token covers the body and the time', async () => {
    secret = async () => SIGNING_TOKEN;
    const delivery = signedGitlab();
    expect(await statusOf(delivery)).toBe(202);
    expect(await statusOf({ ...delivery, body: labPayload({ changed: true }) })).toBe(401);
    expect(await statusOf(signedGitlab(Buffer.from('wrong')))).toBe(401);
    vi.advanceTimersByTime(301_000);
    expect(await statusOf(delivery)).toBe(401);
    secret = async () => 'whsec_';
    expect(await statusOf(signedGitlab(Buffer.alloc(0)))).toBe(503);
    expect(pushes).toHaveLength(1);
  });
});

describe('the secret', () => {
  test('a rotation holds from the next request', async () => {
    expect(await statusOf(github())).toBe(202);
    secret = async () => 'next';
    expect([await statusOf(github()), await statusOf(github({ key: 'next' }))]).toEqual([401, 202]);
  });

  test('only the operator learns why it cannot be read', async () => {
    secret = () => Promise.reject(new Error('ENOENT /etc/webhook/token'));
    expect(await post(github())).toMatchObject({ status: 500, text: expect.not.stringContaining('ENOENT') });
    expect(rejections).toEqual(['cannot read the webhook secret: ENOENT /etc/webhook/token']);
  });
});

describe('limits', () => {
  test('junk is throttled, and leaves signed pushes their whole budget, which refills', async () => {
    for (let i = 0; i < 30; i++) expect(await statusOf(github({ key: 'wrong' }))).toBe(401);
    expect(await statusOf(github({ key: 'wrong' }))).toBe(429);
    expect(rejections).toHaveLength(30);
    for (let i = 0; i < 200; i++) expect(await statusOf(github())).toBe(202);
    expect(await post(github())).toMatchObject({ status: 429, headers: { 'retry-after': '1' } });
    vi.advanceTimersByTime(50);
    expect([await statusOf(github()), await statusOf(github())]).toEqual([202, 429]);
    expect(pushes).toHaveLength(201);
  });

  test('a body of the largest size is read whole', async () => {
    expect(await statusOf(github({ body: hubPayload.padStart(10 * MIB - 3) }))).toBe(202);
  });

  test('a body declared too large is refused unread, and its connection is closed', async () => {
    const { request, answer } = open(github({ headers: { 'Content-Length': 10 * MIB + 1 } }));
    request.flushHeaders();
    expect(await answer).toMatchObject({ status: 413, headers: { connection: 'close' } });
  });

  test('a body of undeclared length is cut off at the limit', async () => {
    expect((await (await stall(10 * MIB + 1)).answer).status).toBe(413);
  });

  test('a slow body is given up', async () => {
    const { answer } = await stall();
    vi.advanceTimersByTime(10_000);
    expect((await answer).status).toBe(408);
  });

  test('a sender that hangs up is reported', async () => {
    (await stall()).request.destroy();
    await until(() => rejections.length > 0);
    expect(rejections).toEqual(['the connection closed before the body was complete']);
  });

  test('when memory is short, a large upload gives way and a push gets through', async () => {
    const uploads = [];
    for (let i = 0; i < 4; i++) uploads.push(await stall(9 * MIB));
    expect((await Promise.race(uploads.map(({ answer }) => answer))).status).toBe(503);
    expect(await statusOf(github())).toBe(202);
  });

  test('when uploads are too many, the oldest gives way to a push', async () => {
    const oldest = await stall();
    for (let i = 1; i < 128; i++) await stall();
    expect(rejections).toEqual([]);
    expect(await statusOf(github())).toBe(202);
    expect((await oldest.answer).status).toBe(503);
  });
});

describe('registries', () => {
  const token = sign('registry', SECRET);
  const event = (action, mediaType = 'application/vnd.oci.image.index.v1+json') => ({
    action,
    target: { mediaType, repository: 'shop/web' },
    request: { host: 'r.example.com:5000' },
  });
  const resources = [{ resource_url: 'r.example.com:5000/shop/web:1.0.0' }];
  const WEB = [['oci://r.example.com:5000/shop/web']];

  test.each([
    ['distribution', { events: [event('pull'), event('push'), event('push')] }, WEB],
    ['Azure', event('push'), WEB],
    ['Harbor', { type: 'PUSH_ARTIFACT', event_data: { resources } }, WEB],
    ['Harbor, as a CloudEvent', { type: 'harbor.artifact.pushed', data: { resources } }, WEB],
    ['Quay', { docker_url: 'r.example.com:5000/shop/web', updated_tags: ['1.0.0'] }, WEB],
    ['Docker Hub', { push_data: {}, repository: { repo_name: 'shop/web' } }, [['oci://docker.io/shop/web']]],
    ['a pull, which each poll causes', { events: [event('pull')] }, []],
    ['a layer', { events: [event('push', 'application/octet-stream')] }, []],
    ['a scan', { type: 'SCANNING_COMPLETED', event_data: { resources } }, []],
  ])('reads %s, with the token in the URL or in a header', async (_, payload, expected) => {
    const body = JSON.stringify(payload);
    const status = expected.length > 0 ? 202 : 200;
    expect(await statusOf({ body, path: `/any?token=${token}` })).toBe(status);
    expect(await statusOf({ body, headers: { Authorization: `Bearer ${token}` } })).toBe(status);
    expect(pushes).toEqual([...expected, ...expected]);
  });

  test.each(['', 'wrong', encodeURIComponent(SECRET)])('refuses the token "%s"', async (wrong) => {
    expect(await statusOf({ body: JSON.stringify(event('push')), path: `/?token=${wrong}` })).toBe(401);
    expect(pushes).toEqual([]);
  });

  test.each(['package', 'registry_package'])("reads GitHub's event %s", async (name) => {
    const published = { package_type: 'CONTAINER', package_version: { package_url: 'ghcr.io/shop/web:' } };
    await post(github({ event: name, body: JSON.stringify({ [name]: published }) }));
    expect(pushes).toEqual([['oci://ghcr.io/shop/web']]);
  });
});
