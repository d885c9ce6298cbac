// Where 0.2.0 rendered something wrongly, the correction must not delete anything by itself.
import { beforeAll, expect, test } from 'vitest';
import { untilEstablished } from '../../../hack/control-plane/crds.ts';
import { newApp, withStrategy } from '../../support/app.ts';
import { chartFiles } from '../../support/charts.ts';
import { configMap, ref, toYaml, useCluster } from '../../support/index.ts';
import { builtRelease, RELEASES, startRelease } from '../../support/releases.ts';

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
    for (const app of [recreated, changed]) await app.create(configMap('account', { id: '123456789012' }));
    await recreated.start(chartFiles('web', { fixed }), { helm });
    await changed.start(account, { helm });
    for (const app of [moved, recreated, changed]) await app.ready();
  } finally {
    await old.stop();
  }
  const state = async () => [
    await moved.get('ConfigMap', 'map'),
    await recreated.get('ConfigMap', 'map'),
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
  await controller.stop();
  await controller.start();
  for (const app of [moved, recreated]) {
    await cluster.requestSync(app.track);
    await app.notReady(held);
  }
  expect(await state()).toEqual(before);

  for (const app of [moved, recreated]) {
    const { pendingSync } = (await cluster.client.get(app.track)).status;
    await cluster.client.patch(app.track, {
      metadata: { annotations: { 'faros.pusher.com/approve-sync': pendingSync.id } },
    });
  }
  await recreated.waitFor('ConfigMap', 'map', corrected);
  await moved.ready();
  expect(await moved.names('ConfigMap')).toEqual([]);
  expect(await cluster.uids(ref('ConfigMap', elsewhere))).toHaveProperty('map');
});
