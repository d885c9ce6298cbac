// Everything here is stored in users' clusters: a name may be added, but never changed.

export const GROUP = 'faros.pusher.com';
export const VERSION = 'v1alpha1';
export const API_VERSION = `${GROUP}/${VERSION}`;

export const FIELD_MANAGER = 'gittrack';
/** The options of the controller's writes. */
export const AS_US = { fieldManager: FIELD_MANAGER };
export const FENCE_FINALIZER = `${GROUP}/attach-fence`;

/** On a hub's track, in the place of an owner reference from the track in its target. */
export const CLUSTER_FINALIZER = `${GROUP}/remote-track`;

export const Label = {
  /** On resources, so that watches see only what one shard manages. */
  managedBy: `${GROUP}/managed-by`,
  /** On tracks, and from there on their children. */
  shard: `${GROUP}/shard`,
  /** On a Secret with `kubeconfig`, with any value: it registers a cluster. */
  cluster: `${GROUP}/cluster`,
} as const;

export function managedByValue(shard: string | undefined): string {
  return shard === undefined ? 'gittrack' : `gittrack.${shard}`;
}

export const TrackAnnotation = {
  reconcileRequestedAt: `${GROUP}/reconcile-requested-at`,
  approvePrune: `${GROUP}/approve-prune`,
  approveSync: `${GROUP}/approve-sync`,
  /** A revision to stay at, and after a space the key of its recipe. */
  pin: `${GROUP}/pin`,
  /** What a follower takes with no evidence, what it had then, and the time, with spaces between. */
  promote: `${GROUP}/promote`,
  /** From a hub, which resolves spec.follow: what the track may have, as JSON. */
  followDecision: `${GROUP}/follow-decision`,
  /** From a hub: how the tracks of spec.dependsOn stand there, as JSON. */
  dependencies: `${GROUP}/dependencies`,
  /** From a hub: the soaks of the track's followers there, in milliseconds, with commas between. */
  soaks: `${GROUP}/follower-soaks`,
  endRollback: `${GROUP}/end-rollback`,
  /** A generation, and who wrote it. It names nobody for any other, so it need never be removed. */
  changedBy: `${GROUP}/changed-by`,
  /** The track's UID, a slash, and any text. The UID keeps a copy of the annotation from acting on another track. */
  runDeleteHooks: `${GROUP}/run-delete-hooks`,
  /** A digest of the data that a person has confirmed to delete with the track, a slash, and any text. */
  deleteData: `${GROUP}/delete-data`,
} as const;

/** A cluster's id is the UID of its Namespace kube-system. */
export const FleetAnnotation = {
  /** On a hub's track: `hub's id/target's id/Secret's name`. Unlike a status, every backup has it. */
  placement: `${GROUP}/placement`,
  /** On a Secret from `gittrack cluster add`: the cluster's id and the hub's account there, with a slash between. */
  registration: `${GROUP}/registration`,
  /** On a cluster's Secret, as `true`: the shared dashboard may read there as each of its users. */
  sharedDashboard: `${GROUP}/shared-dashboard`,
  /** On a track or Secret in a target: the id of the hub that writes it. */
  hub: `${GROUP}/hub`,
  /** On a track in a target: the UID of the hub's track. */
  hubTrack: `${GROUP}/hub-track`,
  /** On a track in a target: which requests the hub has passed on and for whom, as a URL's query, and who says so. */
  relayed: `${GROUP}/relayed`,
  /** On a track in a target: the revision at which it may prune, since its root on the hub has sent all of that. */
  rootRevision: `${GROUP}/root-revision`,
  /** On a track in a target, as `true`: a track on the hub waits until this one has recorded each commit. */
  revisionAwaited: `${GROUP}/revision-awaited`,
} as const;

/** Ends a sync request that only passes on a push event. Unlike a person's, it retries no failed hook. */
export const PUSH_SUFFIX = ' (push)';

/** Ends a sync request that overrides spec.windows. */
export const forcedSuffix = (user: string) => ` (forced by ${user})`;
export const FORCED_BY = / \(forced by (.+)\)$/s;

