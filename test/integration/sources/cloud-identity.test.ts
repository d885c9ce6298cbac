// No test here can reach a cloud or a metadata service: see test/support/clouds, and the settings in internal/cloud.
import { once } from 'node:events';
import { readFileSync, symlinkSync } from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { CloudLogins, fromApiServer, Principal } from '../../../controllers/engine/index.ts';
import { provider as google } from '../../../internal/cloud/gcp.ts';
import { Client } from '../../../internal/kube/client.ts';
import { Connection } from '../../../internal/kube/connection/connection.ts';
import {
  chartFiles,
  chartTrack,
  folderWith,
  LOGIN,
  startFileServer,
  startRegistry,
  tool,
} from '../../support/charts.ts';
import { AWS_ACCOUNT, CODECOMMIT, ECR, KEYS, REGION, startMoto } from '../../support/clouds/aws.ts';
import { ACR, AKS_SCOPE, AZURE_ACCOUNT, VAULT_KEY } from '../../support/clouds/azure.ts';
import { ARTIFACT_REGISTRY, GCP_ACCOUNT, GKE, KMS_KEY } from '../../support/clouds/gcp.ts';
import { startClouds } from '../../support/clouds/index.ts';
import { startSigstore } from '../../support/cosign.ts';
import {
  configMap,
  eventually,
  filesOf,
  gitTrack,
  manifest,
  ref,
  secret,
  toYaml,
  useCluster,
} from '../../support/index.ts';
import { ageKeys, sopsEncrypt } from '../../support/keys.ts';
import { allSaidIn } from '../../support/leaks.ts';
import { checkoutWith, reportIn, trackOn, treeOf } from '../../support/previews.ts';
import { runGittrack } from '../../support/program.ts';

const cluster = useCluster();
const CLOUDS = {
  AWS: {
    annotations: AWS_ACCOUNT,
    registry: ECR,
    git: `https://${CODECOMMIT}/v1/repos`,
    refusal: '403 (AccessDenied)',
  },
  Azure: {
    annotations: AZURE_ACCOUNT,
    registry: ACR,
    git: 'https://dev.azure.com/shop/_git',
    refusal: '401 (AADSTS700213)',
  },
  GCP: {
    annotations: GCP_ACCOUNT,
    registry: ARTIFACT_REGISTRY,
    git: undefined,
    refusal: '400 (invalid_grant)',
  },
};
const PROVIDERS = Object.keys(CLOUDS);
const OWN = { namespace: 'default', name: 'gittrack' };

let clouds, moto, registry, controller, person, agent, signed;
const encrypted = {};

async function encrypt(provider: string, content: string, ...flags: string[]) {
  const key = { AWS: ['--kms', moto.keyArn], Azure: ['--azure-kv', VAULT_KEY], GCP: ['--gcp-kms', KMS_KEY] };
  return sopsEncrypt(
    content,
    'db.yaml',
    [...key[provider], '--encrypted-regex', '^(data|stringData)$', ...flags],
    {
      ...person,
      AWS_EC2_METADATA_DISABLED: 'true',
      AZURE_TOKEN_CREDENTIALS: 'AzureCLICredential',
      GOOGLE_OAUTH_ACCESS_TOKEN: clouds.issue('google'),
      SOPS_GCP_KMS_CLIENT_TYPE: 'rest',
      GCE_METADATA_HOST: 'no address',
    },
  );
}

