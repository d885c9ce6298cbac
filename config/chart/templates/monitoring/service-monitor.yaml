{{- if .Values.serviceMonitor.enabled }}
{{- range include "gittrack.controllers" . | fromJsonArray }}
---
# Prometheus names a job after its Service, and the alerts need a job for each shard.
apiVersion: v1
kind: Service
metadata:
  name: gittrack-metrics{{ .suffix }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "gittrack.controllerLabels" . | nindent 4 }}
spec:
  clusterIP: None
  selector:
    {{- include "gittrack.selector" . | nindent 4 }}
  ports:
    - name: metrics
      port: 8080
      targetPort: metrics
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: gittrack
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gittrack.labelsWith" .Values.serviceMonitor.labels | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "gittrack.labels" . | nindent 6 }}
  endpoints:
    - port: metrics
      # Or `namespace` would name the controller's namespace instead of the track's.
      honorLabels: true
{{- end }}
