# Generated from config/chart/templates/dashboard/deployment.yaml by `npm run generate`. Do not edit.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gittrack-dashboard
  namespace: "gittrack-system"
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
spec:
  replicas: 2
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
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: dashboard
          image: "gittrack:local"
          args:
            - ui
            - --serve
            - --external-url=https://gittrack.example.com
            - --oidc-issuer=https://login.example.com
            - --oidc-client-id=gittrack
            - --oidc-client-secret-file=/etc/dashboard/client-secret
            - --cookie-key-file=/etc/dashboard/cookie-key
            - --controller-address=gittrack-previews:8082
            - --controller-token-file=/var/run/previews/token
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
            limits:
              memory: 512Mi
            requests:
              cpu: 50m
              memory: 192Mi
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
      volumes:
        - name: login
          secret:
            secretName: "gittrack-dashboard"
        # It goes to the controller over plain HTTP, so it is of no use at the API server.
        - name: previews
          projected:
            sources:
              - serviceAccountToken: { audience: gittrack-previews, expirationSeconds: 600, path: token }
