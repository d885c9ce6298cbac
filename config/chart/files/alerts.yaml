# Generated from config/prometheus/alerts.yaml by `npm run generate`. Do not edit.
# A Prometheus rule file. With the Prometheus operator, it is the `spec` of a PrometheusRule.
#
# Scrape with `honor_labels: true`, or `namespace` names the controller's namespace instead of the track's.
# Only a leader reports on tracks. Each rule drops the pod's labels, so that a hand-over does not restart `for`.
groups:
  - name: gittrack
    rules:
      - alert: GitTrackNotReady
        expr: |
          max by (namespace, name) (gittrack_ready) == 0
            unless max by (namespace, name) (gittrack_suspended) == 1
            unless max by (namespace, name) (gittrack_sync_pending) == 1
            unless max by (namespace, name) (gittrack_prune_held_objects) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Track {{ or $labels.namespace "cluster" }}/{{ $labels.name }} has not been Ready for 15 minutes.
          description: Run `gittrack status` for the reason.

      - alert: GitTrackUnhealthy
        expr: max by (namespace, name) (gittrack_unhealthy) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Resources of track {{ or $labels.namespace "cluster" }}/{{ $labels.name }} have been failing for 5 minutes.
          description: Run `gittrack status` for the pod and the cause.

      - alert: GitTrackPruneHeld
        expr: max by (namespace, name) (gittrack_prune_held_objects) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Track {{ or $labels.namespace "cluster" }}/{{ $labels.name }} holds the deletion of {{ $value }} objects.
          description: Restore the files in Git, or run `gittrack approve`.

      - alert: GitTrackDriftFight
        expr: sum by (namespace, name) (increase(gittrack_drift_reverts_total[15m])) > 10
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Something keeps changing the resources of track {{ or $labels.namespace "cluster" }}/{{ $labels.name }}.
          description: The track's events name the fields and their writer.

      # A shard's leader must not hide that another shard has none, so scrape each shard as a job of its own.
      - alert: GitTrackNoLeader
        expr: max by (job) (gittrack_leader) == 0 or absent(gittrack_leader)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No gittrack controller leads, so nothing is synced.
          description: Check the controller's pods and their log.

      - alert: GitTrackApiErrors
        expr: |
          sum by (job) (rate(gittrack_api_requests_total{code=~"0|401|429|5.."}[10m]))
            / sum by (job) (rate(gittrack_api_requests_total[10m])) > 0.2
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: More than a fifth of gittrack's requests to the API server fail.
          description: Check the API server, the network and the controller's credentials.
