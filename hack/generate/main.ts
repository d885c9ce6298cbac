// Writes the files that derive from the API's schemas and from the chart. With --check, it only says which are out of date.
import { readFile, writeFile } from 'node:fs/promises';
import { dump } from 'js-yaml';
import { GROUP } from '../../api/v1alpha1/keys.ts';
import { KINDS } from '../../api/v1alpha1/kinds.ts';
import { apiReference } from './api-reference.ts';
import { controllerFlags, printedTemplates } from './chart.ts';
import { crdOf } from './crds.ts';
import { approval, approverName } from './policies/approvers.ts';
import { account, children, cloudIdentity, references, status } from './policies/authors.ts';
import { allowedRepositories } from './policies/namespaces.ts';
import { objectsOf } from './policies/policy.ts';
import { upstreams } from './policies/upstreams.ts';

const urlOf = (path: string) => new URL(`../../${path}`, import.meta.url);
const headerFor = (source: string) => `# Generated from ${source} by \`npm run generate\`. Do not edit.\n`;
const yamlOf = (value: object) => dump(value, { noRefs: true, lineWidth: 110 });

async function emit(path: string, text: string): Promise<void> {
  if (!process.argv.includes('--check')) await writeFile(urlOf(path), text);
  else if ((await readFile(urlOf(path), 'utf8').catch(() => '')) !== text) {
    console.error(`${path} is out of date: run \`npm run generate\`.`);
    process.exitCode = 1;
  }
}

const crds = Object.entries(KINDS).map(([kind, definition]) => ({
  path: `config/crds/${GROUP}_${definition.plural}.yaml`,
  text: headerFor('api/v1alpha1') + yamlOf(crdOf(kind, definition)),
}));
for (const { path, text } of crds) await emit(path, text);

const policies = [
  account,
  cloudIdentity,
  references,
  upstreams,
  children,
  status,
  approval,
  approverName,
  allowedRepositories,
].flatMap(objectsOf);
const policiesText = headerFor('hack/generate/policies') + policies.map(yamlOf).join('---\n');
await emit('config/policies/policies.yaml', policiesText);

await emit('docs/reference/api.md', apiReference());

// A chart reads nothing outside its folder.
const ALERTS = 'config/prometheus/alerts.yaml';
await emit('config/chart/files/crds/crds.yaml', crds.map(({ text }) => text).join('---\n'));
await emit('config/chart/files/policies.yaml', policiesText);
await emit('config/chart/files/alerts.yaml', headerFor(ALERTS) + (await readFile(urlOf(ALERTS), 'utf8')));
await emit('config/chart/files/flags.yaml', headerFor('cmd/controller-flags.ts') + yamlOf(controllerFlags()));

for (const [file, text] of await printedTemplates())
  await emit(`config/${file}`, headerFor(`config/chart/templates/${file}`) + text);
