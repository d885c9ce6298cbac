import { expect, onTestFinished, test } from 'vitest';
import { startApiProxy } from '../../support/api-proxy.ts';
import { latch } from '../../support/latch.ts';
import { configMap, eventually, filesOf, ref, useCluster } from '../../support/index.ts';

const cluster = useCluster();
const PING = '/version?';

async function setUp(files = filesOf([configMap('a')])) {
  const proxy = await startApiProxy(cluster);
  const controller = await cluster.startController({ kubeconfig: proxy.kubeconfig });
  const namespace = await cluster.createNamespace();
  const repository = await cluster.createRepository(files);
  const track = await cluster.createTrack({ namespace, repository });
  onTestFinished(async () => {
    proxy.stop();
    await cluster.client.delete(track);
  });
  await cluster.waitReady(track);
  const logged = (text: string) => controller.logs.filter(({ message }) => message.includes(text));
  const pings = () => proxy.requests.filter(({ url }) => url === PING).length;
  const change = async () => {
    const sha = await repository.commit(filesOf([configMap('a', { key: 'new' })]));
    await cluster.requestSync(track);
    return sha;
  };
  return { proxy, namespace, track, logged, pings, change };
}

test.for([
  ['does not answer', ({ forward }, over) => over.then(() => forward())],
  ['only answers 429', ({ fail }) => fail(429, { retryAfter: 1 })],
])('a server that %s is logged once, and so is its return', async ([fault, treat]) => {
  const { proxy, track, logged, pings, change } = await setUp();
  const over = latch();
  const before = pings();
  proxy.intercept = (exchange) => treat(exchange, over.opened);
  const sha = await change();
  await eventually(() => pings() >= before + 3);
  expect(logged(`The API server at ${proxy.server} ${fault}`)).toMatchObject([{ level: 'warn' }]);
  expect(logged('answers again')).toEqual([]);

  proxy.intercept = undefined;
  over.open();
  await cluster.waitReady(track, sha);
  expect(logged('The API server answers again')).toMatchObject([
    { level: 'info', duration: expect.any(Number) },
  ]);
  expect(logged(`The API server at ${proxy.server} ${fault}`)).toHaveLength(1);
});

test('one write that hangs, as behind a webhook, is not blamed on the server', async () => {
  const { proxy, logged, pings, change } = await setUp();
  const before = pings();
  proxy.intercept = ({ request, forward }) =>
    request.isWrite && request.resource === 'configmaps' ? undefined : forward();
  await change();
  await eventually(() => pings() >= before + 2);
  expect(logged('The API server')).toEqual([]);
});

test('a server that comes back in another version, with the same kinds, has its charts rendered again', async () => {
  const { proxy, namespace } = await setUp({
    'Chart.yaml': 'apiVersion: v2\nname: app\nversion: 1.0.0\n',
    'templates/a.yaml':
      'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {version: "{{ .Capabilities.KubeVersion.Version }}"}\n',
  });
  proxy.intercept = ({ cut }) => cut();
  const before = proxy.requests.length;
  proxy.cutAll();
  await eventually(() => proxy.requests.length > before);
  proxy.intercept = ({ request, response, forward }) =>
    request.url.startsWith('/version') ? response.end('{"gitVersion":"v1.34.99"}') : forward();
  await eventually(async () =>
    expect((await cluster.client.get(ref('ConfigMap', namespace, 'a'))).data).toEqual({
      version: 'v1.34.99',
    }),
  );
});
