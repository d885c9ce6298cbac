// The fields that bring variables and keys from the cluster.
import * as z from 'zod';
import { dataReference, objectName, secretNamespace } from './common.ts';

export const substitute = z.object({
  values: z
    .record(z.string(), z.string())
    .meta({ maxProperties: 1000 })
    .optional()
    .describe('Variables by name. They override those of `from`.'),
  from: z
    .array(
      dataReference.extend({
        removeNewlines: z
          .boolean()
          .optional()
          .describe('If true, each value loses its newlines, as in Flux.'),
      }),
    )
    .meta({ maxItems: 64 })
    .optional()
    .describe('ConfigMaps and Secrets whose keys are variables. A later one overrides an earlier one.'),
});

export const decryption = z.object({
  secretName: objectName
    .optional()
    .describe('The name of the Secret with the keys. It is required unless cloudIdentity is set.'),
  secretNamespace,
});
