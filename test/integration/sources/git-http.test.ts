import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import http from 'node:http';
import { type AddressInfo, connect, type Socket } from 'node:net';
import path from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { eventually } from '../../../hack/eventually.ts';
import { type Exchange, type GitServer, type Repository, startGitServer } from '../../../hack/git-server.ts';
import { certificateChain, startHttpProxy, startSocksProxy, startTlsFront } from '../../support/network.ts';
import { configMap, EVERYTHING, start, testFolder, useSources } from '../../support/sources.ts';

const CANARY = 'canary-from-the-server';
const LOGIN = 'team:p@ss:wörd';
const shared = useSources();
let server: GitServer, secure: GitServer;
let open: Repository, closed: Repository, tls: Repository;

beforeAll(async () => {
  [server, secure] = await Promise.all([startGitServer(), startGitServer({ tls: true })]);
  open = await server.createRepository('team/open');
  closed = await server.createRepository('closed', { auth: LOGIN });
  tls = await secure.createRepository('app');
  // So that a fetch is two requests.
  open.filters = closed.filters = tls.filters = false;
  const files = { 'a.yaml': configMap('a'), 'ballast.bin': randomBytes(2000) };
  await Promise.all([open, closed, tls].map((repository) => repository.commit(files)));
});
afterAll(() => Promise.all([server.stop(), secure.stop()]));
afterEach(() => {
  vi.unstubAllEnvs();
  for (const each of [server, secure]) Object.assign(each, { intercept: undefined, requests: [] });
});

const withLogin = (url: string, userPassword = LOGIN) =>
  ({ url, credentials: { type: 'HTTPBasicAuth', userPassword } }) as const;

/** Redirects the discovery of /moved.git. */
function redirect(from: GitServer, to: string) {
  from.intercept = ({ request, response, serve }) =>
    request.repository === 'moved'
      ? response.writeHead(301, { location: `${to}/info/refs?service=git-upload-pack` }).end()
      : serve();
  return `${from.url}/moved.git`;
}

describe('credentials', () => {
  test.for([LOGIN, `${LOGIN}\n`, `${LOGIN}\r\n`, `\ufeff${LOGIN}`])('%j works', async (saved) => {
    const { values } = shared;
    expect(await values(withLogin(closed.url, saved))).toEqual({ a: 'one' });
  });

  test('missing, wrong and malformed ones each have their own message, which does not show them', async () => {
    const { failure } = shared;
    const prefix = `cannot fetch ${closed.url}: `;
    expect(await failure(closed)).toContain('asks for credentials (HTTP 401)');
    expect(await failure(withLogin(closed.url, 'team:wrong'))).toBe(
      `${prefix}the server rejected the credentials (HTTP 401); check that the password or token is valid and may read the repository`,
    );
    expect(await failure(withLogin(closed.url, 'token'))).toBe(
      `${prefix}the HTTPBasicAuth credentials must be one line of the form user:password`,
    );
    expect(await failure({ url: closed.url, credentials: { type: 'SSH', privateKey: LOGIN } })).toContain(
      'set deployKey.type to HTTPBasicAuth',
    );
  });

  test('those in the URL work, and are never shown', async () => {
    const { values, failure } = shared;
    const remote = { url: closed.url.replace('//', `//team:${encodeURIComponent('p@ss:wörd')}@`) };
    expect(await values(remote)).toEqual({ a: 'one' });
    expect(await failure(remote, 'absent')).toContain(`cannot fetch ${closed.url}: no such reference`);
  });
});

describe('URLs', () => {
  test('.git is optional where the server insists on it, at no cost to later polls', async () => {
    const { values, fetch, failure } = shared;
    server.intercept = ({ request, response, serve }) =>
      request.url.includes('.git/') ? serve() : response.writeHead(404).end();
    const remote = { url: `${server.url}/team/open/` };
    expect(await values(remote)).toEqual({ a: 'one' });
    server.requests = [];
    await fetch(remote);
    expect(server.requests).toHaveLength(1);
    expect(await failure({ url: `${server.url}/absent` })).toContain('no such repository');
  });

  test('local paths are refused', async () => {
    const { failure } = shared;
    for (const url of [open.bareDir, `file://${open.bareDir}`, `FILE:${open.bareDir}`]) {
      expect(await failure({ url })).toContain('local paths and file:// URLs are not allowed');
    }
  });

  test('a URL that is not allowed is never contacted, not even through a redirect', async () => {
    const { values, failure } = await start({
      allowedRepositories: [`${server.url}/team/*`, `${server.url}/moved`],
    });
    expect(await values(open)).toEqual({ a: 'one' });
    for (const url of [
      closed.url,
      `${server.url}/team/../closed.git`,
      `${server.url}/team/..%2Fclosed.git`,
    ]) {
      expect(await failure({ url })).toContain('--allowed-repositories does not allow this URL');
    }
    expect(await failure({ url: redirect(server, closed.url) })).toContain(
      'redirects to a URL that --allowed',
    );
    expect(server.requests.filter(({ url }) => url.includes('closed'))).toEqual([]);
  });
});

