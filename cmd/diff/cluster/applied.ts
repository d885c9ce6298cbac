// The files that a track last applied, which stand in for what the user may not read of the cluster.
import { asRecorded, originOfTrack, type Supplier, type Track } from '../../../controllers/engine/index.ts';
import type { Snapshot } from '../../../internal/sources/types.ts';
import { messageOf, shortSha } from '../../../internal/text.ts';

/** With the spec and remote inputs of that time, as far as the status has them. Undefined if it has applied nothing. */
export function asLastApplied(live: Track | undefined): Track | undefined {
  const { revision, history } = live?.status ?? {};
  if (!live || revision === undefined) return undefined;
  const recipe = history?.find((entry) => entry.revision === revision)?.recipe;
  return asRecorded(live, { revision, recipe }, 'in force') ?? asRecorded(live, { revision }, 'in force');
}

/** @param path A checkout, which is asked first. */
export function appliedSnapshot(
  applied: Track,
  supplier: Supplier,
  path: string | undefined,
): Promise<Snapshot> {
  const { revision = '', ...origin } = originOfTrack(applied);
  const fetch = () => supplier.snapshot({ ...origin, revision });
  const isLocal = path !== undefined && /^[\da-f]{40}$/.test(revision);
  const found = isLocal
    ? supplier.snapshot({ type: 'checkout', url: path, reference: revision }).catch(fetch)
    : fetch();
  return found.catch((error: unknown) => {
    throw new Error(`the comparison needs the applied revision ${shortSha(revision)}: ${messageOf(error)}`);
  });
}
