# A further controller beside config/default, for the tracks labelled faros.pusher.com/shard=blue.
# For each shard, copy this folder and replace every "blue".
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
nameSuffix: -blue
resources:
  - ../manager
labels:
  - includeSelectors: true
    pairs:
      app.kubernetes.io/instance: gittrack-blue
patches:
  - target: { kind: Deployment }
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --shard=blue
