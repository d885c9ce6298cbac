import { mkdtempSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, beforeEach, expect } from 'vitest';
import { type ControlPlaneOptions, isWrite, USERS } from '../../hack/control-plane/index.ts';
import { eventually, type WaitOptions } from '../../hack/eventually.ts';
import { type Files, startGitServer } from '../../hack/git-server.ts';
import { Controller, type ControllerOptions } from './controller.ts';
import { manifest } from './manifests.ts';
import { borrowControlPlane } from './pool/borrow.ts';
import { runGittrack } from './program.ts';
import { watchStatuses } from './status-watch.ts';
import { trackHelpers } from './tracks.ts';
import { callGittrack } from './warm-program.ts';

const SHOWN_LOG_LINES = 100;

/** Ends each controller with the test that started it, and shows the log of a test that failed. */
function useControllers() {
  const all = new Set<Controller>();
  const ofTests = new Set<Controller>();
  let runningTests = 0;

  beforeEach(({ onTestFailed, onTestFinished }) => {
    runningTests++;
    const earlierLines = new Map([...all].map((controller) => [controller, controller.lines.length]));
    onTestFinished(async () => {
      // Among concurrent tests, nothing tells whose a controller is.
      if (--runningTests > 0) return;
      const ended = [...ofTests];
      ofTests.clear();
      await Promise.all(ended.map((controller) => controller.dispose()));
    });
    onTestFailed(() => {
      for (const controller of all) {
        const lines = controller.lines.slice(earlierLines.get(controller) ?? 0).slice(-SHOWN_LOG_LINES);
        if (lines.length > 0) console.error(`Log of controller ${controller.pid}:\n${lines.join('\n')}`);
      }
    });
  });
  afterAll(() => Promise.all([...all].map((controller) => controller.dispose())));

  return async (options: ControllerOptions) => {
    const controller = new Controller(options);
    all.add(controller);
    if (runningTests > 0) ofTests.add(controller);
    await controller.start();
    return controller;
  };
}

export function useCluster(options: ControlPlaneOptions = {}) {
  let statusFaults = () => [];
  let serial = 0;
  const watchedTracks = new Map();

  const cluster = {
    async createNamespace(prefix = 'test') {
      const name = `${prefix}-${String(++serial).padStart(3, '0')}`;
      await cluster.client.create(manifest('Namespace', name));
      return name;
    },

    async createRepository(files?: Files, repositoryOptions?) {
      const repository = await cluster.git.createRepository(`repository-${++serial}`, repositoryOptions);
      if (files) await repository.commit(files);
      return repository;
    },

    startController({ env, ...rest }: ControllerOptions = {}) {
      // Whatever a killed controller leaves behind goes with the cluster's folder.
      const home = mkdtempSync(path.join(cluster.dir, 'home-'));
      const kubeconfig = rest.kubeconfig ?? cluster.controllerKubeconfig;
      return startController({ ...rest, kubeconfig, env: { HOME: home, TMPDIR: home, ...env } });
    },

    runGittrack: (args: string[], { env, ...rest } = {}) =>
      runGittrack(args, { ...rest, env: { KUBECONFIG: cluster.kubeconfig, ...env } }),

    callGittrack: (args: string[], { env, cwd } = {}) =>
      callGittrack(args, { cwd, env: { KUBECONFIG: cluster.kubeconfig, ...env } }),

    waitFor: (object, waitOptions?: WaitOptions) => eventually(() => cluster.client.get(object), waitOptions),

    waitGone: (object, waitOptions?: WaitOptions) =>
      eventually(
        async () => expect((await cluster.client.find(object))?.metadata).toBeUndefined(),
        waitOptions,
      ),

    async uids(collection) {
      const objects = await cluster.client.list(collection);
      return Object.fromEntries(objects.map(({ metadata }) => [metadata.name, metadata.uid]));
    },

    async expectQuiet({ ms = 2000, namespace, user = USERS.controller, except = () => false } = {}) {
      const requests = cluster.audit(user);
      await sleep(ms);
      const writes = requests()
        .filter((entry) => isWrite(entry) && entry.resource !== 'leases' && !except(entry))
        .filter((entry) => namespace === undefined || entry.namespace === namespace)
        .map(({ verb, uri, code }) => `${verb} ${uri} ${code}`);
      expect(writes, `writes by ${user} within ${ms} ms: ${writes.slice(0, 3).join(', ')}`).toEqual([]);
    },
  };

  beforeAll(async () => {
    Object.assign(cluster, await borrowControlPlane(options), { git: await startGitServer() });
    statusFaults = await watchStatuses(cluster.client, (track) =>
      watchedTracks.set(track.metadata.uid, track),
    );
  });
  afterAll(async () => {
    await Promise.all([cluster.stop?.(), cluster.git?.stop()]);
    const faults = statusFaults();
    if (faults.length > 0)
      throw new Error(`A status contradicted itself:\n${faults.slice(0, 10).join('\n')}`);
  });
  const startController = useControllers();

  return Object.assign(cluster, trackHelpers(cluster, watchedTracks));
}
