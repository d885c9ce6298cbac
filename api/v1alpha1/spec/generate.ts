import * as z from 'zod';
import { anyMapping, globs } from './common.ts';

export const generate = z.object({
  directories: globs.optional().describe('Globs of folders. Each match gets a track.'),
  files: globs.optional().describe('Globs of parameter files. Each match gets a track.'),
  branches: globs.optional().describe('Globs of branch names. Each match gets a track.'),
  list: z
    .array(anyMapping)
    .meta({ maxItems: 1000 })
    .optional()
    .describe('Parameters. Each entry gets a track.'),
  template: anyMapping.describe('The track to make, with parameters written as `${name}`.'),
});
