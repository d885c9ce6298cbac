// A small track of plain manifests, beside tracks that have much to do or are stuck.
import { once } from 'node:events';
import { createServer } from 'node:https';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { dump } from 'js-yaml';
import { isReady } from '../../controllers/engine/index.ts';
import { loopbackCertificate } from '../certificate.ts';
import { eventually } from '../eventually.ts';
import type { Files } from '../git-server.ts';
import { reservePort } from '../processes/ports.ts';
import { type Figures, median, timed } from './figures.ts';
import { Tools } from './platform/tools.ts';
import { inParallel, type Rig, upTo } from './rig.ts';
import { configMap, workload, WORKLOAD_RESOURCES } from './workload.ts';

const OVERLAYS = upTo(100).map((index) => `overlay${index}`);
const STUCK_TRACKS = 6;
const PAUSE_MS = 200;

/** Syncs the bystander, and returns a function that times its commits for as long as `trouble` lasts. */
async function startBystander(rig: Rig, figures: Figures) {
  const [namespace, repository] = [await rig.namespace('bystander'), await rig.repository(workload(8))];
  await rig.firstSync(namespace, repository);
  const timeChanges = async (goesOn: (done: number) => boolean) => {
    const samples: number[] = [];
    for (; goesOn(samples.length); await sleep(PAUSE_MS))
      samples.push((await rig.changeOneFile(namespace, repository)).ms);
    return samples;
  };
  const alone = await timeChanges((done) => done < 9);
  figures.add("the bystander's commit, alone", 'ms', ...alone);
  return async (trouble: Promise<unknown>) => {
    const over = new AbortController();
    const [meanwhile] = await Promise.all([
      timeChanges(() => !over.signal.aborted),
      trouble.finally(() => over.abort()),
    ]);
    figures.add("the bystander's commit, meanwhile", 'ms', ...meanwhile);
    figures.add('meanwhile / alone', '×', median(meanwhile) / median(alone));
  };
}

const baseOf = (names: string[]): Files => ({
  'base/kustomization.yaml': dump({ resources: ['objects.yaml'] }),
  'base/objects.yaml': names.map((name) => dump(configMap(name))).join('---\n'),
});

export async function sharedBase(rig: Rig, figures: Figures): Promise<void> {
  const tools = await Tools.in(path.join(rig.plane.dir, 'tools'));
  const namespace = await rig.namespace('overlays');
  const overlays = OVERLAYS.map(
    (name) =>
      [`${name}/kustomization.yaml`, dump({ namePrefix: `${name}-`, resources: ['../base'] })] as const,
  );
  const repository = await rig.repository({
    ...baseOf(['a', 'b', 'c', 'd']),
    ...Object.fromEntries(overlays),
  });
  const allAt = (revision: string) =>
    inParallel(OVERLAYS, (name) =>
      rig.untilTrack(namespace, name, (track) => isReady(track) && track.status.revision === revision),
    );
  await rig.startController(tools.counting);
  await inParallel(OVERLAYS, (name) => rig.createTrack(namespace, repository, name));
  await allAt(await repository.git('rev-parse', 'HEAD'));
  const during = await startBystander(rig, figures);

  const runs = tools.runs();
  const revision = await repository.commit(baseOf(['a', 'b', 'c']));
  const pruning = timed(async () => {
    await rig.requestSync(namespace, OVERLAYS[0] ?? '');
    await allAt(revision);
  });
  await during(pruning);
  figures.add('until all have pruned', 's', (await pruning) / 1000);
  figures.add('runs of kustomize', '', runs().length);
}

export async function hungWebhook(rig: Rig, figures: Figures): Promise<void> {
  const certificate = loopbackCertificate();
  let calls = 0;
  const server = createServer(certificate, () => calls++);
  const port = await reservePort();
  await once(server.listen(port.number, '127.0.0.1'), 'listening');
  try {
    const namespace = await rig.namespace('stuck');
    await rig.plane.client.create({
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'ValidatingWebhookConfiguration',
      metadata: { name: 'hung' },
      webhooks: [
        {
          name: 'hung.example.com',
          admissionReviewVersions: ['v1'],
          sideEffects: 'None',
          timeoutSeconds: 30,
          clientConfig: { url: `https://127.0.0.1:${port.number}`, caBundle: btoa(certificate.cert) },
          namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
          rules: [
            {
              apiGroups: ['', 'apps'],
              apiVersions: ['v1'],
              operations: ['CREATE'],
              resources: WORKLOAD_RESOURCES,
            },
          ],
        },
      ],
    });
    const folders = upTo(STUCK_TRACKS).map((index) => `team${index}`);
    const repository = await rig.repository(
      Object.fromEntries(folders.flatMap((folder) => Object.entries(workload(40, folder)))),
    );
    await rig.startController();
    const during = await startBystander(rig, figures);
    await inParallel(folders, (folder) => rig.createTrack(namespace, repository, folder));
    await eventually(() => calls >= 48);
    // Long enough for the first requests to time out, and the next to take their places.
    await during(sleep(35_000));
    figures.add('requests that met the webhook', '', calls);
  } finally {
    server.close().closeAllConnections();
    port.release();
  }
}
