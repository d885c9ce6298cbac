// Which values of encrypted files have changed. A chart or a patch may use one in ways that no stand-in shows.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { inParallel } from '../../../internal/parallel.ts';
import { isTouched } from '../../../internal/render/delta.ts';
import { Fault } from '../../../internal/render/notices.ts';
import { CIPHER_MARK, readSopsFile } from '../../../internal/render/sops/file.ts';
import { ciphersIn } from '../../../internal/render/sops/stand-ins.ts';
import type { Report } from '../findings.ts';
import type { TrackNode } from '../tree/walk.ts';
import type { Checkout } from './checkout.ts';
import { isInside } from './target.ts';

/** The render reports a file that is damaged. */
function ciphersOf(file: string, text: string): Map<string, string> {
  try {
    const found = readSopsFile(file, text);
    return found ? ciphersIn(found, text) : new Map<string, string>();
  } catch (error) {
    if (error instanceof Fault) return new Map();
    throw error;
  }
}

/** @param readers The tracks of both revisions that read the checkout. */
export async function changedEncryptedFiles(
  checkout: Checkout,
  base: string,
  changedPaths: string[],
  readers: TrackNode[],
): Promise<Report['encryptedFiles']> {
  const renderings = readers.filter(({ track }) => track.spec.decryption).map(({ files }) => files.rendering);
  if (renderings.length === 0) return [];
  const [before, after] = [
    await checkout.filesWith(CIPHER_MARK, base),
    await checkout.filesWith(CIPHER_MARK, undefined),
  ];
  const files = [...new Set([...before, ...after])]
    .filter((file) => changedPaths.some((path) => isInside(file, path)))
    .filter((file) => renderings.some((rendering) => isTouched(rendering, [file])))
    .sort();
  const found = await inParallel(files, async (file) => {
    const old = ciphersOf(file, before.includes(file) ? await checkout.read(base, file) : '');
    const now = ciphersOf(
      file,
      after.includes(file) ? await readFile(join(checkout.root, file), 'utf8') : '',
    );
    const values = [...new Set([...old.keys(), ...now.keys()])].filter(
      (pointer) => old.get(pointer) !== now.get(pointer),
    );
    const state = old.size === 0 ? 'added' : now.size === 0 ? 'removed' : 'changed';
    return values.length > 0 ? [{ file, state, values } as const] : [];
  });
  return found.flat();
}
