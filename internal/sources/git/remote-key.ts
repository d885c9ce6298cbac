import { canonicalJson } from '../../json.ts';
import { digest } from '../../text.ts';
import type { Remote } from './types.ts';

/** Equal only for remotes that may share a clone. */
export function remoteKey({ url, credentials, caCertificate }: Remote): string {
  return digest(canonicalJson({ url, credentials: { ...credentials }, caCertificate }));
}
