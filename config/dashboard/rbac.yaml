# Generated from config/chart/templates/dashboard/rbac.yaml by `npm run generate`. Do not edit.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gittrack-dashboard
  namespace: "gittrack-system"
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
---
# It reads all else as the user who looks. docs/operating/shared-dashboard.md says what impersonation is worth.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gittrack-dashboard
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
rules:
  - apiGroups: [faros.pusher.com]
    resources: [gittracks, clustergittracks]
    verbs: [list, watch]
  # One for each action, with the user's name.
  - apiGroups: ['']
    resources: [events]
    verbs: [create]
  - apiGroups: ['']
    resources: [users]
    verbs: [impersonate]
  - apiGroups: ['']
    resources: [groups]
    verbs: [impersonate]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gittrack-dashboard
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gittrack-dashboard
subjects:
  - kind: ServiceAccount
    name: gittrack-dashboard
    namespace: "gittrack-system"