describe('redirects', () => {
  test('within one origin they keep the credentials', async () => {
    const { values } = shared;
    expect(await values(withLogin(redirect(server, '/closed.git')))).toEqual({ a: 'one' });
  });

  test('to another origin they never carry the credentials', async () => {
    const { values, failure } = shared;
    const remote = { ...withLogin(redirect(server, tls.url)), caCertificate: secure.ca };
    expect(await values(remote)).toEqual({ a: 'one' });
    secure.intercept = ({ response }) => response.writeHead(401).end();
    expect(await failure(remote)).toContain('another origin, which asks for credentials');
    expect(secure.requests.map(({ headers }) => headers.authorization)).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
  });

  test('from HTTPS to HTTP, and in a circle, they are refused', async () => {
    const { failure } = shared;
    expect(await failure({ url: redirect(secure, open.url), caCertificate: secure.ca })).toContain(
      'HTTPS to HTTP',
    );
    expect(server.requests).toEqual([]);
    expect(await failure({ url: redirect(server, '/moved.git') })).toContain('more than 5 times');
  });
});

test("a private CA is trusted for its own remote only, and TLS's failures are explained", async () => {
  const { values, failure } = shared;
  const caCertificate = secure.ca?.replaceAll('\n', '\r\n').trim();
  expect(await values({ url: tls.url, caCertificate })).toEqual({ a: 'one' });
  expect(await failure(tls)).toMatch(/is not trusted .* ca\.crt/);
  expect(await failure({ url: tls.url, caCertificate: 'nonsense' })).toContain('not a PEM certificate');
  expect(await failure({ url: open.url.replace('http', 'https') })).toContain('TLS handshake');
});

function certificateFile(pem: string) {
  const file = path.join(testFolder(), 'own.crt');
  writeFileSync(file, pem);
  return file;
}

test('any certificate of the chain may be ca.crt, but not that of another chain', async () => {
  const { root, intermediate, leaf } = certificateChain();
  const url = await startTlsFront(leaf, open.url);
  const { values, failure } = shared;
  for (const caCertificate of [root, intermediate, leaf.cert.replace(intermediate, '')])
    expect(await values({ url, caCertificate })).toEqual({ a: 'one' });
  expect(await failure({ url, caCertificate: certificateChain().intermediate })).toContain('is not trusted');
});

test.for(['SSL_CERT_FILE', 'SSL_CERT_DIR', 'NODE_EXTRA_CA_CERTS'])(
  'a CA in %s is trusted where there is no ca.crt',
  async (variable) => {
    const { intermediate, leaf } = certificateChain();
    const url = await startTlsFront(leaf, open.url);
    const file = certificateFile(intermediate);
    vi.stubEnv(variable, variable.endsWith('DIR') ? path.dirname(file) : file);
    const { values, failure } = await start();
    expect(await values({ url })).toEqual({ a: 'one' });
    expect(await failure({ url, caCertificate: secure.ca })).toContain('is not trusted');
  },
);

