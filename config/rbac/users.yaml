# Roles to bind to people. None writes children or a status. None is aggregated into `view` or `edit`: children
# show manifests that `view` hides, and a track with no service account acts with the controller's rights.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gittrack-viewer
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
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
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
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
# Whoever writes a ClusterGitTrack can do anything in the cluster.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gittrack-cluster-editor
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
rules:
  - apiGroups: [faros.pusher.com]
    resources: [gittracks, clustergittracks]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [faros.pusher.com]
    resources: [gittrackobjects, clustergittrackobjects]
    verbs: [get, list, watch]
  # For `gittrack logs`.
  - apiGroups: ['']
    resources: [events]
    verbs: [list, watch]
