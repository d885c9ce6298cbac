// All that is read differently because an earlier release of gittrack stored it. Each answer turns false once the present
// release has written its own record. None of it is about Faros, whose objects are read like hand-written ones.
import { conditionOf } from '../../../api/v1alpha1/conditions.ts';
import type { HistoryEntry } from '../../../api/v1alpha1/revisions.ts';
import type { TrackStatus } from '../../../api/v1alpha1/track-status.ts';
import type { JsonObject } from '../../../internal/json.ts';
import { hasHookAnnotation } from '../../../internal/render/manifests/objects.ts';
import { isInstalled } from './hooks.ts';
import { Inventory } from './inventory.ts';
import { type Child, hasApplied, type Track } from './model.ts';
import { isJob } from './resource/resource.ts';
import { followedBy } from './spec/origin.ts';

/** 0.1.0 did not run Helm's hooks, and listed them as ignored. They are no news to such a track. */
export const listsHooksAsIgnored = ({ status }: Track) =>
  Object.values(status.ignoredFiles ?? {}).some((text) => text.includes('is a Helm hook'));

/** 0.1.0 applied a Job with a hook's annotation as an ordinary object. Until its first run as a hook, it must not be made again. */
export const isHookAppliedAsObject = (
  track: Track | undefined,
  { spec, identity }: Child,
  object: JsonObject,
) => track?.status.hookRun !== undefined && !spec.hook && isJob(identity) && hasHookAnnotation(object);

/** 0.1.0 recorded no release. It rendered each chart as an install. */
export const hasUnrecordedRelease = (track: Track, inventory: Inventory) =>
  !track.status.release && isInstalled(track, inventory);

/** 0.1.0 knew an entry of the history by its commit alone. */
export const hasOnlyCommit = ({ fingerprint }: HistoryEntry) => !fingerprint;

/** 0.1.0 kept no list of failures, so that of a Stalled track is no news. */
export const hasUnlistedFailure = ({ status }: Track) =>
  !status.unresolvedFailures && conditionOf(status, 'Stalled')?.status === 'True';

/** Without `spec.wait`, 0.2.0 had no Healthy condition, and called a revision Healthy once it was applied. */
export const hasUncheckedHistory = ({ status }: Track) =>
  conditionOf(status, 'Ready') !== undefined && !conditionOf(status, 'Healthy');

export function checkedHistoryOf(track: Track): HistoryEntry[] | undefined {
  const isUnchecked = ({ outcome }: HistoryEntry) => outcome === 'Healthy' && hasUncheckedHistory(track);
  return track.status.history?.map((entry) =>
    isUnchecked(entry) ? { ...entry, outcome: 'Applied' } : entry,
  );
}

/** Whether the track has not been healthy since 0.2.0 ran it. What is wrong with it may have been so for long. */
export const mayBeLongUnhealthy = ({ status: { history } }: Track) =>
  history?.find(({ outcome }) => outcome === 'Healthy' || outcome === 'Applied')?.outcome === 'Applied';

/** 0.2.0 kept no record of these inputs. With the same commit and spec, any of them may be what has changed. */
export function unrecordedClusterInputs(
  track: Track,
  revision: string,
  names: string[],
): TrackStatus['clusterInputs'] {
  const isUnrecorded = !track.status.clusterInputs && names.length > 0 && hasApplied(track, revision);
  return isUnrecorded ? { versions: Object.fromEntries(names.map((name) => [name, 'unknown'])) } : undefined;
}

/** 0.1.0 and 0.2.0 had no `status.resolved`, and recorded only what had been applied in full. */
export function appliedReferences(track: Track) {
  const { inputs = [], revision, tag, observedGeneration } = track.status;
  const isOfThisSpec = revision !== undefined && observedGeneration === track.meta.generation;
  return [
    ...(isOfThisSpec ? [{ ...followedBy(track), sha: revision, tag }] : []),
    ...inputs.map(({ kind, name: url, reference = '', revision: sha }) => ({
      type: kind.toLowerCase(),
      url,
      reference,
      sha,
    })),
  ];
}

/** 0.2.0 rendered some charts and `spec.kustomize` otherwise than helm and kustomize do. It recorded no references. */
export const wasRenderedByEarlierRules = ({ spec, status }: Track) =>
  !status.resolved && (status.release !== undefined || spec.kustomize !== undefined);
