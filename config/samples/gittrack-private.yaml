# Syncs a private repository over SSH, with no more rights than the `deployer` account has. First:
#   kubectl create secret generic billing-git --from-file=identity --from-file=known_hosts
#   kubectl create serviceaccount deployer
#   kubectl create rolebinding deployer --clusterrole=edit --serviceaccount=NAMESPACE:deployer
apiVersion: faros.pusher.com/v1alpha1
kind: GitTrack
metadata:
  name: billing
spec:
  repository: git@git.example.com:billing/deploy.git
  reference: main
  deployKey:
    secretName: billing-git
    key: identity
  serviceAccountName: deployer
  wait: true
