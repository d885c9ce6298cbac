// Each kubeconfig goes to the real kubectl and to gittrack. A small server notes what each presents to it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { run, temporaryFolder } from '../../../hack/processes/processes.ts';
import { Client } from '../../../internal/kube/client.ts';
import { Connection } from '../../../internal/kube/connection/connection.ts';
import { configMap, filesOf, runGittrack, useCluster } from '../../support/index.ts';
import { certificateChain, listen, startHttpProxy, startSocksProxy } from '../../support/network.ts';
import { programEnvironment } from '../../support/program.ts';

const chain = certificateChain();
const other = certificateChain();
const TRUSTED = { 'certificate-authority-data': btoa(chain.root) };
const CERTIFICATE = {
  'client-certificate-data': btoa(other.leaf.cert),
  'client-key-data': btoa(other.leaf.key),
};
const EXEC = { apiVersion: 'client.authentication.k8s.io/v1', command: './plugin', interactiveMode: 'Never' };
const jwt = (exp: number) =>
  ['{}', JSON.stringify({ exp }), 'x'].map((part) => Buffer.from(part).toString('base64url')).join('.');
const oidc = (exp: number) => ({
  name: 'oidc',
  config: { 'idp-issuer-url': 'https://127.0.0.1:1', 'client-id': 'a', 'id-token': jwt(exp) },
});

async function startRig() {
  const folder = temporaryFolder('kubeconfig');
  onTestFinished(() => folder.remove());
  function write(name: string, content) {
    const file = path.join(folder.path, name);
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content), { mode: 0o700 });
    return file;
  }
  write('ca.crt', chain.root);
  write('client.crt', other.leaf.cert);
  write('client.key', other.leaf.key);
  write('token', 'from-file\n');
  const answer = { apiVersion: EXEC.apiVersion, kind: 'ExecCredential', status: { token: 'from-plugin' } };
  write('plugin', `#!/bin/sh\necho '${JSON.stringify(answer)}'\n`);

  let presented;
  function note({ url, headers, socket }, response) {
    presented = {
      path: url.split('?')[0],
      name: socket.servername || undefined,
      certificate: socket.getPeerCertificate?.().fingerprint,
      ...Object.fromEntries(
        Object.entries(headers).filter(([name]) => /^(host|authorization|impersonate-.*)$/.test(name)),
      ),
    };
    response.setHeader('content-type', 'application/json').end('{"items":[]}');
  }
  const port = await listen(
    https.createServer({ ...chain.leaf, requestCert: true, rejectUnauthorized: false }, note),
  );
  const plainPort = await listen(http.createServer(note));

  const config = ({ cluster = TRUSTED, user = { token: 'inline' }, context = {} } = {}) => ({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'c', cluster: { server: `https://127.0.0.1:${port}`, ...cluster } }],
    users: [{ name: 'u', user }],
    contexts: [{ name: 'x', context: { cluster: 'c', user: 'u', ...context } }],
    'current-context': 'x',
  });
  const REQUEST = '/apis/faros.pusher.com/v1alpha1/namespaces/shop/gittracks/web';
  async function observe(work) {
    presented = undefined;
    return { message: await work(), presented };
  }
  const kubectl = (env) =>
    observe(async () => {
      const options = { env: programEnvironment({ HOME: folder.path, ...env }), input: '' };
      return (await run('kubectl', ['get', '--raw', REQUEST], options)).stderr;
    });

  /** For what the environment decides, which a process reads once. */
  async function compareProgram(settings, variables = {}) {
    const env = { KUBECONFIG: write('config', config(settings)), ...variables };
    const theirs = await kubectl(env);
    const ours = await observe(
      async () => (await runGittrack(['tree', 'web', '-n', 'shop'], { env })).stderr,
    );
    expect(ours.presented && { ...ours.presented, path: REQUEST }, ours.message + theirs.message).toEqual(
      theirs.presented,
    );
    return ours;
  }

  /** Returns what gittrack presented, or else its message. */
  async function compare(...files: string[]) {
    const KUBECONFIG = files.join(path.delimiter);
    const theirs = await kubectl({ KUBECONFIG });
    vi.stubEnv('KUBECONFIG', KUBECONFIG);
    const ours = await observe(async () => {
      let connection;
      try {
        connection = new Connection({});
        await new Client(connection, { userAgent: 'test' }).send({ method: 'GET', path: REQUEST });
        return '';
      } catch (error) {
        return error.message;
      } finally {
        connection?.close();
        vi.unstubAllEnvs();
      }
    });
    expect(ours.presented, `${ours.message}\n${theirs.message}`).toEqual(theirs.presented);
    return ours.presented ?? ours.message;
  }
  const compareOne = (settings) => compare(write('config', config(settings)));
  return { port, plainPort, folder: folder.path, write, config, compare, compareOne, compareProgram };
}

