{{- range include "gittrack.controllers" . | fromJsonArray }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gittrack{{ .suffix }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "gittrack.controllerLabels" . | nindent 4 }}
  annotations:
    {{- include "gittrack.neverPruned" . | nindent 4 }}
spec:
  replicas: {{ .replicas }}
  selector:
    matchLabels:
      {{- include "gittrack.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "gittrack.labelsWith" (merge (include "gittrack.selector" . | fromYaml) (default dict $.Values.podLabels)) | nindent 8 }}
      {{- with $.Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: gittrack
      enableServiceLinks: false
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "gittrack.selector" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: controller
          image: {{ include "gittrack.image" $ }}
          args:
            {{- include "gittrack.arguments" (list $ .) | nindent 12 }}
          {{- with $.Values.env }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: metrics
              containerPort: 8080
            - name: probes
              containerPort: 8081
          startupProbe:
            httpGet: { path: /healthz, port: probes }
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: { path: /healthz, port: probes }
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: probes }
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            {{- toYaml .resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            # Clones, and the folders in which kustomize and helm run.
            - name: tmp
              mountPath: /tmp
            {{- if $.Values.pushEvents.secretName }}
            - name: webhook
              mountPath: /etc/webhook
              readOnly: true
            {{- end }}
            {{- with $.Values.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {}
        {{- with $.Values.pushEvents.secretName }}
        - name: webhook
          secret:
            secretName: {{ quote . }}
        {{- end }}
        {{- with $.Values.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
