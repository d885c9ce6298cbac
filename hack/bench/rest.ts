// What the controller does when there is nothing to do.
import { setTimeout as sleep } from 'node:timers/promises';
import { isReady } from '../../controllers/engine/index.ts';
import { isWrite, type AuditEntry } from '../control-plane/index.ts';
import type { Figures } from './figures.ts';
import { configMapRef, inParallel, upTo, type Rig } from './rig.ts';
import { cpuSeconds, memoryMb } from './usage.ts';
import { workload } from './workload.ts';

const SIZE = 1000;
/** A little more than the default --sync-period. */
const PERIOD_MS = 310_000;
const AFTER_RESTART_MS = 15_000;
const FOREIGN = 20_000;

function count(figures: Figures, when: string, requests: AuditEntry[]): void {
  figures.add(`${when}: writes`, '', requests.filter(isWrite).length);
  figures.add(
    `${when}: reads of one object`,
    '',
    requests.filter(({ verb, name }) => verb === 'get' && name).length,
  );
  figures.add(
    `${when}: lists, watches and discovery`,
    '',
    requests.filter((entry) => !isWrite(entry) && !entry.name).length,
  );
}

export async function rest(rig: Rig, figures: Figures): Promise<void> {
  const namespace = await rig.namespace('rest');
  await rig.startController();
  // No pod runs here, so each Deployment would be reported as unhealthy when the timeout ends.
  await rig.createTrack(namespace, await rig.repository(workload(SIZE)), 'app', { timeout: '1h' });
  await rig.untilTrack(namespace, 'app', (track) => isReady(track) && !track.meta.finalizers?.length);
  await sleep(1000);

  const [atRest, before] = [rig.requests(), cpuSeconds(rig.controller.pid)];
  await sleep(PERIOD_MS);
  count(figures, 'at rest', atRest());
  figures.add(
    'at rest: share of a core',
    '%',
    ((cpuSeconds(rig.controller.pid) - before) * 100_000) / PERIOD_MS,
  );
  figures.add('at rest: memory', 'MB', memoryMb(rig.controller.pid, 'now'));

  await rig.stopController();
  const onRestart = rig.requests();
  await rig.startController();
  await sleep(AFTER_RESTART_MS);
  count(figures, 'on restart', onRestart());
}

/** Objects that are not ours, and status updates on those that are. */
export async function busyCluster(rig: Rig, figures: Figures): Promise<void> {
  const { client } = rig.plane;
  const [ours, theirs] = [await rig.namespace('ours'), await rig.namespace('theirs')];
  await rig.startController();
  await rig.firstSync(ours, await rig.repository(workload(SIZE)));
  const restart = async (when: string) => {
    await rig.stopController();
    await rig.startController();
    await sleep(5000);
    figures.add(`restart ${when}: peak memory`, 'MB', memoryMb(rig.controller.pid, 'peak'));
    figures.add(`restart ${when}: processor time`, 's', cpuSeconds(rig.controller.pid));
  };
  const during = async (what: string, work: () => Promise<void>) => {
    const [requests, before] = [rig.requests(), cpuSeconds(rig.controller.pid)];
    await work();
    figures.add(
      `${what}: requests for objects`,
      '',
      requests().filter(({ resource }) => resource && resource !== 'gittracks').length,
    );
    figures.add(`${what}: processor time`, 's', cpuSeconds(rig.controller.pid) - before);
  };

  await restart('in a quiet cluster');
  await during(`${FOREIGN} foreign ConfigMaps made`, () =>
    inParallel(upTo(FOREIGN), (index) =>
      client.create({ ...configMapRef(theirs, `other-${index}`), data: { key: 'value' } }),
    ),
  );
  await restart('beside them');
  await during('2500 Deployment statuses', () =>
    inParallel(upTo(2500), (index) => {
      const metadata = { namespace: ours, name: `app-${(index * 4 + 3) % SIZE}` };
      return client.patchStatus({ apiVersion: 'apps/v1', kind: 'Deployment', metadata }, { replicas: index });
    }),
  );
}
