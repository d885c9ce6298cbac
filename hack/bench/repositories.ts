// Many tracks on one repository, and many repositories.
import { setTimeout as sleep } from 'node:timers/promises';
import { isReady } from '../../controllers/engine/index.ts';
import { isWrite } from '../control-plane/index.ts';
import type { Repository } from '../git-server.ts';
import { type Figures, timed } from './figures.ts';
import { inParallel, type Rig, upTo } from './rig.ts';
import { cpuSeconds, memoryMb } from './usage.ts';
import { workload } from './workload.ts';

const TRACKS = 500;
const REPOSITORIES = 200;
const HANGING = 10;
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
    const requests = rig.requests();
    const { ms, revision } = await rig.changeOneFile(namespace, repository, changed);
    figures.add(`one changed file, with ${TRACKS} tracks`, 'ms', ms);
    await allAt(revision);
    const others = requests().filter(
      (entry) => isWrite(entry) && entry.resource !== 'events' && !entry.name?.includes(changed),
    );
    figures.add('writes for each other track', '', others.length / (TRACKS - 1));
  }
  const pollsBefore = rig.git.requests.length;
  await sleep(ONE_INTERVAL_MS);
  figures.add('Git requests in one interval at rest', '', rig.git.requests.length - pollsBefore);
  figures.add('peak memory', 'MB', memoryMb(rig.controller.pid, 'peak'));
}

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
