// Keeps `status.failedRenders`. They are apart from the history, since a track can stay at or return to all that is there.
import { conditionOf, timestamp } from '../../../../api/v1alpha1/conditions.ts';
import type { FailedRender } from '../../../../api/v1alpha1/revisions.ts';
import type { TrackStatus } from '../../../../api/v1alpha1/track-status.ts';
import type { Declared } from '../declared/declare.ts';
import { isSameChange } from './fingerprint.ts';

const LENGTH = 3;

export type RenderFailure = Omit<FailedRender, 'failedAt' | 'after'>;

/** Where some files can be read, those are applied, and the revision has its entry in the history. */
export const rendersNothing = ({ errors, rendering }: Declared) =>
  errors.length > 0 && rendering.manifests.length === 0;

/** The commit that has broken the track's render, while that lasts. */
export function presentFailedRender(status: TrackStatus): FailedRender | undefined {
  const [newest] = status.failedRenders ?? [];
  const lasts =
    conditionOf(status, 'FilesParsed')?.status === 'False' &&
    isSameChange(newest?.fingerprint, status.latestChange?.fingerprint);
  return lasts ? newest : undefined;
}

export function failedRendersWith(
  { failedRenders = [], latestChange, history }: TrackStatus,
  failure: RenderFailure,
  now: Date,
): FailedRender[] {
  const [newest, ...older] = failedRenders;
  const { fingerprint, message } = failure;
  if (newest && [newest, latestChange].every((known) => isSameChange(known?.fingerprint, fingerprint)))
    return [{ ...newest, fingerprint, message }, ...older];
  return [{ ...failure, failedAt: timestamp(now), after: history?.[0]?.revision }, ...failedRenders].slice(
    0,
    LENGTH,
  );
}
