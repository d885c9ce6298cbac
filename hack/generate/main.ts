// Writes the files that derive from the API's schemas. With --check, it only says which are out of date.
import { readFile, writeFile } from 'node:fs/promises';
import { dump } from 'js-yaml';
import { GROUP } from '../../api/v1alpha1/keys.ts';
import { KINDS } from '../../api/v1alpha1/kinds.ts';
import { apiReference } from './api-reference.ts';
import { crdOf } from './crds.ts';
import { approval, approverName } from './policies/approvers.ts';
import { account, children, references, status } from './policies/authors.ts';
import { allowedRepositories } from './policies/namespaces.ts';
import { objectsOf } from './policies/policy.ts';

const HEADER = '# Generated from api/v1alpha1 by `npm run generate`. Do not edit.\n';

const files = new Map<string, string>();
for (const [kind, definition] of Object.entries(KINDS)) {
  const text = HEADER + dump(crdOf(kind, definition), { noRefs: true, lineWidth: 110 });
  files.set(`config/crds/${GROUP}_${definition.plural}.yaml`, text);
}

// A chart reads nothing outside its folder.
const crds = [...files].filter(([path]) => path.startsWith('config/crds/'));
files.set('config/chart/files/crds/crds.yaml', crds.map(([, text]) => text).join('---\n'));

const policies = [account, references, children, status, approval, approverName, allowedRepositories].flatMap(
  objectsOf,
);
files.set(
  'config/policies/policies.yaml',
  HEADER.replace('api/v1alpha1', 'hack/generate/policies') +
    policies.map((object) => dump(object, { noRefs: true, lineWidth: 110 })).join('---\n'),
);

files.set('docs/reference/api.md', apiReference());

for (const [path, text] of files) {
  const url = new URL(`../../${path}`, import.meta.url);
  if (!process.argv.includes('--check')) await writeFile(url, text);
  else if ((await readFile(url, 'utf8').catch(() => '')) !== text) {
    console.error(`${path} is out of date: run \`npm run generate\`.`);
    process.exitCode = 1;
  }
}
