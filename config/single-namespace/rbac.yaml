apiVersion: v1
kind: ServiceAccount
metadata:
  name: gittrack
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gittrack-controller
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
rules:
  # Git may declare any kind. This also covers tracks, children, deploy keys, events and the Lease.
  - apiGroups: ['*']
    resources: ['*']
    verbs: [get, list, watch, create, update, patch, delete]
  # Git may declare roles and bindings that grant rights which the controller does not hold.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, clusterroles]
    verbs: [bind, escalate]
  # For spec.serviceAccountName and --default-service-account.
  - apiGroups: ['']
    resources: [serviceaccounts]
    verbs: [impersonate]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gittrack-controller
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gittrack-controller
subjects:
  - kind: ServiceAccount
    name: gittrack
