import * as z from 'zod';
import { COMMIT_STATUS_TYPES } from '../receivers.ts';
import { anyMapping, globs, objectName, secretNamespace } from './common.ts';
import { labelSelector } from './selector.ts';

const pullRequests = z.object({
  type: z.enum(COMMIT_STATUS_TYPES).describe('The Git host.'),
  repository: z
    .string()
    .meta({ minLength: 1, maxLength: 2048 })
    .optional()
    .describe("The Git URL of the requests' repository. The default is the track's."),
  secretName: objectName
    .optional()
    .describe("The name of the Secret with `token`, and the server's `url` if that is not the repository's."),
  secretNamespace,
  labels: z
    .array(z.string().meta({ minLength: 1, maxLength: 256 }))
    .meta({ minItems: 1, maxItems: 16 })
    .optional()
    .describe('A request must have all of these. Bitbucket has no labels.'),
  branches: globs.optional().describe("If set, one of these globs must match the request's branch."),
  forks: z.boolean().optional().describe('If true, requests from forks count too. It needs labels.'),
});

export const generate = z.object({
  directories: globs.optional().describe('Globs of folders. Each match gets a track.'),
  files: globs.optional().describe('Globs of parameter files. Each match gets a track.'),
  branches: globs.optional().describe('Globs of branch names. Each match gets a track.'),
  pullRequests: pullRequests.optional().describe('Open pull requests. Each match gets a track.'),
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
