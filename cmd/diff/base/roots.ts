// Chooses the root tracks of each revision. A track that another declares is rendered through that one, which may patch it.
import { posix } from 'node:path';
import { readTrack, titleOf, type Track } from '../../../controllers/engine/index.ts';
import { groupBy } from '../../../internal/group-by.ts';
import { validName } from '../../../internal/render/generator/parameters.ts';
import { firstFew } from '../../../internal/text.ts';
import type { TrackNode } from '../tree/walk.ts';
import type { Candidate } from './candidates.ts';
import { folderOf, followsChange, type Locality } from './locality.ts';
import type { Revision } from './revision.ts';
import { isInside, type Target } from './target.ts';

export type Both<T> = Record<'base' | 'head', T>;

/** A manifest that no other track declares, with all that is below it. */
interface Tree extends Candidate {
  nodes: TrackNode[];
}

/** One that stands for a folder has no manifest. */
export type Root = Pick<Candidate, 'track'> & Partial<Candidate>;

export interface Roots extends Both<Root[]> {
  /** The keys of the tracks that the user asked about. Unset, all. */
  focus?: Set<string>;
  notes: string[];
}

const declares = ({ nodes }: Tree, { file }: Candidate) =>
  nodes.some(({ files }) => files.readFrom.has(file));
const has = (trees: Tree[], key: string) =>
  trees.some(({ nodes }) => nodes.some(({ track }) => track.key === key));

async function treesAmong(candidates: Candidate[], revision: Revision): Promise<Tree[]> {
  const trees: Tree[] = [];
  for (const candidate of candidates)
    if (!trees.some((tree) => declares(tree, candidate)))
      trees.push({ ...candidate, nodes: await revision.localTree(candidate.track) });
  return trees.filter((tree) => !trees.some((other) => other !== tree && declares(other, tree)));
}

export function namesCandidate(target: Target, { track, file }: Candidate): boolean {
  if (target.type === 'all') return true;
  return target.type === 'name' ? target.matches(track) : isInside(file, target.path);
}

/** The tracks of the tree that the target names. */
function namedIn(tree: Tree, target: Target, candidates: Candidate[]): Track[] {
  if (target.type === 'name') return tree.nodes.map(({ track }) => track).filter(target.matches);
  const inner = candidates.filter(
    (candidate) => namesCandidate(target, candidate) && declares(tree, candidate),
  );
  const isNamed = ({ track, parent }: TrackNode) =>
    parent?.files.rendering.manifests.some(
      ({ kind, name, file }) =>
        kind === track.kind && name === track.meta.name && inner.some((one) => one.file === file),
    );
  const named = [...(namesCandidate(target, tree) ? [tree] : []), ...tree.nodes.filter(isNamed)].map(
    ({ track }) => track,
  );
  // The track that would declare them cannot be rendered, or no longer lists them.
  return named.length === 0 && inner.length > 0 ? [tree.track] : named;
}

/** Undefined where the folder is best read as the one folder of a track that Git does not have. */
function selectorFor(
  target: Target,
  trees: Tree[],
  candidates: Candidate[],
  locality: Locality,
): ((tree: Tree) => Track[]) | undefined {
  const byManifest = (tree: Tree) => namedIn(tree, target, candidates);
  if (target.type !== 'folder') return byManifest;
  const reading = (matches: (folder: string) => boolean) => (tree: Tree) =>
    tree.nodes
      .map(({ track }) => track)
      .filter((track) => followsChange(locality, track) && matches(folderOf(track)));
  const exactly = reading((folder) => folder === target.path);
  const below = reading((folder) => isInside(folder, target.path));
  const finds = (select: (tree: Tree) => Track[]) => trees.some((tree) => select(tree).length > 0);
  const roots = trees.filter((tree) => namesCandidate(target, tree));
  if (target.path !== '' && finds(exactly)) return exactly;
  if (target.path !== '' && roots.length > 0 && roots.every((tree) => below(tree).length === 0))
    return undefined;
  return [
    (tree: Tree) => [...byManifest(tree), ...below(tree)],
    reading((folder) => isInside(target.path, folder)),
  ].find(finds);
}

function rootOnFolder(subPath: string, { url, references }: Locality, defaultNamespace: string): Roots {
  const name = validName(`folder-${posix.basename(subPath)}`, 53);
  const track = readTrack({
    metadata: { name },
    spec: { repository: url, reference: references[0], subPath, defaultNamespace },
  });
  const note = `no track here reads ${subPath || '.'}, so it is read as by a ClusterGitTrack with the default namespace ${defaultNamespace}`;
  return { base: [{ track }], head: [{ track }], notes: [note] };
}

/** Two roots of one name are for two clusters. */
function requireOneCluster(trees: Tree[]): void {
  const twice = groupBy(trees, ({ track }) => track.key).find(({ length }) => length > 1);
  if (twice)
    throw new Error(
      `${titleOf(twice[0].track)} is in ${firstFew(twice.map(({ file }) => file))}, perhaps for several clusters: name one of those files`,
    );
}

export async function chooseRoots(
  target: Target,
  candidates: Both<Candidate[]>,
  revisions: Both<Revision>,
  { locality, namespace }: { locality: Locality; namespace: string },
): Promise<Roots> {
  const base = await treesAmong(candidates.base, revisions.base);
  const found = await treesAmong(candidates.head, revisions.head);
  // A manifest that a kustomization stops listing is dropped, and does not become a root.
  const wasInner = (tree: Tree) =>
    base.some((old) => old.track.key !== tree.track.key && declares(old, tree) && has(found, old.track.key));
  const trees = { base, head: found.filter((tree) => !wasInner(tree)) };

  const all = [...trees.base, ...trees.head];
  const select = selectorFor(target, all, [...candidates.base, ...candidates.head], locality);
  if (!select) return rootOnFolder('path' in target ? target.path : '', locality, namespace);
  const chosen = new Set(all.filter((tree) => select(tree).length > 0));
  const rootsAt = (side: keyof Both<unknown>, other: keyof Both<unknown>) => {
    const [own, theirs] = [
      trees[side].filter((tree) => chosen.has(tree)),
      trees[other].filter((tree) => chosen.has(tree)),
    ];
    const isSame = (tree: Tree) =>
      theirs.some((one) => one.file === tree.file || declares(one, tree)) ||
      !candidates[other].some(({ file }) => file === tree.file);
    const counterparts = trees[side].filter(
      (tree) => !has(own, tree.track.key) && has(theirs, tree.track.key) && isSame(tree),
    );
    requireOneCluster([...own, ...counterparts]);
    return [...own, ...counterparts];
  };
  const focus =
    target.type === 'all' ? undefined : new Set([...chosen].flatMap(select).map(({ key }) => key));
  return { base: rootsAt('base', 'head'), head: rootsAt('head', 'base'), focus, notes: [] };
}
