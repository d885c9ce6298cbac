// After any sequence of commits, hand edits and restarts, the cluster equals a fresh sync of the last commit.
// On the way, nothing is deleted that the rules do not allow.
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startFileServer } from '../../support/charts.ts';
import { playDataStory, watchData } from '../../support/data-player.ts';
import { dataStory, publishedChart, VERSIONS } from '../../support/data-stories.ts';
import { CLAIM_CONTROLLERS } from '../../support/data.ts';
import { playDeletionStory } from '../../support/deletion-player.ts';
import { deletionStory } from '../../support/deletion-stories.ts';
import { configMap, eventually, filesOf, ref, secret, soak, useCluster } from '../../support/index.ts';
import { playPromotionStory, promotionStory } from '../../support/promotion-player.ts';
import { seeded } from '../../support/seeds.ts';
import { createTwoTracks, removeTracks, SHORT_FENCE, stateOf } from '../../support/two-tracks.ts';

const cluster = useCluster({ controllers: CLAIM_CONTROLLERS });
let controller;
beforeAll(async () => {
  controller = await cluster.startController({ args: [SHORT_FENCE] });
});

const OBJECTS = ['ConfigMap a', 'ConfigMap b', 'ConfigMap c', 'Secret a'];
const EDITOR = { fieldManager: 'kubectl-edit' };

/** What a commit says of each object: nothing, or its folder and content. */
const declaration = fc.record({
  folder: fc.constantFrom('left', 'right'),
  values: fc.constantFrom({ key: 'one' }, { key: 'two' }, { key: 'one', more: 'yes' }),
});
const tree = fc.tuple(...OBJECTS.map(() => fc.option(declaration, { freq: 4 })));

function filesFor(declarations) {
  const files = OBJECTS.flatMap((object, index) => {
    const [kind, name] = object.split(' ');
    const { folder, values } = declarations[index] ?? {};
    return folder ? filesOf([(kind === 'Secret' ? secret : configMap)(name, values)], folder) : [];
  });
  // Git has no empty folders, and a missing one is a doubt that stops a prune.
  return Object.assign({ left: null, right: null, 'left/README': '', 'right/README': '' }, ...files);
}

const HAND_EDITS = {
  'change a value': ({ resource }) =>
    cluster.client.patch(resource, { data: { key: btoa('by hand') } }, EDITOR),
  'add a value': ({ resource }) =>
    cluster.client.patch(resource, { data: { added: btoa('by hand') } }, EDITOR),
  'remove the values': ({ resource }) => cluster.client.patch(resource, { data: null }, EDITOR),
  'remove the labels': ({ resource }) =>
    cluster.client.patch(resource, { metadata: { labels: null } }, EDITOR),
  'delete the resource': ({ resource }) => cluster.client.delete(resource),
  'delete the child': ({ child }) => cluster.client.delete(child),
  'edit the child': ({ child, resource }) =>
    cluster.client.patch(child, {
      spec: { data: btoa(JSON.stringify({ ...resource, data: { other: btoa('x') } })) },
    }),
};

const step = fc.oneof(
  { weight: 3, arbitrary: fc.record({ commit: tree }) },
  {
    weight: 5,
    arbitrary: fc.record({
      edit: fc.constantFrom(...Object.keys(HAND_EDITS)),
      object: fc.constantFrom(...OBJECTS),
    }),
  },
  { weight: 3, arbitrary: fc.record({ pause: fc.nat(300) }) },
  { weight: 1, arbitrary: fc.record({ end: fc.constantFrom('stop', 'kill'), downForSteps: fc.nat(3) }) },
);
const story = fc.record({ first: tree, steps: fc.array(step, { minLength: 15, maxLength: 15 }) });

async function editByHand(namespace: string, { edit, object }) {
  const [kind, name] = object.split(' ');
  const child = ref('GitTrackObject', namespace, `${kind.toLowerCase()}-${name}`);
  await HAND_EDITS[edit]({ resource: ref(kind, namespace, name), child }).catch((error) => {
    if (error.code !== 404) throw error;
  });
}

async function startTracks(repository) {
  const namespace = await cluster.createNamespace();
  const tracks = await createTwoTracks(cluster, { namespace, repository, prune: 'Always' });
  for (const track of tracks) await cluster.waitReady(track);
  return { namespace, tracks };
}

const numbered = (stories) => stories.map((story, index) => ({ ...story, number: index + 1 }));
const stories = numbered(seeded(story, soak ? 80 : 2));

test.for(stories)('story $number ends as a fresh sync of its last commit', async ({ first, steps }) => {
  if (!controller.running) await controller.start();
  const repository = await cluster.createRepository(filesFor(first));
  const { namespace, tracks } = await startTracks(repository);

  let startAfter;
  for (const [index, step] of steps.entries()) {
    if (step.commit) {
      await repository.commit(filesFor(step.commit));
      await cluster.requestSync(tracks[index % 2]);
    } else if (step.edit) await editByHand(namespace, step);
    else if (step.end && controller.running) {
      await controller[step.end]();
      startAfter = Math.min(index + step.downForSteps, steps.length - 1);
    } else await sleep(step.pause ?? 0);
    if (index === startAfter) await controller.start();
  }

  const fresh = await startTracks(repository);
  await eventually(async () => {
    const [actual, expected] = await Promise.all([
      stateOf(cluster, namespace),
      stateOf(cluster, fresh.namespace),
    ]);
    expect(actual, JSON.stringify(steps)).toEqual(expected);
    expect(Object.values(actual).flatMap(({ finalizers }) => finalizers)).toEqual([]);
    await cluster.expectQuiet({ namespace, ms: 1000 });
  }).finally(() => removeTracks(cluster, [...tracks, ...fresh.tracks]));
});

test.for(numbered(seeded(deletionStory, soak ? 30 : 2)))(
  'deletion story $number loses only what Git dropped, with its replacements accepted and no protection',
  async (story) => {
    if (!controller.running) await controller.start();
    await playDeletionStory(cluster, controller, story);
  },
);

describe('with data', () => {
  let site, data;
  beforeAll(async () => {
    [site, data] = await Promise.all([startFileServer(), watchData(cluster)]);
    for (const version of VERSIONS) await site.publish(publishedChart(version));
  });
  afterAll(() => site.stop());

  test.for(numbered(seeded(dataStory, soak ? 40 : 2)))(
    'data story $number loses no data and no password without an approval that named it',
    async (story) => {
      if (!controller.running) await controller.start();
      await playDataStory({ cluster, controller, site, data }, story);
    },
  );
});

test.for(numbered(seeded(promotionStory(soak ? 24 : 6), soak ? 20 : 1)))(
  'promotion story $number gives its followers only what has soaked, in order and one at a time',
  async (story) => {
    // It has a leader and a standby of its own.
    if (controller.running) await controller.stop();
    await playPromotionStory(cluster, story);
  },
);