test.for([
  ['an intermediate as the CA', { cluster: { 'certificate-authority-data': btoa(chain.intermediate) } }, {}],
  [
    "the server's own certificate as the CA",
    { cluster: { 'certificate-authority-data': btoa(chain.leaf.cert.replace(chain.intermediate, '')) } },
    {},
  ],
  [
    'a bundle with a broken certificate first',
    {
      cluster: {
        'certificate-authority-data': btoa(
          `-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n${chain.root}`,
        ),
      },
    },
    {},
  ],
  ['tls-server-name', { cluster: { ...TRUSTED, 'tls-server-name': 'localhost' } }, { name: 'localhost' }],
  [
    'empty and null fields',
    { cluster: { ...TRUSTED, 'proxy-url': '', extensions: null }, user: { token: 'a', as: '', exec: null } },
    { authorization: 'Bearer a' },
  ],
  [
    'a token file beside a token',
    { user: { token: 'a', tokenFile: 'token' } },
    { authorization: 'Bearer from-file' },
  ],
  [
    'a token beside a missing file',
    { user: { token: 'a', tokenFile: 'absent' } },
    { authorization: 'Bearer a' },
  ],
  ['a token beside a plugin', { user: { token: 'a', exec: EXEC } }, { authorization: 'Bearer a' }],
  [
    'the auth-provider oidc',
    { user: { 'auth-provider': oidc(4e9) } },
    { authorization: `Bearer ${jwt(4e9)}` },
  ],
  [
    'all of impersonation',
    {
      user: {
        token: 'a',
        as: 'zoë',
        'as-uid': '7',
        'as-groups': ['x', 'y'],
        'as-user-extra': { 'example.com/scope (a)': ['1', '2'] },
      },
    },
    { 'impersonate-group': 'x, y', 'impersonate-uid': '7' },
  ],
])('as kubectl does, it honours %s', async ([, settings, expected]) => {
  const { compareOne } = await startRig();
  expect(await compareOne(settings)).toMatchObject({ path: expect.any(String), ...expected });
});

