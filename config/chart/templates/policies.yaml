{{- /* Each is marked to be kept: a later controller would trust a track that was written while they were gone. */ -}}
{{ .Files.Get "files/policies.yaml" }}
