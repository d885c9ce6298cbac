// Each receiver's format and its retries, against mocks on loopback.
import { createHmac, generateKeyPairSync, verify } from 'node:crypto';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { discordBody, slackBody, teamsBody } from '../../internal/notify/chat-formats.ts';
import { sendMessage } from '../../internal/notify/chat.ts';
import { sendCommitStatus } from '../../internal/notify/commit-status.ts';
import { Outbox } from '../../internal/notify/outbox.ts';
import { repositoryAt, repositoryIfAt } from '../../internal/notify/repository.ts';
import { asDeliveryError, DeliveryError } from '../../internal/notify/request.ts';
import { statusRequest } from '../../internal/notify/status-requests.ts';
import { refNameOf } from '../../internal/sources/git/references.ts';
import { allowList } from '../../internal/sources/allowed.ts';
import { AppTokens, gitHubApi } from '../../internal/sources/http/github-app.ts';
import { certificateChain, startHttpProxy, startTlsFront } from '../support/network.ts';
import { startReceiver } from '../support/receivers.ts';

const { signal } = new AbortController();
const SHA = 'a'.repeat(40);
const messageWith = (value: string, count = 1) => ({
  title: 'Failed: shop/web',
  tone: 'bad',
  facts: Array.from({ length: count }, () => ({ name: 'Commit', value })),
  commands: ['gittrack status web -n shop'],
  payload: { event: 'Failure' },
});
const send = (type, access, allows?) =>
  sendMessage(type, messageWith('abc'), 'id-1', { access, allows, signal });
const failureOf = (sending: Promise<unknown>) => sending.then(() => undefined, asDeliveryError);

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

describe("a commit's subject stays text", () => {
  test('in Slack', () => {
    const { blocks } = slackBody(messageWith('<!channel> <@U1> <https://example.com|a> & *b*'));
    expect(blocks[1].text).toEqual({
      type: 'plain_text',
      emoji: false,
      text: 'Commit: &lt;!channel&gt; &lt;@U1&gt; &lt;https://example.com|a&gt; &amp; *b*',
    });
  });

  test('in Teams', () => {
    const [{ content }] = teamsBody(
      messageWith('[a](https://example.com) {{{DATE(2020-01-01T00:00:00Z)}}'),
    ).attachments;
    expect(content.body.map(({ type }) => type)).toEqual(Array(3).fill('RichTextBlock'));
    expect(content.body[1].inlines[1]).toEqual({
      type: 'TextRun',
      text: '[a](https://example.com) { { {DATE(2020-01-01T00:00:00Z)}}',
    });
  });

  test('in Discord', () => {
    const body = discordBody(messageWith('- @everyone <@&1> [a](https://example.com) \\*b* `c` ||d||'));
    expect(body.allowed_mentions).toEqual({ parse: [] });
    expect(body.embeds[0].fields[0].value).toBe(
      '\\- \\@everyone \\<\\@&1\\> \\[a\\](https\\://example.com) \\\\\\*b\\* \\`c\\` \\|\\|d\\|\\|',
    );
  });
});

test('the largest message fits each chat', () => {
  const largest = (character) => ({
    ...messageWith(character.repeat(600), 8),
    title: 't'.repeat(420),
    commands: ['c'.repeat(1000)],
  });
  const [header, ...sections] = slackBody(largest('&')).blocks.map(({ text }) => text.text);
  expect(header.length).toBeLessThanOrEqual(150);
  expect(sections.filter((text) => text.length > 3000 || /&(?!amp;)/.test(text))).toEqual([]);
  const [{ title, fields }] = discordBody(largest('*')).embeds;
  expect(title.length).toBeLessThanOrEqual(256);
  expect(fields.filter(({ value }) => value.length > 1024)).toEqual([]);
  expect([title, ...fields.flatMap(Object.values)].join('').length).toBeLessThanOrEqual(6000);
  expect(Buffer.byteLength(JSON.stringify(teamsBody(largest('設'))))).toBeLessThan(28_000);
});

