// Which commit changed a file. The cluster knows only the revisions that were applied, and one push may bring many.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { shortSha } from '../../internal/text.ts';

export interface FileCommit {
  revision: string;
  subject: string;
  author: string;
}

const TIMEOUT_MS = 10_000;

/** Anyone who can write a child chooses the revision, so it must not pass for an option. */
const isSha = (revision: string) => /^[0-9a-f]{40}$/.test(revision);

async function git(...args: string[]): Promise<string> {
  // A partial clone would otherwise ask its server for a revision that it lacks.
  const env = { ...process.env, GIT_NO_LAZY_FETCH: '1', GIT_ALLOW_PROTOCOL: '' };
  return (await promisify(execFile)('git', args, { env, timeout: TIMEOUT_MS })).stdout.trimEnd();
}

/** Asks the checkout that holds the working directory. Undefined where there is none, or it lacks that history. */
export async function lastChangeTo(file: string, applied: string): Promise<FileCommit | undefined> {
  if (!isSha(applied)) return undefined;
  try {
    const options = ['-1', '--no-show-signature', '--no-follow', '--format=%H%x00%P%x00%an%x00%s'];
    const found = await git('log', ...options, applied, '--', `:(top,literal)${file}`);
    const [revision, parents, author = '', subject = ''] = found.split('\0');
    // The oldest commit of a shallow clone seems to add every file.
    if (!revision || (!parents && (await git('rev-parse', '--is-shallow-repository')) === 'true'))
      return undefined;
    return { revision, subject, author };
  } catch {
    return undefined;
  }
}

export function onlyAppliedIsKnown(applied: string): string {
  return `Only the applied revision is known: the file may have changed before ${shortSha(applied)}. Run trace in a full, fetched checkout of the repository to see that commit.`;
}