beforeAll(async () => {
  [moto, registry] = await Promise.all([startMoto(), startRegistry()]);
  clouds = await startClouds(cluster, { moto: moto.url, registry: registry.host });
  // The stand-ins come first, so no real az or gcloud runs.
  const PATH = clouds.programs + path.delimiter + process.env.PATH;
  person = {
    ...clouds.env,
    PATH,
    HOME: folderWith({}),
    AWS_ACCESS_KEY_ID: KEYS.id,
    AWS_SECRET_ACCESS_KEY: KEYS.secret,
  };
  // That of EKS Pod Identity.
  agent = http.createServer(({ headers }, response) => {
    const keys = {
      AccessKeyId: KEYS.id,
      SecretAccessKey: KEYS.secret,
      Token: '',
      Expiration: '2100-01-01T00:00:00Z',
    };
    response.writeHead(headers.authorization === 'of-the-pod' ? 200 : 401).end(JSON.stringify(keys));
  });
  await once(agent.listen(0, '127.0.0.1'), 'listening');

  await cluster.client.create(manifest('ServiceAccount', { ...OWN, annotations: AZURE_ACCOUNT }));
  await cluster.kubectl([
    'create',
    'clusterrolebinding',
    'own',
    '--clusterrole=cluster-admin',
    '--serviceaccount=default:gittrack',
  ]);
  controller = await cluster.startController({
    args: ['--allow-controller-identity', '--log-level=debug'],
    kubeconfig: cluster.writeKubeconfig({
      token: await cluster.serviceAccountToken(OWN.namespace, OWN.name),
    }),
    env: {
      ...clouds.env,
      AWS_CONTAINER_CREDENTIALS_FULL_URI: `http://127.0.0.1:${agent.address().port}/v1/credentials`,
      AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE: path.join(folderWith({ token: 'of-the-pod' }), 'token'),
    },
  });
  await registry.push(chartFiles('web', { map: configMap('{{ .Release.Name }}') }));
  const sigstore = await startSigstore();
  const key = await sigstore.newKey();
  signed = { revision: await registry.pushImage('images/web:1.0.0'), publicKey: key.publicKey };
  await key.sign(`${registry.host}/images/web:1.0.0`).finally(sigstore.stop);
  for (const provider of PROVIDERS)
    encrypted[provider] = await encrypt(
      provider,
      toYaml(secret('db', { password: `opened-by-${provider}` })),
    );
});

afterAll(async () => {
  await controller?.dispose();
  clouds?.stop();
  agent?.close().closeAllConnections();
  await Promise.all([moto?.stop(), registry?.stop()]);
});

/** A namespace with an account that the cloud trusts. */
async function tenantOf(provider: string, annotations = CLOUDS[provider].annotations) {
  const namespace = await cluster.createNamespace();
  const account = await cluster.client.create(
    manifest('ServiceAccount', { name: 'puller', namespace, annotations }),
  );
  const cloudIdentity = { provider, serviceAccountName: 'puller' };
  const chart = { repository: `oci://${CLOUDS[provider].registry}/charts`, name: 'web', version: '1.0.0' };
  return {
    namespace,
    account,
    cloudIdentity,
    chart,
    /** GCP has no Git host that a token serves. */
    urlOf: ({ url }) =>
      CLOUDS[provider].git ? `${CLOUDS[provider].git}/${path.basename(url, '.git')}` : url,
    trackChart: (name = 'app', spec = {}) =>
      cluster.client.create(chartTrack({ name, namespace, chart, cloudIdentity, ...spec })),
    exchanges: () => clouds.granted.filter((grant) => grant.account === `${namespace}/puller`).length,
  };
}

const waitFailure = (track, message: RegExp) =>
  cluster.waitCondition(track, 'Ready', { status: 'False', message });
const literally = (text: string) => new RegExp(text.replace(/[().]/g, '\\$&'));
const passwordIn = async (namespace) =>
  atob((await cluster.client.get(ref('Secret', namespace, 'db'))).data.password);

