// `gittrack ui`, and a real Chromium that looks at it.
import { createRequire } from 'node:module';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { eventually } from '../../hack/eventually.ts';
import { startBrowser } from '../../hack/processes/browser.ts';
import { startDashboard } from '../../hack/processes/dashboard-process.ts';
import { programEnvironment } from './program.ts';

/** The name of the context in every kubeconfig of a test's control plane. */
export const CONTEXT = 'gittrack-local';

/** Asks the server as its page does. `received` has all that it has answered. */
export function apiAt(address: string) {
  const { origin, hash } = new URL(address);
  const headers = { origin, authorization: `Bearer ${hash.replace('#token=', '')}` };
  const post = (route, body, signal?) =>
    fetch(`${origin}/api/${route}`, { method: 'POST', headers, body: JSON.stringify(body), signal });
  const api = {
    origin,
    headers,
    received: '',
    async ask(route: string, body) {
      const text = await (await post(route, body)).text();
      api.received += text;
      return JSON.parse(text);
    },
    /** The first frame with a view for which `holds` is true. */
    async frame(query, holds = (frame) => frame.view) {
      const input = Readable.fromWeb((await post('watch', query, AbortSignal.timeout(60_000))).body);
      let last;
      try {
        for await (last of createInterface(input)) {
          if (!last) continue;
          api.received += last;
          const frame = JSON.parse(last);
          if (frame.view && holds(frame)) return frame;
        }
        throw new Error('The stream ended.');
      } catch (cause) {
        throw new Error(`No such frame came. The last was ${last}`, { cause });
      } finally {
        input.on('error', () => undefined).destroy();
      }
    },
  };
  return api;
}

/** It ends with the test. */
export async function runDashboard(kubeconfig: string, ...flags: string[]) {
  const dashboard = await startDashboard(programEnvironment({ KUBECONFIG: kubeconfig }), [
    '--no-open',
    ...flags,
  ]);
  onTestFinished(() => dashboard.stop());
  return { ...dashboard, api: apiAt(dashboard.address) };
}

/** One dashboard of all namespaces, for the tests of a file that need none of their own. */
export function useDashboard(cluster) {
  const shared = {};
  beforeAll(async () => {
    const { address, stop } = await startDashboard(programEnvironment({ KUBECONFIG: cluster.kubeconfig }));
    Object.assign(shared, { address, api: apiAt(address) });
    return stop;
  });
  return shared;
}

export const trackPath = (namespace: string, name = 'app') => `/tracks/${CONTEXT}/${namespace}/${name}`;

/** Returns a function that opens a page. An exception in it, or a request to another server, fails the test. */
export function useBrowser() {
  let browser;
  beforeAll(async () => void (browser = await startBrowser()));
  afterAll(() => browser?.close());

  return async ({ address }, path = '/') => {
    const { origin, hash } = new URL(address);
    const context = await browser.newContext({ viewport: { width: 1380, height: 900 } });
    context.setDefaultTimeout(60_000);
    const page = await context.newPage();
    const faults = [];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('response', (response) => response.url().startsWith(origin) || faults.push(response.url()));
    onTestFinished(async ({ task }) => {
      if (task.result?.state === 'fail') console.error(await page.locator('body').innerText());
      await context.close();
      expect(faults).toEqual([]);
    });
    await page.goto(origin + path + hash);
    return page;
  };
}

/** Waits until the text of the element, with its white space made single, has `expected`. */
/** `expect.poll` would fail once a concurrent test has ended. */
export const shows = (locator, expected: string | RegExp) =>
  eventually(async () =>
    expect((await locator.allInnerTexts()).join(' ').replace(/\s+/g, ' ')).toMatch(expected),
  );

export const link = (within, name) => within.getByRole('link', { name });
export const button = (within, name) => within.getByRole('button', { name, exact: true });

const AXE = readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');

/** No finding of axe, in light on a wide screen and in dark on a narrow one, and nothing beyond the window's edge. */
export async function expectAccessible(page) {
  if (await page.evaluate('!window.axe')) await page.evaluate(AXE);
  for (const [colorScheme, width] of [
    ['dark', 375],
    ['light', 1380],
  ]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 900 });
    const { violations } = await page.evaluate("axe.run({ resultTypes: ['violations'] })");
    const findings = violations.flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
    );
    expect(findings, `${colorScheme}, ${width} wide`).toEqual([]);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(width);
  }
}