test.for([
  ['another CA', { cluster: { 'certificate-authority-data': btoa(other.root) } }, /put its CA in/],
  ['another server name', { cluster: { ...TRUSTED, 'tls-server-name': 'other' } }, /other.*altnames/],
  ['a CA that is no PEM', { cluster: { 'certificate-authority-data': btoa('hunter2') } }, /holds no PEM/],
  [
    'a CA that is no base64',
    { cluster: { 'certificate-authority-data': 'hunter2!' } },
    /authority-data is not valid/,
  ],
  [
    'a missing CA file',
    { cluster: { 'certificate-authority': 'absent' } },
    /cannot read .*certificate-authority.*absent/,
  ],
  [
    'two CAs',
    { cluster: { ...TRUSTED, 'certificate-authority': 'ca.crt' } },
    /sets both certificate-authority and/,
  ],
  [
    'a CA that is not to be checked',
    { cluster: { ...TRUSTED, 'insecure-skip-tls-verify': true } },
    /sets both insecure/,
  ],
  [
    'an unknown kind of proxy',
    { cluster: { ...TRUSTED, 'proxy-url': 'ftp://a:hunter2@127.0.0.1:1' } },
    /proxy in proxy-url is not/,
  ],
  [
    'a certificate with no key',
    { user: { 'client-certificate': 'client.crt' } },
    /only one of a client certificate/,
  ],
  [
    "another certificate's key",
    { user: { ...CERTIFICATE, 'client-key-data': btoa(chain.leaf.key) } },
    /not a matching pair/,
  ],
  [
    'a token and a password',
    { user: { token: 'hunter2', username: 'a', password: 'hunter2' } },
    /sets both token and username/,
  ],
  ['a missing token file', { user: { tokenFile: 'absent' } }, /cannot read .*tokenFile/],
  ['a token of two lines', { user: { token: 'hunter2\nx' } }, /token holds a line break/],
  ['groups with no user', { user: { token: 'a', 'as-groups': ['x'] } }, /without as/],
  [
    'an unknown auth-provider',
    { user: { 'auth-provider': { name: 'openstack' } } },
    /openstack gives no token/,
  ],
  ['an expired id-token', { user: { 'auth-provider': oidc(1) } }, /id-token .* has expired/],
  [
    'a plugin that needs a terminal',
    { user: { exec: { ...EXEC, interactiveMode: 'Always' } } },
    /not a terminal/,
  ],
  [
    'an unknown interactiveMode',
    { user: { exec: { ...EXEC, interactiveMode: 'no' } } },
    /interactiveMode is not valid/,
  ],
  ['a missing user', { context: { user: 'absent' } }, /names the user "absent", which does not exist/],
])('as kubectl does, it refuses %s, with the cause and no credential', async ([, settings, message]) => {
  const { compareOne } = await startRig();
  const refusal = await compareOne(settings);
  expect(refusal).toMatch(message);
  expect(refusal).not.toContain('hunter2');
});

test('generated combinations of fields present what kubectl presents, or are refused by both', async () => {
  const { compareOne, port, plainPort } = await startRig();
  const merged = (...choices) =>
    fc
      .tuple(...choices.map((options) => fc.constantFrom(...options)))
      .map((parts) => Object.assign({}, ...parts));
  const cluster = merged(
    [TRUSTED, { 'certificate-authority': 'ca.crt' }, { 'insecure-skip-tls-verify': true }],
    [{}, { server: `https://localhost:${port}/` }, { 'tls-server-name': 'localhost' }],
    [{}, { 'disable-compression': true }, { extensions: [{ name: 'a', extension: { b: 1 } }] }],
  );
  const plain = merged(
    [{ server: `http://127.0.0.1:${plainPort}` }, { server: `127.0.0.1:${plainPort}` }],
    [{}, TRUSTED],
  );
  const user = merged(
    [{ token: 'a' }, { tokenFile: 'token' }, { username: 'a', password: 'b:c' }, { exec: EXEC }],
    [{}, {}, { token: 'b' }, { exec: EXEC }],
    [{}, {}, CERTIFICATE, { 'client-certificate': 'client.crt', 'client-key': 'client.key' }],
    [{}, { as: 'a' }, { as: 'a', 'as-groups': ['b'], 'as-uid': 'c' }],
  );
  const cases = fc.sample(fc.record({ cluster: fc.oneof(cluster, cluster, cluster, plain), user }), {
    seed: 1,
    numRuns: 50,
  });
  const results = [];
  for (const settings of cases) results.push(await compareOne(settings));
  expect(results.filter((result) => result.path).length).toBeGreaterThan(35);
});

test('broken entries that the context does not use do no harm', async () => {
  const { compare, config, write } = await startRig();
  const file = config();
  file.contexts.unshift(
    { name: 'old', context: { cluster: '', user: '' } },
    { name: 'bare' },
    { context: null },
  );
  file.clusters.unshift(
    { name: '', cluster: {} },
    { name: 'old', cluster: { 'certificate-authority': 'absent' } },
  );
  file.users.unshift({ name: 'old', user: { exec: { args: ['a'] }, 'token-file': 'absent' } }, { name: '' });
  expect(await compare(write('config', file))).toMatchObject({ authorization: 'Bearer inline' });
});

