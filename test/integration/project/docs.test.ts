import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { loadAll } from 'js-yaml';
import { expect, test } from 'vitest';
import { exampleIn } from '../../support/guides.ts';
import { manifest, toYaml, useCluster } from '../../support/index.ts';

const cluster = useCluster();
const root = path.resolve(import.meta.dirname, '../../..');
const read = (file) => readFileSync(path.join(root, file), 'utf8');
const filesIn = (folder) =>
  readdirSync(path.join(root, folder), { recursive: true })
    .filter((name) => name.includes('.'))
    .map((name) => `${folder}/${name}`);
const manual = filesIn('docs').filter((file) => file.endsWith('.md'));
const pages = ['README.md', 'CHANGELOG.md', 'CONTRIBUTING.md', ...manual];

/** A block that shows only a track's `spec` is checked as part of a whole one. */
function whole(document) {
  if (document?.apiVersion) return [document];
  if (!document?.spec || document.metadata) return [];
  const spec = { repository: 'https://git.example.com/repo', reference: 'main', ...document.spec };
  const clusterOnly = /defaultNamespace|serviceAccountNamespace|secretNamespace|"namespace"/.test(
    JSON.stringify(spec),
  );
  return [manifest(clusterOnly ? 'ClusterGitTrack' : 'GitTrack', 'example', { spec })];
}

const validate = (objects) =>
  cluster.kubectl(['create', '--dry-run=server', '--validate=strict', '-f', '-'], toYaml(...objects));

test('the server accepts every manifest in the docs and the samples', async () => {
  // guides.test.ts applies those of the examples, some of which are wrong on purpose.
  const blocks = pages
    .map((page) => read(page).replace(exampleIn(path.join(root, page)) ?? '', ''))
    .flatMap((page) => [...page.matchAll(/^ *```ya?ml\n(.*?)^ *```/gms)].map(([, text]) => text));
  const objects = [...blocks, ...filesIn('config/samples').map(read)]
    .flatMap((text) => loadAll(text).flatMap(whole))
    .filter(({ apiVersion }) => !apiVersion.startsWith('kustomize.config.k8s.io/'));
  expect(objects.length).toBeGreaterThan(15);

  const namespaces = new Set(objects.map(({ metadata }) => metadata.namespace ?? 'default'));
  for (const name of namespaces) await cluster.client.apply(manifest('Namespace', name));
  await validate(
    objects.filter(({ kind, metadata }) => kind !== 'Namespace' || !namespaces.has(metadata.name)),
  );
});

test('that check refuses a misspelt field', async () => {
  await expect(validate(whole({ spec: { subpath: 'deploy' } }))).rejects.toThrow(
    'unknown field "spec.subpath"',
  );
});

const anchorsOf = (file) =>
  [...read(file).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
const resolves = (file, anchor) =>
  existsSync(path.join(root, file)) && (!anchor || anchorsOf(file).includes(anchor));

test('every link between pages leads to a file and a heading', () => {
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, target, anchor]) =>
      resolves(target ? path.join(path.dirname(page), target) : page, anchor) ? [] : `${page}: ${link}`,
    ),
  );
  expect(broken).toEqual([]);
});

test('so does every link from a message, a comment, a CRD or an alert', () => {
  const links = ['api', 'cmd', 'config', 'controllers', 'hack', 'internal']
    .flatMap(filesIn)
    .flatMap((file) => [...read(file).matchAll(/\b(docs\/[\w/-]+\.md)(?:#([\w-]+))?/g)]);
  expect(links.length).toBeGreaterThan(5);
  expect(links.filter(([, file, anchor]) => !resolves(file, anchor)).map(([link]) => link)).toEqual([]);
});

test('the README lists every page, and troubleshooting every reason', () => {
  expect(manual.filter((page) => !read('README.md').includes(`(${page})`))).toEqual([]);
  const source = read('api/v1alpha1/conditions.ts').split('export type EventReason')[0];
  const reasons = [...source.matchAll(/(?:^ {2}\||failed:) '(\w+)'/gm)].map(([, reason]) => reason);
  const explained = [read('docs/operating/troubleshooting.md'), '`Synced` `ChildAppliedSuccess`'].join();
  expect(reasons.length).toBeGreaterThan(25);
  expect(reasons.filter((reason) => !explained.includes(`\`${reason}\``))).toEqual([]);
});
