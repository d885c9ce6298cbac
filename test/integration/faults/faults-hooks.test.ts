// Kills the controller just after each of its writes in turn, before it hears the answer.
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { startApiProxy } from '../../support/api-proxy.ts';
import { newApp } from '../../support/app.ts';
import { chartFiles } from '../../support/charts.ts';
import { helmHookOf, inWave, runJobs } from '../../support/hooks.ts';
import { configMap, isWrite, job, manifest, soak, toYaml, useCluster } from '../../support/index.ts';

const cluster = useCluster();
let proxy, controller;
beforeAll(async () => {
  proxy = await startApiProxy(cluster);
  controller = await cluster.startController({ kubeconfig: proxy.kubeconfig });
});
afterAll(() => proxy.stop());

const GONE_AT_ONCE = { 'helm.sh/hook-delete-policy': 'hook-succeeded' };
const chart = (key: string) =>
  chartFiles('shop', {
    backup: helmHookOf(job('backup', { ttlSecondsAfterFinished: 0 }), 'pre-install,pre-upgrade', {
      'helm.sh/hook-weight': '-1',
    }),
    migrate: helmHookOf(job('migrate'), 'pre-upgrade', GONE_AT_ONCE),
    check: helmHookOf(job('check'), 'post-install,post-upgrade'),
    shared: `{{ $p := randAlphaNum 20 }}\n${toYaml(manifest('Secret', 'key', { stringData: { p: '{{ $p }}' } }), inWave(configMap('copy', { p: '{{ $p }}', key }), 1))}`,
  });

/** Returns how many writes the story took. The controller dies at the first for which `isFatal(request, position)` holds. */
async function playWithCrashAt(isFatal = () => false) {
  const app = await newApp(cluster);
  const jobs = await runJobs(cluster, app.namespace);
  let [writes, hasDied, restarted] = [0, false, undefined];
  proxy.intercept = ({ request, forward }) => {
    const counts = request.namespace === app.namespace && isWrite(request) && request.resource !== 'events';
    if (!counts || !isFatal(request, ++writes) || hasDied) return forward();
    hasDied = true;
    return forward({ beforeReply: () => (restarted = controller.kill().then(() => controller.start())) });
  };
  await app.start(chart('one'));
  await app.ready();
  await app.sync(chart('two'));
  proxy.intercept = undefined;
  await restarted;
  await cluster.sync(app.track);

  expect(jobs.runs).toEqual(['backup', 'check', 'backup', 'migrate', 'check']);
  const [key, copy] = [await app.get('Secret', 'key'), await app.get('ConfigMap', 'copy')];
  expect(copy.data).toEqual({ key: 'two', p: atob(key.data.p) });
  jobs.stop();
  await cluster.client.delete(app.track);
  await cluster.waitGone(app.track);
  return writes;
}

test(
  'a crash at any write neither repeats nor skips a hook, and leaves one generated password',
  async () => {
    const total = await playWithCrashAt();
    expect(total).toBeGreaterThan(30);
    const all = Array.from({ length: total }, (_, index) => index + 1);
    // Outside the soak, every eleventh.
    for (const position of all.filter((one) => soak || one % 11 === 4))
      await playWithCrashAt((_, at) => at === position).catch((error) =>
        expect.fail(`At write ${position}: ${error.message}`),
      );
  },
  soak ? undefined : 300_000,
);

test('a Job that was made just before a crash is not made again', async () => {
  const isOfJob = vi.fn(({ resource }) => resource === 'jobs');
  await playWithCrashAt(isOfJob);
  expect(isOfJob).toHaveReturnedWith(true);
});
