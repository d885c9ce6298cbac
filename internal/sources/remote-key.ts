import { digest } from '../text.ts';
import type { Remote } from './remote.ts';

const sorted = (_key: string, value: unknown) =>
  typeof value === 'object' && value !== null ? Object.fromEntries(Object.entries(value).sort()) : value;

const known = new WeakMap<Remote, string>();

/** Equal only for remotes that may share a clone. */
export function remoteKey(remote: Remote): string {
  const key = known.get(remote) ?? digest(JSON.stringify(remote, sorted));
  known.set(remote, key);
  return key;
}

/** The clones to keep, by `remoteKey`, each with the commits that must stay in it. */
export type Retained = Map<string, Set<string>>;
