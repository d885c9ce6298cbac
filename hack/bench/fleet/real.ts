// A hub with real control planes, each with its own controller and registered by `gittrack cluster add`.
import type { ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { API_VERSION } from '../../../api/v1alpha1/keys.ts';
import { isReady, readinessOf, readTrack, type Track } from '../../../controllers/engine/index.ts';
import { inParallel as someAtOnce } from '../../../internal/parallel.ts';
import { type ControlPlane, startControlPlane } from '../../control-plane/index.ts';
import type { Repository } from '../../git-server.ts';
import { startController } from '../../processes/controller-process.ts';
import { gittrack, writeContexts } from '../../processes/fleet.ts';
import { terminate } from '../../processes/processes.ts';
import { type Figures, timed } from '../figures.ts';
import { inParallel, type Rig, upTo } from '../rig.ts';
import { change } from '../workload.ts';
import { type FleetSize, idleMemoryMb, measureRest } from './hub.ts';

const NAMESPACE = 'fleet';
const SAMPLES = 20;
const STARTS_AT_ONCE = 2;

const clusterName = (cluster: number) => `cluster-${cluster}`;
const folderOf = (app: number) => `app-${app}`;
const trackName = (cluster: number, app: number) => `${folderOf(app)}-${clusterName(cluster)}`;

/** From a request on the hub, through the target's fetch, until the hub shows the answer. */
async function syncTimes(rig: Rig, { clusters, tracks }: FleetSize): Promise<number[]> {
  const samples: number[] = [];
  for (const sample of upTo(SAMPLES)) {
    // The first cluster is the one that hangs.
    const [name, token] = [trackName(1 + (sample % (clusters - 1)), sample % tracks), randomUUID()];
    samples.push(
      await timed(async () => {
        await rig.requestSync(NAMESPACE, name, token);
        await rig.untilTrack(NAMESPACE, name, ({ status }) => status.lastHandledReconcileAt === token);
      }),
    );
  }
  return samples;
}

/** For each target, from its own watch showing a broken file until the hub's shows it. */
async function failureDelays(rig: Rig, targets: ControlPlane[], repository: Repository): Promise<number[]> {
  const hasFailed = (track: Track) => readinessOf(track).reason === 'ErrorParsingFiles';
  // All watches come before the commit, since a target's own poll may find it.
  const watches = [];
  for (const [index, { client }] of targets.entries()) {
    const name = trackName(index, 0);
    let onFailure: (at: number) => void = () => undefined;
    const there = new Promise<number>((resolve) => (onFailure = resolve));
    const stop = await client.watch(
      { apiVersion: API_VERSION, kind: 'GitTrack', metadata: { namespace: NAMESPACE } },
      (_type, object) => {
        const track = readTrack(object);
        if (track.meta.name === name && hasFailed(track)) onFailure(performance.now());
      },
    );
    const onHub = rig.untilTrack(NAMESPACE, name, hasFailed).then(() => performance.now());
    watches.push({ name, there, onHub, stop });
  }
  await repository.commit({ [`${folderOf(0)}/broken.yaml`]: 'kind: [' });
  const delays: number[] = [];
  for (const { name, there, onHub, stop } of watches) {
    await rig.requestSync(NAMESPACE, name);
    delays.push((await onHub) - (await there));
    stop();
  }
  return delays;
}

/** A stopped process keeps its connections open, and answers none. */
async function measureHang(
  rig: Rig,
  figures: Figures,
  size: FleetSize,
  pid: number | undefined,
): Promise<void> {
  if (pid === undefined) throw new Error('The API server of the first target is not running.');
  await syncTimes(rig, size);
  figures.add('a sync through the hub', 'ms', ...(await syncTimes(rig, size)));
  process.kill(pid, 'SIGSTOP');
  try {
    const noticed = timed(() =>
      rig.untilTrack(NAMESPACE, trackName(0, 0), ({ status }) => status.cluster?.staleSince !== undefined),
    );
    // Each of these leaves a write of the hub's hanging.
    await inParallel(upTo(size.tracks), (app) => rig.requestSync(NAMESPACE, trackName(0, app)));
    figures.add('the same while another cluster hangs', 'ms', ...(await syncTimes(rig, size)));
    figures.add('until the hub shows that it hangs', 'ms', await noticed);
  } finally {
    process.kill(pid, 'SIGCONT');
  }
  figures.add(
    'until its tracks are Ready again',
    'ms',
    await timed(() =>
      inParallel(upTo(size.tracks), (app) => rig.untilTrack(NAMESPACE, trackName(0, app), isReady)),
    ),
  );
}

export const realFleet = (size: FleetSize) =>
  async function measure(rig: Rig, figures: Figures): Promise<void> {
    const { clusters, tracks } = size;
    const [planes, controllers]: [ControlPlane[], ChildProcess[]] = [[], []];
    async function startTarget(): Promise<ControlPlane> {
      const plane = await startControlPlane();
      planes.push(plane);
      await plane.kubectl(['apply', '-f', 'config/policies/policies.yaml']);
      controllers.push((await startController(plane, [], () => undefined)).child);
      return plane;
    }
    try {
      await rig.startController();
      const targets = await someAtOnce(upTo(clusters), startTarget, STARTS_AT_ONCE);
      const named = Object.fromEntries(targets.map((plane, index) => [clusterName(index), plane]));
      const kubeconfig = writeContexts(
        { hub: rig.plane, ...named },
        await rig.namespace(NAMESPACE),
        rig.plane.dir,
      );
      await someAtOnce(
        Object.keys(named),
        (name) => gittrack(kubeconfig, ['cluster', 'add', name, '--context', name]),
        STARTS_AT_ONCE,
      );
      const files = upTo(tracks).flatMap((app) => Object.entries(change('initial', folderOf(app))));
      const repository = await rig.repository(Object.fromEntries(files));
      const idleMb = await idleMemoryMb(rig);

      const all = upTo(tracks).flatMap((app) => upTo(clusters).map((cluster) => ({ cluster, app })));
      const firstSync = async () => {
        await inParallel(all, ({ cluster, app }) =>
          rig.createTrack(NAMESPACE, repository, trackName(cluster, app), {
            subPath: folderOf(app),
            cluster: { secretName: clusterName(cluster) },
          }),
        );
        await inParallel(all, ({ cluster, app }) =>
          rig.untilTrack(NAMESPACE, trackName(cluster, app), isReady),
        );
      };
      figures.add(`until all ${all.length} tracks are Ready on the hub`, 'ms', await timed(firstSync));
      await measureRest(rig, figures, { clusters, idleMb }, () => {
        const logs = targets.map((plane) => plane.audit());
        return () => logs.flatMap((log) => log()).filter(({ user }) => user.includes(':gittrack-hub-'));
      });
      await measureHang(rig, figures, size, targets[0]?.apiServer.pid);
      figures.add(
        'from a failure in a target until the hub shows it',
        'ms',
        ...(await failureDelays(rig, targets, repository)),
      );
    } finally {
      await rig.stopController();
      await Promise.all(controllers.map((child) => terminate(child, 'SIGTERM')));
      await Promise.all(planes.map((plane) => plane.stop()));
    }
  };
