apiVersion: v1
kind: ServiceAccount
metadata:
  name: gittrack
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gittrack.labels" . | nindent 4 }}
  annotations:
    {{- include "gittrack.neverPruned" . | nindent 4 }}
    {{- with .Values.serviceAccountAnnotations }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
---
# As strong as cluster-admin. To limit what a track may do, give it a service account.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gittrack-controller
  labels:
    {{- include "gittrack.labels" . | nindent 4 }}
  annotations:
    {{- include "gittrack.neverPruned" . | nindent 4 }}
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
    {{- include "gittrack.labels" . | nindent 4 }}
  annotations:
    {{- include "gittrack.neverPruned" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gittrack-controller
subjects:
  - kind: ServiceAccount
    name: gittrack
    namespace: {{ .Release.Namespace | quote }}
