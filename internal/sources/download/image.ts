import { isTag } from '../../images/names.ts';
import { requireSigned } from '../cosign/signed.ts';
import type { Driver } from '../driver.ts';
import { SourceError } from '../errors.ts';
import { sha256Of } from './downloads.ts';
import type { Registry } from './registry.ts';

const UNKNOWN = { subject: '', author: '', time: 0 };

/** A container image, of which nothing is downloaded. A reference is a tag, and an empty one lists the tags.
 * For `tag@digest`, the registry is asked for nothing but signatures.
 */
export function imageDriver(registry: Registry): Driver {
  return {
    async fetch(reference, signal, onStep, signers) {
      onStep('downloading');
      if (reference === '') {
        const tags = (await registry.tags(signal)).filter(isTag).sort().join('\n');
        return { ...UNKNOWN, sha: sha256Of(Buffer.from(tags)), tags };
      }
      const [tag = '', exact] = reference.split('@');
      const digest = await registry.digestOf(exact ?? tag, signal);
      if (signers)
        await requireSigned(
          registry,
          { digest, title: `the image ${registry.name}:${tag}` },
          signers,
          signal,
        );
      return { ...UNKNOWN, sha: `${tag}@${digest}` };
    },
    withTree: () => Promise.reject(new SourceError('an image has no files to read')),
    remove: () => undefined,
  };
}
