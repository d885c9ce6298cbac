# Generated from api/v1alpha1 by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gittracks.faros.pusher.com
spec:
  group: faros.pusher.com
  scope: Namespaced
  names:
    kind: GitTrack
    listKind: GitTrackList
    plural: gittracks
    singular: gittrack
    shortNames:
      - gt
  preserveUnknownFields: false
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Repository
          type: string
          jsonPath: .spec.repository
          priority: 1
        - name: Reference
          type: string
          jsonPath: .spec.reference
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Revision
          type: string
          jsonPath: .status.revision
        - name: Children Created
          type: integer
          jsonPath: .status.objectsApplied
        - name: Resources Discovered
          type: integer
          jsonPath: .status.objectsDiscovered
        - name: Resources Ignored
          type: integer
          jsonPath: .status.objectsIgnored
        - name: Children In Sync
          type: integer
          jsonPath: .status.objectsInSync
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: Syncs a folder of a Git repository into its own namespace.
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              description: What is wanted.
              type: object
              properties:
                repository:
                  type: string
                  minLength: 1
                  maxLength: 2048
                  description: 'The Git URL: `https://host/org/repo`, `ssh://user@host:port/path` or `user@host:org/repo`.'
                reference:
                  type: string
                  minLength: 1
                  maxLength: 1024
                  description: A branch, a tag, a full ref such as `refs/tags/v1.0.0`, or a full commit SHA.
                subPath:
                  description: The folder to read. The default is the whole repository.
                  type: string
                deployKey:
                  description: Credentials for a private repository.
                  type: object
                  properties:
                    secretName:
                      description: The Secret. It may also hold `known_hosts` and `ca.crt`.
                      type: string
                    secretNamespace:
                      description: The Secret's namespace. Required on a ClusterGitTrack; on a GitTrack empty or its own.
                      type: string
                    key:
                      description: The key in the Secret that holds the credentials.
                      type: string
                    type:
                      description: '`SSH` (the default) for a private key, or `HTTPBasicAuth` for `user:password`.'
                      type: string
                      enum:
                        - SSH
                        - HTTPBasicAuth
                        - ''
                  x-kubernetes-validations:
                    - rule: (has(self.secretName) && self.secretName != '') == (has(self.key) && self.key != '')
                      message: set both secretName and key, or neither
                interval:
                  default: 30s
                  description: How often Git is polled, with up to 10% jitter. At least 1s.
                  type: string
                  maxLength: 32
                  x-kubernetes-validations:
                    - rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1s')
                      message: must be a duration of at least 1s, such as 30s or 1h30m
                suspend:
                  description: While true, nothing is fetched, applied, pruned or reverted.
                  type: boolean
                prune:
                  default: Guarded
                  description: >-
                    What happens to objects that Git drops. `Guarded` deletes them, but holds a large or
                    dangerous deletion for approval. `Always` does not ask for that reason. `Never` keeps
                    them.
                  type: string
                  enum:
                    - Guarded
                    - Always
                    - Never
                driftPolicy:
                  default: Revert
                  description: >-
                    What happens when someone changes a resource. `Revert` undoes it at once. `Report` shows
                    it, and leaves it until Git next changes that object.
                  type: string
                  enum:
                    - Revert
                    - Report
                include:
                  description: Globs, relative to subPath. When set, only matching files are read.
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 256
                  maxItems: 64
                exclude:
                  description: Globs, relative to subPath, of files that are not read.
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 256
                  maxItems: 64
                renderer:
                  description: How subPath is read. By default a `kustomization.yaml` or `Chart.yaml` there decides.
                  type: string
                  enum:
                    - Plain
                    - Kustomize
                    - Helm
                helm:
                  description: Settings for a Helm chart.
                  type: object
                  properties:
                    releaseName:
                      description: The release's name. The default is the track's name.
                      type: string
                      maxLength: 53
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    valuesFiles:
                      description: Values files, relative to subPath. A later one overrides an earlier one.
                      type: array
                      items:
                        type: string
                    values:
                      description: Values that override those of the files.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                serviceAccountName:
                  description: The ServiceAccount that every write to a resource impersonates.
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                wait:
                  description: Whether Ready also waits for every resource to be healthy.
                  type: boolean
                timeout:
                  default: 5m
                  description: How long to wait for health before the track is Stalled.
                  type: string
                  maxLength: 32
                  x-kubernetes-validations:
                    - rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1s')
                      message: must be a duration of at least 1s, such as 30s or 1h30m
                dependsOn:
                  description: >-
                    Tracks that must be Ready before this one applies a new revision or spec. They are
                    GitTracks of the same namespace.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        description: The track's name.
                    required:
                      - name
              required:
                - repository
                - reference
            status:
              description: What the controller last saw.
              default:
                observedGeneration: -1
              type: object
              properties:
                observedGeneration:
                  description: The generation of the spec that this status is about.
                  type: integer
                  format: int64
                revision:
                  description: The full SHA of the commit last applied.
                  type: string
                conditions:
                  description: Ready, Reconciling and Stalled; Healthy with spec.wait; and one for each step of a sync.
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        description: What the condition is about.
                      status:
                        type: string
                        enum:
                          - 'True'
                          - 'False'
                          - Unknown
                        description: Whether it holds.
                      reason:
                        description: The cause, as one word for programs.
                        type: string
                      message:
                        description: The cause, for people.
                        type: string
                      lastUpdateTime:
                        format: date-time
                        description: When any part last changed.
                        type: string
                      lastTransitionTime:
                        format: date-time
                        description: When the status last changed.
                        type: string
                    required:
                      - type
                      - status
                objectsDiscovered:
                  description: How many objects the path declares.
                  type: integer
                  format: int64
                objectsApplied:
                  description: How many of them have a child of this track.
                  type: integer
                  format: int64
                objectsIgnored:
                  description: How many have none, plus the files that did not parse.
                  type: integer
                  format: int64
                objectsInSync:
                  description: How many are live as the revision declares them.
                  type: integer
                  format: int64
                ignoredFiles:
                  description: >-
                    Why a file, by its path, or an object, by `namespace/child-name`, is not applied. The
                    first 50.
                  type: object
                  additionalProperties:
                    type: string
                pendingPrune:
                  description: A deletion that waits for approval, or for the rest of its commit to work.
                  type: object
                  properties:
                    id:
                      type: string
                      description: Set the annotation `faros.pusher.com/approve-prune` to this to release the prune.
                    count:
                      type: integer
                      description: How many objects would be deleted, with those of inner tracks.
                      format: int64
                    total:
                      type: integer
                      description: How many objects the track had when the hold began.
                      format: int64
                    reason:
                      type: string
                      description: Why the prune is held.
                    objects:
                      type: array
                      items:
                        type: string
                      description: The first 50 of the objects.
                  required:
                    - id
                    - count
                    - total
                    - reason
                    - objects
                approvedPrune:
                  description: Marks the approved prune that is under way, so that a restart finishes it.
                  type: string
                sizeBeforeDoubt:
                  description: >-
                    While a doubt blocks a prune, how many objects the track had when it began. The brake goes
                    by that.
                  type: integer
                  format: int64
                lastHandledReconcileAt:
                  description: The value of `faros.pusher.com/reconcile-requested-at` that this status answers.
                  type: string
                history:
                  description: The last 10 revisions, newest first.
                  type: array
                  items:
                    type: object
                    properties:
                      revision:
                        type: string
                        description: The commit's SHA.
                      subject:
                        type: string
                        description: The first line of the commit's message.
                      author:
                        type: string
                        description: The commit's author.
                      appliedAt:
                        type: string
                        format: date-time
                        description: When the track applied it.
                    required:
                      - revision
                      - subject
                      - author
                      - appliedAt
