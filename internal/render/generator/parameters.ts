// The sets of parameters from which a generator makes its tracks.
import { posix } from 'node:path';
import {
  isObject,
  type Json,
  type JsonObject,
  listAt,
  numberAt,
  objectAt,
  parseJson,
  stringAt,
} from '../../json.ts';
import { digest } from '../../text.ts';
import type { RenderContext } from '../context.ts';
import { LIMITS } from '../limits.ts';
import { decodeText, splitDocuments } from '../manifests/documents.ts';
import { parseNodes, type YamlNode } from '../manifests/syntax.ts';
import { parseObject } from '../manifests/yaml.ts';
import { Fault, inFile } from '../notices.ts';
import { Selection } from '../plain/globs.ts';
import { decrypted } from '../sops/decrypt.ts';
import { readItem } from '../tools/checkout.ts';
import { BRANCH_LIST, PULL_REQUEST_LIST, pullRequestsInput } from '../tree/mounts.ts';
import { type Item, join } from '../tree/repository.ts';
import { openEntry } from '../tree/walk.ts';
import type { NamedCluster, PullRequestOptions, RenderOptions } from '../types.ts';

export interface ParameterSet {
  /** What it comes from, for messages. */
  title: string;
  /** The file or folder that the track counts as declared in. */
  file: string;
  values: Map<string, Json>;
}

type Generate = NonNullable<RenderOptions['generate']>;

/** Leaves room for a prefix, within the 53 characters of a Helm release's name. */
const NAME_LENGTH = 40;
/** As in Argo CD. */
const SLUG_LENGTH = 50;

/** A DNS label. One that is cut ends in a hash, so that long names stay apart. */
export function validName(text: string, length: number): string {
  const name = text
    .toLowerCase()
    .replace(/[^a-z\d]+/g, '-')
    .replace(/^-|-$/g, '');
  if (name && name.length <= length) return name;
  return [name.slice(0, length - 9).replace(/-$/, ''), digest(text).slice(0, 8)].filter(Boolean).join('-');
}

/** `db: {size: 5}` gives both `db` and `db_size`. */
function flattened(object: JsonObject, prefix = ''): [string, Json][] {
  return Object.entries(object).flatMap(([key, value = null]): [string, Json][] => [
    [prefix + key, value],
    ...(isObject(value) ? flattened(value, `${prefix}${key}_`) : []),
  ]);
}

function setOf(title: string, file: string, own: JsonObject): ParameterSet {
  const values = new Map(flattened(own));
  const name = values.get('name');
  if (typeof name === 'string') values.set('name', validName(name, NAME_LENGTH));
  return { title, file, values };
}

/** `apps/web` gives `path_0` and `path_1`. */
const segmentsOf = (path: string) =>
  Object.fromEntries(path.split('/').map((segment, index) => [`path_${index}`, segment]));

/** The numbers that would come out in another spelling, as the version `1.10` would, under their flattened names. */
function respeltIn(mapping: YamlNode, prefix = ''): [string, string][] {
  return (mapping.pairs() ?? []).flatMap(([{ content: key }, node]): [string, string][] => {
    if (typeof key !== 'string') return [];
    const { content } = node;
    if (typeof content !== 'string') return respeltIn(node, `${prefix}${key}_`);
    const value = node.scalar();
    return ['number', 'bigint'].includes(typeof value) && String(value) !== content
      ? [[prefix + key, content]]
      : [];
  });
}

/** What the globs name below `start`, with each path from there. */
async function matching(context: RenderContext, start: Item, selection: Selection, type: Item['type']) {
  const found: { item: Item; names: string[] }[] = [];
  async function visit(trail: Item[], folder: Item, above: string[]): Promise<void> {
    for (const entry of (await context.repository.entries(folder)).values()) {
      const names = [...above, entry.name];
      const isHidden = entry.name.startsWith('.') && entry.type !== 'file';
      if (isHidden || !(selection.hasExactly(names) || selection.hasBelow(names))) continue;
      await context.budget.visit();
      const item = await inFile(join(folder.path, entry.name), () =>
        openEntry(context.repository, trail, entry),
      );
      if (item.type === type && selection.hasExactly(names)) found.push({ item, names });
      if (item.type === 'directory' && selection.hasBelow(names)) await visit([...trail, item], item, names);
    }
  }
  await context.repository.use(context.options.subPath);
  await visit([start], start, []);
  return found;
}

async function fromFiles(context: RenderContext, start: Item, globs: string[]): Promise<ParameterSet[]> {
  const { subPath, exclude } = context.options;
  const sets: ParameterSet[] = [];
  // With `*/config.yaml` the folder tells the files apart, and with `clusters/*.yaml` their own names do.
  const sharedNames = new Set(globs.map((glob) => posix.basename(glob)));
  const files = await matching(context, start, new Selection(globs, exclude, 'generate.files'), 'file');
  context.repository.readAhead(({ tree }) => tree.fetch(files.map(({ item }) => item.id)));
  for (const { item, names } of files) {
    const file = join(subPath, names.join('/'));
    const { dir: path, name: stem, base } = posix.parse(file);
    const basename = sharedNames.has(base) && path ? posix.basename(path) : stem;
    const bytes = await decrypted(context, file, await readItem(context, item));
    const { text } = decodeText(bytes);
    const content = await inFile(file, () => parseObject(text));
    const set = setOf(file, file, { name: basename, basename, path, ...segmentsOf(path), file, ...content });
    const roots = [...splitDocuments(text)].flatMap((document) => parseNodes(document.text, document.line));
    for (const [name, spelling] of roots.flatMap((root) => respeltIn(root))) set.values.set(name, spelling);
    sets.push(set);
  }
  return sets;
}

