// The field that makes a track take what other tracks have proved.
import * as z from 'zod';

import { duration, namespaceName, objectName, rules } from './common.ts';
import { labelSelector } from './selector.ts';

/** Each takes one of the admission policy's questions. */
export const MOST_UPSTREAMS = 10;

const upstream = z.object({
  name: objectName.describe("The track's name."),
  namespace: namespaceName
    .optional()
    .describe("The track's namespace. The default is this track's. With none, it is a ClusterGitTrack."),
  kind: z
    .enum(['GitTrack', 'ClusterGitTrack'])
    .optional()
    .describe("The track's kind. A GitTrack needs it to name a ClusterGitTrack."),
});

export const follow = z
  .object({
    tracks: z
      .array(upstream)
      .meta({ minItems: 1, maxItems: MOST_UPSTREAMS })
      .optional()
      .describe('The upstreams, by name.'),
    selector: labelSelector
      .optional()
      .describe("The upstreams, by label, among the tracks of this one's kind and namespace."),
    soak: duration
      .optional()
      .describe('How long each must have been healthy. By default, a moment is enough.'),
    maxConcurrent: z
      .int()
      .meta({ minimum: 1, maximum: 1000 })
      .optional()
      .describe(
        'How many tracks of this kind and namespace that have the same `follow` may change at once. One that fails stops the others.',
      ),
  })
  .meta(rules(['has(self.tracks) != has(self.selector)', 'set either tracks or selector']));
