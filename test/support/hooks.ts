// Hooks, and a stand-in for the nodes that would run them.
import { expect } from 'vitest';
import { eventually } from '../../hack/eventually.ts';
import { annotated, endOfJob } from './app.ts';
import { ref } from './manifests.ts';

export const hookOf = (object, phases: string, more = {}) =>
  annotated(object, { 'faros.pusher.com/hook': phases, ...more });
export const helmHookOf = (object, events: string, more = {}) =>
  annotated(object, { 'helm.sh/hook': events, ...more });
export const inWave = (object, wave: number) => annotated(object, { 'faros.pusher.com/wave': String(wave) });

/**
 * Ends each Job of the namespace as it appears. `outcomeOf(job)` gives `Complete`, `Failed`, or nothing to leave it
 * running. `runs` has the name of each Job that was ever created, in order.
 */
export async function runJobs(cluster, namespace: string, outcomeOf = () => 'Complete') {
  const seen = new Set();
  const jobs = {
    runs: [],
    outcomeOf,
    end: (name, type = 'Complete') => cluster.client.patchStatus(ref('Job', namespace, name), endOfJob(type)),
    started: (amount) => eventually(() => expect(jobs.runs.length).toBeGreaterThanOrEqual(amount)),
    stop: undefined,
  };
  jobs.stop = await cluster.client.watch(ref('Job', namespace), (_, job) => {
    if (seen.has(job.metadata.uid)) return;
    seen.add(job.metadata.uid);
    jobs.runs.push(job.metadata.name);
    const outcome = jobs.outcomeOf(job);
    // It may be gone already.
    if (outcome) jobs.end(job.metadata.name, outcome).catch(() => undefined);
  });
  return jobs;
}

export async function makeHealthy(cluster, deployment) {
  const { metadata, spec } = await cluster.waitFor(deployment);
  const replicas = spec.replicas;
  await cluster.client.patchStatus(deployment, {
    observedGeneration: metadata.generation,
    replicas,
    updatedReplicas: replicas,
    readyReplicas: replicas,
    availableReplicas: replicas,
  });
}

export const hookStates = ({ status }) =>
  status.hookRun.hooks.map(({ phase, name, state }) => `${phase} ${name.replace(/.*\//, '')} ${state}`);