describe('proxies', () => {
  async function startProxy() {
    const seen: string[] = [];
    const sockets = new Set<Socket>();
    const admits = ({ method, headers }: http.IncomingMessage) =>
      seen.push(method ?? '') && headers['proxy-authorization'] === `Basic ${btoa('me:p@ss')}`;
    const proxy = http.createServer((request, response) => {
      if (!admits(request) || !request.url?.startsWith(`${server.url}/`))
        return response.writeHead(407).end();
      const { method, headers } = request;
      const forward = http.request(request.url, { method, headers }, (reply) =>
        reply.pipe(response.writeHead(reply.statusCode ?? 502, reply.headers)),
      );
      request.pipe(forward);
    });
    proxy.on('connect', (request, socket: Socket) => {
      sockets.add(socket.on('error', () => undefined).on('end', () => sockets.delete(socket)));
      if (request.headers['proxy-authorization'] === `Basic ${btoa('hang:')}`) return socket.resume();
      if (!admits(request)) return socket.end(`HTTP/1.1 403 ${CANARY}\r\n\r\n`);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      const upstream = connect(Number(new URL(secure.url).port), '127.0.0.1').on('error', () => undefined);
      socket.pipe(upstream).pipe(socket);
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void proxy.close());
    const url = (login = 'me:p%40ss') => `http://${login}@127.0.0.1:${(proxy.address() as AddressInfo).port}`;
    return { seen, sockets, url };
  }

  function startWith(variables: Record<string, string>) {
    for (const name of ['HTTP_PROXY', 'HTTPS_PROXY', 'NO_PROXY', 'ALL_PROXY']) {
      vi.stubEnv(name.toLowerCase(), undefined);
      vi.stubEnv(name, variables[name]);
    }
    return start();
  }

  test('HTTPS_PROXY and HTTP_PROXY are used, except for hosts in NO_PROXY', async () => {
    const proxy = await startProxy();
    const variables = { HTTPS_PROXY: proxy.url(), HTTP_PROXY: proxy.url() };
    for (const NO_PROXY of ['.example.com', '.example.com,127.0.0.1']) {
      const { values } = await startWith({ ...variables, NO_PROXY });
      expect(await values({ url: tls.url, caCertificate: secure.ca })).toEqual({ a: 'one' });
      expect(await values(withLogin(closed.url))).toEqual({ a: 'one' });
      expect(proxy.seen).toEqual(['CONNECT', 'CONNECT', 'GET', 'POST']);
    }
  });

  test("an HTTPS proxy is checked against the system's store, and never against a track's ca.crt", async () => {
    const { intermediate, leaf } = certificateChain();
    const { url, seen } = await startHttpProxy({ certificate: leaf });
    const remote = { url: tls.url, caCertificate: secure.ca + intermediate };
    const { failure } = await startWith({ ALL_PROXY: url });
    for (const each of [remote, open])
      expect(await failure(each)).toMatch(/certificate of the proxy is not trusted .* SSL_CERT_FILE/);
    vi.stubEnv('SSL_CERT_FILE', certificateFile(intermediate));
    const { values } = await startWith({ ALL_PROXY: url });
    for (const each of [remote, open]) expect(await values(each)).toEqual({ a: 'one' });
    expect(seen).toHaveLength(4);
  });

  test('a SOCKS5 proxy is used, and resolves the name', async () => {
    const { url, seen } = await startSocksProxy();
    const { values } = await startWith({ ALL_PROXY: url });
    const remote = { url: tls.url.replace('127.0.0.1', 'localhost'), caCertificate: secure.ca };
    for (const each of [remote, open]) expect(await values(each)).toEqual({ a: 'one' });
    expect(seen).toEqual(['name', 'name', 'address', 'address']);
  });

  test("a proxy's refusal is not blamed on the Git server", async () => {
    const proxy = await startProxy();
    const { failure } = await startWith({ HTTPS_PROXY: proxy.url('me:no'), HTTP_PROXY: proxy.url('me:no') });
    expect(await failure(tls)).toContain('the proxy refused the connection (HTTP 403)');
    expect(await failure(open)).toContain('the proxy refused the connection (HTTP 407)');
  });

  test('an abort closes the connection to a proxy that hangs', async () => {
    const proxy = await startProxy();
    const { failure } = await startWith({ HTTPS_PROXY: proxy.url('hang') });
    const controller = new AbortController();
    const failed = failure(tls, 'main', controller.signal);
    await eventually(() => proxy.sockets.size === 1);
    controller.abort();
    await failed;
    await eventually(() => proxy.sockets.size === 0, { timeout: 20_000 });
  });
});

describe('bad replies', () => {
  const answer =
    (status: number, headers: object, body = CANARY) =>
    ({ response }: Exchange) =>
      response.writeHead(status, CANARY, { ...headers }).end(body);
  const altered =
    (change: (body: Buffer) => Buffer, cut = false) =>
    ({ serve }: Exchange) =>
      serve(async function* (body) {
        const chunks = [];
        for await (const chunk of body) chunks.push(chunk);
        yield change(Buffer.concat(chunks));
        if (cut) throw new Error('cut');
      });
  const git = (kind: string) => ({ 'content-type': `application/x-git-upload-pack-${kind}` });
  const packet = (text: string) => (text.length + 4).toString(16).padStart(4, '0') + text;

  const cases: [string, string, (exchange: Exchange) => unknown, string][] = [
    ['a login page', 'GET', answer(200, { 'content-type': 'text/html' }), 'login page'],
    ['a redirect to a login page', 'GET', answer(302, { location: `/${CANARY}` }), 'login page'],
    ['a plain file server', 'GET', answer(200, { 'content-type': 'text/plain' }), 'smart HTTP'],
    ['a server error', 'GET', answer(502, {}), 'answered HTTP 502'],
    ['a rate limit', 'GET', answer(429, {}), 'poll less often'],
    ['garbage for a listing', 'GET', answer(200, git('advertisement')), 'corrupt'],
    [
      'an error for a listing',
      'GET',
      answer(200, git('advertisement'), packet(`ERR ${CANARY}`)),
      'refused to list',
    ],
    ['a listing without its end', 'GET', altered((body) => body.subarray(0, -4)), 'cut off'],
    ['an error for a pack', 'POST', answer(200, git('result'), packet(`ERR ${CANARY}`)), 'refused to send'],
    [
      'an error within a pack',
      'POST',
      answer(200, git('result'), packet(`\x03${CANARY}`)),
      'failed while it packed',
    ],
    ['a short pack', 'POST', altered((body) => body.subarray(0, 1000)), 'cut off'],
    ['a reset within a pack', 'POST', altered((body) => body.subarray(0, 1000), true), 'cut off'],
    ['a changed pack', 'POST', altered((body) => body.fill(0, 1000, 1010)), 'corrupt'],
  ];

  test('each has its own message, is never quoted, and spoils no later fetch', async () => {
    const { sources, failure, values } = shared;
    for (const [name, method, reply, expected] of cases) {
      server.intercept = (exchange) =>
        exchange.request.method === method ? reply(exchange) : exchange.serve();
      const message = await failure(open);
      expect(message, name).toContain(expected);
      expect(message, name).not.toContain(CANARY);
      server.intercept = undefined;
      expect(await values(open), name).toEqual({ a: 'one' });
      sources.retain([]);
    }
  });

  test('an endless one ends at the size limit', async () => {
    const { failure } = shared;
    const chunk = Buffer.alloc(2 ** 20);
    server.intercept = ({ serve }) =>
      serve(async function* (body) {
        yield* body;
        for (;;) yield chunk;
      });
    expect(await failure(open)).toContain('larger than the limit of 128 MiB');
  });

  test('a small one that holds a huge file is refused, and only once, until the reference moves', async () => {
    const { failure, values } = await start();
    const huge = await server.createRepository('huge');
    huge.filters = false;
    await huge.commit({ 'a.yaml': configMap('a'), 'zeros.bin': Buffer.alloc(2 ** 27 + 1) });
    for (let poll = 0; poll < 3; poll++)
      expect(await failure(huge)).toContain('a file is larger than the limit of 128 MiB');
    expect(server.requests.map(({ method }) => method)).toEqual(['GET', 'POST', 'GET', 'GET']);

    // With filters, only who reads the file is refused, and that only once too.
    huge.filters = true;
    expect(await values(huge)).toEqual({ a: 'one' });
    const { sources, fetch } = await start();
    const snapshot = await fetch(huge);
    server.requests = [];
    for (let pass = 0; pass < 3; pass++)
      await expect(sources.render(snapshot, { ...EVERYTHING, subPath: 'zeros.bin' })).rejects.toThrow(
        'larger than the limit',
      );
    expect(server.requests).toHaveLength(1);

    huge.filters = false;
    await huge.commit({ 'a.yaml': configMap('a', 'two'), 'zeros.bin': null });
    expect(await values(huge)).toEqual({ a: 'two' });
  });

  function hang(method: string) {
    const hung = new Set();
    server.intercept = ({ request, response, serve }) => {
      if (request.repository !== 'team/open' || request.method !== method) return serve();
      hung.add(response.on('close', () => hung.delete(response)));
      if (method === 'POST') response.writeHead(200, git('result')).write('00');
    };
    return hung;
  }

  test.for(['GET', 'POST'])(
    'a hung %s delays no other repository, and an abort closes it',
    async (method) => {
      const { failure, values } = shared;
      const hung = hang(method);
      const controller = new AbortController();
      const failed = failure(open, 'main', controller.signal);
      await expect.poll(() => hung.size, { timeout: 10_000 }).toBe(1);
      expect(await values(withLogin(closed.url))).toEqual({ a: 'one' });
      controller.abort(new Error('no longer needed'));
      expect(await failed).toBe('no longer needed');
      await expect.poll(() => hung.size).toBe(0);
      server.intercept = undefined;
      expect(await values(open)).toEqual({ a: 'one' });
    },
  );

  test('a timeout says so, and closes the connection', async () => {
    const { failure } = await start({ fetchTimeoutMs: 200 });
    const hung = hang('GET');
    // The first fetches may end before the worker has started.
    while (server.requests.length === 0) expect(await failure(open)).toContain('timed out after 0.2s');
    await expect.poll(() => hung.size).toBe(0);
  });
});