/** Ends an approval, a pin or a generation that names who made it. */
export const actedBySuffix = (user: string) => ` (by ${user})`;
export const ACTED_BY = / \(by (.+)\)$/s;

export const ChildAnnotation = {
  /** `group/Kind/name` of the resource, which holds even when `spec.data` is damaged. */
  resource: `${GROUP}/resource`,
  /** `Kind/name` of the track that last wrote the child. It outlives the owner reference. */
  track: `${GROUP}/track`,
  file: `${GROUP}/file`,
  /** The commit at which the child last changed. */
  revision: `${GROUP}/revision`,
  /** The UID of the track that the previous owner handed the child to. */
  handedTo: `${GROUP}/released-to`,
  /** `true` once a track has taken the child over. No rollback deletes it. */
  adopted: `${GROUP}/adopted`,
  /** The UID of a track that is about to be pruned, and so must not adopt the child again. */
  takenFrom: `${GROUP}/taken-from`,
  /**
   * Followed by the UID of a track that declares the resource too. The value is `Kind/name`, or `Kind/name/protected`
   * where that track's manifest protects the resource.
   */
  claimPrefix: `claim.${GROUP}/`,
  /** The UID of the track that handed the child over, and whose prune waits until the new owner has applied it. */
  awaitedBy: `${GROUP}/awaited-by`,
  /** On the child of a Namespace or CRD: a JSON list of the protected resources in it, which outlasts their children. */
  protectedContent: `${GROUP}/protected-content`,
  /** The UID of the resource, once its deletion is approved although it holds data. */
  deletionApproved: `${GROUP}/deletion-approved`,
  /** `Report` when drift is to be left alone once the child has no track. `Revert` is written when a track is lost. */
  driftPolicy: `${GROUP}/drift-policy`,
  /** The ConfigMaps and Secrets that only earlier manifests gave to pods, as `Kind/name`, with commas between. */
  earlierMounts: `${GROUP}/earlier-mounts`,
  /** On the child of a track, ConfigMap or Secret: a digest of what it was rendered from that no track manages. */
  clusterInputs: `${GROUP}/cluster-inputs`,
  /** The number of the release in which a chart generated values for the manifest. */
  generatedIn: `${GROUP}/generated-in`,
  /** The `.Release.Revision` at which the child was written, for a track that takes it over. */
  releaseRevision: `${GROUP}/release-revision`,
  /** On the child of such a Secret: the keys that hold those values, with commas between them. */
  generatedKeys: `${GROUP}/generated-keys`,
  /** A JSON list of pointers to the manifest's fields that are made from a secret value. */
  hiddenFields: `${GROUP}/hidden-fields`,
  /** More of them, which were found after the manifest was written. The resource does not list these. */
  lateHiddenFields: `${GROUP}/late-hidden-fields`,
  /** The same for an earlier manifest, whose values are live until this one has been applied. */
  earlierHiddenFields: `${GROUP}/earlier-hidden-fields`,
} as const;

export const ResourceAnnotation = {
  updateStrategy: `${GROUP}/update-strategy`,
  prune: `${GROUP}/prune`,
  holdsData: `${GROUP}/holds-data`,
  ignoreFields: `${GROUP}/ignore-fields`,
  wave: `${GROUP}/wave`,
  hook: `${GROUP}/hook`,
  hookDeletePolicy: `${GROUP}/hook-delete-policy`,
  /** Set by the controller: the run for which the hook's resource was made. */
  hookRun: `${GROUP}/hook-run`,
  substitute: `${GROUP}/substitute`,
} as const;

/** On a Namespace: the patterns of the URLs that its GitTracks may fetch. */
export const ALLOWED_REPOSITORIES_ANNOTATION = `${GROUP}/allowed-repositories`;

/** Records of client-side applies, by Faros and by kubectl. They hold a whole manifest, Secret values included. */
export const LAST_APPLIED_ANNOTATIONS = [
  `${GROUP}/last-applied-configuration`,
  'kubectl.kubernetes.io/last-applied-configuration',
] as const;
