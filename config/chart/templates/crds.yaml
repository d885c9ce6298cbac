{{- /* Not in crds/, which Helm never upgrades. Each is marked to be kept, since deleting one deletes every workload. */ -}}
{{ .Files.Get "files/crds/crds.yaml" }}