describe.each(PROVIDERS)('an identity of %s', (provider) => {
  test('fetches and decrypts, with one token for all its tracks, and a person previews with their own login', async () => {
    const { namespace, cloudIdentity, urlOf, trackChart, exchanges } = await tenantOf(provider);
    const charts = [await trackChart('one'), await trackChart('two')];
    for (const track of charts) await cluster.waitReady(track);
    expect(exchanges()).toBe(1);

    const repository = await cluster.createRepository({ 'db.yaml': encrypted[provider] });
    const track = await cluster.createTrack({
      namespace,
      repository: urlOf(repository),
      cloudIdentity,
      decryption: {},
    });
    await cluster.waitReady(track);
    expect(await passwordIn(namespace)).toBe(`opened-by-${provider}`);
    expect(await allSaidIn(cluster, controller, namespace)).not.toMatch(/cloud-token-|eyJhbG|opened-by/);

    const before = exchanges();
    const diff = (...args) => cluster.runGittrack(['diff', ...args, '-n', namespace], { env: person });
    for (const { code, stdout, stderr } of await Promise.all([
      diff('one'),
      diff('app', '--path', repository.dir),
    ])) {
      expect(stdout + stderr).not.toMatch(/your own|Warning/);
      expect(code, stdout + stderr).toBe(0);
    }
    expect(exchanges()).toBe(before);
  });

  test('lists, resolves and verifies an image', async () => {
    const { namespace, cloudIdentity } = await tenantOf(provider);
    await cluster.client.create(secret({ name: 'keys', namespace }, { 'cosign.pub': signed.publicKey }));
    const repository = await cluster.createRepository({
      'a.yaml': toYaml(configMap('a', { image: '${WEB}' })),
    });
    const name = `${CLOUDS[provider].registry}/images/web`;
    const images = [{ name, range: '1.x', variable: 'WEB' }];
    const verify = { secretName: 'keys', sources: ['OCI'] };
    await cluster.waitReady(
      await cluster.createTrack({ namespace, repository, cloudIdentity, images, verify }),
    );
    expect((await cluster.client.get(ref('ConfigMap', namespace, 'a'))).data.image).toBe(
      `${name}:${signed.revision}`,
    );
  });

  test('is renewed with no new download or clone', async ({ onTestFinished }) => {
    clouds.lifetime = 1;
    onTestFinished(() => void (clouds.lifetime = 3600));
    const { namespace, cloudIdentity, urlOf, trackChart, chart } = await tenantOf(provider);
    const name = `renewed-${provider.toLowerCase()}`;
    await registry.push(chartFiles(name, { map: configMap('chart') }));
    const repository = await cluster.createRepository(filesOf([configMap('a')]));
    const tracks = [
      await trackChart('chart', { chart: { ...chart, name } }),
      await cluster.createTrack({ namespace, repository: urlOf(repository), cloudIdentity }),
    ];
    for (const track of tracks) await cluster.waitReady(track);

    const names = [name, ...(CLOUDS[provider].git ? [path.basename(repository.url, '.git')] : [])];
    const served = (part: string) =>
      clouds.requests.filter(({ path, status }) => status === 200 && path.includes(`/${part}/`));
    // CodeCommit's password differs each second, so the user counts there.
    const tokenOf = ({ host, authorization }) =>
      host === CODECOMMIT ? atob(authorization.slice(6)).split(':')[0] : authorization;
    const downloads = () =>
      names.flatMap(served).filter(({ path }) => /blobs|upload-pack$/.test(path.split('?')[0])).length;
    const [old, downloaded] = [new Set(names.flatMap(served).map(tokenOf)), downloads()];
    await eventually(async () => {
      for (const track of tracks) await cluster.sync(track);
      return names.every((part) => !old.has(tokenOf(served(part).at(-1))));
    });
    expect(downloaded).toBeGreaterThan(0);
    expect(downloads()).toBe(downloaded);
    for (const track of tracks) await cluster.client.patch(track, { spec: { suspend: true } });
  });

  test('that the cloud refuses says why, shows no token, and prunes nothing', async () => {
    const { namespace, account, cloudIdentity, trackChart } = await tenantOf(provider);
    clouds.refused.add(`${namespace}/puller`);
    const repository = await cluster.createRepository(filesOf([configMap('old')]));
    const track = await cluster.createTrack({
      name: 'files',
      namespace,
      repository,
      cloudIdentity,
      decryption: {},
    });
    await cluster.waitReady(track);
    await repository.commit({ 'configmap-old.yaml': null, 'db.yaml': encrypted[provider] });
    await cluster.requestSync(track);
    const chart = await trackChart();
    const why = literally(`${provider} identity of the ServiceAccount ${namespace}/puller: `).source;
    await waitFailure(chart, new RegExp(`${why}.*${literally(CLOUDS[provider].refusal).source}`));
    await waitFailure(track, new RegExp(provider === 'Azure' ? 'answered HTTP 401' : why));
    await cluster.client.get(ref('ConfigMap', namespace, 'old'));
    expect(await allSaidIn(cluster, controller, namespace)).not.toContain('eyJhbG');

    clouds.refused.clear();
    await cluster.sync(chart);
    await cluster.sync(track);
    await cluster.client.delete(account);
    await cluster.requestSync(chart);
    await waitFailure(chart, /the account does not exist/);
  });
});

