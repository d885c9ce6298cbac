// A hundred tracks of charts and overlays on one repository, with variables and SOPS.
import { randomUUID } from 'node:crypto';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { FENCE_FINALIZER } from '../../../api/v1alpha1/keys.ts';
import { isReady, type Track } from '../../../controllers/engine/index.ts';
import { stringAt } from '../../../internal/json.ts';
import { type AuditEntry, isWrite } from '../../control-plane/index.ts';
import type { Files, Repository } from '../../git-server.ts';
import { RENDER_TOOLS } from '../../tools/releases.ts';
import { type Figures, timed } from '../figures.ts';
import { ONE_INTERVAL_MS } from '../repositories.ts';
import { configMapRef, inParallel, type Rig } from '../rig.ts';
import { cpuSeconds, familyPeakMb, memoryMb } from '../usage.ts';
import { type ChartServer, serveCharts } from './charts.ts';
import { APPS, changeApp, changeBase, generatePlatform, OVERLAYS, type Platform } from './repository.ts';
import { Tools } from './tools.ts';

const NAMESPACE = 'platform';
const ROUNDS = 5;
/** An event is sent in the background, and still counts. */
const AFTERMATH_MS = 500;
const CHANGED = { 'one overlay': 'overlay49', 'one chart': 'release37', 'one generating chart': 'release39' };

interface Bench {
  rig: Rig;
  figures: Figures;
  tools: Tools;
  charts: ChartServer;
  repository: Repository;
}

const untilAll = (rig: Rig, holds: (track: Track) => boolean) =>
  inParallel(APPS, (app) => rig.untilTrack(NAMESPACE, app, (track) => isReady(track) && holds(track)));
const untilAllAt = (rig: Rig, revision: string) =>
  untilAll(rig, ({ status }) => status.revision === revision);

const isForTrack = ({ resource }: AuditEntry) => resource === 'gittracks' || resource === 'events';

/** Adds the tool runs and requests that `work` causes. */
async function counted({ rig, figures, tools }: Bench, title: string, work: () => Promise<void>) {
  const [runs, requests] = [tools.runs(), rig.requests()];
  await work();
  await sleep(AFTERMATH_MS);
  for (const tool of RENDER_TOOLS)
    figures.add(`${title}: runs of ${tool}`, '', runs().filter((name) => name === tool).length);
  const [all, others] = [requests(), requests().filter((entry) => !isForTrack(entry))];
  figures.add(`${title}: requests for tracks, events`, '', all.length - others.length);
  figures.add(`${title}: other writes`, '', others.filter(isWrite).length);
  figures.add(`${title}: other reads`, '', others.filter((entry) => !isWrite(entry)).length);
}

/** Adds what the controller has used since it started, and its memory during `work`. */
async function withUsage({ rig, figures }: Bench, title: string, work: () => Promise<void>) {
  const { pid } = rig.controller;
  figures.add(`${title}: peak memory with tools`, 'MB', await familyPeakMb(pid, work));
  figures.add(`${title}: peak memory, controller alone`, 'MB', memoryMb(pid, 'peak'));
  figures.add(`${title}: processor time, controller`, 's', cpuSeconds(pid));
  figures.add(`${title}: processor time, tools`, 's', cpuSeconds(pid, 'children'));
}

async function firstSync(bench: Bench, generated: Platform) {
  const { rig, figures, tools, repository } = bench;
  await rig.startController(tools.counting);
  await counted(bench, 'first sync', async () => {
    await withUsage(bench, 'first sync', async () => {
      const ms = await timed(async () => {
        await inParallel(APPS, (app) => rig.createTrack(NAMESPACE, repository, app, generated.specOf(app)));
        await untilAll(rig, () => true);
      });
      figures.add('first sync: until all are Ready', 's', ms / 1000);
    });
    // Its removal is the last write of a first sync.
    await untilAll(rig, ({ meta }) => !meta.finalizers?.includes(FENCE_FINALIZER));
  });
}

function oneChange(bench: Bench, title: string, app: string) {
  const { rig, figures, repository } = bench;
  return counted(bench, title, async () => {
    const { ms, revision } = await rig.changeOneFile(NAMESPACE, repository, app, changeApp);
    figures.add(`${title}: trigger to live`, 'ms', ms);
    await untilAllAt(rig, revision);
  });
}

