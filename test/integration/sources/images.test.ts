// Tracks that follow images in a real registry.
import { createHmac } from 'node:crypto';
import http from 'node:http';
import path from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { eventually } from '../../../hack/eventually.ts';
import { reservePort } from '../../../hack/processes/ports.ts';
import { startSigstore } from '../../support/cosign.ts';
import { createStages, following } from '../../support/stages.ts';
import { start } from '../../support/sources.ts';
import { annotated, newApp } from '../../support/app.ts';
import { chartFiles, folderWith, LOGIN, startFileServer, startRegistry } from '../../support/charts.ts';
import { hookOf, makeHealthy, runJobs } from '../../support/hooks.ts';
import {
  configMap,
  deployment,
  filesOf,
  job,
  merge,
  secret,
  toYaml,
  useCluster,
} from '../../support/index.ts';
import { commandsFor, settings } from '../../support/revisions.ts';

const cluster = useCluster();
const withCommands = commandsFor(cluster);
let controller, registry, port;

beforeAll(async () => {
  port = await reservePort();
  const address = `127.0.0.1:${port.number}`;
  const secretFile = path.join(folderWith({ secret: 'open' }), 'secret');
  const token = createHmac('sha256', 'open').update('registry').digest('hex');
  [controller, registry] = await Promise.all([
    cluster.startController({
      args: [`--webhook-bind-address=${address}`, `--webhook-secret-file=${secretFile}`],
    }),
    startRegistry({ notify: { url: `http://${address}/`, headers: { Authorization: [`Bearer ${token}`] } } }),
  ]);
});
afterAll(() => registry?.stop().then(port.release));

const imageIn = ({ spec }) => spec.template.spec.containers[0].image;

/** An app with an image of its own. */
async function imageApp(host = registry.host) {
  const app = withCommands(await newApp(cluster));
  const name = `${host}/${app.namespace}/web`;
  const running = async () => imageIn(await app.get('Deployment', 'web'));
  return {
    ...app,
    name,
    running,
    web: deployment('web', { image: `${name}:from-git` }),
    pushImage: (tag: string) => registry.pushImage(`${app.namespace}/web:${tag}`),
    runs: (revision: string) => eventually(async () => expect(await running()).toBe(`${name}:${revision}`)),
    says: (message: RegExp) => cluster.waitCondition(app.track, 'Ready', { message }),
  };
}

test('the choice goes forward alone, and outlasts a deleted tag, a registry that is down, and a restart', async () => {
  const front = await startFileServer();
  onTestFinished(front.stop);
  front.intercept = ({ url, method, headers }, response) =>
    http
      .request(`http://${registry.host}${url}`, { method, headers }, (reply) =>
        reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
      )
      .end();
  const app = await imageApp(new URL(front.url).host);
  const first = await app.pushImage('1.9.0');
  await app.start([app.web, settings('one')], { interval: '1s', images: [{ name: app.name, range: '1.x' }] });
  await app.runs(first);
  await app.pushImage('2.0.0');
  const second = await app.pushImage('1.10.0');
  await app.runs(second);
  const { status } = await app.ready();
  expect(status.inputs).toEqual([{ kind: 'Image', name: `oci://${app.name}`, revision: second }]);
  expect((await app.gittrack('status')).stdout).toMatch(/web:1\.10\.0[^]*web:1\.9\.0/);

  registry.deleteTag(`${app.namespace}/web`, '1.10.0');
  await app.sync([settings('two')]);
  await app.runs(second);

  front.intercept = (_, response) => response.writeHead(500).end();
  await controller.restart();
  await app.sync([settings('three'), configMap('added')]);
  await app.says(/No newer .*web can be found: .*HTTP 500/);
  await app.sync({ 'configmap-added.yaml': null });
  await cluster.waitGone(app.ref('ConfigMap', 'added'));
  await app.kubectl(['set', 'image', 'deployment/web', '*=example.com/other:1']);
  await app.runs(second);

  const earlier = (await app.ready()).status.history.find(({ images }) => images === 'web:1.9.0');
  await cluster.client.patch(
    app.track,
    annotated({}, { 'faros.pusher.com/pin': `${earlier.revision} ${earlier.recipe}` }),
  );
  await app.runs(first);
  await cluster.client.delete(app.track);
});

