# Roles to bind to people. None writes children or a status. None is aggregated into `view` or `edit`: children
# show manifests that `view` hides. The verb `approve` is for the admission policies in config/policies.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gittrack-viewer
  labels:
    {{- include "gittrack.labels" . | nindent 4 }}
  annotations:
    {{- include "gittrack.neverPruned" . | nindent 4 }}
rules:
  - apiGroups: [faros.pusher.com]
    resources: [gittracks, clustergittracks, gittrackobjects, clustergittrackobjects]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gittrack-editor
  labels:
    {{- include "gittrack.labels" . | nindent 4 }}
  annotations:
    {{- include "gittrack.neverPruned" . | nindent 4 }}
rules:
  - apiGroups: [faros.pusher.com]
    resources: [gittracks]
    verbs: [get, list, watch, create, update, patch, delete, approve]
  - apiGroups: [faros.pusher.com]
    resources: [gittrackobjects]
    verbs: [get, list, watch]
  # For `gittrack logs`.
  - apiGroups: ['']
    resources: [events]
    verbs: [list, watch]
---
# An editor who may not approve.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gittrack-author
  labels:
    {{- include "gittrack.labels" . | nindent 4 }}
  annotations:
    {{- include "gittrack.neverPruned" . | nindent 4 }}
rules:
  - apiGroups: [faros.pusher.com]
    resources: [gittracks]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [faros.pusher.com]
    resources: [gittrackobjects]
    verbs: [get, list, watch]
  # For `gittrack logs`.
  - apiGroups: ['']
    resources: [events]
    verbs: [list, watch]
---
# Bind it only where config/policies is installed, since that is what limits its patches to approvals.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gittrack-approver
  labels:
    {{- include "gittrack.labels" . | nindent 4 }}
  annotations:
    {{- include "gittrack.neverPruned" . | nindent 4 }}
rules:
  - apiGroups: [faros.pusher.com]
    resources: [gittracks, clustergittracks]
    verbs: [get, list, watch, patch, approve]
  - apiGroups: [faros.pusher.com]
    resources: [gittrackobjects, clustergittrackobjects]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gittrack-cluster-editor
  labels:
    {{- include "gittrack.labels" . | nindent 4 }}
  annotations:
    {{- include "gittrack.neverPruned" . | nindent 4 }}
rules:
  - apiGroups: [faros.pusher.com]
    resources: [gittracks, clustergittracks]
    verbs: [get, list, watch, create, update, patch, delete, approve]
  - apiGroups: [faros.pusher.com]
    resources: [gittrackobjects, clustergittrackobjects]
    verbs: [get, list, watch]
  # For `gittrack logs`.
  - apiGroups: ['']
    resources: [events]
    verbs: [list, watch]
