import * as z from 'zod';
import { condition } from './conditions.ts';
import { childHook } from './hooks.ts';
import { healthExpressions } from './spec/overrides.ts';

export const childSpec = z.object({
  name: z.string().describe("The resource's name."),
  kind: z.string().describe("The resource's kind."),
  data: z
    .string()
    .meta({ format: 'byte' })
    .describe(
      "The manifest, as JSON or YAML in base64. A large one is gzipped first. A track leaves out a Secret's values.",
    ),
  valuesRevision: z
    .string()
    .optional()
    .describe(
      "For a Secret whose values are left out, the commit and the track's generation at which they last changed.",
    ),
  serviceAccount: z
    .string()
    .optional()
    .describe('The account to impersonate, as `namespace/name`. It has an effect only if a track wrote it.'),
  ignoreFields: z
    .array(z.string())
    .optional()
    .describe("The JSON pointers that its track's spec.ignoreFields has for it."),
  hook: childHook.optional().describe('Set for a hook, whose resource is made once and then left alone.'),
});
export type ChildSpec = z.infer<typeof childSpec>;

const applied = z.object({
  digest: z.string().describe('A digest of the data and valuesRevision that were applied.'),
  account: z.string().optional().describe('The account that was impersonated.'),
  uid: z.string().describe("The resource's UID."),
  fingerprint: z
    .string()
    .describe("A digest of the fields that the controller owns, without a Secret's values."),
  protected: z.boolean().optional().describe('Whether the resource is protected from deletion.'),
  adopted: z
    .boolean()
    .optional()
    .describe('Whether the resource is older than the child. No rollback deletes it.'),
});
export type Applied = z.infer<typeof applied>;

const drift = z.object({
  time: z.string().meta({ format: 'date-time' }).describe('When the change was noticed.'),
  fields: z
    .array(z.string())
    .describe('The first 10 changed fields, as JSON pointers. It is empty if the resource was deleted.'),
  manager: z.string().optional().describe('The field manager that made the last change, where it is known.'),
  managers: z
    .array(z.string())
    .optional()
    .describe(
      "Set where the fields have different writers: the manager of each, or '' where that is unknown.",
    ),
  reverted: z.boolean().describe('Whether the change was undone.'),
});
export type Drift = z.infer<typeof drift>;

const dataObject = z.object({
  name: z.string().describe('The object, as `Kind namespace/name`.'),
  uid: z.string().describe("The object's UID."),
});

export type DataObject = z.infer<typeof dataObject>;

const health = z.object({
  state: z
    .enum(['Healthy', 'Progressing', 'Failed'])
    .describe('Whether the resource works, is on its way, or has failed.'),
  message: z.string().describe('What is not ready yet, or has failed.'),
  reason: z
    .enum(['PodsFailing', 'HealthTimeout'])
    .optional()
    .describe('Why a resource that is still Progressing counts as failing.'),
  cause: z.string().optional().describe("The part of the message that a workload's pods have told."),
});
export type ChildHealth = z.infer<typeof health>;

export const childStatus = z.object({
  observedGeneration: z.int().optional().describe('The generation of the spec that this status is about.'),
  conditions: z
    .array(condition)
    .optional()
    .describe(
      'The condition ObjectInSync, which is Unknown while the child waits, and False after a failure.',
    ),
  applied: applied
    .optional()
    .describe('What the controller last verified. It sends no request for as long as this still matches.'),
  health: health
    .optional()
    .describe(
      "The resource's health. Unless the track has spec.wait, waves or PostSync hooks, it is set only while that is failing, for a hook, or for a Job that has ended.",
    ),
  healthCheck: healthExpressions
    .partial()
    .extend({
      invalid: z.string().optional().describe('In place of the expressions, why they cannot be used.'),
    })
    .optional()
    .describe(
      "The rule that the controller's --health-checks has for the resource's kind. The command line and the dashboard read it here.",
    ),
  data: z
    .object({
      takesAlong: z
        .array(dataObject)
        .optional()
        .describe('The first 500 of the claims, volumes, Namespaces and CRDs that would be deleted with it.'),
    })
    .optional()
    .describe('Set while the resource holds data.'),
  hasOldPods: z
    .boolean()
    .optional()
    .describe('Set while pods may still use a ConfigMap or Secret that only an earlier manifest named.'),
  lastDrift: drift.optional().describe('The last change that someone else made to the resource.'),
});
export type ChildStatus = z.infer<typeof childStatus>;
