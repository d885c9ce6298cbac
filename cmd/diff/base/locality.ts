// Which tracks read this checkout, and which of those would get its change.
import { originOfTrack, type Track } from '../../../controllers/engine/index.ts';
import { groupBy } from '../../../internal/group-by.ts';
import { isSameReference } from '../../../internal/sources/git/references.ts';
import { displayUrl, repositoryKey } from '../../../internal/sources/git/url.ts';
import type { Checkout } from './checkout.ts';

export interface Locality {
  /** The repositories that are this checkout, by `repositoryKey`, each with its remote's name. */
  repositories: ReadonlyMap<string, string | undefined>;
  /** The first is the one that the change is for. The others are spellings of it. */
  references: string[];
  /** One of those repositories. */
  url: string;
  notes: string[];
}

const USUAL_BRANCHES = ['main', 'master'];

export const folderOf = ({ spec }: Track) =>
  (spec.subPath ?? '')
    .split('/')
    .filter((step) => step !== '' && step !== '.')
    .join('/');

const gitUrlOf = (track: Track) => (originOfTrack(track).type ? undefined : track.spec.repository);

export function isOfCheckout({ repositories }: Pick<Locality, 'repositories'>, track: Track): boolean {
  const url = gitUrlOf(track);
  return url !== undefined && repositories.has(repositoryKey(url));
}

export const followsChange = (locality: Locality, track: Track) =>
  isOfCheckout(locality, track) &&
  locality.references.some((one) => isSameReference(one, track.spec.reference ?? ''));

/** Where no remote has it, it is the repository of the most tracks whose folders are here. */
async function guessUrl(
  tracks: Track[],
  hasPath: (path: string) => Promise<boolean>,
): Promise<string | undefined> {
  const plausible: Track[] = [];
  for (const track of tracks) if (gitUrlOf(track) && (await hasPath(folderOf(track)))) plausible.push(track);
  const weightOf = (group: Track[]) => group.filter(folderOf).length;
  const groups = groupBy(plausible, (track) => repositoryKey(gitUrlOf(track) ?? ''));
  return groups.sort((a, b) => weightOf(b) - weightOf(a))[0]?.[0].spec.repository;
}

/** @param named The tracks that the user means, as each revision has them. */
export async function findLocality(
  checkout: Checkout,
  ref: string,
  named: { base: Track[]; head: Track[] },
  hasPath: (path: string) => Promise<boolean>,
): Promise<Locality> {
  const tracks = [...named.base, ...named.head];
  const repositories = new Map<string, string | undefined>(await checkout.remotes());
  const isKnown = tracks.some((track) => isOfCheckout({ repositories }, track));
  const guess = isKnown ? undefined : await guessUrl(tracks, hasPath);
  if (guess) repositories.set(repositoryKey(guess), undefined);

  const own = tracks.filter((track) => isOfCheckout({ repositories }, track));
  const references = own.flatMap(({ spec }) => spec.reference ?? []);
  const branch = await checkout.branchOf(ref);
  const usual = [branch ?? [], USUAL_BRANCHES, 'HEAD'].flat();
  // A root that is moved from one tag to another reads those tags, and not the checkout.
  const isKept = ({ key, spec }: Track) =>
    own.every((other) => other.key !== key || other.spec.reference === spec.reference);
  const chosen =
    usual.find((name) => references.some((other) => isSameReference(name, other))) ??
    own.find(isKept)?.spec.reference ??
    branch ??
    'main';
  const spellings = chosen === 'HEAD' ? USUAL_BRANCHES : USUAL_BRANCHES.includes(chosen) ? ['HEAD'] : [];
  const url = own[0]?.spec.repository ?? 'https://checkout.invalid/repository';
  return {
    repositories: repositories.set(repositoryKey(url), repositories.get(repositoryKey(url))),
    references: [chosen, ...spellings],
    url,
    notes: guess ? [`this checkout is taken for ${displayUrl(guess)}, which is none of its remotes`] : [],
  };
}
