// A platform team's repository: a folder for each app, with an overlay or a chart's values, and an encrypted file.
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { dump } from 'js-yaml';
import type { JsonObject } from '../../../internal/json.ts';
import type { Files } from '../../git-server.ts';
import { inParallel, upTo } from '../rig.ts';
import { nthObject } from '../workload.ts';
import { chartFiles, CHARTS } from './charts.ts';
import type { Tools } from './tools.ts';

export const OVERLAYS = upTo(50).map((index) => `overlay${index}`);
const RELEASES = upTo(40).map((index) => `release${index}`);
const OWN_CHARTS = upTo(10).map((index) => `service${index}`);
export const APPS = [...OVERLAYS, ...RELEASES, ...OWN_CHARTS];

const VARIABLES = { domain: 'example.com', region: 'north', replicas: '2' };
const settingsOf = (value: string) => ({ value, host: 'app.${domain}', region: '${region}' });

const configMapOf = (name: string, data: JsonObject) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name },
  data,
});
const secretOf = (name: string, stringData: JsonObject) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name },
  stringData,
});

/** A new value for the app's ConfigMap `<app>-0`. */
export function changeApp(value: string, app = ''): Files {
  return OVERLAYS.includes(app)
    ? { [`apps/${app}/settings.yaml`]: dump(configMapOf('0', settingsOf(value))) }
    : { [`apps/${app}/values.yaml`]: dump({ replicas: '${replicas}', config: settingsOf(value) }) };
}

/** A new value for a ConfigMap that every overlay has. */
export const changeBase = (value: string): Files => ({
  'base/shared.yaml': dump(configMapOf('shared', { value })),
});

const base = (): Files => ({
  'base/kustomization.yaml': dump({ resources: ['shared.yaml', 'workload.yaml'] }),
  'base/workload.yaml': [1, 2, 3]
    .map((index) => dump(nthObject(index, 'app'), { noRefs: true }))
    .join('---\n'),
  ...changeBase('initial'),
});

const overlayOf = (app: string) => ({
  namePrefix: `${app}-`,
  resources: ['../../base', 'settings.yaml', 'secret.yaml'],
  labels: [{ pairs: { team: app }, includeSelectors: true }],
  images: [{ name: 'example.com/app', newTag: '2' }],
  patches: [
    { target: { kind: 'Deployment' }, patch: '- op: add\n  path: /spec/replicas\n  value: ${replicas}' },
  ],
});

export interface Platform {
  files: Files;
  /** The variables and the key, which the tracks refer to. */
  objects: ReturnType<typeof configMapOf | typeof secretOf>[];
  specOf(app: string): JsonObject;
}

export async function generatePlatform(tools: Tools, chartsUrl: string, scratch: string): Promise<Platform> {
  const key = await tools.run('age-keygen', []);
  const recipient = /age1\w+/.exec(key)?.[0] ?? '';
  const files = base();
  for (const [file, text] of Object.entries(chartFiles('service'))) files[`charts/service/${file}`] = text;
  await inParallel(APPS, async (app) => {
    const isOverlay = OVERLAYS.includes(app);
    const secret = { token: randomUUID() };
    const plain = path.join(scratch, `${app}.yaml`);
    writeFileSync(plain, dump(isOverlay ? secretOf('secret', secret) : secret));
    const flags = [`--age=${recipient}`, '--encrypted-regex=^token$'];
    files[`apps/${app}/secret.yaml`] = await tools.run('sops', ['encrypt', ...flags, plain]);
    if (isOverlay) files[`apps/${app}/kustomization.yaml`] = dump(overlayOf(app));
    Object.assign(files, changeApp('initial', app));
  });

  function sourceOf(app: string): JsonObject {
    const valuesFiles = ['values.yaml', 'secret.yaml'];
    if (OVERLAYS.includes(app)) return { subPath: `apps/${app}` };
    if (OWN_CHARTS.includes(app))
      return {
        subPath: 'charts/service',
        helm: { valuesFiles: valuesFiles.map((file) => `../../apps/${app}/${file}`) },
      };
    const name = CHARTS[RELEASES.indexOf(app) % CHARTS.length];
    return {
      subPath: `apps/${app}`,
      helm: { chart: { repository: chartsUrl, name, version: '1.x' }, valuesFiles },
    };
  }
  return {
    files,
    objects: [configMapOf('variables', VARIABLES), secretOf('sops', { 'identity.agekey': key })],
    specOf: (app) => ({
      ...sourceOf(app),
      substitute: { from: [{ kind: 'ConfigMap', name: 'variables' }] },
      decryption: { secretName: 'sops' },
    }),
  };
}