---
# Generated from api/v1alpha1 by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clustergittracks.faros.pusher.com
spec:
  group: faros.pusher.com
  scope: Cluster
  names:
    kind: ClusterGitTrack
    listKind: ClusterGitTrackList
    plural: clustergittracks
    singular: clustergittrack
    shortNames:
      - cgt
  preserveUnknownFields: false
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Repository
          type: string
          jsonPath: .spec.repository
          priority: 1
        - name: Reference
          type: string
          jsonPath: .spec.reference
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Revision
          type: string
          jsonPath: .status.revision
        - name: Children Created
          type: integer
          jsonPath: .status.objectsApplied
        - name: Resources Discovered
          type: integer
          jsonPath: .status.objectsDiscovered
        - name: Resources Ignored
          type: integer
          jsonPath: .status.objectsIgnored
        - name: Children In Sync
          type: integer
          jsonPath: .status.objectsInSync
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: Syncs a folder of a Git repository into any namespace and the cluster scope.
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              description: What is wanted.
              type: object
              properties:
                repository:
                  type: string
                  minLength: 1
                  maxLength: 2048
                  description: 'The Git URL: `https://host/org/repo`, `ssh://user@host:port/path` or `user@host:org/repo`.'
                reference:
                  type: string
                  minLength: 1
                  maxLength: 1024
                  description: A branch, a tag, a full ref such as `refs/tags/v1.0.0`, or a full commit SHA.
                subPath:
                  description: The folder to read. The default is the whole repository.
                  type: string
                deployKey:
                  description: Credentials for a private repository.
                  type: object
                  properties:
                    secretName:
                      description: The Secret. It may also hold `known_hosts` and `ca.crt`.
                      type: string
                    secretNamespace:
                      description: The Secret's namespace. Required on a ClusterGitTrack; on a GitTrack empty or its own.
                      type: string
                    key:
                      description: The key in the Secret that holds the credentials.
                      type: string
                    type:
                      description: '`SSH` (the default) for a private key, or `HTTPBasicAuth` for `user:password`.'
                      type: string
                      enum:
                        - SSH
                        - HTTPBasicAuth
                        - ''
                  x-kubernetes-validations:
                    - rule: (has(self.secretName) && self.secretName != '') == (has(self.key) && self.key != '')
                      message: set both secretName and key, or neither
                interval:
                  default: 30s
                  description: How often Git is polled, with up to 10% jitter. At least 1s.
                  type: string
                  maxLength: 32
                  x-kubernetes-validations:
                    - rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1s')
                      message: must be a duration of at least 1s, such as 30s or 1h30m
                suspend:
                  description: While true, nothing is fetched, applied, pruned or reverted.
                  type: boolean
                prune:
                  default: Guarded
                  description: >-
                    What happens to objects that Git drops. `Guarded` deletes them, but holds a large or
                    dangerous deletion for approval. `Always` does not ask for that reason. `Never` keeps
                    them.
                  type: string
                  enum:
                    - Guarded
                    - Always
                    - Never
                driftPolicy:
                  default: Revert
                  description: >-
                    What happens when someone changes a resource. `Revert` undoes it at once. `Report` shows
                    it, and leaves it until Git next changes that object.
                  type: string
                  enum:
                    - Revert
                    - Report
                include:
                  description: Globs, relative to subPath. When set, only matching files are read.
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 256
                  maxItems: 64
                exclude:
                  description: Globs, relative to subPath, of files that are not read.
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 256
                  maxItems: 64
                renderer:
                  description: How subPath is read. By default a `kustomization.yaml` or `Chart.yaml` there decides.
                  type: string
                  enum:
                    - Plain
                    - Kustomize
                    - Helm
                helm:
                  description: Settings for a Helm chart.
                  type: object
                  properties:
                    releaseName:
                      description: The release's name. The default is the track's name.
                      type: string
                      maxLength: 53
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    valuesFiles:
                      description: Values files, relative to subPath. A later one overrides an earlier one.
                      type: array
                      items:
                        type: string
                    values:
                      description: Values that override those of the files.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                serviceAccountName:
                  description: The ServiceAccount that every write to a resource impersonates.
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                wait:
                  description: Whether Ready also waits for every resource to be healthy.
                  type: boolean
                timeout:
                  default: 5m
                  description: How long to wait for health before the track is Stalled.
                  type: string
                  maxLength: 32
                  x-kubernetes-validations:
                    - rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1s')
                      message: must be a duration of at least 1s, such as 30s or 1h30m
                dependsOn:
                  description: Tracks that must be Ready before this one applies a new revision or spec.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        description: The track's name.
                      namespace:
                        description: Set for a GitTrack, and unset for a ClusterGitTrack.
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    required:
                      - name
                defaultNamespace:
                  description: The namespace of namespaced objects that name none.
                  type: string
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                serviceAccountNamespace:
                  description: The namespace of serviceAccountName.
                  type: string
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
              required:
                - repository
                - reference
              x-kubernetes-validations:
                - rule: has(self.serviceAccountName) == has(self.serviceAccountNamespace)
                  message: set both serviceAccountName and serviceAccountNamespace, or neither
                - rule: >-
                    !has(self.deployKey) || !has(self.deployKey.secretName) || self.deployKey.secretName == ''
                    || (has(self.deployKey.secretNamespace) && self.deployKey.secretNamespace != '')
                  message: deployKey.secretNamespace is required on a ClusterGitTrack
            status:
              description: What the controller last saw.
              default:
                observedGeneration: -1
              type: object
              properties:
                observedGeneration:
                  description: The generation of the spec that this status is about.
                  type: integer
                  format: int64
                revision:
                  description: The full SHA of the commit last applied.
                  type: string
                conditions:
                  description: Ready, Reconciling and Stalled; Healthy with spec.wait; and one for each step of a sync.
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        description: What the condition is about.
                      status:
                        type: string
                        enum:
                          - 'True'
                          - 'False'
                          - Unknown
                        description: Whether it holds.
                      reason:
                        description: The cause, as one word for programs.
                        type: string
                      message:
                        description: The cause, for people.
                        type: string
                      lastUpdateTime:
                        format: date-time
                        description: When any part last changed.
                        type: string
                      lastTransitionTime:
                        format: date-time
                        description: When the status last changed.
                        type: string
                    required:
                      - type
                      - status
                objectsDiscovered:
                  description: How many objects the path declares.
                  type: integer
                  format: int64
                objectsApplied:
                  description: How many of them have a child of this track.
                  type: integer
                  format: int64
                objectsIgnored:
                  description: How many have none, plus the files that did not parse.
                  type: integer
                  format: int64
                objectsInSync:
                  description: How many are live as the revision declares them.
                  type: integer
                  format: int64
                ignoredFiles:
                  description: >-
                    Why a file, by its path, or an object, by `namespace/child-name`, is not applied. The
                    first 50.
                  type: object
                  additionalProperties:
                    type: string
                pendingPrune:
                  description: A deletion that waits for approval, or for the rest of its commit to work.
                  type: object
                  properties:
                    id:
                      type: string
                      description: Set the annotation `faros.pusher.com/approve-prune` to this to release the prune.
                    count:
                      type: integer
                      description: How many objects would be deleted, with those of inner tracks.
                      format: int64
                    total:
                      type: integer
                      description: How many objects the track had when the hold began.
                      format: int64
                    reason:
                      type: string
                      description: Why the prune is held.
                    objects:
                      type: array
                      items:
                        type: string
                      description: The first 50 of the objects.
                  required:
                    - id
                    - count
                    - total
                    - reason
                    - objects
                approvedPrune:
                  description: Marks the approved prune that is under way, so that a restart finishes it.
                  type: string
                sizeBeforeDoubt:
                  description: >-
                    While a doubt blocks a prune, how many objects the track had when it began. The brake goes
                    by that.
                  type: integer
                  format: int64
                lastHandledReconcileAt:
                  description: The value of `faros.pusher.com/reconcile-requested-at` that this status answers.
                  type: string
                history:
                  description: The last 10 revisions, newest first.
                  type: array
                  items:
                    type: object
                    properties:
                      revision:
                        type: string
                        description: The commit's SHA.
                      subject:
                        type: string
                        description: The first line of the commit's message.
                      author:
                        type: string
                        description: The commit's author.
                      appliedAt:
                        type: string
                        format: date-time
                        description: When the track applied it.
                    required:
                      - revision
                      - subject
                      - author
                      - appliedAt
