import type { ImageStatus } from '../../../../api/v1alpha1/spec/images.ts';
import type { Track } from '../../model/model.ts';
import { failedImagesOf } from '../../model/revisions/images.ts';
import type { StatusReport } from './conditions.ts';

/** @param chosen Unset until the registries have been asked. */
export function withImages(
  track: Track,
  report: StatusReport,
  chosen: ImageStatus[] | undefined,
): StatusReport {
  const images = track.spec.images?.length ? (chosen ?? track.status.images) : undefined;
  const rollback = report.fields?.rollback ?? track.status.rollback;
  const failed = failedImagesOf({ ...track, status: { ...track.status, rollback } });
  // With no choice, the message is that of the fetch already.
  const notes = images?.flatMap(({ chosen, message }) => (chosen && message) || []) ?? [];
  return {
    ...report,
    notes: [...(report.notes ?? []), ...notes.slice(0, 3)],
    fields: { ...report.fields, images, failedImages: failed.length > 0 ? failed : undefined },
  };
}
