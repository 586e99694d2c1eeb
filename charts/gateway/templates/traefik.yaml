{{- $metadata := toJson (dict "name" "traefik" "namespace" .Release.Namespace) }}
{{- $labels := toJson (dict "app.kubernetes.io/name" "traefik") }}
{{- $entryPoints := dict "web" 8000 "websecure" 8443 "internal" 8444 }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: { name: traefik }
spec: { controllerName: traefik.io/gateway-controller }
---
apiVersion: apps/v1
kind: Deployment
metadata: {{ $metadata }}
spec:
  replicas: {{ .Values.replicas }}
  strategy: { rollingUpdate: { maxUnavailable: 0 } }
  selector: { matchLabels: {{ $labels }} }
  template:
    metadata: { labels: {{ $labels }} }
    spec:
      serviceAccountName: traefik
      # Traefik would take the variable TRAEFIK_PORT for a setting.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      securityContext: { runAsNonRoot: true, {{ if not .Values.userFromCluster }}runAsUser: 65532, {{ end }}seccompProfile: { type: RuntimeDefault } }
      topologySpreadConstraints:
        - { maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: { matchLabels: {{ $labels }} } }
      containers:
        - name: traefik
          image: {{ .Values.image | default (print "traefik:" .Chart.AppVersion) | quote }}
          args:
            {{- range $name, $port := $entryPoints }}
            - --entryPoints.{{ $name }}.address=:{{ $port }}
            {{- if ne $name "web" }}
            {{- /* By default an upload or a gRPC client stream is cut at 60 s. */}}
            - --entryPoints.{{ $name }}.transport.respondingTimeouts.readTimeout=0s
            {{- end }}
            {{- with $.Values.trustedProxies }}
            - {{ printf "--entryPoints.%s.forwardedHeaders.trustedIPs=%s" $name (join "," .) | toJson }}
            {{- end }}
            {{- end }}
            - --entryPoints.traefik.address=:8080
            - --ping=true
            - --entryPoints.metrics.address=:9100
            - --metrics.prometheus.entryPoint=metrics
            - --metrics.prometheus.buckets=0.005,0.01,0.025,0.05,0.1,0.25,0.5,1,2.5,5,10
            - --providers.kubernetesCRD=true
            - --providers.kubernetesGateway.statusAddress.service.name=traefik
            - --providers.kubernetesGateway.statusAddress.service.namespace={{ .Release.Namespace }}
            - --global.checkNewVersion=false
            - --log.level=INFO
            {{- range .Values.args }}
            - {{ toJson . }}
            {{- end }}
          ports:
            {{- range $name, $port := $entryPoints }}
            - { name: {{ $name }}, containerPort: {{ $port }} }
            {{- end }}
            - { name: metrics, containerPort: 9100 }
          # It answers the ping before it has read the routes.
          readinessProbe: { httpGet: { path: /ping, port: 8080 }, initialDelaySeconds: {{ ternary 5 0 (gt (int .Values.replicas) 1) }}, periodSeconds: 1, failureThreshold: 10, timeoutSeconds: 5 }
          livenessProbe: { httpGet: { path: /ping, port: 8080 }, timeoutSeconds: 5, failureThreshold: 6 }
          # The balancer goes on sending requests for a moment.
          lifecycle: { preStop: { sleep: { seconds: 15 } } }
          resources: {{ toJson .Values.resources }}
          securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{ $metadata }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: { matchLabels: {{ $labels }} }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{ $metadata }}
spec:
  podSelector: { matchLabels: {{ $labels }} }
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: 8080 }{{ range $entryPoints }}, { port: {{ . }} }{{ end }}]
    {{- with .Values.metricsFrom }}
    - ports: [{ port: 9100 }]
      from: [{ namespaceSelector: { matchExpressions: [{ key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }} }] } }]
    {{- end }}
{{- $public := list (dict "name" "web" "port" 80 "targetPort" "web") (dict "name" "websecure" "port" 443 "targetPort" "websecure") }}
{{- $internal := list (dict "name" "internal" "port" 443 "targetPort" "internal") }}
{{- range list (merge (dict "name" "traefik" "ports" $public) .Values.service) (merge (dict "name" "traefik-internal" "ports" $internal) .Values.internalService) }}
---
apiVersion: v1
kind: Service
metadata: {{ dict "name" .name "namespace" $.Release.Namespace "annotations" .annotations | toJson }}
spec:
  type: {{ .type }}
  {{- if ne .type "ClusterIP" }}
  # Keeps the client's address, for address rules.
  externalTrafficPolicy: Local
  {{- end }}
  {{- with .clusterIP }}
  clusterIP: {{ quote . }}
  {{- end }}
  selector: {{ $labels }}
  ports: {{ toJson .ports }}
{{- end }}
