{{/* A service's container, as an item of a list. The volumes that it needs go into the context's `volumes`. */}}
{{- define "pavane.container" -}}
{{- $account := "/var/run/secrets/kubernetes.io/serviceaccount" -}}
{{- $flags := dict "admin-listen" (printf "0.0.0.0:%d" .adminPort) "lease-namespace" .Release.Namespace -}}
{{- $volumes := list (dict "name" "tmp" "emptyDir" dict) -}}
{{- $mounts := list (dict "name" "tmp" "mountPath" "/tmp") -}}
{{- if .sharesPod }}
  {{- /* It sees only its own part of the pod's volumes. */ -}}
  {{- $mounts = list (dict "name" "tmp" "mountPath" "/tmp" "subPath" .name) (dict "name" "accounts" "mountPath" $account "subPath" .name "readOnly" true) -}}
{{- end }}
{{- $callee := "" -}}
{{- if index .Chart.Annotations "pavane.dev/calls-broker" }}{{ $callee = dict "flag" "broker" "service" "credential-broker" }}{{ end }}
{{- if eq .name "credential-broker" }}{{ $callee = dict "flag" "relay" "service" "plane-relay" }}{{ end }}
{{- with $callee }}
  {{- $folder := printf "/var/run/pavane/%s" .flag -}}
  {{- $_ := set $flags (print .flag "-url") (printf "https://%s.%s.svc:8443" .service $.Release.Namespace) -}}
  {{- $_ := set $flags (print .flag "-ca-file") (print $folder "/ca.crt") -}}
  {{- $_ := set $flags (print .flag "-token-file") (ternary (print $account "/broker") (print $folder "/token") $.sharesPod) -}}
  {{- $token := dict "serviceAccountToken" (dict "audience" (print "pavane-" .flag) "expirationSeconds" 3600 "path" "token") -}}
  {{- $authority := dict "secret" (dict "name" (print .service "-tls") "optional" true "items" (list (dict "key" "ca.crt" "path" "ca.crt"))) -}}
  {{- $sources := ternary (list $authority) (list $token $authority) $.sharesPod -}}
  {{- $volumes = append $volumes (dict "name" .flag "projected" (dict "sources" $sources)) -}}
  {{- $mounts = append $mounts (dict "name" .flag "mountPath" $folder "readOnly" true) -}}
{{- end }}
{{- if .http }}{{ $_ := set $flags (ternary "proxy-listen" "listen" .serves) "0.0.0.0:8081" }}{{ end }}
{{- if .serves }}{{ $_ := set $flags "listen" (printf "0.0.0.0:%d" (int (.Values.port | default 8443))) }}{{ end }}
{{- if has .name (list "credential-broker" "plane-relay") }}{{ $_ := set $flags "caller-namespace" .Release.Namespace }}{{ end }}
{{- if eq .name "plane-relay" }}
  {{- $_ := set $flags "proxy-address" (printf "plane-relay.%s.svc:8081" .Release.Namespace) -}}
  {{- $_ := set $flags "tls-ca-file" "/var/run/pavane/tls/ca.crt" -}}
{{- end }}
{{- if eq .name "build-controller" }}
  {{- $_ := set $flags "step-image" (printf "%s/build-steps:%s" .Values.image.registry (.Values.image.tag | default .Chart.AppVersion)) -}}
{{- end }}
{{- if eq .Chart.Name "backup-controller" }}{{ $_ := set $flags "step-image" .image }}{{ end }}
{{- if and .hasWebhooks (not .Values.tls.certManager.enabled) }}
  {{- $_ := set $flags "host" (printf "%s.%s.svc" .name .Release.Namespace) -}}
{{- else if .serves }}
  {{- $_ := set $flags "tls-cert-file" "/var/run/pavane/tls/tls.crt" -}}
  {{- $_ := set $flags "tls-key-file" "/var/run/pavane/tls/tls.key" -}}
  {{- $volumes = append $volumes (dict "name" "tls" "secret" (dict "secretName" (printf "%s-tls" .name))) -}}
  {{- $mounts = append $mounts (dict "name" "tls" "mountPath" "/var/run/pavane/tls" "readOnly" true) -}}
{{- end }}
{{- $_ := set . "volumes" $volumes -}}
- name: {{ .Chart.Name }}
  image: {{ quote .image }}
  imagePullPolicy: {{ .Values.image.pullPolicy }}
  args:
    {{- range $flag, $value := mergeOverwrite $flags .Values.flags }}
    - {{ printf "--%s=%s" $flag (join "," $value) | toJson }}
    {{- end }}
  {{- with .Values.env }}
  env: {{ toJson . }}
  {{- end }}
  ports:
    - { name: {{ ternary (printf "admin-%d" .adminPort) "admin" .sharesPod }}, containerPort: {{ .adminPort }} }
    {{- if .http }}
    - { name: {{ .http }}, containerPort: 8081 }
    {{- end }}
    {{- if .serves }}
    - { name: https, containerPort: {{ .Values.port | default 8443 }} }
    {{- end }}
  livenessProbe: { httpGet: { path: /healthz, port: {{ .adminPort }} }, timeoutSeconds: 5 }
  readinessProbe: { httpGet: { path: /readyz, port: {{ .adminPort }} }, periodSeconds: 5 }
  {{- if or .http .serves }}
  # Its Service goes on sending requests for a moment.
  lifecycle: { preStop: { sleep: { seconds: 5 } } }
  {{- end }}
  resources: {{ toJson .Values.resources }}
  {{ include "pavane.containerSecurity" . }}
  volumeMounts: {{ toJson $mounts }}
{{- end -}}

{{- define "pavane.containerSecurity" -}}
securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
{{- end -}}
