// The field that sends a track to another cluster, and what the hub's status says of that cluster.
import * as z from 'zod';

import { objectName, secretNamespace } from './common.ts';

export const cluster = z.object({
  secretName: objectName.describe(
    "The name of a Secret with `kubeconfig` and the label `faros.pusher.com/cluster`, or of Cluster API's kubeconfig Secret.",
  ),
  secretNamespace,
  copySecrets: z
    .boolean()
    .optional()
    .describe('If true, the Secrets that the track names are sent there from this cluster.'),
});

const time = z.string().meta({ format: 'date-time' });
const id = z.string().describe('The UID of its Namespace kube-system.');

export const clusterStatus = z.object({
  name: z.string().describe("The name of the cluster's Secret."),
  id: id.optional(),
  server: z.string().optional().describe("Its API server's origin, as the hub reaches it."),
  mirroredAt: time.optional().describe('When the rest of this status was last copied from there.'),
  staleSince: time
    .optional()
    .describe(
      'Set while the track there cannot be seen: the last time at which this status was known to hold.',
    ),
  isDeleting: z
    .boolean()
    .optional()
    .describe('Set once a delete is known to be meant for the track there too.'),
});
export type ClusterStatus = z.infer<typeof clusterStatus>;

export const leftBehind = z.object({
  name: z
    .string()
    .optional()
    .describe("The name that the cluster's Secret had. It is unset for this cluster."),
  id: id.optional(),
  generation: z
    .int()
    .describe('The generation of the spec at the time. The status has a note until the next.'),
});
export type LeftBehind = z.infer<typeof leftBehind>;

/** How far a dependency on the same reference has come. */
const progress = z.object({
  key: z.string(),
  revision: z.string().optional(),
  committedAt: z.string().optional(),
  earlier: z.array(z.string()),
  expectsMore: z.boolean(),
});
export type DependencyProgress = z.infer<typeof progress>;

/** What a hub tells a track of its dependencies. Only the target knows which revision it wants. */
export const toldDependencies = z.object({
  cycle: z.string().optional(),
  blocker: z
    .object({
      key: z.string(),
      state: z.string(),
      cause: z.object({ text: z.string() }),
      isAbsent: z.boolean().optional(),
    })
    .optional(),
  inStep: z.array(progress),
});
export type ToldDependencies = z.infer<typeof toldDependencies>;
