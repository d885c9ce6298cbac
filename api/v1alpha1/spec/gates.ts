// The fields that decide whether and when a change is applied, and whether it stays.
import * as z from 'zod';
import { duration } from './common.ts';

export const validation = z.enum(['None', 'All']);
export const approval = z.enum(['Automatic', 'Manual']);
export const rollback = z.enum(['Never', 'OnFailure']);

const window = z.object({
  kind: z.enum(['Allow', 'Deny']).describe('Whether changes may begin in it, or may not. `Deny` wins.'),
  schedule: z
    .string()
    .meta({ minLength: 1, maxLength: 256 })
    .describe('When it begins, in the five fields of cron, such as `0 9 * * 1-5`.'),
  duration: duration.describe('How long it lasts.'),
  timeZone: z
    .string()
    .meta({ minLength: 1, maxLength: 64 })
    .optional()
    .describe('A name such as `Europe/Berlin`. The default is UTC.'),
});
export type Window = z.infer<typeof window>;

export const windows = z.array(window).meta({ maxItems: 32 });
