{{- range include "gittrack.controllers" . | fromJsonArray }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gittrack{{ .suffix }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "gittrack.controllerLabels" . | nindent 4 }}
  annotations:
    {{- include "gittrack.neverPruned" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "gittrack.selector" . | nindent 6 }}
{{- end }}
