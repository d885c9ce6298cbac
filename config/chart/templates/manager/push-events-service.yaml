{{- range include "gittrack.controllers" . | fromJsonArray }}
---
# For an Ingress or Gateway to send push events to. Nothing listens on the port until they are turned on: see
# docs/operating/push-events.md. A standby passes a push on, so any replica will do.
apiVersion: v1
kind: Service
metadata:
  name: gittrack-push-events{{ .suffix }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "gittrack.controllerLabels" . | nindent 4 }}
  annotations:
    {{- include "gittrack.neverPruned" . | nindent 4 }}
spec:
  selector:
    {{- include "gittrack.selector" . | nindent 4 }}
  ports:
    - name: http
      port: 80
      targetPort: 9292
{{- end }}
