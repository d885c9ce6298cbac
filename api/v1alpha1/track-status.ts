import { condition } from './conditions.ts';
import { deleteRun, hookRun } from './hooks.ts';
import { evidence, followStatus } from './promotion.ts';
import { resolved, wentBack } from './resolved.ts';
import {
  acceptedSync,
  failedRender,
  historyEntry,
  latestChange,
  pendingSync,
  rollbackStatus,
} from './revisions.ts';
import { clusterStatus, leftBehind } from './spec/cluster.ts';
import { failedImage, imageStatus } from './spec/images.ts';
import * as z from 'zod';

const pendingPrune = z.object({
  id: z
    .string()
    .describe('To approve the deletion, set the annotation `faros.pusher.com/approve-prune` to this value.'),
  count: z
    .int()
    .describe('How many objects would be deleted, including those of tracks that would be deleted.'),
  total: z.int().describe('How many objects the track had when the deletion began to wait.'),
  reason: z.string().describe('Why the deletion waits.'),
  objects: z
    .array(z.string())
    .describe(
      'The objects that would be deleted: up to 1,000 that hold data, and then others up to 50 in all.',
    ),
});
export type PendingPrune = z.infer<typeof pendingPrune>;

const input = z.object({
  kind: z
    .enum(['Git', 'Chart', 'File', 'Branches', 'PullRequests', 'Image', 'Clusters', 'ConfigMap', 'Secret'])
    .describe('What the input is.'),
  name: z.string().describe('Its URL, the `namespace/name` of an object, or the namespace of the clusters.'),
  reference: z.string().optional().describe("The branch, tag or commit, or the chart's name and range."),
  revision: z
    .string()
    .describe(
      "The commit, the version and digest, the object's resourceVersion, or a digest of the clusters.",
    ),
});

export type TrackInput = z.infer<typeof input>;

const chart = z.object({
  name: z.string().describe("The chart's name."),
  version: z.string().describe('The version that the range resolved to.'),
  digest: z.string().describe("The digest of the chart's archive."),
});

export const release = z.object({
  name: z.string().describe("The release's name."),
  number: z
    .int()
    .describe('It grows by one when a chart or its values change. Generated passwords stay even then.'),
  digest: z.string().describe("A digest of the charts and their values, without a Secret's."),
  secretVersions: z
    .string()
    .optional()
    .describe('A digest of the resourceVersions of the Secrets in helm.valuesFrom.'),
  isUpgrade: z.boolean().describe("The charts' `.Release.IsUpgrade`."),
  revision: z
    .object({
      number: z.int().describe("The charts' `.Release.Revision`."),
      highest: z.int().describe('The highest so far, which is another after a rollback.'),
      source: z.string().describe('A digest of the files, options and inputs that have this number.'),
    })
    .optional()
    .describe('Set for charts that read their revision.'),
  isLive: z
    .boolean()
    .optional()
    .describe(
      'Whether the release renews no generated value: it took over what existed, or changed no object.',
    ),
});
export type ReleaseStatus = z.infer<typeof release>;

const unresolvedFailure = z.object({
  stage: z
    .enum(['Spec', 'Fetch', 'Render', 'Apply', 'Hooks', 'Health', 'Prune', 'Rollback', 'Cluster'])
    .describe('What failed.'),
  id: z.string().describe('Tells it from other failures of that stage.'),
});
export type UnresolvedFailure = z.infer<typeof unresolvedFailure>;

const syncPhase = z.object({
  name: z.string().describe('Such as `Fetch`, `PreSync hooks`, `Wave 1` or `Prune`.'),
  state: z
    .enum(['Done', 'Running', 'Waiting', 'Blocked', 'Failed', 'Not begun'])
    .describe('How it stands. `Waiting` is for a gate or an approval, and `Blocked` for a dependency.'),
  detail: z.string().optional().describe('What it waits for, or why it has failed.'),
});
export type SyncPhase = z.infer<typeof syncPhase>;