async function fromBranches(context: RenderContext, globs: string[]): Promise<ParameterSet[]> {
  const { repository, options } = context;
  if (options.repository === undefined) throw new Fault('generate.branches needs a Git repository');
  const mount = await repository.mount({ type: 'branches', url: options.repository, reference: '' });
  const list = mount && (await repository.locate(join(mount.path, BRANCH_LIST)));
  const selection = new Selection(globs, options.exclude, 'generate.branches');
  const branches = list ? decodeText(await readItem(context, list)).text.split('\n') : [];
  return branches
    .filter((branch) => selection.hasExactly(branch.split('/')))
    .map((branch) =>
      setOf(`the branch ${branch}`, `refs/heads/${branch}`, {
        name: branch,
        basename: posix.basename(branch),
        branch,
      }),
    );
}

/** The listing has every open request, so that generators with different labels share it. */
async function fromPullRequests(context: RenderContext, wanted: PullRequestOptions): Promise<ParameterSet[]> {
  const { repository, options } = context;
  const input = pullRequestsInput(wanted, options.repository ?? '');
  if (!input.url) throw new Fault('generate.pullRequests needs a Git repository');
  const mount = await repository.mount(input);
  const list = mount && (await repository.locate(join(mount.path, PULL_REQUEST_LIST)));
  const selection = new Selection(wanted.branches, options.exclude, 'generate.pullRequests.branches');
  const requests = list ? listAt(parseJson(decodeText(await readItem(context, list)).text)) : [];
  return requests.flatMap((request) => {
    const { labels, isFork, ...own } = objectAt(request);
    const [number = 0, names] = [numberAt(request, 'number'), (stringAt(request, 'branch') ?? '').split('/')];
    const isWanted =
      (isFork === false || wanted.forks === true) &&
      (wanted.labels ?? []).every((label) => listAt(labels).includes(label)) &&
      (wanted.branches?.length ? selection.hasExactly(names) : selection.has(names, 'file'));
    if (isWanted && !own.sha)
      throw new Fault(`the host names no commit for the pull request ${number}; push to it, or close it`);
    const more = { name: `pr-${number}`, branchSlug: validName(names.join('/'), SLUG_LENGTH) };
    return isWanted ? setOf(`the pull request ${number}`, `refs/pull/${number}`, { ...own, ...more }) : [];
  });
}

async function fromDirectories(
  context: RenderContext,
  start: Item,
  globs: string[],
): Promise<ParameterSet[]> {
  const { subPath, exclude } = context.options;
  const folders = await matching(
    context,
    start,
    new Selection(globs, exclude, 'generate.directories'),
    'directory',
  );
  return folders.map(({ names }) => {
    const [path, basename = ''] = [join(subPath, names.join('/')), names.at(-1)];
    return setOf(path, path, { name: basename, basename, path, ...segmentsOf(path) });
  });
}

function fromCluster({ name, labels }: NamedCluster): ParameterSet {
  const set = setOf(`the cluster ${name}`, 'spec.generate.clusters', { name, cluster: name });
  set.values.set('labels', labels);
  for (const [key, value] of Object.entries(labels)) set.values.set(labelParameter(key), value);
  return set;
}

/** `topology.kubernetes.io/region` gives `labels_topology_kubernetes_io_region`. */
export const labelParameter = (key: string) => `labels_${key.replace(/\W/g, '_')}`;

/** One set from each source. Where two have a parameter, the first has the plain name, and each has a prefixed one. */
function combined(parts: [source: string, set: ParameterSet][]): ParameterSet {
  const sets = parts.map(([, set]) => set);
  const values = new Map([
    ...parts.flatMap(([source, set]) =>
      [...set.values].map(([key, value]) => [`${source}_${key}`, value] as const),
    ),
    ...sets.toReversed().flatMap((set) => [...set.values]),
  ]);
  const names = sets
    .map((set) => set.values.get('name'))
    .filter((name) => typeof name === 'string' || typeof name === 'number');
  if (names.length > 0) values.set('name', validName(names.join('-'), NAME_LENGTH));
  return { title: sets.map(({ title }) => title).join(' with '), file: sets[0]?.file ?? '', values };
}

/** A set for each combination of the sources' entries. */
export async function parameterSets(
  context: RenderContext,
  start: Item,
  { directories, files, branches, pullRequests, list, clusters }: Omit<Generate, 'template'>,
): Promise<ParameterSet[]> {
  const sources = Object.entries({
    directories: directories && (await fromDirectories(context, start, directories)),
    files: files && (await fromFiles(context, start, files)),
    branches: branches && (await fromBranches(context, branches)),
    pullRequests: pullRequests && (await fromPullRequests(context, pullRequests)),
    list: list?.map((entry, index) => setOf(`generate.list[${index}]`, 'spec.generate.list', entry)),
    clusters: clusters?.map(fromCluster),
  }).flatMap(([source, sets]) => (sets ? { source, sets } : []));
  const total = sources.reduce((product, { sets }) => product * sets.length, 1);
  if (total > LIMITS.generatedTracks)
    throw new Fault(
      `it would generate ${total} tracks, and the limit is ${LIMITS.generatedTracks}; split them among several generators`,
    );
  // With an empty source last, the others would still be multiplied out.
  if (total === 0) return [];
  if (sources.length <= 1) return sources[0]?.sets ?? [];
  return sources
    .reduce<[string, ParameterSet][][]>(
      (rows, { source, sets }) =>
        rows.flatMap((row) => sets.map((set): typeof row => [...row, [source, set]])),
      [[]],
    )
    .map(combined);
}