---
# Generated from api/v1alpha1 by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gittrackobjects.faros.pusher.com
spec:
  group: faros.pusher.com
  scope: Namespaced
  names:
    kind: GitTrackObject
    listKind: GitTrackObjectList
    plural: gittrackobjects
    singular: gittrackobject
    shortNames:
      - gto
  preserveUnknownFields: false
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: In Sync
          type: string
          jsonPath: .status.conditions[?(@.type=="ObjectInSync")].status
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="ObjectInSync")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: Keeps one namespaced resource as its manifest declares it, and owns it.
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              description: What is wanted.
              type: object
              properties:
                name:
                  type: string
                  description: The resource's name.
                kind:
                  type: string
                  description: The resource's kind.
                data:
                  type: string
                  format: byte
                  description: >-
                    The manifest: base64 of JSON or YAML, gzipped first when large. A track leaves out a
                    Secret's values.
                valuesRevision:
                  description: >-
                    Set when a Secret's values are left out: the commit and track generation at which they
                    last changed.
                  type: string
                serviceAccount:
                  description: '`namespace/name` of the account to impersonate. It counts only when a track wrote it.'
                  type: string
              required:
                - name
                - kind
                - data
              x-kubernetes-map-type: atomic
            status:
              description: What the controller last saw.
              type: object
              properties:
                observedGeneration:
                  description: The generation of the spec that this status is about.
                  type: integer
                  format: int64
                conditions:
                  description: 'ObjectInSync: Unknown while waiting, False on a failure.'
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        description: What the condition is about.
                      status:
                        type: string
                        enum:
                          - 'True'
                          - 'False'
                          - Unknown
                        description: Whether it holds.
                      reason:
                        description: The cause, as one word for programs.
                        type: string
                      message:
                        description: The cause, for people.
                        type: string
                      lastUpdateTime:
                        format: date-time
                        description: When any part last changed.
                        type: string
                      lastTransitionTime:
                        format: date-time
                        description: When the status last changed.
                        type: string
                    required:
                      - type
                      - status
                applied:
                  description: What was last verified. While it still holds, no request is sent.
                  type: object
                  properties:
                    digest:
                      type: string
                      description: A digest of the data and valuesRevision that were applied.
                    account:
                      description: The account that was impersonated.
                      type: string
                    uid:
                      type: string
                      description: The resource's UID.
                    fingerprint:
                      type: string
                      description: A digest of the fields that the controller owns, without a Secret's values.
                    protected:
                      description: Whether pruning is disabled for the resource.
                      type: boolean
                  required:
                    - digest
                    - uid
                    - fingerprint
                health:
                  description: >-
                    The resource's health, when its track waits for it. Otherwise a failure, or how a Job
                    ended.
                  type: object
                  properties:
                    state:
                      type: string
                      enum:
                        - Healthy
                        - Progressing
                        - Failed
                      description: Whether it works, is on its way, or has failed.
                    message:
                      type: string
                      description: What is lagging or has failed.
                  required:
                    - state
                    - message
                lastDrift:
                  description: The last change that someone else made to the resource.
                  type: object
                  properties:
                    time:
                      type: string
                      format: date-time
                      description: When it was noticed.
                    fields:
                      type: array
                      items:
                        type: string
                      description: The first 10 changed fields, as JSON pointers. Empty for a deletion.
                    manager:
                      description: The field manager that made the change, where it is known.
                      type: string
                    reverted:
                      type: boolean
                      description: Whether it was undone.
                  required:
                    - time
                    - fields
                    - reverted
              x-kubernetes-map-type: atomic
