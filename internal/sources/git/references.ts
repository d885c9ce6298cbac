import { printable, truncate } from '../../text.ts';
import { requireHighestIn, SEMVER_PREFIX, versionTags } from '../../versions.ts';
import { CorruptReply, SourceError } from '../errors.ts';
import type { Listing, Tip } from './transport/protocol.ts';

export interface Target extends Tip {
  /** False for a commit that is named by its SHA, and at which no reference points. */
  listed: boolean;
  /** The tag's name, where the reference is a tag or a range of them. */
  tag?: string | undefined;
}

const TAGS = 'refs/tags/';

export function resolveReference({ tips }: Listing, reference: string): Target {
  if (tips.size === 0) throw new SourceError('the repository is empty; push a commit to it');
  // As in Git, a SHA wins over a branch of that name. Otherwise whoever can push could redirect a pinned commit.
  if (/^[\da-f]{40}$/i.test(reference)) return resolveSha(tips, reference.toLowerCase());

  if (reference.startsWith(SEMVER_PREFIX))
    return resolveRange(tips, reference.slice(SEMVER_PREFIX.length).trim());
  const name = truncate(printable(reference), 100);
  const find = (refs: string[]) => refs.flatMap((ref) => targetAt(tips, ref) ?? []);
  const [exact, other] = find(exactRefs(reference));
  if (other) {
    throw new SourceError(
      `"${name}" is both a branch and a tag; write refs/heads/${name} or refs/tags/${name}`,
    );
  }
  const tip = exact ?? find(abbreviatedRefs(reference))[0];
  if (tip) return tip;
  if (/^[\da-f]{7,39}$/i.test(reference)) {
    throw new SourceError(
      `no branch or tag is named "${name}"; for a commit, write all 40 characters of its SHA`,
    );
  }
  if (/[~^]|@\{/.test(reference)) {
    throw new SourceError(
      `"${name}" is relative to another commit, which is not supported; write a branch, a tag, or the SHA that \`git rev-parse\` prints for it`,
    );
  }
  throw new SourceError(`no such reference: the repository has no branch or tag "${name}"`);
}

function targetAt(tips: Map<string, Tip>, ref: string): Target | undefined {
  const tip = tips.get(ref);
  return tip && { ...tip, listed: true, tag: ref.startsWith(TAGS) ? ref.slice(TAGS.length) : undefined };
}

function resolveRange(tips: Map<string, Tip>, range: string): Target {
  const tags = [...tips.keys()].flatMap((ref) => (ref.startsWith(TAGS) ? ref.slice(TAGS.length) : []));
  const target = targetAt(tips, TAGS + requireHighestIn(range, versionTags(range, tags), 'tag'));
  if (!target) throw new CorruptReply();
  return target;
}

function resolveSha(tips: Map<string, Tip>, sha: string): Target {
  const matching = [...tips.values()].filter(({ object, commit }) => object === sha || commit === sha);
  // An annotated tag may carry the signature that the commit lacks.
  const tip = matching.find(({ object, commit }) => object !== commit) ?? matching[0];
  return tip ? { ...tip, listed: true } : { object: sha, commit: sha, listed: false };
}

/** Faros resolved references in its clone, where the server's branches and HEAD are below `refs/remotes/origin`. */
function onServer(ref: string): string {
  return /^refs\/remotes\/origin(\/HEAD)?$/.test(ref)
    ? 'HEAD'
    : ref.replace(/^refs\/remotes\/origin\//, 'refs/heads/');
}

/** A full name, or else the branch and the tag that are called exactly so. */
function exactRefs(reference: string): string[] {
  return reference === 'HEAD' || reference.startsWith('refs/')
    ? [onServer(reference)]
    : [`refs/heads/${reference}`, `refs/tags/${reference}`];
}

/** Git lets a name leave out `refs/` or `refs/remotes/`, as `tags/v1` and `origin/main` do: see gitrevisions(7). */
function abbreviatedRefs(reference: string): string[] {
  if (/^origin(\/|$)/.test(reference)) return [onServer(`refs/remotes/${reference}`)];
  return reference.includes('/') && !reference.startsWith('refs/') ? [onServer(`refs/${reference}`)] : [];
}

/** The short name of the branch or tag. Undefined for a SHA, a range and HEAD. */
export function refNameOf(reference: string): string | undefined {
  if (/^[\da-f]{40}$/i.test(reference) || reference.startsWith(SEMVER_PREFIX)) return undefined;
  const refs = [...abbreviatedRefs(reference), ...exactRefs(reference)];
  if (refs[0] === 'HEAD') return undefined;
  return refs.map((ref) => /^refs\/(?:heads|tags)\/(.+)/.exec(ref)?.[1]).find(Boolean);
}

/** Whether two spellings can name one ref. A bare name matches a branch and a tag, but those two never match. */
export function isSameReference(a: string, b: string): boolean {
  const refsOf = (reference: string) => [...exactRefs(reference), ...abbreviatedRefs(reference)];
  return refsOf(a).some((ref) => refsOf(b).includes(ref));
}
