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
    secretName: z
      .string()
      .optional()
      .describe('The name of the Secret with the credentials. It may also hold `known_hosts` and `ca.crt`.'),
    secretNamespace: z
      .string()
      .optional()
      .describe(
        "The Secret's namespace. A ClusterGitTrack must set it. A GitTrack can use only its own namespace.",
      ),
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
    .describe('Values that override those of the values files.'),
});

const dependency = z.object({ name: objectName.describe("The track's name.") });
const DEPENDS_ON = 'Tracks that must be Ready before this one applies a new commit or a change of its spec.';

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
  interval: duration
    .default('30s')
    .describe('How often Git is polled. The time varies by up to 10%, and must be at least 1s.'),
  suspend: z
    .boolean()
    .optional()
    .describe('While this is true, the track does not fetch, apply, delete or undo anything.'),
  prune: z
    .enum(['Guarded', 'Always', 'Never'])
    .default('Guarded')
    .describe(
      'What happens to objects that Git no longer declares. `Guarded` deletes them, but waits for approval of a large or dangerous deletion. `Always` waits for approval only if someone else may still want an object. `Never` keeps them.',
    ),
  driftPolicy: z
    .enum(['Revert', 'Report'])
    .default('Revert')
    .describe(
      'What happens when someone changes a resource in the cluster. `Revert` undoes the change at once. `Report` shows it in the status, and leaves it until Git next changes that object.',
    ),
  include: globs
    .optional()
    .describe('If set, only files that match one of these globs are read. The globs start at subPath.'),
  exclude: globs
    .optional()
    .describe('Files that match one of these globs are not read. The globs start at subPath.'),
  renderer: z
    .enum(['Plain', 'Kustomize', 'Helm'])
    .optional()
    .describe(
      'How the folder is turned into manifests. By default, a `kustomization.yaml` there means Kustomize, and a `Chart.yaml` means Helm.',
    ),
  helm: helm.optional().describe('Settings for a Helm chart.'),
  serviceAccountName: objectName
    .optional()
    .describe('The controller impersonates this ServiceAccount for every write to a resource.'),
  wait: z.boolean().optional().describe('If true, the track is Ready only when every resource is healthy.'),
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
      .describe('The namespace for namespaced objects whose manifests name none.'),
    serviceAccountNamespace: namespaceName
      .optional()
      .describe('The namespace of the account that serviceAccountName names.'),
    dependsOn: z
      .array(
        dependency.extend({
          namespace: namespaceName
            .optional()
            .describe('Set it to name a GitTrack. Leave it out to name a ClusterGitTrack.'),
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
    .describe('To approve the deletion, set the annotation `faros.pusher.com/approve-prune` to this value.'),
  count: z
    .int()
    .describe('How many objects would be deleted, including those of tracks that would be deleted.'),
  total: z.int().describe('How many objects the track had when the deletion began to wait.'),
  reason: z.string().describe('Why the deletion waits.'),
  objects: z.array(z.string()).describe('The first 50 of the objects that would be deleted.'),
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
    .describe(
      'Ready, Reconciling, Stalled, and one condition for each step of a sync. A track with spec.wait also has Healthy.',
    ),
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
  sizeBeforeDoubt: z
    .int()
    .optional()
    .describe(
      'How many objects the track had when a doubt, such as a broken file, began to block a deletion. This number later decides whether the deletion counts as large.',
    ),
  lastHandledReconcileAt: z
    .string()
    .optional()
    .describe(
      'The value of `faros.pusher.com/reconcile-requested-at` that the controller has last acted on.',
    ),
  history: z.array(historyEntry).optional().describe('The last 10 revisions, newest first.'),
});
export type TrackStatus = z.infer<typeof trackStatus>;
