{{- range (.Files.Get "webhooks.yaml" | replace "pavane-system" .Release.Namespace | fromYaml).items }}
{{- if $.Values.tls.certManager.enabled }}
{{- $_ := set .metadata.annotations "cert-manager.io/inject-ca-from" (printf "%s/admission" $.Release.Namespace) }}
{{- end }}
---
{{ toYaml . }}
{{- end }}
