{{/* A controller's arguments, as a YAML list. It takes a list of the root and the controller. */}}
{{- define "gittrack.arguments" -}}
{{- $root := first . }}
{{- $controller := last . }}
{{- $known := $root.Files.Get "files/flags.yaml" | fromYamlArray }}
{{- $elsewhere := dict
  "shard" "use shards"
  "webhook-bind-address" "use pushEvents.secretName"
  "webhook-secret-file" "use pushEvents.secretName"
  "preview-bind-address" "use dashboard.url"
  "leader-election" "it is always on, since two pods run during an upgrade"
  "metrics-bind-address" "the pod's port is 8080"
  "health-probe-bind-address" "the pod's port is 8081"
}}
{{- $arguments := list "controller" "--leader-election" }}
{{- range $flag, $value := $controller.flags }}
  {{- with get $elsewhere $flag }}
    {{- fail (printf "flags.%s is set by the chart: %s" $flag .) }}
  {{- end }}
  {{- if not (has $flag $known) }}
    {{- fail (printf "flags.%s is no flag of the controller: see docs/reference/configuration.md" $flag) }}
  {{- end }}
  {{- /* Helm would print a long number as 1e+06. */}}
  {{- range kindIs "slice" $value | ternary $value (list $value) }}
    {{- $arguments = append $arguments (printf "--%s=%v" $flag (kindIs "float64" . | ternary (int64 .) .)) }}
  {{- end }}
{{- end }}
{{- if $root.Values.pushEvents.secretName }}
  {{- $arguments = concat $arguments (list "--webhook-secret-file=/etc/webhook/token" "--webhook-bind-address=:9292") }}
{{- end }}
{{- with $root.Values.dashboard.url }}
  {{- $arguments = concat $arguments (list (print "--dashboard-url=" .) "--preview-bind-address=:8082") }}
{{- end }}
{{- with $controller.shard }}
  {{- $arguments = append $arguments (print "--shard=" .) }}
{{- end }}
{{- if $root.Release.IsInstall }}
  {{- include "gittrack.refuseLostFlags" (list $root.Release.Namespace (print "gittrack" $controller.suffix) $arguments) }}
{{- end }}
{{- toYaml $arguments }}
{{- end }}

{{/* Taking over a Deployment must not undo a setting such as --default-service-account. */}}
{{- define "gittrack.refuseLostFlags" -}}
{{- $namespace := index . 0 }}
{{- $name := index . 1 }}
{{- $flagName := "^--?([a-z][a-z-]*).*$" }}
{{- $kept := list }}
{{- range index . 2 }}
  {{- $kept = append $kept (regexReplaceAll $flagName . "${1}") }}
{{- end }}
{{- range lookup "apps/v1" "Deployment" $namespace $name | dig "spec" "template" "spec" "containers" list }}
  {{- range eq .name "controller" | ternary .args list }}
    {{- $flag := regexReplaceAll $flagName . "${1}" }}
    {{- if and (hasPrefix "-" .) (not (has $flag $kept)) }}
      {{- fail (printf "the Deployment %s/%s runs with --%s, which the values lack: add it to them, or first remove it there" $namespace $name $flag) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
