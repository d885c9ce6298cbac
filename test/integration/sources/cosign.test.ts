// Artifacts and charts that the real cosign has signed.
import { generateKeyPairSync, hash, sign } from 'node:crypto';
import {
  Key,
  Metadata,
  MetaFile,
  Root,
  Signature,
  Snapshot,
  TargetFile,
  Targets,
  Timestamp,
} from '@tufjs/models';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { downloadTrustedRoot } from '../../../internal/sources/cosign/tuf.ts';
import { newApp } from '../../support/app.ts';
import {
  chartFiles,
  chartTrack,
  folderWith,
  startFileServer,
  startRegistry,
  tool,
} from '../../support/charts.ts';
import { ISSUER, startSigstore } from '../../support/cosign.ts';
import { configMap, filesOf, merge, secret, toYaml, useCluster } from '../../support/index.ts';
import { commitSigned, sshSigningKey } from '../../support/keys.ts';
import { useSources } from '../../support/sources.ts';

const WORKFLOW = 'https://git.example.com/org/shop/release.yaml@refs/tags/v1';

const cluster = useCluster();
const shared = useSources();
let controller, registry, sigstore, trusted, other, byKey;
beforeAll(async () => {
  [controller, registry, sigstore] = await Promise.all([
    cluster.startController(),
    startRegistry(),
    startSigstore(),
  ]);
  [trusted, other] = await Promise.all([sigstore.newKey(), sigstore.newKey('ec', { namedCurve: 'P-384' })]);
  byKey = { keys: { 'cosign.pub': trusted.publicKey } };
});
afterAll(() => Promise.all([registry.stop(), sigstore.stop()]));

const at = (reference: string) => `${registry.host}/${reference}`;
const oras = async (command: string, ...args: string[]) => (await tool('oras', [command, ...args])).trim();
const digestOf = (reference: string) => oras('resolve', '--plain-http', at(reference));
const copy = (from: string, to: string, ...flags: string[]) =>
  oras('cp', '--from-plain-http', '--to-plain-http', ...flags, at(from), at(to));
const tagOf = (digest: string) => digest.replace(':', '-');

/** Returns the digest. */
async function pushArtifact(reference: string, ...names: string[]) {
  const files = filesOf(
    (names.length > 0 ? names : [hash('sha1', reference)]).map((name) => configMap(name)),
  );
  const cwd = folderWith(files);
  await tool('oras', ['push', '--plain-http', at(reference), ...Object.keys(files)], { cwd });
  return digestOf(reference);
}

const pushChart = (name: string, version: string) =>
  registry.push(chartFiles(name, { map: configMap(name, { version: '{{ .Chart.Version }}' }) }, { version }));

/** Its function gives the revision, or why there is none. */
function fetcher(host = registry.host) {
  const { sources } = shared;
  return (path: string, reference: string, signers, type = 'artifact') =>
    sources
      .fetch({ type, url: `oci://${host}/${path}` }, reference, new AbortController().signal, {
        keys: {},
        identities: [],
        ...signers,
      })
      .then(
        ({ commit }) => commit.sha,
        (error) => error.message,
      );
}

test.for(['tag', 'bundle'])(
  'a key counts for the digest that it signed, in the %s format',
  async (format) => {
    const [fetch, name] = [fetcher(), `key-${format}`];
    const [first, second] = [await pushArtifact(`${name}:1.0.0`), await pushArtifact(`${name}:1.1.0`)];
    await other.sign(at(`${name}:1.0.0`), format);
    expect(await fetch(name, '1.0.0', byKey)).toBe(
      `the artifact 1.0.0@${first} is not verified, and is not applied: it is signed by a key that is not trusted`,
    );
    await trusted.sign(at(`${name}:1.0.0`), format);
    for (const { publicKey } of [trusted, other])
      expect(await fetch(name, '1.0.0', { keys: { 'a.pub': publicKey } })).toBe(`1.0.0@${first}`);
    // What is downloaded and verified already is not so for other keys.
    expect(await fetch(name, '1.0.0', { keys: { 'a.pub': '-----BEGIN PUBLIC KEY-----' } })).toMatch(
      '(a.pub has no ECDSA or RSA key)',
    );
    expect(await fetch(name, 'semver:1.x', byKey)).toMatch(/artifact 1.1.0@.* it is not signed$/);

    const suffix = format === 'tag' ? '.sig' : '';
    await copy(`${name}:${tagOf(first)}${suffix}`, `${name}:${tagOf(second)}${suffix}`);
    expect(await fetch(name, '1.1.0', byKey)).toMatch(/it has a signature that was made for another digest$/);
  },
);

