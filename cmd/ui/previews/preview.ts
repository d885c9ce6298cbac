// What the dashboard asks about a track, and the answer. No request can name an address: it points into the track.
import * as z from 'zod';

import type { RecordedRevision } from '../../../api/v1alpha1/revisions.ts';
import {
  approvalsOf,
  asRecorded,
  pinValue,
  RECIPE_LOST,
  type Track,
} from '../../../controllers/engine/index.ts';
import { fitsHeader, isSystemName, MOST_GROUPS } from '../../../internal/kube/users.ts';
import { ACTIONS, type Report } from '../../diff/findings.ts';
import type { KubeContext } from '../../shared/access/cluster.ts';
import { asResumed } from '../../shared/changes/actions.ts';
import { promotionOf } from '../../shared/changes/promotions.ts';
import { awake } from '../../shared/changes/revisions.ts';
import { trackRef } from '../protocol/requests.ts';
import { comparisonOf } from './comparison.ts';

const subject = z.union([
  /** `tree` takes in the inner tracks, where they can be rendered. */
  z.strictObject({ of: z.enum(['tree', 'newest', 'resumed']) }),
  z.strictObject({ of: z.enum(['pending', 'rollback']), pin: z.string().max(512) }),
  /** A revision of the track's own source. */
  z.strictObject({ of: z.literal('promotion'), to: z.string().max(512).optional() }),
]);
export type Subject = z.infer<typeof subject>;

const personName = z.string().refine((name) => fitsHeader(name) && !isSystemName(name));

export const previewRequest = z.strictObject({
  user: z.strictObject({ name: personName, groups: z.array(personName).max(MOST_GROUPS) }),
  track: trackRef.omit({ context: true }),
  subject,
});
export type PreviewRequest = z.infer<typeof previewRequest>;

/** A token with this audience is of no use at the API server. */
export const PREVIEW_AUDIENCE = 'gittrack-previews';
/** From a controller that does not sync the track. */
export const MISDIRECTED = 421;

const texts = z.array(z.string());
export const preview = z.object({
  summary: z.string(),
  changes: z.array(
    z.object({
      action: z.enum(ACTIONS),
      object: z.string(),
      track: z.string().optional(),
      file: z.string().optional(),
      notes: texts,
      lines: texts,
    }),
  ),
  errors: texts,
  notes: texts,
  revision: z.string().optional(),
  outlook: z
    .object({
      /** Why the changes would not begin now. */
      wait: z.string().optional(),
      /** Where a track that has rolled itself back remains. */
      staysAt: z.object({ revision: z.string(), recipe: z.string().optional() }).optional(),
    })
    .optional(),
});
/** It holds no value of a Secret. */
export type Preview = z.infer<typeof preview>;

export type Previewer = (track: Track, subject: Subject) => Promise<Preview>;

export const outlookOf = ({ choice, wait }: NonNullable<Report['outlook']>) => ({
  wait,
  staysAt: choice.state === 'rolled back' ? choice.rollback.to : undefined,
});

export const previewOf = (report: Report): Preview => ({
  ...comparisonOf(report),
  revision: report.revision,
  outlook: report.outlook && outlookOf(report.outlook),
});

export function recordOf(track: Track, { of, pin }: Extract<Subject, { pin: string }>): RecordedRevision {
  const { history = [], rollback } = track.status;
  const records = of === 'pending' ? [approvalsOf(track).change] : [...history, rollback?.to];
  const record = records.find((one) => one && pinValue(one) === pin);
  if (!record) throw new Error("the track's status does not record that revision");
  return record;
}

/** The track to compare. */
export async function asSubject(cluster: KubeContext, track: Track, subject: Subject): Promise<Track> {
  if (subject.of === 'promotion') return (await promotionOf(cluster, track, subject.to)).asked;
  if (!('pin' in subject)) return subject.of === 'resumed' ? asResumed(track) : track;
  const recorded = asRecorded(
    subject.of === 'pending' ? track : awake(track),
    recordOf(track, subject),
    subject.of,
  );
  if (!recorded) throw new Error(RECIPE_LOST);
  return recorded;
}
