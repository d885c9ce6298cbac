import assert from 'node:assert/strict';
import { mkdir, symlink } from 'node:fs/promises';
import { constants } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../internal/text.ts';
import { startDashboard } from '../processes/dashboard-process.ts';
import { PROGRAM } from '../processes/program.ts';
import { setFleet } from './fleet.ts';
import { narrator } from './narrator.ts';
import { showPlatform } from './platform/platform.ts';
import { shareDashboard } from './platform/teams.ts';
import { setStage, type Stage } from './stage.ts';
import { STEPS, trackAgain } from './steps.ts';

const args = process.argv.slice(2);
const keep = args.includes('--keep');
const fleet = args.includes('--fleet');
if (args.some((argument) => !['--keep', '--fleet'].includes(argument))) {
  console.error(`Usage: npm run demo [-- [--keep] [--fleet]]
  --keep   stay up with the dashboard until Ctrl-C: local, and without --fleet also shared
  --fleet  show a hub with two more clusters`);
  process.exit(args.includes('--help') ? 0 : 2);
}

const stops: (() => Promise<void>)[] = [];
let ending = false;
let staying = false;

/** Whatever is still starting has no entry in `stops`, but is tethered to this process. */
async function end(code: number): Promise<void> {
  if (ending) return;
  ending = true;
  narrator.heading('Stopping everything');
  for (const stop of stops.reverse()) await stop();
  narrator.checked('Stopped, and the temporary files are removed.');
  if (code === 0 && !keep) narrator.say('To try things yourself: npm run demo -- --keep');
  process.exit(code);
}

async function perform(title: string, step: (stage: Stage) => Promise<string>, stage: Stage): Promise<void> {
  if (ending) return;
  narrator.heading(title);
  const finding = await step(stage);
  // The controller logs an action after it shows in the cluster, and the line belongs under this heading.
  await sleep(300);
  const isExpected = (line: string) => stage.expectedErrors.some((words) => line.includes(words));
  const errors = stage.log.filter((line) => /^\S+ ERROR /.test(line));
  assert.ok(errors.every(isExpected), 'The controller logged an error.');
  narrator.checked(finding);
}

async function invite(
  { plane, kubeconfig, repository }: Stage,
  dashboard: string,
  more: string[] = [],
): Promise<void> {
  const quoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;
  const bin = path.join(plane.dir, 'bin');
  await mkdir(bin);
  for (const name of ['gittrack', 'kubectl-gittrack']) await symlink(PROGRAM, path.join(bin, name));
  narrator.heading('Your turn, in another terminal. Ctrl-C here stops everything.');
  // Not wrapped, so that it can be pasted.
  console.log(`
  export KUBECONFIG=${quoted(kubeconfig)}
  export PATH=${quoted(bin)}:${quoted(plane.tools)}:"$PATH"
  kubectl gittrack status
  git clone ${repository.url}   # then edit, commit and push

  The dashboard: ${[dashboard, ...more].join('\n  ')}
`);
}

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
  process.on(signal, () => void end(staying ? 0 : 128 + constants.signals[signal]));
}

function fail(error: unknown): void {
  if (ending) return;
  narrator.heading('The demo failed');
  narrator.failed(messageOf(error));
  void end(1);
}

try {
  const defer = (stop: () => Promise<void>) => stops.push(stop);
  const stage = await setStage(defer, { withPods: !fleet });
  const steps = fleet ? await setFleet(stage, defer) : STEPS;
  for (const [index, [title, step]] of steps.entries()) {
    await perform(`${index + 1}/${steps.length}  ${title}`, step, stage);
  }
  if (keep && fleet) {
    const { plane, kubeconfig } = stage;
    const dashboard = await startDashboard({ PATH: plane.tools, TMPDIR: plane.dir, KUBECONFIG: kubeconfig });
    defer(() => dashboard.stop());
    staying = true;
    await invite(stage, dashboard.address);
  } else if (keep) {
    await perform('Staying up', trackAgain, stage);
    narrator.heading('Adding a small platform, for the dashboard');
    narrator.say('The stand-in for a node makes up the logs of its pods.');
    const { address } = await showPlatform(stage, defer);
    narrator.checked('It has a chart, a failed rollout, a held prune and a pending approval.');
    const shared = await shareDashboard(stage);
    staying = true;
    await invite(stage, address, ['', ...shared]);
  } else await end(0);
} catch (error) {
  // Ctrl-C also reaches a kubectl or git under way, whose failure may arrive before our own signal.
  setImmediate(fail, error);
}
