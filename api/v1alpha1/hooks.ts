import * as z from 'zod';

export const HOOK_PHASES = ['PreSync', 'Sync', 'PostSync', 'SyncFail', 'PreDelete', 'PostDelete'] as const;
export type HookPhase = (typeof HOOK_PHASES)[number];

const phase = z.enum(HOOK_PHASES).describe('When the hook runs.');

const hookStatus = z.object({
  name: z.string().describe('The hook, as `Kind namespace/name`.'),
  phase,
  state: z
    .enum(['Pending', 'Running', 'Succeeded', 'Failed'])
    .describe('How far it is. The last two are final.'),
  message: z.string().optional().describe('Why it failed.'),
  retries: z.int().optional().describe('How often a sync request has retried it.'),
});
export type HookStatus = z.infer<typeof hookStatus>;

const run = z.object({
  id: z.string().describe('Identifies the run.'),
  hooks: z.array(hookStatus).describe('The hooks, in their order.'),
  finished: z.boolean().describe('Whether all has been done, and nothing has failed.'),
});
export type Run = z.infer<typeof run>;

export const hookRun = run.extend({
  event: z.enum(['Install', 'Upgrade', 'Rollback']).describe("Which of a chart's hooks it runs."),
  finishesInstall: z
    .boolean()
    .optional()
    .describe('Whether it also runs the post-install hooks that the run before did not reach.'),
  source: z
    .string()
    .describe('A digest of the files, options and inputs that the objects were rendered from.'),
  digest: z.string().describe("A digest of the objects and hooks, without a Secret's values."),
  objectsDigest: z.string().describe('The same for the objects alone.'),
});
export type HookRun = z.infer<typeof hookRun>;

export const deleteRun = run.extend({
  request: z.string().describe('The value of `faros.pusher.com/run-delete-hooks` that it answers.'),
});

/** In a child's spec. */
export const childHook = z.object({
  run: z.string().describe('The resource is made once for each value of this.'),
  phase,
  replace: z.boolean().optional().describe('Whether the resource of an earlier run is deleted first.'),
  generateName: z.string().optional().describe("What the resource's name was made from."),
  keep: z.boolean().optional().describe('Whether the resource stays when Git no longer declares the hook.'),
});
