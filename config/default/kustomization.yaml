# The whole installation. Never remove it with `kubectl delete -k`: deleting the CRDs deletes every synced
# resource. Use `gittrack uninstall`.
#
# `gittrack install` reads only the `resources` lists of this file and its bases, so they use no other field.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - ../chart/files/crds
  - ../rbac
  - ../policies
  - ../manager
