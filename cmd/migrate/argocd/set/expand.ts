// Works out the Applications that an ApplicationSet gives now, as Argo CD would.
import { posix } from 'node:path';
import { Unavailable } from '../../../../controllers/engine/index.ts';
import {
  at,
  canonicalJson,
  isObject,
  type Json,
  type JsonObject,
  objectAt,
} from '../../../../internal/json.ts';
import { selects } from '../../../../internal/kube/selector.ts';
import { patched } from '../../../../internal/merge-patch.ts';
import { LIMITS } from '../../../../internal/render/limits.ts';
import { parseDocuments } from '../../../../internal/render/manifests/yaml.ts';
import { Fault } from '../../../../internal/render/notices.ts';
import { matchesWildcards } from '../../../../internal/text.ts';
import { mapTexts } from '../../manifests.ts';
import { clustersOf } from '../installation/destination.ts';
import type { Destination, Job } from '../job.ts';
import { type Generator, generator as generatorSchema, read, type SetSpec } from '../schemas.ts';
import { gitSpec } from '../source/source.ts';
import { type Dialect, fillText, type LookUp, normalized, Unsupported } from './template.ts';

type Parameters = Map<string, string>;
type Git = NonNullable<Generator['git']>;

export function flattened(value: Json | undefined, prefix = ''): [string, string][] {
  if (value === undefined || value === null) return [];
  if (typeof value !== 'object') return [[prefix, typeof value === 'string' ? value : canonicalJson(value)]];
  return Object.entries(value).flatMap(([key, inner]) => flattened(inner, prefix ? `${prefix}.${key}` : key));
}

function parsed(text: string, title: string): Json {
  const [document] = parseDocuments(text);
  if (document instanceof Fault) throw new Unsupported(`${title} is not YAML`);
  return document?.value ?? {};
}

export const elementsOf = ({ elements = [], elementsYaml }: NonNullable<Generator['list']>) => [
  ...elements,
  ...(elementsYaml ? [parsed(elementsYaml, 'elementsYaml')].flat().filter(isObject) : []),
];

/** With the names of both dialects. */
function pathParameters({ pathParamPrefix }: Git, folder: string, file?: string): [string, string][] {
  const name = pathParamPrefix ? `${pathParamPrefix}.path` : 'path';
  const [basename, segments] = [posix.basename(folder), folder.split('/')];
  const filename = file && posix.basename(file);
  const names = {
    basename,
    basenameNormalized: normalized(basename),
    filename,
    filenameNormalized: filename && normalized(filename),
  };
  return [
    [name, folder],
    ...flattened({ path: folder, segments, ...names }, name),
    ...segments.map((segment, index): [string, string] => [`${name}[${index}]`, segment]),
  ];
}

export const isFolderAt = (glob: string, folder: string) =>
  glob.split('/').length === folder.split('/').length && matchesWildcards(glob, folder);

async function fromGit(job: Job, git: Git): Promise<Parameters[]> {
  const source = { repoURL: git.repoURL, targetRevision: git.revision };
  const files = await job.repositories.open(gitSpec(job, source, 'spec.generators'));
  if (files instanceof Unavailable) throw files;
  const paths = (await files.list('')) ?? [];
  const chosen = (globs: Git['files'] = [], matches: (glob: string) => boolean) =>
    globs.some(({ path, exclude }) => !exclude && matches(path)) &&
    !globs.some(({ path, exclude }) => exclude && matches(path));
  if (git.directories?.length) {
    const folders = paths.flatMap((path) =>
      path.split('/').map((_, index, names) => names.slice(0, index).join('/')),
    );
    return [...new Set(folders)]
      .filter(
        (folder) =>
          folder && !/(^|\/)\./.test(folder) && chosen(git.directories, (glob) => isFolderAt(glob, folder)),
      )
      .map((folder) => new Map(pathParameters(git, folder)));
  }
  const sets: Parameters[] = [];
  // As for git ls-files, `*` matches slashes too.
  for (const file of paths.filter((path) => chosen(git.files, (glob) => matchesWildcards(glob, path))))
    for (const content of [parsed((await files.read(file)) ?? '', file)].flat())
      sets.push(new Map([...flattened(content), ...pathParameters(git, posix.dirname(file), file)]));
  return sets;
}

function withinLimit<T>(items: T[]): T[] {
  if (items.length > LIMITS.generatedTracks)
    throw new Unsupported(`it gives more than ${LIMITS.generatedTracks} Applications`);
  return items;
}

