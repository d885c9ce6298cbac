# Syncs one folder of a public repository into the namespace in which it is created.
apiVersion: faros.pusher.com/v1alpha1
kind: GitTrack
metadata:
  name: shop
spec:
  repository: https://git.example.com/shop/deploy.git
  reference: main
  subPath: production
