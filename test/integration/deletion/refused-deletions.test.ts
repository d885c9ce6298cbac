// A deletion that the server refuses is reported with that refusal, and restoring the file recovers.
import { beforeAll, describe, test } from 'vitest';
import { ORPHAN, refuse, without } from '../../support/deletion.ts';
import { configMap, filesOf, manifest, secret, useCluster } from '../../support/index.ts';
import { createPruneScene } from '../../support/pruning.ts';

const cluster = useCluster();
beforeAll(() => cluster.startController().then(() => undefined));

const STAY = configMap('stay');
const FROZEN = { status: 'False', message: /deletes are frozen/ };
/** A policy's own words may quote a Secret, and so are hidden. */
const DENIED = { status: 'False', message: /ValidatingAdmissionPolicy .* denied request/ };

function freezeDeletes({ namespace }, plural, name) {
  const path = `/api/v1/namespaces/${namespace}/${plural}/${name}`;
  return refuse(cluster, namespace, {
    rule: { operations: ['DELETE'], resources: [plural] },
    message: 'deletes are frozen',
    probe: () => cluster.client.request('DELETE', path, { body: { dryRun: ['All'] } }),
  });
}

describe.concurrent('Ready gives the refusal, and the restored file keeps its object,', () => {
  test('for a Namespace that Kubernetes never deletes', async ({ onTestFinished }) => {
    const immortal = manifest('Namespace', 'kube-public');
    const scene = await createPruneScene(cluster, filesOf([immortal, STAY]));
    const track = await scene.startTrack({ ...scene.clusterWide(), prune: 'Always' });
    const before = await scene.live([immortal]);
    // Other tests share the cluster, and no cascade could remove this Namespace.
    onTestFinished(async () => {
      const [{ kind, name }] = before[0].metadata.ownerReferences;
      for (const owner of [track, manifest(kind, name)]) await cluster.client.delete(owner, ORPHAN);
    });

    await scene.push(track, without([immortal]));
    await cluster.waitCondition(track, 'Ready', { status: 'False', message: /may not be deleted/ });
    await cluster.waitReady(track, await scene.push(track, filesOf([immortal])));
    await scene.waitManagedBy(track, immortal);
    await scene.expectKept(before);
  });

  test.for([
    ['configmaps', configMap, FROZEN],
    ['secrets', secret, DENIED],
  ])(
    'for %s under an admission policy, across a restart and the end of the policy',
    async ([plural, build, refusal]) => {
      const scene = await createPruneScene(cluster, filesOf([build('kept'), STAY]));
      const controller = await scene.startOwnController();
      const track = await scene.startTrack();
      const before = await scene.live([build('kept')]);
      const allow = await freezeDeletes(scene, plural, 'kept');

      await scene.push(track, without([build('kept')]));
      await cluster.waitCondition(track, 'Ready', refusal);
      await controller.restart();
      await cluster.requestSync(track);
      await cluster.waitCondition(track, 'Ready', refusal);

      await cluster.waitReady(track, await scene.push(track, filesOf([build('kept')])));
      await allow();
      await scene.waitManagedBy(track, build('kept'));
      await scene.expectKept(before);
    },
  );

  test("for an inner track's object", async () => {
    const scene = await createPruneScene(cluster);
    const inner = scene.trackManifest({ name: 'inner', subPath: 'inner' });
    await scene.repository.commit({
      ...filesOf([inner, STAY], 'root'),
      ...filesOf([configMap('kept')], 'inner'),
    });
    const root = await scene.startTrack({ subPath: 'root' });
    await cluster.waitReady(inner);
    const before = await scene.live([configMap('kept')]);
    const allow = await freezeDeletes(scene, 'configmaps', 'kept');

    await scene.push(root, without([inner], 'root'));
    await cluster.waitCondition(root, 'Ready', FROZEN);
    await cluster.waitReady(root, await scene.push(root, filesOf([inner], 'root')));
    await cluster.waitReady(inner);
    await allow();
    await scene.expectKept(before);
  });
});
