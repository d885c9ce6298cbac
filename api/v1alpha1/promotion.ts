// What an upstream records of its health, and what a follower records of what it has taken and waits for.
import * as z from 'zod';

const time = z.string().meta({ format: 'date-time' });

const promotedInput = z.object({
  kind: z.string().describe('What the input is, as in `status.inputs`.'),
  name: z.string().describe('Its URL.'),
  reference: z.string().optional().describe('The branch, tag or range by which the upstream names it.'),
  revision: z.string().describe('The commit, or the version and digest.'),
});
export type PromotedInput = z.infer<typeof promotedInput>;

const promotable = z.object({
  revision: z.string().describe("The commit's SHA, or `version@digest`."),
  tag: z.string().optional().describe('The tag that a `semver:` reference resolved to.'),
  subject: z.string().optional().describe("The first line of the commit's message."),
  committedAt: time.optional().describe('When the commit was made.'),
  inputs: z.array(promotedInput).optional().describe('The charts, images and other remote inputs.'),
  takenAt: time.describe('When the upstream took it, or a person promoted it.'),
});
/** A commit with what its remote inputs resolved to. */
export type Promotable = z.infer<typeof promotable>;

const evidenceEntry = promotable.extend({
  state: z
    .enum(['Progressing', 'Healthy', 'Replaced', 'Ended', 'Failed', 'RolledBack'])
    .describe(
      '`Replaced` goes on soaking while its successors are healthy. `Ended` keeps the time that it has.',
    ),
  objects: z.string().optional().describe('A digest of its objects, and those of inner tracks.'),
  healthySince: time.optional().describe('Since when it was healthy.'),
  healthyUntil: time.optional().describe('When that was last confirmed, as at the end of a soak.'),
  degradedAfterMs: z
    .number()
    .optional()
    .describe('Set if it failed while it soaked. No follower with a longer soak takes it.'),
});
export type EvidenceEntry = z.infer<typeof evidenceEntry>;

export const evidence = z.object({
  source: z.string().describe('A digest of the repository and reference that these are from.'),
  revisions: z.array(evidenceEntry).describe('Up to 40, newest first.'),
});
export type Evidence = z.infer<typeof evidence>;

export const promotion = promotable.extend({
  source: z.string().describe('A digest of the repository that it is from.'),
  basis: z.string().optional().describe('The evidence, or who went past it. Unset for what the track had.'),
});
export type Promotion = z.infer<typeof promotion>;

const awaitedPromotion = z.object({
  waitsFor: z
    .enum(['Upstream', 'Health', 'Soak', 'Turn', 'Fix', 'Spec'])
    .describe(
      '`Upstream` is one that gives no evidence now, `Turn` is for maxConcurrent, and `Fix` follows a failure.',
    ),
  message: z.string().describe('The same for people.'),
  track: z
    .string()
    .optional()
    .describe('The `namespace/name` of the track that it waits for, or the name alone.'),
  until: time.optional().describe('When the soak ends, if all stays healthy.'),
  next: promotable.optional().describe('What comes next, if anything is in sight.'),
});
export type AwaitedPromotion = z.infer<typeof awaitedPromotion>;

export const followStatus = z.object({
  current: promotion
    .optional()
    .describe('The last promotion that has begun. With no evidence, the track stays at it.'),
  state: z.enum(['Progressing', 'Healthy', 'Failed']).optional().describe('How that has fared here.'),
  offered: promotion.optional().describe('What it may have, and has not begun, as behind a gate or a pin.'),
  waiting: awaitedPromotion.optional().describe('Why the track takes nothing newer yet.'),
});
export type FollowStatus = z.infer<typeof followStatus>;

/** What a follower may have. With no offer, it stays where it is. */
export const followDecision = z.object({
  offer: promotion.optional(),
  waiting: awaitedPromotion.optional(),
  /** From a hub: stands for what the track had in the status that the hub went by. */
  from: z.string().optional(),
});
export type FollowDecision = z.infer<typeof followDecision>;
