import { memoized } from '../remember.ts';
import { digest } from '../text.ts';
import type { Remote } from './remote.ts';

const sorted = (_key: string, value: unknown) =>
  typeof value === 'object' && value !== null ? Object.fromEntries(Object.entries(value).sort()) : value;

/** Equal only for remotes that may share a clone. */
export const remoteKey = memoized((remote: Remote) =>
  digest(JSON.stringify(remote.identity ? { ...remote, credentials: undefined } : remote, sorted)),
);

/** The clones to keep, by `remoteKey`, each with the commits that must stay in it. */
export type Retained = Map<string, Set<string>>;
