# No image is published. Build one from the Dockerfile: see docs/start/installation.md.
image:
  repository: gittrack
  # To pin a digest, write 0.3.0@sha256:…
  tag: local
imagePullSecrets: []

# The flags of docs/reference/configuration.md, without dashes in front. A list repeats its flag.
#   default-service-account: deployer
#   ignore-resource: [jobs.batch/v1]
flags: {}

replicas: 2
resources:
  requests: { cpu: 100m, memory: 256Mi }
  limits: { memory: 1Gi }

# A further controller for each name. Its `flags`, `replicas` and `resources` go over those above.
#   blue: {}
#   green: { resources: { limits: { memory: 4Gi } } }
shards: {}

pushEvents:
  # Turns them on. It names a Secret in the release's namespace, with the key `token`.
  secretName: ''

# The shared dashboard: see docs/operating/shared-dashboard.md.
dashboard:
  # Turns it on. Send this address to the Service gittrack-dashboard, through a proxy that ends TLS.
  url: ''
  issuer: ''
  clientId: ''
  # A Secret in the release's namespace, with the keys `client-secret` and `cookie-key`.
  secretName: gittrack-dashboard
  # The only names that it may impersonate, with their prefix. An empty list allows all.
  users: []
  groups: []
  # More flags of `gittrack ui --serve`, such as oidc-username-claim.
  flags: {}
  replicas: 2
  resources:
    requests: { cpu: 50m, memory: 192Mi }
    limits: { memory: 512Mi }
  # Such as NODE_EXTRA_CA_CERTS and its file, for a provider with a private CA.
  env: []
  volumes: []
  volumeMounts: []

# These two need the Prometheus operator. `labels` are those by which your Prometheus selects them.
serviceMonitor:
  enabled: false
  labels: {}
alerts:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's sidecar.
grafanaDashboard:
  enabled: false
  labels: { grafana_dashboard: '1' }

# The rest goes into each controller's pod as it is.
serviceAccountAnnotations: {}
podAnnotations: {}
podLabels: {}
env: []
volumes: []
volumeMounts: []
nodeSelector: { kubernetes.io/os: linux }
tolerations: []
affinity: {}
priorityClassName: ''
