// The dashboard in headless Chromium, with 500 tracks and with a track of 5,000 resources.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Page } from 'playwright-core';
import { isReady } from '../../../controllers/engine/index.ts';
import { startBrowser } from '../../processes/browser.ts';
import { type Figures, quantile } from '../figures.ts';
import { inParallel, type Rig, upTo } from '../rig.ts';
import { memoryMb } from '../usage.ts';
import { change, workload } from '../workload.ts';
import { type Bench, shownAfter, visit } from './visit.ts';

const TRACKS = 500;
const RESOURCES = 5000;
const ROUNDS = 3;
/** How much of the large track's first sync is watched. Drawing without a GPU would slow the rest down. */
const WATCHED_MS = 15_000;
const BIG_TRACK = '/tracks/gittrack-local/big/app';

/** How long the page stood still between frames while `work` ran. At 60 frames a second, that is 17 ms. */
async function addFrames({ figures }: Bench, name: string, page: Page, work: () => Promise<unknown>) {
  const recorder = await page.evaluateHandle(() => {
    const state = { gaps: new Array<number>(), isOn: true };
    void (async () => {
      for (let last = performance.now(); state.isOn; last = performance.now()) {
        await new Promise(requestAnimationFrame);
        state.gaps.push(performance.now() - last);
      }
    })();
    return state;
  });
  await work();
  const gaps = await recorder.evaluate((state) => ((state.isOn = false), state.gaps));
  figures.add(`${name}: frame, p95`, 'ms', quantile(gaps, 0.95));
  figures.add(`${name}: longest frame`, 'ms', Math.max(...gaps));
}

async function scrollAndSearch(page: Page, text: string): Promise<void> {
  await page.mouse.move(700, 700);
  for (const step of upTo(20)) await page.mouse.wheel(0, step < 10 ? 300 : -300);
  await page.getByRole('searchbox').pressSequentially(text, { delay: 100 });
  await page.getByRole('searchbox').clear();
}

async function manyTracks(bench: Bench): Promise<void> {
  const { rig, figures } = bench;
  const namespace = await rig.namespace('many');
  const folders = upTo(TRACKS).map((index) => `team${index}`);
  const repository = await rig.repository(
    Object.fromEntries(folders.flatMap((folder) => Object.entries(workload(1, folder)))),
  );
  await inParallel(folders, (folder) => rig.createTrack(namespace, repository, folder));
  await inParallel(folders, (name) => rig.untilTrack(namespace, name, isReady));

  for (const round of upTo(ROUNDS))
    await visit(bench, '/', async (page) => {
      figures.add(`${TRACKS} tracks: first view`, 'ms', await shownAfter(page, 'tbody tr'));
      if (round > 0) return;
      await addFrames(bench, `${TRACKS} tracks, scroll and search`, page, () =>
        scrollAndSearch(page, 'team499'),
      );
      await addFrames(bench, `${TRACKS} tracks, all changing`, page, async () => {
        const revision = await repository.commit(change('new', 'team0'));
        await inParallel(folders, (name) => rig.requestSync(namespace, name));
        await inParallel(folders, (name) =>
          rig.untilTrack(namespace, name, ({ status }) => status.revision === revision),
        );
      });
    });
}

async function bigTrack(bench: Bench): Promise<void> {
  const { rig, figures } = bench;
  const name = `${RESOURCES} resources`;
  const namespace = await rig.namespace('big');
  const repository = await rig.repository(workload(RESOURCES));
  const synced = rig.firstSync(namespace, repository);
  await visit(bench, `${BIG_TRACK}?look=list`, async (page) => {
    await shownAfter(page, 'tbody tr');
    await addFrames(bench, `${name}, first sync`, page, () => Promise.race([synced, sleep(WATCHED_MS)]));
  });
  await synced;

  for (const round of upTo(ROUNDS))
    await visit(bench, BIG_TRACK, async (page, pid) => {
      figures.add(`${name}: state and phases`, 'ms', await shownAfter(page, '.phases'));
      figures.add(`${name}: first graph`, 'ms', await shownAfter(page, '.graph'));
      figures.add(`${name}: with all live health`, 'ms', await shownAfter(page, '[aria-busy=false] .graph'));
      figures.add(`${name}: memory of gittrack ui`, 'MB', memoryMb(pid, 'peak'));
      if (round > 0) return;
      await page.getByRole('link', { name: 'List' }).click();
      await addFrames(bench, `${name}, scroll and search`, page, () => scrollAndSearch(page, 'app-4999'));
    });
}

export async function dashboard(rig: Rig, figures: Figures): Promise<void> {
  const bench = { rig, figures, browser: await startBrowser() };
  try {
    await rig.startController();
    await manyTracks(bench);
    await bigTrack(bench);
  } finally {
    await bench.browser.close();
  }
}
