// After a restart, what has changed is rendered first, and the rest one at a time.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { configMap, eventually, filesOf, secret, toYaml, useCluster } from '../../support/index.ts';
import { createPruneScene } from '../../support/pruning.ts';

const cluster = useCluster();
const EDITOR = { fieldManager: 'kubectl-edit' };

/** A kustomize that notes the overlay of each run, and hangs while that is held. */
function heldKustomize() {
  const folder = mkdtempSync(join(tmpdir(), 'held-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const script = [
    '#!/bin/sh',
    `PATH='${process.env.PATH}'`,
    `name=$(basename "$(find . -type d -path '*/apps/*' | head -1)")`,
    `echo "$name" >> ${folder}/runs`,
    `while [ -e "${folder}/hold-$name" ]; do sleep 0.1; done`,
    'exec kustomize "$@"',
  ];
  writeFileSync(join(folder, 'kustomize'), script.join('\n'), { mode: 0o755 });
  writeFileSync(join(folder, 'runs'), '');
  return {
    env: { PATH: folder + delimiter + process.env.PATH },
    rendered: () => [...new Set(readFileSync(join(folder, 'runs'), 'utf8').match(/\S+/g))],
    hold: (name: string) => writeFileSync(join(folder, `hold-${name}`), ''),
    release: (name: string) => rmSync(join(folder, `hold-${name}`)),
  };
}

const overlay = (name: string) => ({
  [`apps/${name}/kustomization.yaml`]: toYaml({
    namePrefix: `${name}-`,
    resources: [`../../bases/${name}`, 'secret-token.yaml'],
  }),
  ...filesOf([secret('token', { key: 'value' })], `apps/${name}`),
  [`bases/${name}/kustomization.yaml`]: toYaml({ resources: ['configmap-settings.yaml'] }),
  ...settings(name, '${word}'),
});
const settings = (name: string, key: string) => filesOf([configMap('settings', { key })], `bases/${name}`);

test('only what has changed or is waited for is rendered ahead of its turn', async () => {
  const idle = ['a', 'b', 'c', 'd', 'e', 'f'];
  const names = [...idle, 'new-base', 'new-input'];
  const scene = await createPruneScene(cluster, Object.assign({}, ...names.map(overlay)));
  const controller = await scene.startOwnController();
  const variables = (name: string, word: string) => scene.located(configMap(`${name}-variables`, { word }));
  const start = async (name: string) => {
    await cluster.client.create(variables(name, 'first'));
    const substitute = { from: [{ kind: 'ConfigMap', name: `${name}-variables` }] };
    return scene.startTrack({ name, subPath: `apps/${name}`, substitute });
  };
  const tracks = await Promise.all(names.map(start));
  const track = (name: string) => tracks[names.indexOf(name)];
  const setWord = (name: string, word: string) =>
    cluster.client.patch(variables(name, word), { data: { word } });
  const untilKey = (kind: string, name: string, key: string) =>
    eventually(async () => expect((await scene.get(kind, name)).data.key).toBe(key));

  await controller.stop();
  const first = await scene.repository.commit(settings('new-base', 'changed'));
  await setWord('new-input', 'second');
  await cluster.client.patch(scene.named('ConfigMap', 'f-settings'), { data: { key: 'edit' } }, EDITOR);
  const kustomize = heldKustomize();
  idle.forEach(kustomize.hold);
  await controller.start({ env: kustomize.env });

  await untilKey('ConfigMap', 'new-base-settings', 'changed');
  await untilKey('ConfigMap', 'new-input-settings', 'second');
  await untilKey('ConfigMap', 'f-settings', 'first');
  const idleRendered = () => kustomize.rendered().filter((name) => idle.includes(name));
  await eventually(() => idleRendered().length > 0);

  // One has its turn, and hangs. Each kind of news takes another past it.
  const [inTurn] = idleRendered();
  const [drifted, committed, varied, awaited, last] = idle.filter((name) => name !== inTurn);
  [drifted, committed, varied, awaited].forEach(kustomize.release);
  const edit = { data: { key: btoa('edit') } };
  await cluster.client.patch(scene.named('Secret', `${drifted}-token`), edit, EDITOR);
  await untilKey('Secret', `${drifted}-token`, btoa('value'));
  await cluster.waitReady(track(drifted), first);
  const second = await scene.push(track('new-base'), settings(committed, 'changed'));
  await untilKey('ConfigMap', `${committed}-settings`, 'changed');
  await setWord(varied, 'second');
  await untilKey('ConfigMap', `${varied}-settings`, 'second');
  await cluster.client.patch(track('new-input'), { spec: { dependsOn: [{ name: awaited }] } });
  await cluster.waitReady(track('new-input'), second);
  expect(idleRendered()).toEqual([inTurn, drifted, committed, varied, awaited]);
  expect((await cluster.client.get(track(last))).status.revision).toBe(track(last).status.revision);

  // A commit that drops an object is applied too, but deletes nothing until every folder has been read.
  const third = await scene.push(track('new-base'), {
    'apps/new-base/kustomization.yaml': toYaml({
      namePrefix: 'new-base-',
      resources: ['../../bases/new-base'],
    }),
    ...settings('new-base', 'again'),
  });
  await untilKey('ConfigMap', 'new-base-settings', 'again');
  await untilKey('Secret', 'new-base-token', btoa('value'));

  [inTurn, last].forEach(kustomize.release);
  for (const one of tracks) await cluster.waitReady(one, third);
  await eventually(async () => !(await cluster.client.find(scene.named('Secret', 'new-base-token'))));
  expect(controller.errors()).toEqual([]);
});