---
# Generated from api/v1alpha1 by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clustergittrackobjects.faros.pusher.com
spec:
  group: faros.pusher.com
  scope: Cluster
  names:
    kind: ClusterGitTrackObject
    listKind: ClusterGitTrackObjectList
    plural: clustergittrackobjects
    singular: clustergittrackobject
    shortNames:
      - cgto
  preserveUnknownFields: false
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: In Sync
          type: string
          jsonPath: .status.conditions[?(@.type=="ObjectInSync")].status
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="ObjectInSync")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: Keeps one cluster-scoped resource as its manifest declares it, and owns it.
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              description: What is wanted.
              type: object
              properties:
                name:
                  type: string
                  description: The resource's name.
                kind:
                  type: string
                  description: The resource's kind.
                data:
                  type: string
                  format: byte
                  description: >-
                    The manifest: base64 of JSON or YAML, gzipped first when large. A track leaves out a
                    Secret's values.
                valuesRevision:
                  description: >-
                    Set when a Secret's values are left out: the commit and track generation at which they
                    last changed.
                  type: string
                serviceAccount:
                  description: '`namespace/name` of the account to impersonate. It counts only when a track wrote it.'
                  type: string
              required:
                - name
                - kind
                - data
              x-kubernetes-map-type: atomic
            status:
              description: What the controller last saw.
              type: object
              properties:
                observedGeneration:
                  description: The generation of the spec that this status is about.
                  type: integer
                  format: int64
                conditions:
                  description: 'ObjectInSync: Unknown while waiting, False on a failure.'
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        description: What the condition is about.
                      status:
                        type: string
                        enum:
                          - 'True'
                          - 'False'
                          - Unknown
                        description: Whether it holds.
                      reason:
                        description: The cause, as one word for programs.
                        type: string
                      message:
                        description: The cause, for people.
                        type: string
                      lastUpdateTime:
                        format: date-time
                        description: When any part last changed.
                        type: string
                      lastTransitionTime:
                        format: date-time
                        description: When the status last changed.
                        type: string
                    required:
                      - type
                      - status
                applied:
                  description: What was last verified. While it still holds, no request is sent.
                  type: object
                  properties:
                    digest:
                      type: string
                      description: A digest of the data and valuesRevision that were applied.
                    account:
                      description: The account that was impersonated.
                      type: string
                    uid:
                      type: string
                      description: The resource's UID.
                    fingerprint:
                      type: string
                      description: A digest of the fields that the controller owns, without a Secret's values.
                    protected:
                      description: Whether pruning is disabled for the resource.
                      type: boolean
                  required:
                    - digest
                    - uid
                    - fingerprint
                health:
                  description: >-
                    The resource's health, when its track waits for it. Otherwise a failure, or how a Job
                    ended.
                  type: object
                  properties:
                    state:
                      type: string
                      enum:
                        - Healthy
                        - Progressing
                        - Failed
                      description: Whether it works, is on its way, or has failed.
                    message:
                      type: string
                      description: What is lagging or has failed.
                  required:
                    - state
                    - message
                lastDrift:
                  description: The last change that someone else made to the resource.
                  type: object
                  properties:
                    time:
                      type: string
                      format: date-time
                      description: When it was noticed.
                    fields:
                      type: array
                      items:
                        type: string
                      description: The first 10 changed fields, as JSON pointers. Empty for a deletion.
                    manager:
                      description: The field manager that made the change, where it is known.
                      type: string
                    reverted:
                      type: boolean
                      description: Whether it was undone.
                  required:
                    - time
                    - fields
                    - reverted
              x-kubernetes-map-type: atomic
