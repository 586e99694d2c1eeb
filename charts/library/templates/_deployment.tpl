{{- define "pavane.deployment" -}}
{{- $container := include "pavane.container" . -}}
{{ include "pavane.pods" . }}
      serviceAccountName: {{ .Chart.Name }}
      # Where this cluster is a plane too, a broker of format 2 has turned that off for the account.
      automountServiceAccountToken: true
      volumes: {{ toJson .volumes }}
      containers: {{ nindent 8 $container }}
{{- if .Values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "pavane.metadata" . }}
spec:
  maxUnavailable: {{ toJson .Values.podDisruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: { matchLabels: {{ toJson .labels }} }
{{- end }}
{{- end -}}

{{/* A Deployment, up to the account, volumes and containers of its pods. */}}
{{- define "pavane.pods" -}}
---
apiVersion: apps/v1
kind: Deployment
{{ include "pavane.metadata" . }}
spec:
  replicas: {{ .Values.replicas }}
  selector: { matchLabels: {{ toJson .labels }} }
  template:
    metadata: { labels: {{ toJson .labels }} }
    spec:
      securityContext: { runAsNonRoot: true, {{ if not .Values.userFromCluster }}runAsUser: 65532, runAsGroup: 65532, fsGroup: 65532, {{ end }}seccompProfile: { type: RuntimeDefault } }
      topologySpreadConstraints:
        - { maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: { matchLabels: {{ toJson .labels }} } }
      {{- range $field, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
      {{- if $value }}
      {{ $field }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
{{- end -}}
