// The image of the real Dockerfile, run as the chart's pod. `npm run test:image` runs this, and `npm test` does not.
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { output, temporaryFolder } from '../../hack/processes/processes.ts';
import { chartFiles, folderWith, startFileServer, tool } from '../support/charts.ts';
import { configMap, eventually, manifest, ref, secret, toYaml, useCluster } from '../support/index.ts';
import { ageKeys, sopsEncrypt, startTransitService } from '../support/keys.ts';
import { certificateChain, startTlsFront } from '../support/network.ts';
import { startCommand } from '../support/pods.ts';
import { buildImage } from './build.ts';
import { containerCommand } from './container.ts';

const cluster = useCluster({ crds: 'none' });
const SYSTEM = 'gittrack-system';
const { root: authority, leaf } = certificateChain();
const folder = temporaryFolder('image');
let image, deployment;

beforeAll(async () => {
  image = await buildImage(folder.path);
  const values = {
    env: [{ name: 'NODE_EXTRA_CA_CERTS', value: '/etc/extra/ca.pem' }],
    volumes: [{ name: 'ca', configMap: { name: 'ca' } }],
    volumeMounts: [{ name: 'ca', mountPath: '/etc/extra' }],
  };
  const install = ['install', 'gittrack', 'config/chart', `--namespace=${SYSTEM}`, '--create-namespace'];
  await tool('helm', [...install, '--values=-'], {
    input: JSON.stringify(values),
    env: { KUBECONFIG: cluster.kubeconfig },
  });
  await cluster.kubectl(['wait', '--for=condition=Established', 'crds', '--all']);
  await cluster.client.create(configMap({ name: 'ca', namespace: SYSTEM }, { 'ca.pem': authority }));
  deployment = await cluster.client.get(ref('Deployment', SYSTEM, 'gittrack'));
}, 1_200_000);
afterAll(() => folder.remove());

async function inContainer(...command: string[]) {
  const [program, ...args] = await containerCommand(cluster, image, deployment, command);
  return (await output(program, args)).trim();
}

test('the container has Node 24, no privileges and no CA bundle, and can write only to /tmp', async () => {
  expect(await inContainer('node', '--version')).toMatch(/^v24\./);
  expect(await inContainer('cat', '/proc/self/status')).toMatch(
    /\nPid:\s1\n.*Uid:\s1000\s1000\s.*CapEff:\s0+\nCapBnd:\s0+\n.*NoNewPrivs:\s1/s,
  );
  const find = (tests: string) =>
    inContainer('sh', '-c', `find / -path /proc -prune -o ${tests} -print || true`);
  expect(await find('-writable ! -type c ! -type l')).toBe('/tmp');
  expect(await find('"(" -name ca-certificates.crt -o -name cacert.pem -o -name git ")" ! -type d')).toBe('');
});

test('its command line prints the installation', async () => {
  expect(await inContainer(...image.config.Entrypoint, 'install', '--export')).toContain('kind: Deployment');
});

test('the controller syncs a chart, an overlay and SOPS files over TLS, and ends cleanly', async () => {
  const requests = cluster.audit(`system:serviceaccount:${SYSTEM}:gittrack`);
  const { startupProbe, livenessProbe, readinessProbe } = deployment.spec.template.spec.containers[0];
  const command = await containerCommand(cluster, image, deployment);
  const pod = await startCommand(cluster, command, {}, readinessProbe.httpGet.path);
  const namespace = await cluster.createNamespace();

  const [charts, vault, age] = await Promise.all([startFileServer(), startTransitService(), ageKeys()]);
  onTestFinished(charts.stop);
  await charts.publish(chartFiles('web', { a: configMap('from-chart', { key: '{{ .Release.Name }}' }) }));
  const key = await startTlsFront(leaf, `${vault.address}/v1/transit/keys/shop`);
  const SSL_CERT_FILE = `${folderWith({ 'ca.pem': authority })}/ca.pem`;
  const password = (name: string) => toYaml(secret(name, { password: `of-${name}` }));
  const repository = await cluster.createRepository({
    'base/kustomization.yaml': 'resources: [settings.yaml]\n',
    'base/settings.yaml': toYaml(configMap('settings')),
    'overlay/kustomization.yaml': 'resources: [../base, age.yaml, vault.yaml]\nnamePrefix: prod-\n',
    'overlay/age.yaml': await age.encrypt(password('age')),
    'overlay/vault.yaml': await sopsEncrypt(password('vault'), 'a.yaml', ['--hc-vault-transit', key], {
      VAULT_TOKEN: 'writer',
      SSL_CERT_FILE,
    }),
  });
  await cluster.client.create(
    secret({ name: 'keys', namespace }, { ...age.secret, 'sops.vault-token': 'reader' }),
  );

  const specs = {
    chart: {
      helm: { chart: { repository: await startTlsFront(leaf, charts.url), name: 'web', version: '1.x' } },
    },
    overlay: {
      repository: await startTlsFront(leaf, repository.url),
      reference: 'main',
      subPath: 'overlay',
      decryption: { secretName: 'keys' },
    },
  };
  for (const [name, spec] of Object.entries(specs))
    await cluster.waitReady(await cluster.client.create(manifest('GitTrack', { name, namespace }, { spec })));
  const dataOf = async (kind: string, name: string) =>
    (await cluster.client.get(ref(kind, namespace, name))).data;
  expect(await dataOf('ConfigMap', 'from-chart')).toEqual({ key: 'chart' });
  expect(await dataOf('ConfigMap', 'prod-settings')).toEqual(configMap('settings').data);
  for (const name of ['age', 'vault'])
    expect(await dataOf('Secret', `prod-${name}`)).toEqual({ password: btoa(`of-${name}`) });
  for (const { httpGet } of [startupProbe, livenessProbe]) expect(await pod.probe(httpGet.path)).toBe(200);

  // unshare passes no signal on to the container's first process.
  process.kill(Number(readFileSync(`/proc/${pod.pid}/task/${pod.pid}/children`, 'utf8')), 'SIGTERM');
  await eventually(() => !pod.isRunning());
  expect(pod.exitCode()).toBe(0);
  expect((await cluster.client.get(ref('Lease', SYSTEM, 'gittrack'))).spec.holderIdentity).toBeFalsy();
  expect(pod.complaints()).toEqual([]);
  expect(requests()).not.toEqual([]);
  expect(requests().filter(({ code }) => code === 403)).toEqual([]);
});
