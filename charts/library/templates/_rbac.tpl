{{- define "pavane.rbac" -}}
{{- $rules := .Files.Get "rules.yaml" | fromYaml -}}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" .name "namespace" .Release.Namespace) -}}
---
apiVersion: v1
kind: ServiceAccount
{{ include "pavane.metadata" . }}
{{- $own := print "own-namespace-of-" .name }}
{{- range $kind, $key := dict "ClusterRole" .name "Role" (ternary $own "own-namespace" (hasKey $rules $own)) }}
{{- $metadata := dict "name" (printf "pavane-%s" $.name) "labels" $.labels }}
{{- if eq $kind "Role" }}{{ $_ := set $metadata "namespace" $.Release.Namespace }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{ toJson $metadata }}
rules: {{ get $rules $key | required "rules.yaml has no entry for this service" | toJson }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{ toJson $metadata }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $metadata.name }} }
subjects: {{ toJson $subjects }}
{{- end }}
{{- end -}}
