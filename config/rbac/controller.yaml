# Generated from config/chart/templates/rbac/controller.yaml by `npm run generate`. Do not edit.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gittrack
  namespace: "gittrack-system"
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
  annotations:
    faros.pusher.com/prune: disabled
---
# As strong as cluster-admin. To limit what a track may do, give it a service account.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gittrack-controller
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
  annotations:
    faros.pusher.com/prune: disabled
rules:
  # Git may declare any kind, and admission may ask for any verb: `bind` and `escalate` for roles, or Rancher's
  # `updatepsa` and `manage-namespaces` for a Namespace.
  - apiGroups: ['*']
    resources: ['*']
    verbs: ['*']
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gittrack-controller
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
  annotations:
    faros.pusher.com/prune: disabled
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gittrack-controller
subjects:
  - kind: ServiceAccount
    name: gittrack
    namespace: "gittrack-system"
