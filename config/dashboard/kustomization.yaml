# The shared dashboard, which `gittrack install --dashboard-url` adds to config/default. With kustomize, replace the
# example's arguments, and give the controller --dashboard-url and --preview-bind-address=:8082.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - rbac.yaml
  - services.yaml
  - deployment.yaml
