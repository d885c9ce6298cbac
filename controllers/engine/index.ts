// The engine's one entry point, for the reconcilers and the command line. Its layers import each other directly.

export { decodeDataOrEmpty, encodeData } from './model/child-data.ts';
export { claimsOn, handedTo, wasLastWrittenBy, writerValue } from './model/claims.ts';
export type { Cluster } from './model/cluster.ts';
export { type Declaration, sameSpec } from './model/declaration.ts';
export {
  aboutObject,
  declare,
  type Declared,
  type DeclareInput,
  kindsDefinedIn,
} from './model/declared/declare.ts';
export { checkedTrackIn, isTrackManifest, trackIn } from './model/declared/declared-track.ts';
export { declaredObject, desire, type Desired, generatedFields, objectOf } from './model/declared/desired.ts';
export { failingHealthOf, isFailing, isHealthy } from './model/health.ts';
export { hiddenFieldAnnotations, hiddenValuesOf, liveHiddenFieldsOf } from './model/hidden-fields.ts';
export { deleteRequestOf } from './model/hooks.ts';
export {
  childKindOf,
  childName,
  CRD,
  describe,
  groupKind,
  type Identity,
  identityOf,
  idOf,
  isTrack,
  NAMESPACE,
  RBAC_GROUP,
  SECRET,
  servedKindOf,
  unavailableApiOf,
} from './model/identity.ts';
export { Inventory, tracksConcernedWith } from './model/inventory.ts';
export { CLAIM, isDataKind, isStorageKind } from './model/lifetime/data-kinds.ts';
export {
  cascadeOf,
  dataId,
  dataIn,
  dataStatusOf,
  guardsData,
  holdsData,
  holdsGuardedData,
  isMarkedAsData,
} from './model/lifetime/data.ts';
export { descendantsOf, innerTrackKeys, innerTrackOf, stuckAt } from './model/lifetime/descendants.ts';
export { earlierMountsFor } from './model/lifetime/mounts.ts';
export {
  isDetached,
  protectedContentOf,
  protectionAround,
  protectionIn,
  showsProtection,
} from './model/lifetime/protection.ts';
export { claimsLostBy } from './model/lifetime/scaling.ts';
export { isHookAppliedAsObject } from './model/migration.ts';
export {
  answerOf,
  appliedCommit,
  asArguments,
  asTrackKind,
  type Child,
  dependencyKeys,
  fileOf,
  hasApplied,
  lastRevisionOf,
  type SeenCommit,
  identityOfTrack,
  isNewRequest,
  isReady,
  isRefused,
  kubectlTarget,
  mayOwn,
  type Owner,
  ownerOf,
  readChild,
  readTrack,
  type Recorded,
  referenceTo,
  resourceName,
  isFollower,
  staysBehind,
  titleOf,
  type Track,
  trackName,
  type TrackRef,
} from './model/model.ts';
export {
  extendedListFor,
  hiddenFieldsText,
  withHiddenFields,
  withoutPassedOnValues,
} from './model/passed-on-values.ts';
export { fromApiServer, isStored, Principal, type Stored } from './model/principal.ts';
export { explainRefusal, isWebhookFailure, isWebhookTimeout } from './model/refusals/explain.ts';
export { redactRefusal, redactRefusalFor } from './model/refusals/redact.ts';
export { webhooksFor } from './model/refusals/webhooks.ts';
export { baselineAccount, checkAccountAllowed, requestedAccount } from './model/resource/account.ts';
export {
  BOOKKEEPING_ANNOTATIONS,
  changedFields,
  changedLinks,
  contentOf,
  isContent,
  overlay,
} from './model/resource/compare.ts';
export {
  deletionDrift,
  describeDrift,
  driftOf,
  driftPolicyOf,
  type Edit,
  editsIn,
  isOrphan,
  policyToRemember,
} from './model/resource/drift.ts';
export { fieldsOf, isOurs, ourFields, takeOver } from './model/resource/ownership.ts';
export { asProblem, deletionPending, Problem } from './model/resource/problem.ts';
export { hookRunOf, isJob, readResource, type Resource } from './model/resource/resource.ts';
export { causeOfDifference, hasValues } from './model/resource/secret-changes.ts';
export {
  expires,
  isIgnored,
  isProtected,
  isUnowned,
  readPolicy,
  readTarget,
  specDigest,
  type Target,
  valuesPair,
} from './model/resource/target.ts';
export { isAsApplied, isLinked } from './model/resource/verified.ts';
export { fingerprintOf, isSameChange, sourcePartOf } from './model/revisions/fingerprint.ts';
export { type Change, lastGoodIn, type Recipe, runLength, runOf } from './model/revisions/history.ts';
export { isExactRevision, pinOf, pinValue } from './model/revisions/pin.ts';
export { renderedFrom, sourceFields, type SourceFields } from './model/revisions/provenance.ts';
export { asRecorded, RECIPE_LOST, recipeOf, specDigestOf } from './model/revisions/recipe.ts';
export {
  accountOf,
  childKinds,
  childKindsOf,
  handlesChild,
  ignoresKind,
  ignoresType,
  inShard,
  type Scope,
  trackKinds,
} from './model/scope.ts';
export { DOCKER_CONFIG, gitHubAppIn } from './model/spec/logins.ts';
export {
  chartInputOf,
  contentKeyOf,
  credentialsFor,
  followSameReference,
  isReplaced,
  isVerifiedFor,
  mayRefuseCommitOf,
  type Origin,
  originAt,
  originOfInput,
  originOfTrack,
  pullRequestInputOf,
  requireRevision,
} from './model/spec/origin.ts';
export { healthCheckOf, ignorablePath } from './model/spec/overrides.ts';
export {
  type ClusterReference,
  identityOfReference,
  type Referenced,
  referenceKey,
  referencesOf,
  secretIn,
  versionAmong,
} from './model/spec/references.ts';
export { defaultNamespaceOf, identityFor, renderOptionsOf } from './model/spec/render-options.ts';
export { type CloudIdentity, cloudIdentityOf, titleOfIdentity } from './model/spec/host-logins.ts';
export { specProblem } from './model/spec/spec-problems.ts';
export { nextOpening } from './model/spec/windows.ts';
export { DONE, ifOpen, type OpenStep, parseStep, type Step } from './model/steps.ts';
export type { ClusterView } from './model/tenants.ts';

