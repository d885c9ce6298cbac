// A confirmation does what was shown and no more, in the dashboard and at a prompt.
import { beforeAll, describe, expect, test } from 'vitest';
import { syncedApp } from '../../support/app.ts';
import { startGittrack } from '../../support/cli.ts';
import { settings } from '../../support/revisions.ts';
import {
  button,
  expectAccessible,
  shows,
  trackPath,
  useBrowser,
  useDashboard,
} from '../../support/dashboard.ts';
import { configMap, filesOf, useCluster } from '../../support/index.ts';
import { volumeClaim } from '../../support/pruning.ts';

const cluster = useCluster();
beforeAll(async () => void (await cluster.startController()));

const without = (objects) => Object.fromEntries(Object.keys(filesOf(objects)).map((file) => [file, null]));

describe('in the dashboard', () => {
  const open = useBrowser();
  const dashboard = useDashboard(cluster);

  async function planOf(app, action: string) {
    const page = await open(dashboard, `${trackPath(app.namespace)}?action=${action}`);
    return { page, dialog: page.getByRole('dialog') };
  }

  test('a long plan that has changed shows what is new, and no further click confirms it', async () => {
    const maps = Array.from({ length: 40 }, (_, index) => configMap(`map-${index}`));
    const app = await syncedApp(cluster, [settings('stays'), volumeClaim('data'), ...maps]);
    await app.push(without(maps));
    await app.notReady({ reason: 'PruneHeld' });
    const { page, dialog } = await planOf(app, 'approve-prune');
    await dialog.getByText(/map-9$/).scrollIntoViewIfNeeded();
    const { x, y } = await button(dialog, 'Delete 40 objects').boundingBox();

    await app.push(without([volumeClaim('data')]));
    await app.notReady({ reason: 'PruneHeld', message: /41 objects/ });
    await page.mouse.click(x + 20, y + 10);
    await button(dialog, 'Delete 41 objects').waitFor();
    expect(await button(dialog, 'Delete 41 objects').isDisabled()).toBe(true);
    await page.mouse.dblclick(x + 20, y + 10);
    await page.keyboard.press('Enter');

    const news = dialog.getByRole('list', { name: 'New in this plan' });
    await shows(news, /^PersistentVolumeClaim \S+\/data[^/]*$/);
    const [inner, outer] = await Promise.all(
      [news, dialog.getByRole('group', { name: 'The plan' })].map((one) => one.boundingBox()),
    );
    expect([inner.y >= outer.y, inner.y + inner.height <= outer.y + outer.height]).toEqual([true, true]);
    await expectAccessible(page);
    expect((await app.get('GitTrack', 'app')).metadata.annotations).not.toHaveProperty([
      'faros.pusher.com/approve-prune',
    ]);

    await dialog.getByRole('checkbox', { name: 'I have read what changed' }).check();
    await button(dialog, 'Delete 41 objects').click();
    await cluster.waitGone(app.ref('ConfigMap', 'map-0'));
  });

  test('neither Escape nor Back makes a confirmation that is under way look cancelled', async () => {
    const app = await syncedApp(cluster, [settings('one')]);
    const { page, dialog } = await planOf(app, 'suspend');
    const asked = new Promise((resolve) => page.route('**/api/confirm', resolve));
    await button(dialog, 'Suspend').click();
    const request = await asked;
    // Chromium lets a page refuse only the first.
    for (let presses = 0; presses < 3; presses++) await page.keyboard.press('Escape');
    await expect.poll(() => dialog.isVisible(), { timeout: 5000 }).toBe(true);
    await shows(dialog, 'can no longer be cancelled');

    await page.evaluate(
      "history.replaceState(null, '', location.pathname), dispatchEvent(new Event('popstate'))",
    );
    await page.locator('dialog').waitFor({ state: 'detached' });
    await shows(page.locator('.toast'), 'can no longer be cancelled');
    await request.continue();
    await shows(page.locator('.toast'), 'Suspended GitTrack');
  });
});

describe('at a prompt', () => {
  /** Answers yes, but only after `meanwhile`. */
  async function answerLate({ namespace }, command: string, meanwhile: () => Promise<unknown>) {
    const env = { KUBECONFIG: cluster.kubeconfig };
    const asking = startGittrack([command, 'app', '-n', namespace], { env, terminal: true });
    await asking.shows(/\[y\/N\]/);
    await meanwhile();
    asking.child.stdin.write('y\n');
    expect(await asking.exited()).not.toBe(0);
    expect(asking.stdout.replace(/\s+/g, ' ')).toMatch(/changed since it was shown/);
  }

  test('approve deletes nothing once the held prune has grown', async () => {
    const app = await syncedApp(cluster, [settings('stays'), volumeClaim('a'), volumeClaim('b')]);
    await app.push(without([volumeClaim('a')]));
    await app.notReady({ reason: 'PruneHeld' });
    await answerLate(app, 'approve', async () => {
      await app.push(without([volumeClaim('b')]));
      await app.notReady({ reason: 'PruneHeld', message: /2 objects/ });
    });
  });

  test('rollback pins nothing once it would delete more', async () => {
    const app = await syncedApp(cluster, [settings('one')]);
    await app.sync([settings('two')]);
    await answerLate(app, 'rollback', () => app.sync([configMap('later')]));
  });

  test('resume undoes no drift that it did not list', async () => {
    const app = await syncedApp(cluster, [settings('one'), configMap('other', { key: 'one' })]);
    await cluster.client.patch(app.track, { spec: { suspend: true } });
    await app.notReady({ reason: 'Suspended' });
    const edit = (name) => cluster.client.patch(app.ref('ConfigMap', name), { data: { key: 'hotfix' } });
    await edit('settings');
    await answerLate(app, 'resume', () => edit('other'));
  });
});