test("what one identity has decrypted is not given to another, and a Secret's key serves beside it", async () => {
  const age = await ageKeys();
  const text = await encrypt('AWS', toYaml(secret('db', { password: 'for-two' })), '--age', age.recipient);
  const repository = await cluster.createRepository({ 'db.yaml': text });
  const [ours, theirs] = [await tenantOf('AWS'), await tenantOf('AWS', {})];
  const create = ({ namespace, cloudIdentity }) =>
    cluster.createTrack({ namespace, repository, cloudIdentity, decryption: {} });
  await cluster.waitReady(await create(ours));
  const track = await create(theirs);
  await waitFailure(track, /needs the annotation eks.amazonaws.com\/role-arn/);
  await cluster.client.create(secret({ name: 'keys', namespace: theirs.namespace }, age.secret));
  await cluster.client.patch(track, { spec: { decryption: { secretName: 'keys' } } });
  await cluster.waitReady(track);
  expect(await passwordIn(theirs.namespace)).toBe('for-two');
});

test('no token goes to a key service or token service that a file or registry names elsewhere', async () => {
  const { namespace, cloudIdentity, trackChart, chart } = await tenantOf('Azure');
  const site = await startFileServer();
  const files = { 'db.yaml': encrypted.Azure.replace('https://example.vault.azure.net', site.url) };
  const repository = await cluster.createRepository(files);
  const track = await cluster.createTrack({
    name: 'files',
    namespace,
    repository,
    cloudIdentity,
    decryption: {},
  });
  await waitFailure(track, /no host of Azure/);
  const elsewhere = await trackChart('app', { chart: { ...chart, repository: `oci://${ACR}/elsewhere` } });
  await waitFailure(elsewhere, /a token service on another host/);
  site.stop();
  expect(site.requests).toEqual([]);
  expect(clouds.requests.filter(({ host, path }) => host !== ACR && path.startsWith('/oauth2'))).toEqual([]);
});

test.for(['AWS', 'Azure'])(
  "a ClusterGitTrack may have the controller's own identity of %s",
  async (provider) => {
    const { namespace, chart } = await tenantOf(provider);
    const track = chartTrack({
      name: namespace,
      chart,
      cloudIdentity: { provider },
      defaultNamespace: namespace,
    });
    await cluster.waitReady(await cluster.client.create(track));
    await cluster.client.get(ref('ConfigMap', namespace, namespace));
  },
);

test('a person with no login is told how to get one, and still sees a diff of what is not encrypted', async () => {
  const { namespace, cloudIdentity, trackChart } = await tenantOf('AWS');
  const repository = await cluster.createRepository({
    'db.yaml': encrypted.AWS,
    ...filesOf([configMap('a')]),
  });
  const track = await cluster.createTrack({
    name: 'files',
    namespace,
    repository,
    cloudIdentity,
    decryption: {},
  });
  for (const one of [track, await trackChart()]) await cluster.waitReady(one);
  const checkout = folderWith({ 'db.yaml': encrypted.AWS, ...filesOf([configMap('a', { key: 'changed' })]) });
  const env = { ...clouds.env, HOME: folderWith({}) };
  const diff = (...args) => cluster.runGittrack(['diff', ...args, '-n', namespace], { env });
  const [chart, files] = await Promise.all([diff('app'), diff('files', '--path', checkout)]);
  expect(chart.stderr).toMatch(/cannot use your own AWS login: .*aws\s+sso\s+login/s);
  expect(files.stdout + files.stderr).toMatch(/your\s+own\s+AWS\s+login\s+does\s+not\s+open/);
  expect(files.stdout).toMatch(/\+ +key: changed/);
});