describe('a message', () => {
  test.for([
    ['Slack', '/hook?sig=1', 'blocks'],
    ['Teams', '/hook?sig=1', 'attachments'],
    ['Discord', '/hook?sig=1&wait=true', 'embeds'],
  ])('is posted to %s', async ([type, url, field]) => {
    const chat = await startReceiver();
    await send(type, { url: `${chat.url}/hook?sig=1` });
    expect(chat.requests).toMatchObject([
      {
        method: 'POST',
        url,
        headers: { 'content-type': 'application/json' },
        body: { [field]: expect.any(Array) },
      },
    ]);
  });

  test.for([
    ['plain', 'plain'],
    [`whsec_${btoa('decoded')}`, 'decoded'],
  ])('to a webhook is signed with the token %s', async ([token, key]) => {
    const hook = await startReceiver();
    await send('Webhook', { url: hook.url, token });
    const [{ headers, text }] = hook.requests;
    const signed = `id-1.${headers['webhook-timestamp']}.{"event":"Failure"}`;
    expect([headers['webhook-id'], text]).toEqual(['id-1', '{"event":"Failure"}']);
    expect(headers['webhook-signature']).toBe(
      `v1,${createHmac('sha256', key).update(signed).digest('base64')}`,
    );
  });

  test("goes through the proxy, and trusts the Secret's CA", async () => {
    const [chat, proxy, { root, leaf }] = [await startReceiver(), await startHttpProxy(), certificateChain()];
    const url = await startTlsFront(leaf, chat.url);
    for (const [name, value] of Object.entries({ https_proxy: proxy.url, no_proxy: '', NO_PROXY: '' }))
      vi.stubEnv(name, value);
    expect((await failureOf(send('Slack', { url }))).message).toMatch('not trusted');
    await send('Slack', { url, caCertificate: root });
    expect([proxy.seen.length, chat.requests.length]).toEqual([2, 1]);
  });

  test('goes neither past the allow-list nor after a redirect', async () => {
    const other = await startReceiver();
    const chat = await startReceiver(() => ({ status: 307, headers: { location: other.url } }));
    const allows = allowList([`${chat.url}/services/**`]);
    for (const url of [`${other.url}/services/a`, `${chat.url}/services/../a`, `${chat.url}/services/..%2Fa`])
      await expect(send('Slack', { url }, allows)).rejects.toThrow('--allowed-notify-urls does not allow');
    expect((await failureOf(send('Slack', { url: `${chat.url}/services/a` }, allows))).message).toMatch(
      'not followed',
    );
    expect([chat.requests.length, other.requests.length]).toEqual([1, 0]);
  });

  test.for([
    [{}, 'has no url'],
    [{ url: 'hidden' }, 'must start with https://'],
    [{ url: 'MOCK/hidden' }, 'has no token'],
    [{ url: 'MOCK/hidden', token: 'hidden\nword' }, 'one word'],
  ])('with the Secret %j fails for good, and quotes none of it', async ([access, expected]) => {
    const url = access.url?.replace('MOCK', (await startReceiver()).url);
    const { message, retry } = await failureOf(send('Webhook', { ...access, url }));
    expect([message, retry]).toEqual([expect.stringContaining(expected), undefined]);
    expect(message).not.toContain('hidden');
  });

  const inAMinute = () => Math.ceil(Date.now() / 1000) + 60;
  test.for([
    [400, () => ({}), undefined],
    [403, () => ({}), undefined],
    [500, () => ({}), {}],
    [429, () => ({ 'retry-after': '7' }), { afterMs: 7000 }],
    [
      503,
      () => ({ 'retry-after': new Date(inAMinute() * 1000).toUTCString() }),
      { afterMs: expect.closeTo(60_000, -5) },
    ],
    [
      403,
      () => ({ 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': inAMinute() }),
      { afterMs: expect.closeTo(60_000, -5) },
    ],
  ])('that gets HTTP %d is retried as the receiver asks: %$', async ([status, headers, retry]) => {
    const chat = await startReceiver(({ url }) => ({ status, headers: headers(), body: { url } }));
    const error = await failureOf(send('Slack', { url: `${chat.url}/hidden` }));
    expect(error.retry).toEqual(retry);
    expect(error.message).not.toContain('hidden');
  });
});

describe('a commit status', () => {
  const status = {
    sha: SHA,
    context: 'gittrack/shop/web',
    state: 'failure',
    description: `🎉${'x'.repeat(200)}`,
  };
  const post = (type, access, path = 'org/app', options = {}) =>
    sendCommitStatus(type, repositoryAt(type, `git@git.example.com:${path}.git`, access), status, {
      access,
      signal,
      appTokens: new AppTokens(),
      ...options,
    });
  const description = `\ufffd${'x'.repeat(138)}…`;
  const { context } = status;

  test.for([
    ['GitHub', 'org/app', '/api/v3/repos/org/app', 'Bearer t', { state: 'failure', context }],
    ['GitLab', 'a/b/c', '/api/v4/projects/a%2Fb%2Fc', 'Bearer t', { state: 'failed', name: context }],
    ['Gitea', 'org/app', '/api/v1/repos/org/app', 'token t', { state: 'failure', context }],
  ])('is posted to %s', async ([type, path, route, authorization, body]) => {
    const host = await startReceiver();
    await post(type, { url: host.url, token: 't' }, path);
    expect(host.requests).toMatchObject([
      { url: `${route}/statuses/${SHA}`, headers: { authorization }, body: { ...body, description } },
    ]);
  });

  test('that GitLab has already is no failure', async () => {
    const body = { message: 'Cannot transition status via :run from :running' };
    await post('GitLab', { url: (await startReceiver(() => ({ status: 400, body }))).url, token: 't' });
  });

  test("that waits leaves GitLab's pipeline of that branch finished, also after it ran", async () => {
    // GitLab's rules for a job: only one that runs is updated, and that one cannot be skipped.
    let [job, hasSkipped] = ['none', true];
    const host = await startReceiver(({ body: { state } }) => {
      if (state === 'skipped' && !hasSkipped)
        return { status: 400, body: { error: 'state does not have a valid value' } };
      if (job === 'running' && state === 'skipped')
        return { status: 400, body: { message: 'Cannot transition status via :skip' } };
      job = state;
    });
    const access = { url: host.url, token: 't' };
    const jobAfter = async (state) => {
      const repository = repositoryAt('GitLab', `${host.url}/a/b`, access);
      await sendCommitStatus('GitLab', repository, { ...status, state, ref: 'main' }, { access, signal });
      return job;
    };
    expect([await jobAfter('waiting'), await jobAfter('running'), await jobAfter('waiting')]).toEqual([
      'skipped',
      'running',
      'skipped',
    ]);
    [job, hasSkipped] = ['none', false];
    expect(await jobAfter('waiting')).toBe('none');
    expect(new Set(host.requests.map(({ body }) => body.ref))).toEqual(new Set(['main']));
  });

  test.for([
    ['main', 'main'],
    ['release/1', 'release/1'],
    ['origin/main', 'main'],
    ['refs/heads/main', 'main'],
    ['tags/v1', 'v1'],
    ['HEAD', undefined],
    ['origin', undefined],
    ['semver:1.x', undefined],
    ['refs/merge-requests/1/head', undefined],
    [SHA, undefined],
  ])('for the reference %s has the ref %s', ([reference, ref]) => expect(refNameOf(reference)).toBe(ref));

  test('is posted to Bitbucket Data Center', async () => {
    const host = await startReceiver();
    await post('Bitbucket', { url: `${host.url}/bitbucket`, token: 't' });
    const commit = `projects/org/repos/app/commits/${SHA}`;
    expect(host.requests).toMatchObject([
      {
        url: `/bitbucket/rest/api/latest/${commit}/builds`,
        headers: { authorization: 'Bearer t' },
        body: {
          state: 'FAILED',
          key: expect.stringMatching(/^\w{1,40}$/),
          name: context,
          url: `${host.url}/bitbucket/${commit}`,
        },
      },
    ]);
  });

  test('for Bitbucket Cloud goes to its API, whose word for an abandoned commit is its own', () => {
    const requestFor = (url) =>
      statusRequest(
        'Bitbucket',
        repositoryAt('Bitbucket', url, {}),
        { ...status, state: 'abandoned' },
        'ada@example.com:t',
      );
    const { url, ...request } = requestFor('git@bitbucket.org:org/app.git');
    expect(url.href).toBe(`https://api.bitbucket.org/2.0/repositories/org/app/commit/${SHA}/statuses/build`);
    expect(request).toMatchObject({
      headers: { authorization: `Basic ${btoa('ada@example.com:t')}` },
      body: { state: 'STOPPED', url: `https://bitbucket.org/org/app/commits/${SHA}` },
    });
    expect(requestFor('https://git.example.com/scm/org/app.git').body.state).toBe('CANCELLED');
  });

  test('is posted to Azure DevOps, whose sign-in page is no success', async () => {
    let reply = {};
    const host = await startReceiver(() => reply);
    const postThere = () =>
      post('AzureDevOps', { url: `${host.url}/tfs`, token: 't' }, 'tfs/Main/My Shop/_git/app');
    await postThere();
    expect(host.requests).toMatchObject([
      {
        url: `/tfs/Main/My%20Shop/_apis/git/repositories/app/commits/${SHA}/statuses?api-version=6.0`,
        headers: { authorization: `Basic ${btoa(':t')}` },
        body: { state: 'failed', context: { name: context }, description },
      },
    ]);
    reply = { status: 203, body: '<html>' };
    await expect(postThere()).rejects.toThrow('check that the token is valid');
  });

  test('passes the allow-list', async () => {
    const host = await startReceiver();
    const [access, allows] = [{ url: host.url, token: 't' }, allowList([`${host.url}/org/*`])];
    await post('Gitea', access, 'org/app', { allows });
    await expect(post('Gitea', access, 'other/app', { allows })).rejects.toThrow('does not allow');
    expect(host.requests).toHaveLength(1);
  });

  test('of a GitHub App uses a token for that repository alone, until it is refused', async () => {
    const { privateKey, publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    let [issued, revoked] = [0, 0];
    const host = await startReceiver(({ url, headers }) => {
      if (url.endsWith('/installation')) return { body: { id: 7 } };
      if (url.endsWith('/access_tokens')) return { status: 201, body: { token: `ghs_${++issued}` } };
      return { status: headers.authorization === `Bearer ghs_${revoked}` ? 401 : 201 };
    });
    const app = { appId: '42', privateKey: privateKey.export({ type: 'pkcs1', format: 'pem' }) };
    const appTokens = new AppTokens();
    const postAsApp = () => failureOf(post('GitHub', { url: host.url, app }, 'org/app', { appTokens }));
    expect([await postAsApp(), await postAsApp(), issued]).toEqual([undefined, undefined, 1]);

    const [lookUp, trade] = host.requests;
    expect([lookUp.url, trade.url]).toEqual([
      '/api/v3/repos/org/app/installation',
      '/api/v3/app/installations/7/access_tokens',
    ]);
    expect(trade.body).toEqual({ repositories: ['app'], permissions: { statuses: 'write' } });
    const [header, claims, signature] = trade.headers.authorization.replace('Bearer ', '').split('.');
    expect(
      verify('sha256', Buffer.from(`${header}.${claims}`), publicKey, Buffer.from(signature, 'base64url')),
    ).toBe(true);
    const { iss, iat, exp } = JSON.parse(Buffer.from(claims, 'base64url').toString());
    expect([iss, exp - iat, iat < Date.now() / 1000]).toEqual(['42', 600, true]);

    revoked = 1;
    expect((await postAsApp()).retry).toEqual({});
    expect([await postAsApp(), issued]).toEqual([undefined, 2]);
  });

  test.each([
    { id: '7', token: 'ghs_1' },
    { id: 7.5, token: 'ghs_1' },
    { id: 7, token: 1 },
    { id: 7, token: 'two words' },
  ])('of a GitHub App refuses the answer %j', async (body) => {
    const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 1024 });
    const host = await startReceiver(() => ({ body }));
    const app = { appId: '42', privateKey: privateKey.export({ type: 'pkcs1', format: 'pem' }) };
    await expect(post('GitHub', { url: host.url, app }, 'org/app')).rejects.toThrow(
      "does not answer as GitHub's does",
    );
  });
});

describe("a commit status's repository", () => {
  const shown = (found) => found && found.server.href + found.path.join('/');

  test.for([
    ['GitHub', undefined, 'git@github.com:org/app.git', 'https://github.com/org/app'],
    [
      'GitHub',
      'https://api.github.com',
      'ssh://git@ssh.github.com:443/org/app',
      'https://github.com/org/app',
    ],
    ['GitLab', undefined, 'https://user:pw@gitlab.com/a/b/c.git/', 'https://gitlab.com/a/b/c'],
    [
      'Gitea',
      'https://example.com/git/api/v1/',
      'https://example.com/git/org/app',
      'https://example.com/git/org/app',
    ],
    [
      'Gitea',
      'https://example.com/git',
      'ssh://git@example.com:2222/org/app',
      'https://example.com/git/org/app',
    ],
    [
      'Bitbucket',
      undefined,
      'ssh://git@altssh.bitbucket.org:443/org/app.git',
      'https://bitbucket.org/org/app',
    ],
    [
      'Bitbucket',
      'https://example.com/bb',
      'https://example.com/bb/scm/~ada/app.git',
      'https://example.com/bb/~ada/app',
    ],
    ['Bitbucket', undefined, 'https://example.com/scm/org/app.git', undefined],
    ...[
      'https://org@dev.azure.com/org/My%20App/_git/My%20App',
      'https://dev.azure.com/org/_git/My%20App',
      'git@ssh.dev.azure.com:v3/org/My%20App/My%20App',
      'org@vs-ssh.visualstudio.com:v3/org/My App/My App',
      'https://org.visualstudio.com/DefaultCollection/My%20App/_git/My%20App',
    ].map((url) => [
      'AzureDevOps',
      'https://dev.azure.com/org',
      url,
      'https://dev.azure.com/org/My%20App/_git/My%20App',
    ]),
    ['AzureDevOps', 'https://org.visualstudio.com', 'git@ssh.dev.azure.com:v3/other/a/b', undefined],
    ['AzureDevOps', undefined, 'https://example.com/org/a/_git/b', undefined],
    ['GitHub', undefined, 'https://git.example.com/org/app', undefined],
    ['GitHub', undefined, 'https://github.com@git.example.com/org/app', undefined],
    ['Gitea', 'https://example.com', 'https://example.com:8443/org/app', undefined],
    ['Gitea', 'https://example.com', 'git@ssh.example.com:org/app', undefined],
    ['Gitea', 'https://example.com/git', 'https://example.com/other/org/app', undefined],
  ])('for a shared %s Secret with the url %s, of %s, is %s', ([type, url, repository, expected]) =>
    expect(shown(repositoryIfAt(type, repository, { url }))).toBe(expected),
  );

  test.for(['org/app/../../other/app', 'org/..', 'org/app%2F..%2Fother', 'org/app?', 'org/app#', '42'])(
    'is not %s, which a server could take for another',
    (path) => expect(() => repositoryIfAt('GitLab', `git@gitlab.com:${path}`, {})).toThrow('not of the form'),
  );

  test.for([
    'org/a/..',
    'org/../b',
    'org/a/b%2F..',
    'org/a/b%3F',
    'org/a/%252e%252e',
    'org/_apis/b',
    'org/a/b/c',
  ])('is not %s on Azure DevOps', (path) =>
    expect(() => repositoryIfAt('AzureDevOps', `git@ssh.dev.azure.com:v3/${path}`, {})).toThrow(
      'not of the form',
    ),
  );

  test("for a track's own Secret with no url is on the track's server", () =>
    expect(shown(repositoryAt('Gitea', 'http://git.example.com:3000/org/app.git', {}))).toBe(
      'http://git.example.com:3000/org/app',
    ));

  test.for([
    ['https://github.com', 'https://api.github.com/'],
    ['https://acme.ghe.com', 'https://api.acme.ghe.com/'],
    ['https://git.example.com', 'https://git.example.com/api/v3/'],
  ])('on the GitHub at %s has its API at %s', ([server, api]) =>
    expect(gitHubApi(new URL(server)).href).toBe(api),
  );
});

describe('an outbox', () => {
  /** `log` has `name@second` for each attempt, and `outcomes` each delivery's last. */
  function setUp() {
    vi.useFakeTimers({ now: 0 });
    vi.spyOn(Math, 'random').mockReturnValue(0);
    const [outbox, log, outcomes] = [new Outbox(() => undefined), [], {}];
    function add(name, errors = [], fields = {}) {
      const send = async (signal) => {
        log.push(`${name}@${Date.now() / 1000}`);
        const error = errors.shift();
        if (error === 'hang') await new Promise((_, reject) => signal.addEventListener('abort', reject));
        if (error) throw error;
        return 'sent';
      };
      outbox.add({
        subject: name,
        replaces: false,
        send,
        report: (outcome) => (outcomes[name] = outcome),
        ...fields,
      });
    }
    return { outbox, log, outcomes, add };
  }
  const down = (afterMs?) => new DeliveryError('down', { afterMs });

  test('gives up after six attempts, and holds up only the same subject', async () => {
    const { log, outcomes, add } = setUp();
    add('a', Array(9).fill(down()));
    add('later', [], { subject: 'a' });
    add('b', [new DeliveryError('refused')]);
    await vi.runAllTimersAsync();
    expect(log).toEqual(['a@0', 'b@0', 'a@1', 'a@5', 'a@21', 'a@85', 'a@341', 'later@341']);
    expect(outcomes).toMatchObject({
      a: { result: 'failed', attempts: 6 },
      b: { result: 'failed' },
      later: { result: 'sent' },
    });
  });

  test('sends nothing at all before Retry-After, and does not wait for more than an hour', async () => {
    const { log, outcomes, add } = setUp();
    add('a', [down(30_000)]);
    add('b');
    await vi.runAllTimersAsync();
    add('c', [down(7_200_000)]);
    await vi.runAllTimersAsync();
    expect(log).toEqual(['a@0', 'b@30', 'a@30', 'c@30']);
    expect(outcomes.c.result).toBe('failed');
  });

  test('ends an attempt that gets no answer', async () => {
    const { log, add } = setUp();
    add('a', ['hang']);
    await vi.runAllTimersAsync();
    expect(log).toEqual(['a@0', 'a@11']);
  });

  test('does not retry a status after its successor', async () => {
    const { log, add } = setUp();
    add('pending', ['hang'], { subject: 'commit', replaces: true });
    await vi.advanceTimersByTimeAsync(1);
    add('success', [], { subject: 'commit', replaces: true });
    await vi.runAllTimersAsync();
    expect(log).toEqual(['pending@0', 'success@10']);
  });

  test('holds at most 1,000', async () => {
    const { log, outcomes, add } = setUp();
    for (let index = 0; index <= 1000; index++) add(`n${index}`);
    await vi.runAllTimersAsync();
    expect([log.length, outcomes.n0.result]).toEqual([1000, 'failed']);
  });

  test('tries what waits once more when it closes', async () => {
    const { outbox, log, add } = setUp();
    add('a', [down(), down()]);
    await vi.advanceTimersByTimeAsync(0);
    await outbox.close();
    expect(log).toEqual(['a@0', 'a@0']);
  });
});
