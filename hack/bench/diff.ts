// `gittrack diff` of one changed file in a large track.
import { USERS } from '../control-plane/index.ts';
import { runCommand } from './command.ts';
import { type Figures, timed } from './figures.ts';
import type { Rig } from './rig.ts';
import { cpuSeconds } from './usage.ts';
import { change, workload } from './workload.ts';

const SIZE = 10_000;
const SAMPLES = 3;

async function runDiff(rig: Rig, namespace: string, flags: string[]): Promise<void> {
  const json = await runCommand(rig, namespace, ['diff', 'app', '-o', 'json', ...flags]);
  if (json.match(/"action"/g)?.length !== 1) throw new Error('The diff does not show one change');
}

export async function diffAtScale(rig: Rig, figures: Figures): Promise<void> {
  const [namespace, repository] = [await rig.namespace('diff'), await rig.repository(workload(SIZE))];
  await rig.startController();
  await rig.firstSync(namespace, repository);
  // It would apply the change.
  await rig.stopController();
  await repository.commit(change('changed'));
  const sources = { 'from Git': [], 'with --path': ['--path', repository.dir] };
  for (let sample = 0; sample < SAMPLES; sample++)
    for (const [source, flags] of Object.entries(sources)) {
      const [requests, before] = [rig.plane.audit(USERS.admin), cpuSeconds(process.pid, 'children')];
      const ms = await timed(() => runDiff(rig, namespace, flags));
      figures.add(`${source}: time`, 's', ms / 1000);
      figures.add(`${source}: processor time`, 's', cpuSeconds(process.pid, 'children') - before);
      figures.add(`${source}: requests`, '', requests().length);
    }
}
