// Limits in `.meta()` go to the CRD alone. The controller must read whatever an older CRD let in.
import * as z from 'zod';
import { cluster } from './spec/cluster.ts';
import { duration, globs, namespaceName, objectName, rules } from './spec/common.ts';
import { follow } from './spec/follow.ts';
import { approval, rollback, validation, windows } from './spec/gates.ts';
import { generate } from './spec/generate.ts';
import { helm } from './spec/helm.ts';
import { images } from './spec/images.ts';
import { jsonnet } from './spec/jsonnet.ts';
import { kustomize } from './spec/kustomize.ts';
import { cloudIdentity, logins } from './spec/logins.ts';
import { notify } from './spec/notify.ts';
import { healthChecks, ignoreFields } from './spec/overrides.ts';
import { decryption, substitute } from './spec/secrets.ts';
import { verify } from './spec/verify.ts';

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
      .enum(['SSH', 'HTTPBasicAuth', 'GitHubApp', ''])
      .optional()
      .describe(
        "`SSH` (the default) for a private key, `HTTPBasicAuth` for `user:password`, or `GitHubApp` for an App's private key, beside `githubAppID`.",
      ),
  })
  .meta(
    rules([
      "(has(self.secretName) && self.secretName != '') == (has(self.key) && self.key != '')",
      'set both secretName and key, or neither',
    ]),
  );

const dependency = z.object({
  name: objectName.describe("The track's name."),
  kind: z
    .enum(['GitTrack', 'ClusterGitTrack'])
    .optional()
    .describe("The track's kind. A GitTrack needs it to name a ClusterGitTrack."),
});
const DEPENDS_ON = 'Tracks that must be Ready before this one applies a new commit or a change of its spec.';

const SOURCE_RULES: [rule: string, message: string][] = [
  ['has(self.repository) == has(self.reference)', 'set both repository and reference, or neither'],
  [
    'has(self.repository) || (has(self.helm) && has(self.helm.chart))',
    'repository and reference are required, unless helm.chart is set',
  ],
  [
    '!has(self.decryption) || has(self.decryption.secretName) || has(self.cloudIdentity)',
    'decryption needs a secretName, unless cloudIdentity is set',
  ],
];

