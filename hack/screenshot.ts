// `npm run screenshot` writes the README's picture of the dashboard, on the demo's platform.
import { fileURLToPath } from 'node:url';
import { startBrowser } from './processes/browser.ts';
import { showPlatform } from './demo/platform/platform.ts';
import { setStage } from './demo/stage.ts';

const FILE = fileURLToPath(new URL('../docs/images/dashboard.png', import.meta.url));

const stops: (() => Promise<void>)[] = [];
const defer = (stop: () => Promise<void>) => stops.push(stop);
try {
  const { address } = await showPlatform(await setStage(defer, { withPods: true }), defer);
  const browser = await startBrowser();
  defer(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1380, height: 800 } });
  await page.goto(address);
  await page.getByRole('link', { name: 'store/storefront' }).first().click();
  await page.locator('[aria-busy=false]').getByRole('link', { name: 'Pod Failed' }).waitFor();
  await page.mouse.move(0, 0);
  await page.screenshot({ path: FILE });
  console.log(`Wrote ${FILE}`);
} finally {
  for (const stop of stops.reverse()) await stop();
}