export { CloudLogins, type CloudSettings } from './render/cloud.ts';
export { RangeWentBack } from './render/direction.ts';
export type { ClusterAccess } from './render/lookups.ts';
export { simulateRelease } from './render/release/simulate.ts';
export { namingSecretOf, readRemote, readSigners } from './render/remote.ts';
export {
  type RenderEnvironment,
  renderNeighbour,
  renderTrack,
  renderWithoutPrincipal,
  unrenderable,
} from './render/render-track.ts';
export { SharedRenders } from './render/shared-renders.ts';
export {
  liveReader,
  readFor,
  readReferenced,
  REFERENCED_TYPES,
  requireReach,
  type Supplier,
  Unavailable,
} from './render/supplier.ts';

export {
  annotationsFor,
  changesResource,
  type ChildComparison,
  type ClaimChange,
  compareChildren,
  type Write,
} from './plan/children.ts';
export { asToldTo, rootBlockerOf, waitsForDependency } from './plan/dependencies.ts';
export { hasSucceeded } from './plan/hooks/steps.ts';
export {
  type Action,
  hookPhaseOf,
  isWrite,
  type Operation,
  operationKey,
  phase,
  type Phase,
  subjectOf,
} from './plan/operations.ts';
export { holderOf } from './plan/other-tracks.ts';
export { nextPhase, type PlanInput, planSync, type SyncPlan } from './plan/plan.ts';
export { isEarly } from './plan/prune/brake.ts';
export { clusterFieldsOf, versionToPassOn } from './plan/prune/cluster-inputs.ts';
export { type Departure, departuresIn } from './plan/prune/departures.ts';
export { unreadableFileFor } from './plan/prune/evidence.ts';
export type { PruneInput } from './plan/prune/input.ts';
export {
  childrenAtStake,
  findNeighbours,
  MOST_LEVELS,
  type Neighbourhood,
  NO_NEIGHBOURS,
  tracksDeclaredIn,
} from './plan/prune/neighbours.ts';
export { allDeletedBy, type Deletion } from './plan/prune/prune.ts';
export { hasGate, type Validation } from './plan/revision/admit.ts';
export {
  type ChoiceInput,
  keyOfWanted,
  type RenderedChange,
  type RevisionCandidate,
  type RevisionChoice,
  type StayingBehind,
  type Timer,
  TIMERS,
} from './plan/revision/choice.ts';
export { chooseRevision } from './plan/revision/choose.ts';
export { foreseeChoice } from './plan/revision/foresee.ts';
export { type CarriedHold, holdAmong } from './plan/revision/holds.ts';
export { activeRollback } from './plan/revision/rollback.ts';
export { hooksToRun } from './plan/revision/summary.ts';
export { causeIn } from './plan/root-cause.ts';

export { Accounts } from './apply/accounts.ts';
export { applyToExisting } from './apply/apply.ts';
export {
  autoscaledIn,
  type Autoscaler,
  isAutoscaled,
  readAutoscaler,
  scaledBy,
} from './apply/autoscalers.ts';
export { detach } from './apply/detach.ts';
export { DryRuns, refusesDryRuns } from './apply/dry-runs.ts';
export { itemsWithEditedKeys } from './apply/edited-keys.ts';
export { guessUpdate } from './apply/foresee.ts';
export { intentToCreate, preparatoryPatch, TIME_TO_LIVE, withholdTimeToLive } from './apply/intent.ts';
export { type Known, preview, type Previewer, writerFor } from './apply/preview.ts';
export { type Apply, dryRunCreate, type Requests } from './apply/requests.ts';
export { readIntent } from './apply/update.ts';