test('of several files, the first with an entry gives all of it, with paths from its own folder', async () => {
  const { compare, config, write, folder } = await startRig();
  write('a/token', 'from-a');
  const files = [
    write('a/config', { users: [{ name: 'u', user: { tokenFile: 'token' } }], 'current-context': '' }),
    write(
      'b/config',
      '\ufeff# by hand\r\ncurrent-context: z\r\ncurrent-context: w\r\ncontexts: [{name: w, context: {cluster: c, user: u}}]\r\nusers:\r\n- name: u\r\n  user: {token: b, as: b}\r\n',
    ),
    write('config', config({ cluster: { 'certificate-authority': 'ca.crt' } })),
  ];
  const seen = new Set();
  for (const order of ['012', '021', '102', '120', '201', '210']) {
    const list = [path.join(folder, 'absent'), '', ...[...order].map((index) => files[index])];
    seen.add((await compare(...list)).authorization);
  }
  expect(seen).toEqual(new Set(['Bearer from-a', 'Bearer b', 'Bearer inline']));
});

test("with no CA in the kubeconfig the system's store counts, and with one it does not", async () => {
  const { compareProgram, write, folder } = await startRig();
  const SSL_CERT_FILE = write('store/own.pem', chain.intermediate);
  const SSL_CERT_DIR = ['absent', 'store'].map((name) => path.join(folder, name)).join(':');
  for (const env of [{ SSL_CERT_FILE }, { SSL_CERT_DIR }])
    expect((await compareProgram({ cluster: {} }, env)).presented).toBeDefined();
  expect((await compareProgram({ cluster: {} })).message).toMatch(/put its\s+CA/);
  const cluster = { 'certificate-authority-data': btoa(other.root) };
  expect((await compareProgram({ cluster }, { SSL_CERT_FILE })).presented).toBeUndefined();
});

