// What sync, suspend, resume, approve, promote and rollback do to a track, from the command line and from the dashboard.
import { actedBySuffix, forcedSuffix, TrackAnnotation } from '../../../api/v1alpha1/keys.ts';
import type { Promotable } from '../../../api/v1alpha1/promotion.ts';
import type { RecordedRevision } from '../../../api/v1alpha1/revisions.ts';
import {
  activeRollback,
  asArguments,
  describeDrift,
  failedImagesOf,
  foreseeChoice,
  kubectlTarget,
  pinOf,
  pinValue,
  promoteValue,
  resourceName,
  shortImage,
  titleOf,
  type Track,
} from '../../../controllers/engine/index.ts';
import { stringAt } from '../../../internal/json.ts';
import { SELF_REVIEWS } from '../../../internal/kube/built-in.ts';
import { ifForbidden } from '../../../internal/kube/errors.ts';
import { create } from '../../../internal/kube/objects.ts';
import { count, messageOf, shortSha } from '../../../internal/text.ts';
import type { KubeContext } from '../access/cluster.ts';
import { placeOf } from '../access/targets.ts';
import { syncsOf } from '../reading/resources.ts';
import { childrenOf, patchTrack, reread } from '../reading/tracks.ts';

/** The controller answers no request of such a track. */
export function whyNoSync(track: Track): string | undefined {
  if (track.meta.deletionTimestamp) return `${titleOf(track)} is being deleted`;
  const choice = foreseeChoice(track);
  if (choice.state === 'suspended')
    return `${titleOf(track)} is suspended: run \`gittrack resume ${asArguments(track)}\``;
  return choice.state === 'invalid' ? `InvalidSpec: ${choice.problem}` : undefined;
}

export const annotate = (cluster: KubeContext, track: Track, annotations: Record<string, string | null>) =>
  patchTrack(cluster, track, { metadata: { annotations } });

const syncRequest = (suffix = '') => ({
  [TrackAnnotation.reconcileRequestedAt]: new Date().toISOString() + suffix,
});

export const requestSync = (cluster: KubeContext, track: Track) => annotate(cluster, track, syncRequest());

async function userName({ client }: KubeContext): Promise<string | undefined> {
  const review = await create(client, SELF_REVIEWS, {}).catch(ifForbidden({}));
  return stringAt(review, 'status', 'userInfo', 'username');
}

const forcedRequest = async (cluster: KubeContext) =>
  syncRequest(forcedSuffix((await userName(cluster)) ?? 'an unknown user'));

export const forceSync = async (cluster: KubeContext, track: Track) =>
  annotate(cluster, track, await forcedRequest(cluster));

/** Approves the held change and forces it past the windows. */
export const openGates = async (cluster: KubeContext, track: Track, id: string) =>
  annotate(cluster, track, {
    [TrackAnnotation.approveSync]: await withUserName(cluster, id),
    ...(await forcedRequest(cluster)),
  });

async function withUserName(cluster: KubeContext, value: string): Promise<string> {
  const user = await userName(cluster);
  return user ? value + actedBySuffix(user) : value;
}

/** For a write that changes the spec. */
const changedByMe = async (cluster: KubeContext, { meta }: Track) => ({
  [TrackAnnotation.changedBy]: await withUserName(cluster, String(meta.generation + 1)),
});

export const suspend = async (cluster: KubeContext, track: Track) =>
  patchTrack(cluster, track, {
    metadata: { annotations: await changedByMe(cluster, track) },
    spec: { suspend: true },
  });

/** What a resume ends besides a suspension. Undefined where it would do nothing. */
export function resumptionOf(track: Track) {
  const [pin, rollback] = [pinOf(track), activeRollback(track)];
  // Ending a pin asks for no image that has failed.
  const images = pin ? [] : failedImagesOf(track);
  const id = rollback?.id ?? images[0]?.rollback;
  if (!track.spec.suspend && !pin && !id) return undefined;
  const what =
    images.flatMap((image) => (image.rollback === id ? shortImage(image) : [])).join(', ') ||
    shortSha(rollback?.failed.revision ?? '');
  // Someone who has suspended a track that rolled itself back has not asked for the failed revision.
  return { pin, retried: track.spec.suspend || !id ? undefined : { id, what } };
}

/** The track as `resume` leaves it. */
export function asResumed(track: Track): Track {
  const { [TrackAnnotation.pin]: ended, ...others } = track.meta.annotations ?? {};
  const { retried } = resumptionOf(track) ?? {};
  const annotations = { ...others, ...(retried && { [TrackAnnotation.endRollback]: retried.id }) };
  return { ...track, meta: { ...track.meta, annotations }, spec: { ...track.spec, suspend: undefined } };
}

const LOOK_MS = 30_000;