test('a failed image is taken back, and no later commit brings it again, until a person asks', async () => {
  const app = await imageApp();
  const good = await app.pushImage('main-9');
  const check = annotated(job('check', { image: app.name }), { 'faros.pusher.com/hook': 'PreSync' });
  const tried = [];
  const jobs = await runJobs(cluster, app.namespace, (run) => {
    tried.push(imageIn(run));
    return imageIn(run).includes('main-10') ? 'Failed' : 'Complete';
  });
  onTestFinished(jobs.stop);
  const images = [{ name: app.name, pattern: String.raw`^main-(?<order>\d+)$` }];
  await app.start([app.web, check, settings('one')], { rollback: 'OnFailure', images });
  await cluster.waitFor(app.ref('Deployment', 'web'));
  await makeHealthy(cluster, app.ref('Deployment', 'web'));
  await eventually(async () => expect((await app.ready()).status.lastHealthyRevision).toBeDefined());

  const bad = await app.pushImage('main-10');
  await cluster.requestSync(app.track);
  await app.notReady({ reason: 'RolledBack', message: /web:main-10 has failed, and is not tried again/ });
  await app.sync([settings('two')]);
  await app.runs(good);
  expect(tried.filter((image) => image.endsWith(bad))).toHaveLength(1);

  jobs.outcomeOf = () => 'Complete';
  expect((await app.gittrack('resume')).stdout).toContain('Trying web:main-10 again');
  await app.runs(bad);
  expect((await app.ready()).status.failedImages).toBeUndefined();
});

test('minimumAge counts from the first sight, also across a restart, and diff and the gates see the image', async () => {
  const app = await imageApp();
  const first = await app.pushImage('latest');
  const follow = (minimumAge: string) => ({ images: [{ name: app.name, tag: 'latest', minimumAge }] });
  await app.start([app.web], follow('1s'));
  await app.runs(first);
  await app.ready();

  await cluster.client.patch(app.track, { spec: { approval: 'Manual', ...follow('1h') } });
  const second = await app.pushImage('latest');
  await cluster.requestSync(app.track);
  const { status } = await app.says(/web:latest@\w+ reaches its minimumAge at/);
  expect(status.images).toMatchObject([{ chosen: first, seen: [{ revision: second }] }]);

  await controller.stop();
  const longAgo = '2020-01-01T00:00:00Z';
  const images = [{ ...status.images[0], seen: [{ revision: second, at: longAgo }] }];
  await cluster.client.patchStatus(app.track, { images });
  await controller.start();
  const { id } = await app.pending();
  expect(await app.running()).toBe(`${app.name}:${first}`);
  expect((await app.gittrack('diff')).stdout).toMatch(new RegExp(`\\+.*${second}`));
  await app.approve(id);
  await app.runs(second);
});

test('at a push event, a chart gets the image as a variable and in its containers, as an upgrade that keeps its password', async () => {
  const app = await imageApp();
  await app.pushImage('1.10');
  const templates = {
    web: app.web,
    password:
      'apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {key: "{{ randAlphaNum 16 }}"}',
    facts: configMap('facts', {
      tag: '{{ .Values.tag | replace "." "-" }}',
      release: '{{ .Release.Revision }} {{ .Release.IsUpgrade }}',
      script: 'echo ${HOME}',
    }),
  };
  const images = [{ name: app.name, range: '1.x', variable: 'WEB' }];
  await app.start(chartFiles('shop', templates), {
    images,
    interval: '1h',
    helm: { values: { tag: '${WEB_TAG}' } },
  });
  await app.ready();
  await app.waitFor('ConfigMap', 'facts', {
    data: { tag: '1-10', release: '1 false', script: 'echo ${HOME}' },
  });
  const { data } = await app.get('Secret', 'db');

  // Only the registry's event can tell of it.
  const next = await app.pushImage('1.11');
  await app.runs(next);
  await app.waitFor('ConfigMap', 'facts', { data: { tag: '1-11', release: '2 true' } });
  await app.ready();
  expect((await app.get('Secret', 'db')).data).toEqual(data);
});

test('an overlay takes only signed images, and render shows the same', async () => {
  const [app, sigstore] = await Promise.all([imageApp(), startSigstore()]);
  onTestFinished(sigstore.stop);
  const [key, first, second] = await Promise.all([
    sigstore.newKey(),
    app.pushImage('1.0.0'),
    app.pushImage('1.1.0'),
  ]);
  await key.sign(`${app.name}:1.0.0`);
  await app.create(secret('keys', { 'cosign.pub': key.publicKey }));
  const files = {
    'web.yaml': toYaml(deployment('web', { image: 'web' })),
    'kustomization.yaml': toYaml({ resources: ['web.yaml'], images: [{ name: 'web', newName: app.name }] }),
  };
  const spec = {
    images: [{ name: app.name, range: '1.x' }],
    verify: { secretName: 'keys', sources: ['OCI'] },
  };
  await app.start(files, spec);
  await app.says(/web:1\.1\.0 is not verified/);
  await app.runs(first);
  const file = path.join(folderWith({ 'track.yaml': toYaml(merge(app.track, { spec })) }), 'track.yaml');
  expect((await cluster.runGittrack(['render', file])).stdout).toContain(`${app.name}:${first}`);

  await key.sign(`${app.name}:1.1.0`);
  await cluster.requestSync(app.track);
  await app.runs(second);
});

