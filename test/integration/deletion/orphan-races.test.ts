// Orphan deletes at the worst moments. A round's seed decides its moment, and GITTRACK_SEED gives other rounds.
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import pLimit from 'p-limit';
import { beforeAll, describe, expect, test } from 'vitest';
import {
  awaitCollector,
  expectSurvivors,
  items,
  ORPHAN,
  shard,
  watchReturningReferences,
  without,
} from '../../support/deletion.ts';
import { startApiProxy } from '../../support/api-proxy.ts';
import { eventually, filesOf, merge, ref, soak, useCluster } from '../../support/index.ts';

const SEED = Number(process.env.GITTRACK_SEED ?? 3);
const OBJECTS = 12;
const PRUNED = 5;
const ROUNDS_AT_ONCE = 3;
const PHASES = ['adopt', 'update', 'prune'];
const DRY_RUNS = ['on', 'off', 'refused'];

const cluster = useCluster();
const controllers = {};
/** By namespace: what a round does before each write of the controller goes on to the server. */
const onWrite = new Map();
const deletedChildren = [];
let repository;
let returningReferences;

beforeAll(async () => {
  repository = await cluster.createRepository();
  const branch = async (name, files) => {
    await repository.commit(files);
    await repository.git('push', 'origin', `HEAD:refs/heads/${name}`);
  };
  await branch('adopt', filesOf(items(OBJECTS)));
  await branch('update', filesOf(items(OBJECTS, { key: 'updated' })));
  await branch('prune', { ...filesOf(items(OBJECTS)), ...without(items(PRUNED)) });

  const proxy = await startApiProxy(cluster);
  proxy.intercept = async ({ request, forward, fail }) => {
    // As a server does that has the feature turned off.
    if (request.query.has('dryRun') && request.namespace.startsWith('refused-'))
      return fail(400, { message: 'dryRun is not supported yet' });
    if (request.isWrite && request.resource !== 'events') await onWrite.get(request.namespace)?.();
    return forward();
  };
  await Promise.all(
    DRY_RUNS.map(async (mode) => {
      controllers[mode] = await cluster.startController({
        args: [`--shard=dry-run-${mode}`, `--server-dry-run=${mode !== 'off'}`, '--attach-fence=2m'],
        kubeconfig: proxy.kubeconfig,
      });
    }),
  );
  returningReferences = await watchReturningReferences(cluster);
  await cluster.client.watch(ref('GitTrackObject'), (type, child) => {
    if (type === 'DELETED') deletedChildren.push(child);
  });
  return () => proxy.stop();
});

/** Each phase meets each mode in turn. The rest is drawn from the seed. */
function drawRounds(count: number) {
  const draws = fc.record({
    progress: fc.noBias(fc.integer({ min: 0, max: 100 })),
    delayMs: fc.noBias(fc.integer({ min: 0, max: 15 })),
    slowWrites: fc.noBias(fc.constantFrom(true, true, false)),
    atRest: fc.boolean(),
    createAgain: fc.boolean(),
  });
  return fc.sample(draws, { seed: SEED, numRuns: count }).map((draw, index) => ({
    ...draw,
    phase: PHASES[index % 3],
    dryRun: DRY_RUNS[(index + Math.floor(index / 3)) % 3],
  }));
}

/**
 * Begins the work, and returns at one of its writes, so that the moment falls inside it on any machine. With
 * `slowWrites`, the writes from then on stay in flight through the delete.
 */
async function reachMoment(namespace: string, { phase, progress, delayMs, slowWrites }, begin) {
  const certain = { adopt: 4 * OBJECTS, update: 3 * OBJECTS, prune: PRUNED + 1 }[phase];
  // Squared, because the track's own writes come first.
  let left = Math.max(Math.round(certain * (progress / 100) ** 2), 1);
  let land;
  const landing = new Promise((resolve) => (land = resolve));
  const reached = new Promise((resolve) =>
    onWrite.set(namespace, () => {
      if (--left > 0) return;
      resolve(true);
      return slowWrites && landing;
    }),
  );
  const track = await begin();
  const inTime = await Promise.race([reached, sleep(60_000, false, { ref: false })]);
  expect(inTime, 'the sync made progress').toBe(true);
  await sleep(delayMs);

  /** Deletes the owners, and lets the writes land once the collector has stripped what it knows of. */
  async function orphan(owners) {
    await Promise.all(owners.map((owner) => cluster.client.delete(owner, ORPHAN)));
    for (const owner of slowWrites ? owners : [])
      await eventually(
        async () => !(await cluster.client.find(owner))?.metadata.finalizers?.includes('orphan'),
      );
    land();
  }
  return { track, orphan };
}

