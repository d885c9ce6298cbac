// What a track's status records of its revisions: which were applied, which waits, and which was taken back.
import * as z from 'zod';

const revision = z.string().describe("The commit's SHA, or `version@digest`.");
const subject = z.string().describe("The first line of the commit's message.");
const author = z.string().describe("The commit's author.");
const time = z.string().meta({ format: 'date-time' });
const fingerprint = z
  .string()
  .describe("Stands for the objects that it declares. It tells nothing of a Secret's values.");

const recorded = z.object({
  revision,
  recipe: z
    .string()
    .optional()
    .describe('The key in `status.recipes` of the spec and remote inputs that it was rendered with.'),
});
/** Enough to render a revision again as it was. */
export type RecordedRevision = z.infer<typeof recorded>;

export const historyEntry = recorded.extend({
  subject,
  author,
  appliedAt: time.describe('When the track applied it.'),
  outcome: z
    .enum(['Progressing', 'Healthy', 'Failed', 'RolledBack', 'Superseded', 'Applied'])
    .optional()
    .describe(
      'How it ended. `Superseded` means that the next came before it had, and `Applied` that a release before 0.3.0 did not check its health.',
    ),
  isSynced: z.boolean().optional().describe('Set where all was applied, and only its health is wanting.'),
  wasFailing: z
    .boolean()
    .optional()
    .describe('Set where health was failing before it came, and has not recovered.'),
  message: z.string().optional().describe('Why it failed.'),
  note: z
    .string()
    .optional()
    .describe('How it came to be applied, if by an approval, an override or a rollback, and who did that.'),
  pruneApprovedBy: z.string().optional().describe('Who last approved a held prune while it was the newest.'),
  chart: z.string().optional().describe('The version of helm.chart.'),
  images: z.string().optional().describe('The tags of spec.images.'),
  fingerprint: fingerprint.optional(),
});
export type HistoryEntry = z.infer<typeof historyEntry>;

export const failedRender = z.object({
  revision,
  subject,
  author,
  failedAt: time.describe('When the track first tried it.'),
  message: z.string().describe('Its errors.'),
  after: z.string().optional().describe('The newest revision of the history at that time.'),
  fingerprint,
});
export type FailedRender = z.infer<typeof failedRender>;

export const latestChange = z.object({
  revision,
  subject,
  author,
  fingerprint,
  state: z
    .enum(['Pending', 'Progressing', 'Healthy', 'Failed'])
    .describe('How far it is. `Pending` waits for an approval, a window, a dependency or the end of a pin.'),
});
export type LatestChange = z.infer<typeof latestChange>;

export const pendingSync = recorded.extend({
  id: z.string().describe('To approve it, set the annotation `faros.pusher.com/approve-sync` to this value.'),
  subject,
  author,
  waitsFor: z.enum(['Approval', 'Window', 'Validation']).describe('What holds it now.'),
  summary: z.string().describe('How many objects it creates, changes and deletes.'),
  changes: z
    .array(z.string())
    .describe('The first 50 of its changes, the deletions and the replacements of generated values first.'),
  deletions: z.int().optional().describe('How many objects it deletes.'),
  opensAt: time.optional().describe('When the next window opens.'),
});
export type PendingSync = z.infer<typeof pendingSync>;

export const acceptedSync = recorded.extend({
  id: z.string().describe('The id that it had, or would have had, in pendingSync.'),
  fingerprint,
  note: z.string().optional().describe('How it passed, if by an approval or an override.'),
  isForced: z.boolean().optional().describe('Whether a forced sync has let it begin outside the windows.'),
  isRollback: z.boolean().optional().describe('Whether a rollback or a pin has put it in force.'),
});
export type AcceptedSync = z.infer<typeof acceptedSync>;

export const rollbackStatus = z.object({
  id: z
    .string()
    .describe(
      'To try the failed revision again, set the annotation `faros.pusher.com/end-rollback` to this value.',
    ),
  failed: z
    .object({
      revision,
      fingerprint,
      lastSeen: recorded.describe('The newest revision that declares the same.'),
    })
    .describe('The revision that failed.'),
  reason: z.string().describe('How it failed.'),
  to: recorded.describe('The last healthy revision.'),
});
export type RollbackStatus = z.infer<typeof rollbackStatus>;
