{{- if .Values.dashboard.url }}
# For an Ingress or Gateway that ends TLS. Any replica will do for any request.
apiVersion: v1
kind: Service
metadata:
  name: gittrack-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gittrack.labels" . | nindent 4 }}
spec:
  selector:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: dashboard
  ports:
    - name: http
      port: 80
      targetPort: http
---
# Its name gives the address of every controller. Of those, the leader of a track's shard answers for its diffs.
apiVersion: v1
kind: Service
metadata:
  name: gittrack-previews
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gittrack.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector:
    {{- include "gittrack.labels" . | nindent 4 }}
  ports:
    - name: previews
      port: 8082
{{- end }}
