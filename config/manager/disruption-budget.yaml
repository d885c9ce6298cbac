# Generated from config/chart/templates/manager/disruption-budget.yaml by `npm run generate`. Do not edit.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gittrack
  namespace: "gittrack-system"
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
  annotations:
    faros.pusher.com/prune: disabled
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: gittrack
      app.kubernetes.io/instance: gittrack