test.for(['tag', 'bundle'])(
  'an identity counts if the trusted root confirms it, in the %s format',
  async (format) => {
    const [fetch, name, stranger] = [fetcher(), `keyless-${format}`, await startSigstore()];
    onTestFinished(stranger.stop);
    const digest = await pushArtifact(`${name}:v1`);
    await sigstore.identity(WORKFLOW).sign(at(`${name}:v1`), format);
    const as = (subject, issuer = ISSUER, trustedRoot = sigstore.trustedRoot) =>
      fetch(name, 'v1', { identities: [{ issuer, subject }], trustedRoot });
    expect(await as(WORKFLOW)).toBe(`v1@${digest}`);
    expect(await as('^https://git\\.example\\.com/org/.*$')).toBe(`v1@${digest}`);
    const notListed = `it is signed by ${WORKFLOW} of the issuer ${ISSUER}, who is not in spec.verify.identities`;
    expect(await as('https://git.example.com/org/shop')).toMatch(notListed);
    expect(await as(WORKFLOW, 'https://issuer.example')).toMatch(notListed);
    for (const part of ['certificateAuthorities', 'tlogs', 'ctlogs']) {
      const mixed = { ...JSON.parse(sigstore.trustedRoot), [part]: JSON.parse(stranger.trustedRoot)[part] };
      expect(await as(WORKFLOW, ISSUER, JSON.stringify(mixed)), part).toMatch(
        'the trusted root does not confirm',
      );
    }
    expect(await as(WORKFLOW, ISSUER, '{}')).toMatch('trusted_root.json cannot be read');
    expect(await fetch(name, 'v1', byKey)).toMatch(
      'has a keyless signature, and spec.verify has no identities',
    );
  },
);

test('a timestamp does only for a Sigstore with no log', async () => {
  const [fetch, name] = [fetcher(), 'stamped'];
  const digest = await pushArtifact(`${name}:v1`);
  await sigstore.identity(WORKFLOW).sign(at(`${name}:v1`), 'tag', ...sigstore.withTimestamp);
  const under = (changes) =>
    fetch(name, 'v1', {
      identities: [{ issuer: ISSUER, subject: WORKFLOW }],
      trustedRoot: JSON.stringify({ ...JSON.parse(sigstore.trustedRoot), ...changes }),
    });
  expect(await under({ tlogs: [] })).toBe(`v1@${digest}`);
  expect(await under({})).toMatch('does not confirm (TLOG_ERROR)');
  expect(await under({ tlogs: [], timestampAuthorities: [] })).toMatch('does not confirm (TIMESTAMP_ERROR)');
});

test('a signature does not serve another repository, chart or version', async () => {
  const fetch = fetcher();
  const digest = await pushArtifact('org/staging:v1');
  await trusted.sign(at('org/staging:v1'), 'tag');
  for (const name of ['org/production', 'mirror/org/staging'])
    for (const tag of ['v1', `${tagOf(digest)}.sig`]) await copy(`org/staging:${tag}`, `${name}:${tag}`);
  expect(await fetch('mirror/org/staging', 'v1', byKey)).toBe(`v1@${digest}`);
  expect(await fetch('org/production', 'v1', byKey)).toMatch(`was made for ${at('org/staging')}`);

  await pushChart('web', '1.0.0+a');
  await trusted.sign(at('charts/web:1.0.0_a'));
  expect(await fetch('charts', 'web:1.x', byKey, 'chart')).toMatch(/^1.0.0\+a@sha256/);
  for (const to of ['web:1.2.0', 'db:1.0.0_a']) {
    await copy('charts/web:1.0.0_a', `charts/${to}`, '--recursive');
    expect(await fetch('charts', to.replace(/:.*/, ':1.x'), byKey, 'chart')).toMatch(
      /it was signed as web 1.0.0\+a$/,
    );
  }
});

