import { API_VERSION } from '../../../api/v1alpha1/keys.ts';
import { isReady } from '../../../controllers/engine/index.ts';
import type { JsonObject } from '../../../internal/json.ts';
import type { Repository } from '../../git-server.ts';
import { inParallel, type Rig } from '../rig.ts';

export interface Release {
  name: string;
  chart: string;
  values: JsonObject;
}

/** A GitOps controller that is running. Each method resolves when the controller calls its work done. */
export interface Contender {
  pids: number[];
  /** Syncs the repository's folder `app`. */
  sync(namespace: string, repository: Repository): Promise<unknown>;
  /** Pushes one changed file, and returns the milliseconds from the trigger until it is live. */
  change(namespace: string, repository: Repository): Promise<number>;
  stop(): Promise<unknown>;
}

export interface ChartContender extends Contender {
  install(namespace: string, chartsUrl: string, releases: Release[]): Promise<unknown>;
}

export async function startGittrack(rig: Rig): Promise<ChartContender> {
  await rig.startController();
  return {
    pids: [rig.controller.pid],
    sync: (namespace, repository) => rig.firstSync(namespace, repository),
    change: async (namespace, repository) => (await rig.changeOneFile(namespace, repository)).ms,
    async install(namespace, repository, releases) {
      await inParallel(releases, ({ name, chart, values }) =>
        rig.plane.client.create({
          apiVersion: API_VERSION,
          kind: 'GitTrack',
          metadata: { namespace, name },
          spec: { helm: { chart: { repository, name: chart, version: '1.x' }, values } },
        }),
      );
      await inParallel(releases, ({ name }) => rig.untilTrack(namespace, name, isReady));
    },
    stop: () => rig.stopController(),
  };
}
