{{- if .Values.dashboard.url }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gittrack-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gittrack.labels" . | nindent 4 }}
---
# It reads all else as the user who looks. docs/operating/shared-dashboard.md says what impersonation is worth.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gittrack-dashboard
  labels:
    {{- include "gittrack.labels" . | nindent 4 }}
rules:
  - apiGroups: [faros.pusher.com]
    resources: [gittracks, clustergittracks]
    verbs: [list, watch]
  # One for each action, with the user's name.
  - apiGroups: ['']
    resources: [events]
    verbs: [create]
  {{- range $resource := list "users" "groups" }}
  - apiGroups: ['']
    resources: [{{ $resource }}]
    verbs: [impersonate]
    {{- with get $.Values.dashboard $resource }}
    resourceNames: {{ toJson . }}
    {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gittrack-dashboard
  labels:
    {{- include "gittrack.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gittrack-dashboard
subjects:
  - kind: ServiceAccount
    name: gittrack-dashboard
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
