// Many tracks on one repository, and many repositories.
import { setTimeout as sleep } from 'node:timers/promises';
import { isReady, type Track } from '../../controllers/engine/index.ts';
import { isWrite } from '../control-plane/index.ts';
import type { Repository } from '../git-server.ts';
import { type Figures, timed } from './figures.ts';
import { inParallel, type Rig, upTo } from './rig.ts';
import { cpuSeconds, memoryMb } from './usage.ts';
import { workload } from './workload.ts';

const TRACKS = 500;
const REPOSITORIES = 200;
const HANGING = 10;
const WINDOW_MS = 10_000;
/** Longer than the default interval with its jitter. */
export const ONE_INTERVAL_MS = 34_000;

export async function monorepo(rig: Rig, figures: Figures): Promise<void> {
  const namespace = await rig.namespace('mono');
  const folders = upTo(TRACKS).map((index) => `team${index}`);
  // The track that changes is the last to be made, and so the last in every queue.
  const [alone = '', changed = ''] = [folders[0], folders.at(-1)];
  const repository = await rig.repository(
    Object.fromEntries(folders.flatMap((folder) => Object.entries(workload(4, folder)))),
  );
  const allAt = (revision: string) =>
    inParallel(folders, (name) =>
      rig.untilTrack(namespace, name, (track) => isReady(track) && track.status.revision === revision),
    );
  await rig.startController();
  await rig.firstSync(namespace, repository, alone);
  figures.add(
    'one changed file, with one track',
    'ms',
    ...(await rig.changeTimes(7, namespace, repository, alone)),
  );

  const fetchesBefore = rig.git.requests.filter(({ method }) => method === 'POST').length;
  const ms = await timed(async () => {
    await inParallel(folders.slice(1), (folder) => rig.createTrack(namespace, repository, folder));
    await allAt(await repository.git('rev-parse', 'HEAD'));
  });
  figures.add(`first sync of ${TRACKS} tracks of 4 objects`, 's', ms / 1000);
  figures.add(
    'further downloads for them',
    '',
    rig.git.requests.filter(({ method }) => method === 'POST').length - fetchesBefore,
  );

  for (let round = 0; round < 7; round++) {
    await sleep(1000);
    const { ms } = await rig.changeOneFile(namespace, repository, changed);
    figures.add(`one changed file, with ${TRACKS} tracks`, 'ms', ms);
  }
  await allAt(await repository.git('rev-parse', 'HEAD'));
  const pollsBefore = rig.git.requests.length;
  await sleep(ONE_INTERVAL_MS);
  figures.add('Git requests in one interval at rest', '', rig.git.requests.length - pollsBefore);
  figures.add('peak memory', 'MB', memoryMb(rig.controller.pid, 'peak'));
}

/** What one changed file costs, when every other track has that commit to record. */
export const records = (tracks: number) =>
  async function measure(rig: Rig, figures: Figures): Promise<void> {
    const namespace = await rig.namespace('records');
    const folders = upTo(tracks).map((index) => `team${index}`);
    const repository = await rig.repository(
      Object.fromEntries(folders.flatMap((folder) => Object.entries(workload(1, folder)))),
    );
    const all = (holds: (track: Track) => boolean) =>
      inParallel(folders, (name) => rig.untilTrack(namespace, name, holds));
    await rig.startController();
    await inParallel(folders, (folder) => rig.createTrack(namespace, repository, folder));
    await all((track) => isReady(track) && !track.meta.finalizers?.length);
    for (let isQuiet = false; !isQuiet;) {
      const late = rig.requests();
      await sleep(3000);
      isQuiet = !late().some((entry) => isWrite(entry) && entry.resource !== 'leases');
    }

    const [requests, began, cpuBefore] = [rig.requests(), Date.now(), cpuSeconds(rig.controller.pid)];
    const { ms, revision } = await rig.changeOneFile(namespace, repository, folders.at(-1));
    figures.add('one changed file', 'ms', ms);
    // The window begins with the change's first write.
    const end =
      (requests().find((entry) => isWrite(entry) && entry.resource === 'gittracks')?.time ?? began) +
      WINDOW_MS;
    await sleep(Math.max(end - Date.now(), 0));
    figures.add('processor time until 10 s later', 's', cpuSeconds(rig.controller.pid) - cpuBefore);
    await all(({ status }) => status.revision === revision);
    const writes = requests().filter(isWrite);
    figures.add('writes in those 10 s', '', writes.filter(({ time }) => time <= end).length);
    figures.add('until every track has recorded it', 's', (Date.now() - began) / 1000);
    figures.add(
      'statuses for each track',
      '',
      writes.filter(({ subresource }) => subresource === 'status').length / tracks,
    );
    figures.add('peak memory', 'MB', memoryMb(rig.controller.pid, 'peak'));
  };

export async function manyRepositories(rig: Rig, figures: Figures): Promise<void> {
  const namespace = await rig.namespace('many');
  const repositories = new Map<string, Repository>();
  for (const index of upTo(REPOSITORIES))
    repositories.set(`team${index}`, await rig.repository(workload(4, `team${index}`)));
  const [hanging, working] = [[...repositories].slice(0, HANGING), [...repositories].slice(HANGING)];
  rig.git.intercept = ({ request, serve }) =>
    hanging.some(([, { url }]) => url.endsWith(`/${request.url.split('/')[1] ?? ''}`)) || serve();
  await rig.startController();

  const ms = await timed(async () => {
    await inParallel([...repositories], ([folder, repository]) =>
      rig.createTrack(namespace, repository, folder),
    );
    await inParallel(working, ([folder]) => rig.untilTrack(namespace, folder, isReady));
  });
  figures.add(`first sync of the ${working.length} that answer`, 's', ms / 1000);
  for (const [folder, repository] of working.slice(0, 15)) {
    figures.add('one changed file', 'ms', (await rig.changeOneFile(namespace, repository, folder)).ms);
  }
  const before = cpuSeconds(rig.controller.pid);
  await sleep(ONE_INTERVAL_MS);
  figures.add(
    'at rest: share of a core',
    '%',
    ((cpuSeconds(rig.controller.pid) - before) * 100_000) / ONE_INTERVAL_MS,
  );
  figures.add(
    'requests left hanging',
    '',
    rig.git.requests.filter(({ status }) => status === undefined).length,
  );
  figures.add('peak memory', 'MB', memoryMb(rig.controller.pid, 'peak'));
}
