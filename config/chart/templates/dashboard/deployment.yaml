{{- if .Values.dashboard.url }}
{{- if hasKey .Values.shards "dashboard" }}
  {{- fail "the shard named dashboard would have the name of the dashboard's Deployment: rename it" }}
{{- end }}
{{- $dashboard := .Values.dashboard }}
{{- $arguments := list "ui" "--serve"
  (print "--external-url=" $dashboard.url)
  (print "--oidc-issuer=" (required "dashboard.url needs dashboard.issuer" $dashboard.issuer))
  (print "--oidc-client-id=" (required "dashboard.url needs dashboard.clientId" $dashboard.clientId))
  "--oidc-client-secret-file=/etc/dashboard/client-secret"
  "--cookie-key-file=/etc/dashboard/cookie-key"
  "--controller-address=gittrack-previews:8082"
  "--controller-token-file=/var/run/previews/token"
}}
{{- range $flag, $value := merge (dict "groups" $dashboard.groups) $dashboard.flags (pick .Values.flags "cluster-name") }}
  {{- range kindIs "slice" $value | ternary $value (list $value) }}
    {{- $arguments = append $arguments (printf "--%s=%v" $flag .) }}
  {{- end }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gittrack-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gittrack.labels" . | nindent 4 }}
spec:
  replicas: {{ $dashboard.replicas }}
  selector:
    matchLabels:
      app.kubernetes.io/name: gittrack
      app.kubernetes.io/component: dashboard
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gittrack
        app.kubernetes.io/component: dashboard
    spec:
      serviceAccountName: gittrack-dashboard
      enableServiceLinks: false
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: dashboard
          image: {{ include "gittrack.image" . }}
          args:
            {{- toYaml $arguments | nindent 12 }}
          {{- with $dashboard.env }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: http
              containerPort: 8080
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 20
            timeoutSeconds: 5
          resources:
            {{- toYaml $dashboard.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: login
              mountPath: /etc/dashboard
              readOnly: true
            - name: previews
              mountPath: /var/run/previews
              readOnly: true
            {{- with $dashboard.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: login
          secret:
            secretName: {{ quote $dashboard.secretName }}
        # It goes to the controller over plain HTTP, so it is of no use at the API server.
        - name: previews
          projected:
            sources:
              - serviceAccountToken: { audience: gittrack-previews, expirationSeconds: 600, path: token }
        {{- with $dashboard.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
