apiVersion: v1
kind: ConfigMap
metadata:
  name: banner
data:
  text: Summer sale
