// Stages of one application, each with a folder and a track of its own, and a stand-in for their pods.
import { expect } from 'vitest';

import { eventually } from '../../hack/eventually.ts';
import { conditionOf } from './conditions.ts';
import { deployment, filesOf, ref } from './manifests.ts';

const versionIn = ({ spec }) => spec.template.spec.containers[0].image.replace(/.*?\/web:/, '');

function statusOf({ metadata, spec: { replicas } }, isHealthy: boolean) {
  const ready = isHealthy ? replicas : 0;
  const stuck = { type: 'Progressing', status: 'False', reason: 'ProgressDeadlineExceeded' };
  return {
    observedGeneration: metadata.generation,
    replicas,
    updatedReplicas: replicas,
    readyReplicas: ready,
    availableReplicas: ready,
    conditions: isHealthy ? null : [stuck],
  };
}

/**
 * Each stage is a Deployment of that name. `fareOf(stage, version)` gives true for healthy, false for failed, or nothing
 * to leave it rolling out. `seen` has each version that a stage has run, with the time.
 */
export async function createStages(
  cluster,
  names: string[],
  fareOf = (_, version) => !version.includes('bad'),
) {
  const [namespace, repository] = await Promise.all([cluster.createNamespace(), cluster.createRepository()]);
  const at = (name: string) => ref('Deployment', namespace, name);
  const track = (name: string) => ref('GitTrack', namespace, name);
  const seen = [];
  const generations = new Map();
  const stages = {
    namespace,
    repository,
    track,
    seen,
    fareOf,
    versionsOf: (name: string) => seen.filter(({ stage }) => stage === name).map(({ version }) => version),
    filesFor: (version: string, only = names) =>
      Object.assign(
        {},
        ...only.map((name) => filesOf([deployment(name, { image: `example.com/web:${version}` })], name)),
      ),
    release: (version: string, only = names) =>
      repository.commit(stages.filesFor(version, only), `Release ${version}`),
    add: (name: string, spec = {}) =>
      cluster.createTrack({ name, namespace, repository, subPath: name, interval: '1s', ...spec }),
    runs: (name: string, version: string) =>
      eventually(() => expect(stages.versionsOf(name).at(-1)).toBe(version)),
    setHealth: async (name: string, isHealthy: boolean) =>
      cluster.client.patchStatus(at(name), statusOf(await cluster.client.get(at(name)), isHealthy)),
    says: (name: string, message: RegExp) => cluster.waitCondition(track(name), 'Ready', { message }),
    status: async (name: string) => (await cluster.client.get(track(name))).status,
    readiness: async (name: string) => conditionOf(await cluster.client.get(track(name)), 'Ready'),
    patch: (name: string, spec) => cluster.client.patch(track(name), { spec }),
    gittrack: (...args: string[]) => cluster.runGittrack([...args, '-n', namespace]),
    stop: await cluster.client.watch(ref('Deployment', namespace), (_, live) => {
      const { name: stage, generation, uid } = live.metadata;
      if (generations.get(uid) === generation) return;
      generations.set(uid, generation);
      const version = versionIn(live);
      if (stages.versionsOf(stage).at(-1) !== version) seen.push({ stage, version, at: Date.now() });
      const fare = stages.fareOf(stage, version);
      // It may be gone already.
      if (fare !== undefined)
        cluster.client.patchStatus(at(stage), statusOf(live, fare)).catch(() => undefined);
    }),
  };
  return stages;
}

export const following = (name: string, more = {}) => ({ follow: { tracks: [{ name }], ...more } });
