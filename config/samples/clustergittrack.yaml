# Syncs objects of any namespace, and of the cluster scope.
apiVersion: faros.pusher.com/v1alpha1
kind: ClusterGitTrack
metadata:
  name: platform
spec:
  repository: https://git.example.com/platform/cluster.git
  reference: v1.0.0
  defaultNamespace: platform
  interval: 5m
