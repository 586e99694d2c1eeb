{{ include "pavane.service" . }}
{{- with .Values.route.host }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: console, namespace: {{ quote $.Release.Namespace }} }
spec:
  parentRefs: [{ name: {{ quote $.Values.route.gateway }}, namespace: {{ quote $.Values.route.gatewayNamespace }} }]
  hostnames: [{{ quote . }}]
  # A page's stream of changes stays open.
  rules: [{ backendRefs: [{ name: api-server, port: 8081 }], timeouts: { request: 0s } }]
{{- end }}
