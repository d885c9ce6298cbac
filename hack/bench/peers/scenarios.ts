// The same work for gittrack and for its peers, in turn on one control plane.
import { existsSync } from 'node:fs';
import path from 'node:path';
import { type Figures, timed } from '../figures.ts';
import { CHARTS, serveCharts } from '../platform/charts.ts';
import { Tools } from '../platform/tools.ts';
import { type Rig, upTo } from '../rig.ts';
import { DISTANT_SIZE } from '../sync.ts';
import { familyPeakMb } from '../usage.ts';
import { workload } from '../workload.ts';
import { startArgoCd } from './argocd.ts';
import { type Contender, startGittrack } from './contender.ts';
import { startFlux } from './flux.ts';

export const CONTENDERS = ['gittrack', 'Flux', 'Argo CD'] as const;
export const PeerFigure = {
  live: 'first sync until live',
  change: 'one changed file',
  memory: 'peak memory',
};

type Add = (figure: string, unit: string, ...samples: number[]) => void;
type Starts<T> = Partial<Record<(typeof CONTENDERS)[number], (() => Promise<T>) | undefined>>;

async function inTurn<T extends Contender>(
  rig: Rig,
  figures: Figures,
  run: number,
  starts: Starts<T>,
  work: (contender: T, namespace: string, add: Add) => Promise<void>,
) {
  // Whoever goes later finds a warmer but fuller server, so the order alternates.
  for (const name of run % 2 === 0 ? CONTENDERS : CONTENDERS.toReversed()) {
    const contender = await starts[name]?.();
    if (!contender) continue;
    const add: Add = (figure, unit, ...samples) => figures.add(`${figure}: ${name}`, unit, ...samples);
    try {
      const namespace = await rig.namespace(name.toLowerCase().replace(' ', ''));
      add(PeerFigure.memory, 'MB', await familyPeakMb(contender.pids, () => work(contender, namespace, add)));
    } finally {
      await contender.stop();
    }
  }
}

/** @param folder Where the peers' programs are. Argo CD takes part if it is there. */
export function peerScenarios(folder: string) {
  const hasArgoCd = existsSync(path.join(folder, 'argocd'));

  const manifests =
    (size: number, changes: number, withArgoCd = hasArgoCd) =>
    (rig: Rig, figures: Figures, run: number) => {
      const starts: Starts<Contender> = {
        gittrack: () => startGittrack(rig),
        Flux: () => startFlux(rig, folder, 'kustomize-controller'),
        'Argo CD': withArgoCd ? () => startArgoCd(rig, folder) : undefined,
      };
      return inTurn(rig, figures, run, starts, async (contender, namespace, add) => {
        const repository = await rig.repository(workload(size));
        const { liveMs, doneMs } = await rig.untilLive(size, () => contender.sync(namespace, repository));
        add(PeerFigure.live, 's', liveMs / 1000);
        add('first sync until Ready', 's', doneMs / 1000);
        for (let done = 0; done < changes; done++)
          add(PeerFigure.change, 's', (await contender.change(namespace, repository)) / 1000);
      });
    };

  async function distant(rig: Rig, figures: Figures, run: number) {
    await rig.moveServerAway();
    await manifests(DISTANT_SIZE, 0)(rig, figures, run);
  }

  async function charts(rig: Rig, figures: Figures, run: number) {
    const server = await serveCharts(
      await Tools.in(path.join(rig.plane.dir, 'tools')),
      path.join(rig.plane.dir, 'charts'),
    );
    const releases = upTo(100).map((index) => ({
      name: `release${index}`,
      chart: CHARTS[index % CHARTS.length] ?? '',
      values: { token: `token${index}`, config: { value: 'initial' } },
    }));
    const starts = {
      gittrack: () => startGittrack(rig),
      Flux: () => startFlux(rig, folder, 'helm-controller'),
    };
    await inTurn(rig, figures, run, starts, async (contender, namespace, add) => {
      add(
        'until all are Ready',
        's',
        (await timed(() => contender.install(namespace, server.url, releases))) / 1000,
      );
    }).finally(() => server.stop());
  }

  return {
    'peers-1000': { title: 'Beside the peers: 1,000 objects', runs: 2, measure: manifests(1000, 2) },
    'peers-distance': {
      title: `Beside the peers: ${DISTANT_SIZE} objects, with a distant API server`,
      runs: 2,
      measure: distant,
    },
    'peers-5000': { title: 'Beside Flux: 5,000 objects', runs: 1, measure: manifests(5000, 3, false) },
    'peers-charts': { title: 'Beside Flux: 100 charts', runs: 1, measure: charts },
  };
}