function commitForAll(bench: Bench, title: string, files: Files) {
  const { rig, figures, repository } = bench;
  return counted(bench, title, async () => {
    const revision = await repository.commit(files);
    const ms = await timed(async () => {
      await rig.requestSync(NAMESPACE, OVERLAYS[0] ?? '');
      await untilAllAt(rig, revision);
    });
    figures.add(`${title}: until all are Ready at it`, 's', ms / 1000);
  });
}

function atRest(bench: Bench) {
  const { rig, figures, charts } = bench;
  return counted(bench, 'one interval', async () => {
    const [git, before] = [rig.git.requests.length, charts.replies.length];
    await sleep(ONE_INTERVAL_MS);
    const replies = charts.replies.slice(before);
    figures.add('one interval: Git requests', '', rig.git.requests.length - git);
    figures.add('one interval: chart repository requests', '', replies.length);
    figures.add('one interval: of those, downloads', '', replies.filter((status) => status !== 304).length);
  });
}

/** A track is served once its drift is reverted, and a change to it is applied. */
async function servedAfterRestart({ rig, figures, tools, repository }: Bench) {
  const changed = CHANGED['one chart'];
  const configMaps = await rig.mirror(configMapRef(NAMESPACE));
  const untilValue = (app: string, holds: (value?: string) => boolean) =>
    configMaps.until(`${app}-0`, (object) => holds(stringAt(object, 'data', 'value')));
  await rig.stopController();
  const value = randomUUID();
  const revision = await repository.commit(changeApp(value, changed));
  await inParallel(APPS, async (app) => {
    const edit = { data: { value: 'drifted' } };
    await rig.plane.client.patch(configMapRef(NAMESPACE, `${app}-0`), edit, {
      fieldManager: 'kubectl-patch',
    });
    await untilValue(app, (now) => now === 'drifted');
  });
  const runs = tools.runs();
  const ms = await timed(async () => {
    await rig.startController(tools.counting);
    await inParallel(APPS, (app) =>
      untilValue(app, (now) => (app === changed ? now === value : now !== 'drifted')),
    );
  });
  figures.add('restart with one change: until all are served', 's', ms / 1000);
  figures.add('restart with one change: runs of tools until then', '', runs().length);
  await untilAllAt(rig, revision);
  figures.add('restart with one change: runs of tools in all', '', runs().length);
}

/** A restart changes no status, so a request for a sync shows when each track has been seen to. */
async function restart(bench: Bench) {
  const { rig, figures, tools } = bench;
  const token = randomUUID();
  await rig.stopController();
  await inParallel(APPS, (app) => rig.requestSync(NAMESPACE, app, token));
  await counted(bench, 'restart', async () => {
    const ms = await timed(async () => {
      await rig.startController(tools.counting);
      await withUsage(bench, 'restart', () =>
        untilAll(rig, ({ status }) => status.lastHandledReconcileAt === token),
      );
    });
    figures.add('restart: until all are rendered again', 's', ms / 1000);
  });
}

export async function platform(rig: Rig, figures: Figures): Promise<void> {
  const { dir, client } = rig.plane;
  const tools = await Tools.in(path.join(dir, 'tools'));
  const charts = await serveCharts(tools, path.join(dir, 'charts'));
  try {
    const generated = await generatePlatform(tools, charts.url, dir);
    const namespace = await rig.namespace(NAMESPACE);
    for (const object of generated.objects)
      await client.create({ ...object, metadata: { ...object.metadata, namespace } });
    const bench = { rig, figures, tools, charts, repository: await rig.repository(generated.files) };

    await firstSync(bench, generated);
    for (let round = 0; round < ROUNDS; round++) {
      for (const [title, app] of Object.entries(CHANGED)) await oneChange(bench, title, app);
      await commitForAll(bench, 'no track', { 'README.md': randomUUID() });
    }
    await commitForAll(bench, 'shared base', changeBase(randomUUID()));
    await atRest(bench);
    await servedAfterRestart(bench);
    await restart(bench);
  } finally {
    charts.stop();
  }
}