/** The right to patch the track is enough to resume it, so what goes wrong here is only a warning. */
async function listDrift(cluster: KubeContext, track: Track): Promise<{ lines: string[]; warning?: string }> {
  if (!track.spec.suspend) return { lines: [] };
  try {
    const there = await placeOf(cluster, track);
    const client = there.cluster.client.with({ signal: AbortSignal.timeout(LOOK_MS) });
    const syncs = await syncsOf(
      client,
      there.track,
      await childrenOf({ ...there.cluster, client }, there.track),
    );
    const unchecked = syncs.filter(({ isUnchecked }) => isUnchecked).length;
    return {
      lines: syncs.flatMap(({ child, drift }) =>
        drift ? `${resourceName(child)}: ${describeDrift(drift)}` : [],
      ),
      warning:
        unchecked > 0 ? `${count(unchecked, 'resource')} could not be read to look for drift` : undefined,
    };
  } catch (error) {
    return { lines: [], warning: `cannot tell what resuming will undo: ${messageOf(error)}` };
  }
}

/** What others have changed while the track was suspended, and what becomes of that. */
export async function driftBeforeResume(cluster: KubeContext, track: Track) {
  const found = await listDrift(cluster, track);
  const reverts = track.spec.driftPolicy !== 'Report';
  const what = `the drift of ${count(found.lines.length, 'resource')}`;
  const heading = reverts
    ? `Resuming will undo ${what}:`
    : `As driftPolicy is Report, resuming leaves ${what}:`;
  return { ...found, reverts, heading };
}

export async function resume(cluster: KubeContext, track: Track): Promise<Track> {
  const { pin, retried } = resumptionOf(track) ?? {};
  const annotations = {
    [TrackAnnotation.pin]: pin && null,
    [TrackAnnotation.endRollback]: retried?.id,
    ...(track.spec.suspend && (await changedByMe(cluster, track))),
  };
  return patchTrack(cluster, track, { metadata: { annotations }, spec: { suspend: null } });
}

export async function approve(
  cluster: KubeContext,
  track: Track,
  field: 'pendingSync' | 'pendingPrune',
  id: string,
): Promise<void> {
  // This check is only for the message. The id names what was shown, so it can release nothing else.
  if ((await reread(cluster, track))?.status[field]?.id !== id) {
    const what = field === 'pendingSync' ? 'change' : 'prune';
    throw new Error(`the held ${what} has changed since it was shown, so nothing was approved: look again`);
  }
  const annotation = field === 'pendingSync' ? TrackAnnotation.approveSync : TrackAnnotation.approvePrune;
  await annotate(cluster, track, { [annotation]: await withUserName(cluster, id) });
}

/** For after a prompt, which may have been open for long. The track must still have the objects that it had. */
export async function requireAsShown(cluster: KubeContext, shown: Track): Promise<void> {
  const stateOf = (track: Track | undefined) => {
    const { history, latestChange } = track?.status ?? {};
    const fingerprints = [history?.[0]?.fingerprint, latestChange?.fingerprint];
    return JSON.stringify([track?.meta.generation, track && pinOf(track), fingerprints]);
  };
  if (stateOf(await reread(cluster, shown)) !== stateOf(shown))
    throw new Error(`${titleOf(shown)} has changed since it was shown, so nothing was done: look again`);
}

export const rollBack = async (cluster: KubeContext, track: Track, target: RecordedRevision) =>
  patchTrack(cluster, track, {
    metadata: { annotations: { [TrackAnnotation.pin]: await withUserName(cluster, pinValue(target)) } },
    spec: { suspend: null },
  });

/** The request names what the track had when it was shown, and the controller acts on it for nothing else. */
export async function promote(
  cluster: KubeContext,
  shown: Track,
  target: Promotable | string,
): Promise<void> {
  const [now, track] = [Date.now(), await reread(cluster, shown)];
  const value = promoteValue(shown, target, now);
  if (!track || promoteValue(track, target, now) !== value)
    throw new Error(`${titleOf(shown)} has changed since it was shown, so nothing was promoted: look again`);
  await annotate(cluster, track, { [TrackAnnotation.promote]: await withUserName(cluster, value) });
}

/** For when the way back cannot be shown, and the controller is unlikely to have it. */
export function refuseRollback(track: Track, target: RecordedRevision, error: unknown): never {
  const byHand = `kubectl annotate ${kubectlTarget(track)} --overwrite '${TrackAnnotation.pin}=${pinValue(target)}'`;
  throw new Error(
    `${messageOf(error)}. Nothing was changed. If the controller can fetch what you cannot, run: ${byHand}`,
  );
}

/** What to know before or after an action. */
export const ACTION_NOTES = {
  window: 'it begins only in an open window',
  suspended: 'the track is suspended, so nothing is deleted or applied until it is resumed',
  newerChange: 'a newer change waits too, and may declare these objects again: look at it first',
  noRecipe: "nothing else is recorded of it, so it gets today's spec and remote inputs",
  errors: 'with these errors, the rollback may not be complete',
  pinForSuspension: 'the pin takes the place of the suspension',
};