describe('proxies', () => {
  test('HTTPS_PROXY is used, but not for loopback or what NO_PROXY covers', async () => {
    const { compareProgram, port } = await startRig();
    const { url, seen } = await startHttpProxy({ login: 'me:p@ss' });
    const HTTPS_PROXY = url.replace('http://', 'me:p%40ss@');
    // This address reaches our own server, and yet is no loopback address to Go.
    const cluster = { ...TRUSTED, server: `https://0.0.0.0:${port}`, 'tls-server-name': 'localhost' };
    for (const [settings, env, proxied] of [
      [{ cluster }, { HTTPS_PROXY, https_proxy: 'http://127.0.0.1:1' }, true],
      [{ cluster }, { HTTPS_PROXY, no_proxy: 'a, 0.0.0.0/8' }, false],
      [{ cluster }, { HTTP_PROXY: HTTPS_PROXY, ALL_PROXY: HTTPS_PROXY }, false],
      [{}, { HTTPS_PROXY }, false],
    ]) {
      expect((await compareProgram(settings, env)).presented).toBeDefined();
      expect(seen.splice(0).length >= 2).toBe(proxied);
    }
  });

  test('proxy-url may be HTTP, HTTPS under an intermediate, or SOCKS5', async () => {
    const { compareOne, port, plainPort } = await startRig();
    const trusted = { 'certificate-authority-data': btoa(chain.intermediate + other.intermediate) };
    const proxies = [
      await startHttpProxy(),
      await startHttpProxy({ certificate: other.leaf }),
      await startSocksProxy(),
    ];
    for (const { url, seen } of proxies) {
      for (const server of [`https://127.0.0.1:${port}`, `https://localhost:${port}`]) {
        expect(
          await compareOne({ cluster: { ...trusted, server, 'proxy-url': url }, user: CERTIFICATE }),
        ).toHaveProperty('certificate', expect.any(String));
        const [theirs, ours] = seen.splice(0);
        expect(ours).toBe(theirs ?? 'a request');
      }
    }
    const [{ url, seen }] = proxies;
    await compareOne({ cluster: { server: `http://127.0.0.1:${plainPort}`, 'proxy-url': url } });
    expect(seen).toEqual([expect.stringMatching(/^GET http:/), expect.stringMatching(/^GET http:/)]);
  });

  test("behind a proxy, the certificate must be for the server's address, not the proxy's", async () => {
    const { compareOne, port } = await startRig();
    const { url } = await startHttpProxy();
    const cluster = {
      ...TRUSTED,
      server: `https://0.0.0.0:${port}`,
      'proxy-url': url.replace('127.0.0.1', 'localhost'),
    };
    expect(await compareOne({ cluster })).toMatch(/0\.0\.0\.0 is not in the cert's list/);
  });

  test('a proxy that refuses, or is not trusted, is named, and its password is not', async () => {
    const { compareOne } = await startRig();
    const through = ({ url }) =>
      compareOne({ cluster: { ...TRUSTED, 'proxy-url': url.replace('//', '//me:hunter2@') } });
    expect(await through(await startHttpProxy())).toMatch(
      /through http:\/\/127\.0\.0\.1:\d+: the proxy refused the connection \(HTTP 407\)$/,
    );
    expect(await through(await startHttpProxy({ certificate: other.leaf }))).toMatch(
      /: the proxy: .*certificate/,
    );
  });

  test('requests share one tunnel, and one ends at its deadline when the proxy hangs', async () => {
    const { write, config } = await startRig();
    const clientThrough = (url: string) => {
      const kubeconfig = write('config', config({ cluster: { ...TRUSTED, 'proxy-url': url } }));
      const connection = new Connection({ kubeconfig });
      onTestFinished(() => connection.close());
      return new Client(connection, { userAgent: 'test' });
    };
    const request = { method: 'GET', path: '/version' };
    const { url, seen } = await startHttpProxy();
    const client = clientThrough(url);
    for (let count = 0; count < 5; count++) await client.send(request);
    expect(seen).toHaveLength(1);
    const hung = clientThrough(`http://127.0.0.1:${await listen(net.createServer())}`);
    await expect(hung.open(request, 200)).rejects.toThrow(/through http.*no answer in time/);
  });
});

describe('on a real cluster', () => {
  const cluster = useCluster();

  async function syncThrough(settings, user = {}) {
    const { write, config } = await startRig();
    await cluster.startController({ kubeconfig: write('config', config({ cluster: settings, user })) });
    const repository = await cluster.createRepository(filesOf([configMap('a')]));
    const track = await cluster.createTrack({ namespace: await cluster.createNamespace(), repository });
    expect((await cluster.waitReady(track)).status.objectsInSync).toBe(1);
  }

  test('the controller syncs through `kubectl proxy`', async () => {
    const proxy = spawn('kubectl', ['proxy', '--port=0', '--kubeconfig', cluster.kubeconfig]);
    onTestFinished(() => void proxy.kill());
    const [line] = await once(proxy.stdout, 'data');
    await syncThrough({ server: `http://${/127\S+/.exec(line)[0]}` });
  });

  test('the controller syncs through an HTTPS proxy, as a user whose rights come from as-groups', async () => {
    const { url } = await startHttpProxy({ certificate: other.leaf });
    const { users } = JSON.parse(await cluster.kubectl(['config', 'view', '--raw', '-o', 'json']));
    await syncThrough(
      {
        server: cluster.server,
        'certificate-authority-data': btoa(cluster.ca + other.intermediate),
        'proxy-url': url,
      },
      { ...users[0].user, as: 'someone', 'as-groups': ['system:masters'] },
    );
  });

  test("the kubeconfig's groups do not pass to a service account that the client acts as", async () => {
    const { write, config } = await startRig();
    const { users } = JSON.parse(await cluster.kubectl(['config', 'view', '--raw', '-o', 'json']));
    const settings = {
      cluster: { server: cluster.server, 'certificate-authority-data': btoa(cluster.ca) },
      user: { ...users[0].user, as: 'someone', 'as-groups': ['system:masters'] },
    };
    const connection = new Connection({ kubeconfig: write('config', config(settings)) });
    onTestFinished(() => connection.close());
    const client = new Client(connection, { userAgent: 'test', as: 'system:serviceaccount:default:default' });
    await expect(client.send({ method: 'GET', path: '/api/v1/secrets' })).rejects.toMatchObject({
      code: 403,
    });
  });
});
