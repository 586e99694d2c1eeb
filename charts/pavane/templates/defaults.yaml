{{- if .Values.defaults.enabled }}
{{- if not (.Capabilities.APIVersions.Has "openchoreo.dev/v1alpha1") }}
{{- fail "defaults.enabled: the CRDs are not installed yet; install without it, then upgrade with it" }}
{{- end }}
{{- range $path, $_ := .Files.Glob "defaults/*.yaml" }}
{{- range $.Files.Get $path | splitList "\n---\n" }}
{{- $document := fromYaml . }}
{{- range $document.items | default (list $document) }}
{{- $earlier := dig "annotations" "pavane.dev/format-2-templates" "" .metadata }}
{{- $_ := set .metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
{{- if ne .kind "Organization" }}{{ $_ := set .metadata "namespace" "default" }}{{ end }}
{{- /* A changed class would restart every pod that uses it, so one that exists stays as it is. */}}
{{- if eq .kind "Organization" }}
{{- /* Isolation would lock out whoever works there by a role of their own. */}}
{{- with lookup .apiVersion .kind "" .metadata.name }}{{ $_ := set $document "spec" (dig "spec" dict .) }}{{ end }}
{{- else if hasSuffix "Class" .kind }}
{{- $stored := dig "spec" .spec (lookup .apiVersion .kind "default" .metadata.name) }}
{{- /* These two change no pod, and fit a class of format 2 whose templates nobody has changed. */}}
{{- if eq $earlier (toRawJson $stored.templates | sha256sum | trunc 16) }}
{{- range $field, $value := pick .spec "backup" "client" }}
{{- $_ := set $stored $field (get $stored $field | default $value) }}
{{- end }}
{{- end }}
{{- $_ := set . "spec" $stored }}
{{- end }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
