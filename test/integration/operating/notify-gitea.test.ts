// The whole loop against a real Gitea: push, push event, sync, commit status, and the preview of a pull request.
import { mkdtempSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { gitEnvironment } from '../../../hack/git-server.ts';
import { output } from '../../../hack/processes/processes.ts';
import { awaitCollector } from '../../support/deletion.ts';
import { GITEA_USER, startGitea } from '../../support/gitea.ts';
import {
  configMap,
  deployment,
  filesOf,
  ref,
  reservePort,
  secret,
  service,
  useCluster,
} from '../../support/index.ts';
import { allSaidIn, expectNoneOf } from '../../support/leaks.ts';
import { volumeClaim } from '../../support/pruning.ts';

const cluster = useCluster();

test('a push is synced at once, its commit shows how that went, and a pull request gets a preview', async () => {
  const [port, namespace] = await Promise.all([reservePort(), cluster.createNamespace()]);
  onTestFinished(port.release);
  const cwd = mkdtempSync(path.join(cluster.dir, 'clone-'));
  const secretFile = `${cwd}.secret`;
  writeFileSync(secretFile, 'push-secret');
  const args = [
    `--webhook-bind-address=127.0.0.1:${port.number}`,
    `--webhook-secret-file=${secretFile}`,
    `--default-notify=Gitea:${namespace}/gitea`,
  ];
  const [gitea, controller] = await Promise.all([startGitea(), cluster.startController({ args })]);
  const { clone_url: repository } = await gitea.api('user/repos', { name: 'deploy', private: true });
  const route = `repos/${GITEA_USER}/deploy`;
  await gitea.api(`${route}/hooks`, {
    type: 'gitea',
    active: true,
    events: ['push', 'pull_request'],
    config: { url: `http://127.0.0.1:${port.number}/`, content_type: 'json', secret: 'push-secret' },
  });

  const login = `${GITEA_USER}:${gitea.token}`;
  const git = async (...words) => (await output('git', words, { cwd, env: gitEnvironment() })).trim();
  await git('init', '--initial-branch=main');
  async function push(objects, folder: string, branch = 'main') {
    await output('mkdir', ['-p', folder], { cwd });
    for (const [file, text] of Object.entries(filesOf(objects, folder)))
      writeFileSync(path.join(cwd, file), text);
    await git('add', '.');
    await git('commit', '--allow-empty', '-m', `Change ${folder} 🎉`);
    await git('push', repository.replace('//', `//${login}@`), branch);
    return git('rev-parse', 'HEAD');
  }
  const statusesOf = async (sha: string) =>
    (await gitea.api(`${route}/statuses/${sha}`))
      .sort((a, b) => a.id - b.id)
      .map(
        ({ context, status, description }) => `${context.replace(namespace, 'NS')} ${status}: ${description}`,
      );
  const combined = async (sha: string) => (await gitea.api(`${route}/commits/${sha}/status`)).state;

  const first = await push([configMap('settings')], 'web');
  await cluster.client.create(
    secret({ name: 'gitea', namespace }, { url: gitea.url, token: gitea.token, login }),
  );
  // With this interval, only a push event can bring a commit.
  const deployKey = { secretName: 'gitea', key: 'login', type: 'HTTPBasicAuth' };
  const common = { namespace, repository, deployKey, interval: '1h', wait: true };
  await cluster.createTrack({ ...common, name: 'web', subPath: 'web' });
  await expect
    .poll(() => statusesOf(first))
    .toEqual(['gittrack/NS/web pending: Deploying', 'gittrack/NS/web success: Deployed']);

  // With no kubelet this rollout never ends, so the next commit overtakes it.
  const stuck = await push([deployment('web')], 'web');
  await expect.poll(() => statusesOf(stuck)).toEqual(['gittrack/NS/web pending: Deploying']);
  await cluster.waitFor(ref('Deployment', namespace, 'web'));

  const broken = await push([service('web', { ports: [{ port: 0 }] })], 'web');
  await expect.poll(() => combined(broken)).toBe('failure');
  expect((await statusesOf(broken)).at(-1)).toMatch(/failure: 1 object not in sync: Service .*\/web/);
  expect((await statusesOf(stuck)).at(-1)).toBe(`gittrack/NS/web error: Superseded by ${broken.slice(0, 7)}`);
  expect(await combined(stuck)).not.toMatch(/success|pending/);

  expect(await controller.metrics('gittrack_push_events_total', { result: 'matched' })).not.toMatchObject([
    { value: 0 },
  ]);

  // Requests from a branch, a fork and refs/for. Only the first is by someone who may push.
  await git('checkout', '-b', 'login');
  const proposed = await push([configMap('proposed'), volumeClaim('data')], 'preview', 'login');
  const { id: label } = await gitea.api(`${route}/labels`, { name: 'preview', color: '#000000' });
  await gitea.api('orgs', { username: 'others' });
  await gitea.api(`${route}/forks`, { organization: 'others' });
  const title = 'Log in with "${token}"';
  for (const head of ['login', 'others:login'])
    await gitea.api(`${route}/pulls`, { base: 'main', head, title });
  await git('push', repository.replace('//', `//${login}@`), 'HEAD:refs/for/main/topic');
  for (const number of [2, 3]) await gitea.api(`${route}/issues/${number}/labels`, { labels: [label] });
  const template = {
    apiVersion: 'faros.pusher.com/v1alpha1',
    kind: 'GitTrack',
    metadata: { name: '${name}', annotations: { title: '${title}' } },
    spec: { repository, deployKey, reference: '${sha}', subPath: 'preview' },
  };
  const pullRequests = { type: 'Gitea', secretName: 'gitea', labels: ['preview'] };
  await cluster.createTrack({
    ...common,
    name: 'previews',
    wait: false,
    prune: 'Always',
    generate: { pullRequests, template },
  });
  const generator = ref('GitTrack', namespace, 'previews');
  const [preview, deployed] = [ref('GitTrack', namespace, 'pr-1'), ref('ConfigMap', namespace, 'proposed')];
  expect((await cluster.waitReady(generator)).status).toMatchObject({ inputs: [{ kind: 'PullRequests' }] });
  expect(Object.keys(await cluster.uids(ref('GitTrack', namespace))).sort()).toEqual(['previews', 'web']);

  await gitea.api(`${route}/issues/1/labels`, { labels: [label] });
  expect(await cluster.waitFor(preview)).toMatchObject({
    metadata: { annotations: { title } },
    spec: { reference: proposed },
  });
  await cluster.waitFor(deployed);
  const claim = await cluster.waitFor(ref('PersistentVolumeClaim', namespace, 'data'));

  // The request is closed, but the listing fails.
  const setToken = (token: string) =>
    cluster.client.patch(ref('Secret', namespace, 'gitea'), { stringData: { token } });
  await setToken('0'.repeat(40));
  await gitea.api(`${route}/pulls/1`, { state: 'closed' }, 'PATCH');
  await expect
    .poll(async () => JSON.stringify((await cluster.client.get(generator)).status))
    .toMatch(/pull requests cannot be listed \(HTTP 401\)/);
  expect((await cluster.client.get(preview)).metadata.deletionTimestamp).toBeUndefined();
  await setToken(gitea.token);
  await cluster.requestSync(generator);

  // The generator's `prune: Always` does not reach the preview's data.
  const held = await cluster.waitCondition(generator, 'Ready', { reason: 'PruneHeld' });
  expect(held.status.pendingPrune.reason).toBe(`it includes PersistentVolumeClaim ${namespace}/data`);
  const isKept = async () => {
    const { uid, deletionTimestamp } = (await cluster.client.find(claim))?.metadata ?? {};
    return uid === claim.metadata.uid && !deletionTimestamp;
  };
  await awaitCollector(cluster);
  expect(await isKept()).toBe(true);
  await cluster.client.patch(generator, {
    metadata: { annotations: { 'faros.pusher.com/approve-prune': held.status.pendingPrune.id } },
  });
  await cluster.waitGone(deployed);
  await expect.poll(isKept).toBe(false);

  expectNoneOf(await allSaidIn(cluster, controller, namespace), gitea.token);
});