export const trackStatus = z.object({
  observedGeneration: z.int().optional().describe('The generation of the spec that this status is about.'),
  revision: z
    .string()
    .optional()
    .describe(
      'The full SHA of the commit last applied. Among more than 100 tracks, one that changes nothing may show late. Of a chart or an OCI artifact, it is `version@digest`.',
    ),
  tag: z.string().optional().describe('The tag that a `semver:` reference resolved to.'),
  chart: chart.optional().describe('The chart from helm.chart that was last applied.'),
  inputs: z.array(input).optional().describe('All else that the objects last applied were rendered from.'),
  paths: z
    .array(z.string())
    .optional()
    .describe(
      'The files and folders that they were rendered from. After a restart, a change to these goes first.',
    ),
  resolved: resolved.optional().describe('Where each branch, tag and range led at the last sync that began.'),
  images: z.array(imageStatus).optional().describe('What the track has chosen for each of spec.images.'),
  failedImages: z
    .array(failedImage)
    .optional()
    .describe('The last 50 images that a rollback has taken back. They are not tried again.'),
  wentBack: wentBack.optional().describe('Set after a branch or tag has returned to an ancestor.'),
  release: release.optional().describe('What keeps the values that charts generate stable.'),
  hookRun: hookRun.optional().describe('The latest run of the hooks.'),
  deleteHooks: z
    .int()
    .optional()
    .describe('How many delete hooks there are. Only `gittrack delete --cascade` runs them.'),
  deleteRun: deleteRun.optional().describe('The run of the delete hooks.'),
  deleteData: z
    .object({
      request: z.string().describe('The value of `faros.pusher.com/delete-data` that it answers.'),
      failure: z.string().optional().describe('Why the data would not be deleted with the track.'),
    })
    .optional()
    .describe('The answer to `gittrack delete --cascade`, for a track that has data.'),
  followsHealth: z
    .boolean()
    .optional()
    .describe('Whether waves or PostSync hooks need the health of the resources.'),
  conditions: z
    .array(condition)
    .optional()
    .describe('Ready, Reconciling, Stalled, Healthy, and one condition for each step of a sync.'),
  details: z
    .array(z.string())
    .optional()
    .describe("The parts of Ready's message, with the cause first. Of a Ready track, only its notes."),
  phases: z.array(syncPhase).optional().describe('Where the sync stands, in the order of its plan.'),
  objectsDiscovered: z.int().optional().describe('How many objects the folder declares.'),
  objectsApplied: z.int().optional().describe('How many of the declared objects have a child of this track.'),
  objectsIgnored: z
    .int()
    .optional()
    .describe(
      'How many of the declared objects have no child of this track, plus the files that did not parse.',
    ),
  objectsInSync: z
    .int()
    .optional()
    .describe('How many of the declared objects are live as the revision declares them.'),
  ignoredFiles: z
    .record(z.string(), z.string())
    .optional()
    .describe(
      'The first 50 files and objects that are not applied, each with the reason. The key is the path of a file, or the `namespace/child-name` of an object.',
    ),
  pendingPrune: pendingPrune
    .optional()
    .describe('A deletion that waits for approval, or for the rest of its commit to work.'),
  approvedPrune: z
    .string()
    .optional()
    .describe(
      'Identifies an approved deletion that is under way, so that the controller can finish it after a restart.',
    ),
  clusterInputs: z
    .object({
      versions: z
        .record(z.string(), z.string())
        .describe('A version for each ConfigMap, Secret, download, look-up and API. It tells no value.'),
      dropped: z
        .string()
        .optional()
        .describe('A digest of the objects that the track no longer declared at the time.'),
    })
    .optional()
    .describe(
      'What the objects depend on besides Git and the spec. A deletion that follows from a change here needs an approval.',
    ),
  sizeBeforeDoubt: z
    .int()
    .optional()
    .describe(
      'How many objects the track had when a failure, such as a broken file, began to block a deletion. This number later decides whether the deletion counts as large.',
    ),
  lastHandledReconcileAt: z
    .string()
    .optional()
    .describe(
      'The value of `faros.pusher.com/reconcile-requested-at` that the controller has last acted on.',
    ),
  unresolvedFailures: z
    .array(unresolvedFailure)
    .optional()
    .describe(
      'The last failure of each stage since the track was Ready. With this, each is notified once, and so is the recovery.',
    ),
  history: z
    .array(historyEntry)
    .optional()
    .describe(
      'Up to 10 revisions, newest first. Those that changed nothing for the track are the first to go.',
    ),
  failedRenders: z
    .array(failedRender)
    .optional()
    .describe(
      'The last 3 changes of which nothing was applied, because they do not render. `gittrack status` shows them in the history.',
    ),
  lastHealthyRevision: z
    .string()
    .optional()
    .describe('The newest revision that was applied in full, and then was healthy.'),
  latestChange: latestChange
    .optional()
    .describe("The newest commit that changed the track's objects, applied or not."),
  evidence: evidence
    .optional()
    .describe('Which revisions were healthy, and when. Set while some track follows this one.'),
  follow: followStatus.optional().describe('Set with spec.follow.'),
  pendingSync: pendingSync.optional().describe('A change that waits for approval, a window or validation.'),
  acceptedSync: acceptedSync
    .optional()
    .describe('The last change that passed these. It stays in force while the next waits.'),
  rollback: rollbackStatus.optional().describe('Set while the track stays away from a revision that failed.'),
  pinnedTo: z
    .string()
    .optional()
    .describe('The value of `faros.pusher.com/pin` that the controller has acted on.'),
  awaitedObject: z
    .object({
      track: z.string().describe('The `namespace/name` of the track that declares it, or the name alone.'),
      object: z.string().describe('Its kind and name.'),
    })
    .optional()
    .describe(
      'A spec, ConfigMap or Secret that another track must apply before this one applies the same commit.',
    ),
  pendingInputs: z
    .array(z.string())
    .optional()
    .describe(
      'The specs, ConfigMaps and Secrets of tracks on other references that this track is about to change, up to 1,000. Those tracks wait for them.',
    ),
  cluster: clusterStatus
    .optional()
    .describe('Set with spec.cluster. The rest is then a copy of the status there.'),
  leftBehind: z
    .array(leftBehind)
    .optional()
    .describe(
      'The last 5 clusters that the track has moved away from. Its resources there were not deleted.',
    ),
  renamedFrom: z
    .string()
    .optional()
    .describe('The track from which this one has taken over a pin, a suspension or a change that waits.'),
  recipes: z
    .record(z.string(), z.string())
    .optional()
    .describe('The specs and remote inputs of the revisions above, compressed.'),
});
export type TrackStatus = z.infer<typeof trackStatus>;
