{{- if .Values.alerts.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: gittrack
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gittrack.labelsWith" .Values.alerts.labels | nindent 4 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
