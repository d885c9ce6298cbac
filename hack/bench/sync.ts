// One track beside kubectl: the first sync, one changed file, drift and memory.
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { bareWrites } from './bare-writes.ts';
import { median, timed, type Figures } from './figures.ts';
import { upTo, type Rig } from './rig.ts';
import { cpuSeconds, memoryMb } from './usage.ts';
import { change, workload } from './workload.ts';

export const DISTANT_SIZE = 400;
const CHANGES = 7;
const DRIFTS = 30;
/** An event is sent in the background, and still counts. */
const AFTERMATH_MS = 300;

async function withKubectl(rig: Rig, size: number, withChange = true) {
  const namespace = await rig.namespace('kubectl');
  const repository = await rig.repository(workload(size));
  const apply = () =>
    timed(() =>
      rig.plane.kubectl([
        'apply',
        '--server-side',
        `--kubeconfig=${rig.kubeconfig}`,
        '-n',
        namespace,
        '-f',
        path.join(repository.dir, 'app'),
      ]),
    );
  const first = await apply();
  if (!withChange) return { first, again: NaN };
  await repository.commit(change('changed'));
  return { first, again: await apply() };
}

async function withController(rig: Rig, size: number, figures: Figures) {
  const namespace = await rig.namespace('gittrack');
  const repository = await rig.repository(workload(size));
  await rig.startController();
  const { pid } = rig.controller;
  const all = rig.requests();
  const used = () => [pid, rig.plane.apiServer.pid ?? 0].map((one) => cpuSeconds(one));
  const before = used();
  const first = await rig.untilLive(size, () => rig.firstSync(namespace, repository));
  const [ours = NaN, servers = NaN] = used().map((seconds, index) => seconds - (before[index] ?? NaN));
  figures.add('first sync: requests per object', '', all().length / size);
  figures.add("first sync: the controller's processor time", 's', ours);
  figures.add("first sync: the API server's processor time", 's', servers);
  figures.add('first sync: processor time, controller / API server', '×', ours / servers);

  const changes: number[] = [];
  while (changes.length < CHANGES) {
    await sleep(AFTERMATH_MS);
    const requests = rig.requests();
    changes.push((await rig.changeOneFile(namespace, repository)).ms);
    await sleep(AFTERMATH_MS);
    figures.add('one changed file: requests', '', requests().length);
  }
  for (const index of upTo(DRIFTS))
    figures.add('drift reverted', 'ms', await rig.drift(namespace, `app-${index * 4}`));
  figures.add('peak memory', 'MB', memoryMb(pid, 'peak'));
  await rig.stopController();
  return { first, changes };
}

export function sync(size: number) {
  return async (rig: Rig, figures: Figures, run: number): Promise<void> => {
    // Whoever goes second finds a warmer but fuller server, so the two take turns.
    const early = run % 2 === 0 ? await withKubectl(rig, size) : undefined;
    const ours = await withController(rig, size, figures);
    const kubectl = early ?? (await withKubectl(rig, size));
    figures.add('first sync: gittrack, until live', 's', ours.first.liveMs / 1000);
    figures.add('first sync: gittrack, until Ready', 's', ours.first.doneMs / 1000);
    figures.add('first sync: kubectl', 's', kubectl.first / 1000);
    figures.add('first sync: gittrack until live / kubectl', '×', ours.first.liveMs / kubectl.first);
    figures.add('first sync: gittrack until Ready / kubectl', '×', ours.first.doneMs / kubectl.first);
    figures.add('first sync: its bare writes / kubectl', '×', (await bareWrites(rig, size)) / kubectl.first);
    figures.add('one changed file: gittrack, trigger to live', 'ms', ...ours.changes);
    figures.add("one changed file: kubectl's re-apply", 's', kubectl.again / 1000);
    figures.add('one changed file: kubectl / gittrack', '×', kubectl.again / median(ours.changes));
  };
}

export async function distantSync(rig: Rig, figures: Figures): Promise<void> {
  await rig.moveServerAway();
  const kubectl = await withKubectl(rig, DISTANT_SIZE, false);
  const [namespace, repository] = [
    await rig.namespace('gittrack'),
    await rig.repository(workload(DISTANT_SIZE)),
  ];
  await rig.startController();
  const { liveMs, doneMs } = await rig.untilLive(DISTANT_SIZE, () => rig.firstSync(namespace, repository));
  figures.add('first sync: gittrack, until live', 's', liveMs / 1000);
  figures.add('first sync: gittrack, until Ready', 's', doneMs / 1000);
  figures.add('first sync: kubectl', 's', kubectl.first / 1000);
  figures.add('first sync: kubectl / gittrack until live', '×', kubectl.first / liveMs);
  figures.add('first sync: kubectl / gittrack until Ready', '×', kubectl.first / doneMs);
  figures.add(
    'one changed file: trigger to live',
    'ms',
    ...(await rig.changeTimes(3, namespace, repository)),
  );
}

/** The two tracks take turns, so that both meet the machine in the same state. */
export async function changeAtScale(rig: Rig, figures: Figures): Promise<void> {
  await rig.startController();
  const tracks = [];
  for (const size of [1000, 10_000]) {
    const [namespace, repository] = [
      await rig.namespace(`size${size}`),
      await rig.repository(workload(size)),
    ];
    await rig.firstSync(namespace, repository);
    tracks.push({ size, namespace, repository, samples: new Array<number>() });
  }
  for (let round = 0; round < 2 * CHANGES; round++)
    for (const { namespace, repository, samples } of tracks) {
      await sleep(AFTERMATH_MS);
      samples.push((await rig.changeOneFile(namespace, repository)).ms);
    }
  for (const { size, samples } of tracks) figures.add(`one changed file of ${size}`, 'ms', ...samples);
  const [small = NaN, large = NaN] = tracks.map(({ samples }) => median(samples));
  figures.add('one changed file: of 10000 / of 1000', '×', large / small);
}
