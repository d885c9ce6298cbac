import { TrackAnnotation } from '../../../../api/v1alpha1/keys.ts';
import {
  answerOf,
  type Child,
  isHealthy,
  isNewRequest,
  isReady,
  ownerOf,
  staysBehind,
  type Track,
  tracksConcernedWith,
} from '../../../engine/index.ts';

const REQUESTS = [TrackAnnotation.pin, TrackAnnotation.runDeleteHooks, TrackAnnotation.deleteData];

/** Whether the cluster shows nothing left to do for a track, given all the children that concern it. */
export function isAtRest(track: Track, children: Child[]): boolean {
  const { meta, spec, status } = track;
  const { annotations = {} } = meta;
  // Evidence is about every moment of a soak, and only a pass with a rendering sees those.
  if (!isReady(track) || staysBehind(track) || status.pendingPrune || status.evidence) return false;
  if (isNewRequest(track, annotations[TrackAnnotation.reconcileRequestedAt])) return false;
  if (REQUESTS.some((key) => annotations[key] !== undefined)) return false;
  // Otherwise health decides nothing, and is reported with no rendering.
  if ((spec.wait === true || spec.rollback === 'OnFailure') && !isHealthy(status)) return false;
  // With a claim or a hand-over, another track waits for this one.
  const isOwnAlone = (child: Child) =>
    ownerOf(child)?.uid === meta.uid && tracksConcernedWith(child).length === 1;
  const objects = children.filter((child) => !child.spec.hook);
  const isInSync = (child: Child) => !child.meta.deletionTimestamp && answerOf(child)?.status === 'True';
  return children.every(isOwnAlone) && objects.length === status.objectsApplied && objects.every(isInSync);
}