export { abandonedStatusOf, commitStatusOf, isRetry, isUnfinished } from './report/notify/commit-statuses.ts';
export { groupNotices, isGoodNews, Outages } from './report/notify/grouping.ts';
export { linkTo } from './report/notify/links.ts';
export { messageOfGroup } from './report/notify/message.ts';
export { changeIn, type Notice, noticesOf } from './report/notify/notices.ts';
export { blockedNotices, withInnerCause } from './report/notify/other-tracks.ts';
export { isChat, isGitHost, type Receiver, receiverKey, receiversOf } from './report/notify/receivers.ts';
export {
  childStatusFor,
  newFailure,
  type SyncOutcome,
  withoutHiddenValues,
} from './report/status/child-status.ts';
export { reportOnEarlier, reportOnHalt, reportOnNewest } from './report/status/choice-report.ts';
export { statusFor, type StatusReport, withHealthAlone } from './report/status/conditions.ts';
export { innerTrackHealth, ownedHealth } from './report/status/health.ts';
export type { StatusInput } from './report/status/input.ts';
export { withPhases } from './report/status/phases.ts';
export { problemsIn, type TrackProblem, type TrackProblemKind } from './report/status/problems.ts';
export { reportOn } from './report/status/report.ts';
export { stalledStage, withUnresolvedFailures } from './report/status/unresolved.ts';
export { approvalsOf, approvedText, approvePruneCommand } from './report/views/approvals.ts';
export { whyNotNewest, whyNotPromoted } from './report/views/choice.ts';
export {
  type Decision,
  decisionsOf,
  type DisplayState,
  displayStateOf,
  heldPruneText,
} from './report/views/display-state.ts';
export {
  changeByOthers,
  deletionByOthers,
  mayHaveDrifted,
  syncWhileSuspended,
} from './report/views/drift.ts';
export {
  deletionWaitsFor,
  healthBesidesReady,
  type Readiness,
  readinessOf,
  type Sync,
  syncOf,
  type SyncState,
} from './report/views/readiness.ts';
export { commitOf, type Leaf, leafOf, type LiveHealth, type LiveResource } from './report/views/resource.ts';
export {
  type Pipeline,
  pipelinesOf,
  type StageGroup,
  type StageTrack,
} from './report/views/pipelines/pipelines.ts';
export type { Upcoming } from './report/views/pipelines/versions.ts';
export { shareable } from './report/views/shareable.ts';
export {
  brokenBy,
  type HistoryRow,
  historyRows,
  ignoredCount,
  inSyncCount,
  newsOf,
  otherInputs,
  readySince,
  shownHooks,
  shownPhases,
  sourceSummary,
} from './report/views/track.ts';
export { lastSyncedIn } from './model/revisions/history.ts';
export { comingCrdsOf } from './render/chart-crds.ts';
export { catalogWith } from './render/chart-crds.ts';
export { clusterIdOf, kubeconfigIn, requireAllowedCluster } from './apply/targets.ts';
export { CLUSTER_API_LABEL, clusterSecretOf, kubeconfigKeyOf } from './model/fleet/registry.ts';
export { failedImagesOf, shortImage } from './model/revisions/images.ts';
export { hasRecordedInputs } from './render/recorded-inputs.ts';
export { chooseImages, foreseeImages, type ImageChoices, imagesOrStandIns } from './render/images/images.ts';
export { withImages } from './report/status/images.ts';
export {
  describeLeftBehind,
  leftBehindAfter,
  placementOf,
  placementValue,
  runsElsewhere,
} from './model/fleet/placement.ts';
export { isAsSent, type Outgoing, outgoingFor, toldAnnotationsFor } from './plan/fleet/outgoing.ts';
export { decideRemoteDeletion, type TargetView, whyNotOurs } from './plan/fleet/ownership.ts';
export {
  mirroredStatus,
  OUTAGE_PATIENCE_MS,
  staleStatus,
  storedStatus,
  withHubStep,
} from './report/status/mirror.ts';
export { secretsToCopy } from './model/spec/references.ts';

export {
  type ClusterQuery,
  clusterQueryOf,
  clustersAmong,
  versionOfClusters,
} from './model/fleet/selection.ts';
export { registeredIn, usableAmong } from './render/usable-clusters.ts';
export { imageInput } from './model/spec/images.ts';

export { promotedByHand, promoteValue } from './plan/follow/by-hand.ts';
export { asPromoted, currentOf } from './model/promotion/current.ts';
export { agree, describePromotable, idOfPromotable } from './model/promotion/promotable.ts';
export { follows, upstreamKeysOf } from './model/promotion/upstreams.ts';
export { entriesFrom, evidenceOf } from './plan/follow/candidates.ts';
export { decideFollow, followAnnotationsFor, followingOf } from './plan/follow/decide.ts';
export { isInGroupOf } from './plan/follow/turns.ts';
export { evidenceAfter, withFollowing } from './report/status/promotion-report.ts';
export { isPlainlyNewer } from './render/direction.ts';
export { RecordedTips } from './model/revisions/recorded-tips.ts';
export {
  awaitedRecords,
  isBlockedByDependency,
  isOnlyRecord,
  mayRecordLater,
  withDependencies,
} from './report/status/records.ts';
export { rootRevisionFor } from './plan/fleet/root-revision.ts';
export { specToSend } from './plan/fleet/outgoing.ts';
export { LISTED } from './plan/prune/brake.ts';
