// From the arguments of `diff --base` to the two revisions and their roots.
import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { RenderEnvironment } from '../../../controllers/engine/index.ts';
import { folderOrigin } from '../../shared/rendering.ts';
import { type Candidate, readCandidates, TRACK_FILES } from './candidates.ts';
import type { Checkout } from './checkout.ts';
import { findLocality, type Locality } from './locality.ts';
import { Revision } from './revision.ts';
import { type Both, chooseRoots, namesCandidate, type Roots } from './roots.ts';
import { readTarget, type Target } from './target.ts';

export interface Request {
  text: string | undefined;
  flags: { base: string; namespace?: string; path?: string };
  checkout: Checkout;
  /** The id that `flags.base` names. */
  base: string;
}

export interface Setup {
  revisions: Both<Revision>;
  roots: Roots;
  locality: Locality;
  /** The files that have a track's manifest. */
  trackFiles: Set<string>;
}

function whyNothing(target: Target): string {
  if (target.type === 'all')
    return 'no file in this checkout has the manifest of a track: name the folder that your track reads';
  return target.type === 'name'
    ? `${target.text} is no file or folder of this checkout, and no track that it declares`
    : `${target.path} has no track: name a file with one, or a folder`;
}

/** The named file is read from disk, so that it may be ignored by Git or lie elsewhere. */
async function candidatesOnDisk(
  { sources, supplier }: RenderEnvironment,
  target: Target,
  root: string,
  namespace: string,
): Promise<Candidate[]> {
  if (target.type !== 'file' && target.type !== 'outside file') return [];
  const [folder, file] =
    target.type === 'file' ? [root, target.path] : [dirname(target.path), basename(target.path)];
  if (!existsSync(join(folder, file))) return [];
  const { candidates, problems } = await readCandidates(
    sources,
    await supplier.snapshot(folderOrigin(folder)),
    [file],
    namespace,
  );
  const [problem] = problems.values();
  if (problem) throw new Error(problem);
  return candidates.map((candidate) => ({ ...candidate, file: target.path }));
}

export async function setUp(
  environment: RenderEnvironment,
  { text, flags, checkout, base }: Request,
): Promise<Setup> {
  const { sources, supplier } = environment;
  const namespace = flags.namespace ?? 'default';
  const snapshotAt = (reference: string) =>
    supplier.snapshot({ type: 'checkout', url: checkout.root, reference });
  const snapshots = { base: await snapshotAt(base), head: await snapshotAt('') };
  const search = (commit?: string) => checkout.filesWith('GitTrack', commit, ...TRACK_FILES);
  const atBase = await readCandidates(sources, snapshots.base, await search(base), namespace);
  const stillThere = atBase.candidates
    .map(({ file }) => file)
    .filter((file) => existsSync(join(checkout.root, file)));
  const atHead = await readCandidates(
    sources,
    snapshots.head,
    [...new Set([...(await search()), ...stillThere])],
    namespace,
  );

  const known = [...atBase.candidates, ...atHead.candidates].map(({ track }) => track);
  const target = await readTarget(text, flags, checkout, base, known);
  const given = await candidatesOnDisk(environment, target, checkout.root, namespace);
  const head = [...given, ...atHead.candidates.filter(({ file }) => file !== given[0]?.file)];
  // A manifest that is kept outside Git describes a track that exists, as far as anyone can tell.
  const unversioned: Candidate[] = [];
  for (const candidate of given.filter(
    ({ track }) =>
      !atBase.candidates.some((old) => old.track.key === track.key) || target.type === 'outside file',
  ))
    if (target.type === 'outside file' || !(await checkout.isTracked(candidate.file)))
      unversioned.push(candidate);
  const candidates = { base: [...unversioned, ...atBase.candidates], head };

  const tracksMeant = (side: Candidate[]) => {
    const isAnyNamed = [...candidates.base, ...head].some((candidate) => namesCandidate(target, candidate));
    return side
      .filter((candidate) => !isAnyNamed || namesCandidate(target, candidate))
      .map(({ track }) => track);
  };
  const hasPath = async (path: string) =>
    existsSync(join(checkout.root, path)) || (await checkout.typeAt(base, path)) !== undefined;
  const locality = await findLocality(
    checkout,
    flags.base,
    { base: tracksMeant(candidates.base), head: tracksMeant(head) },
    hasPath,
  );
  const bench = { environment, checkout, locality, lastRendered: new Map(), cloudUrls: new Set<string>() };
  const revisions = {
    base: new Revision(bench, snapshots.base, 'base'),
    head: new Revision(bench, snapshots.head, 'head'),
  };
  const roots = await chooseRoots(target, candidates, revisions, { locality, namespace });
  if (roots.base.length + roots.head.length === 0) throw new Error(whyNothing(target));
  // A root that no longer parses must not pass for one that is removed.
  const problem = roots.base.map(({ file = '' }) => atHead.problems.get(file)).find(Boolean);
  if (problem) throw new Error(problem);
  return {
    revisions,
    roots,
    locality,
    trackFiles: new Set([...candidates.base, ...head].map(({ file }) => file)),
  };
}
