import * as z from 'zod';

const variables = (pattern: string) =>
  z
    .array(
      z.object({
        name: z.string().meta({ minLength: 1, maxLength: 256, pattern }).describe('The name.'),
        value: z.string().meta({ maxLength: 65_536 }).describe('Text, or with `code` a Jsonnet expression.'),
        code: z.boolean().optional().describe('If true, the value is evaluated.'),
      }),
    )
    .meta({ maxItems: 256 })
    .optional();

export const jsonnet = z.object({
  extVars: variables('^[^=-][^=]*$').describe('External variables, for `std.extVar`.'),
  tlas: variables('^[A-Za-z_][A-Za-z0-9_]*$').describe(
    'Top-level arguments, for each file that is a function.',
  ),
  libs: z
    .array(z.string().meta({ minLength: 1, maxLength: 2048 }))
    .meta({ maxItems: 64 })
    .optional()
    .describe("Library folders, from the repository's root. The last is searched first."),
});
