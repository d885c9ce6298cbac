// `npm run bench -- [--runs N] [--peers FOLDER [--chart FILE]] [scenario…]`. docs/internals/performance.md tells what each figure means.
import { availableParallelism, cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { diffAtScale } from './diff.ts';
import { DISTANCE_MS } from './distance.ts';
import { fairness } from './fairness.ts';
import { features } from './features/measure.ts';
import { Figures } from './figures.ts';
import type { FleetSize } from './fleet/hub.ts';
import { realFleet } from './fleet/real.ts';
import { simulatedFleet } from './fleet/simulated.ts';
import { history } from './history.ts';
import { migrate } from './migrate/measure.ts';
import { hungWebhook, sharedBase } from './neighbours.ts';
import { CHARTED_SCENARIOS, drawChart } from './peers/chart.ts';
import { peerScenarios } from './peers/scenarios.ts';
import { platform } from './platform/measure.ts';
import { manyRepositories, monorepo, records } from './repositories.ts';
import { busyCluster, rest } from './rest.ts';
import { CHART_TRACKS, PLAIN_TRACKS, restart } from './restart.ts';
import { Rig } from './rig.ts';
import { heavyNeighbour } from './sources/heavy-neighbour.ts';
import { largeRepository } from './sources/large-repository.ts';
import { loginsOnLargeFiles, loginsOnManyFiles } from './sources/logins.ts';
import { SHARED_TITLE, sharedDashboard } from './ui/shared.ts';
import { changeAtScale, DISTANT_SIZE, distantSync, sync } from './sync.ts';
import { dashboard } from './ui/measure.ts';
import { writeFileSync } from 'node:fs';
import path from 'node:path';

/** Each run of `measure` has a control plane of its own. */
type Scenario = { title: string; runs: number } & (
  | { measure: (rig: Rig, figures: Figures, run: number) => Promise<void> }
  | { withoutCluster: (figures: Figures) => Promise<void> }
);

const text = { type: 'string' } as const;
const { values, positionals } = parseArgs({
  options: { runs: text, peers: text, chart: text, clusters: text, tracks: text },
  allowPositionals: true,
});

function fleetScenario(kind: string, measure: typeof realFleet, defaults: FleetSize): Scenario {
  const size = {
    clusters: Number(values.clusters ?? defaults.clusters),
    tracks: Number(values.tracks ?? defaults.tracks),
  };
  return {
    title: `A hub with ${size.clusters} ${kind} clusters of ${size.tracks} tracks`,
    runs: 1,
    measure: measure(size),
  };
}

function restartScenario(what: string, kind: typeof PLAIN_TRACKS, defaultSize: number): Scenario {
  const size = Number(values.tracks ?? defaultSize);
  return { title: `A change during a restart, among ${size} ${what}`, runs: 1, measure: restart(kind, size) };
}
const MANY_TRACKS = Number(values.tracks ?? 2000);

const SCENARIOS = new Map<string, Scenario>([
  ['1000', { title: '1,000 objects', runs: 4, measure: sync(1000) }],
  ['5000', { title: '5,000 objects', runs: 2, measure: sync(5000) }],
  [
    'distance',
    {
      title: `${DISTANT_SIZE} objects, with the API server ${DISTANCE_MS} ms away`,
      runs: 2,
      measure: distantSync,
    },
  ],
  ['scale', { title: 'One changed file among 1,000 and among 10,000', runs: 1, measure: changeAtScale }],
  ['diff', { title: '`gittrack diff` of one file among 10,000', runs: 1, measure: diffAtScale }],
  ['base', { title: '100 overlays drop an object of their shared base', runs: 1, measure: sharedBase }],
  ['webhook', { title: 'Six tracks behind a hung webhook', runs: 1, measure: hungWebhook }],
  [
    'fairness',
    { title: '10,000 objects, and small tracks during their first sync', runs: 1, measure: fairness },
  ],
  ['monorepo', { title: '500 tracks on one repository', runs: 1, measure: monorepo }],
  [
    'records',
    { title: `One changed file among ${MANY_TRACKS} tracks`, runs: 1, measure: records(MANY_TRACKS) },
  ],
  [
    'platform',
    { title: '100 tracks of charts and overlays, with variables and SOPS', runs: 1, measure: platform },
  ],
  ['restart', restartScenario('tracks', PLAIN_TRACKS, 2000)],
  ['restart-charts', restartScenario('charts', CHART_TRACKS, 300)],
  ['repositories', { title: '200 repositories, ten of which hang', runs: 1, measure: manyRepositories }],
  ['history', { title: 'A long history, with 100 objects', runs: 1, measure: history }],
  ['busy', { title: 'A busy cluster, with 1,000 objects of ours', runs: 1, measure: busyCluster }],
  ['rest', { title: 'At rest, with 1,000 objects', runs: 1, measure: rest }],
  [
    'large-repository',
    { title: '100 objects in a repository of 1 GB and 50,000 files', runs: 1, measure: largeRepository },
  ],
  ['heavy-neighbour', { title: 'A small track beside files of 0.7 MB', runs: 1, measure: heavyNeighbour }],
  ['logins-large', { title: '5 logins on a repository of 100 MB', runs: 1, measure: loginsOnLargeFiles }],
  [
    'logins-many',
    { title: '12 logins on a repository of 50,000 files', runs: 1, measure: loginsOnManyFiles },
  ],
  ['ui', { title: 'The dashboard, with 500 tracks and with 5,000 resources', runs: 1, measure: dashboard }],
  ['shared-ui', { title: SHARED_TITLE, runs: 1, measure: sharedDashboard }],
  [
    'features',
    {
      title: 'Data, hidden values, promotion, images and the commands, small and large',
      runs: 1,
      measure: features,
    },
  ],
  ['fleet', fleetScenario('real', realFleet, { clusters: 10, tracks: 50 })],
  ['fleet-simulated', fleetScenario('simulated', simulatedFleet, { clusters: 200, tracks: 10 })],
  ['migrate', { title: 'The processor time of migrate', runs: 1, withoutCluster: migrate }],
]);

const withPeers = Object.entries(peerScenarios(path.resolve(values.peers ?? '')));
if (values.peers) for (const [name, scenario] of withPeers) SCENARIOS.set(name, scenario);
// With peers, the default is their scenarios alone.
const chosen =
  positionals.length > 0
    ? positionals
    : values.peers
      ? withPeers.map(([name]) => name)
      : [...SCENARIOS.keys()];
if (values.chart && !CHARTED_SCENARIOS.every((name) => chosen.includes(name))) {
  console.error(`--chart needs --peers, and the scenarios ${CHARTED_SCENARIOS.join(', ')}`);
  process.exit(2);
}
const areCounts = [values.runs, values.tracks, values.clusters].every((value = '1') =>
  /^[1-9]\d*$/.test(value),
);
// One cluster hangs, and the others are measured.
if (positionals.some((name) => !SCENARIOS.has(name)) || !areCounts || values.clusters === '1') {
  console.error(
    `Usage: npm run bench -- [--runs N] [--clusters 2..N] [--tracks N] [--peers FOLDER [--chart FILE]] [${[...SCENARIOS.keys()].join(' | ')}]…`,
  );
  process.exit(2);
}

console.log(
  `${availableParallelism()} cores of ${cpus()[0]?.model ?? 'unknown make'}, Node ${process.version}`,
);
console.log('Each figure is a median, with the least and greatest of its samples.');
const results = new Map<string, Figures>();
for (const [name, { title, runs, ...how }] of SCENARIOS) {
  if (!chosen.includes(name)) continue;
  console.log(`\n${title}`);
  const figures = new Figures();
  results.set(name, figures);
  for (let run = 0; run < Number(values.runs ?? runs); run++)
    await ('measure' in how ? Rig.use((rig) => how.measure(rig, figures, run)) : how.withoutCluster(figures));
  console.log(figures.lines().join('\n'));
}
if (values.chart) writeFileSync(values.chart, drawChart(results));
