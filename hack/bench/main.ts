// `npm run bench -- [--runs N] [scenario…]`. docs/internals/performance.md tells what each figure means.
import { availableParallelism, cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { fairness } from './fairness.ts';
import { Figures } from './figures.ts';
import { history } from './history.ts';
import { platform } from './platform/measure.ts';
import { manyRepositories, monorepo } from './repositories.ts';
import { busyCluster, rest } from './rest.ts';
import { Rig } from './rig.ts';
import { sync } from './sync.ts';

interface Scenario {
  title: string;
  /** Each run has a control plane of its own. */
  runs: number;
  measure: (rig: Rig, figures: Figures, run: number) => Promise<void>;
}

const SCENARIOS = new Map<string, Scenario>([
  ['1000', { title: '1,000 objects', runs: 4, measure: sync(1000) }],
  ['5000', { title: '5,000 objects', runs: 2, measure: sync(5000) }],
  [
    'fairness',
    { title: '10,000 objects, and small tracks during their first sync', runs: 1, measure: fairness },
  ],
  ['monorepo', { title: '500 tracks on one repository', runs: 1, measure: monorepo }],
  [
    'platform',
    { title: '100 tracks of charts and overlays, with variables and SOPS', runs: 1, measure: platform },
  ],
  ['repositories', { title: '200 repositories, ten of which hang', runs: 1, measure: manyRepositories }],
  ['history', { title: 'A long history, with 100 objects', runs: 1, measure: history }],
  ['busy', { title: 'A busy cluster, with 1,000 objects of ours', runs: 1, measure: busyCluster }],
  ['rest', { title: 'At rest, with 1,000 objects', runs: 1, measure: rest }],
]);

const { values, positionals } = parseArgs({ options: { runs: { type: 'string' } }, allowPositionals: true });
if (positionals.some((name) => !SCENARIOS.has(name)) || !/^[1-9]\d*$/.test(values.runs ?? '1')) {
  console.error(`Usage: npm run bench -- [--runs N] [${[...SCENARIOS.keys()].join(' | ')}]…`);
  process.exit(2);
}

console.log(
  `${availableParallelism()} cores of ${cpus()[0]?.model ?? 'unknown make'}, Node ${process.version}`,
);
console.log('Each figure is a median, with the least and greatest of its samples.');
for (const [name, { title, runs, measure }] of SCENARIOS) {
  if (positionals.length > 0 && !positionals.includes(name)) continue;
  console.log(`\n${title}`);
  const figures = new Figures();
  for (let run = 0; run < Number(values.runs ?? runs); run++)
    await Rig.use((rig) => measure(rig, figures, run));
  console.log(figures.lines().join('\n'));
}