test('the referrers API is read in pages, and an attestation there is no signature', async () => {
  const digest = await pushArtifact('listed:v1');
  const path = `/v2/listed/manifests/${tagOf(digest)}`;
  const direct = async (url) =>
    globalThis.fetch(`http://${registry.host}${url}`, {
      headers: {
        accept: 'application/vnd.oci.image.index.v1+json,application/vnd.oci.image.manifest.v1+json',
      },
    });
  // This registry has no such API, so a front serves it from the list that cosign keeps under a tag.
  const front = await startFileServer();
  onTestFinished(front.stop);
  let status = 200;
  front.intercept = async ({ url }, response) => {
    if (url === path) return response.writeHead(404).end();
    if (!url.includes('/referrers/')) {
      const reply = await direct(url);
      return response.writeHead(reply.status).end(Buffer.from(await reply.arrayBuffer()));
    }
    const { manifests } = await (await direct(path)).json();
    const page = Number(/page=(\d+)/.exec(url)?.[1] ?? 0);
    const link = page + 1 < manifests.length ? { link: `<?page=${page + 1}>; rel="next"` } : {};
    // With no annotations, only the signed statement tells what it is.
    return response
      .writeHead(status, link)
      .end(JSON.stringify({ manifests: [{ digest: manifests[page].digest }] }));
  };
  const fetch = fetcher(new URL(front.url).host);
  await trusted.attest(at('listed:v1'));
  expect(await fetch('listed', 'v1', byKey)).toMatch(/it is not signed$/);
  await trusted.sign(at('listed:v1'));
  status = 503;
  expect(await fetch('listed', 'v1', byKey)).toMatch(/^cannot fetch .*HTTP 503 for the signatures in listed/);
  status = 200;
  expect(await fetch('listed', 'v1', byKey)).toBe(`v1@${digest}`);
});

test("a trusted root comes only from a TUF repository that its root's key has signed", async () => {
  const site = await startFileServer();
  onTestFinished(site.stop);
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const common = { version: 1, specVersion: '1.0.0', expires: '2999-01-01T00:00:00Z' };
  const signed = (role) => {
    const metadata = new Metadata(role);
    metadata.sign(
      (bytes) => new Signature({ keyID: 'key', sig: sign('sha256', bytes, privateKey).toString('hex') }),
    );
    return JSON.stringify(metadata.toJSON());
  };
  const root = new Root({ ...common, consistentSnapshot: true });
  const keyVal = { public: publicKey.export({ format: 'pem', type: 'spki' }) };
  for (const role of ['root', 'targets', 'snapshot', 'timestamp'])
    root.addKey(new Key({ keyID: 'key', keyType: 'ecdsa', scheme: 'ecdsa-sha2-nistp256', keyVal }), role);
  const [content, path] = [sigstore.trustedRoot, 'trusted_root.json'];
  const sha256 = hash('sha256', content);
  const targets = { [path]: new TargetFile({ path, length: content.length, hashes: { sha256 } }) };
  const first = new MetaFile({ version: 1 });
  site.put('timestamp.json', signed(new Timestamp({ ...common, snapshotMeta: first })));
  site.put('1.snapshot.json', signed(new Snapshot({ ...common, meta: { 'targets.json': first } })));
  site.put('1.targets.json', signed(new Targets({ ...common, targets })));
  site.put(`targets/${sha256}.${path}`, content);
  const repository = { url: site.url, root: Buffer.from(signed(root)) };
  expect(await downloadTrustedRoot(repository)).toBe(content);
  site.put(`targets/${sha256}.${path}`, content.replace('2020', '2019'));
  await expect(downloadTrustedRoot(repository)).rejects.toThrow(/cannot get Sigstore's trusted root.*hash/);
});

test('an unsigned artifact changes nothing, across a restart too', async () => {
  const app = await newApp(cluster);
  const release = sigstore.identity(WORKFLOW);
  const first = await pushArtifact('shop:1.0.0', 'a', 'b');
  await release.sign(at('shop:1.0.0'));
  await app.create(secret('sigstore', { 'trusted_root.json': sigstore.trustedRoot }));
  const verify = { identities: [{ issuer: ISSUER, subject: WORKFLOW }], trustedRootSecretName: 'sigstore' };
  const spec = { repository: `${registry.url}/shop`, reference: 'semver:1.x', verify };
  await cluster.client.create(merge(app.track, { spec }));
  await app.ready();

  await pushArtifact('shop:1.1.0', 'a', 'c');
  await cluster.requestSync(app.track);
  await cluster.waitCondition(app.track, 'Stalled', { status: 'True', message: /1.1.0@.* it is not signed/ });
  expect(await cluster.runGittrack(['diff', 'app', '-n', app.namespace])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/not verified/),
  });
  await controller.restart();
  await cluster.client.patch(app.ref('ConfigMap', 'a'), { data: null });
  await app.waitFor('ConfigMap', 'a', { data: configMap('a').data });
  expect([await app.names('ConfigMap'), (await cluster.client.get(app.track)).status.revision]).toEqual([
    ['a', 'b'],
    `1.0.0@${first}`,
  ]);
});

