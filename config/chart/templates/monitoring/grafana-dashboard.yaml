{{- if .Values.grafanaDashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: gittrack-grafana-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gittrack.labelsWith" .Values.grafanaDashboard.labels | nindent 4 }}
data:
  gittrack.json: {{ .Files.Get "files/grafana-dashboard.json" | quote }}
{{- end }}
