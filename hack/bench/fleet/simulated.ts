// More clusters than one machine can run. Each is a namespace of one real API server, with a Secret of its own, and so
// gets its own connections, watch and queue on the hub. In place of their controllers, a real status is copied.
import { readFileSync } from 'node:fs';
import { API_VERSION, Label } from '../../../api/v1alpha1/keys.ts';
import { isReady, readTrack } from '../../../controllers/engine/index.ts';
import { type JsonObject, objectAt } from '../../../internal/json.ts';
import { type ControlPlane, isWrite, startControlPlane, USERS } from '../../control-plane/index.ts';
import { eventually } from '../../eventually.ts';
import { type Figures, timed } from '../figures.ts';
import { inParallel, type Rig, upTo } from '../rig.ts';
import { cpuSeconds } from '../usage.ts';
import { workload } from '../workload.ts';
import { type FleetSize, idleMemoryMb, measureRest } from './hub.ts';

const TRACKS = { apiVersion: API_VERSION, kind: 'GitTrack' };
const PATIENCE = { timeout: 900_000 };

async function register(rig: Rig, target: ControlPlane, namespace: string): Promise<void> {
  await target.client.create({
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name: await rig.namespace(namespace) },
  });
  await rig.plane.client.create({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { namespace, name: 'cluster', labels: { [Label.cluster]: 'true' } },
    stringData: { kubeconfig: readFileSync(target.controllerKubeconfig, 'utf8') },
  });
}

async function simulate(
  rig: Rig,
  figures: Figures,
  target: ControlPlane,
  { clusters, tracks }: FleetSize,
): Promise<void> {
  const repository = await rig.repository(workload(4));
  await rig.startController();
  await rig.firstSync(await rig.namespace('sample'), repository);
  const sample = { ...TRACKS, metadata: { namespace: 'sample', name: 'app' } };
  await rig.stopController();
  const status = objectAt(await rig.plane.client.get(sample), 'status');
  await rig.plane.client.patch(sample, { metadata: { finalizers: null }, spec: { suspend: true } });

  await rig.startController();
  const namespaces = upTo(clusters).map((index) => `cluster-${index}`);
  await inParallel(namespaces, (namespace) => register(rig, target, namespace));
  const idleMb = await idleMemoryMb(rig);
  const all = namespaces.flatMap((namespace) =>
    upTo(tracks).map((index) => ({ namespace, name: `app-${index}` })),
  );
  const [sent, ready] = [new Set<string>(), new Map<string, string | undefined>()];
  const keyOf = (object: JsonObject) => readTrack(object).key;
  const stops = [
    await target.client.watch({ ...TRACKS, metadata: {} }, (_type, object) => void sent.add(keyOf(object))),
    await rig.plane.client.watch({ ...TRACKS, metadata: {} }, (_type, object) => {
      const track = readTrack(object);
      if (track.spec.cluster && isReady(track)) ready.set(track.key, track.status.revision);
    }),
  ];
  async function report(reached: typeof all, revision: string): Promise<void> {
    await inParallel(reached, (metadata) =>
      // A hub would put off a status in which only the revision is new.
      target.client.patchStatus({ ...TRACKS, metadata }, { ...status, revision, details: [revision] }),
    );
    await eventually(
      () => reached.every(({ namespace, name }) => ready.get(`${namespace}/${name}`) === revision),
      PATIENCE,
    );
  }
  try {
    const send = async () => {
      await inParallel(all, ({ namespace, name }) =>
        rig.createTrack(namespace, repository, name, { cluster: { secretName: 'cluster' } }),
      );
      await eventually(() => sent.size === all.length, PATIENCE);
    };
    figures.add(`until all ${all.length} tracks are in their clusters`, 'ms', await timed(send));
    const cpuBefore = cpuSeconds(rig.controller.pid);
    figures.add(
      'until a new status of each is on the hub',
      'ms',
      await timed(() => report(all, 'a'.repeat(40))),
    );
    figures.add(
      "the hub's processor time for one status",
      'ms',
      ((cpuSeconds(rig.controller.pid) - cpuBefore) * 1000) / all.length,
    );
    await measureRest(rig, figures, { clusters, idleMb }, () => target.audit(USERS.controller));

    await rig.stopController();
    const [here, there] = [rig.requests(), target.audit(USERS.controller)];
    const oneOfEach = all.filter(({ name }) => name === 'app-0');
    const restart = async () => {
      await rig.startController();
      await report(oneOfEach, 'b'.repeat(40));
    };
    figures.add('from a restart until news of each cluster is on the hub', 'ms', await timed(restart));
    const writes = [...here(), ...there()].filter(
      (entry) => isWrite(entry) && entry.resource === 'gittracks' && entry.name !== 'app-0',
    );
    figures.add('on restart: writes for tracks with no news', '', writes.length);
  } finally {
    for (const stop of stops) stop();
  }
}

export const simulatedFleet = (size: FleetSize) =>
  async function measure(rig: Rig, figures: Figures): Promise<void> {
    const target = await startControlPlane();
    try {
      await simulate(rig, figures, target, size);
    } finally {
      await rig.stopController();
      await target.stop();
    }
  };
