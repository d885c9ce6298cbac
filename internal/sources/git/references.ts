import { printable, truncate } from '../../text.ts';
import { GitError } from './errors.ts';
import type { Listing, Tip } from './transport/protocol.ts';

export interface Target extends Tip {
  /** False for a commit that is named by its SHA, and at which no reference points. */
  listed: boolean;
}

export function resolveReference({ tips }: Listing, reference: string): Target {
  if (tips.size === 0) throw new GitError('the repository is empty; push a commit to it');
  // As in Git, a SHA wins over a branch of that name. Otherwise whoever can push could redirect a pinned commit.
  if (/^[\da-f]{40}$/i.test(reference)) return resolveSha(tips, reference.toLowerCase());

  const name = truncate(printable(reference), 100);
  const [tip, other] = candidates(reference).flatMap((candidate) => tips.get(candidate) ?? []);
  if (other) {
    throw new GitError(`"${name}" is both a branch and a tag; write refs/heads/${name} or refs/tags/${name}`);
  }
  if (tip) return { ...tip, listed: true };
  if (/^[\da-f]{7,39}$/i.test(reference)) {
    throw new GitError(
      `no branch or tag is named "${name}"; for a commit, write all 40 characters of its SHA`,
    );
  }
  throw new GitError(`no such reference: the repository has no branch or tag "${name}"`);
}

function resolveSha(tips: Map<string, Tip>, sha: string): Target {
  for (const tip of tips.values()) {
    if (tip.object === sha || tip.commit === sha) return { ...tip, listed: true };
  }
  return { object: sha, commit: sha, listed: false };
}

function candidates(reference: string): string[] {
  // Faros resolved references in its clone, where the server's branches have these names.
  const name = reference.replace(/^refs\/remotes\/origin\/(HEAD$)?/, (_, head) =>
    head ? 'HEAD' : 'refs/heads/',
  );
  return name === 'HEAD' || name.startsWith('refs/') ? [name] : [`refs/heads/${name}`, `refs/tags/${name}`];
}

/** Whether two spellings can name one ref. A bare name matches a branch and a tag, but those two never match. */
export function isSameReference(a: string, b: string): boolean {
  return candidates(a).some((ref) => candidates(b).includes(ref));
}
