// A platform's controller for ClusterGitTracks, beside a team's that sees its own namespace alone.
import { fileURLToPath } from 'node:url';
import { beforeAll, describe, expect, test } from 'vitest';
import { without } from '../../support/deletion.ts';
import { configMap, eventually, filesOf, secret, useCluster } from '../../support/index.ts';
import { createPruneScene, PRUNE_DISABLED, withMetadata } from '../../support/pruning.ts';
import { createAccount, roleBinding, rule } from '../../support/tenancy.ts';

const ROLE = fileURLToPath(new URL('../../../config/single-namespace/rbac.yaml', import.meta.url));
const DEFAULT_ACCOUNT = '--default-service-account=deployer';

const cluster = useCluster();
beforeAll(() =>
  cluster.startController({ args: ['--gittrack-mode=Disabled', DEFAULT_ACCOUNT] }).then(() => undefined),
);

async function startTeamController({ namespace }, args = []) {
  await cluster.kubectl(['apply', '-n', namespace, '-f', ROLE]);
  const token = await cluster.serviceAccountToken(namespace, 'gittrack');
  const kubeconfig = cluster.writeKubeconfig({ token, namespace });
  return cluster.startController({ kubeconfig, args: [`--namespace=${namespace}`, ...args] });
}

describe.concurrent('a controller with --namespace', () => {
  const moved = [configMap('moved'), secret('token')];

  async function teamAndPlatform() {
    const scene = await createPruneScene(cluster, {
      ...filesOf([...moved, configMap('team')], 'team'),
      ...filesOf([configMap('platform')], 'platform'),
      // The same names, declared for long, are no sign of a move.
      ...filesOf(moved, 'examples'),
    });
    const controller = await startTeamController(scene);
    const team = await scene.startTrack({ subPath: 'team' });
    const platform = await scene.startTrack({ ...scene.clusterWide(), subPath: 'platform' });
    return { scene, controller, team, platform, before: await scene.live(moved) };
  }

  test.for(['running', 'down'])(
    'holds what a commit moved elsewhere while it was %s, and hands it to the ClusterGitTrack that claims it',
    async (state) => {
      const { scene, controller, team, platform, before } = await teamAndPlatform();
      if (state === 'down') await controller.kill();
      const revision = await scene.push(team, { ...without(moved, 'team'), ...filesOf(moved, 'platform') });
      if (state === 'down') await controller.start();
      expect((await scene.waitPending(team)).objects.toSorted()).toEqual(scene.titles(moved));
      await controller.restart();
      await cluster.requestSync(team);
      await scene.waitPending(team);

      await cluster.sync(platform, revision);
      await cluster.waitReady(team, revision);
      for (const object of moved) await scene.waitManagedBy(platform, object);
      await scene.expectKept(before);
    },
  );

  test('prunes what was moved to a folder of no track, once that is approved', async () => {
    const { scene, team, before } = await teamAndPlatform();
    const revision = await scene.push(team, { ...without(moved, 'team'), ...filesOf(moved, 'archive') });
    await scene.approve(team, await scene.waitPending(team));
    await cluster.waitReady(team, revision);
    await scene.waitDeleted(before);
  });

  test('needs no approval for an ordinary prune', async () => {
    const { scene, controller, team, before } = await teamAndPlatform();
    await cluster.waitReady(team, await scene.push(team, without(moved, 'team')));
    await scene.waitDeleted(before);
    expect(controller.errors()).toEqual([]);
  });
});

describe.concurrent("with --gittrack-mode=Disabled, a tenant's claim does not stop a revocation", () => {
  test('when its track has the default account, and declares a protection', async () => {
    const scene = await createPruneScene(cluster);
    const account = { namespace: scene.namespace, name: 'deployer' };
    await createAccount(cluster, account, [rule(['configmaps'])]);
    const binding = roleBinding('admins', 'admin', account, 'ClusterRole');
    await scene.repository.commit(filesOf([binding, configMap('stay')]));
    const platform = await scene.startTrack(scene.clusterWide());
    const revoked = await scene.live([binding]);

    await startTeamController(scene, [DEFAULT_ACCOUNT]);
    const repository = await cluster.createRepository(filesOf([withMetadata(binding, PRUNE_DISABLED)]));
    await scene.waitClaim(await scene.createTrack({ repository }));
    const revision = await scene.push(platform, without([binding]));
    await cluster.waitReady(platform, revision);
    await eventually(async () => expect(await cluster.client.find(revoked[0])).toBeUndefined());
  });
});
