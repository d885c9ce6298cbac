// A GitTrack that depends on a ClusterGitTrack.
import { expect, test } from 'vitest';
import { newApp } from '../../support/app.ts';
import { CONTEXT, runDashboard, shows, useBrowser } from '../../support/dashboard.ts';
import { conditionOf, configMap, useCluster } from '../../support/index.ts';
import { INVALID, settings } from '../../support/revisions.ts';
import { createAccount, rule } from '../../support/tenancy.ts';

const cluster = useCluster();
const open = useBrowser();

const on = ({ track }) => ({ dependsOn: [{ kind: 'ClusterGitTrack', name: track.metadata.name }] });

test('it waits for one of another shard, and learns neither its cause nor what that depends on', async () => {
  await Promise.all([cluster.startController(), cluster.startController({ args: ['--shard=platform'] })]);
  const [app, operator] = await Promise.all([newApp(cluster), newApp(cluster, { clusterWide: true })]);
  const { name } = operator.track.metadata;
  operator.track.metadata.labels = { 'faros.pusher.com/shard': 'platform' };
  await operator.start([INVALID]);
  await cluster.waitCondition(operator.track, 'Stalled', { status: 'True', message: /99999/ });

  await app.start([settings('one')], { dependsOn: [{ name }] });
  await app.notReady({ message: /does not exist. For the ClusterGitTrack .* add kind: ClusterGitTrack/ });
  await cluster.client.patch(app.track, { spec: on(operator) });
  const blocked = await app.notReady({ reason: 'DependencyNotReady' });
  expect(conditionOf(blocked, 'Ready').message).toContain(`the ClusterGitTrack ${name} is not Ready`);
  expect(JSON.stringify([blocked.status, await app.events()])).not.toMatch(/99999|Service/);
  expect(await app.names('ConfigMap')).toEqual([]);

  const all = await open(await runDashboard(cluster.kubeconfig), '/dependencies');
  await shows(all.getByRole('main'), new RegExp(`${name} holds up 1 track. .*99999`));
  const own = await open(await runDashboard(cluster.kubeconfig, '-n', app.namespace), '/dependencies');
  await shows(own.getByRole('main'), new RegExp(`${name} holds up 1 track. It is not among the tracks`));

  const { namespace, repository } = app;
  // A tenant may not list ClusterGitTracks, so a preview goes by the controller's word.
  await createAccount(cluster, { namespace, name: 'tenant' }, [rule(['*'])]);
  const token = await cluster.serviceAccountToken(namespace, 'tenant');
  const { api } = await runDashboard(await cluster.writeKubeconfig({ token, namespace }));
  const sync = async () =>
    (await api.ask('plan', { track: { context: CONTEXT, namespace, name: 'app' }, action: 'sync' })).text;
  expect(await sync()).toContain(`the ClusterGitTrack ${name} is not Ready`);

  const between = await cluster.createTrack({
    name: 'not-for-tenants',
    repository,
    subPath: 'none',
    dependsOn: [{ name: 'app', namespace }],
  });
  await cluster.client.patch(operator.track, { spec: { dependsOn: [{ name: 'not-for-tenants' }] } });
  const cyclic = await app.notReady({ reason: 'DependencyCycle' });
  expect(conditionOf(cyclic, 'Ready').message).toContain(`${namespace}/app → ${name} → … → ${namespace}/app`);
  await operator.notReady({ reason: 'DependencyCycle', message: /not-for-tenants/ });
  await cluster.client.delete(between);
  await cluster.client.patch(operator.track, { spec: { dependsOn: null } });

  await operator.sync({ 'service-web.yaml': null, 'a.json': JSON.stringify(configMap('a')) });
  await app.ready();
  expect(await app.names('ConfigMap')).toEqual(['settings']);
  await app.repository.commit({ 'b.json': JSON.stringify(configMap('b')) });
  expect(await sync()).toContain('and retries what has failed');

  await cluster.client.patch(operator.track, { spec: { dependsOn: [{ kind: 'GitTrack', name: 'app' }] } });
  await operator.notReady({ reason: 'InvalidSpec', message: /dependsOn\[0\] must have a namespace/ });
});

test('a controller for one namespace says that it cannot see it', async () => {
  const app = await newApp(cluster);
  await cluster.startController({
    args: [`--namespace=${app.namespace}`, '--clustergittrack-mode=Disabled'],
  });
  await app.start([settings('one')], { dependsOn: [{ kind: 'ClusterGitTrack', name: 'operator' }] });
  await app.notReady({
    reason: 'DependencyNotReady',
    message: /operator, which this controller cannot see, as it watches no ClusterGitTracks/,
  });
});
