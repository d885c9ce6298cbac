import * as z from 'zod';
import { anyMapping, globs, secretNamespace } from './common.ts';
import { labelSelector } from './selector.ts';

export const generate = z.object({
  directories: globs.optional().describe('Globs of folders. Each match gets a track.'),
  files: globs.optional().describe('Globs of parameter files. Each match gets a track.'),
  branches: globs.optional().describe('Globs of branch names. Each match gets a track.'),
  list: z
    .array(anyMapping)
    .meta({ maxItems: 1000 })
    .optional()
    .describe('Parameters. Each entry gets a track.'),
  clusters: z
    .object({
      selector: labelSelector.optional().describe("Which clusters, by their Secrets' labels. Unset, all."),
      secretNamespace,
    })
    .optional()
    .describe('Registered clusters. Each that the track may use gets a track.'),
  template: anyMapping.describe('The track to make, with parameters written as `${name}`.'),
});
