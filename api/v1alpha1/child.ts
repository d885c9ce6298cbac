import * as z from 'zod';
import { condition } from './conditions.ts';

export const childSpec = z.object({
  name: z.string().describe("The resource's name."),
  kind: z.string().describe("The resource's kind."),
  data: z
    .string()
    .meta({ format: 'byte' })
    .describe(
      "The manifest: base64 of JSON or YAML, gzipped first when large. A track leaves out a Secret's values.",
    ),
  valuesRevision: z
    .string()
    .optional()
    .describe(
      "Set when a Secret's values are left out: the commit and track generation at which they last changed.",
    ),
  serviceAccount: z
    .string()
    .optional()
    .describe('`namespace/name` of the account to impersonate. It counts only when a track wrote it.'),
});
export type ChildSpec = z.infer<typeof childSpec>;

const applied = z.object({
  digest: z.string().describe('A digest of the data and valuesRevision that were applied.'),
  account: z.string().optional().describe('The account that was impersonated.'),
  uid: z.string().describe("The resource's UID."),
  fingerprint: z
    .string()
    .describe("A digest of the fields that the controller owns, without a Secret's values."),
  protected: z.boolean().optional().describe('Whether pruning is disabled for the resource.'),
});
export type Applied = z.infer<typeof applied>;

const drift = z.object({
  time: z.string().meta({ format: 'date-time' }).describe('When it was noticed.'),
  fields: z
    .array(z.string())
    .describe('The first 10 changed fields, as JSON pointers. Empty for a deletion.'),
  manager: z.string().optional().describe('The field manager that made the change, where it is known.'),
  reverted: z.boolean().describe('Whether it was undone.'),
});
export type Drift = z.infer<typeof drift>;

export const childStatus = z.object({
  observedGeneration: z.int().optional().describe('The generation of the spec that this status is about.'),
  conditions: z
    .array(condition)
    .optional()
    .describe('ObjectInSync: Unknown while waiting, False on a failure.'),
  applied: applied.optional().describe('What was last verified. While it still holds, no request is sent.'),
  health: z
    .object({
      state: z
        .enum(['Healthy', 'Progressing', 'Failed'])
        .describe('Whether it works, is on its way, or has failed.'),
      message: z.string().describe('What is lagging or has failed.'),
    })
    .optional()
    .describe("The resource's health, when its track waits for it. Otherwise a failure, or how a Job ended."),
  lastDrift: drift.optional().describe('The last change that someone else made to the resource.'),
});
export type ChildStatus = z.infer<typeof childStatus>;
