// One track beside kubectl: the first sync, one changed file, drift and memory.
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { bareWrites } from './bare-writes.ts';
import { median, timed, type Figures } from './figures.ts';
import { upTo, type Rig } from './rig.ts';
import { cpuSeconds, memoryMb } from './usage.ts';
import { change, workload } from './workload.ts';

const CHANGES = 7;
const DRIFTS = 30;
/** An event is sent in the background, and still counts. */
const AFTERMATH_MS = 300;

async function withKubectl(rig: Rig, size: number) {
  const namespace = await rig.namespace('kubectl');
  const repository = await rig.repository(workload(size));
  const apply = () =>
    timed(() =>
      rig.plane.kubectl(['apply', '--server-side', '-n', namespace, '-f', path.join(repository.dir, 'app')]),
    );
  const first = await apply();
  await repository.commit(change('changed'));
  return { first, again: await apply() };
}

async function withController(rig: Rig, size: number, figures: Figures) {
  const namespace = await rig.namespace('gittrack');
  const repository = await rig.repository(workload(size));
  await rig.startController();
  const { pid } = rig.controller;
  const all = rig.requests();
  const idleCpu = cpuSeconds(pid);
  const first = await rig.firstSync(namespace, repository);
  figures.add('first sync: requests per object', '', all().length / size);
  figures.add("first sync: the controller's processor time", 's', cpuSeconds(pid) - idleCpu);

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
    figures.add('first sync: gittrack, to Ready', 's', ours.first / 1000);
    figures.add('first sync: kubectl', 's', kubectl.first / 1000);
    figures.add('first sync: gittrack / kubectl', '×', ours.first / kubectl.first);
    figures.add('first sync: its bare writes / kubectl', '×', (await bareWrites(rig, size)) / kubectl.first);
    figures.add('one changed file: gittrack, trigger to live', 'ms', ...ours.changes);
    figures.add("one changed file: kubectl's re-apply", 's', kubectl.again / 1000);
    figures.add('one changed file: kubectl / gittrack', '×', kubectl.again / median(ours.changes));
  };
}
