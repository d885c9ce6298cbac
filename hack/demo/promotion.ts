// The step in which an image goes through staging to production, and a broken one does not.
import assert from 'node:assert/strict';
import { dump } from 'js-yaml';
import { API_VERSION, ResourceAnnotation } from '../../api/v1alpha1/keys.ts';
import { isReady, readinessOf, readTrack, type Track } from '../../controllers/engine/index.ts';
import { type JsonObject, listAt, stringAt } from '../../internal/json.ts';
import { eventually } from '../eventually.ts';
import { gittrack } from '../processes/fleet.ts';
import { narrator } from './narrator.ts';
import { pushImage, startRegistry } from './registry.ts';
import { GOOD_VERSION, runPods, BROKEN_VERSION } from './pods.ts';
import type { Stage } from './stage.ts';

const named = (apiVersion: string, kind: string, namespace: string) => ({
  apiVersion,
  kind,
  metadata: { name: 'cart', namespace },
});

function filesWith(image: string) {
  const labels = { app: 'cart' };
  const template = { metadata: { labels }, spec: { containers: [{ name: 'cart', image }] } };
  return {
    'cart.yaml': dump(
      {
        apiVersion: 'apps/v1',
        kind: 'Deployment',
        metadata: { name: 'cart' },
        spec: { selector: { matchLabels: labels }, template },
      },
      { noRefs: true },
    ),
    'smoke.yaml': dump({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: 'smoke', annotations: { [ResourceAnnotation.hook]: 'PostSync' } },
      spec: { restartPolicy: 'Never', containers: [{ name: 'smoke', image, args: ['self-test'] }] },
    }),
  };
}

export async function promotion(stage: Stage): Promise<string> {
  const {
    plane: { client },
    git,
    kubeconfig,
  } = stage;
  narrator.say('A stand-in for a node now reports on pods. A PostSync hook tests each release.');
  const [host, repository] = await Promise.all([
    startRegistry(stage),
    git.createRepository('cart'),
    runPods(stage),
  ]);
  const image = `${host ?? 'example.com'}/cart`;

  async function release(version: string): Promise<void> {
    narrator.say(host ? `Pushing ${image}:${version} to the registry.` : `Committing ${image}:${version}.`);
    await (host
      ? pushImage(image, version)
      : repository.commit(filesWith(`${image}:${version}`), `Release ${version}`));
  }
  const until = (namespace: string, holds: (track: Track) => boolean) =>
    eventually(async () => {
      const track = readTrack(await client.get(named(API_VERSION, 'GitTrack', namespace)));
      assert.ok(holds(track), `${track.key}: ${readinessOf(track).message}`);
    });
  async function inProduction(): Promise<string | undefined> {
    const live = await client.get(named('apps/v1', 'Deployment', 'production'));
    return stringAt(listAt(live, 'spec', 'template', 'spec', 'containers')[0], 'image')?.replace(/@.*/, '');
  }
  async function show(command: string): Promise<void> {
    narrator.command(`gittrack ${command}`);
    const printed = await gittrack(kubeconfig, command.split(' '));
    narrator.output(printed.replace(/(sha256:\w{7})\w+/g, '$1…'));
  }

  if (host) await repository.commit(filesWith(image), 'Add the cart');
  await release(GOOD_VERSION);
  const images: JsonObject = host ? { images: [{ name: image, range: '1.x' }] } : {};
  const source = { repository: repository.url, reference: 'main', interval: '1s', ...images };
  const follower = {
    ...source,
    follow: { tracks: [{ name: 'cart', namespace: 'staging' }] },
    approval: 'Manual',
  };
  narrator.command('kubectl apply -f staging.yaml -f production.yaml');
  narrator.output(
    dump({ ...named(API_VERSION, 'GitTrack', 'production'), spec: follower }, { flowLevel: 3 }),
  );
  for (const [namespace, spec] of Object.entries({ staging: source, production: follower })) {
    await client.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
    await client.create({ ...named(API_VERSION, 'GitTrack', namespace), spec });
  }
  await until('production', ({ status }) => status.pendingSync?.waitsFor === 'Approval');
  await show('approve cart -n production --yes');
  await until('production', isReady);

  stage.expectedErrors.push('staging/smoke');
  await release(BROKEN_VERSION);
  await until('production', ({ status }) => status.follow?.waiting?.waitsFor === 'Fix');
  await show('status -n production');
  assert.equal(await inProduction(), `${image}:${GOOD_VERSION}`);
  return `${GOOD_VERSION} reached production after staging's test and one approval. ${BROKEN_VERSION} failed that test, and stays out.`;
}
