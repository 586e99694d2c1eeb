{{/* Everything of one service. Its Chart.yaml says whether it calls the broker, serves TLS or has a port for plain HTTP. */}}
{{- define "pavane.service" -}}
{{- $context := dict "Chart" .Chart "Values" .Values "Release" .Release "Files" .Files -}}
{{- include "pavane.describe" $context -}}
{{- if and .Values.instance $context.serves }}{{ fail "instance: only a controller can have a further release" }}{{ end -}}
{{- if not .Values.instance }}
{{ include "pavane.rbac" $context }}
{{- end }}
{{- if $context.serves }}
{{ include "pavane.tls" $context }}
{{- end }}
{{- if not $context.sharesPod }}
{{ include "pavane.deployment" $context }}
{{- end }}
{{ include "pavane.network" $context }}
{{- end -}}

{{/* Adds to a service's context what follows from its chart and its values. */}}
{{- define "pavane.describe" -}}
{{- $_ := set . "name" (list .Chart.Name .Values.instance | compact | join "-") -}}
{{- $_ := set . "serves" (not (empty (index .Chart.Annotations "pavane.dev/serves-tls"))) -}}
{{- $_ := set . "hasWebhooks" (eq (index .Chart.Annotations "pavane.dev/serves-tls") "webhooks") -}}
{{- $_ := set . "http" (index .Chart.Annotations "pavane.dev/http-port") -}}
{{- $_ := set . "labels" (dict "app.kubernetes.io/name" .name "app.kubernetes.io/part-of" "pavane") -}}
{{- $_ := set . "image" (printf "%s/%s:%s" .Values.image.registry .Chart.Name (.Values.image.tag | default .Chart.AppVersion)) -}}
{{- /* Each controller's port for probes and metrics, in the pod that they share. */ -}}
{{- $ports := dict "build-controller" 8101 "component-controller" 8102 "delivery-controller" 8103 "deployment-controller" 8104 "deploymenttrack-controller" 8105 "endpoint-controller" 8106 "environment-controller" 8107 "project-controller" 8108 "release-controller" 8109 "resource-controller" 8110 "backup-controller" 8111 -}}
{{- $_ := set . "sharesPod" (and (dig "onePod" "enabled" false (.Values.global | default dict)) (hasKey $ports .name)) -}}
{{- $_ := set . "adminPort" (ternary (get $ports .name) 8080 .sharesPod) -}}
{{- $_ := set . "podLabels" (ternary (include "pavane.sharedPodLabels" . | fromJson) .labels .sharesPod) -}}
{{- end -}}

{{- define "pavane.sharedPodLabels" -}}
{{ dict "app.kubernetes.io/name" "controllers" "app.kubernetes.io/part-of" "pavane" | toJson }}
{{- end -}}

{{- define "pavane.metadata" -}}
metadata: {{ dict "name" .name "namespace" .Release.Namespace "labels" .labels | toJson }}
{{- end -}}
