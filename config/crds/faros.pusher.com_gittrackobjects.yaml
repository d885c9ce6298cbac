# Generated from api/v1alpha1 by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gittrackobjects.faros.pusher.com
  annotations:
    helm.sh/resource-policy: keep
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
                    The manifest, as JSON or YAML in base64. A large one is gzipped first. A track leaves out
                    a Secret's values.
                valuesRevision:
                  description: >-
                    For a Secret whose values are left out, the commit and the track's generation at which
                    they last changed.
                  type: string
                serviceAccount:
                  description: >-
                    The account to impersonate, as `namespace/name`. It has an effect only if a track wrote
                    it.
                  type: string
                ignoreFields:
                  description: The JSON pointers that its track's spec.ignoreFields has for it.
                  type: array
                  items:
                    type: string
                hook:
                  description: Set for a hook, whose resource is made once and then left alone.
                  type: object
                  properties:
                    run:
                      type: string
                      description: The resource is made once for each value of this.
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
                    replace:
                      description: Whether the resource of an earlier run is deleted first.
                      type: boolean
                    generateName:
                      description: What the resource's name was made from.
                      type: string
                    keep:
                      description: Whether the resource stays when Git no longer declares the hook.
                      type: boolean
                  required:
                    - run
                    - phase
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
                  description: >-
                    The condition ObjectInSync, which is Unknown while the child waits, and False after a
                    failure.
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
                applied:
                  description: What the controller last verified. It sends no request for as long as this still matches.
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
                      description: Whether the resource is protected from deletion.
                      type: boolean
                    adopted:
                      description: Whether the resource is older than the child. No rollback deletes it.
                      type: boolean
                  required:
                    - digest
                    - uid
                    - fingerprint
                health:
                  description: >-
                    The resource's health. Unless the track has spec.wait, waves or PostSync hooks, it is set
                    only while that is failing, for a hook, or for a Job that has ended.
                  type: object
                  properties:
                    state:
                      type: string
                      enum:
                        - Healthy
                        - Progressing
                        - Failed
                      description: Whether the resource works, is on its way, or has failed.
                    message:
                      type: string
                      description: What is not ready yet, or has failed.
                    reason:
                      description: Why a resource that is still Progressing counts as failing.
                      type: string
                      enum:
                        - PodsFailing
                        - HealthTimeout
                    cause:
                      description: The part of the message that a workload's pods have told.
                      type: string
                  required:
                    - state
                    - message
                healthCheck:
                  description: >-
                    The rule that the controller's --health-checks has for the resource's kind. The command
                    line and the dashboard read it here.
                  type: object
                  properties:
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
                    invalid:
                      description: In place of the expressions, why they cannot be used.
                      type: string
                data:
                  description: Set while the resource holds data.
                  type: object
                  properties:
                    takesAlong:
                      description: >-
                        The first 500 of the claims, volumes, Namespaces and CRDs that would be deleted with
                        it.
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            description: The object, as `Kind namespace/name`.
                          uid:
                            type: string
                            description: The object's UID.
                        required:
                          - name
                          - uid
                hasOldPods:
                  description: Set while pods may still use a ConfigMap or Secret that only an earlier manifest named.
                  type: boolean
                lastDrift:
                  description: The last change that someone else made to the resource.
                  type: object
                  properties:
                    time:
                      type: string
                      format: date-time
                      description: When the change was noticed.
                    fields:
                      type: array
                      items:
                        type: string
                      description: >-
                        The first 10 changed fields, as JSON pointers. It is empty if the resource was
                        deleted.
                    manager:
                      description: The field manager that made the last change, where it is known.
                      type: string
                    managers:
                      description: >-
                        Set where the fields have different writers: the manager of each, or '' where that is
                        unknown.
                      type: array
                      items:
                        type: string
                    reverted:
                      type: boolean
                      description: Whether the change was undone.
                  required:
                    - time
                    - fields
                    - reverted
              x-kubernetes-map-type: atomic
