// Limits in `.meta()` go to the CRD alone. The controller must read whatever an older CRD let in.
import * as z from 'zod';
import { condition } from './conditions.ts';

type Value = null | boolean | number | bigint | string | Value[] | Values;
interface Values {
  [key: string]: Value | undefined;
}

const rules = (...validations: [rule: string, message: string][]) => ({
  'x-kubernetes-validations': validations.map(([rule, message]) => ({ rule, message })),
});

const duration = z.string().meta({
  maxLength: 32,
  ...rules([
    "self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1s')",
    'must be a duration of at least 1s, such as 30s or 1h30m',
  ]),
});
const namespaceName = z.string().meta({ maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$' });
const objectName = z.string().meta({ maxLength: 253, pattern: '^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$' });
const globs = z.array(z.string().meta({ minLength: 1, maxLength: 256 })).meta({ maxItems: 64 });

const deployKey = z
  .object({
    secretName: z.string().optional().describe('The Secret. It may also hold `known_hosts` and `ca.crt`.'),
    secretNamespace: z
      .string()
      .optional()
      .describe("The Secret's namespace. Required on a ClusterGitTrack; on a GitTrack empty or its own."),
    key: z.string().optional().describe('The key in the Secret that holds the credentials.'),
    type: z
      .enum(['SSH', 'HTTPBasicAuth', ''])
      .optional()
      .describe('`SSH` (the default) for a private key, or `HTTPBasicAuth` for `user:password`.'),
  })
  .meta(
    rules([
      "(has(self.secretName) && self.secretName != '') == (has(self.key) && self.key != '')",
      'set both secretName and key, or neither',
    ]),
  );

const helm = z.object({
  releaseName: z
    .string()
    .meta({ maxLength: 53, pattern: '^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$' })
    .optional()
    .describe("The release's name. The default is the track's name."),
  valuesFiles: z
    .array(z.string())
    .optional()
    .describe('Values files, relative to subPath. A later one overrides an earlier one.'),
  values: z
    .custom<Values>((value) => typeof value === 'object' && value !== null)
    .meta({ type: 'object', 'x-kubernetes-preserve-unknown-fields': true })
    .optional()
    .describe('Values that override those of the files.'),
});

const dependency = z.object({ name: objectName.describe("The track's name.") });
const DEPENDS_ON = 'Tracks that must be Ready before this one applies a new revision or spec.';

export const gitTrackSpec = z.object({
  repository: z
    .string()
    .meta({ minLength: 1, maxLength: 2048 })
    .describe('The Git URL: `https://host/org/repo`, `ssh://user@host:port/path` or `user@host:org/repo`.'),
  reference: z
    .string()
    .meta({ minLength: 1, maxLength: 1024 })
    .describe('A branch, a tag, a full ref such as `refs/tags/v1.0.0`, or a full commit SHA.'),
  subPath: z.string().optional().describe('The folder to read. The default is the whole repository.'),
  deployKey: deployKey.optional().describe('Credentials for a private repository.'),
  interval: duration.default('30s').describe('How often Git is polled, with up to 10% jitter. At least 1s.'),
  suspend: z.boolean().optional().describe('While true, nothing is fetched, applied, pruned or reverted.'),
  prune: z
    .enum(['Guarded', 'Always', 'Never'])
    .default('Guarded')
    .describe(
      'What happens to objects that Git drops. `Guarded` deletes them, but holds a large or dangerous deletion for approval. `Always` does not ask for that reason. `Never` keeps them.',
    ),
  driftPolicy: z
    .enum(['Revert', 'Report'])
    .default('Revert')
    .describe(
      'What happens when someone changes a resource. `Revert` undoes it at once. `Report` shows it, and leaves it until Git next changes that object.',
    ),
  include: globs.optional().describe('Globs, relative to subPath. When set, only matching files are read.'),
  exclude: globs.optional().describe('Globs, relative to subPath, of files that are not read.'),
  renderer: z
    .enum(['Plain', 'Kustomize', 'Helm'])
    .optional()
    .describe('How subPath is read. By default a `kustomization.yaml` or `Chart.yaml` there decides.'),
  helm: helm.optional().describe('Settings for a Helm chart.'),
  serviceAccountName: objectName
    .optional()
    .describe('The ServiceAccount that every write to a resource impersonates.'),
  wait: z.boolean().optional().describe('Whether Ready also waits for every resource to be healthy.'),
  timeout: duration.default('5m').describe('How long to wait for health before the track is Stalled.'),
  dependsOn: z
    .array(dependency)
    .optional()
    .describe(`${DEPENDS_ON} They are GitTracks of the same namespace.`),
});

export const clusterGitTrackSpec = gitTrackSpec
  .extend({
    defaultNamespace: namespaceName
      .optional()
      .describe('The namespace of namespaced objects that name none.'),
    serviceAccountNamespace: namespaceName.optional().describe('The namespace of serviceAccountName.'),
    dependsOn: z
      .array(
        dependency.extend({
          namespace: namespaceName
            .optional()
            .describe('Set for a GitTrack, and unset for a ClusterGitTrack.'),
        }),
      )
      .optional()
      .describe(DEPENDS_ON),
  })
  .meta(
    rules(
      [
        'has(self.serviceAccountName) == has(self.serviceAccountNamespace)',
        'set both serviceAccountName and serviceAccountNamespace, or neither',
      ],
      [
        "!has(self.deployKey) || !has(self.deployKey.secretName) || self.deployKey.secretName == '' || (has(self.deployKey.secretNamespace) && self.deployKey.secretNamespace != '')",
        'deployKey.secretNamespace is required on a ClusterGitTrack',
      ],
    ),
  );

/** A GitTrack's spec is a ClusterGitTrack's without a few optional fields. */
export type TrackSpec = z.infer<typeof clusterGitTrackSpec>;

const pendingPrune = z.object({
  id: z
    .string()
    .describe('Set the annotation `faros.pusher.com/approve-prune` to this to release the prune.'),
  count: z.int().describe('How many objects would be deleted, with those of inner tracks.'),
  total: z.int().describe('How many objects the track had when the hold began.'),
  reason: z.string().describe('Why the prune is held.'),
  objects: z.array(z.string()).describe('The first 50 of the objects.'),
});
export type PendingPrune = z.infer<typeof pendingPrune>;

const historyEntry = z.object({
  revision: z.string().describe("The commit's SHA."),
  subject: z.string().describe("The first line of the commit's message."),
  author: z.string().describe("The commit's author."),
  appliedAt: z.string().meta({ format: 'date-time' }).describe('When the track applied it.'),
});

export const trackStatus = z.object({
  observedGeneration: z.int().optional().describe('The generation of the spec that this status is about.'),
  revision: z.string().optional().describe('The full SHA of the commit last applied.'),
  conditions: z
    .array(condition)
    .optional()
    .describe('Ready, Reconciling and Stalled; Healthy with spec.wait; and one for each step of a sync.'),
  objectsDiscovered: z.int().optional().describe('How many objects the path declares.'),
  objectsApplied: z.int().optional().describe('How many of them have a child of this track.'),
  objectsIgnored: z.int().optional().describe('How many have none, plus the files that did not parse.'),
  objectsInSync: z.int().optional().describe('How many are live as the revision declares them.'),
  ignoredFiles: z
    .record(z.string(), z.string())
    .optional()
    .describe(
      'Why a file, by its path, or an object, by `namespace/child-name`, is not applied. The first 50.',
    ),
  pendingPrune: pendingPrune
    .optional()
    .describe('A deletion that waits for approval, or for the rest of its commit to work.'),
  approvedPrune: z
    .string()
    .optional()
    .describe('Marks the approved prune that is under way, so that a restart finishes it.'),
  sizeBeforeDoubt: z
    .int()
    .optional()
    .describe(
      'While a doubt blocks a prune, how many objects the track had when it began. The brake goes by that.',
    ),
  lastHandledReconcileAt: z
    .string()
    .optional()
    .describe('The value of `faros.pusher.com/reconcile-requested-at` that this status answers.'),
  history: z.array(historyEntry).optional().describe('The last 10 revisions, newest first.'),
});
export type TrackStatus = z.infer<typeof trackStatus>;
