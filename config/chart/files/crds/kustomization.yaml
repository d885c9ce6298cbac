# For config/default. One in config/crds would make `kubectl apply -f config/crds` fail.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - crds.yaml
