# Generated from api/v1alpha1 by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gittracks.faros.pusher.com
  annotations:
    helm.sh/resource-policy: keep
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
                  description: >-
                    The Git URL: `https://host/org/repo`, `ssh://user@host:port/path` or `user@host:org/repo`.
                    Or `oci://host/path` for an OCI artifact. It is required unless helm.chart is set.
                  type: string
                  minLength: 1
                  maxLength: 2048
                reference:
                  description: >-
                    A branch, a tag, a full ref such as `refs/tags/v1.0.0`, a full commit SHA, or `semver:`
                    and a range of tags. It is required with repository.
                  type: string
                  minLength: 1
                  maxLength: 1024
                subPath:
                  description: The folder to read. The default is the whole repository.
                  type: string
                deployKey:
                  description: Credentials for a private repository.
                  type: object
                  properties:
                    secretName:
                      description: >-
                        The name of the Secret with the credentials. It may also hold `known_hosts` and
                        `ca.crt`.
                      type: string
                    secretNamespace:
                      description: >-
                        The Secret's namespace. A ClusterGitTrack must set it. A GitTrack can use only its own
                        namespace.
                      type: string
                    key:
                      description: The key in the Secret that holds the credentials.
                      type: string
                    type:
                      description: >-
                        `SSH` (the default) for a private key, `HTTPBasicAuth` for `user:password`, or
                        `GitHubApp` for an App's private key, beside `githubAppID`.
                      type: string
                      enum:
                        - SSH
                        - HTTPBasicAuth
                        - GitHubApp
                        - ''
                  x-kubernetes-validations:
                    - rule: (has(self.secretName) && self.secretName != '') == (has(self.key) && self.key != '')
                      message: set both secretName and key, or neither
                cloudIdentity:
                  description: An identity for a cloud's registries, Git host and key service.
                  type: object
                  properties:
                    provider:
                      type: string
                      enum:
                        - AWS
                        - Azure
                        - GCP
                      description: The cloud.
                    serviceAccountName:
                      description: >-
                        The ServiceAccount that the cloud trusts. A ClusterGitTrack may leave it out, to use
                        the controller's own identity.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    serviceAccountNamespace:
                      description: >-
                        The account's namespace. A ClusterGitTrack must set it with the name. A GitTrack can
                        use only its own namespace.
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  required:
                    - provider
                logins:
                  description: Credentials for other hosts that the track's files name.
                  type: array
                  items:
                    type: object
                    properties:
                      host:
                        type: string
                        maxLength: 259
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?(:[0-9]{1,5})?$
                        description: The host's name, and its port unless that is the usual one.
                      secretName:
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        description: The name of the Secret with the login.
                      secretNamespace:
                        description: >-
                          The Secret's namespace. A ClusterGitTrack must set it. A GitTrack can use only its
                          own namespace.
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    required:
                      - host
                      - secretName
                  maxItems: 32
                interval:
                  default: 30s
                  description: How often Git is polled. The time varies by up to 10%, and must be at least 1s.
                  type: string
                  maxLength: 32
                  x-kubernetes-validations:
                    - rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1s')
                      message: must be a duration of at least 1s, such as 30s or 1h30m
                suspend:
                  description: While this is true, the track does not fetch, apply, delete or undo anything.
                  type: boolean
                prune:
                  default: Guarded
                  description: >-
                    What happens to objects that Git no longer declares. `Guarded` deletes them, but waits for
                    approval of a large deletion, or one of data. `Always` deletes data too, also when the
                    track is deleted. `Never` keeps them.
                  type: string
                  enum:
                    - Guarded
                    - Always
                    - Never
                driftPolicy:
                  default: Revert
                  description: >-
                    What happens when someone changes a resource in the cluster. `Revert` undoes the change at
                    once. `Report` shows it in the status, and leaves it until Git next changes that object.
                  type: string
                  enum:
                    - Revert
                    - Report
                include:
                  description: If set, only files that match one of these globs are read. The globs start at subPath.
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 256
                  maxItems: 64
                exclude:
                  description: >-
                    Files that match one of these globs are not read. The globs start at subPath. With
                    generate, they leave out folders, files or branches.
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 256
                  maxItems: 64
                renderer:
                  description: >-
                    How the folder is turned into manifests. By default, a `kustomization.yaml` there means
                    Kustomize, and a `Chart.yaml` means Helm.
                  type: string
                  enum:
                    - Plain
                    - Kustomize
                    - Helm
                    - Jsonnet
                helm:
                  description: Settings for a Helm chart.
                  type: object
                  properties:
                    chart:
                      description: A chart from a repository. Without it, the chart is the folder at subPath.
                      type: object
                      properties:
                        repository:
                          type: string
                          minLength: 1
                          maxLength: 2048
                          description: 'The chart repository: `https://host/path`, or `oci://host/path` for a registry.'
                        name:
                          type: string
                          minLength: 1
                          maxLength: 253
                          description: The chart's name.
                        version:
                          description: >-
                            A version, or a range such as `6.x`. `6.1.0@sha256:…` takes only the archive with
                            that digest. The default is the newest release.
                          type: string
                          maxLength: 256
                        secretName:
                          description: The name of the Secret with the login, or with `ca.crt`.
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        secretNamespace:
                          description: >-
                            The Secret's namespace. A ClusterGitTrack must set it. A GitTrack can use only its
                            own namespace.
                          type: string
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      required:
                        - repository
                        - name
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
                    valuesFrom:
                      description: >-
                        ConfigMaps and Secrets with values. Each overrides the files, and the entries before
                        it.
                      type: array
                      items:
                        type: object
                        properties:
                          kind:
                            type: string
                            enum:
                              - ConfigMap
                              - Secret
                            description: The kind of the object.
                          name:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                            description: The object's name.
                          namespace:
                            description: >-
                              The object's namespace. A ClusterGitTrack must set it. A GitTrack can use only
                              its own namespace.
                            type: string
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          optional:
                            description: If true, it is no error that the object does not exist.
                            type: boolean
                          key:
                            description: The key that holds the values. The default is `values.yaml`.
                            type: string
                            minLength: 1
                            maxLength: 253
                          targetPath:
                            description: If set, the key holds one value, which goes to this path, such as `db.password`.
                            type: string
                            minLength: 1
                            maxLength: 250
                          parseAs:
                            description: >-
                              How the value for targetPath is read. `Set`: as by helm's --set, like Flux.
                              `Text`: as it is, always a string.
                            type: string
                            enum:
                              - Set
                              - Text
                        required:
                          - kind
                          - name
                      maxItems: 64
                    values:
                      description: Values that override the files and valuesFrom.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    parameters:
                      description: Single values that override all others, as with helm's --set.
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            minLength: 1
                            maxLength: 250
                            description: A path, such as `image.tag` or `hosts[0]`.
                          value:
                            type: string
                            maxLength: 4096
                            description: Read as by helm's --set, but a comma outside a list needs no backslash.
                        required:
                          - name
                          - value
                      maxItems: 256
                jsonnet:
                  description: Settings for the renderer Jsonnet.
                  type: object
                  properties:
                    extVars:
                      description: External variables, for `std.extVar`.
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            minLength: 1
                            maxLength: 256
                            pattern: ^[^=-][^=]*$
                            description: The name.
                          value:
                            type: string
                            maxLength: 65536
                            description: Text, or with `code` a Jsonnet expression.
                          code:
                            description: If true, the value is evaluated.
                            type: boolean
                        required:
                          - name
                          - value
                      maxItems: 256
                    tlas:
                      description: Top-level arguments, for each file that is a function.
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            minLength: 1
                            maxLength: 256
                            pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                            description: The name.
                          value:
                            type: string
                            maxLength: 65536
                            description: Text, or with `code` a Jsonnet expression.
                          code:
                            description: If true, the value is evaluated.
                            type: boolean
                        required:
                          - name
                          - value
                      maxItems: 256
                    libs:
                      description: Library folders, from the repository's root. The last is searched first.
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 2048
                      maxItems: 64
                kustomize:
                  description: Changes that Kustomize makes to the output of any renderer.
                  type: object
                  properties:
                    patches:
                      description: Patches, as in a kustomization.
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      maxItems: 256
                    images:
                      description: Image overrides, as in a kustomization.
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      maxItems: 256
                    components:
                      description: Folders of Kustomize components, relative to subPath.
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 2048
                      maxItems: 64
                    namePrefix:
                      description: What to put before the name of every object, as in a kustomization.
                      type: string
                      minLength: 1
                      maxLength: 200
                    nameSuffix:
                      description: What to put after the name of every object.
                      type: string
                      minLength: 1
                      maxLength: 200
                    namespace:
                      description: The namespace to put every namespaced object in.
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                images:
                  description: Images whose newest tag and digest replace those in the rendered objects.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        minLength: 1
                        maxLength: 255
                        description: The image with no tag, such as `registry.example.com/shop/web` or `nginx`.
                      range:
                        description: Takes the highest version in this range, such as `1.x`.
                        type: string
                        minLength: 1
                        maxLength: 512
                      pattern:
                        description: A regular expression for tags. Takes the one whose group `order` is the highest.
                        type: string
                        minLength: 1
                        maxLength: 256
                      tag:
                        description: Takes the digest that this tag points at.
                        type: string
                        minLength: 1
                        maxLength: 128
                      minimumAge:
                        description: How long gittrack must have known a digest before it takes it.
                        type: string
                        maxLength: 32
                        x-kubernetes-validations:
                          - rule: >-
                              self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >=
                              duration('1s')
                            message: must be a duration of at least 1s, such as 30s or 1h30m
                      variable:
                        description: >-
                          With `WEB`, `${WEB}` is the whole image, and `${WEB_TAG}` and `${WEB_DIGEST}` are
                          its parts.
                        type: string
                        maxLength: 63
                        pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                    required:
                      - name
                    x-kubernetes-validations:
                      - rule: '[has(self.range), has(self.pattern), has(self.tag)].filter(x, x).size() == 1'
                        message: set exactly one of range, pattern and tag
                  maxItems: 32
                substitute:
                  description: Variables for `${name}` in the rendered objects.
                  type: object
                  properties:
                    values:
                      description: Variables by name. They override those of `from`.
                      type: object
                      additionalProperties:
                        type: string
                      maxProperties: 1000
                    from:
                      description: ConfigMaps and Secrets whose keys are variables. A later one overrides an earlier one.
                      type: array
                      items:
                        type: object
                        properties:
                          kind:
                            type: string
                            enum:
                              - ConfigMap
                              - Secret
                            description: The kind of the object.
                          name:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                            description: The object's name.
                          namespace:
                            description: >-
                              The object's namespace. A ClusterGitTrack must set it. A GitTrack can use only
                              its own namespace.
                            type: string
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          optional:
                            description: If true, it is no error that the object does not exist.
                            type: boolean
                          removeNewlines:
                            description: If true, each value loses its newlines, as in Flux.
                            type: boolean
                        required:
                          - kind
                          - name
                      maxItems: 64
                decryption:
                  description: The keys for files that are encrypted with SOPS.
                  type: object
                  properties:
                    secretName:
                      description: The name of the Secret with the keys. It is required unless cloudIdentity is set.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    secretNamespace:
                      description: >-
                        The Secret's namespace. A ClusterGitTrack must set it. A GitTrack can use only its own
                        namespace.
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                verify:
                  description: If set, only commits, artifacts and charts that a trusted signer has signed are applied.
                  type: object
                  properties:
                    secretName:
                      description: >-
                        The name of the Secret with the trusted public keys, as `*.pub`, `*.sshpub` or
                        `*.asc`.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    secretNamespace:
                      description: >-
                        The Secret's namespace. A ClusterGitTrack must set it. A GitTrack can use only its own
                        namespace.
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    identities:
                      description: Who may sign with cosign and no key.
                      type: array
                      items:
                        type: object
                        properties:
                          issuer:
                            type: string
                            minLength: 1
                            maxLength: 512
                            description: The OIDC issuer, or a regular expression for all of it.
                          subject:
                            type: string
                            minLength: 1
                            maxLength: 512
                            description: The email address or workflow, or a regular expression for all of it.
                        required:
                          - issuer
                          - subject
                      minItems: 1
                      maxItems: 32
                    trustedRootSecretName:
                      description: A Secret in the same namespace, with the `trusted_root.json` of a private Sigstore.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    sources:
                      description: What must be signed. A track with a Git repository lists `OCI` to use a cosign key.
                      type: array
                      items:
                        type: string
                        enum:
                          - Git
                          - OCI
                      minItems: 1
                      maxItems: 2
                generate:
                  description: >-
                    Makes a track for each folder, file, branch, pull request, list entry or cluster, or for
                    each combination of several.
                  type: object
                  properties:
                    directories:
                      description: Globs of folders. Each match gets a track.
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 256
                      maxItems: 64
                    files:
                      description: Globs of parameter files. Each match gets a track.
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 256
                      maxItems: 64
                    branches:
                      description: Globs of branch names. Each match gets a track.
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 256
                      maxItems: 64
                    pullRequests:
                      description: Open pull requests. Each match gets a track.
                      type: object
                      properties:
                        type:
                          type: string
                          enum:
                            - GitHub
                            - GitLab
                            - Gitea
                            - Bitbucket
                            - AzureDevOps
                          description: The Git host.
                        repository:
                          description: The Git URL of the requests' repository. The default is the track's.
                          type: string
                          minLength: 1
                          maxLength: 2048
                        secretName:
                          description: >-
                            The name of the Secret with `token`, and the server's `url` if that is not the
                            repository's.
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        secretNamespace:
                          description: >-
                            The Secret's namespace. A ClusterGitTrack must set it. A GitTrack can use only its
                            own namespace.
                          type: string
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        labels:
                          description: A request must have all of these. Bitbucket has no labels.
                          type: array
                          items:
                            type: string
                            minLength: 1
                            maxLength: 256
                          minItems: 1
                          maxItems: 16
                        branches:
                          description: If set, one of these globs must match the request's branch.
                          type: array
                          items:
                            type: string
                            minLength: 1
                            maxLength: 256
                          maxItems: 64
                        forks:
                          description: If true, requests from forks count too. It needs labels.
                          type: boolean
                      required:
                        - type
                    list:
                      description: Parameters. Each entry gets a track.
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      maxItems: 1000
                    clusters:
                      description: Registered clusters. Each that the track may use gets a track.
                      type: object
                      properties:
                        selector:
                          description: Which clusters, by their Secrets' labels. Unset, all.
                          type: object
                          properties:
                            matchLabels:
                              description: Labels that must all be there, with these values.
                              type: object
                              additionalProperties:
                                type: string
                                maxLength: 63
                              maxProperties: 32
                            matchExpressions:
                              description: Tests that must all hold.
                              type: array
                              items:
                                type: object
                                properties:
                                  key:
                                    type: string
                                    minLength: 1
                                    maxLength: 317
                                    description: The label's key.
                                  operator:
                                    type: string
                                    enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                    description: How the label is tested.
                                  values:
                                    description: For `In` and `NotIn`.
                                    type: array
                                    items:
                                      type: string
                                      maxLength: 63
                                    maxItems: 64
                                required:
                                  - key
                                  - operator
                              maxItems: 32
                        secretNamespace:
                          description: >-
                            The Secret's namespace. A ClusterGitTrack must set it. A GitTrack can use only its
                            own namespace.
                          type: string
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    template:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      description: The track to make, with parameters written as `${name}`.
                  required:
                    - template
                ignoreFields:
                  description: Fields that others may set, for objects that you cannot annotate.
                  type: array
                  items:
                    type: object
                    properties:
                      target:
                        description: The objects that match all of its fields. The default is every object.
                        type: object
                        properties:
                          group:
                            description: The API group, such as `apps`.
                            type: string
                            maxLength: 253
                          kind:
                            description: The kind.
                            type: string
                            maxLength: 63
                          name:
                            description: The name. `*` stands for any text.
                            type: string
                            maxLength: 253
                          namespace:
                            description: The namespace.
                            type: string
                            maxLength: 63
                      paths:
                        type: array
                        items:
                          type: string
                          minLength: 2
                          maxLength: 512
                          pattern: ^/
                        minItems: 1
                        maxItems: 64
                        description: JSON pointers, such as `/spec/replicas`.
                    required:
                      - paths
                  maxItems: 64
                healthChecks:
                  description: Rules for the health of custom kinds.
                  type: array
                  items:
                    type: object
                    properties:
                      apiVersion:
                        type: string
                        minLength: 1
                        maxLength: 317
                        description: Only its group counts.
                      kind:
                        description: The kind. The default is each kind of the group that has no rule of its own.
                        type: string
                        maxLength: 63
                      inProgress:
                        description: A CEL expression that holds while the resource is on its way. It is tried first.
                        type: string
                        minLength: 1
                        maxLength: 4096
                      failed:
                        description: One that holds when it has failed. It is tried second.
                        type: string
                        minLength: 1
                        maxLength: 4096
                      current:
                        type: string
                        minLength: 1
                        maxLength: 4096
                        description: One that holds when it is healthy.
                    required:
                      - apiVersion
                      - current
                  maxItems: 64
                cluster:
                  description: Another cluster, in which the track then runs under the same name.
                  type: object
                  properties:
                    secretName:
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                      description: >-
                        The name of a Secret with `kubeconfig` and the label `faros.pusher.com/cluster`, or of
                        Cluster API's kubeconfig Secret.
                    secretNamespace:
                      description: >-
                        The Secret's namespace. A ClusterGitTrack must set it. A GitTrack can use only its own
                        namespace.
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    copySecrets:
                      description: If true, the Secrets that the track names are sent there from this cluster.
                      type: boolean
                  required:
                    - secretName
                serviceAccountName:
                  description: The controller impersonates this ServiceAccount for every write to a resource.
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                wait:
                  description: If true, the track is Ready only when every resource is healthy.
                  type: boolean
                timeout:
                  default: 5m
                  description: How long to wait for health, or for a hook, before that counts as a failure.
                  type: string
                  maxLength: 32
                  x-kubernetes-validations:
                    - rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1s')
                      message: must be a duration of at least 1s, such as 30s or 1h30m
                follow:
                  description: Takes only the revisions that other tracks have held healthy.
                  type: object
                  properties:
                    tracks:
                      description: The upstreams, by name.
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
                            description: >-
                              The track's namespace. The default is this track's. With none, it is a
                              ClusterGitTrack.
                            type: string
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          kind:
                            description: The track's kind. A GitTrack needs it to name a ClusterGitTrack.
                            type: string
                            enum:
                              - GitTrack
                              - ClusterGitTrack
                        required:
                          - name
                      minItems: 1
                      maxItems: 10
                    selector:
                      description: The upstreams, by label, among the tracks of this one's kind and namespace.
                      type: object
                      properties:
                        matchLabels:
                          description: Labels that must all be there, with these values.
                          type: object
                          additionalProperties:
                            type: string
                            maxLength: 63
                          maxProperties: 32
                        matchExpressions:
                          description: Tests that must all hold.
                          type: array
                          items:
                            type: object
                            properties:
                              key:
                                type: string
                                minLength: 1
                                maxLength: 317
                                description: The label's key.
                              operator:
                                type: string
                                enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                description: How the label is tested.
                              values:
                                description: For `In` and `NotIn`.
                                type: array
                                items:
                                  type: string
                                  maxLength: 63
                                maxItems: 64
                            required:
                              - key
                              - operator
                          maxItems: 32
                    soak:
                      description: How long each must have been healthy. By default, a moment is enough.
                      type: string
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: >-
                            self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >=
                            duration('1s')
                          message: must be a duration of at least 1s, such as 30s or 1h30m
                    maxConcurrent:
                      description: >-
                        How many tracks of this kind and namespace that have the same `follow` may change at
                        once. One that fails stops the others.
                      type: integer
                      format: int64
                  x-kubernetes-validations:
                    - rule: has(self.tracks) != has(self.selector)
                      message: set either tracks or selector
                validation:
                  description: >-
                    With `All`, every changed object is dry-run first, and nothing is applied if one is
                    refused. The default is `None`.
                  type: string
                  enum:
                    - None
                    - All
                approval:
                  description: With `Manual`, each change waits until a person approves it. The default is `Automatic`.
                  type: string
                  enum:
                    - Automatic
                    - Manual
                windows:
                  description: When changes may begin. With an `Allow` window, they may at no other time.
                  type: array
                  items:
                    type: object
                    properties:
                      kind:
                        type: string
                        enum:
                          - Allow
                          - Deny
                        description: Whether changes may begin in it, or may not. `Deny` wins.
                      schedule:
                        type: string
                        minLength: 1
                        maxLength: 256
                        description: When it begins, in the five fields of cron, such as `0 9 * * 1-5`.
                      duration:
                        type: string
                        maxLength: 32
                        x-kubernetes-validations:
                          - rule: >-
                              self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >=
                              duration('1s')
                            message: must be a duration of at least 1s, such as 30s or 1h30m
                        description: How long it lasts.
                      timeZone:
                        description: A name such as `Europe/Berlin`. The default is UTC.
                        type: string
                        minLength: 1
                        maxLength: 64
                    required:
                      - kind
                      - schedule
                      - duration
                  maxItems: 32
                rollback:
                  description: >-
                    With `OnFailure`, the track returns to the last healthy revision when one fails. The
                    default is `Never`.
                  type: string
                  enum:
                    - Never
                    - OnFailure
                notify:
                  description: >-
                    Who is told of the track's failures and changes. It replaces the controller's default for
                    chat, for commit statuses, or for both. An empty list tells nobody.
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        enum:
                          - Slack
                          - Teams
                          - Discord
                          - Webhook
                          - GitHub
                          - GitLab
                          - Gitea
                          - Bitbucket
                          - AzureDevOps
                        description: A chat, a signed webhook, or a Git host that takes commit statuses.
                      secretName:
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        description: The name of the Secret with `url`, `token`, or both.
                      secretNamespace:
                        description: >-
                          The Secret's namespace. A ClusterGitTrack must set it. A GitTrack can use only its
                          own namespace.
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      'on':
                        description: What a chat or webhook is told of. The default is all but `Success`.
                        type: array
                        items:
                          type: string
                          enum:
                            - Failure
                            - Hold
                            - Approval
                            - Promotion
                            - Rollback
                            - Recovery
                            - Success
                        minItems: 1
                        maxItems: 7
                      'true':
                        description: The same as `on`. kubectl, like all of YAML 1.1, reads an unquoted `on` as this.
                        type: array
                        items:
                          type: string
                          enum:
                            - Failure
                            - Hold
                            - Approval
                            - Promotion
                            - Rollback
                            - Recovery
                            - Success
                        minItems: 1
                        maxItems: 7
                    required:
                      - type
                      - secretName
                    x-kubernetes-validations:
                      - rule: '!has(self.on) || !has(self.__true__)'
                        message: on is set twice, once without quotes and so as "true"
                      - rule: >-
                          self.type in ['Slack', 'Teams', 'Discord', 'Webhook'] || !(has(self.on) ||
                          has(self.__true__))
                        message: 'a commit status follows every change: remove on'
                  maxItems: 8
                dependsOn:
                  description: >-
                    Tracks that must be Ready before this one applies a new commit or a change of its spec.
                    They are GitTracks of the same namespace, or ClusterGitTracks.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        description: The track's name.
                      kind:
                        description: The track's kind. A GitTrack needs it to name a ClusterGitTrack.
                        type: string
                        enum:
                          - GitTrack
                          - ClusterGitTrack
                    required:
                      - name
              x-kubernetes-validations:
                - rule: has(self.repository) == has(self.reference)
                  message: set both repository and reference, or neither
                - rule: has(self.repository) || (has(self.helm) && has(self.helm.chart))
                  message: repository and reference are required, unless helm.chart is set
                - rule: '!has(self.decryption) || has(self.decryption.secretName) || has(self.cloudIdentity)'
                  message: decryption needs a secretName, unless cloudIdentity is set
                - rule: '!has(self.cloudIdentity) || has(self.cloudIdentity.serviceAccountName)'
                  message: cloudIdentity.serviceAccountName is required on a GitTrack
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
                  description: >-
                    The full SHA of the commit last applied. Among more than 100 tracks, one that changes
                    nothing may show late. Of a chart or an OCI artifact, it is `version@digest`.
                  type: string
                tag:
                  description: The tag that a `semver:` reference resolved to.
                  type: string
                chart:
                  description: The chart from helm.chart that was last applied.
                  type: object
                  properties:
                    name:
                      type: string
                      description: The chart's name.
                    version:
                      type: string
                      description: The version that the range resolved to.
                    digest:
                      type: string
                      description: The digest of the chart's archive.
                  required:
                    - name
                    - version
                    - digest
                inputs:
                  description: All else that the objects last applied were rendered from.
                  type: array
                  items:
                    type: object
                    properties:
                      kind:
                        type: string
                        enum:
                          - Git
                          - Chart
                          - File
                          - Branches
                          - PullRequests
                          - Image
                          - Clusters
                          - ConfigMap
                          - Secret
                        description: What the input is.
                      name:
                        type: string
                        description: Its URL, the `namespace/name` of an object, or the namespace of the clusters.
                      reference:
                        description: The branch, tag or commit, or the chart's name and range.
                        type: string
                      revision:
                        type: string
                        description: >-
                          The commit, the version and digest, the object's resourceVersion, or a digest of the
                          clusters.
                    required:
                      - kind
                      - name
                      - revision
                paths:
                  description: >-
                    The files and folders that they were rendered from. After a restart, a change to these
                    goes first.
                  type: array
                  items:
                    type: string
                resolved:
                  description: Where each branch, tag and range led at the last sync that began.
                  type: object
                  properties:
                    spec:
                      type: string
                      description: A digest of the fields of the spec that decide the objects.
                    references:
                      type: array
                      items:
                        type: object
                        properties:
                          kind:
                            type: string
                            enum:
                              - Git
                              - Chart
                              - Artifact
                            description: What the source is.
                          name:
                            type: string
                            description: Its URL.
                          reference:
                            type: string
                            description: The branch, tag or range. A chart's name comes before its range.
                          revision:
                            type: string
                            description: The commit, or the version and digest.
                          version:
                            description: The version that a range resolved to.
                            type: string
                          time:
                            description: When the commit or artifact was made.
                            type: string
                            format: date-time
                        required:
                          - kind
                          - name
                          - reference
                          - revision
                      description: The track's own reference, and those of its inputs.
                  required:
                    - spec
                    - references
                images:
                  description: What the track has chosen for each of spec.images.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        description: The image's full name.
                      chosen:
                        description: The `tag@digest` that its newest revision has.
                        type: string
                      isVerified:
                        description: Whether the signature of that was checked.
                        type: boolean
                      seen:
                        description: 'With minimumAge: the chosen one, and up to 20 that may follow it, newest first.'
                        type: array
                        items:
                          type: object
                          properties:
                            revision:
                              type: string
                              description: Its `tag@digest`.
                            at:
                              type: string
                              format: date-time
                              description: When it was first seen.
                          required:
                            - revision
                            - at
                      replaced:
                        description: >-
                          The last 10 digests that the chosen tag had before. The track does not return to
                          them.
                        type: array
                        items:
                          type: string
                      message:
                        description: What waits or was passed over, or why the registry cannot tell.
                        type: string
                    required:
                      - name
                failedImages:
                  description: The last 50 images that a rollback has taken back. They are not tried again.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        description: The image's full name.
                      revision:
                        type: string
                        description: Its `tag@digest`.
                      returnedTo:
                        type: string
                        description: The `tag@digest` that the rollback returned to.
                      rollback:
                        type: string
                        description: To try it again, set the annotation `faros.pusher.com/end-rollback` to this value.
                    required:
                      - name
                      - revision
                      - returnedTo
                      - rollback
                wentBack:
                  description: Set after a branch or tag has returned to an ancestor.
                  type: object
                  properties:
                    reason:
                      type: string
                      description: What went back, and from where to where.
                    at:
                      description: Stands for the revision that it went back to, until the next comes.
                      type: string
                    holdsPrune:
                      description: Whether deletions are left, which wait for approval.
                      type: boolean
                  required:
                    - reason
                release:
                  description: What keeps the values that charts generate stable.
                  type: object
                  properties:
                    name:
                      type: string
                      description: The release's name.
                    number:
                      type: integer
                      description: It grows by one when a chart or its values change. Generated passwords stay even then.
                      format: int64
                    digest:
                      type: string
                      description: A digest of the charts and their values, without a Secret's.
                    secretVersions:
                      description: A digest of the resourceVersions of the Secrets in helm.valuesFrom.
                      type: string
                    isUpgrade:
                      type: boolean
                      description: The charts' `.Release.IsUpgrade`.
                    revision:
                      description: Set for charts that read their revision.
                      type: object
                      properties:
                        number:
                          type: integer
                          description: The charts' `.Release.Revision`.
                          format: int64
                        highest:
                          type: integer
                          description: The highest so far, which is another after a rollback.
                          format: int64
                        source:
                          type: string
                          description: A digest of the files, options and inputs that have this number.
                      required:
                        - number
                        - highest
                        - source
                    isLive:
                      description: >-
                        Whether the release renews no generated value: it took over what existed, or changed
                        no object.
                      type: boolean
                  required:
                    - name
                    - number
                    - digest
                    - isUpgrade
                hookRun:
                  description: The latest run of the hooks.
                  type: object
                  properties:
                    id:
                      type: string
                      description: Identifies the run.
                    hooks:
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            description: The hook, as `Kind namespace/name`.
                          phase:
                            type: string
                            enum:
                              - PreSync
                              - Sync
                              - PostSync
                              - SyncFail
                              - PreDelete
                              - PostDelete
                            description: When the hook runs.
                          state:
                            type: string
                            enum:
                              - Pending
                              - Running
                              - Succeeded
                              - Failed
                            description: How far it is. The last two are final.
                          message:
                            description: Why it failed.
                            type: string
                          retries:
                            description: How often a sync request has retried it.
                            type: integer
                            format: int64
                        required:
                          - name
                          - phase
                          - state
                      description: The hooks, in their order.
                    finished:
                      type: boolean
                      description: Whether all has been done, and nothing has failed.
                    event:
                      type: string
                      enum:
                        - Install
                        - Upgrade
                        - Rollback
                      description: Which of a chart's hooks it runs.
                    finishesInstall:
                      description: Whether it also runs the post-install hooks that the run before did not reach.
                      type: boolean
                    source:
                      type: string
                      description: A digest of the files, options and inputs that the objects were rendered from.
                    digest:
                      type: string
                      description: A digest of the objects and hooks, without a Secret's values.
                    objectsDigest:
                      type: string
                      description: The same for the objects alone.
                  required:
                    - id
                    - hooks
                    - finished
                    - event
                    - source
                    - digest
                    - objectsDigest
                deleteHooks:
                  description: How many delete hooks there are. Only `gittrack delete --cascade` runs them.
                  type: integer
                  format: int64
                deleteRun:
                  description: The run of the delete hooks.
                  type: object
                  properties:
                    id:
                      type: string
                      description: Identifies the run.
                    hooks:
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            description: The hook, as `Kind namespace/name`.
                          phase:
                            type: string
                            enum:
                              - PreSync
                              - Sync
                              - PostSync
                              - SyncFail
                              - PreDelete
                              - PostDelete
                            description: When the hook runs.
                          state:
                            type: string
                            enum:
                              - Pending
                              - Running
                              - Succeeded
                              - Failed
                            description: How far it is. The last two are final.
                          message:
                            description: Why it failed.
                            type: string
                          retries:
                            description: How often a sync request has retried it.
                            type: integer
                            format: int64
                        required:
                          - name
                          - phase
                          - state
                      description: The hooks, in their order.
                    finished:
                      type: boolean
                      description: Whether all has been done, and nothing has failed.
                    request:
                      type: string
                      description: The value of `faros.pusher.com/run-delete-hooks` that it answers.
                  required:
                    - id
                    - hooks
                    - finished
                    - request
                deleteData:
                  description: The answer to `gittrack delete --cascade`, for a track that has data.
                  type: object
                  properties:
                    request:
                      type: string
                      description: The value of `faros.pusher.com/delete-data` that it answers.
                    failure:
                      description: Why the data would not be deleted with the track.
                      type: string
                  required:
                    - request
                followsHealth:
                  description: Whether waves or PostSync hooks need the health of the resources.
                  type: boolean
                conditions:
                  description: Ready, Reconciling, Stalled, Healthy, and one condition for each step of a sync.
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
                        description: Whether the condition holds.
                      reason:
                        description: The cause, as one word for programs.
                        type: string
                      message:
                        description: The cause, for people.
                        type: string
                      lastUpdateTime:
                        format: date-time
                        description: When the status, reason or message last changed.
                        type: string
                      lastTransitionTime:
                        format: date-time
                        description: When the status last changed.
                        type: string
                    required:
                      - type
                      - status
                details:
                  description: The parts of Ready's message, with the cause first. Of a Ready track, only its notes.
                  type: array
                  items:
                    type: string
                phases:
                  description: Where the sync stands, in the order of its plan.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        description: Such as `Fetch`, `PreSync hooks`, `Wave 1` or `Prune`.
                      state:
                        type: string
                        enum:
                          - Done
                          - Running
                          - Waiting
                          - Blocked
                          - Failed
                          - Not begun
                        description: >-
                          How it stands. `Waiting` is for a gate or an approval, and `Blocked` for a
                          dependency.
                      detail:
                        description: What it waits for, or why it has failed.
                        type: string
                    required:
                      - name
                      - state
                objectsDiscovered:
                  description: How many objects the folder declares.
                  type: integer
                  format: int64
                objectsApplied:
                  description: How many of the declared objects have a child of this track.
                  type: integer
                  format: int64
                objectsIgnored:
                  description: >-
                    How many of the declared objects have no child of this track, plus the files that did not
                    parse.
                  type: integer
                  format: int64
                objectsInSync:
                  description: How many of the declared objects are live as the revision declares them.
                  type: integer
                  format: int64
                ignoredFiles:
                  description: >-
                    The first 50 files and objects that are not applied, each with the reason. The key is the
                    path of a file, or the `namespace/child-name` of an object.
                  type: object
                  additionalProperties:
                    type: string
                pendingPrune:
                  description: A deletion that waits for approval, or for the rest of its commit to work.
                  type: object
                  properties:
                    id:
                      type: string
                      description: >-
                        To approve the deletion, set the annotation `faros.pusher.com/approve-prune` to this
                        value.
                    count:
                      type: integer
                      description: How many objects would be deleted, including those of tracks that would be deleted.
                      format: int64
                    total:
                      type: integer
                      description: How many objects the track had when the deletion began to wait.
                      format: int64
                    reason:
                      type: string
                      description: Why the deletion waits.
                    objects:
                      type: array
                      items:
                        type: string
                      description: >-
                        The objects that would be deleted: up to 1,000 that hold data, and then others up to
                        50 in all.
                  required:
                    - id
                    - count
                    - total
                    - reason
                    - objects
                approvedPrune:
                  description: >-
                    Identifies an approved deletion that is under way, so that the controller can finish it
                    after a restart.
                  type: string
                clusterInputs:
                  description: >-
                    What the objects depend on besides Git and the spec. A deletion that follows from a change
                    here needs an approval.
                  type: object
                  properties:
                    versions:
                      type: object
                      additionalProperties:
                        type: string
                      description: A version for each ConfigMap, Secret, download, look-up and API. It tells no value.
                    dropped:
                      description: A digest of the objects that the track no longer declared at the time.
                      type: string
                  required:
                    - versions
                sizeBeforeDoubt:
                  description: >-
                    How many objects the track had when a failure, such as a broken file, began to block a
                    deletion. This number later decides whether the deletion counts as large.
                  type: integer
                  format: int64
                lastHandledReconcileAt:
                  description: >-
                    The value of `faros.pusher.com/reconcile-requested-at` that the controller has last acted
                    on.
                  type: string
                unresolvedFailures:
                  description: >-
                    The last failure of each stage since the track was Ready. With this, each is notified
                    once, and so is the recovery.
                  type: array
                  items:
                    type: object
                    properties:
                      stage:
                        type: string
                        enum:
                          - Spec
                          - Fetch
                          - Render
                          - Apply
                          - Hooks
                          - Health
                          - Prune
                          - Rollback
                          - Cluster
                        description: What failed.
                      id:
                        type: string
                        description: Tells it from other failures of that stage.
                    required:
                      - stage
                      - id
                history:
                  description: >-
                    Up to 10 revisions, newest first. Those that changed nothing for the track are the first
                    to go.
                  type: array
                  items:
                    type: object
                    properties:
                      revision:
                        type: string
                        description: The commit's SHA, or `version@digest`.
                      recipe:
                        description: The key in `status.recipes` of the spec and remote inputs that it was rendered with.
                        type: string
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
                      outcome:
                        description: >-
                          How it ended. `Superseded` means that the next came before it had, and `Applied`
                          that a release before 0.3.0 did not check its health.
                        type: string
                        enum:
                          - Progressing
                          - Healthy
                          - Failed
                          - RolledBack
                          - Superseded
                          - Applied
                      isSynced:
                        description: Set where all was applied, and only its health is wanting.
                        type: boolean
                      wasFailing:
                        description: Set where health was failing before it came, and has not recovered.
                        type: boolean
                      message:
                        description: Why it failed.
                        type: string
                      note:
                        description: >-
                          How it came to be applied, if by an approval, an override or a rollback, and who did
                          that.
                        type: string
                      pruneApprovedBy:
                        description: Who last approved a held prune while it was the newest.
                        type: string
                      chart:
                        description: The version of helm.chart.
                        type: string
                      images:
                        description: The tags of spec.images.
                        type: string
                      fingerprint:
                        type: string
                        description: Stands for the objects that it declares. It tells nothing of a Secret's values.
                    required:
                      - revision
                      - subject
                      - author
                      - appliedAt
                failedRenders:
                  description: >-
                    The last 3 changes of which nothing was applied, because they do not render. `gittrack
                    status` shows them in the history.
                  type: array
                  items:
                    type: object
                    properties:
                      revision:
                        type: string
                        description: The commit's SHA, or `version@digest`.
                      subject:
                        type: string
                        description: The first line of the commit's message.
                      author:
                        type: string
                        description: The commit's author.
                      failedAt:
                        type: string
                        format: date-time
                        description: When the track first tried it.
                      message:
                        type: string
                        description: Its errors.
                      after:
                        description: The newest revision of the history at that time.
                        type: string
                      fingerprint:
                        type: string
                        description: Stands for the objects that it declares. It tells nothing of a Secret's values.
                    required:
                      - revision
                      - subject
                      - author
                      - failedAt
                      - message
                      - fingerprint
                lastHealthyRevision:
                  description: The newest revision that was applied in full, and then was healthy.
                  type: string
                latestChange:
                  description: The newest commit that changed the track's objects, applied or not.
                  type: object
                  properties:
                    revision:
                      type: string
                      description: The commit's SHA, or `version@digest`.
                    subject:
                      type: string
                      description: The first line of the commit's message.
                    author:
                      type: string
                      description: The commit's author.
                    fingerprint:
                      type: string
                      description: Stands for the objects that it declares. It tells nothing of a Secret's values.
                    state:
                      type: string
                      enum:
                        - Pending
                        - Progressing
                        - Healthy
                        - Failed
                      description: >-
                        How far it is. `Pending` waits for an approval, a window, a dependency or the end of a
                        pin.
                  required:
                    - revision
                    - subject
                    - author
                    - fingerprint
                    - state
                evidence:
                  description: Which revisions were healthy, and when. Set while some track follows this one.
                  type: object
                  properties:
                    source:
                      type: string
                      description: A digest of the repository and reference that these are from.
                    revisions:
                      type: array
                      items:
                        type: object
                        properties:
                          revision:
                            type: string
                            description: The commit's SHA, or `version@digest`.
                          tag:
                            description: The tag that a `semver:` reference resolved to.
                            type: string
                          subject:
                            description: The first line of the commit's message.
                            type: string
                          committedAt:
                            description: When the commit was made.
                            type: string
                            format: date-time
                          inputs:
                            description: The charts, images and other remote inputs.
                            type: array
                            items:
                              type: object
                              properties:
                                kind:
                                  type: string
                                  description: What the input is, as in `status.inputs`.
                                name:
                                  type: string
                                  description: Its URL.
                                reference:
                                  description: The branch, tag or range by which the upstream names it.
                                  type: string
                                revision:
                                  type: string
                                  description: The commit, or the version and digest.
                              required:
                                - kind
                                - name
                                - revision
                          takenAt:
                            type: string
                            format: date-time
                            description: When the upstream took it, or a person promoted it.
                          state:
                            type: string
                            enum:
                              - Progressing
                              - Healthy
                              - Replaced
                              - Ended
                              - Failed
                              - RolledBack
                            description: >-
                              `Replaced` goes on soaking while its successors are healthy. `Ended` keeps the
                              time that it has.
                          objects:
                            description: A digest of its objects, and those of inner tracks.
                            type: string
                          healthySince:
                            description: Since when it was healthy.
                            type: string
                            format: date-time
                          healthyUntil:
                            description: When that was last confirmed, as at the end of a soak.
                            type: string
                            format: date-time
                          degradedAfterMs:
                            description: Set if it failed while it soaked. No follower with a longer soak takes it.
                            type: number
                        required:
                          - revision
                          - takenAt
                          - state
                      description: Up to 40, newest first.
                  required:
                    - source
                    - revisions
                follow:
                  description: Set with spec.follow.
                  type: object
                  properties:
                    current:
                      description: The last promotion that has begun. With no evidence, the track stays at it.
                      type: object
                      properties:
                        revision:
                          type: string
                          description: The commit's SHA, or `version@digest`.
                        tag:
                          description: The tag that a `semver:` reference resolved to.
                          type: string
                        subject:
                          description: The first line of the commit's message.
                          type: string
                        committedAt:
                          description: When the commit was made.
                          type: string
                          format: date-time
                        inputs:
                          description: The charts, images and other remote inputs.
                          type: array
                          items:
                            type: object
                            properties:
                              kind:
                                type: string
                                description: What the input is, as in `status.inputs`.
                              name:
                                type: string
                                description: Its URL.
                              reference:
                                description: The branch, tag or range by which the upstream names it.
                                type: string
                              revision:
                                type: string
                                description: The commit, or the version and digest.
                            required:
                              - kind
                              - name
                              - revision
                        takenAt:
                          type: string
                          format: date-time
                          description: When the upstream took it, or a person promoted it.
                        source:
                          type: string
                          description: A digest of the repository that it is from.
                        basis:
                          description: The evidence, or who went past it. Unset for what the track had.
                          type: string
                      required:
                        - revision
                        - takenAt
                        - source
                    state:
                      description: How that has fared here.
                      type: string
                      enum:
                        - Progressing
                        - Healthy
                        - Failed
                    offered:
                      description: What it may have, and has not begun, as behind a gate or a pin.
                      type: object
                      properties:
                        revision:
                          type: string
                          description: The commit's SHA, or `version@digest`.
                        tag:
                          description: The tag that a `semver:` reference resolved to.
                          type: string
                        subject:
                          description: The first line of the commit's message.
                          type: string
                        committedAt:
                          description: When the commit was made.
                          type: string
                          format: date-time
                        inputs:
                          description: The charts, images and other remote inputs.
                          type: array
                          items:
                            type: object
                            properties:
                              kind:
                                type: string
                                description: What the input is, as in `status.inputs`.
                              name:
                                type: string
                                description: Its URL.
                              reference:
                                description: The branch, tag or range by which the upstream names it.
                                type: string
                              revision:
                                type: string
                                description: The commit, or the version and digest.
                            required:
                              - kind
                              - name
                              - revision
                        takenAt:
                          type: string
                          format: date-time
                          description: When the upstream took it, or a person promoted it.
                        source:
                          type: string
                          description: A digest of the repository that it is from.
                        basis:
                          description: The evidence, or who went past it. Unset for what the track had.
                          type: string
                      required:
                        - revision
                        - takenAt
                        - source
                    waiting:
                      description: Why the track takes nothing newer yet.
                      type: object
                      properties:
                        waitsFor:
                          type: string
                          enum:
                            - Upstream
                            - Health
                            - Soak
                            - Turn
                            - Fix
                            - Spec
                          description: >-
                            `Upstream` is one that gives no evidence now, `Turn` is for maxConcurrent, and
                            `Fix` follows a failure.
                        message:
                          type: string
                          description: The same for people.
                        track:
                          description: The `namespace/name` of the track that it waits for, or the name alone.
                          type: string
                        until:
                          description: When the soak ends, if all stays healthy.
                          type: string
                          format: date-time
                        next:
                          description: What comes next, if anything is in sight.
                          type: object
                          properties:
                            revision:
                              type: string
                              description: The commit's SHA, or `version@digest`.
                            tag:
                              description: The tag that a `semver:` reference resolved to.
                              type: string
                            subject:
                              description: The first line of the commit's message.
                              type: string
                            committedAt:
                              description: When the commit was made.
                              type: string
                              format: date-time
                            inputs:
                              description: The charts, images and other remote inputs.
                              type: array
                              items:
                                type: object
                                properties:
                                  kind:
                                    type: string
                                    description: What the input is, as in `status.inputs`.
                                  name:
                                    type: string
                                    description: Its URL.
                                  reference:
                                    description: The branch, tag or range by which the upstream names it.
                                    type: string
                                  revision:
                                    type: string
                                    description: The commit, or the version and digest.
                                required:
                                  - kind
                                  - name
                                  - revision
                            takenAt:
                              type: string
                              format: date-time
                              description: When the upstream took it, or a person promoted it.
                          required:
                            - revision
                            - takenAt
                      required:
                        - waitsFor
                        - message
                pendingSync:
                  description: A change that waits for approval, a window or validation.
                  type: object
                  properties:
                    revision:
                      type: string
                      description: The commit's SHA, or `version@digest`.
                    recipe:
                      description: The key in `status.recipes` of the spec and remote inputs that it was rendered with.
                      type: string
                    id:
                      type: string
                      description: To approve it, set the annotation `faros.pusher.com/approve-sync` to this value.
                    subject:
                      type: string
                      description: The first line of the commit's message.
                    author:
                      type: string
                      description: The commit's author.
                    waitsFor:
                      type: string
                      enum:
                        - Approval
                        - Window
                        - Validation
                      description: What holds it now.
                    summary:
                      type: string
                      description: How many objects it creates, changes and deletes.
                    changes:
                      type: array
                      items:
                        type: string
                      description: >-
                        The first 50 of its changes, the deletions and the replacements of generated values
                        first.
                    deletions:
                      description: How many objects it deletes.
                      type: integer
                      format: int64
                    opensAt:
                      description: When the next window opens.
                      type: string
                      format: date-time
                  required:
                    - revision
                    - id
                    - subject
                    - author
                    - waitsFor
                    - summary
                    - changes
                acceptedSync:
                  description: The last change that passed these. It stays in force while the next waits.
                  type: object
                  properties:
                    revision:
                      type: string
                      description: The commit's SHA, or `version@digest`.
                    recipe:
                      description: The key in `status.recipes` of the spec and remote inputs that it was rendered with.
                      type: string
                    id:
                      type: string
                      description: The id that it had, or would have had, in pendingSync.
                    fingerprint:
                      type: string
                      description: Stands for the objects that it declares. It tells nothing of a Secret's values.
                    note:
                      description: How it passed, if by an approval or an override.
                      type: string
                    isForced:
                      description: Whether a forced sync has let it begin outside the windows.
                      type: boolean
                    isRollback:
                      description: Whether a rollback or a pin has put it in force.
                      type: boolean
                  required:
                    - revision
                    - id
                    - fingerprint
                rollback:
                  description: Set while the track stays away from a revision that failed.
                  type: object
                  properties:
                    id:
                      type: string
                      description: >-
                        To try the failed revision again, set the annotation `faros.pusher.com/end-rollback`
                        to this value.
                    failed:
                      type: object
                      properties:
                        revision:
                          type: string
                          description: The commit's SHA, or `version@digest`.
                        fingerprint:
                          type: string
                          description: Stands for the objects that it declares. It tells nothing of a Secret's values.
                        lastSeen:
                          type: object
                          properties:
                            revision:
                              type: string
                              description: The commit's SHA, or `version@digest`.
                            recipe:
                              description: >-
                                The key in `status.recipes` of the spec and remote inputs that it was rendered
                                with.
                              type: string
                          required:
                            - revision
                          description: The newest revision that declares the same.
                      required:
                        - revision
                        - fingerprint
                        - lastSeen
                      description: The revision that failed.
                    reason:
                      type: string
                      description: How it failed.
                    to:
                      type: object
                      properties:
                        revision:
                          type: string
                          description: The commit's SHA, or `version@digest`.
                        recipe:
                          description: >-
                            The key in `status.recipes` of the spec and remote inputs that it was rendered
                            with.
                          type: string
                      required:
                        - revision
                      description: The last healthy revision.
                  required:
                    - id
                    - failed
                    - reason
                    - to
                pinnedTo:
                  description: The value of `faros.pusher.com/pin` that the controller has acted on.
                  type: string
                awaitedObject:
                  description: >-
                    A spec, ConfigMap or Secret that another track must apply before this one applies the same
                    commit.
                  type: object
                  properties:
                    track:
                      type: string
                      description: The `namespace/name` of the track that declares it, or the name alone.
                    object:
                      type: string
                      description: Its kind and name.
                  required:
                    - track
                    - object
                pendingInputs:
                  description: >-
                    The specs, ConfigMaps and Secrets of tracks on other references that this track is about
                    to change, up to 1,000. Those tracks wait for them.
                  type: array
                  items:
                    type: string
                cluster:
                  description: Set with spec.cluster. The rest is then a copy of the status there.
                  type: object
                  properties:
                    name:
                      type: string
                      description: The name of the cluster's Secret.
                    id:
                      type: string
                      description: The UID of its Namespace kube-system.
                    server:
                      description: Its API server's origin, as the hub reaches it.
                      type: string
                    mirroredAt:
                      description: When the rest of this status was last copied from there.
                      type: string
                      format: date-time
                    staleSince:
                      description: >-
                        Set while the track there cannot be seen: the last time at which this status was known
                        to hold.
                      type: string
                      format: date-time
                    isDeleting:
                      description: Set once a delete is known to be meant for the track there too.
                      type: boolean
                  required:
                    - name
                leftBehind:
                  description: >-
                    The last 5 clusters that the track has moved away from. Its resources there were not
                    deleted.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        description: The name that the cluster's Secret had. It is unset for this cluster.
                        type: string
                      id:
                        type: string
                        description: The UID of its Namespace kube-system.
                      generation:
                        type: integer
                        description: The generation of the spec at the time. The status has a note until the next.
                        format: int64
                    required:
                      - generation
                renamedFrom:
                  description: The track from which this one has taken over a pin, a suspension or a change that waits.
                  type: string
                recipes:
                  description: The specs and remote inputs of the revisions above, compressed.
                  type: object
                  additionalProperties:
                    type: string
