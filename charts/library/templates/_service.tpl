{{/* Everything of one service. Its Chart.yaml says whether it calls the broker, serves TLS or has a port for plain HTTP. */}}
{{- define "pavane.service" -}}
{{- $context := dict "Chart" .Chart "Values" .Values "Release" .Release "Files" .Files -}}
{{- $_ := set $context "name" (list .Chart.Name .Values.instance | compact | join "-") -}}
{{- $_ := set $context "serves" (not (empty (index .Chart.Annotations "pavane.dev/serves-tls"))) -}}
{{- $_ := set $context "http" (index .Chart.Annotations "pavane.dev/http-port") -}}
{{- $_ := set $context "labels" (dict "app.kubernetes.io/name" $context.name "app.kubernetes.io/part-of" "pavane") -}}
{{- if and .Values.instance $context.serves }}{{ fail "instance: only a controller can have a further release" }}{{ end -}}
{{- if not .Values.instance }}
{{ include "pavane.rbac" $context }}
{{- end }}
{{- if $context.serves }}
{{ include "pavane.tls" $context }}
{{- end }}
{{ include "pavane.deployment" $context }}
{{ include "pavane.network" $context }}
{{- end -}}

{{- define "pavane.metadata" -}}
metadata: {{ dict "name" .name "namespace" .Release.Namespace "labels" .labels | toJson }}
{{- end -}}