test("render takes a person's profile but no node's, and says which program is missing", async ({
  onTestFinished,
}) => {
  const profile = `[default]\naws_access_key_id=${KEYS.id}\naws_secret_access_key=${KEYS.secret}\n`;
  const ofNode = `[node]\nrole_arn=${AWS_ACCOUNT['eks.amazonaws.com/role-arn']}\ncredential_source=Ec2InstanceMetadata\n`;
  const home = folderWith({ '.aws/credentials': profile + ofNode });
  const metadata = await startFileServer();
  onTestFinished(metadata.stop);
  symlinkSync((await tool('sh', ['-c', 'command -v helm'])).trim(), path.join(home, 'helm'));
  const render = (provider, AWS_PROFILE = 'default') => {
    const chart = { repository: `oci://${CLOUDS[provider].registry}/charts`, name: 'web' };
    const track = chartTrack({
      namespace: 'default',
      chart,
      cloudIdentity: { provider, serviceAccountName: 'puller' },
    });
    const env = {
      ...clouds.env,
      HOME: home,
      PATH: home,
      AWS_PROFILE,
      AWS_EC2_METADATA_SERVICE_ENDPOINT: metadata.url,
    };
    return cluster.runGittrack(['render', path.join(folderWith({ 'a.yaml': toYaml(track) }), 'a.yaml')], {
      env,
    });
  };
  const [aws, node, gcp] = await Promise.all([render('AWS'), render('AWS', 'node'), render('GCP')]);
  expect(node.stderr).toMatch(/your profile gave no credentials/);
  expect(metadata.requests).toEqual([]);
  expect(aws).toMatchObject({ code: 0, stdout: expect.stringContaining('kind: ConfigMap'), stderr: '' });
  expect(gcp.stderr).toMatch(/gcloud is not on the PATH/);
});

test("--base needs no key, and uses a person's login only for addresses that the base commit has", async () => {
  const cloudIdentity = { provider: 'Azure', serviceAccountName: 'puller' };
  const chartAt = (name, folder, helm = {}) =>
    chartTrack({
      name,
      namespace: 'shop',
      chart: { repository: `oci://${ACR}/${folder}`, name: 'web' },
      cloudIdentity,
      helm,
    });
  const files = trackOn('files', { cloudIdentity, decryption: {} });
  await registry.push(chartFiles('web', { map: configMap('private') }), 'private');
  const { dir } = await checkoutWith(
    { ...treeOf(chartAt('web', 'charts'), files), 'files/a.yaml': toYaml(configMap('a')) },
    {
      ...treeOf(chartAt('web', 'charts', { releaseName: 'renamed' }), chartAt('new', 'private')),
      'files/db.yaml': encrypted.Azure,
    },
  );
  const { actions, notCompared } = reportIn(
    await runGittrack(['diff', '--base', 'main', '-o', 'json'], { cwd: dir, env: person }),
  );
  expect(actions).toEqual(expect.arrayContaining(['create ConfigMap renamed', 'create Secret db']));
  expect(JSON.stringify(notCompared)).toContain('serves only the addresses that the base revision has');
  expect(actions).not.toContain('create ConfigMap private');
});

