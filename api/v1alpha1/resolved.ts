// What a track's status records so that it can tell when a source goes back.
import * as z from 'zod';

const resolvedReference = z.object({
  kind: z.enum(['Git', 'Chart', 'Artifact']).describe('What the source is.'),
  name: z.string().describe('Its URL.'),
  reference: z.string().describe("The branch, tag or range. A chart's name comes before its range."),
  revision: z.string().describe('The commit, or the version and digest.'),
  version: z.string().optional().describe('The version that a range resolved to.'),
  time: z.string().meta({ format: 'date-time' }).optional().describe('When the commit or artifact was made.'),
});
export type ResolvedReference = z.infer<typeof resolvedReference>;

export const resolved = z.object({
  spec: z.string().describe('A digest of the fields of the spec that decide the objects.'),
  references: z.array(resolvedReference).describe("The track's own reference, and those of its inputs."),
});
export type Resolved = z.infer<typeof resolved>;

export const wentBack = z.object({
  reason: z.string().describe('What went back, and from where to where.'),
  at: z.string().optional().describe('Stands for the revision that it went back to, until the next comes.'),
  holdsPrune: z.boolean().optional().describe('Whether deletions are left, which wait for approval.'),
});
export type WentBack = z.infer<typeof wentBack>;
