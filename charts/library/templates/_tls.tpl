{{/* A server's certificate. Without cert-manager, one with webhooks makes its own, and Helm makes the others'. */}}
{{- define "pavane.tls" -}}
{{- $names := prepend .Values.tls.extraNames (printf "%s.%s.svc" .name .Release.Namespace) -}}
{{- if eq .name "plane-relay" }}{{ $names = append $names .name }}{{ end -}}
{{- $named := dict "Release" .Release "labels" .labels -}}
{{- $authority := printf "%s-authority" .name -}}
{{- if .Values.tls.certManager.enabled }}
{{- if not .Values.tls.certManager.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "pavane.metadata" (set $named "name" (printf "%s-root" .name)) }}
spec: { selfSigned: {} }
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "pavane.metadata" (set $named "name" $authority) }}
spec: { isCA: true, commonName: {{ $authority }}, secretName: {{ $authority }}, duration: 87600h, issuerRef: { name: {{ .name }}-root } }
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "pavane.metadata" (set $named "name" $authority) }}
spec: { ca: { secretName: {{ $authority }} } }
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "pavane.metadata" . }}
spec:
  secretName: {{ .name }}-tls
  dnsNames: {{ toJson $names }}
  issuerRef: {{ .Values.tls.certManager.issuerRef | default (dict "name" $authority) | toJson }}
{{- else if not .hasWebhooks }}
{{- /* The authority is kept across upgrades, so that each upgrade can renew the certificate unnoticed. */}}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace $authority).data }}
{{- $ca := "" }}
{{- if $kept }}{{ $ca = buildCustomCert (get $kept "tls.crt") (get $kept "tls.key") }}{{ else }}{{ $ca = genCA $authority 3650 }}{{ end }}
{{- range $name, $pair := dict $authority $ca (printf "%s-tls" .name) (genSignedCert .name nil $names 825 $ca) }}
---
apiVersion: v1
kind: Secret
{{ include "pavane.metadata" (set $named "name" $name) }}
type: kubernetes.io/tls
data: { tls.crt: {{ b64enc $pair.Cert | quote }}, tls.key: {{ b64enc $pair.Key | quote }}, ca.crt: {{ b64enc $ca.Cert | quote }} }
{{- end }}
{{- end }}
{{- end -}}

{{/* The registrations in a chart's webhooks.yaml. */}}
{{- define "pavane.webhooks" -}}
{{- range (.Files.Get "webhooks.yaml" | replace "pavane-system" .Release.Namespace | fromYaml).items }}
{{- if $.Values.tls.certManager.enabled }}
{{- $_ := set .metadata.annotations "cert-manager.io/inject-ca-from" (printf "%s/%s" $.Release.Namespace $.Chart.Name) }}
{{- end }}
---
{{ toYaml . }}
{{- end }}
{{- end -}}
