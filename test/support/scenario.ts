// The story that the fault suite tells again and again: create and adopt, then update, move and prune.
import { expect } from 'vitest';
import { eventually } from '../../hack/eventually.ts';
import { configMap, filesOf, secret } from './manifests.ts';
import { createTwoTracks, removeTracks, stateOf, uidsIn } from './two-tracks.ts';

const FIRST = {
  ...filesOf([configMap('adopted'), configMap('changed'), configMap('moved'), configMap('dropped')], 'left'),
  ...filesOf([secret('key')], 'right'),
};
const SECOND = {
  ...filesOf([configMap('changed', { key: 'new' }), configMap('added')], 'left'),
  ...filesOf([secret('key', { password: 'new' }), configMap('moved')], 'right'),
  'left/configmap-moved.yaml': null,
  'left/configmap-dropped.yaml': null,
};
const PRUNED = ['configmaps dropped', 'gittrackobjects configmap-dropped'];
const QUIET_MS = 1000;

type Run = { namespace: string; repository };

export async function prepareRun(cluster): Promise<Run> {
  const [namespace, repository] = await Promise.all([
    cluster.createNamespace(),
    cluster.createRepository(FIRST),
  ]);
  return { namespace, repository };
}

/**
 * Plays both commits, and checks that nothing was deleted but what Git dropped and that the controller goes quiet.
 * Returns the state in which it ends.
 */
export async function play(cluster, { namespace, repository }: Run, { timeout = 60_000 } = {}) {
  const audit = cluster.audit();
  const adopted = await cluster.client.create(configMap({ name: 'adopted', namespace }, { key: 'by hand' }));
  const tracks = await createTwoTracks(cluster, { namespace, repository });
  for (const track of tracks) await cluster.waitReady(track, undefined, { timeout });
  const before = await eventually(() => uidsIn(cluster, namespace));
  expect(before['ConfigMap adopted']).toBe(adopted.metadata.uid);

  const revision = await repository.commit(SECOND);
  await eventually(() => cluster.requestSync(tracks[0]));
  for (const track of tracks) await cluster.waitReady(track, revision, { timeout });
  const isSettled = (state) => Object.values(state).every(({ finalizers }) => finalizers.length === 0);
  await eventually(async () => isSettled(await stateOf(cluster, namespace)));
  // The server is ahead of the controller. The last event may still land, and a write whose reply was lost may be
  // sent again, to be refused, before the watch shows it.
  const isAftermath = ({ resource, code }) => resource === 'events' || code === 409;
  await cluster.expectQuiet({ namespace, ms: QUIET_MS, except: isAftermath });
  await cluster.expectQuiet({ namespace, ms: QUIET_MS });

  const kept = Object.entries(before).filter(([name]) => !name.endsWith('dropped'));
  expect(await uidsIn(cluster, namespace)).toMatchObject(Object.fromEntries(kept));
  const deleted = audit()
    .filter((entry) => entry.namespace === namespace && entry.verb.startsWith('delete'))
    .map(({ resource, name }) => `${resource} ${name}`);
  expect(deleted.filter((name) => !PRUNED.includes(name))).toEqual([]);
  const state = await stateOf(cluster, namespace);
  await removeTracks(cluster, tracks);
  return state;
}