async function fromMatrix(job: Job, [first, second]: JsonObject[], dialect: Dialect): Promise<Parameters[]> {
  const setsOf = (generator: Json | undefined) => parametersOf(job, innerGenerator(job, generator), dialect);
  const sets: Parameters[] = [];
  for (const outer of await setsOf(first)) {
    const inner = await setsOf(
      mapTexts(second ?? {}, (text) => fillText(text, (name) => outer.get(name), dialect)),
    );
    sets.push(...inner.map((one) => new Map([...one, ...outer])));
    withinLimit(sets);
  }
  return sets;
}

/** With no Secret, this cluster has no labels, and only a generator with no selector takes it. */
export const selectedClusters = ({ argo }: Job, { selector }: NonNullable<Generator['clusters']>) =>
  clustersOf(argo).filter(({ secret }) =>
    secret ? selects(selector, secret.labels) : flattened(selector).length === 0,
  );

export function clusterParameters({ name, server, secret }: Destination): Parameters {
  const metadata = { labels: secret?.labels, annotations: secret?.annotations };
  return new Map(
    flattened({
      name,
      nameNormalized: normalized(name),
      server,
      project: secret?.data.project ?? '',
      metadata,
    }),
  );
}

export const innerGenerator = ({ notes }: Job, generator: Json | undefined): Generator =>
  read(generatorSchema, generator, 'spec.generators.matrix', notes) ?? {};

async function unselected(
  job: Job,
  { list, git, matrix, clusters, selector, ...other }: Generator,
  dialect: Dialect,
) {
  if (list) return elementsOf(list).map((element) => new Map(flattened(element)));
  if (git) return fromGit(job, git);
  if (other.pullRequest) throw new Unavailable('only the Git host knows its pull requests');
  if (matrix) return fromMatrix(job, matrix.generators ?? [], dialect);
  if (!clusters) throw new Unsupported(`it has a ${Object.keys(other).join() || 'nameless'} generator`);
  return selectedClusters(job, clusters).map(clusterParameters);
}

/** Adds a generator's own `values`, which may use its other parameters. */
export function withValues(
  { git, clusters, pullRequest }: Generator,
  lookUp: LookUp,
  dialect: Dialect,
): LookUp {
  const values = new Map(flattened((git ?? clusters ?? pullRequest)?.values, 'values'));
  return (name) => (values.has(name) ? fillText(values.get(name) ?? '', lookUp, dialect) : lookUp(name));
}

async function parametersOf(job: Job, generator: Generator, dialect: Dialect): Promise<Parameters[]> {
  if (at(generator.selector, 'matchExpressions')) throw new Unsupported('its selector has matchExpressions');
  const names = flattened((generator.git ?? generator.clusters)?.values, 'values').map(([name]) => name);
  return withinLimit(await unselected(job, generator, dialect))
    .map((set) => {
      const lookUp = withValues(generator, (name) => set.get(name), dialect);
      return new Map([...set, ...names.map((name): [string, string] => [name, lookUp(name) ?? ''])]);
    })
    .filter((set) =>
      flattened(at(generator.selector, 'matchLabels')).every(([name, text]) => set.get(name) === text),
    );
}

/** A generator's own template overrides the set's, but for its empty fields. */
export function applicationFrom(
  set: SetSpec,
  generator: Generator,
  lookUp: LookUp,
  dialect: Dialect,
): JsonObject {
  const withoutEmpty = (object: JsonObject): JsonObject =>
    Object.fromEntries(
      Object.entries(object).flatMap(([key, value]) =>
        value === '' ? [] : [[key, isObject(value) ? withoutEmpty(value) : value]],
      ),
    );
  const { list, git, matrix, clusters, pullRequest } = generator;
  const template = patched(
    set.template,
    withoutEmpty((list ?? git ?? matrix ?? clusters ?? pullRequest)?.template ?? {}),
    true,
  );
  const filled = mapTexts(template, (text) => fillText(text, lookUp, dialect));
  const patch = objectAt(parsed(fillText(set.templatePatch ?? '', lookUp, dialect), 'templatePatch'));
  // Argo CD lets no patch change the project.
  return patched(filled, patched(patch, { spec: { project: at(filled, 'spec', 'project') } }, true));
}

/** Rejects with Unsupported, or with Unavailable where a generator's repository cannot be read. */
export async function expand(job: Job, set: SetSpec): Promise<JsonObject[]> {
  const dialect = { isGo: set.goTemplate ?? false };
  const applications: JsonObject[] = [];
  for (const generator of set.generators)
    for (const parameters of await parametersOf(job, generator, dialect))
      applications.push(applicationFrom(set, generator, (name) => parameters.get(name), dialect));
  return withinLimit(applications);
}
