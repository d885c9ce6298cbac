// A repository with a long past, and one that is pushed to for a long time.
import { gitEnvironment, type Repository } from '../git-server.ts';
import { output } from '../processes/processes.ts';
import type { Figures } from './figures.ts';
import { upTo, type Rig } from './rig.ts';
import { clonesMb, memoryMb } from './usage.ts';
import { change, workload } from './workload.ts';

const SIZE = 100;
const COMMITS = 20_000;
const PUSHES = 1000;
const WINDOW = 200;

async function addCommits(repository: Repository): Promise<void> {
  const commits = upTo(COMMITS).map((index) => {
    const [file = '', content] = Object.entries(change(`past-${index}`))[0] ?? [];
    const parent = index === 0 ? 'from refs/heads/main^0\n' : '';
    const head = `commit refs/heads/main\ncommitter gittrack <gittrack@example.com> ${1_700_000_000 + index} +0000\ndata 0\n`;
    return `${head}${parent}M 644 inline ${file}\ndata <<END\n${String(content)}END\n`;
  });
  await output('git', ['fast-import', '--quiet'], {
    cwd: repository.dir,
    env: gitEnvironment(),
    input: commits.join('\n'),
  });
  await repository.git('reset', '--hard');
  await repository.git('push', 'origin', 'main');
}

export async function history(rig: Rig, figures: Figures): Promise<void> {
  const [warm, short, long] = [
    await rig.repository(workload(SIZE)),
    await rig.repository(workload(SIZE)),
    await rig.repository(workload(SIZE)),
  ];
  await addCommits(long);
  await rig.startController();
  await rig.firstSync(await rig.namespace('warm'), warm);
  for (const [namespace, what, repository] of [
    ['short', '1 commit', short],
    ['long', `${COMMITS} commits`, long],
  ] as const) {
    const before = rig.git.requests.length;
    figures.add(
      `first sync with ${what}`,
      'ms',
      await rig.firstSync(await rig.namespace(namespace), repository),
    );
    const bytes = rig.git.requests.slice(before).reduce((sum, request) => sum + request.bytes, 0);
    figures.add(`download with ${what}`, 'kB', bytes / 1000);
  }
  for (let pushes = WINDOW; pushes <= PUSHES; pushes += WINDOW) {
    figures.add(
      `pushes to ${pushes}: trigger to live`,
      'ms',
      ...(await rig.changeTimes(WINDOW, 'long', long)),
    );
    figures.add(`after ${pushes}: memory`, 'MB', memoryMb(rig.controller.pid, 'now'));
    figures.add(`after ${pushes}: clones on disk`, 'MB', clonesMb(rig.plane.dir));
  }
}
