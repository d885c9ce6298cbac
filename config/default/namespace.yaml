apiVersion: v1
kind: Namespace
metadata:
  name: gittrack-system
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
  annotations:
    faros.pusher.com/prune: disabled
