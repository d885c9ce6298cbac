// What both scenarios of a fleet do on the hub.
import { setTimeout as sleep } from 'node:timers/promises';
import { type AuditEntry, isWrite } from '../../control-plane/index.ts';
import type { Figures } from '../figures.ts';
import type { Rig } from '../rig.ts';
import { cpuSeconds, memoryMb } from '../usage.ts';

export interface FleetSize {
  clusters: number;
  /** In each cluster. */
  tracks: number;
}

/** The hub confirms each contact every 10 s, so this has two rounds. */
const REST_MS = 20_000;
const SETTLE_MS = 3000;

/** What the hub takes with no track. Start it well before, since it gives back some of what its start took. */
export async function idleMemoryMb(rig: Rig): Promise<number> {
  await sleep(SETTLE_MS);
  return memoryMb(rig.controller.pid, 'now');
}

/** @param inTargets Returns a function that gives the hub's requests to the targets from then on. */
export async function measureRest(
  rig: Rig,
  figures: Figures,
  { clusters, idleMb }: { clusters: number; idleMb: number },
  inTargets: () => () => AuditEntry[],
): Promise<void> {
  await sleep(SETTLE_MS);
  const { pid } = rig.controller;
  const [here, there, cpuBefore] = [rig.requests(), inTargets(), cpuSeconds(pid)];
  await sleep(REST_MS);
  figures.add(
    'at rest: writes on the hub',
    '',
    here().filter((entry) => isWrite(entry) && entry.resource !== 'leases').length,
  );
  figures.add('at rest: writes by the hub in the targets', '', there().filter(isWrite).length);
  figures.add(
    'at rest: requests a minute to each target',
    '',
    (there().length / clusters) * (60_000 / REST_MS),
  );
  figures.add("at rest: the hub's share of a core", '%', ((cpuSeconds(pid) - cpuBefore) * 100_000) / REST_MS);
  figures.add("the hub's memory", 'MB', memoryMb(pid, 'now'));
  figures.add(
    "the hub's memory for each cluster, above an idle hub's",
    'MB',
    (memoryMb(pid, 'now') - idleMb) / clusters,
  );
}
