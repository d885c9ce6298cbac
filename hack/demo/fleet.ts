// The steps of `npm run demo -- --fleet`: the stage's cluster becomes the hub of two more.
import assert from 'node:assert/strict';
import { dump } from 'js-yaml';
import { API_VERSION } from '../../api/v1alpha1/keys.ts';
import { isReady, readinessOf, readTrack, type Track } from '../../controllers/engine/index.ts';
import { at, type JsonObject } from '../../internal/json.ts';
import { type ControlPlane, startControlPlane } from '../control-plane/index.ts';
import { eventually } from '../eventually.ts';
import type { Repository } from '../git-server.ts';
import { startController } from '../processes/controller-process.ts';
import { gittrack, writeContexts } from '../processes/fleet.ts';
import { terminate } from '../processes/processes.ts';
import { narrator } from './narrator.ts';
import { type Defer, NAMESPACE, type Stage } from './stage.ts';
import type { Step } from './steps.ts';

const APPS = ['cart', 'web'];
const RINGS = { 'eu-1': 'canary', 'us-1': 'main' };

const named = (apiVersion: string, kind: string, name: string) => ({
  apiVersion,
  kind,
  metadata: { name, namespace: NAMESPACE },
});

const release = (app: string, version: string, port = 80) => ({
  [`apps/${app}/settings.yaml`]: dump({ ...named('v1', 'ConfigMap', app), data: { version } }),
  [`apps/${app}/service.yaml`]: dump({ ...named('v1', 'Service', app), spec: { ports: [{ port }] } }),
});

function generatorFor({ url }: Repository, ring: string): JsonObject {
  const source = { repository: url, reference: 'main', interval: '1s' };
  const canaries = { matchLabels: { app: '${directories_name}', ring: 'canary' } };
  const template = {
    apiVersion: API_VERSION,
    kind: 'GitTrack',
    metadata: { name: '${name}', labels: { app: '${directories_name}', ring } },
    spec: {
      ...source,
      subPath: '${path}',
      cluster: { secretName: '${cluster}' },
      ...(ring !== 'canary' && { follow: { selector: canaries, soak: '2s' } }),
    },
  };
  const generate = { directories: ['apps/*'], clusters: { selector: { matchLabels: { ring } } }, template };
  return { ...named(API_VERSION, 'GitTrack', ring), spec: { ...source, generate } };
}

async function startTarget(defer: Defer): Promise<ControlPlane> {
  const plane = await startControlPlane();
  defer(() => plane.stop());
  const { child } = await startController(plane, [], () => undefined);
  defer(() => terminate(child, 'SIGTERM'));
  return plane;
}

/** Starts the targets, and makes the stage's kubeconfig and repository those of the fleet. */
export async function setFleet(stage: Stage, defer: Defer): Promise<Step[]> {
  narrator.heading('Starting two more control planes, each with gittrack');
  const [eu, us] = await Promise.all([startTarget(defer), startTarget(defer)]);
  stage.kubeconfig = writeContexts({ hub: stage.plane, 'eu-1': eu, 'us-1': us }, NAMESPACE, stage.plane.dir);
  const repository = (stage.repository = await stage.git.createRepository('fleet'));
  await repository.commit({ ...release('cart', '1.0'), ...release('web', '1.0') }, 'Open the shop');
  stage.showsLog = false;
  narrator.checked('The kubeconfig has the contexts hub, eu-1 and us-1.');

  async function show(command: string): Promise<void> {
    narrator.command(`gittrack ${command}`);
    narrator.output(await gittrack(stage.kubeconfig, command.split(' ')));
  }
  const until = (name: string, holds: (track: Track) => boolean) =>
    eventually(async () => {
      const track = readTrack(await stage.plane.client.get(named(API_VERSION, 'GitTrack', name)));
      assert.ok(holds(track), `${name}: ${readinessOf(track).message}`);
    });
  const webIn = ({ client }: ControlPlane) => client.get(named('v1', 'ConfigMap', 'web'));
  const versionIn = async (plane: ControlPlane) => at(await webIn(plane), 'data', 'version');

  async function register(): Promise<string> {
    for (const [name, ring] of Object.entries(RINGS))
      await show(`cluster add ${name} --context ${name} --label ring=${ring}`);
    return 'The hub has an account in each, which reaches only the tracks of one namespace.';
  }

  async function generate(): Promise<string> {
    narrator.command('kubectl apply -f canary.yaml -f main.yaml');
    narrator.output(dump(generatorFor(repository, 'main'), { flowLevel: 7, noRefs: true }));
    for (const ring of Object.values(RINGS)) await stage.plane.client.create(generatorFor(repository, ring));
    for (const app of APPS) for (const name of Object.keys(RINGS)) await until(`${app}-${name}`, isReady);
    await show('cluster list');
    await show('tree web-us-1');
    return 'Both applications run in both clusters, and the hub holds none of their manifests.';
  }

  async function stop(): Promise<string> {
    stage.expectedErrors.push('80800');
    narrator.command("git commit -am 'Release web 2.0' && git push   # with a typo in a port");
    await repository.commit(release('web', '2.0', 80_800), 'Release web 2.0');
    await until('web-eu-1', (track) => readinessOf(track).message.includes('80800'));
    await show('status');
    assert.equal(await versionIn(us), '1.0');
    return 'The hub shows the failure in eu-1, and us-1 still runs 1.0.';
  }

  async function promote(): Promise<string> {
    narrator.command("git commit -am 'Release web 2.1' && git push");
    const revision = await repository.commit(release('web', '2.1'), 'Release web 2.1');
    await until('web-us-1', (track) => isReady(track) && track.status.revision === revision);
    assert.deepEqual(await Promise.all([eu, us].map(versionIn)), ['2.1', '2.1']);
    return '2.1 was healthy in eu-1 for 2 seconds, and then went to us-1.';
  }

  return [
    ['Two clusters are registered', register],
    ['Generators make a track for each application in each cluster', generate],
    ['A bad release stops in the first ring', stop],
    ['Its fix goes through both rings', promote],
  ];
}
