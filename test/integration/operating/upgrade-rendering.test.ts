// Where 0.2.0 rendered something wrongly, the correction must not delete anything by itself.
import { beforeAll, expect, test } from 'vitest';
import { untilEstablished } from '../../../hack/control-plane/crds.ts';
import { newApp, withStrategy } from '../../support/app.ts';
import { chartFiles } from '../../support/charts.ts';
import { configMap, job, ref, toYaml, useCluster } from '../../support/index.ts';
import { builtRelease, RELEASES, startRelease } from '../../support/releases.ts';
import { commandsFor } from '../../support/revisions.ts';

const BUILD_TIMEOUT_MS = 600_000;
const cluster = useCluster({ crds: 'none' });
let release;

beforeAll(async () => {
  release = await builtRelease(RELEASES.find(({ version }) => version === '0.2.0').commit);
}, BUILD_TIMEOUT_MS);

test('an object that would move or be recreated waits for approval, and one that only changes does not', async () => {
  await cluster.kubectl(['apply', '--server-side', '--field-manager=admin', '-f', release.crds]);
  await untilEstablished(cluster, ['-f', release.crds]);
  await cluster.controllerManager.restart();
  const [moved, recreated, changed] = [
    await newApp(cluster, { clusterWide: true }),
    await newApp(cluster),
    await newApp(cluster),
  ];
  const [pinned, numbered, stuck] = [
    commandsFor(cluster)(await newApp(cluster)),
    await newApp(cluster),
    await newApp(cluster),
  ];
  const migration = (tag) =>
    chartFiles('web', { job: job('migrate-{{ .Release.Revision }}', { image: `app:${tag}` }) });
  const ignoring = await newApp(cluster);
  const elsewhere = await cluster.createNamespace();
  const account = chartFiles('web', { map: configMap('map', { id: 'id-{{ .Values.id }}' }) });
  const fixed = withStrategy(
    { ...configMap('map', { id: 'id-{{ .Values.id }}' }), immutable: true },
    'recreate',
  );
  const helm = { valuesFrom: [{ kind: 'ConfigMap', name: 'account', key: 'id', targetPath: 'id' }] };

  const old = await startRelease(cluster, release.program);
  try {
    await moved.start(
      {
        'kustomization.yaml': toYaml({ namespace: moved.namespace, helmCharts: [{ name: 'web' }] }),
        ...chartFiles(
          'web',
          { map: configMap({ name: 'map', namespace: elsewhere }) },
          { folder: 'charts/web' },
        ),
      },
      { prune: 'Always' },
    );
    for (const app of [recreated, changed, pinned])
      await app.create(configMap('account', { id: '123456789012' }));
    for (const app of [recreated, pinned]) await app.start(chartFiles('web', { fixed }), { helm });
    for (const app of [numbered, stuck]) await app.start(migration(1));
    await changed.start(account, { helm });
    await ignoring.start({
      ...chartFiles(
        'web',
        {},
        { dependencies: [{ name: 'lib', version: '1.0.0', repository: 'file://lib' }] },
      ),
      ...chartFiles('lib', { map: configMap('map') }, { folder: 'lib' }),
      '.helmignore': '*.tgz',
    });
    for (const app of [moved, recreated, changed, pinned, numbered, stuck, ignoring]) await app.ready();
    const { revision } = (await cluster.client.get(pinned.track)).status;
    await cluster.client.patch(pinned.track, {
      metadata: { annotations: { 'faros.pusher.com/pin': revision } },
    });
    await pinned.notReady({ reason: 'Pinned' });
    await stuck.push(migration(2));
    await stuck.notReady({ message: /migrate-1/ });
  } finally {
    await old.stop();
  }
  const state = async () => [
    await moved.get('ConfigMap', 'map'),
    await recreated.get('ConfigMap', 'map'),
    await pinned.get('ConfigMap', 'map'),
    await cluster.uids(numbered.ref('Job')),
    await ignoring.get('ConfigMap', 'map'),
    await cluster.uids(ref('ConfigMap', elsewhere)),
  ];
  const before = await state();
  expect(before[1].data.id).toBe('id-1.23456789012e+11');

  await cluster.installCrds();
  const controller = await cluster.startController();
  const corrected = { data: { id: 'id-123456789012' } };
  await changed.waitFor('ConfigMap', 'map', corrected);
  const held = { reason: 'AwaitingApproval', message: /the upgrade of gittrack may be why .*map/ };
  for (const app of [moved, recreated]) await app.notReady(held);
  const stays = { reason: 'Pinned', message: /nothing is changed: the upgrade of gittrack may be why .*map/ };
  await pinned.notReady(stays);
  await controller.stop();
  await controller.start();
  for (const app of [moved, recreated]) {
    await cluster.requestSync(app.track);
    await app.notReady(held);
  }
  await cluster.sync(numbered.track);
  await ignoring.notReady({ message: /\.helmignore: helm does not find the dependency lib/ });
  await ignoring.sync({ '.helmignore': null });
  await pinned.gittrack('resume', '--yes');
  await pinned.notReady(held);
  expect(await state()).toEqual(before);

  for (const app of [moved, recreated, pinned]) {
    const { pendingSync } = (await cluster.client.get(app.track)).status;
    await cluster.client.patch(app.track, {
      metadata: { annotations: { 'faros.pusher.com/approve-sync': pendingSync.id } },
    });
  }
  for (const app of [recreated, pinned]) await app.waitFor('ConfigMap', 'map', corrected);
  await moved.ready();
  expect(await moved.names('ConfigMap')).toEqual([]);
  expect(await cluster.uids(ref('ConfigMap', elsewhere))).toHaveProperty('map');

  // The Job that 0.2.0 could not change gets a new name with the next change.
  await stuck.push(migration(3));
  await stuck.waitFor('Job', 'migrate-2', {
    spec: { template: { spec: { containers: [{ image: 'app:3' }] } } },
  });
});