test("a cloud's code is loaded only for a track that asks for that cloud", async () => {
  async function loadedFor(object) {
    const file = path.join(folderWith({ 'a.yaml': toYaml(object) }), 'a.yaml');
    const { code, stderr } = await cluster.runGittrack(['render', file], {
      env: { ...person, NODE_DEBUG: 'esm' },
    });
    expect(code).toBe(0);
    return [...new Set(stderr.match(/(?<=dist\/)(aws|azure|gcp)(?=-)/g))];
  }
  const chart = { repository: `oci://${ACR}/charts`, name: 'web' };
  const track = chartTrack({
    namespace: 'default',
    chart,
    cloudIdentity: { provider: 'Azure', serviceAccountName: 'a' },
  });
  expect(await Promise.all([loadedFor(configMap('a')), loadedFor(track)])).toEqual([[], ['azure']]);
});

test('a login serves what the files name on its host, and no other host', async ({ onTestFinished }) => {
  const [site, other] = [await startFileServer({ withLogin: true }), await startFileServer()];
  for (const one of [site, other]) onTestFinished(one.stop);
  site.put('a.yaml', toYaml(configMap('a')));
  other.put('b.yaml', toYaml(configMap('b')));
  const namespace = await cluster.createNamespace();
  await cluster.client.create(secret({ name: 'more', namespace }, LOGIN));
  const resources = [`${site.url}/a.yaml`, `${other.url}/b.yaml`];
  const repository = await cluster.createRepository({ 'kustomization.yaml': toYaml({ resources }) });
  const track = await cluster.createTrack({ namespace, repository });
  await waitFailure(track, /asks for credentials/);
  const logins = [{ host: new URL(site.url).host, secretName: 'more' }];
  await cluster.client.patch(track, { spec: { logins } });
  await cluster.waitReady(track);

  // An index on the other host, whose archives are on the first. A login that it does not need may be broken.
  await site.publish(chartFiles('web', { map: configMap('of-chart') }), '--url', site.url);
  other.put('index.yaml', readFileSync(path.join(site.dir, 'index.yaml')));
  const chart = { repository: other.url, name: 'web', version: '1.0.0' };
  const unused = { host: '127.0.0.1:1', secretName: 'missing' };
  await cluster.waitReady(
    await cluster.client.create(chartTrack({ name: 'chart', namespace, chart, logins: [unused, ...logins] })),
  );

  // An unmerged change of the track, which would send the Secret to another host.
  const moved = gitTrack({
    namespace,
    repository,
    logins: [{ ...logins[0], host: new URL(other.url).host }],
  });
  const roots = await cluster.createRepository({
    'app.yaml': toYaml(gitTrack({ namespace, repository, logins })),
  });
  await cluster.waitReady(await cluster.createTrack({ name: 'root', namespace, repository: roots }));
  const checkout = folderWith({ 'app.yaml': toYaml(moved) });
  const { stdout, stderr } = await cluster.runGittrack(['diff', 'root', '-n', namespace, '--path', checkout]);
  expect(stdout + stderr).toContain('logins');
  expect(other.requests.length).toBeGreaterThan(1);
  expect(other.requests.filter(({ headers }) => headers.authorization)).toEqual([]);
});

