# Generated from config/chart/templates/manager/deployment.yaml by `npm run generate`. Do not edit.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gittrack
  namespace: "gittrack-system"
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
  annotations:
    faros.pusher.com/prune: disabled
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: gittrack
      app.kubernetes.io/instance: gittrack
  template:
    metadata:
      labels:
        app.kubernetes.io/component: controller
        app.kubernetes.io/instance: gittrack
        app.kubernetes.io/name: gittrack
    spec:
      serviceAccountName: gittrack
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: gittrack
              app.kubernetes.io/instance: gittrack
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: controller
          image: "gittrack:local"
          args:
            - controller
            - --leader-election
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
            limits:
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            # Clones, and the folders in which kustomize and helm run.
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tmp
          emptyDir: {}
