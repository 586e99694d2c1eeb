{{- if .Values.defaults.enabled }}
{{- if not (.Capabilities.APIVersions.Has "openchoreo.dev/v1alpha1") }}
{{- fail "defaults.enabled: the CRDs are not installed yet; install without it, then upgrade with it" }}
{{- end }}
{{- range $path, $_ := .Files.Glob "defaults/*.yaml" }}
{{- range $.Files.Get $path | splitList "\n---\n" }}
{{- $document := fromYaml . }}
{{- range $document.items | default (list $document) }}
{{- $_ := set .metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
{{- if ne .kind "Organization" }}{{ $_ := set .metadata "namespace" "default" }}{{ end }}
{{- /* A changed class would restart every pod that uses it, so one that exists stays as it is. */}}
{{- if eq .kind "Organization" }}
{{- /* Isolation would lock out whoever works there by a role of their own. */}}
{{- with lookup .apiVersion .kind "" .metadata.name }}{{ $_ := set $document "spec" (dig "spec" dict .) }}{{ end }}
{{- else if hasSuffix "Class" .kind }}
{{- $stored := dig "spec" .spec (lookup .apiVersion .kind "default" .metadata.name) }}
{{- /* How to back up changes no pod, and fits a class whose objects are still those that we ship. */}}
{{- if and .spec.backup (not $stored.backup) (eq (toJson $stored.templates) (toJson .spec.templates)) }}
{{- $_ := set $stored "backup" .spec.backup }}
{{- end }}
{{- $_ := set . "spec" $stored }}
{{- end }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