describe('within one process', () => {
  let client;
  beforeAll(() => {
    for (const [name, value] of Object.entries(clouds.env)) vi.stubEnv(name, value);
    client = new Client(new Connection({ kubeconfig: cluster.kubeconfig }), { userAgent: 'test' });
  });
  afterAll(() => {
    client.connection.close();
    vi.unstubAllEnvs();
  });
  function loginsOf(namespace: string | undefined, settings = {}) {
    const track = fromApiServer.readTrack(gitTrack({ namespace, repository: 'https://example.com/a' }));
    const cloud = { allowsOwnIdentity: false, allowedRepositories: [], ...settings };
    return CloudLogins.of(Principal.ofTrack(track, {}), { client, cloud });
  }
  async function clusterTokens(provider: string) {
    const { namespace } = await tenantOf(provider);
    const identity = { provider, account: { namespace, name: 'puller' } };
    return async (server: string, name?: string) =>
      (await loginsOf(namespace).forCluster(identity, { server, name })).value;
  }

  test('a token for EKS is good for the cluster of that name alone', async () => {
    const tokenFor = await clusterTokens('AWS');
    const server = `https://0123ABCD.gr7.${REGION}.eks.amazonaws.com`;
    const token = await tokenFor(server, `arn:aws:eks:${REGION}:123456789012:cluster/eu`);
    expect([clouds.isEksToken(token, 'eu'), clouds.isEksToken(token, 'us')]).toEqual([true, false]);
    await expect(tokenFor(server)).rejects.toThrow(/needs the cluster's name/);
    await expect(tokenFor('https://example.com', 'eu')).rejects.toThrow(/no host of AWS/);
  });

  test('a token for AKS is one for its API servers', async () => {
    const tokenFor = await clusterTokens('Azure');
    expect(clouds.opens(await tokenFor('https://eu-1a2b.hcp.westeurope.azmk8s.io:443'), AKS_SCOPE)).toBe(
      true,
    );
    await expect(tokenFor('https://example.com')).rejects.toThrow(/no host of Azure/);
  });

  test('a token for GKE goes to its DNS endpoint, or to an address that Google confirms', async () => {
    const tokenFor = await clusterTokens('GCP');
    expect(clouds.opens(await tokenFor('https://gke-1a2b.europe-west1.gke.goog'), 'google')).toBe(true);
    expect(clouds.opens(await tokenFor(`https://${GKE.endpoint}`, GKE.name), 'google')).toBe(true);
    await expect(tokenFor(`https://${GKE.endpoint}`)).rejects.toThrow(/needs the cluster's DNS endpoint/);
    await expect(tokenFor('https://203.0.113.8', GKE.name)).rejects.toThrow(/no endpoint of/);
  });

  test('on GKE an account needs no annotation, since its token names the cluster', async () => {
    const { namespace } = await tenantOf('GCP', {});
    const origin = { type: 'artifact', url: `oci://${ARTIFACT_REGISTRY}/a`, reference: '1' };
    const identity = { provider: 'GCP', account: { namespace, name: 'puller' } };
    await expect(loginsOf(namespace).forSource(identity, origin)).rejects.toThrow(
      /not GKE, so it needs the annotation/,
    );

    // This API server has another issuer, so the token that is only read is made up.
    const claims = Buffer.from(JSON.stringify({ iss: `https://container.googleapis.com/v1/${GKE.name}` }));
    const token = async (audience) =>
      audience === 'gittrack'
        ? `.${claims.toString('base64url')}.`
        : (
            await cluster.kubectl(['create', 'token', 'puller', '-n', namespace, '--audience', audience])
          ).trim();
    const subject = { provider: 'GCP', key: namespace, type: 'account', account: { annotations: {}, token } };
    expect(
      clouds.opens((await google.keyServiceLogin(subject)).env.GOOGLE_OAUTH_ACCESS_TOKEN, 'google'),
    ).toBe(true);
  });

  test("nobody gets another namespace's identity, the controller's without the flag, or a token for a forbidden URL", async () => {
    const { namespace, chart, exchanges } = await tenantOf('Azure');
    const origin = { type: 'chart', url: chart.repository, reference: 'web:1.0.0' };
    const identity = { provider: 'Azure', account: { namespace, name: 'puller' } };
    const [own, allowsOwnIdentity] = [{ provider: 'Azure' }, true];
    await expect(loginsOf('other').forSource(identity, origin)).rejects.toThrow(/its own namespace/);
    await expect(loginsOf(namespace, { allowsOwnIdentity }).forSource(own, origin)).rejects.toThrow(
      /its own namespace/,
    );
    await expect(loginsOf(undefined).forSource(own, origin)).rejects.toThrow(/--allow-controller-identity/);
    const within = (pattern) =>
      loginsOf(namespace, { allowedRepositories: [pattern] }).forSource(identity, origin);
    expect(await within('oci://other.azurecr.io')).toEqual({});
    expect(exchanges()).toBe(0);
    expect(await within(`oci://${ACR}/charts/*`)).toHaveProperty('credentials');
  });
});
