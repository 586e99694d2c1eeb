{{- define "pavane.deployment" -}}
{{- $flags := dict "admin-listen" "0.0.0.0:8080" "lease-namespace" .Release.Namespace -}}
{{- $volumes := list (dict "name" "tmp" "emptyDir" dict) -}}
{{- $mounts := list (dict "name" "tmp" "mountPath" "/tmp") -}}
{{- if index .Chart.Annotations "pavane.dev/calls-broker" }}
  {{- $_ := set $flags "broker-url" (printf "https://credential-broker.%s.svc:8443" .Release.Namespace) -}}
  {{- $_ := set $flags "broker-ca-file" "/var/run/pavane/broker/ca.crt" -}}
  {{- $_ := set $flags "broker-token-file" "/var/run/pavane/broker/token" -}}
  {{- $token := dict "serviceAccountToken" (dict "audience" "pavane-broker" "expirationSeconds" 3600 "path" "token") -}}
  {{- $authority := dict "secret" (dict "name" "credential-broker-tls" "optional" true "items" (list (dict "key" "ca.crt" "path" "ca.crt"))) -}}
  {{- $volumes = append $volumes (dict "name" "broker" "projected" (dict "sources" (list $token $authority))) -}}
  {{- $mounts = append $mounts (dict "name" "broker" "mountPath" "/var/run/pavane/broker" "readOnly" true) -}}
{{- end }}
{{- if .serves }}{{ $_ := set $flags "listen" (printf "0.0.0.0:%d" (int (.Values.port | default 8443))) }}{{ end }}
{{- if .http }}{{ $_ := set $flags "listen" "0.0.0.0:8081" }}{{ end }}
{{- if eq .name "credential-broker" }}{{ $_ := set $flags "caller-namespace" .Release.Namespace }}{{ end }}
{{- if eq .name "build-controller" }}
  {{- $_ := set $flags "step-image" (printf "%s/build-steps:%s" .Values.image.registry (.Values.image.tag | default .Chart.AppVersion)) -}}
{{- end }}
{{- if and (eq .name "admission") (not .Values.tls.certManager.enabled) }}
  {{- $_ := set $flags "host" (printf "admission.%s.svc" .Release.Namespace) -}}
{{- else if .serves }}
  {{- $_ := set $flags "tls-cert-file" "/var/run/pavane/tls/tls.crt" -}}
  {{- $_ := set $flags "tls-key-file" "/var/run/pavane/tls/tls.key" -}}
  {{- $volumes = append $volumes (dict "name" "tls" "secret" (dict "secretName" (printf "%s-tls" .name))) -}}
  {{- $mounts = append $mounts (dict "name" "tls" "mountPath" "/var/run/pavane/tls" "readOnly" true) -}}
{{- end }}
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
      serviceAccountName: {{ .Chart.Name }}
      securityContext: { runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532, fsGroup: 65532, seccompProfile: { type: RuntimeDefault } }
      topologySpreadConstraints:
        - { maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: { matchLabels: {{ toJson .labels }} } }
      {{- range $field, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
      {{- if $value }}
      {{ $field }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      volumes: {{ toJson $volumes }}
      containers:
        - name: {{ .Chart.Name }}
          image: {{ printf "%s/%s:%s" .Values.image.registry .Chart.Name (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            {{- range $flag, $value := mergeOverwrite $flags .Values.flags }}
            - {{ printf "--%s=%s" $flag (join "," $value) | toJson }}
            {{- end }}
          {{- with .Values.env }}
          env: {{ toJson . }}
          {{- end }}
          ports:
            - { name: admin, containerPort: 8080 }
            {{- if .http }}
            - { name: {{ .http }}, containerPort: 8081 }
            {{- end }}
            {{- if .serves }}
            - { name: https, containerPort: {{ .Values.port | default 8443 }} }
            {{- end }}
          livenessProbe: { httpGet: { path: /healthz, port: admin }, timeoutSeconds: 5 }
          readinessProbe: { httpGet: { path: /readyz, port: admin }, periodSeconds: 5 }
          resources: {{ toJson .Values.resources }}
          securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
          volumeMounts: {{ toJson $mounts }}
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
