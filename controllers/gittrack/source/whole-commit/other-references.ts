// A track on a published chart or another branch cannot read the commit that changes its spec and inputs. It goes by what
// the track that declares them says it has yet to write.
import { KINDS } from '../../../../api/v1alpha1/kinds.ts';
import type { TrackInput } from '../../../../api/v1alpha1/track-status.ts';
import { jsonEqual } from '../../../../internal/json.ts';
import { find } from '../../../../internal/kube/objects.ts';
import {
  type Child,
  describe,
  followSameReference,
  holderOf,
  idOf,
  type Principal,
  readChild,
  readTrack,
  SECRET,
  specDigest,
  specDigestOf,
  type Track,
} from '../../../engine/index.ts';
import type { Context } from '../../../shared/context.ts';
import type { Mismatch } from './comparison.ts';
import { type Given, isLive } from './given.ts';

/** Whether the track has synced with this very spec and these ConfigMaps and Secrets before. */
function isAsBefore(track: Track, inputs: TrackInput[] | undefined): boolean {
  const objectsIn = (list: TrackInput[] = []) =>
    list.filter(({ kind }) => kind === 'ConfigMap' || kind === SECRET);
  return (
    track.status.resolved?.spec === specDigestOf(track) &&
    jsonEqual(objectsIn(track.status.inputs), objectsIn(inputs))
  );
}

/** It reads live, and in the order of the writes: the other track's status, its child, and then the object. */
export async function halfWrittenIn(
  { client, caches: { inventory } }: Pick<Context, 'client' | 'caches'>,
  { track, principal }: { track: Track; principal: Principal },
  givens: Given[],
  inputs: TrackInput[] | undefined,
): Promise<Mismatch | undefined> {
  if (track.recorded || givens.length < 2 || isAsBefore(track, inputs)) return undefined;
  const managed = givens.flatMap((given): (Mismatch & { child: Child })[] => {
    const child = inventory.childrenWithId(idOf(given.identity)).find(({ spec }) => !spec.hook);
    const giver = child && holderOf(child, inventory);
    return giver && !followSameReference(track, giver) ? [{ given, giver, child, is: 'declared' }] : [];
  });

  for (const giver of new Set(managed.map((one) => one.giver))) {
    const object = await find(client, KINDS[giver.kind], giver.meta);
    const pending = object && readTrack(object).status.pendingInputs;
    const given = givens.find(({ identity }) => pending?.includes(describe(identity)));
    if (given) return { given, giver, child: undefined, is: 'declared' };
  }
  for (const one of managed.length > 1 ? managed : []) {
    const object = await find(client, KINDS[one.child.kind], one.child.meta);
    const child = object && readChild(object);
    if (!child || child.meta.deletionTimestamp) continue;
    const isWritten = child.status.applied?.digest === specDigest(child.spec);
    if (!isWritten || !(await isLive(client, principal, one.given))) return one;
  }
  return undefined;
}
