// A small track's commits, while another repository's large files are being parsed.
import { dump } from 'js-yaml';
import { timed, type Figures } from '../figures.ts';
import { upTo, type Rig } from '../rig.ts';
import { memoryMb } from '../usage.ts';
import { workload } from '../workload.ts';
import { commitOnServer, generated } from './repositories.ts';

/** One document of 0.7 MB. It is no object, so that only its parsing is measured, and not the API server. */
const LARGE_FILE = dump({
  items: upTo(12_000).map((index) => ({ name: `item-${index}`, type: 'string', position: index })),
});

export async function heavyNeighbour(rig: Rig, figures: Figures): Promise<void> {
  const small = await rig.repository(workload(4));
  const namespace = await rig.namespace('small');
  await rig.startController();
  await rig.firstSync(namespace, small);
  figures.add('one changed file, alone', 'ms', ...(await rig.changeTimes(7, namespace, small)));

  for (const files of [25, 150]) {
    const heavy = await rig.repository(workload(1));
    await commitOnServer(
      heavy,
      generated(files, (index) => [`app/large-${index}.yaml`, `${LARGE_FILE}file: ${index}\n`]),
    );
    const state = { isParsing: true };
    const heavyNamespace = await rig.namespace(`heavy-${files}`);
    const heavySync = timed(async () => {
      await rig.createTrack(heavyNamespace, heavy);
      // On a slow machine the render runs out of time, and the track is never Ready.
      await rig.untilTrack(heavyNamespace, 'app', ({ status }) => status.latestChange !== undefined);
    }).finally(() => (state.isParsing = false));
    while (state.isParsing)
      figures.add(
        `one changed file, beside ${files} large files`,
        'ms',
        (await rig.changeOneFile(namespace, small)).ms,
      );
    figures.add(`fetching and parsing those ${files}`, 's', (await heavySync) / 1000);
  }
  figures.add('peak memory', 'MB', memoryMb(rig.controller.pid, 'peak'));
}
