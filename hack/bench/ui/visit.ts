import type { Browser, Page } from 'playwright-core';
import { startDashboard } from '../../processes/dashboard-process.ts';
import type { Figures } from '../figures.ts';
import type { Rig } from '../rig.ts';

export interface Bench {
  rig: Rig;
  figures: Figures;
  browser: Browser;
}

/** In a new tab of a new `gittrack ui`, which has read nothing yet. */
export async function visit(
  { rig, browser }: Bench,
  path: string,
  look: (page: Page, pid: number) => Promise<void>,
) {
  const dashboard = await startDashboard({ KUBECONFIG: rig.plane.kubeconfig });
  const page = await browser.newPage({ viewport: { width: 1380, height: 900 } });
  try {
    const { origin, hash } = new URL(dashboard.address);
    page.setDefaultTimeout(120_000);
    await page.goto(origin + path + hash, { waitUntil: 'commit' });
    await look(page, dashboard.child.pid ?? 0);
  } finally {
    await page.close();
    await dashboard.stop();
  }
}

/** The milliseconds from the start of the navigation to the first frame that has the element. */
export async function shownAfter(page: Page, selector: string): Promise<number> {
  const time = await page.waitForFunction(
    (css) => document.querySelector(css) && performance.now(),
    selector,
  );
  return (await time.jsonValue()) ?? NaN;
}
