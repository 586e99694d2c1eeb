{{- $namespace := .Values.namespace.name }}
{{- $secret := .Values.tls.existingSecret | default "gateway-tls" }}
{{- if .Values.namespace.create }}
---
apiVersion: v1
kind: Namespace
metadata: { name: {{ quote $namespace }} }
{{- end }}
{{- if not .Values.tls.existingSecret }}
{{- $data := dict "tls.crt" (b64enc .Values.tls.certificate) "tls.key" (b64enc .Values.tls.key) }}
{{- if ne (empty .Values.tls.certificate) (empty .Values.tls.key) }}
{{- fail "tls.certificate and tls.key go together; set both, or neither" }}
{{- end }}
{{- $hosts := ternary (join "," .Values.tls.hosts) "" (empty .Values.tls.certificate) }}
{{- if $hosts }}
{{- $stored := lookup "v1" "Secret" $namespace $secret }}
{{- if eq (dig "metadata" "annotations" "pavane.dev/hosts" "" $stored) $hosts }}
{{- $data = $stored.data }}
{{- else }}
{{- $made := genSelfSignedCert "pavane" nil .Values.tls.hosts 825 }}
{{- $data = dict "tls.crt" (b64enc $made.Cert) "tls.key" (b64enc $made.Key) }}
{{- end }}
{{- end }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $secret }}
  namespace: {{ quote $namespace }}
  annotations: { pavane.dev/hosts: {{ quote $hosts }} }
type: kubernetes.io/tls
data: {{ toJson $data }}
{{- end }}
{{- with .Values.gatewayClass.controllerName }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: { name: {{ quote $.Values.gatewayClass.name }} }
spec: { controllerName: {{ quote . }} }
{{- end }}
{{- range list .Values.public .Values.organization }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: {{ quote .name }}
  namespace: {{ quote $namespace }}
  {{- with .httpPort }}
  annotations: { pavane.dev/http-port: {{ quote . }} }
  {{- end }}
spec:
  gatewayClassName: {{ quote $.Values.gatewayClass.name }}
  listeners:
    - name: https
      protocol: HTTPS
      port: {{ .port }}
      allowedRoutes: { namespaces: { from: All } }
      tls: { certificateRefs: [{ name: {{ quote $secret }} }] }
{{- end }}
