apiVersion: v2
name: gittrack
description: A GitOps controller for Kubernetes that deletes data only when a person decides so.
version: 0.3.0
appVersion: 0.3.0
# For ValidatingAdmissionPolicies. The suffix admits versions such as 1.30.4-eks-a737599.
kubeVersion: '>=1.30.0-0'
