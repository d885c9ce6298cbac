// A small track, and the probes, while a huge track syncs for the first time.
import { setTimeout as sleep } from 'node:timers/promises';
import { quantile, timed, type Figures } from './figures.ts';
import type { Rig } from './rig.ts';
import { memoryMb } from './usage.ts';
import { workload } from './workload.ts';

const HUGE = 10_000;
const SMALL = 40;
/** Edits go round many objects, since many edits of one count as a fight, and are reverted slowly. */
const EDITED = 100;

export async function fairness(rig: Rig, figures: Figures): Promise<void> {
  const [small, late, huge] = [
    await rig.namespace('small'),
    await rig.namespace('late'),
    await rig.namespace('huge'),
  ];
  const [smallRepository, lateRepository] = [
    await rig.repository(workload(SMALL)),
    await rig.repository(workload(SMALL)),
  ];
  const hugeRepository = await rig.repository(workload(HUGE));
  await rig.startController();
  figures.add(`first sync of ${SMALL} objects, alone`, 'ms', await rig.firstSync(small, smallRepository));
  figures.add('one changed file, alone', 'ms', ...(await rig.changeTimes(5, small, smallRepository)));

  const edited = await rig.namespace('edited');
  await rig.firstSync(edited, await rig.repository(workload(EDITED * 4)));

  const over = new AbortController();
  const repeatedly = async (pauseMs: number, measure: (round: number) => Promise<number>) => {
    const samples: number[] = [];
    for (; !over.signal.aborted; await sleep(pauseMs)) samples.push(await measure(samples.length));
    return samples;
  };
  const [probes, drifts, changes, lateMs, hugeMs] = await Promise.all([
    repeatedly(50, () => timed(async () => (await fetch(`${rig.controller.healthUrl}/healthz`)).text())),
    repeatedly(250, (round) => rig.drift(edited, `app-${(round % EDITED) * 4}`)),
    repeatedly(3000, async () => (await rig.changeOneFile(small, smallRepository)).ms),
    sleep(10_000).then(() => rig.firstSync(late, lateRepository)),
    rig.firstSync(huge, hugeRepository).finally(() => over.abort()),
  ]);
  figures.add(`first sync of ${SMALL} objects, meanwhile`, 'ms', lateMs);
  figures.add('one changed file, meanwhile', 'ms', ...changes);
  figures.add('drift reverted, meanwhile', 'ms', ...drifts);
  figures.add('drift reverted, meanwhile: p99', 'ms', quantile(drifts, 0.99));
  figures.add('/healthz', 'ms', ...probes);
  figures.add('/healthz: p99', 'ms', quantile(probes, 0.99));
  figures.add(`${HUGE} objects: first sync`, 's', hugeMs / 1000);
  figures.add(`${HUGE} objects: one changed file`, 'ms', ...(await rig.changeTimes(5, huge, hugeRepository)));
  figures.add('peak memory', 'MB', memoryMb(rig.controller.pid, 'peak'));
}
