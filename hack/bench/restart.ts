// A change that comes while no controller works, among many tracks that it does not touch.
import { randomUUID } from 'node:crypto';
import path from 'node:path';
import { FENCE_FINALIZER } from '../../api/v1alpha1/keys.ts';
import { isReady, type Track } from '../../controllers/engine/index.ts';
import { type JsonObject, stringAt } from '../../internal/json.ts';
import type { Files } from '../git-server.ts';
import { startController } from '../processes/controller-process.ts';
import { terminate } from '../processes/processes.ts';
import type { Figures } from './figures.ts';
import { chartFiles } from './platform/charts.ts';
import { changeApp } from './platform/repository.ts';
import { Tools } from './platform/tools.ts';
import { configMapRef, inParallel, type Rig, upTo } from './rig.ts';
import { cpuSeconds } from './usage.ts';
import { change, workload } from './workload.ts';

const NAMESPACE = 'restart';
const FLAGS = ['--attach-fence=2s', '--leader-election', `--leader-election-namespace=${NAMESPACE}`];

interface TrackKind {
  shared: Files;
  filesOf: (name: string) => Files;
  specOf: (name: string) => JsonObject;
  change: (value: string, name: string) => Files;
}

export const PLAIN_TRACKS: TrackKind = {
  shared: {},
  filesOf: (name) => workload(1, name),
  specOf: () => ({}),
  change,
};

export const CHART_TRACKS: TrackKind = {
  shared: Object.fromEntries(
    Object.entries(chartFiles('web')).map(([file, text]) => [`chart/${file}`, text]),
  ),
  filesOf: (name) => changeApp('initial', name),
  specOf: (name) => ({
    subPath: 'chart',
    helm: { valuesFiles: [`../apps/${name}/values.yaml`] },
    substitute: { values: { domain: 'example.com', region: 'north', replicas: '2' } },
  }),
  change: changeApp,
};

export const restart = (kind: TrackKind, size: number) => async (rig: Rig, figures: Figures) => {
  const tools = await Tools.in(path.join(rig.plane.dir, 'tools'));
  const names = upTo(size).map((index) => `app${String(index).padStart(5, '0')}`);
  // It is the last in every list and queue.
  const changed = names.at(-1) ?? '';
  await rig.namespace(NAMESPACE);
  const files = names.flatMap((name) => Object.entries(kind.filesOf(name)));
  const repository = await rig.repository({ ...kind.shared, ...Object.fromEntries(files) });
  const configMaps = await rig.mirror(configMapRef(NAMESPACE));
  const isAtRest = (track: Track) => isReady(track) && !track.meta.finalizers?.includes(FENCE_FINALIZER);
  await inParallel(names, (name) => rig.createTrack(NAMESPACE, repository, name, kind.specOf(name)));
  await rig.startController(tools.counting, FLAGS);
  await inParallel(names, (name) => rig.untilTrack(NAMESPACE, name, isAtRest));

  /** @param start Lets a controller work, and returns the id of its process. */
  async function measure(title: string, start: () => Promise<number>) {
    const value = randomUUID();
    const revision = await repository.commit(kind.change(value, changed));
    const [runs, began] = [tools.runs(), performance.now()];
    const pid = await start();
    const isLive = (configMap: JsonObject) =>
      stringAt(configMap, 'data', 'value')?.startsWith(value) === true;
    await configMaps.until(`${changed}-0`, isLive);
    figures.add(`${title}: until the change is live`, 's', (performance.now() - began) / 1000);
    figures.add(`${title}: processor time of the process until then`, 's', cpuSeconds(pid));
    figures.add(`${title}: runs of tools until then`, '', runs().length);
    await rig.untilTrack(
      NAMESPACE,
      changed,
      (track) => isAtRest(track) && track.status.revision === revision,
    );
  }

  await rig.stopController();
  await measure('restart', () => rig.startController(tools.counting, FLAGS).then(() => rig.controller.pid));

  const { child } = await startController(rig.plane, FLAGS, () => undefined, tools.counting);
  try {
    // The standby would otherwise take over before the commit.
    child.kill('SIGSTOP');
    await rig.stopController();
    await measure('failover', () => {
      child.kill('SIGCONT');
      return Promise.resolve(child.pid ?? 0);
    });
  } finally {
    child.kill('SIGCONT');
    await terminate(child, 'SIGTERM');
  }
};