const trackSpec = z.object({
  repository: z
    .string()
    .meta({ minLength: 1, maxLength: 2048 })
    .optional()
    .describe(
      'The Git URL: `https://host/org/repo`, `ssh://user@host:port/path` or `user@host:org/repo`. Or `oci://host/path` for an OCI artifact. It is required unless helm.chart is set.',
    ),
  reference: z
    .string()
    .meta({ minLength: 1, maxLength: 1024 })
    .optional()
    .describe(
      'A branch, a tag, a full ref such as `refs/tags/v1.0.0`, a full commit SHA, or `semver:` and a range of tags. It is required with repository.',
    ),
  subPath: z.string().optional().describe('The folder to read. The default is the whole repository.'),
  deployKey: deployKey.optional().describe('Credentials for a private repository.'),
  cloudIdentity: cloudIdentity
    .optional()
    .describe("An identity for a cloud's registries, Git host and key service."),
  logins: logins.optional().describe("Credentials for other hosts that the track's files name."),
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
      'What happens to objects that Git no longer declares. `Guarded` deletes them, but waits for approval of a large deletion, or one of data. `Always` deletes data too, also when the track is deleted. `Never` keeps them.',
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
    .describe(
      'Files that match one of these globs are not read. The globs start at subPath. With generate, they leave out folders, files or branches.',
    ),
  renderer: z
    .enum(['Plain', 'Kustomize', 'Helm', 'Jsonnet'])
    .optional()
    .describe(
      'How the folder is turned into manifests. By default, a `kustomization.yaml` there means Kustomize, and a `Chart.yaml` means Helm.',
    ),
  helm: helm.optional().describe('Settings for a Helm chart.'),
  jsonnet: jsonnet.optional().describe('Settings for the renderer Jsonnet.'),
  kustomize: kustomize.optional().describe('Changes that Kustomize makes to the output of any renderer.'),
  images: images
    .optional()
    .describe('Images whose newest tag and digest replace those in the rendered objects.'),
  substitute: substitute.optional().describe('Variables for `${name}` in the rendered objects.'),
  decryption: decryption.optional().describe('The keys for files that are encrypted with SOPS.'),
  verify: verify
    .optional()
    .describe('If set, only commits, artifacts and charts that a trusted signer has signed are applied.'),
  generate: generate
    .optional()
    .describe(
      'Makes a track for each folder, file, branch, pull request, list entry or cluster, or for each combination of several.',
    ),
  ignoreFields: ignoreFields
    .optional()
    .describe('Fields that others may set, for objects that you cannot annotate.'),
  healthChecks: healthChecks.optional().describe('Rules for the health of custom kinds.'),
  cluster: cluster.optional().describe('Another cluster, in which the track then runs under the same name.'),
  serviceAccountName: objectName
    .optional()
    .describe('The controller impersonates this ServiceAccount for every write to a resource.'),
  wait: z.boolean().optional().describe('If true, the track is Ready only when every resource is healthy.'),
  timeout: duration
    .default('5m')
    .describe('How long to wait for health, or for a hook, before that counts as a failure.'),
  follow: follow.optional().describe('Takes only the revisions that other tracks have held healthy.'),
  validation: validation
    .optional()
    .describe(
      'With `All`, every changed object is dry-run first, and nothing is applied if one is refused. The default is `None`.',
    ),
  approval: approval
    .optional()
    .describe('With `Manual`, each change waits until a person approves it. The default is `Automatic`.'),
  windows: windows
    .optional()
    .describe('When changes may begin. With an `Allow` window, they may at no other time.'),
  rollback: rollback
    .optional()
    .describe(
      'With `OnFailure`, the track returns to the last healthy revision when one fails. The default is `Never`.',
    ),
  notify: notify
    .optional()
    .describe(
      "Who is told of the track's failures and changes. It replaces the controller's default for chat, for commit statuses, or for both. An empty list tells nobody.",
    ),
  dependsOn: z
    .array(dependency)
    .optional()
    .describe(`${DEPENDS_ON} They are GitTracks of the same namespace, or ClusterGitTracks.`),
});

export const gitTrackSpec = trackSpec.meta(
  rules(...SOURCE_RULES, [
    '!has(self.cloudIdentity) || has(self.cloudIdentity.serviceAccountName)',
    'cloudIdentity.serviceAccountName is required on a GitTrack',
  ]),
);

export const clusterGitTrackSpec = trackSpec
  .extend({
    defaultNamespace: namespaceName
      .optional()
      .describe('The namespace for namespaced objects whose manifests name none.'),
    createNamespace: z
      .boolean()
      .optional()
      .describe('If true, a namespace that an object needs is created. It is never deleted.'),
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
      ...SOURCE_RULES,
      [
        'has(self.serviceAccountName) == has(self.serviceAccountNamespace)',
        'set both serviceAccountName and serviceAccountNamespace, or neither',
      ],
      [
        '!has(self.cloudIdentity) || has(self.cloudIdentity.serviceAccountName) == has(self.cloudIdentity.serviceAccountNamespace)',
        'in cloudIdentity, set both serviceAccountName and serviceAccountNamespace, or neither',
      ],
      [
        "!has(self.deployKey) || !has(self.deployKey.secretName) || self.deployKey.secretName == '' || (has(self.deployKey.secretNamespace) && self.deployKey.secretNamespace != '')",
        'deployKey.secretNamespace is required on a ClusterGitTrack',
      ],
    ),
  );

/** A GitTrack's spec is a ClusterGitTrack's without a few optional fields. */
export type TrackSpec = z.infer<typeof clusterGitTrackSpec>;