/** Returns in the middle of the round's phase, with the UIDs of the resources that must survive. */
async function interrupt(namespace: string, round) {
  const labels = shard(`dry-run-${round.dryRun}`);
  const create = (reference) => cluster.createTrack({ namespace, repository, labels, reference });
  const resources = () => cluster.uids(ref('ConfigMap', namespace));
  if (round.phase === 'adopt') {
    const live = items(OBJECTS, { key: 'by hand' }).map((item) => merge(item, { metadata: { namespace } }));
    await Promise.all(live.map((item) => cluster.client.create(item)));
    const uids = await resources();
    return { uids, create, ...(await reachMoment(namespace, round, () => create('adopt'))) };
  }

  const track = await cluster.waitReady(await create('adopt'));
  const uids = await resources();
  if (round.phase === 'prune')
    for (const { metadata } of items(PRUNED)) Reflect.deleteProperty(uids, metadata.name);
  await awaitCollector(cluster);
  // The collector knows every reference now, so this stands for the two minutes of the fence.
  if (round.atRest) await cluster.client.patch(track, { metadata: { finalizers: null } });
  const change = () => cluster.client.patch(track, { spec: { reference: round.phase } });
  return { uids, create, ...(await reachMoment(namespace, round, change)) };
}

async function orphanTrack(namespace: string, round) {
  const { uids, create, track, orphan } = await interrupt(namespace, round);
  await orphan([track]);
  if (round.createAgain) {
    const again = await eventually(() => create(round.phase));
    await cluster.waitReady(again);
  } else await cluster.waitGone(track);
  await expectSurvivors(cluster, namespace, uids);
  const lost = deletedChildren.filter(
    ({ metadata, spec }) => metadata.namespace === namespace && spec.name in uids,
  );
  expect(lost.length, 'children that were deleted').toBe(0);
}

async function orphanChildren(namespace: string, round) {
  const { uids, track, orphan } = await interrupt(namespace, round);
  const children = await cluster.client.list(ref('GitTrackObject', namespace));
  const kept = children.filter(({ spec }) => spec.name in uids);
  await orphan(kept);
  await eventually(async () => {
    const now = Object.values(await cluster.uids(ref('GitTrackObject', namespace)));
    expect(kept.filter(({ metadata }) => now.includes(metadata.uid))).toEqual([]);
  });
  await cluster.sync(track);
  await expectSurvivors(cluster, namespace, uids);
}

async function playRounds(count: number, play) {
  const limit = pLimit(ROUNDS_AT_ONCE);
  const failures = [];
  const playOne = async (round) => {
    const namespace = await cluster.createNamespace(round.dryRun);
    try {
      await play(namespace, round);
      expect(returningReferences(namespace), 'references that came back').toEqual([]);
      expect(controllers[round.dryRun].errors(`${namespace}/`), 'logged errors').toEqual([]);
    } catch (error) {
      failures.push(`${namespace} ${JSON.stringify(round)}: ${error.message}`);
    }
  };
  await Promise.all(drawRounds(count).map((round) => limit(playOne, round)));
  expect(failures, `failed rounds of ${count} with seed ${SEED}`).toEqual([]);
  for (const controller of Object.values(controllers)) expect(controller.errors()).toEqual([]);
}

describe('at a random moment of an adoption, an update or a prune, with dry runs on, off and refused', () => {
  const timeout = soak ? undefined : 300_000;

  test(
    'an orphan delete of the track loses nothing, also when it is created again at once',
    { timeout },
    async () => {
      await playRounds(soak ? 500 : 15, orphanTrack);
      const refusals = (mode) => controllers[mode].lines.filter((line) => line.includes('refuses dry runs'));
      expect(DRY_RUNS.map((mode) => refusals(mode).length)).toEqual([0, 0, 1]);
    },
  );

  test('an orphan delete of the children loses nothing', { timeout }, () =>
    playRounds(soak ? 100 : 3, orphanChildren),
  );
});
