# Generated from config/chart/templates/dashboard/services.yaml by `npm run generate`. Do not edit.
# For an Ingress or Gateway that ends TLS. Any replica will do for any request.
apiVersion: v1
kind: Service
metadata:
  name: gittrack-dashboard
  namespace: "gittrack-system"
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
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
  namespace: "gittrack-system"
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
  ports:
    - name: previews
      port: 8082