test('a private registry needs a login, and a repository that the namespace allows', async () => {
  const closed = await startRegistry({ auth: 'token' });
  onTestFinished(closed.stop);
  const app = await imageApp(closed.host);
  const revision = await closed.pushImage(`${app.namespace}/web:1.0.0`);
  await app.create(secret('puller', LOGIN));
  await app.start([app.web], { images: [{ name: app.name, range: '1.x' }] });
  await app.notReady({ reason: 'ErrorFetchingFiles', message: /asks for credentials/ });
  await cluster.client.patch(app.track, { spec: { logins: [{ host: closed.host, secretName: 'puller' }] } });
  await app.runs(revision);

  await app.kubectl([
    'annotate',
    'namespace',
    app.namespace,
    `faros.pusher.com/allowed-repositories=${app.repository.url}`,
  ]);
  await app.says(/No newer .* does not allow oci:/);
  await cluster.client.delete(app.track);
});

test('a listing is paged, and a registry that sends Retry-After is left alone', async () => {
  const [site, { sources }] = await Promise.all([startFileServer(), start()]);
  onTestFinished(site.stop);
  const remote = { type: 'image', url: site.url.replace('http:', 'oci:') + '/web' };
  const list = () => sources.fetch(remote, '', new AbortController().signal);
  site.intercept = ({ url }, response) =>
    url.includes('last=')
      ? response.end('{"tags":["a"]}')
      : response.writeHead(200, { link: '</v2/web/tags/list?last=b>; rel="next"' }).end('{"tags":["b"]}');
  expect((await list()).commit.tags).toBe('a\nb');

  let asked = 0;
  site.intercept = (_, response) => ++asked && response.writeHead(429, { 'retry-after': '3000' }).end();
  await expect(list()).rejects.toThrow('HTTP 429');
  await expect(list()).rejects.toThrow('HTTP 429');
  expect(asked).toBe(1);
});

test("an image reaches production after staging's test and one approval, and a broken one never does", async () => {
  const stages = await createStages(cluster, ['staging', 'production'], () => true);
  onTestFinished(stages.stop);
  const { namespace, repository } = stages;
  const name = `${registry.host}/${namespace}/web`;
  const push = (tag: string) => registry.pushImage(`${namespace}/web:${tag}`);
  const jobs = await runJobs(cluster, namespace, (run) =>
    imageIn(run).includes(':1.1.0@') ? 'Failed' : 'Complete',
  );
  onTestFinished(jobs.stop);
  const image = `${name}:from-git`;
  await repository.commit({
    ...filesOf([deployment('staging', { image }), hookOf(job('smoke', { image }), 'PostSync')], 'staging'),
    ...filesOf([deployment('production', { image })], 'production'),
  });
  await stages.add('staging');
  await stages.add('production', following('staging'));
  await stages.runs('production', 'from-git');

  // Production gets the field while there is no evidence about any image, and the newest is broken.
  await stages.patch('staging', { suspend: true, images: [{ name, range: '>=1.0.0-0' }] });
  await stages.says('staging', /Suspended/);
  const broken = await push('1.1.0');
  await stages.patch('production', { approval: 'Manual', images: [{ name, range: '1.x' }] });
  await stages.says('production', /staging is suspended/);
  expect((await stages.status('production')).pendingSync).toBeUndefined();
  await stages.patch('staging', { suspend: null });
  await stages.runs('staging', broken);
  await cluster.waitCondition(stages.track('staging'), 'Ready', { reason: 'HookFailed' });
  expect((await stages.status('production')).pendingSync).toBeUndefined();

  const good = await push('1.2.0');
  await stages.says('production', /waits for approval/);
  // By now the tag has other content, which production must not take, and staging is at a release candidate.
  await stages.runs('staging', await push('1.3.0-rc.1'));
  await push('1.2.0');
  expect((await stages.gittrack('approve', 'production', '--yes')).stdout).toContain(good);
  await stages.runs('production', good);
  await cluster.waitReady(stages.track('production'));
  expect(stages.versionsOf('production')).toEqual(['from-git', good]);
});
