import { digest } from '../text.ts';
import type { Remote } from './remote.ts';

const sorted = (_key: string, value: unknown) =>
  typeof value === 'object' && value !== null ? Object.fromEntries(Object.entries(value).sort()) : value;

/** Equal only for remotes that may share a clone. */
export function remoteKey(remote: Remote): string {
  return digest(JSON.stringify(remote, sorted));
}
