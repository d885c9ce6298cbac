// Compares gittrack's objects with those of helm or kustomize, for each chart and kustomization below some folders.
// kubectl reads what those print. Nothing is downloaded, so a chart's dependencies must be in its charts/ folder.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type JsonObject, objectAt, parseJson } from '../../internal/json.ts';
import { assemble } from '../../internal/render/delta.ts';
import { KUSTOMIZATION_NAMES } from '../../internal/render/kustomize/fields.ts';
import { LIMITS } from '../../internal/render/limits.ts';
import { formatNotice } from '../../internal/render/notices.ts';
import { render } from '../../internal/render/render.ts';
import { directoryTree, findCheckout } from '../../internal/render/tree/directory-tree.ts';
import { toolsFolder } from '../tools/index.ts';
import { differences } from './objects.ts';

interface Case {
  program: 'helm' | 'kustomize';
  folder: string;
  valuesFile?: string;
}

type Outcome =
  'same' | 'same but for generated values' | 'refused by both' | 'needs a download' | 'DIFFERENT';

const RELEASE = { releaseName: 'demo', namespace: 'shop', kubeVersion: 'v1.34.3' };

function* casesIn(folder: string): Generator<Case> {
  const entries = readdirSync(folder, { withFileTypes: true });
  if (entries.some(({ name }) => KUSTOMIZATION_NAMES.includes(name))) yield { program: 'kustomize', folder };
  else if (entries.some(({ name }) => name === 'Chart.yaml')) {
    yield { program: 'helm', folder };
    for (const name of existsSync(join(folder, 'ci')) ? readdirSync(join(folder, 'ci')) : [])
      if (/\.ya?ml$/.test(name)) yield { program: 'helm', folder, valuesFile: `ci/${name}` };
    return;
  }
  for (const entry of entries)
    if (entry.isDirectory() && !entry.name.startsWith('.')) yield* casesIn(join(folder, entry.name));
}

/** The objects, or why there are none. */
function reference({ program, folder, valuesFile }: Case): JsonObject[] | string {
  // With no PATH to git, and no kubeconfig.
  const run = (tool: string, args: string[], input = '') =>
    spawnSync(join(tools, tool), args, {
      cwd: folder,
      env: {},
      input,
      encoding: 'utf8',
      maxBuffer: LIMITS.renderBytes,
    });
  const { releaseName, namespace, kubeVersion } = RELEASE;
  const printed = run(
    program,
    program === 'kustomize'
      ? [
          'build',
          '--load-restrictor=LoadRestrictionsNone',
          '--enable-helm',
          `--helm-command=${join(tools, 'helm')}`,
        ]
      : [
          'template',
          releaseName,
          '.',
          '--include-crds',
          `--namespace=${namespace}`,
          `--kube-version=${kubeVersion}`,
        ].concat(valuesFile ? [`--values=${valuesFile}`] : []),
  );
  if (printed.status !== 0) return `${program}: ${printed.stderr}`;
  if (!/^\s*[^#\s-]/m.test(printed.stdout)) return [];
  const read = run(
    'kubectl',
    ['patch', '--local', '--filename=-', '--type=merge', '--patch={}', '--output=json'],
    printed.stdout,
  );
  if (read.status !== 0) return `kubectl: ${read.stderr}`;
  return read.stdout.split(/^(?=\{$)/m).map((text) => objectAt(parseJson(text)));
}

async function compare(one: Case): Promise<[Outcome, ...details: string[]]> {
  const { root, subPath } = await findCheckout(one.folder);
  const helm = { ...RELEASE, valuesFiles: one.valuesFile ? [one.valuesFile] : [] };
  const { manifests, problems, remotes } = assemble(
    await render(directoryTree(root), { subPath, helm }),
    undefined,
  );
  if (remotes.length > 0) return ['needs a download'];
  const expected = reference(one);
  const [problem] = problems.map(formatNotice);
  if (typeof expected === 'string') return [problem ? 'refused by both' : 'DIFFERENT', expected];
  if (problem) return ['DIFFERENT', `gittrack: ${problem}`];

  const found = differences(
    expected,
    manifests.map(({ json }) => objectAt(parseJson(json))),
  );
  if (found.length === 0) return ['same'];
  // Some charts print the time.
  await sleep(1000 - (Date.now() % 1000));
  const again = reference(one);
  const generated = typeof again === 'string' ? [] : differences(expected, again);
  const unexplained = found.filter((place) => !generated.includes(place));
  return unexplained.length > 0 ? ['DIFFERENT', ...unexplained] : ['same but for generated values'];
}

const folders = process.argv.slice(2);
if (folders.length === 0 || !folders.every((folder) => existsSync(folder))) {
  console.error('usage: npm run compare -- FOLDER...');
  process.exit(2);
}
const tools = await toolsFolder(['helm', 'kustomize', 'kubectl']);
process.env.PATH = [tools, process.env.PATH].join(delimiter);

const counts = new Map<string, number>();
for (const one of folders.flatMap((folder) => [...casesIn(folder)])) {
  const [outcome, ...details] = await compare(one);
  console.log(`${outcome}: ${join(one.folder, one.valuesFile ?? '')}`);
  for (const detail of details.slice(0, 10)) console.log(`    ${detail.replace(/\s+/g, ' ').slice(0, 400)}`);
  const label = `${one.program}, ${outcome}`;
  counts.set(label, (counts.get(label) ?? 0) + 1);
  if (outcome === 'DIFFERENT') process.exitCode = 1;
}
console.log();
for (const label of [...counts.keys()].sort()) console.log(`${label}: ${counts.get(label) ?? 0}`);
