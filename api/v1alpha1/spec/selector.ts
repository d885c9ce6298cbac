import * as z from 'zod';

const labelKey = z.string().meta({ minLength: 1, maxLength: 317 });
const labelValue = z.string().meta({ maxLength: 63 });

export const labelSelector = z.object({
  matchLabels: z
    .record(z.string(), labelValue)
    .meta({ maxProperties: 32 })
    .optional()
    .describe('Labels that must all be there, with these values.'),
  matchExpressions: z
    .array(
      z.object({
        key: labelKey.describe("The label's key."),
        operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']).describe('How the label is tested.'),
        values: z.array(labelValue).meta({ maxItems: 64 }).optional().describe('For `In` and `NotIn`.'),
      }),
    )
    .meta({ maxItems: 32 })
    .optional()
    .describe('Tests that must all hold.'),
});
