// A small folder of a large repository.
import { randomBytes, randomUUID } from 'node:crypto';
import { isReady } from '../../../controllers/engine/index.ts';
import { type Figures, timed } from '../figures.ts';
import type { Rig } from '../rig.ts';
import { clonesMb, memoryMb } from '../usage.ts';
import { change, workload } from '../workload.ts';
import { commitOnServer, downloadedMb, generated } from './repositories.ts';

/** More than two repacks. */
const PUSHES = 140;

export async function largeRepository(rig: Rig, figures: Figures): Promise<void> {
  const repository = await rig.repository(workload(100));
  await commitOnServer(
    repository,
    generated(50_000, (index) => [`src/${index % 500}/${index}.txt`, randomBytes(2000)]),
    generated(75, (index) => [`media/${index}.bin`, randomBytes(10e6)]),
    [['media/video.bin', randomBytes(150e6)]],
  );
  await rig.startController();
  const namespace = await rig.namespace('large');
  const first = downloadedMb(rig);
  figures.add('first sync', 'ms', await rig.firstSync(namespace, repository));
  figures.add('downloaded for it', 'MB', first());
  figures.add('peak memory for it', 'MB', memoryMb(rig.controller.pid, 'peak'));

  const later = downloadedMb(rig);
  for (let push = 0; push < PUSHES; push++) {
    await commitOnServer(
      repository,
      Object.entries(change(randomUUID())).map(([path, text]) => [path, String(text)]),
    );
    const revision = await repository.git('--git-dir', repository.bareDir, 'rev-parse', 'main');
    const ms = await timed(async () => {
      await rig.requestSync(namespace, 'app');
      await rig.untilTrack(namespace, 'app', (track) => isReady(track) && track.status.revision === revision);
    });
    figures.add('one changed file, until Ready', 'ms', ms);
  }
  figures.add(`downloaded for ${PUSHES} pushes`, 'MB', later());
  figures.add('peak memory', 'MB', memoryMb(rig.controller.pid, 'peak'));
  figures.add('clones on disk', 'MB', clonesMb(rig.plane.dir));
}
