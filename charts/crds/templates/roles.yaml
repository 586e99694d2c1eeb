{{- range (.Files.Get "roles.yaml" | fromYaml).items }}
{{- if not $.Values.aggregateRoles }}{{ $_ := unset .metadata "labels" }}{{ end }}
---
{{ toYaml . }}
{{- end }}
