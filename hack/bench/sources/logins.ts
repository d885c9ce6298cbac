// Tracks whose logins differ, so that each downloads the repository for itself, and all at the controller's start.
import { randomBytes } from 'node:crypto';
import { API_VERSION } from '../../../api/v1alpha1/keys.ts';
import { isReady } from '../../../controllers/engine/index.ts';
import { type Figures, timed } from '../figures.ts';
import { inParallel, type Rig, upTo } from '../rig.ts';
import { memoryMb } from '../usage.ts';
import { workload } from '../workload.ts';
import { commitOnServer, type Contents, downloadedMb, generated } from './repositories.ts';

function logins(tracks: number, ballast: () => Contents) {
  return async (rig: Rig, figures: Figures): Promise<void> => {
    const folders = upTo(tracks).map((index) => `team${index}`);
    const repository = await rig.repository(
      Object.fromEntries(folders.flatMap((folder) => Object.entries(workload(4, folder)))),
    );
    await commitOnServer(repository, ballast());
    for (const filters of [false, true]) {
      const what = filters ? 'with filters' : 'without filters';
      const namespace = await rig.namespace(what.replace(' ', '-'));
      repository.filters = filters;
      for (const folder of folders) {
        const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { namespace, name: folder } };
        await rig.plane.client.create({ ...secret, stringData: { login: `${folder}:password` } });
        const deployKey = { secretName: folder, key: 'login', type: 'HTTPBasicAuth' };
        await rig.createTrack(namespace, repository, folder, { deployKey });
      }
      const downloaded = downloadedMb(rig);
      const ms = await timed(async () => {
        await rig.startController();
        await inParallel(folders, (folder) => rig.untilTrack(namespace, folder, isReady));
      });
      figures.add(`${what}: until all are Ready`, 's', ms / 1000);
      figures.add(`${what}: downloaded`, 'MB', downloaded());
      figures.add(`${what}: peak memory`, 'MB', memoryMb(rig.controller.pid, 'peak'));
      await rig.stopController();
      for (const name of folders)
        await rig.plane.client.patch(
          { apiVersion: API_VERSION, kind: 'GitTrack', metadata: { namespace, name } },
          { spec: { suspend: true } },
        );
    }
  };
}

export const loginsOnLargeFiles = logins(5, () =>
  generated(10, (index) => [`media/${index}.bin`, randomBytes(10e6)]),
);

export const loginsOnManyFiles = logins(12, () =>
  generated(50_000, (index) => [`src/${index % 500}/${index}.txt`, randomBytes(340)]),
);