test("keys for Git leave a track's chart alone, and with sources a cosign key covers it and what the files name", async () => {
  const [app, author, site] = await Promise.all([newApp(cluster), sshSigningKey(), startFileServer()]);
  onTestFinished(site.stop);
  await Promise.all([
    pushChart('part', '1.0.0'),
    app.create(secret('signers', { 'ada.pub': author.publicKey })),
  ]);
  const dependencies = [{ name: 'part', version: '1.x', repository: `${registry.url}/charts` }];
  await commitSigned(app.repository, author, chartFiles('whole', {}, { dependencies }));
  const track = merge(app.track, { spec: { verify: { secretName: 'signers' } } });
  await cluster.client.create(track);
  await app.ready();
  const file = `${folderWith({ 'track.yaml': toYaml(track) })}/track.yaml`;
  const path = folderWith(chartFiles('whole', {}, { dependencies }));
  expect(await cluster.runGittrack(['render', file, '--offline', '--path', path])).toMatchObject({ code: 0 });

  await cluster.client.patch(app.ref('Secret', 'signers'), {
    data: { 'cosign.pub': btoa(trusted.publicKey) },
  });
  await pushChart('part', '1.1.0');
  await cluster.requestSync(app.track);
  await app.notReady({ message: /has a cosign key: set spec.verify.sources/ });
  await cluster.client.patch(app.track, { spec: { verify: { sources: ['Git', 'OCI'] } } });
  await app.notReady({ message: /the chart part:1.1.0@.* it is not signed/ });
  expect((await app.get('ConfigMap', 'part')).data).toEqual({ version: '1.0.0' });
  await trusted.sign(at('charts/part:1.1.0'));
  await cluster.requestSync(app.track);
  await app.waitFor('ConfigMap', 'part', { data: { version: '1.1.0' } });

  await site.publish(chartFiles('part', {}, { version: '1.2.0' }));
  const elsewhere = [{ ...dependencies[0], repository: site.url }];
  await commitSigned(app.repository, author, chartFiles('whole', {}, { dependencies: elsewhere }));
  await cluster.requestSync(app.track);
  await app.notReady({ message: /is not verified.*it cannot be signed/ });
  expect(await app.names('ConfigMap')).toEqual(['part']);
});

test('a pin reaches only a chart that is signed by the keys of today', async () => {
  const app = await newApp(cluster);
  for (const [version, key] of Object.entries({ '1.0.0': other, '2.0.0': trusted })) {
    await pushChart('solo', version);
    await key.sign(at(`charts/solo:${version}`), 'tag');
  }
  await app.create(secret('signers', { 'old.pub': other.publicKey, 'new.pub': trusted.publicKey }));
  const chart = { repository: `${registry.url}/charts`, name: 'solo', version: '1.0.0' };
  const track = await cluster.client.create(
    chartTrack({ namespace: app.namespace, chart, verify: { secretName: 'signers' } }),
  );
  await cluster.waitReady(track);
  await cluster.client.patch(track, { spec: { helm: { chart: { version: '2.0.0' } } } });
  await app.waitFor('ConfigMap', 'solo', { data: { version: '2.0.0' } });
  const [, { revision, recipe }] = (await cluster.waitReady(track)).status.history;

  await cluster.client.patch(app.ref('Secret', 'signers'), { data: { 'old.pub': null } });
  const annotations = { 'faros.pusher.com/pin': `${revision} ${recipe}` };
  await cluster.client.patch(track, { metadata: { annotations } });
  await app.notReady({ message: /solo:1.0.0@.* signed by a key that is not trusted/ });
  expect((await app.get('ConfigMap', 'solo')).data).toEqual({ version: '2.0.0' });
});
