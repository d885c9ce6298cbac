apiVersion: v1
kind: ServiceAccount
metadata:
  name: gittrack
  namespace: gittrack-system
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
---
# As strong as cluster-admin. To limit what a track may do, give it a service account.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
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
kind: ClusterRoleBinding
metadata:
  name: gittrack-controller
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gittrack-controller
subjects:
  - kind: ServiceAccount
    name: gittrack
    namespace: gittrack-system
