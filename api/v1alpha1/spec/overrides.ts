// The fields by which a track changes how some of its objects are treated.
import * as z from 'zod';

const target = z.object({
  group: z.string().meta({ maxLength: 253 }).optional().describe('The API group, such as `apps`.'),
  kind: z.string().meta({ maxLength: 63 }).optional().describe('The kind.'),
  name: z.string().meta({ maxLength: 253 }).optional().describe('The name. `*` stands for any text.'),
  namespace: z.string().meta({ maxLength: 63 }).optional().describe('The namespace.'),
});

const ignoreRule = z.object({
  target: target
    .optional()
    .describe('The objects that match all of its fields. The default is every object.'),
  paths: z
    .array(z.string().meta({ minLength: 2, maxLength: 512, pattern: '^/' }))
    .meta({ minItems: 1, maxItems: 64 })
    .describe('JSON pointers, such as `/spec/replicas`.'),
});
export const ignoreFields = z.array(ignoreRule).meta({ maxItems: 64 });

const expression = z.string().meta({ minLength: 1, maxLength: 4096 });

export const healthExpressions = z.object({
  inProgress: expression
    .optional()
    .describe('A CEL expression that holds while the resource is on its way. It is tried first.'),
  failed: expression.optional().describe('One that holds when it has failed. It is tried second.'),
  current: expression.describe('One that holds when it is healthy.'),
});

const healthCheck = z.object({
  apiVersion: z.string().meta({ minLength: 1, maxLength: 317 }).describe('Only its group counts.'),
  kind: z
    .string()
    .meta({ maxLength: 63 })
    .optional()
    .describe('The kind. The default is each kind of the group that has no rule of its own.'),
  ...healthExpressions.shape,
});
export const healthChecks = z.array(healthCheck).meta({ maxItems: 64 });
