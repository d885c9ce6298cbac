// Decides whether a trusted key has signed a commit, or the tag that leads to it. See gitformat-signature(5).
import { digest, printable, truncate } from '../../../text.ts';
import { Unverified } from '../../errors.ts';
import { openPgpFilesIn, sshFilesIn } from '../../key-files.ts';
import type { TrustedKeys } from '../../remote.ts';
import type { Target } from '../references.ts';
import { Store } from '../store/store.ts';
import type { Signed } from './signed.ts';

/** A key can expire, so an answer is not kept for ever. */
const REMEMBERED_MS = 10 * 60_000;
const MOST_REMEMBERED = 100;

/** The signature is a header of the commit, and covers all else. */
function signedCommit(content: Buffer): Signed | undefined {
  const text = content.toString('latin1');
  const header = /(?<=\n)gpgsig ([^\n]*\n(?: [^\n]*\n)*)/.exec(text.slice(0, text.indexOf('\n\n') + 1));
  if (!header?.[1]) return undefined;
  const payload = text.slice(0, header.index) + text.slice(header.index + header[0].length);
  return { payload: Buffer.from(payload, 'latin1'), signature: header[1].replaceAll('\n ', '\n') };
}

/** The signature ends the tag, and covers what is before it. */
function signedTag(content: Buffer): Signed | undefined {
  const start = content.lastIndexOf('\n-----BEGIN ') + 1;
  return start > 0
    ? { payload: content.subarray(0, start), signature: content.toString('latin1', start) }
    : undefined;
}

/** Why the signature does not count, in words that follow "it". */
async function objectionTo(signed: Signed | undefined, keys: TrustedKeys): Promise<string | undefined> {
  if (!signed) return 'is not signed';
  // Each library costs memory, and most installations need neither.
  if (signed.signature.startsWith('-----BEGIN SSH SIGNATURE-----'))
    return (await import('./ssh.ts')).objectionToSsh(signed, sshFilesIn(keys));
  if (signed.signature.startsWith('-----BEGIN PGP SIGNATURE-----'))
    return (await import('./openpgp.ts')).objectionToOpenPgp(signed, openPgpFilesIn(keys));
  return 'has a signature that is neither SSH nor OpenPGP';
}

/** Whoever can push could otherwise put an old signed tag under a higher version's name. */
function objectionToName(tag: Buffer, { commit, tag: name }: Target): string | undefined {
  const [object, , named] = tag.toString().split('\n', 3);
  const isForThis = object === `object ${commit}` && (name === undefined || named === `tag ${name}`);
  return isForThis ? undefined : 'was made under another name, or for another object';
}

async function whyUnverified(store: Store, target: Target, keys: TrustedKeys): Promise<string | undefined> {
  const toCommit = await objectionTo(signedCommit(await store.contentOf(target.commit)), keys);
  if (!toCommit || target.object === target.commit) return toCommit && `it ${toCommit}`;
  const tag = await store.contentOf(target.object);
  const toTag = objectionToName(tag, target) ?? (await objectionTo(signedTag(tag), keys));
  return toTag && `its tag ${toTag}, and the commit itself ${toCommit}`;
}

export class Verifier {
  readonly #answers = new Map<string, { at: number; objection: string | undefined }>();

  async require(store: Store, target: Target, keys: TrustedKeys): Promise<void> {
    const key = digest(JSON.stringify([target.object, target.tag, keys]));
    let answer = this.#answers.get(key);
    if (!answer || performance.now() - answer.at > REMEMBERED_MS) {
      answer = { at: performance.now(), objection: await whyUnverified(store, target, keys) };
      if (this.#answers.size >= MOST_REMEMBERED) this.#answers.clear();
      this.#answers.set(key, answer);
    }
    if (!answer.objection) return;
    const tag = target.tag ? ` (tag ${truncate(printable(target.tag), 100)})` : '';
    throw new Unverified(
      `the commit ${target.commit}${tag} is not verified, and is not applied: ${answer.objection}`,
    );
  }
}
