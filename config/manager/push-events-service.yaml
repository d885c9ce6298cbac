# Generated from config/chart/templates/manager/push-events-service.yaml by `npm run generate`. Do not edit.
# For an Ingress or Gateway to send push events to. Nothing listens on the port until they are turned on: see
# docs/operating/push-events.md. A standby passes a push on, so any replica will do.
apiVersion: v1
kind: Service
metadata:
  name: gittrack-push-events
  namespace: "gittrack-system"
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
  annotations:
    faros.pusher.com/prune: disabled
spec:
  selector:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/instance: gittrack
  ports:
    - name: http
      port: 80
      targetPort: 9292
