// The drivers for charts, artifacts and files, with no cluster.
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import {
  chartFiles,
  folderWith,
  LOGIN,
  packageChart,
  startFileServer,
  startRegistry,
  tool,
} from '../../support/charts.ts';
import { configMap, filesOf } from '../../support/index.ts';
import { certificateChain, startHttpProxy, startTlsFront } from '../../support/network.ts';
import { EVERYTHING, start, useSources } from '../../support/sources.ts';

const chart = (version = '1.0.0') => chartFiles('web', { map: configMap('web') }, { version });
const BASIC = { type: 'HTTPBasicAuth', userPassword: `${LOGIN.username}:${LOGIN.password}` };
const NEVER = new AbortController().signal;

const shared = useSources();

function client({ sources } = shared) {
  const fetch = ({ type = 'chart', url, credentials, caCertificate }, reference = 'web:') =>
    sources.fetch({ type, url, credentials, caCertificate }, reference, NEVER);
  return {
    sha: async (...args) => (await fetch(...args)).commit.sha,
    names: async (...args) =>
      (await sources.render(await fetch(...args), EVERYTHING)).manifests.map(({ name }) => name),
  };
}

async function server(options?) {
  const site = await startFileServer(options);
  onTestFinished(site.stop);
  return site;
}

/** Passes on to the registry what `refuse` does not answer. */
async function frontOf(registry) {
  const front = await server();
  front.intercept = (request, response) => {
    const { url, method, headers } = request;
    if (front.refuse?.(request, response)) return true;
    if (!url.startsWith('/v2/')) return false;
    void fetch(`http://${registry.host}${url}`, {
      method,
      headers: { accept: headers.accept ?? '*/*' },
    }).then(async (reply) => response.writeHead(reply.status).end(Buffer.from(await reply.arrayBuffer())));
    return true;
  };
  return front;
}

describe('a chart repository', () => {
  test('gets the login, and the host of an archive or a redirect does not', async () => {
    const [site, storage] = [await server({ withLogin: true }), await server()];
    await storage.publish(chart(), '--url', storage.url);
    site.put('index.yaml', readFileSync(path.join(storage.dir, 'index.yaml')));
    const { names } = client();
    await expect(names({ url: site.url })).rejects.toThrow(/asks for credentials/);
    expect(await names({ url: site.url, credentials: BASIC })).toEqual(['web']);
    site.intercept = ({ url }, response) => response.writeHead(302, { location: storage.url + url }).end();
    expect(await names({ url: `${site.url}/`, credentials: BASIC })).toEqual(['web']);
    expect(storage.requests.map(({ headers }) => headers.authorization)).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
  });

  test('and all that it points to must be allowed', async () => {
    const [site, other] = [await server(), await server()];
    await site.publish(chart(), '--url', other.url);
    const { sha } = client(await start({ allowedRepositories: [`${site.url}/**`] }));
    await expect(sha({ url: other.url })).rejects.toThrow(/does not allow/);
    await expect(sha({ url: site.url })).rejects.toThrow(`does not allow ${other.url}/web-1.0.0.tgz`);
    site.intercept = (_, response) => response.writeHead(302, { location: `${other.url}/x` }).end();
    for (const type of ['chart', 'file'])
      await expect(sha({ type, url: `${site.url}/a` })).rejects.toThrow(/to which the server redirects/);
    await expect(sha({ url: other.url.replace('http', 'oci') })).rejects.toThrow(/does not allow oci:/);
    expect(other.requests).toEqual([]);
  });

  test('is reached over TLS with its CA, through the proxy', async () => {
    const site = await server();
    await site.publish(chart(), '--json');
    const { root, leaf } = certificateChain();
    const [url, proxy] = [await startTlsFront(leaf, site.url), await startHttpProxy()];
    for (const [name, value] of Object.entries({ https_proxy: proxy.url, no_proxy: 'nothing.invalid' }))
      vi.stubEnv(name, value);
    onTestFinished(() => void vi.unstubAllEnvs());
    const { names } = client(await start());
    await expect(names({ url })).rejects.toThrow(/not trusted/);
    expect(await names({ url, caCertificate: root })).toEqual(['web']);
    expect(proxy.seen).toHaveLength(3);
  });

  test('may point to a registry, which must be allowed, and gets no login of another server', async () => {
    const [site, registry] = [await server({ withLogin: true }), await startRegistry()];
    onTestFinished(registry.stop);
    await registry.push(chart('1.0.0+a'));
    const front = await frontOf(registry);
    const url = `${front.url.replace('http', 'oci')}/charts/web`;
    const list = (entry) =>
      site.put('index.yaml', JSON.stringify({ entries: { web: [{ version: '1.0.0+a', ...entry }] } }));
    const remote = { url: site.url, credentials: BASIC };
    list({ urls: [`${url}:1.0.0_a`] });
    await expect(
      client(await start({ allowedRepositories: [`${site.url}/**`] })).sha(remote),
    ).rejects.toThrow(`does not allow ${url}`);
    expect(front.requests).toEqual([]);

    const { sha, names } = client();
    const archive = (await sha(remote)).split('@')[1];
    const manifest = (
      await tool('oras', ['resolve', '--plain-http', `${registry.host}/charts/web:1.0.0_a`])
    ).trim();
    for (const entry of [
      { urls: [url], digest: manifest },
      { urls: [`${url}@${manifest}`], digest: archive },
    ]) {
      list(entry);
      expect(await names(remote)).toEqual(['web']);
    }
    const asked = front.requests.length;
    await sha(remote);
    expect(front.requests).toHaveLength(asked);
    list({ urls: [url], digest: 'a'.repeat(64) });
    await expect(sha(remote)).rejects.toThrow('does not match its digest in the index');

    front.refuse = ({ headers }, response) =>
      !headers.authorization && response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
    await expect(sha(remote)).rejects.toThrow('asks for credentials');
    front.put('index.yaml', JSON.stringify({ entries: { web: [{ version: '1.0.0+a', urls: [url] }] } }));
    expect(await names({ ...remote, url: front.url })).toEqual(['web']);
  });

  test('with a wrong digest gives its archive only to whoever names the real one', async () => {
    const site = await server();
    const archive = await site.publish(chart());
    writeFileSync(archive, readFileSync(await packageChart({ ...chart(), 'README.md': 'packed again' })));
    const { sha } = client();
    const [, accepted] = /version to (\S+)/.exec(await sha(site).catch(String));
    expect(await sha(site, `web:${accepted}`)).toBe(accepted);
    await expect(sha(site)).rejects.toThrow('does not match its digest');
    await expect(sha(site, `web:1.0.0@sha256:${'a'.repeat(64)}`)).rejects.toThrow(
      'does not match its digest',
    );
    await expect(sha(site, 'web:1.0.0@abc')).rejects.toThrow('write sha256:');
  });

  test('that is wrong says how', async () => {
    const site = await server();
    const archive = await site.publish(chart());
    const { sha } = client();
    await expect(sha(site, 'db:')).rejects.toThrow('has no chart named db');
    await expect(sha(site, 'web:2.x')).rejects.toThrow(
      'no version of web matches "2.x"; the highest is 1.0.0',
    );
    await expect(sha(site, 'web:latest')).rejects.toThrow('is not a version or a range');
    writeFileSync(archive, readFileSync(await packageChart(chart('6.6.6'))));
    await expect(sha(site)).rejects.toThrow('does not match its digest');
    site.put('index.yaml', '<html></html>');
    await expect(sha(site)).rejects.toThrow('not the index of a chart repository');
  });
});

