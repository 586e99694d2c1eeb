{{- define "pavane.network" -}}
---
apiVersion: v1
kind: Service
{{ include "pavane.metadata" . }}
spec:
  selector: {{ toJson .podLabels }}
  ports:
    - { name: admin, port: 8080, targetPort: {{ .adminPort }} }
    {{- if .http }}
    - { name: {{ .http }}, port: 8081 }
    {{- end }}
    {{- if .serves }}
    - { name: https, port: 8443, targetPort: https }
    {{- end }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "pavane.metadata" (dict "name" .name "Release" .Release "labels" (merge dict .labels .Values.serviceMonitor.labels)) }}
spec:
  selector: { matchLabels: {{ toJson .labels }} }
  endpoints: [{ port: admin, path: /metrics }]
{{- end }}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "pavane.metadata" . }}
spec:
  podSelector: { matchLabels: {{ toJson .podLabels }} }
  policyTypes: [Ingress]
  ingress:
    {{- if .http }}
    - ports: [{ port: {{ .http }} }]
      {{- if eq .name "plane-relay" }}
      from: [{ podSelector: { matchLabels: { app.kubernetes.io/part-of: pavane } } }]
      {{- end }}
    {{- end }}
    {{- with .Values.networkPolicy.metricsFrom }}
    - ports: [{ port: {{ $.adminPort }} }]
      from: [{ namespaceSelector: { matchExpressions: [{ key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }} }] } }]
    {{- end }}
    {{- if .serves }}
    - ports: [{ port: https }]
      {{- /* The API server, which calls webhooks, is no pod that could be selected. */}}
      {{- if eq .name "credential-broker" }}
      from: [{ podSelector: { matchLabels: { app.kubernetes.io/part-of: pavane } } }]
      {{- end }}
    {{- end }}
{{- end }}
{{- end -}}
