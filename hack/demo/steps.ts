import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { dump } from 'js-yaml';
import { API_VERSION } from '../../api/v1alpha1/keys.ts';
import { at, type JsonObject, listAt, numberAt, stringAt } from '../../internal/json.ts';
import { eventually } from '../eventually.ts';
import { narrator } from './narrator.ts';
import { promotion } from './promotion.ts';
import { NAMESPACE, sampleFiles, type Stage } from './stage.ts';

const ref = (apiVersion: string, kind: string, name?: string) => ({
  apiVersion,
  kind,
  metadata: { name, namespace: NAMESPACE },
});
const TRACK = ref(API_VERSION, 'GitTrack', 'shop');
const CHILDREN = ref(API_VERSION, 'GitTrackObject');
const WEB = ref('apps/v1', 'Deployment', 'web');
const BANNER = ref('v1', 'ConfigMap', 'banner');
const KEPT = [WEB, ref('v1', 'Service', 'web'), ref('v1', 'ConfigMap', 'settings')];

async function kubectl({ plane, kubeconfig }: Stage, command: string, input?: string): Promise<void> {
  narrator.command(`kubectl ${command}`);
  if (input) narrator.output(input);
  const args = [`--kubeconfig=${kubeconfig}`, ...command.split(' ')];
  narrator.output(await plane.kubectl(args, input));
}

/** Waits until the track is Ready at the repository's last commit, and returns that commit, shortened. */
async function synced({ plane, repository }: Stage): Promise<string> {
  const revision = await repository.git('rev-parse', 'HEAD');
  await eventually(async () => {
    const track = await plane.client.get(TRACK);
    const ready = listAt(track, 'status', 'conditions').find((entry) => at(entry, 'type') === 'Ready');
    assert.ok(
      at(ready, 'status') === 'True' && at(track, 'status', 'revision') === revision,
      `The GitTrack is not Ready at ${revision}: ${stringAt(ready, 'message') ?? 'it has no status'}`,
    );
  });
  return revision.slice(0, 7);
}

async function identities({ plane }: Stage, refs: JsonObject[]) {
  const objects = await Promise.all(refs.map((object) => plane.client.get(object)));
  return objects.map((object) => [
    at(object, 'metadata', 'uid'),
    at(object, 'metadata', 'deletionTimestamp'),
  ]);
}

function trackManifest({ repository }: Stage): JsonObject {
  return { ...TRACK, spec: { repository: repository.url, reference: 'main', interval: '1s' } };
}

async function sync(stage: Stage): Promise<string> {
  await kubectl(stage, 'apply -f -', dump(trackManifest(stage)));
  const revision = await synced(stage);
  await kubectl(stage, 'get deployments,services,configmaps -o name');
  const { length } = await identities(stage, [...KEPT, BANNER]);
  return `The GitTrack is Ready at ${revision}, and its ${length} objects are live.`;
}

async function push(stage: Stage): Promise<string> {
  const image = 'nginx:1.28';
  narrator.command(`git commit -am 'Upgrade to ${image}' && git push`);
  const web = sampleFiles()['web.yaml']?.replace(/nginx:\S+/, image) ?? '';
  await stage.repository.commit({ 'web.yaml': web }, `Upgrade to ${image}`);
  const revision = await synced(stage);
  assert.equal(
    at(await stage.plane.client.get(WEB), 'spec', 'template', 'spec', 'containers', 0, 'image'),
    image,
  );
  return `Deployment web has the image ${image}, as commit ${revision} declares.`;
}

async function revert(stage: Stage): Promise<string> {
  const before = await stage.plane.client.get(WEB);
  await kubectl(stage, 'scale deployment web --replicas=0');
  await eventually(async () => {
    const after = await stage.plane.client.get(WEB);
    assert.equal(at(after, 'spec', 'replicas'), 2, 'The edit was not reverted.');
    assert.notEqual(numberAt(after, 'metadata', 'generation'), numberAt(before, 'metadata', 'generation'));
  });
  return 'Deployment web is back at the 2 replicas that Git declares.';
}

