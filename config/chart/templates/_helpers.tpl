{{/* No name holds the release's: a cluster has one installation, and each way to install can take over another's. */}}

{{/* `gittrack uninstall` finds the installation by these. */}}
{{- define "gittrack.labels" -}}
app.kubernetes.io/name: gittrack
app.kubernetes.io/component: controller
{{- end }}

{{/* The same, with a user's labels. */}}
{{- define "gittrack.labelsWith" -}}
{{ merge (include "gittrack.labels" . | fromYaml) (default dict .) | toYaml }}
{{- end }}

{{/* On all of config/default, so that a track which manages the installation never deletes a part of it. */}}
{{- define "gittrack.neverPruned" -}}
faros.pusher.com/prune: disabled
{{- end }}

{{- define "gittrack.image" -}}
{{ printf "%s:%s" .Values.image.repository .Values.image.tag | quote }}
{{- end }}

{{/* A JSON list of the main controller and the shards. Each has shard, suffix, flags, replicas and resources. */}}
{{- define "gittrack.controllers" -}}
{{- $main := pick .Values "flags" "replicas" "resources" }}
{{- $all := list (merge (dict "shard" "" "suffix" "") $main) }}
{{- range $shard, $own := .Values.shards }}
{{- $all = append $all (mergeOverwrite (deepCopy $main) $own (dict "shard" $shard "suffix" (print "-" $shard))) }}
{{- end }}
{{- toJson $all }}
{{- end }}

{{/* The next two take one of those controllers. */}}
{{- define "gittrack.selector" -}}
app.kubernetes.io/name: gittrack
app.kubernetes.io/instance: gittrack{{ .suffix }}
{{- end }}

{{- define "gittrack.controllerLabels" -}}
{{ include "gittrack.labels" . }}
{{- if .shard }}
app.kubernetes.io/instance: gittrack{{ .suffix }}
{{- end }}
{{- end }}
