import * as z from 'zod';
import { anyMapping, dataReference, objectName, secretNamespace } from './common.ts';

const chart = z.object({
  repository: z
    .string()
    .meta({ minLength: 1, maxLength: 2048 })
    .describe('The chart repository: `https://host/path`, or `oci://host/path` for a registry.'),
  name: z.string().meta({ minLength: 1, maxLength: 253 }).describe("The chart's name."),
  version: z
    .string()
    .meta({ maxLength: 256 })
    .optional()
    .describe(
      'A version, or a range such as `6.x`. `6.1.0@sha256:…` takes only the archive with that digest. The default is the newest release.',
    ),
  secretName: objectName.optional().describe('The name of the Secret with the login, or with `ca.crt`.'),
  secretNamespace,
});

const valuesReference = dataReference.extend({
  key: z
    .string()
    .meta({ minLength: 1, maxLength: 253 })
    .optional()
    .describe('The key that holds the values. The default is `values.yaml`.'),
  targetPath: z
    .string()
    .meta({ minLength: 1, maxLength: 250 })
    .optional()
    .describe('If set, the key holds one value, which goes to this path, such as `db.password`.'),
  parseAs: z
    .enum(['Set', 'Text'])
    .optional()
    .describe(
      "How the value for targetPath is read. `Set`: as by helm's --set, like Flux. `Text`: as it is, always a string.",
    ),
});

const parameter = z.object({
  name: z
    .string()
    .meta({ minLength: 1, maxLength: 250 })
    .describe('A path, such as `image.tag` or `hosts[0]`.'),
  value: z
    .string()
    .meta({ maxLength: 4096 })
    .describe("Read as by helm's --set, but a comma outside a list needs no backslash."),
});

export const helm = z.object({
  chart: chart
    .optional()
    .describe('A chart from a repository. Without it, the chart is the folder at subPath.'),
  releaseName: z
    .string()
    .meta({ maxLength: 53, pattern: '^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$' })
    .optional()
    .describe("The release's name. The default is the track's name."),
  valuesFiles: z
    .array(z.string())
    .optional()
    .describe('Values files, relative to subPath. A later one overrides an earlier one.'),
  valuesFrom: z
    .array(valuesReference)
    .meta({ maxItems: 64 })
    .optional()
    .describe('ConfigMaps and Secrets with values. Each overrides the files, and the entries before it.'),
  values: anyMapping.optional().describe('Values that override the files and valuesFrom.'),
  parameters: z
    .array(parameter)
    .meta({ maxItems: 256 })
    .optional()
    .describe("Single values that override all others, as with helm's --set."),
});