async function prune(stage: Stage): Promise<string> {
  const before = await identities(stage, KEPT);
  narrator.command("git rm banner.yaml && git commit -m 'End the sale' && git push");
  await stage.repository.commit({ 'banner.yaml': null }, 'End the sale');
  await synced(stage);
  await eventually(async () => assert.ok(!(await stage.plane.client.find(BANNER)), 'banner still exists.'));
  assert.deepEqual(await identities(stage, KEPT), before);
  return `ConfigMap banner is gone, and the other ${KEPT.length} objects remain.`;
}

async function rollBack(stage: Stage): Promise<string> {
  const { plane, repository } = stage;
  const [healthy, before] = [await synced(stage), await identities(stage, KEPT)];
  const image = async () =>
    at(await plane.client.get(WEB), 'spec', 'template', 'spec', 'containers', 0, 'image');
  const good = await image();
  await kubectl(stage, 'patch gittrack shop --type=merge -p {"spec":{"rollback":"OnFailure"}}');

  narrator.say('This release has a new image, and a typo in the port of its Service.');
  stage.expectedErrors.push('80800');
  narrator.command("git commit -am 'Release 1.29' && git push");
  const sample = sampleFiles()['web.yaml'] ?? '';
  const web = sample.replace(/nginx:\S+/, 'nginx:1.29').replace('port: 80', 'port: 80800');
  await repository.commit({ 'web.yaml': web }, 'Release 1.29');
  await eventually(async () => assert.equal(await image(), 'nginx:1.29'));
  await eventually(async () => {
    const stalled = listAt(await plane.client.get(TRACK), 'status', 'conditions').find(
      (entry) => at(entry, 'type') === 'Stalled',
    );
    assert.deepEqual(
      [at(stalled, 'status'), at(stalled, 'reason'), await image()],
      ['True', 'RolledBack', good],
    );
  });

  narrator.command('git revert --no-edit HEAD && git push');
  await repository.git('revert', '--no-edit', 'HEAD');
  await repository.git('push', 'origin', 'HEAD');
  await synced(stage);
  assert.deepEqual(await identities(stage, KEPT), before);
  return `The track went back to ${healthy} by itself, and the next commit made it Ready again.`;
}

async function orphan(stage: Stage): Promise<string> {
  const before = await identities(stage, KEPT);
  await kubectl(stage, 'delete gittrack shop --cascade=orphan --timeout=60s');
  narrator.say("Giving Kubernetes' garbage collector 2 seconds to do its worst…");
  await sleep(2000);
  await kubectl(stage, 'get deployments,services,configmaps -o name');
  assert.deepEqual(await identities(stage, KEPT), before);
  const owners = (await stage.plane.client.list(CHILDREN)).map((child) =>
    listAt(child, 'metadata', 'ownerReferences'),
  );
  assert.deepEqual(
    owners,
    KEPT.map(() => []),
    'Each object should have a GitTrackObject with no owner.',
  );
  return `The GitTrack is gone. All ${KEPT.length} objects are still there, with the same UIDs.`;
}

/** Each step acts, checks the cluster, and returns what it found. */
export type Step = [title: string, step: (stage: Stage) => Promise<string>];

export const STEPS: Step[] = [
  ['A GitTrack syncs the repository into its namespace', sync],
  ['A pushed change goes live', push],
  ['An edit by hand is reverted', revert],
  ['What Git drops is pruned', prune],
  ['A failed release is rolled back', rollBack],
  ['An orphan delete keeps everything', orphan],
  ['An image is promoted through staging, and a broken one is not', promotion],
];

/** Brings the track back after its orphan delete, so that pushes go live again. */
export async function trackAgain(stage: Stage): Promise<string> {
  const before = await identities(stage, KEPT);
  await stage.plane.client.create(trackManifest(stage));
  await synced(stage);
  assert.deepEqual(await identities(stage, KEPT), before);
  return `A new GitTrack has adopted the ${KEPT.length} objects.`;
}