describe('a registry', () => {
  test('with tokens gives a chart by range to the right login, and a damaged layer to nobody', async () => {
    const registry = await startRegistry({ auth: 'token' });
    onTestFinished(registry.stop);
    for (const version of ['1.2.0', '1.10.0', '1.11.0-rc.1']) await registry.push(chart(version));
    const { sha } = client();
    const remote = { url: `${registry.url}/charts`, credentials: BASIC };
    const newest = await sha(remote, 'web:1.x');
    expect(
      [newest, await sha(remote, 'web:>=1.0.0-0'), await sha(remote, 'web:1.2.0')].map(
        (one) => one.split('@')[0],
      ),
    ).toEqual(['1.10.0', '1.11.0-rc.1', '1.2.0']);
    await expect(sha({ ...remote, credentials: { ...BASIC, userPassword: 'a:b' } })).rejects.toThrow(
      'rejected the credentials',
    );

    const hex = newest.split(':')[1];
    const blob = path.join(registry.storage, 'docker/registry/v2/blobs/sha256', hex.slice(0, 2), hex, 'data');
    writeFileSync(blob, readFileSync(blob).reverse());
    await expect(client(await start()).sha(remote, 'web:1.x')).rejects.toThrow('does not match its digest');
  });

  test('gets a new token when the old one has expired, however it says so', async () => {
    const registry = await startRegistry();
    onTestFinished(registry.stop);
    await registry.push(chart());
    const front = await frontOf(registry);
    let [token, lifetime, refusal] = [1, 3600, 400];
    front.refuse = ({ url, headers: { authorization } }, response) => {
      if (url.startsWith('/token'))
        return response.end(JSON.stringify({ token: `${token}`, expires_in: lifetime }));
      if (!authorization)
        return response.writeHead(401, { 'www-authenticate': `Bearer realm="${front.url}/token"` }).end();
      return authorization !== `Bearer ${token}` && response.writeHead(refusal).end();
    };
    const { sha } = client();
    const refusalsOfPoll = async () => {
      front.requests.length = 0;
      await sha({ url: `${front.url.replace('http', 'oci')}/charts` });
      return front.requests.map(({ status }) => status).filter((status) => status !== 200);
    };
    expect([await refusalsOfPoll(), await refusalsOfPoll()]).toEqual([[401], []]);
    for (refusal of [400, 401, 403]) {
      token++;
      if (refusal === 403) lifetime = 0;
      expect(await refusalsOfPoll()).toEqual([refusal]);
    }
    token++;
    expect(await refusalsOfPoll()).toEqual([]);
  });

  test('gives the one chart or artifact of an index', async () => {
    const registry = await startRegistry();
    onTestFinished(registry.stop);
    await registry.push(chart());
    const at = `${registry.host}/charts/web`;
    const cwd = folderWith(filesOf([configMap('file')]));
    await tool('oras', ['push', '--plain-http', `${at}:files`, 'configmap-file.yaml'], { cwd });
    for (const [tag, ...listed] of [
      ['2025.01.1', '1.0.0', 'files'],
      ['wrapped', 'files'],
    ]) {
      const described = listed.map((one) =>
        tool('oras', ['manifest', 'fetch', '--descriptor', '--plain-http', `${at}:${one}`]),
      );
      const manifests = (await Promise.all(described)).map((text) => JSON.parse(text));
      const mediaType = 'application/vnd.oci.image.index.v1+json';
      writeFileSync(path.join(cwd, 'index'), JSON.stringify({ schemaVersion: 2, mediaType, manifests }));
      await tool('oras', ['manifest', 'push', '--plain-http', `${at}:${tag}`, 'index'], { cwd });
    }
    const { sha, names } = client();
    const charts = { url: `${registry.url}/charts` };
    const newest = await sha(charts, 'web:>=1');
    expect(newest).toBe((await sha(charts, 'web:1.0.0')).replace('1.0.0', '2025.01.1'));
    expect(await sha(charts, `web:${newest}`)).toBe(newest);
    await expect(sha(charts, `web:1.0.0@sha256:${'a'.repeat(64)}`)).rejects.toThrow(
      'does not match its digest',
    );
    const artifact = { type: 'artifact', url: `oci://${at}` };
    expect(await names(artifact, 'wrapped')).toEqual(['file']);
    await expect(sha(artifact, '2025.01.1')).rejects.toThrow('2 different manifests fit');
  });

  test('cannot give another manifest for a digest', async () => {
    const site = await server();
    site.intercept = (_, response) => response.end('{}');
    const remote = { type: 'artifact', url: `${site.url.replace('http', 'oci')}/shop` };
    await expect(client().sha(remote, `sha256:${'a'.repeat(64)}`)).rejects.toThrow(
      'the manifest does not match its digest',
    );
  });

  test('may page its tags, and gives what oras pushed by tag or digest', async () => {
    const registry = await startRegistry();
    onTestFinished(registry.stop);
    const cwd = folderWith({ ...filesOf([configMap('file')]), ...filesOf([configMap('nested')], 'folder') });
    await tool(
      'oras',
      ['push', '--plain-http', `${registry.host}/shop:1.0.0,1.2.0,1.1.0`, 'configmap-file.yaml', 'folder'],
      { cwd },
    );
    // This registry has no pages of its own, so a front sends one tag at a time.
    const front = await server();
    front.intercept = ({ url, method, headers }, response) => {
      void fetch(`http://${registry.host}${url.split('?')[0]}`, {
        method,
        headers: { accept: headers.accept },
      }).then(async (reply) => {
        if (!url.includes('/tags/'))
          return response.writeHead(reply.status).end(Buffer.from(await reply.arrayBuffer()));
        const [tag, next] = (await reply.json()).tags
          .sort()
          .filter((one) => one > (/last=(.*)/.exec(url)?.[1] ?? ''));
        response
          .writeHead(200, next && { link: `</v2/shop/tags/list?last=${tag}>; rel="next"` })
          .end(JSON.stringify({ tags: [tag] }));
      });
      return true;
    };
    const { sha, names } = client();
    const [tag, digest] = (
      await sha({ type: 'artifact', url: `${front.url.replace('http', 'oci')}/shop` }, 'semver:1.x')
    ).split('@');
    expect(tag).toBe('1.2.0');
    for (const reference of ['1.0.0', digest])
      expect(await names({ type: 'artifact', url: `${registry.url}/shop` }, reference)).toEqual([
        'file',
        'nested',
      ]);
    await expect(sha({ type: 'artifact', url: `${registry.url}/shop` }, 'main')).rejects.toThrow(
      'has no shop:main',
    );
  });
});

test.for([
  ['', /empty file/],
  ['<!DOCTYPE html><p>Sign in', /web page/],
  [Buffer.alloc(33 * 2 ** 20), /larger than the limit of 32 MiB/],
])('a file that could only prune, or is too large, is refused: %$', async ([content, message]) => {
  const site = await server();
  site.put('a.yaml', content);
  await expect(client().sha({ type: 'file', url: `${site.url}/a.yaml` }, '')).rejects.toThrow(message);
});
