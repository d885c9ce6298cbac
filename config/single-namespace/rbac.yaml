apiVersion: v1
kind: ServiceAccount
metadata:
  name: gittrack
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
  annotations:
    faros.pusher.com/prune: disabled
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gittrack-controller
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
  annotations:
    faros.pusher.com/prune: disabled
rules:
  # Git may declare any kind, and admission may ask for any verb, such as `bind` and `escalate` for roles.
  - apiGroups: ['*']
    resources: ['*']
    verbs: ['*']
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gittrack-controller
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
  annotations:
    faros.pusher.com/prune: disabled
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gittrack-controller
subjects:
  - kind: ServiceAccount
    name: gittrack
