// Puts a chart into the checkout.
import { Fault } from '../notices.ts';
import { Checkout, inFile } from '../tools/checkout.ts';
import { type Item, join } from '../tree/repository.ts';
import { openEntry } from '../tree/walk.ts';
import { checkSchemas } from './schemas.ts';

/** Where the chart is in the checkout. Values files lie beside it, under names that helm cannot take for URLs. */
export const CHART = 'chart';

/** Returns the path that the chart's files are from. */
export async function addChart(checkout: Checkout, start: Item): Promise<string> {
  const { repository, options } = checkout.context;
  const { chart } = options.helm;
  const folder = (chart && (await repository.mount(chart))) ?? start;
  repository.requireRemotes();
  const path = chart ? folder.path : options.subPath;
  await repository.use(path);
  await addFolder(checkout, [folder], '', path);
  if (!checkout.files.has(`${CHART}/Chart.yaml`)) throw new Fault('the folder has no Chart.yaml');
  return path;
}

/** Copies the last folder of `trail`, with what its links lead to: a template can read any file of its chart. */
async function addFolder(checkout: Checkout, trail: Item[], below: string, chartPath: string): Promise<void> {
  const folder = trail.at(-1);
  for (const entry of folder ? (await checkout.repository.entries(folder)).values() : []) {
    const path = join(below, entry.name);
    await checkout.budget.visit();
    await inFile(join(chartPath, path), async () => {
      const item = await openEntry(checkout.repository, trail, entry);
      if (item.type === 'directory') await addFolder(checkout, [...trail, item], path, chartPath);
      else await checkSchemas(path, await checkout.add(item, join(CHART, path)), checkout.budget);
    });
  }
}
