// For the tests of gates and rollbacks.
import { expect } from 'vitest';
import { eventually } from '../../hack/eventually.ts';
import { conditionOf } from './conditions.ts';
import { configMap, service } from './manifests.ts';

export const settings = (key: string) => configMap('settings', { key });
export const INVALID = service('web', { ports: [{ port: 99_999 }] });

const REASONS = { Approval: 'AwaitingApproval', Window: 'OutsideWindow', Validation: 'ValidationFailed' };

/** Returns a function that adds these to an app. */
export const commandsFor = (cluster) => (app) => ({
  ...app,
  gittrack: (command, ...args) => cluster.runGittrack([command, 'app', ...args, '-n', app.namespace]),
  key: async () => (await app.get('ConfigMap', 'settings')).data.key,
  pending: async (waitsFor = 'Approval') =>
    (await app.notReady({ reason: REASONS[waitsFor] })).status.pendingSync,
  approve: (id) =>
    cluster.client.patch(app.track, { metadata: { annotations: { 'faros.pusher.com/approve-sync': id } } }),

  /** A second track, on the folder of its name. Returns it once it is Ready. */
  async addTrack(name: string, spec = {}) {
    const { namespace, repository } = app;
    const track = await cluster.createTrack({ name, namespace, repository, subPath: name, ...spec });
    await cluster.waitReady(track);
    return track;
  },

  /** Waits until the track rests at an earlier revision. */
  settled: (reason: string) =>
    eventually(async () => {
      const live = await app.notReady({ reason });
      expect(conditionOf(live, 'Reconciling').status).toBe('False');
      expect(conditionOf(live, 'Ready').message).not.toMatch(/Waiting/);
      return live;
    }),
});
